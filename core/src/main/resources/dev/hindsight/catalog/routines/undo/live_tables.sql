-- What undo needs to know of a table. Names come out qualified and quoted, for use in any session.

-- The commit that enabled the instance or, given a column, from which on that has been captured.
-- Null while capture has not reached the table's latest migration, unless that is the caller's own undo.
create or replace function cdc_internal.added_at(target integer, column_ordinal integer) returns bytea
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select start_lsn
  from cdc_internal.shapes
  where instance_id = target
    and (column_ordinal is null or column_ordinal in (select ordinal from unnest(fields)))
    and ((select start_lsn is not null from cdc_internal.heads where instance_id = target)
         or exists (select from cdc_internal.definitions where instance_id = target and returning_xid = pg_current_xact_id_if_assigned())
         or exists (select from cdc_internal.dropped_columns where instance_id = target and xid = pg_current_xact_id_if_assigned()))
  order by version
  limit 1
$$;

-- Whether the instance's history is all that its table has ever had, or given a column all that this has had.
create or replace function cdc_internal.is_whole(target integer, column_ordinal integer) returns boolean
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return exists (
    select from cdc_internal.instances
    join cdc_internal.marks using (instance_id)
    join cdc_internal.shapes using (instance_id, start_lsn)
    where instance_id = target and starts_with_table and version = 1
      and (column_ordinal is null or column_ordinal in (select ordinal from unnest(fields))));
end $$;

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

-- The columns that decide in which partition a row of the table lies.
create or replace function cdc_internal.routing_columns(source regclass) returns text[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.partitioning_columns(cdc_internal.tree(source) || cdc_internal.lineage(source))::text[]
$$;

-- The condition that a row belongs into the table, which need not be a partition.
create or replace function cdc_internal.bounds_of(member oid) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select '(' || coalesce((select pg_get_partition_constraintdef(oid) from pg_class where oid = member and relispartition), 'true') || ')'
$$;

-- Stands for a value that history does not have. The row keeps the planner from trying it out.
create or replace function cdc_internal.unknown_value(column_name text, row_id bigint) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail('HS402', format('it uses column %I, whose old value is not known', column_name), 'Give a value.')::text
$$;

-- Every column that the table has now, captured or not.
--   number: its place in a mask, which for a captured column is its ordinal.
--   is_plain: its equality is exact, and can use an index through a security barrier.
--   versions: empty if the log does not give its values.
--   known_after: the commit since the given one up to which its values are not known, if any.
--   key_place: 0 for all if a column of the key was missing for a while, so that rows go by all their values.
--   added_place, fill, shown_fill: if it has a fill, where it was added, and that value as a literal and for people.
--   default_value: for a generated column, its expression.
--   locked_sequences: those that the default uses and the caller may not.
create or replace function cdc_internal.undo_columns(target integer, since bytea)
returns table (name name, quoted text, number integer, last_number integer, type text, bare_type text, collate_clause text,
               is_plain boolean, versions text[], known_after bytea, is_broken boolean, key_place integer, equals text,
               is_generated boolean, is_always_identity boolean, is_required boolean, is_readable boolean,
               is_indexed boolean, default_value text, has_volatile_default boolean, locked_sequences text[],
               added_place bytea, fill text, shown_fill text)
language sql stable set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
  with instance as materialized (
    select *, (select max(ordinal) from unnest(fields)) as last_ordinal
    from cdc_internal.visible_instances
    where instance_id = target
  ), broken as materialized (
    select distinct on (column_name) column_name, start_lsn
    from cdc_internal.obstacles((select name from instance), since, null, goes_back => true)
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
                                     where added >= since and field.ordinal is not null
                                       and not cdc_internal.is_whole(target, field.ordinal))),
         broken.start_lsn is not null,
         case when (select true from cdc_internal.column_drops where instance_id = target and was_key and returned_lsn >= since limit 1)
              then 0 else coalesce(stored.key_place, 0) end,
         coalesce(key_terms.equals, '='),
         attgenerated <> '', attidentity = 'a', attnotnull,
         has_column_privilege(source, now.attnum, 'select'),
         exists (select from pg_index where indrelid = source and indkey[0] = now.attnum),
         case when attidentity <> ''
              then format('pg_catalog.nextval(%L::pg_catalog.regclass)', pg_get_serial_sequence(source::text, attname))
              else coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0), 'null') end,
         attidentity <> '' or exists (
           select from regexp_matches(coalesce(adbin, typdefaultbin)::text, ':funcid ([0-9]+)', 'g') called
           join pg_proc on pg_proc.oid = called[1]::oid and provolatile = 'v'),
         array(select used::regclass::text
               from (select refobjid from pg_depend
                     where classid = 'pg_attrdef'::regclass and objid = pg_attrdef.oid and refclassid = 'pg_class'::regclass
                     union
                     select pg_get_serial_sequence(source::text, attname)::regclass where attidentity <> '') sequences(used)
               join pg_class on pg_class.oid = used
               where case when relkind = 'S' then not has_sequence_privilege(used, 'usage, update') end),
         filled.place, case when filled.value is not null then quote_literal(filled.value) end, filled.shown
  from instance
  join pg_attribute now on attrelid = source and now.attnum > 0 and not attisdropped
  join pg_type on pg_type.oid = atttypid
  left join pg_attrdef on (adrelid, adnum) = (source, now.attnum)
  cross join cdc_internal.strip_domains(atttypid, atttypmod) bare
  left join unnest(fields) field on field.attnum = now.attnum
  left join cdc_internal.column_versions(target) stored on stored.name = field.name and stored.is_known
  left join broken on column_name = field.name
  left join cdc_internal.added_columns(target) filled on filled.ordinal = stored.ordinal and filled.is_known and broken.start_lsn is null
  left join key_terms on key_terms.attnum = now.attnum
  order by now.attnum
