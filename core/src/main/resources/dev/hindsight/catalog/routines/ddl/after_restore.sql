-- A restore gives tables, types and indexes new OIDs, and closes up the numbers of dropped columns.
-- Only names and reg* values survive it. This finds the rest again, before anything relies on it:
-- a stale number would put one column's values under another, or capture an excluded one.
create or replace function cdc_internal.rebind() returns void
language sql set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.sightings
  where instance_id in (select instance_id from cdc_internal.heads where home <> (select cdc_internal.home()));
  update cdc_internal.shapes shape
  set home = cdc_internal.home(),
      fields = array(
        select row(id, ordinal, field.name, is_superseded,
                   case when field.attnum is not null then coalesce(now.attnum, 0) end,
                   source_name, field.source_type, field.source_typmod, field.type_name, field.stored_type,
                   field.collate_clause, field.is_generated, coalesce(now.layouts, field.layouts))::cdc_internal.field
        from unnest(shape.fields) field
        left join cdc_internal.source_columns(shape.source) now on now.name = field.source_name and field.attnum is not null
        order by id),
      excluded_attnums = array(
        select attnum from pg_attribute where attrelid = shape.source and attname = any(shape.excluded_columns) order by 1),
      key_index = (select indexrelid from pg_index join pg_class on pg_class.oid = indexrelid
                   where indrelid = shape.source and relname = shape.key_name)
  where (instance_id, version) in (
    select instance_id, version from cdc_internal.heads where source is not null and home <> (select cdc_internal.home()))
$$;

create or replace function cdc_internal.rebind_if_restored() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if (select home from cdc_internal.epochs where is_open) <> cdc_internal.home() then
    perform cdc_internal.rebind();
  end if;
end $$;

create or replace function cdc_internal.require_whole_restore() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '55000', 'the restore could not load what Hindsight knows of its tables, as happens when a dump leaves a captured table out',
    'Restore a dump that has every captured table. To give up the history, uninstall Hindsight.',
    remedy => 'remedy:uninstall')
  where exists (select instance_id from cdc_internal.instances except select instance_id from cdc_internal.shapes)
$$;

-- Whether this is a copy, restored or made from a template, in which capture has not been resumed.
-- One of only the schema has no rows at all, which is also what a snapshot from before the installation sees.
create or replace function cdc_internal.is_idle_copy() returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (select from cdc_internal.epochs, pg_database
                 where is_open and datname = current_database() and (home <> cdc_internal.home() or database <> pg_database.oid))
      or not exists (select from cdc_internal.installation) and not cdc_internal.has_old_snapshot()
$$;
