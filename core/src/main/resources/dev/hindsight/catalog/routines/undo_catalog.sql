-- What undo needs to know of a table. Names come out qualified and quoted, for use in any session.

-- The commit that enabled the instance or, given a column, from which on that has been captured.
-- Null while capture has not reached the table's latest migration.
create or replace function cdc_internal.added_at(target integer, column_ordinal integer) returns bytea
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select start_lsn
  from cdc_internal.shapes
  where instance_id = target
    and (column_ordinal is null or column_ordinal in (select ordinal from unnest(fields)))
    and (select start_lsn is not null from cdc_internal.heads where instance_id = target)
  order by version
  limit 1
$$;

-- A column without its domains, so that its base type's operators apply.
create or replace function cdc_internal.bare_column(source regclass, number smallint) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('%I::%s', attname, format_type(base, -1))
  from pg_attribute, cdc_internal.strip_domains(atttypid, atttypmod)
  where attrelid = source and attnum = number
$$;

create or replace function cdc_internal.operator_text(target oid) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('operator(%s.%s)', oprnamespace::regnamespace, oprname) from pg_operator where oid = target
$$;

create or replace function cdc_internal.collate_text(target oid) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(
    (select format(' collate %s.%I', collnamespace::regnamespace, collname) from pg_collation where oid = target), '')
$$;

-- What a unique index or an exclusion constraint compares, and how.
create or replace function cdc_internal.index_terms(target oid)
returns table (place bigint, attnum smallint, expression text, equals text)
language sql stable rows 2 set search_path = pg_catalog, pg_temp as $$
  select place, number,
         coalesce(cdc_internal.bare_column(indrelid, number), '(' || pg_get_indexdef(target, place::integer, false) || ')')
           || cdc_internal.collate_text(collation_id),
         cdc_internal.operator_text(coalesce(
           (select conexclop[place] from pg_constraint where conrelid = indrelid and conindid = target and contype <> 'f'),
           (select amopopr from pg_amop
            where (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3))))
  from pg_index
  cross join unnest(indkey::smallint[], indclass::oid[], indcollation::oid[]) with ordinality part(number, class, collation_id, place)
  join pg_opclass on pg_opclass.oid = class
  where indexrelid = target
$$;

