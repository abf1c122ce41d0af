-- Writes cdc.as_of_<ci>, which gives a table's rows as they were at a moment.
--
-- It starts from the rows that the calling statement sees, and takes back the changes since:
--   * By key, if it can. A row whose key has no change since the moment is as it was. For any other
--     key, the first change since then has the old row, unless it is an insert.
--   * By counting, otherwise. Each version of a row that has come since counts -1, each that has gone
--     counts +1, and each row of the table +1. That reads the whole table, whatever the filter.
-- A commit can be in the log and yet invisible, as while it waits for a standby. If it came before the
-- moment, its changes are applied instead of taken back.
--
-- Each instance has three objects:
--   cdc_internal.past_row_<id>   the type of the rows
--   cdc_internal.as_of_<id>      the query, for a time or an LSN, and for a range of keys: see as_of_parts
--   cdc.as_of_<ci>               waits for capture to pass the table's migrations, and calls that
-- The functions have no SET clause, so that they are inlined and the caller's filters reach the
-- indexes. So they qualify every name. Their bodies are text, and hold up no migration. A migration
-- rewrites them in its own transaction, since the type would keep a column's former type from being dropped.

-- The columns of the result, with SQL for each.
--   type, collation_clause: as in the table, but without domains, whose checks an old value may fail.
--   live, stored: its value in a row of the table, and in a change.
--   filled: the same, but with the column's fill in a change from before it was added.
--   is_plain: whether pg_catalog has its type's equality.
create or replace function cdc_internal.past_columns(shape cdc_internal.shapes)
returns table (ordinal integer, quoted text, type text, collation_clause text, live text, stored text, filled text,
               is_key boolean, is_plain boolean)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  return query
    select field.ordinal, quote_ident(field.source_name), type, collation_clause,
           format('live.%I::%s', field.source_name, type),
           format('(%s)::%s%s', held, type, collation_clause),
           format('(%s)::%s%s',
                  case when fill.value is null then held else format(
                    'case when ("__$start_lsn" operator(pg_catalog.||) "__$seqval") operator(pg_catalog.<=) '
                    '(select pg_catalog.decode(fills operator(pg_catalog.#>>) ''{%1$s,0}'', ''hex'') from "__$past") '
                    'then (select (fills operator(pg_catalog.#>>) ''{%1$s,1}'')::%2$s from "__$past") else (%3$s)::%2$s end',
                    field.ordinal, type, held) end,
                  type, collation_clause),
           field.ordinal = any(shape.key), cdc_internal.is_plain_type(bare.base)
    from unnest(shape.fields) field
    left join pg_attribute now on attrelid = shape.source and attname = field.source_name
    cross join cdc_internal.strip_domains(atttypid, atttypmod) bare
    -- A cast from a domain to a type with a length would hide the table's indexes.
    cross join coalesce(case when attrelid is not null then format_type(bare.base, atttypmod) end, field.stored_type) type
    cross join concat(' collate ' || nullif(attcollation, 0)::regcollation) collation_clause
    left join (select ordinal, string_agg(quote_ident(name), ', ' order by id) as older
               from unnest(shape.fields) where is_superseded group by ordinal) former on former.ordinal = field.ordinal
    cross join concat(
      case when older is null then quote_ident(field.name) else format(
        'case when %1$I is not null or pg_catalog.num_nonnulls(%2$s) operator(pg_catalog.=) 0 '
        'or (select cdc_internal.require_known(%3$L)) then %1$I end',
        field.name, older,
        format('column %I of %I.%I has changed its type, and cannot hold a value that it had then',
               field.source_name, shape.source_schema, shape.source_name)) end) held
    left join cdc_internal.fills fill on (fill.instance_id, fill.ordinal) = (shape.instance_id, field.ordinal)
    where field.attnum is not null and (not field.is_generated or cdc_internal.logs_generated_columns())
    order by field.attnum;
end $$;

-- Where the rows of the present are. A dropped table has none: the recycle bin has made them deletes.
create or replace function cdc_internal.present_rows(shape cdc_internal.shapes) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return case when shape.source is null then format('pg_catalog.unnest(null::cdc_internal.past_row_%s[])', shape.instance_id)
              else format('%I.%I', shape.source_schema, shape.source_name) end;
end $$;

