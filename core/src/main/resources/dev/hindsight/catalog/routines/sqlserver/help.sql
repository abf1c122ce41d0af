-- Another database is known only by its slot.
create or replace view sys.databases as
select datname::text collate "default" as name,
       oid as database_id,
       case when datname = current_database() then exists (select from cdc_internal.progress)
            else exists (select from pg_catalog.pg_replication_slots
                         where datoid = pg_database.oid and slot_name = 'hindsight_' || pg_database.oid) end as is_cdc_enabled
from pg_catalog.pg_database;

create or replace view sys.schemas as
select nspname::text collate "default" as name, oid as schema_id, nspowner as principal_id
from pg_catalog.pg_namespace;

create or replace view sys.tables as
select relname::text collate "default" as name,
       oid as object_id,
       relnamespace as schema_id,
       oid in (select source::oid from cdc_internal.heads where source is not null) as is_tracked_by_cdc
from pg_catalog.pg_class
where relkind in ('r', 'p') and relpersistence <> 't' and oid >= 16384
  and relnamespace not in ('cdc_internal'::regnamespace, 'cdc_history'::regnamespace, 'information_schema'::regnamespace);

create or replace function cdc_internal.bracket(name text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select '[' || replace(name, ']', ']]') || ']'
$$;

create or replace function sys.sp_cdc_help_change_data_capture(
  source_schema text default null, source_name text default null
) returns table (
  source_schema text, source_table text, capture_instance text, object_id oid, source_object_id oid,
  start_lsn bytea, end_lsn bytea, supports_net_changes boolean, has_drop_pending boolean, role_name text,
  index_name text, filegroup_name text, create_date timestamptz, index_column_list text, captured_column_list text
)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select cdc_internal.require_enabled();
  select cdc_internal.fail(
    '22972', 'only one of source_schema and source_name is given', 'Pass both, or neither for every table.')
  where ($1 is null) <> ($2 is null);
  -- A caller that may not read the table's history gets no rows, not an error.
  with chosen as (
    select * from cdc_internal.visible_instances where $1 is null
    union all
    select * from cdc_internal.require_instances($1, $2)
    where $1 is not null
      and (exists (select from cdc_internal.visible_instances where source = cdc_internal.find_table($1, $2))
           or not exists (select from sys.tables where object_id = cdc_internal.find_table($1, $2) and is_tracked_by_cdc))
  )
  select chosen.source_schema, chosen.source_name, capture_instance, object_id, source_object_id,
         change_tables.start_lsn, end_lsn, supports_net_changes, has_drop_pending, role_name, index_name,
         filegroup_name, change_tables.create_date,
         (select string_agg(cdc_internal.bracket(field.name), ', ' order by array_position(key, ordinal))
          from unnest(fields) field where not is_superseded and ordinal = any(key)),
         (select string_agg(cdc_internal.bracket(field.name), ', ' order by ordinal)
          from unnest(fields) field where not is_superseded)
  from chosen
  -- A plain join would build the whole view again for each instance.
  cross join lateral (select * from cdc.change_tables where capture_instance = chosen.name offset 0) change_tables
  order by 1, 2, instance_id;
$$;

create or replace function sys.sp_cdc_get_captured_columns(capture_instance text)
returns table (
  source_schema text, source_table text, capture_instance text, column_name text, column_id integer,
  column_ordinal integer, data_type text, character_maximum_length integer, numeric_precision smallint,
  numeric_precision_radix smallint, numeric_scale integer, datetime_precision smallint
)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select instance.source_schema, instance.source_name, instance.name, field.name, field.attnum, field.ordinal,
         format_type(atttypid, null),
         case when atttypid = any('{character,varchar,bit,varbit}'::regtype[]) then figures[1] end,
         case atttypid when 'numeric'::regtype then figures[1] else information_schema._pg_numeric_precision(atttypid, -1) end,
         information_schema._pg_numeric_precision_radix(atttypid, -1),
         case atttypid when 'numeric'::regtype then figures[2] else information_schema._pg_numeric_scale(atttypid, -1) end,
         case when usual_digits is not null then coalesce(figures[1], usual_digits) end
  from cdc_internal.require_instance($1, '22981') instance
  cross join unnest(instance.fields) field
  cross join cdc_internal.limit_of(field.stored_type) figures
  join pg_attribute on attrelid = instance.change_table and attname = field.name
  cross join information_schema._pg_datetime_precision(atttypid, -1) usual_digits
  where not field.is_superseded
  order by field.ordinal
$$;