$$;

-- The unique indexes and exclusion constraints, also those that only a partition has.
-- An index in which nulls are equal has a second row, for the values that hold one.
--   method: how to index its terms, which are called v0, v1 and so on.
create or replace function cdc_internal.undo_uniques(source regclass)
returns table (name name, is_immediate boolean, is_exclusion boolean, method text, columns text[], expressions text[],
               operators text[], predicate text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select relname, indimmediate, indisexclusion,
         (select format('using %I (%s)', (select amname from pg_am where oid = relam),
                        string_agg(format('v%s %s.%I', place - 1, opcnamespace::regnamespace, opcname), ', ' order by place))
          from unnest(indclass::oid[]) with ordinality part(class, place)
          join pg_opclass on pg_opclass.oid = class),
         array(select attname::text from pg_attribute
               where attrelid = indrelid and attnum > 0
                 and (attnum = any((indkey::smallint[])[0:indnkeyatts - 1])
                      or attnum <> all(indkey::smallint[]) and attnum in (
                           select refobjsubid from pg_depend
                           where classid = 'pg_class'::regclass and objid = indexrelid and refobjid = indrelid)
                      or indrelid <> source and attname = any(cdc_internal.routing_columns(source)))
               order by attnum),
         terms.expressions, terms.operators,
         concat_ws(' and ', coalesce(pg_get_expr(indpred, indrelid), 'true'),
                   case when indrelid <> source then cdc_internal.bounds_of(indrelid) end) || terms.condition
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
  where indrelid = any(array(select unnest(cdc_internal.tree(source)))) and (indrelid = source or not relispartition)
    and (indisunique or indisexclusion) and indisready
  order by relname
$$;

-- Whether a B-tree index takes a row with these values, given as the text of a record. That depends
-- on how well they compress, so it is tried, on a temporary table.
create or replace function cdc_internal.fits_index(target oid, terms text) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  included text;
  definitions text;
begin
  select string_agg('v' || attnum, ', ' order by attnum) filter (where attnum > 1),
         string_agg(format('v%s %s', attnum, format_type(atttypid, atttypmod)), ', ' order by attnum)
  into included, definitions
  from pg_attribute where attrelid = target;
  execute format('create temporary table hindsight_trial (%s)', definitions);
  execute 'create index on hindsight_trial (v1)' || coalesce(' include (' || included || ')', '');
  execute 'insert into hindsight_trial select ($1::hindsight_trial).*' using terms;
  raise sqlstate 'HS099' using message = 'drops the table';
exception
  when program_limit_exceeded then return false;
  when sqlstate 'HS099' then return true;
end $$;

-- What a single row has to satisfy: each expression must neither be false nor fail.
create or replace function cdc_internal.undo_checks(source regclass)
returns table (description text, columns text[], expression text, is_valid boolean)
language sql stable set search_path = pg_catalog, pg_temp
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
  with recursive domains(column_name, id) as (
    select attname, atttypid from pg_attribute where attrelid = source and attnum > 0 and not attisdropped
    union all
    select column_name, typbasetype
    from domains cross join lateral (select typbasetype from pg_type where oid = id and typtype = 'd' offset 0) base
  ), members as materialized (
    select unnest(cdc_internal.tree(source)) as member
  ), routing as materialized (
    select cdc_internal.routing_columns(source) as names
  ), own(member, description, columns, expression, is_valid) as (
    select member, format('NOT NULL on %I', attname), array[attname::text], format('pg_catalog.num_nulls(%I) = 0', attname),
           not exists (select from pg_constraint where conrelid = member and contype = 'n' and not convalidated)
    from members
    join pg_attribute part on attrelid = member and attnum > 0 and attnotnull and not attisdropped
    where member = source or not (select attnotnull from pg_attribute where attrelid = source and attname = part.attname)
    union all
    select member, format(case contype when 'c' then 'the check %I' else 'MATCH FULL of %I' end, conname), names,
           coalesce(pg_get_expr(conbin, conrelid), format('pg_catalog.num_nulls(%s) in (0, %s)', list, cardinality(conkey))),
           convalidated
    from members
    join pg_constraint on conrelid = member and (member = source or coninhcount = 0)
    cross join lateral (
      select coalesce(array_agg(attname::text), '{}'), string_agg(quote_ident(attname), ', ')
      from pg_attribute where attrelid = member and attnum = any(conkey)) used(names, list)
    where (contype = 'c' or contype = 'f' and confmatchtype = 'f') and 0 < all(conkey)
      and coalesce((to_jsonb(pg_constraint) ->> 'conenforced')::boolean, true)
    union all
    -- These are never false, but can fail. A new index is no migration, so any may be new.
    select member, description, names, format('pg_catalog.num_nulls(%s) >= 0', expression), class <> 'pg_class'::regclass
    from members
    cross join lateral (
      select format('the expression of %I', attname), 'pg_attrdef'::regclass, pg_attrdef.oid, attnum,
             format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod))
      from pg_attribute
      join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
      where attrelid = member and member = source and attgenerated = 's'
      union all
      select format('the index %I', relname), 'pg_class'::regclass, indexrelid, 0::smallint,
             format('case when %s then row(%s) end', coalesce(pg_get_expr(indpred, indrelid), 'true'), pg_get_expr(indexprs, indrelid))
      from pg_index
      join pg_class on pg_class.oid = indexrelid
      where indrelid = member and (member = source or not relispartition) and indisready and concat(indexprs, indpred) !~ '^$|:varattno 0 '
    ) computed(description, class, id, result, expression)
    cross join lateral (
      select array(select distinct attname::text
                   from pg_depend
                   join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)
                   where (classid, objid, refobjid) = (class, id, member) and attnum <> result)) used(names)
    where names <> '{}'
    union all
    select member, format('the size limit of the index %I', relname),
           array(select attname::text from pg_attribute
                 where attrelid = member and attnum > 0
                   and (attnum = any(indkey::smallint[])
                        or attnum in (select refobjsubid from pg_depend where (classid, objid, refobjid) = ('pg_class'::regclass, indexrelid, member)))),
           format('case when %s then pg_catalog.pg_column_size(row(%s)) < 2000 or cdc_internal.fits_index(%s, row(%2$s)::text) end',
                  coalesce(pg_get_expr(indpred, indrelid), 'true'), terms, indexrelid),
           false
    from members
    join pg_index on indrelid = member and indisready and concat(indexprs, indpred) !~ ':varattno 0 '
    join pg_class on pg_class.oid = indexrelid and (member = source or not relispartition)
                 and relam = (select oid from pg_am where amname = 'btree')
    cross join lateral (
      select string_agg(pg_get_indexdef(indexrelid, attnum, false), ', ' order by attnum)
      from pg_attribute join pg_type on pg_type.oid = atttypid where attrelid = indexrelid
      -- A short varchar always fits. An array of them need not.
      having bool_or(attlen = -1 and (atttypmod not between 0 and 100 or typcategory = 'A')) and min(attlen) > -2) wide(terms)
  )
  select description, columns, expression, is_valid from own where member = source
  union all
  select format('%s of %s', description, member::regclass), array(select distinct unnest(columns || names)),
         format('not %s or %s', cdc_internal.bounds_of(member), expression), is_valid
  from own, routing
  where member <> source
  union all
  select 'the bounds of every partition', names,
         coalesce((select string_agg(cdc_internal.bounds_of(leaf), ' or ') from unnest(cdc_internal.leaves_of(source)) leaf), 'false'), true
  from routing
  where names <> '{}'
  union all
  select format('the check %I', conname), array[column_name::text],
         format('(select %s from (select %I as value) domain_value)', pg_get_expr(conbin, 0), column_name), false
  from domains
  join pg_constraint on contypid = id and contype = 'c'
  union all
  select format('NOT NULL on %I', column_name), array[column_name::text], format('pg_catalog.num_nulls(%I) = 0', column_name), false
  from domains
  where (select typnotnull from pg_type where oid = id)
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
--   family: the table at that end, its partitions, and what it is a partition of.
--   is_visible: the caller sees these columns in all of its rows.
create or replace function cdc_internal.undo_references(source regclass)
returns table (name name, on_delete text, on_update text, cascades_safely boolean,
               table_name text, is_partitioned boolean, family bigint[], is_visible boolean,
               columns text[], expressions text[], operators text[], predicate text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select conname, confdeltype::text, confupdtype::text, cdc_internal.cascades_safely(conrelid, conkey),
         member::regclass::text, relkind = 'p',
         (cdc_internal.tree(member) || cdc_internal.lineage(member))::bigint[],
         terms.may_select and has_schema_privilege(relnamespace, 'usage') and not row_security_active(member),
         terms.columns || array(select unnest(cdc_internal.routing_columns(member)) where side = 1 and relispartition
                                except select unnest(terms.columns) order by 1),
         terms.expressions, terms.operators, case side when 1 then cdc_internal.bounds_of(member) else 'true' end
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
