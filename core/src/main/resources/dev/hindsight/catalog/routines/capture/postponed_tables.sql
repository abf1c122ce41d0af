-- A change table needs an exclusive lock to take a new shape, and anybody can keep it open. Capture
-- does not wait for that. It postpones the instance: its rows are staged, as text, and its readers
-- are refused from that commit on, until the table has been altered and the rows moved into it.

-- From which commit on the change table is incomplete, or null if it is whole.
create or replace function cdc_internal.postponed_from(target integer) returns bytea
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
declare
  low constant bytea := (select start_lsn from cdc_internal.postponements where instance_id = target);
begin
  if low is null then
    return null;
  end if;
  return least(low, (select start_lsn from cdc_internal.staged where instance_id = target order by 1 limit 1));
end $$;

-- The last commit up to which the instance can be read.
create or replace function cdc_internal.readable_to(target integer) returns bytea
language sql stable set search_path = pg_catalog, pg_temp as $$
  select start_lsn from cdc_internal.commits
  where start_lsn < (select coalesce(cdc_internal.postponed_from(target), '\xffff'))
  order by 1 desc
  limit 1
$$;

-- True, or an error if the change table lacks changes up to this commit, or with null any.
create or replace function cdc_internal.require_stored(target integer, up_to bytea) returns boolean
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  if pg_is_in_recovery() then
    perform cdc_internal.require_segments(target);
  end if;
  if cdc_internal.postponed_from(target) <= coalesce(up_to, '\xffff') then
    perform cdc_internal.fail('55P03', finding, fix) from cdc_internal.postponed where instance_id = target;
    perform cdc_internal.fail('55P03', 'the latest changes of that table cannot be read yet',
                              'Try again shortly, or ask for a checkup.', remedy => 'remedy:see_checkup');
  end if;
  return true;
end $$;

-- The newest shape that capture has reached. The change table may still have an earlier one.
create or replace function cdc_internal.adopted_version(target integer) returns integer
language sql stable set search_path = pg_catalog, pg_temp as $$
  select version from cdc_internal.shapes where instance_id = target and start_lsn is not null order by 1 desc limit 1
$$;

-- The transactions that have a change table, its storage or its query functions open.
create or replace function cdc_internal.holders_of(target integer) returns table (pid integer, transaction text)
language sql set search_path = pg_catalog, pg_temp as $$
  select distinct pid, virtualtransaction
  from pg_locks
  where granted and database = (select oid from pg_database where datname = current_database())
    and relation = any(array(
      select oid from pg_class
      where relname = any(array['changes_' || target, 'all_changes_' || target, 'net_changes_' || target]::name[])
        and relnamespace in ('cdc_history'::regnamespace, 'cdc_internal'::regnamespace)
      union all
      select change_table from cdc_internal.instances where instance_id = target))
$$;

-- A brief reader is waited for. One that has outlasted an attempt, on any table, is not waited for
-- again, as everybody else would queue behind the request.
create or replace function cdc_internal.build_or_postpone(shape cdc_internal.shapes) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp set lock_timeout = '500ms' as $$
declare
  note bigint;
  problem text;
  found_holders text[];
begin
  if not exists (select from cdc_internal.postponements, cdc_internal.holders_of(shape.instance_id) where transaction = any(holders)) then
    begin
      note := cdc_internal.begin_own_ddl();
      execute format('lock table %s in access exclusive mode',
                     (select change_table from cdc_internal.instances where instance_id = shape.instance_id));
      perform cdc_internal.build(shape);
      perform cdc_internal.end_own_ddl(note);
      return true;
    exception
      when lock_not_available or deadlock_detected then
        null;
      when others then
        problem := sqlerrm;
    end;
  end if;
  found_holders := array(select transaction from cdc_internal.holders_of(shape.instance_id) where pid is distinct from pg_backend_pid() order by 1);
  insert into cdc_internal.postponements (instance_id, start_lsn, holders, failure)
  select shape.instance_id, shape.start_lsn, found_holders, problem
  where not exists (select from cdc_internal.postponements
                    where instance_id = shape.instance_id and (holders, failure) is not distinct from (found_holders, problem))
  on conflict (instance_id) do update set holders = excluded.holders, failure = excluded.failure;
  return false;
end $$;

create or replace function cdc_internal.postponed_instances() returns table (instance_id integer, is_built boolean)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select instance_id, built_version >= cdc_internal.adopted_version(instance_id)
  from cdc_internal.postponements
  join cdc_internal.instances using (instance_id)
$$;

-- Alters the change tables that have come free, and moves a slice of their rows. It runs only on the
-- connection that stores the batches, between two of them or at the end of one.
create or replace function cdc_internal.resume_postponed() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  postponed record;
begin
  for postponed in select * from cdc_internal.postponed_instances() order by 1 loop
    perform from cdc_internal.instances where instance_id = postponed.instance_id for key share skip locked;
    continue when not found;
    if not postponed.is_built then
      continue when not cdc_internal.build_or_postpone(cdc_internal.shape_at(postponed.instance_id, '\xffff'));
    end if;
    -- A job that has lost the slot must not end a postponement beside its successor's batch.
    perform from cdc_internal.epochs where is_open for no key update;
    perform cdc_internal.store_slice(postponed.instance_id);
    delete from cdc_internal.postponements
    where instance_id = postponed.instance_id
      and (select is_built from cdc_internal.postponed_instances() where instance_id = postponed.instance_id)
      and not exists (select from cdc_internal.staged where instance_id = postponed.instance_id);
  end loop;
end $$;

-- Keeps the instance from being disabled while its rows are staged.
create or replace function cdc_internal.open_staging(target integer) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform from cdc_internal.instances where instance_id = target for key share;
  if not found then
    perform cdc_internal.fail('42P01', 'an instance was disabled while its changes were being stored', 'Capture goes on without it.');
  end if;
end $$;

-- Moves a batch's staged rows on at once, unless they have to queue behind postponed ones.
create or replace function cdc_internal.store_staged(target integer) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  while cdc_internal.postponed_from(target) is null loop
    exit when not cdc_internal.store_slice(target);
  end loop;
end $$;
