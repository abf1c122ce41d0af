create or replace function cdc_internal.open_epoch(start_position pg_lsn) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.epochs set is_open = false where is_open;
  insert into cdc_internal.epochs (epoch, position, last_commit_time, home, database)
  select coalesce(max(epoch), 0) + 1, start_position, (array_agg(last_commit_time order by epoch desc))[1], cdc_internal.home(),
         (select oid from pg_database where datname = current_database())
  from cdc_internal.epochs;
$$;

-- Ends the job's stream if need be. Null once the slot is gone, and otherwise the SQLSTATE of the refusal.
create or replace function cdc_internal.try_to_drop_slot() returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform pg_terminate_backend(active_pid, 1000) from cdc_internal.slot where active;
  perform pg_drop_replication_slot(cdc_internal.slot_name()) from cdc_internal.slot;
  return null;
exception when object_in_use or insufficient_privilege then
  return sqlstate;
end $$;

create or replace function cdc_internal.try_to_drop_slot_as_installer() returns text
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.try_to_drop_slot()
$$;

create or replace function cdc_internal.require_droppable_slot() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.require_replication(null)
  from cdc_internal.slot
  where cdc_internal.grant_of_replication(cdc_internal.installer()) is not null
$$;

-- The job then finds the database disabled or paused, and waits. The rights to end its stream and to
-- drop the slot may each be the caller's or the installer's, so the two take turns.
create or replace function cdc_internal.drop_slot() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  refusals text[];
begin
  for attempt in 1..10 loop
    refusals := array[cdc_internal.try_to_drop_slot_as_installer(), cdc_internal.try_to_drop_slot()];
    if refusals[2] is null then
      return;
    end if;
    perform pg_sleep(0.1) where attempt > 1;
  end loop;
  perform cdc_internal.require_droppable_slot();
  perform cdc_internal.fail(
    '55006', format('the replication slot %s is still in use by session %s', cdc_internal.slot_name(), active_pid),
    'Stop whatever reads it, and try again.' || case
      when refusals = '{42501,42501}' and not pg_has_role('pg_signal_backend', 'usage')
      then ' Ending it from here takes a right. ' || cdc_internal.advise_joining('pg_signal_backend') else '' end)
  from cdc_internal.slot;
end $$;

create or replace function cdc_internal.create_slot() returns pg_lsn
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform set_config('lock_timeout', coalesce(nullif(current_setting('lock_timeout'), '0'), '30s'), true);
  if cdc_internal.has_failover_slots() then
    return (pg_create_logical_replication_slot(cdc_internal.slot_name(), 'pgoutput', failover => true)).lsn;
  end if;
  return (pg_create_logical_replication_slot(cdc_internal.slot_name(), 'pgoutput')).lsn;
exception
  when lock_not_available then
    perform cdc_internal.fail(
      '55P03', 'cannot create the replication slot while a transaction that has written stays open on this server',
      'Try again when it has ended; pg_stat_activity shows it with a backend_xid.');
  when configuration_limit_exceeded then
    perform cdc_internal.fail(
      '53400', 'cannot create the replication slot: all of the server''s slots are in use',
      'Drop one that pg_replication_slots shows as unused, or raise max_replication_slots and restart.');
end $$;

-- A slot survives a rollback and cannot be made after a write, so this has a transaction to itself.
create or replace procedure sys.sp_cdc_enable_db()
language plpgsql as $$
begin
  call cdc_internal.require_autocommit('sys.sp_cdc_enable_db');
  perform cdc_internal.require_owner();
  perform cdc_internal.lock_catalog();
  if exists (select from cdc_internal.progress) then
    if cdc_internal.gap() is null then
      raise notice 'database % is already enabled for change data capture', current_database()
        using errcode = '22905';
      return;
    elsif exists (select from cdc.change_tables) then
      perform cdc_internal.require_no_gap();
    end if;
  end if;
  perform cdc_internal.require_replication(22902);
  perform cdc_internal.require_suitable_server();
  -- One that an interrupted call left behind.
  perform cdc_internal.drop_slot();
  perform cdc_internal.open_epoch(cdc_internal.create_slot());
end $$;
