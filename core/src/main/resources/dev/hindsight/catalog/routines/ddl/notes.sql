-- Some of what a statement does shows only in an earlier event. These leave notes for its end.

-- A statement that drops nothing of ours writes nothing, so serializable ones do not conflict here.
create or replace function cdc_internal.note_drop() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  dropped constant oid[] := array(select objid from pg_event_trigger_dropped_objects() where not is_temporary);
  touches_captured boolean;
  stack text;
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
  touches_captured := found;
  get diagnostics stack = pg_context;
  perform cdc_internal.announce_doomed(stack, touches_captured);
  if not touches_captured and cdc_internal.has_old_snapshot() then
    perform cdc_internal.refuse_old_snapshot()
    from pg_event_trigger_dropped_objects()
    where object_type = 'trigger' and address_names[3] = 'hindsight_refuse_truncate';
  end if;
end $$;

-- The columns that the table had before the running statement, captured or not. They go by
-- number, since one statement can drop a column and add another of its name.
create or replace function cdc_internal.known_columns(member regclass) returns name[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array(
    select attname
    from cdc_internal.heads
    join pg_attribute on attrelid = source and attnum = any(array(select field.attnum from unnest(fields) field) || excluded_attnums)
    where member = any(leaves || source))
$$;

-- Notes which columns of the table the running statement may have given new values. No event names
-- them, and the catalog only narrows them down: they are among those whose rows in it are new. But
-- so are columns that the transaction altered in other ways, those whose default a rewrite writes
-- out, and on servers that keep pg_attver all that follow a retyped one. The statement's text clears
-- those that it cannot mean; without a text, none is cleared.
-- A note is understood if the column was only cast, or is new and has a fill.
create or replace function cdc_internal.note_columns(member regclass, statement text, is_retyping boolean) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  with written as (
    select attname, atttypid, cdc_internal.may_recompute(statement, attname) as is_named,
           attname not in (select unnest(cdc_internal.known_columns(member))) as is_new
    from pg_attribute
    where attrelid = member and attnum > 0 and not attisdropped and age(xmin) <= 0
  )
  insert into cdc_internal.rewrites
  select member, attname, 'was rewritten',
         case when is_new then fill.is_known else cdc_internal.only_casts(statement, attname, atttypid) end, fill.value
  from written
  left join lateral (select * from cdc_internal.fill_in_rewrite(member, attname, statement) where is_new) fill on true
  where is_new or is_named or is_retyping and not exists (select from written where is_named)
  on conflict do nothing
$$;

-- Of the reasons, 2 is a computed default and 4 a column's type. A rewrite for any other changes no
-- value, but it writes out a constant default that was just added, which would hide that.
create or replace function cdc_internal.note_rewrite() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  rewritten constant oid := pg_event_trigger_table_rewrite_oid();
  reason constant integer := pg_event_trigger_table_rewrite_reason();
  stack text;
begin
  if not exists (select from cdc_internal.protected where leaf = rewritten) then
    return;
  elsif reason & 6 <> 0 then
    get diagnostics stack = pg_context;
    perform cdc_internal.note_columns(rewritten, cdc_internal.running_text(stack), reason & 4 <> 0);
  else
    insert into cdc_internal.rewrites
    select rewritten, attname, 'was rewritten', true, cdc_internal.missing_value(rewritten, attname)
    from pg_attribute
    where attrelid = rewritten and atthasmissing and attname <> all(cdc_internal.known_columns(rewritten))
    on conflict do nothing;
  end if;
end $$;

-- After a restore, columns are found by name, which has to happen before one is renamed.
-- Labels are no part of a shape, so that adding one waits for no migration and holds none up.
-- The statement may also wipe out the traces of an earlier rewrite that went unseen.
create or replace function cdc_internal.note_start() returns event_trigger
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan as $$
declare
  stack text;
begin
  if tg_tag in ('CREATE EXTENSION', 'ALTER EXTENSION') then
    perform cdc_internal.enter_extension(1);
    return;
  elsif tg_tag = 'CREATE TRIGGER' then
    if starts_with(current_query(), 'CREATE TRIGGER hindsight_') then
      perform cdc_internal.make_room_for_trigger();
    end if;
    return;
  elsif tg_tag <> 'ALTER TYPE' then
    get diagnostics stack = pg_context;
    -- Most of a client's ALTER TABLE statements come in a text that drops nothing.
    if strpos(stack, chr(10)) > 0 or strpos(lower(current_query() collate "C"), 'drop') > 0 then
      perform cdc_internal.save_doomed(stack);
    end if;
  end if;
  if tg_tag like 'DROP %' then
    if tg_tag = 'DROP OWNED' then
      perform cdc_internal.release_user_types(cdc_internal.running_text(stack));
    elsif tg_tag = 'DROP TABLE' then
      perform cdc_internal.release_row_types(cdc_internal.running_text(stack));
    end if;
    return;
  end if;
  perform cdc_internal.rebind_if_restored();
  if not exists (select from cdc_internal.own_ddl) then
    if tg_tag = 'ALTER TABLE' and exists (select from cdc_internal.rules) then
      perform cdc_internal.let_unlogged_go(cdc_internal.outer_frames(stack));
    end if;
    perform set_config('hindsight.rewritten', coalesce(jsonb_agg(array[source::oid::bigint, attnum]), '[]')::text, true)
    from cdc_internal.unseen_rewrites(null, true);
  end if;
  if tg_tag = 'ALTER TABLE' and current_query() ilike '%detach%concurrently%' then
    perform cdc_internal.note_empty_before_detach();
  elsif tg_tag = 'ALTER TYPE' then
    perform set_config('hindsight.labels', coalesce(jsonb_object_agg(oid, enumlabel), '{}')::text, true)
    from pg_enum
    where enumtypid in (select unnest(watched) from cdc_internal.heads);
  end if;
end $$;

create or replace function cdc_internal.note_earlier_rewrites() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if current_setting('hindsight.rewritten', true) = '[]' then
    return;
  end if;
  insert into cdc_internal.rewrites
  select attrelid, attname, 'was rewritten'
  from jsonb_array_elements(nullif(current_setting('hindsight.rewritten', true), '')::jsonb) earlier
  join pg_attribute on attrelid = (earlier ->> 0)::oid and attnum = (earlier ->> 1)::smallint
  on conflict do nothing;
end $$;

create or replace function cdc_internal.note_renamed_labels(touched oid[], affected integer[]) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  with earlier as materialized (
    select nullif(current_setting('hindsight.labels', true), '')::jsonb as labels
  ), renamed as (
    select enumtypid from pg_enum, earlier where enumtypid = any(touched) and enumlabel <> labels ->> oid::text
  )
  insert into cdc_internal.rewrites
  select source, field.source_name, 'has an enum whose label was renamed'
  from cdc_internal.heads, unnest(fields) field
  where instance_id = any(affected) and source is not null and field.attnum is not null and exists (select from renamed)
    and exists (select from cdc_internal.type_parts(field.source_type) where oid in (select enumtypid from renamed))
  on conflict do nothing
$$;
