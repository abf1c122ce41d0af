-- Some of what a statement does shows only in an earlier event. These leave notes for its end.

-- A statement that drops nothing of ours writes nothing, so serializable ones do not conflict here.
create or replace function cdc_internal.note_drop() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  dropped constant oid[] := array(select objid from pg_event_trigger_dropped_objects() where not is_temporary);
begin
  if dropped = '{}' or exists (select from cdc_internal.own_ddl) then
    return;
  end if;
  -- Before 17, REINDEX CONCURRENTLY gives an index a new OID unseen, so the key also goes by name.
  insert into cdc_internal.drops (source)
  select source from cdc_internal.heads
  where watched && dropped or (leaves || source)::oid[] && dropped
     or (source_schema::text, key_name::text) in (
          select schema_name, object_name from pg_event_trigger_dropped_objects() where object_type = 'index');
  if not found and cdc_internal.has_old_snapshot() then
    perform cdc_internal.refuse_old_snapshot()
    from pg_event_trigger_dropped_objects()
    where object_type = 'trigger' and address_names[3] = 'hindsight_refuse_truncate';
  end if;
end $$;

-- The event does not say which columns it is for, but their catalog rows are new. So can a few
-- others be, which then get a break that they did not need. Of the reasons, 2 is a computed default
-- and 4 a column's type; any rewrite also writes out a constant default that was just added.
create or replace function cdc_internal.note_rewrite() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  insert into cdc_internal.rewrites
  select leaf, attname, 'was rewritten'
  from cdc_internal.protected
  join pg_attribute on attrelid = leaf and attnum > 0 and not attisdropped and age(pg_attribute.xmin) <= 0
  where leaf::oid = pg_event_trigger_table_rewrite_oid()
    and (pg_event_trigger_table_rewrite_reason() & 6 <> 0 or atthasmissing)
  on conflict do nothing;
end $$;

-- After a restore, columns are found by name, which has to happen before one is renamed.
-- Labels are no part of a shape, so that adding one waits for no migration and holds none up.
create or replace function cdc_internal.note_start() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  perform cdc_internal.rebind() where exists (select from cdc_internal.progress where home <> cdc_internal.home());
  if tg_tag = 'ALTER TYPE' then
    perform set_config('hindsight.labels', coalesce(jsonb_object_agg(oid, enumlabel), '{}')::text, true)
    from pg_enum
    where enumtypid in (select unnest(watched) from cdc_internal.heads);
  end if;
end $$;

create or replace function cdc_internal.note_renamed_labels(touched oid[], affected integer[]) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  with earlier as materialized (
    select nullif(current_setting('hindsight.labels', true), '')::jsonb as labels
  ), renamed as (
    select enumtypid from pg_enum, earlier where enumtypid = any(touched) and enumlabel <> labels ->> oid::text
  )
  insert into cdc_internal.rewrites
  select leaves[1], field.source_name, 'has an enum whose label was renamed'
  from cdc_internal.heads, unnest(fields) field
  where instance_id = any(affected) and leaves <> '{}' and field.attnum is not null and exists (select from renamed)
    and exists (select from cdc_internal.type_parts(field.source_type) where oid in (select enumtypid from renamed))
  on conflict do nothing
$$;