-- The start of both queries. "__$past" is the first row of await_past, and "__$changes" has every
-- change that has to be taken back or applied, along with later ones that the statement does not see.
create or replace function cdc_internal.past_changes(shape cdc_internal.shapes, instance_name text, moment text) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select format($sql$with "__$awaited" as materialized (
  select * from cdc_internal.await_past(
    null::cdc_internal.all_changes_%1$s, %1$s, %2$L, %3$L, %4$s,
    pg_catalog.pg_current_snapshot(), sys.fn_cdc_get_max_lsn(), (cdc_internal.shape_versions(%1$s)).newest)
  where (select cdc_internal.require_no_own_writes(%1$s, %2$L))
), "__$past" as materialized (
  select lsn, unknowns, fills, is_keyed, unseen from "__$awaited" limit 1
), "__$changes" as not materialized (
  select * from cdc_internal.all_changes_%1$s
  where "__$start_lsn" operator(pg_catalog.>) (select lsn from "__$past")
    and "__$start_lsn" operator(pg_catalog.<=) (select sys.fn_cdc_get_max_lsn())
  union all
  (select (change).* from "__$awaited" offset 1)
)$sql$, shape.instance_id, instance_name, cdc_internal.layout_of(shape), moment));
end $$;

-- The query for count_back. Its parameters are the LSN and the unknown columns, which are NULL in it.
create or replace function cdc_internal.counting_query(shape cdc_internal.shapes, instance_name text, names text, stored text, live text)
returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return format($sql$%1$s, changed as materialized (
  select row(%2$s)::text collate "C" as "__$image", *
  from (select case when ("__$operation" in (1, 3)) = ("__$start_lsn" > $1) then 1 else -1 end as "__$weight", %3$s
        from "__$changes"
        where not cdc.is_forgotten("__$update_mask")
          and ("__$start_lsn" <= $1 or "__$start_lsn" not in (select unnest(unseen) from "__$past"))) known
), present as not materialized (
  select row(%2$s)::text collate "C" as "__$image", * from (select 1 as "__$weight", %4$s from %5$s live) known
)
select %2$s
from (
  select %2$s from present where not exists (select from changed where changed."__$image" = present."__$image")
  union all
  select %2$s
  from (select *, sum("__$weight") over image as "__$count", row_number() over image as "__$number"
        from (select * from changed
              union all
              select * from present where "__$image" in (select "__$image" from changed)) candidates
        window image as (partition by "__$image")) counted
  where "__$number" <= "__$count"
) past
where (select cdc_internal.require_countable(%6$L, sys.fn_cdc_get_max_lsn(), $2, unknowns)
           and cdc_internal.require_untruncated(%6$L, unseen) from "__$past")$sql$,
    cdc_internal.past_changes(shape, instance_name, 'null, $1'), names, stored, live, cdc_internal.present_rows(shape), instance_name);
end $$;

