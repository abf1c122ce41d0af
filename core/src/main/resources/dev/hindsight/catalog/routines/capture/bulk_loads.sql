-- Keeping a segment's two indexes up costs more than building them afterwards. So capture copies a large
-- backlog into new segments that have none, and indexes and attaches them before it commits.

-- Those of the instances for which that is worth it, and where the load is to end. Capture has a batch of this size
-- in hand, which ends at this position. Each segment costs every reader a little, so this way adds none past a dozen.
--
-- Until a load commits, readers see none of it, disabling waits for it, and the slot lets go of no WAL. So it covers
-- a gigabyte of the log at most, and a small part of what the slot may still fall behind before it is lost.
create or replace function cdc_internal.plan_bulk_load(targets integer[], batch_size bigint, batch_end pg_lsn)
returns table (instance_id integer, backlog_end pg_lsn)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  backlog_end := least(pg_current_wal_flush_lsn(), batch_end + least(64 * cdc_internal.least_segment(), (
    select greatest(safe_wal_size, 0) / 4 from pg_replication_slots where slot_name = cdc_internal.slot_name() and safe_wal_size is not null)));
  if batch_size + (backlog_end - batch_end) >= 3 * cdc_internal.least_segment() and not cdc_internal.is_backup_in_the_way() then
    return query
      select id, backlog_end from unnest(targets) id
      where (select count(*) from cdc_internal.segments_of(id)) between 1 and 11 and not exists (select from cdc_internal.holders_of(id));
  end if;
end $$;

-- Creates the tables to load. It leaves out an instance that is being disabled, and all if somebody's event
-- trigger forbids a new table.
create or replace function cdc_internal.begin_bulk_load(targets integer[]) returns table (target integer, segment text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '50ms' as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  instance cdc_internal.instances;
begin
  for instance in select * from cdc_internal.instances where instance_id = any(targets) order by instance_id loop
    begin
      target := instance.instance_id;
      segment := cdc_internal.create_segment(instance);
      return next;
    exception when others then
      null;
    end;
  end loop;
  perform cdc_internal.end_own_ddl(note);
end $$;

-- Makes the loaded rows part of history. If a table has stayed small, or a reader is in the way, its
-- rows go into the open segment after all. Returns whether none had to.
create or replace function cdc_internal.end_bulk_load(targets integer[]) returns boolean
language plpgsql security definer
set search_path = pg_catalog, pg_temp set maintenance_work_mem = '192MB' set jit = off as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  large integer[] := '{}';
  instance cdc_internal.instances;
  target integer;
  segment regclass;
  moved integer[] := '{}';
begin
  for instance in select * from cdc_internal.instances where instance_id = any(targets) order by instance_id loop
    segment := cdc_internal.next_segment(instance.instance_id);
    if pg_table_size(segment) >= cdc_internal.least_segment() then
      perform cdc_internal.index_segment(instance, segment);
      large := large || instance.instance_id;
    end if;
  end loop;
  -- The locks keep readers out until the commit, so none is held while rows are moved.
  loop
    for target in select unnest(targets) except select unnest(large || moved) loop
      segment := cdc_internal.next_segment(target);
      execute format('insert into %s table %s', cdc_internal.open_segment(target), segment);
      execute format('drop table %s', segment);
      moved := moved || target;
    end loop;
    begin
      foreach target in array large loop
        if not cdc_internal.lock_segment(cdc_internal.stored_relation('changes_' || target)) then
          raise sqlstate 'HS099' using message = 'gives the locks back';
        end if;
      end loop;
      exit;
    exception when sqlstate 'HS099' then
      large := array_remove(large, target);
    end;
  end loop;
  perform cdc_internal.attach_segment(id, cdc_internal.next_segment(id)::regclass) from unnest(large) id;
  perform cdc_internal.end_own_ddl(note);
  return moved = '{}';
end $$;