-- Every column that the table has now, captured or not.
--   number: its place in a mask, which for a captured column is its ordinal.
--   is_plain: its equality is exact, and can use an index through a security barrier.
--   versions: empty if the log does not give its values.
--   known_after: the commit since the given one up to which its values are not known, if any.
create or replace function cdc_internal.undo_columns(target integer, since bytea)
returns table (name name, quoted text, number integer, last_number integer, type text, bare_type text, collate_clause text,
               is_plain boolean, versions text[], known_after bytea, is_broken boolean, key_place integer, equals text,
               is_generated boolean, is_always_identity boolean, is_required boolean, is_partitioning boolean,
               is_indexed boolean, default_value text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  with instance as materialized (
    select *, (select max(ordinal) from unnest(fields)) as last_ordinal, cdc_internal.tree(source) as tree
    from cdc_internal.visible_instances
    where instance_id = target
  ), broken as materialized (
    select distinct on (column_name) column_name, start_lsn
    from cdc.breaks
    where capture_instance = (select name from instance) and start_lsn >= since
    order by column_name, start_lsn desc
  ), key_terms as materialized (
    select attnum, equals
    from instance
    join pg_index on indrelid = source
    join pg_class on pg_class.oid = indexrelid and relname = key_name
    cross join cdc_internal.index_terms(indexrelid)
  )
  select attname, quote_ident(attname),
         coalesce(field.ordinal, last_ordinal + count(*) filter (where field.ordinal is null) over (order by now.attnum)),
         last_ordinal + count(*) filter (where field.ordinal is null) over (),
         format_type(bare.base, bare.typmod), format_type(bare.base, -1), cdc_internal.collate_text(attcollation),
         bare.base = any('{smallint,integer,bigint,boolean,text,varchar,bytea,uuid,date,timestamp,timestamptz}'::regtype[])
           and stored.is_loose is false,
         coalesce(stored.versions, '{}'),
         greatest(broken.start_lsn, (select added from cdc_internal.added_at(target, field.ordinal) added
                                     where added >= since and field.ordinal is not null)),
         broken.start_lsn is not null,
         coalesce(stored.key_place, 0), coalesce(key_terms.equals, '='),
         attgenerated <> '', attidentity = 'a', attnotnull,
         exists (select from pg_depend
                 join pg_attribute part on (part.attrelid, part.attnum) = (objid, objsubid)
                 where classid = 'pg_class'::regclass and objid = any(tree) and refobjid = objid and deptype = 'i'
                   and part.attname = now.attname),
         exists (select from pg_index where indrelid = source and indkey[0] = now.attnum),
         case when attidentity <> ''
              then format('pg_catalog.nextval(%L::pg_catalog.regclass)', pg_get_serial_sequence(source::text, attname))
              else coalesce((select pg_get_expr(adbin, adrelid) from pg_attrdef where (adrelid, adnum) = (source, now.attnum)),
                            (select pg_get_expr(typdefaultbin, 0) from pg_type where oid = atttypid), 'null') end
  from instance
  join pg_attribute now on attrelid = source and now.attnum > 0 and not attisdropped
  cross join cdc_internal.strip_domains(atttypid, atttypmod) bare
  left join unnest(fields) field on field.attnum = now.attnum
  left join cdc_internal.column_versions(target) stored on stored.name = field.name and stored.is_known
  left join broken on column_name = field.name
  left join key_terms on key_terms.attnum = now.attnum
  order by now.attnum
$$;

-- An index in which nulls are equal has a second row, for the values that hold one.
create or replace function cdc_internal.undo_uniques(source regclass)
returns table (name name, is_immediate boolean, is_exclusion boolean, columns text[], expressions text[],
               operators text[], predicate text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select relname, indimmediate, indisexclusion,
         array(select attname::text from pg_attribute
               where attrelid = source and attnum > 0
                 and (attnum = any((indkey::smallint[])[0:indnkeyatts - 1])
                      or attnum <> all(indkey::smallint[]) and attnum in (
                           select refobjsubid from pg_depend
                           where classid = 'pg_class'::regclass and objid = indexrelid and refobjid = source))
               order by attnum),
         terms.expressions, terms.operators, coalesce(pg_get_expr(indpred, indrelid), 'true') || terms.condition
  from pg_index
  join pg_class on pg_class.oid = indexrelid
  cross join lateral (
    select array_agg(expression order by place), array_agg(equals order by place), ''
    from cdc_internal.index_terms(indexrelid)
    union all
    select array_agg('array[' || expression || ']' order by place), array_agg('operator(pg_catalog.=)'::text),
           format(' and pg_catalog.num_nulls(%s) > 0', string_agg(expression, ', '))
    from cdc_internal.index_terms(indexrelid)
    having indnullsnotdistinct
  ) terms(expressions, operators, condition)
  where indrelid = source and (indisunique or indisexclusion) and indisready
  order by relname
$$;

-- What a single row has to satisfy: each expression must not be false.
create or replace function cdc_internal.undo_checks(source regclass)
returns table (description text, columns text[], expression text, is_valid boolean)
language sql stable set search_path = pg_catalog, pg_temp as $$
  with recursive domains(column_name, id) as (
    select attname, atttypid from pg_attribute where attrelid = source and attnum > 0 and not attisdropped
    union all
    select column_name, typbasetype from domains join pg_type on pg_type.oid = id and typtype = 'd'
  )
  select format('NOT NULL on %I', attname), array[attname::text], format('pg_catalog.num_nulls(%I) = 0', attname),
         not exists (select from pg_constraint where conrelid = source and contype = 'n' and not convalidated)
  from pg_attribute
  where attrelid = source and attnum > 0 and attnotnull and not attisdropped
  union all
  select format('the check %I', conname),
         array(select attname::text from pg_attribute where attrelid = source and attnum = any(conkey)),
         pg_get_expr(conbin, conrelid), convalidated
  from pg_constraint
  where conrelid = source and contype = 'c' and 0 < all(conkey)
    and coalesce((to_jsonb(pg_constraint) ->> 'conenforced')::boolean, true)
  union all
  select format('the check %I', conname), array[column_name::text],
         format('(select %s from (select %I as value) domain_value)', pg_get_expr(conbin, 0), column_name), false
  from domains
  join pg_constraint on contypid = id and contype = 'c'
$$;

-- Whether a cascading update of these columns can only carry other rows along, or fail.
create or replace function cdc_internal.cascades_safely(child oid, columns smallint[]) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  with recursive reached(member, numbers, action) as (
    select child, columns, 'c'::"char"
    union
    select conrelid, conkey, confupdtype
    from reached
    join pg_constraint on contype = 'f' and confrelid = member and confkey && numbers
    where action = 'c'
  )
  select bool_and(action not in ('n', 'd')) from reached
$$;

-- The foreign keys from and to the table, as a row for the child and then a row for the parent.
--   members: the table at that end and its partitions; family: those, and what it is a partition of.
--   is_visible: the caller sees these columns in all of its rows.
create or replace function cdc_internal.undo_references(source regclass)
returns table (name name, on_delete text, on_update text, cascades_safely boolean,
               table_name text, is_partitioned boolean, members bigint[], family bigint[], is_visible boolean,
               columns text[], expressions text[], operators text[], predicate text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select conname, confdeltype::text, confupdtype::text, cdc_internal.cascades_safely(conrelid, conkey),
         member::regclass::text, relkind = 'p', cdc_internal.tree(member)::bigint[],
         (cdc_internal.tree(member) || cdc_internal.lineage(member))::bigint[],
         terms.may_select and has_schema_privilege(relnamespace, 'usage') and not row_security_active(member),
         terms.columns, terms.expressions, terms.operators, 'true'
  from pg_constraint
  cross join lateral (values (1, conrelid, conkey), (2, confrelid, confkey)) ends(side, member, numbers)
  join pg_class on pg_class.oid = member
  cross join lateral (
    select bool_and(has_column_privilege(member, number, 'select')) as may_select,
           array_agg(own.attname::text order by place) as columns,
           array_agg(cdc_internal.bare_column(member, number) || cdc_internal.collate_text(parent.attcollation) order by place)
             as expressions,
           array_agg(cdc_internal.operator_text(conppeqop[place]) order by place) as operators
    from unnest(numbers) with ordinality part(number, place)
    join pg_attribute own on own.attrelid = member and own.attnum = number
    join pg_attribute parent on parent.attrelid = confrelid and parent.attnum = confkey[place]
  ) terms
  where contype = 'f' and conparentid = 0
    and array[conrelid, confrelid] && (select cdc_internal.tree(source) || cdc_internal.lineage(source))
    and coalesce((to_jsonb(pg_constraint) ->> 'conenforced')::boolean, true)
  order by pg_constraint.oid, side
$$;

-- The text of a function and of the application's functions that it seems to call.
create or replace function cdc_internal.code_of(routine oid) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  with recursive called(id) as (
    select routine
    union
    select callee.oid
    from called
    join pg_proc caller on caller.oid = id
    cross join regexp_matches(lower(caller.prosrc), '(\w+)\s*\(', 'g') word
    join pg_proc callee on callee.proname = word[1]::name and callee.oid >= 16384
  )
  select string_agg(prosrc, '; ') from called join pg_proc on pg_proc.oid = id
$$;

-- The application's triggers and rules that a write to the table or its partitions sets off.
create or replace function cdc_internal.undo_triggers(source regclass)
returns table (name text, is_rule boolean, is_after boolean, events text[], code text, constraint_name text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select distinct quote_ident(tgname), false, tgtype & 2 = 0,
         array(select event from (values (4, 'INSERT'), (8, 'DELETE'), (16, 'UPDATE')) events(flag, event) where tgtype & flag > 0),
         cdc_internal.code_of(tgfoid) || ', ' || replace(encode(tgargs, 'escape'), '\000', ' =, '),
         (select format('%s.%I', connamespace::regnamespace, conname) from pg_constraint where oid = tgconstraint)
  from pg_trigger
  join pg_proc on pg_proc.oid = tgfoid
  where tgrelid = any(array(select unnest(cdc_internal.tree(source)))) and not tgisinternal and tgtype & 28 > 0
    and pronamespace <> 'cdc_internal'::regnamespace
    and tgenabled in ('A', case current_setting('session_replication_role') when 'replica' then 'R' else 'O' end::"char")
  union all
  select quote_ident(rulename), true, false,
         array[case ev_type when '2' then 'UPDATE' when '3' then 'INSERT' else 'DELETE' end], '', null
  from pg_rewrite
  where ev_class = source and ev_enabled in ('O', 'A')
  order by 1
$$;

-- The zone of a session whose client names none. The driver always names one, which hides the
-- server's own from most roles; initdb gives the log the same.
create or replace function cdc_internal.default_time_zone() returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  zone text := (
    select substr(setting, 10)
    from pg_db_role_setting, unnest(setconfig) setting
    where setting ilike 'timezone=%'
      and setdatabase in (0, (select oid from pg_database where datname = current_database()))
      and setrole in (0, (select oid from pg_roles where rolname = session_user))
    order by setrole desc, setdatabase desc
    limit 1);
begin
  if zone is null and has_function_privilege('pg_show_all_file_settings()', 'execute') then
    select setting into zone from pg_show_all_file_settings() where lower(name) = 'timezone' order by seqno desc limit 1;
  end if;
  return coalesce(zone, current_setting('log_timezone'));
end $$;
