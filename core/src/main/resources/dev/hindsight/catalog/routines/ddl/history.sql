-- What differs between two shapes, in words; null if nothing that a reader would notice does.
create or replace function cdc_internal.describe_change(previous cdc_internal.shapes, shape cdc_internal.shapes)
returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    with old as (
      select * from unnest(previous.fields) where attnum is not null
    ), now as (
      select * from unnest(shape.fields) where attnum is not null
    ), changes(part, place, words) as (
      select 1, 0, format('renamed from %I.%I', previous.source_schema, previous.source_name)
      where (shape.source_schema, shape.source_name) <> (previous.source_schema, previous.source_name)
      union all
      select 2, ordinal, words
      from old
      full join now using (ordinal)
      cross join lateral (values
        (old.id is null, 'added column ' || quote_ident(now.source_name) || ' ' || now.type_name),
        (now.id is null, 'dropped column ' || quote_ident(old.source_name)),
        (old.source_name <> now.source_name,
         'renamed column ' || quote_ident(old.source_name) || ' to ' || quote_ident(now.source_name)),
        (old.type_name <> now.type_name,
         format('changed column %s from %s to %s', quote_ident(now.source_name), old.type_name, now.type_name))
      ) checks(applies, words)
      where applies
      union all
      select 3, 0, 'added or dropped an uncaptured column' where shape.excluded_attnums <> previous.excluded_attnums
      union all
      select 4, 0, 'changed the partitions' where shape.source is not null and shape.leaves <> previous.leaves
      union all
      select 4, 1, 'the table was dropped' where shape.source is null and cdc_internal.was_saved(previous.source)
      union all
      select 5, break_id::integer, reason
      from cdc_internal.breaks
      where instance_id = shape.instance_id and start_lsn is null and version = shape.version and version > previous.version
        and not is_provisional
    )
    select string_agg(words, '; ' order by part, place, words) from changes);
end $$;

create or replace function cdc_internal.record_ddl(
  previous cdc_internal.shapes, shape cdc_internal.shapes, tag text, statement text
) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  description constant text := case when shape.version > previous.version then cdc_internal.describe_change(previous, shape) end;
  recorded bigint;
begin
  if description is null and tag is distinct from 'ALTER TABLE' then
    return;
  end if;
  -- A default, a check or a USING clause can quote the values of a column that history is not to show.
  if exists (
    select from pg_attribute
    where attrelid = shape.source and attnum = any(shape.excluded_attnums)
      and cdc_internal.may_name(statement, attname, '($|[^a-z0-9_])'))
  then
    statement := null;
  end if;
  insert into cdc_internal.ddl (instance_id, source, is_unseen, changes_type, command)
  values (shape.instance_id, previous.source, tag is null,
          exists (select from unnest(previous.fields) old join unnest(shape.fields) now using (id)
                  where now.is_superseded and not old.is_superseded or now.stored_type <> old.stored_type),
          coalesce(btrim(statement, E' \t\r\n'), regexp_replace(
            format('-- %s on %I.%I%s', coalesce(tag, 'Unseen DDL'), shape.source_schema, shape.source_name, ': ' || description),
            '[\n\r]', ' ', 'g')))
  returning ddl_id into recorded;
  perform cdc_internal.announce_user() where tag is not null;
  perform cdc_internal.announce('ddl', recorded::text);
end $$;

-- Capture has reached the statement, and has just stored its transaction.
create or replace function cdc_internal.date_ddl(reached bigint, commit_lsn bytea) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.ddl
  set start_lsn = commit_lsn, commit_time = sys.fn_cdc_map_lsn_to_time(commit_lsn)
  where ddl_id = reached
$$;

create or replace view cdc.ddl_history with (security_barrier) as
select ddl.source as source_object_id,
       change_table::oid as object_id,
       changes_type as required_column_update,
       command as ddl_command,
       ddl.start_lsn as ddl_lsn,
       commit_time as ddl_time
from cdc_internal.ddl
-- A plain join would read every instance, whatever the query asks for.
cross join lateral (select change_table from cdc_internal.visible_instances where instance_id = ddl.instance_id offset 0) instance
where ddl.start_lsn is not null and cdc_internal.is_reader(instance_id)
order by ddl.start_lsn, ddl_id;

create or replace function sys.sp_cdc_get_ddl_history(capture_instance text)
returns table (source_schema text, source_table text, capture_instance text, required_column_update boolean,
               ddl_command text, ddl_lsn bytea, ddl_time timestamptz)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.require_reader(instance_id, name) from cdc_internal.require_instance($1, '22981');
  select source_schema, source_name, name, required_column_update, ddl_command, ddl_lsn, ddl_time
  from cdc_internal.require_instance($1, '22981')
  join (select *, row_number() over () as place from cdc.ddl_history) history on object_id = change_table
  order by place;
$$;