-- The columns and the body of cdc_internal.as_of_<id>. Of its branches, only those run whose test of "__$past" is true.
-- A guard raises the error for an unknown column, and the planner drops it with a column that is not
-- selected. It also hides the column's indexes, so there is a branch without guards for when all are known.
--
-- PostgreSQL carries a caller's equality from the table's rows over to their changes, but no range. So a caller
-- that keeps only a range of the key's first column can give its ends as $4 and $5, which spares reading
-- the other changes. It must then drop the rows outside that range.
create or replace function cdc_internal.as_of_parts(shape cdc_internal.shapes, instance_name text, out definitions text, out query text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  with columns as (
    select *, format('(case when (select cdc_internal.require_known(unknowns operator(pg_catalog.->>) ''%s'') from "__$past") then ',
                     ordinal) as guard
    from cdc_internal.past_columns(shape)
  ), lists as (
    select string_agg(quoted, ', ') as names,
           coalesce(string_agg(quoted || ' ' || type || collation_clause, ', '), '') as typed,
           string_agg(format('(case when not $2 ? ''%s'' then %s end)::%s as %s', ordinal, filled, type, quoted), ', ') as known_stored,
           string_agg(format('(case when not $2 ? ''%s'' then %s end)::%s as %s', ordinal, live, type, quoted), ', ') as known_live,
           string_agg(live, ', ') as live,
           string_agg(case when is_key then live else guard || live || ' end)::' || type end, ', ') as guarded_live,
           string_agg(case when is_key then stored else guard || filled || ' end)::' || type end || ' as ' || quoted, ', ') as stored,
           string_agg(format('%scounted.%s end)::%s as %2$s', guard, quoted, type), ', ') as counted,
           string_agg(stored, ', ') filter (where is_key) as key,
           -- An update's second row repeats the key.
           '"__$operation" operator(pg_catalog.<>) 4 and ' ||
           string_agg(format(case when is_plain then '%s operator(pg_catalog.=) %s'
                                  else 'pg_catalog.concat(%s) collate pg_catalog."C" operator(pg_catalog.=) pg_catalog.concat(%s)' end,
                             stored, live), ' and ') filter (where is_key) as same_key,
           min(format(' and ($4 is null or %1$s operator(pg_catalog.>=) $4::%2$s) and ($5 is null or %1$s operator(pg_catalog.<=) $5::%2$s)',
                      stored, type)) filter (where ordinal = shape.key[1] and is_plain) as in_range,
           shape.key <> '{}' and count(*) filter (where is_key) = cardinality(shape.key) as has_key
    from columns
  )
  select typed, format($sql$%1$s
select %2$s
from (
%8$s  select %3$s
  from cdc_internal.count_back(null::cdc_internal.past_row_%4$s, %5$L,
                               (select lsn from "__$past"), (select unknowns from "__$past")) counted
  where (select not (is_keyed and %6$s) from "__$past")%7$s
) past$sql$,
    cdc_internal.past_changes(shape, instance_name, '$2, $3'), names, counted, shape.instance_id,
    cdc_internal.counting_query(shape, instance_name, names, known_stored, known_live), has_key::text,
    case when has_key then format($sql$
  union all
  select %2$s from %5$s live
  where (select is_keyed and unknowns operator(pg_catalog.=) '{}' from "__$past")
    and not exists (select from "__$changes" where %7$s)
  union all
  select %3$s from %5$s live
  where (select is_keyed and unknowns operator(pg_catalog.<>) '{}' from "__$past")
    and not exists (select from "__$changes" where %7$s)
  union all
  select %1$s
  from (
    select distinct on (%6$s) %4$s,
           ("__$operation" operator(pg_catalog.=) any('{1,3}'::integer[])) operator(pg_catalog.=) "__$is_later"
             and not cdc.is_forgotten("__$update_mask") as "__$existed"
    from (select *, "__$start_lsn" operator(pg_catalog.>) (select lsn from "__$past") as "__$is_later" from "__$changes") changes
    where (select is_keyed from "__$past") and not ("__$is_later" and "__$operation" operator(pg_catalog.=) 4)
    -- The last change up to the moment, or without one the first after it.
    order by %6$s,
             case when not "__$is_later" then row("__$start_lsn", "__$seqval", "__$operation") end desc nulls last,
             "__$start_lsn", "__$seqval", "__$operation"
  ) nearest
  where "__$existed"$sql$,
      names, live, guarded_live, stored, cdc_internal.present_rows(shape), key, concat(same_key, in_range)) end,
    cdc_internal.partition_branches(shape, names))
  into definitions, query
  from lists;
end $$;

create or replace function cdc_internal.as_of_function(instance_name text) returns text
language plpgsql immutable set search_path = pg_catalog, pg_temp as $$
begin
  return format('cdc.%I', cdc_internal.object_name('as_of_', instance_name, ''));
end $$;

-- The instances' as-of functions that users can have built on: the present ones, and those that were retired.
create or replace function cdc_internal.as_of_functions(targets integer[])
returns table (routine regprocedure, row_type regtype, is_retired boolean)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  return query
    select pg_proc.oid::regprocedure, pg_type.oid::regtype, pronamespace = typnamespace
    from (select distinct 'past_row_' || unnest(targets)) stems(stem)
    cross join lateral (
      select oid, typnamespace from pg_type
      where typname >= stem::name and typname < (stem || 'a')::name and (typname = stem or starts_with(typname, stem || '_'))
        and typnamespace = 'cdc_internal'::regnamespace
      offset 0) pg_type
    join pg_depend on refclassid = 'pg_type'::regclass and refobjid = pg_type.oid and classid = 'pg_proc'::regclass
    join pg_proc on pg_proc.oid = objid and prorettype = pg_type.oid and pronargs = 1;
end $$;

-- A function that a user's view needs cannot be dropped, and the migration must not fail for that.
-- So it is retired: it keeps its columns under another name, and reads them from its successor.
create or replace function cdc_internal.drop_as_of(target integer, instance_name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  old record;
  suffix text;
begin
  execute format('drop function if exists cdc_internal.as_of_%s', target);
  for old in select * from cdc_internal.as_of_functions(array[target]) loop
    begin
      execute format('drop function %s; drop type %s', old.routine, old.row_type);
    exception when dependent_objects_still_exist then
      continue when old.is_retired;
      suffix := format('%s_%s', target, old.routine::oid);
      execute format('alter type %s rename to past_row_%s', old.row_type, suffix);
      execute format('alter function %s rename to as_of_%s', old.routine, suffix);
      execute format('alter function %s set schema cdc_internal', old.routine);
      raise warning 'what was built on % goes on asking for its former columns', cdc_internal.as_of_function(instance_name)
        using hint = 'Recreate the views that use it.';
    end;
  end loop;
end $$;

-- A value's text in the type that its column had when a view was made.
create or replace function cdc_internal.in_former_type(value anyelement, former_type text, column_name name) returns text
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
declare
  converted constant text := cdc_internal.convert_exactly(value, former_type);
begin
  if converted is null then
    perform cdc_internal.fail(
      '22000', format('a view asks for column %I as %s, its former type, which cannot hold one of its values', column_name, former_type),
      'Recreate the views that use the as-of function.');
  end if;
  return converted;
end $$;

-- Makes the retired functions read from the present one. PostgreSQL's own cast to their columns' types
-- would round, but for whole numbers.
create or replace function cdc_internal.redirect_retired(target integer, instance_name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off as $$
declare
  definition text;
begin
  for definition in
    select format(
      'create or replace function %s(moment timestamptz) returns setof %s language sql stable as %L', routine::oid::regproc, row_type,
      format('select %s from %s($1)',
             string_agg(case when (old.atttypid, old.atttypmod) = (now.atttypid, now.atttypmod)
                               or array[old.atttypid, now.atttypid]::regtype[] <@ '{smallint,integer,bigint}' then quote_ident(old.attname)
                             else format('cdc_internal.in_former_type(%I, %L, %1$L)::%2$s', old.attname, format_type(old.atttypid, old.atttypmod))
                        end, ', ' order by old.attnum),
             cdc_internal.as_of_function(instance_name)))
    from cdc_internal.as_of_functions(array[target])
    join pg_type on pg_type.oid = row_type
    join pg_attribute old on old.attrelid = typrelid and not old.attisdropped
    left join pg_attribute now on now.attrelid = to_regclass('cdc_internal.past_row_' || target) and now.attname = old.attname
    where is_retired
    group by routine, row_type
  loop
    execute definition;
  end loop;
end $$;

-- Gives the type of a dropped table's past rows other columns, and says whether it could. That takes one lock, where a
-- new type and its functions take a dozen, and a statement can drop hundreds of tables.
create or replace function cdc_internal.refit_past_row(shape cdc_internal.shapes, row_type regclass) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('alter type %s %s', row_type, array_to_string(
    array(select format('drop attribute %I', attname) from pg_attribute where attrelid = row_type and not attisdropped)
      || array(select format('add attribute %s %s%s', quoted, type, collation_clause) from cdc_internal.past_columns(shape)), ', '));
  return true;
exception when dependent_objects_still_exist or feature_not_supported or too_many_columns or syntax_error then
  return false;
end $$;

-- Makes the instance's as-of function fit its newest shape. It writes only what differs.
create or replace function cdc_internal.define_as_of(target integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off set jit = off as $$
declare
  row_type constant text := 'cdc_internal.past_row_' || target;
  signature constant text := format('cdc_internal.as_of_%s(boolean, timestamptz, bytea, text, text)', target);
  instance_name constant text := (select name from cdc_internal.instances where instance_id = target);
  public_name constant text := cdc_internal.as_of_function(instance_name);
  outer_query constant text :=
    format('select * from cdc_internal.as_of_%s(cdc_internal.await_migrations_while_planning(%1$s, %L), $1, null, null, null)',
           target, instance_name);
  shape cdc_internal.shapes;
  columns text;
  query text;
  has_columns boolean;
  note bigint;
begin
  shape := cdc_internal.head_of(target);
  if shape.version is null then
    return;
  end if;
  select * into columns, query from cdc_internal.as_of_parts(shape, instance_name);
  select columns = coalesce(string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
                                              ' collate ' || nullif(attcollation, 0)::regcollation), ', ' order by attnum), '')
         and to_regclass(row_type) is not null
  into has_columns
  from pg_attribute
  where attrelid = to_regclass(row_type) and not attisdropped;
  if has_columns and query = (select prosrc from pg_proc where oid = to_regprocedure(signature)) then
    return;
  end if;

  note := cdc_internal.begin_own_ddl();
  if not has_columns and to_regclass(row_type) is not null then
    if shape.source is null and cdc_internal.users_of(array[target], false) is null then
      has_columns := cdc_internal.refit_past_row(shape, row_type::regclass);
    end if;
    perform cdc_internal.drop_as_of(target, instance_name) where not has_columns;
  end if;
  begin
    if not has_columns then
      execute format('create type %s as (%s)', row_type, columns);
    end if;
    -- The first argument only orders the calls: see await_migrations_while_planning.
    execute format('create or replace function %s returns setof %s language sql stable as %L', signature, row_type, query);
    if outer_query is distinct from (select prosrc from pg_proc where oid = to_regprocedure(public_name || '(timestamptz)')) then
      execute format(
        'create or replace function %s(moment timestamptz) returns setof %s language sql stable as %L', public_name, row_type, outer_query);
    end if;
    perform cdc_internal.open_function(signature), cdc_internal.open_function(public_name || '(timestamptz)');
    perform cdc_internal.redirect_retired(target, instance_name);
  exception when insufficient_privilege then
    raise warning '%.% cannot be read as of a past moment: %', shape.source_schema, shape.source_name, sqlerrm
      using hint = format('Grant role %I usage on the types of its columns and on their schemas. The next migration of the table tries again.',
                          cdc_internal.installer());
  end;
  perform cdc_internal.end_own_ddl(note);
end $$;

-- The instances whose function names a type or collation of a user, or is missing.
create or replace function cdc_internal.bound_to_user_types() returns setof cdc_internal.instances
language sql stable set search_path = pg_catalog, pg_temp as $$
  select instances.*
  from cdc_internal.instances, to_regclass('cdc_internal.past_row_' || instance_id) row_type
  where row_type is null
     or exists (select from pg_attribute where attrelid = row_type and greatest(atttypid, attcollation) >= 16384)
  order by instance_id
$$;

-- DROP OWNED can drop a table and its columns' types at once, and would stop at the type of the past
-- rows. So those go when it starts, if it may name the table's owner, and come back when it ends.
create or replace function cdc_internal.release_user_types(statement text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
begin
  perform cdc_internal.drop_as_of(instance_id, name)
  from cdc_internal.bound_to_user_types()
  join cdc_internal.heads using (instance_id)
  join pg_class on pg_class.oid = source
  where exists (select from unnest('{current_user, current_role, session_user}'::name[] || pg_get_userbyid(relowner)) word
                where cdc_internal.may_name(statement, word, ''));
  perform cdc_internal.end_own_ddl(note);
end $$;

-- The same for "drop table a, b", where a column of a has b's row type.
create or replace function cdc_internal.release_row_types(statement text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  bound cdc_internal.instances;
  note bigint;
begin
  if statement not like '%,%' or exists (select from cdc_internal.own_ddl) then
    return;
  end if;
  for bound in
    select instances.*
    from cdc_internal.bound_to_user_types() instances
    join cdc_internal.heads using (instance_id)
    where cdc_internal.may_name(statement, source_name, '') and exists (
      select from pg_attribute, cdc_internal.type_parts(atttypid) part
      where attrelid = source and attnum > 0 and (select relkind <> 'c' from pg_class where oid = part.typrelid))
  loop
    note := cdc_internal.begin_own_ddl();
    perform cdc_internal.drop_as_of(bound.instance_id, bound.name), set_config('hindsight.released_row_types', 'on', true);
    perform cdc_internal.end_own_ddl(note);
  end loop;
end $$;
