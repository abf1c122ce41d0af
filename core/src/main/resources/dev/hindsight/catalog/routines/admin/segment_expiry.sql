-- Cleanup drops a large segment whole, which costs next to no WAL and returns its space. For that it closes
-- the open one when it covers a sixth of the history, and lets a history start at a segment's first change
-- until its last has expired too. What is small or covers too long a time is deleted row by row.
--
-- Either way the oldest changes go first. Forgetting follows rows through the expired ones too, and would
-- take a row's last change before a hole for its present state.

-- The segments that are worth dropping whole, with their first and last commit, which are empty if they have none.
create or replace function cdc_internal.whole_segments(target integer)
returns table (segment regclass, is_open boolean, is_root boolean, first_lsn bytea, last_lsn bytea)
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  for segment, is_open, is_root in
    select found.segment, number = max(number) over (), number = 0 from cdc_internal.segments_of(target) found order by number
  loop
    continue when (is_open or is_root) and (pg_relation_size(segment) = 0 or pg_table_size(segment) < cdc_internal.least_segment());
    execute format(
      'select coalesce((select start_lsn from only %s order by 1 limit 1), $1), '
      '       coalesce((select start_lsn from only %1$s order by 1 desc limit 1), $1)', segment)
    into first_lsn, last_lsn using ''::bytea;
    return next;
  end loop;
end $$;

create or replace function cdc_internal.retention_of(target integer) returns interval
language sql stable set search_path = pg_catalog, pg_temp as $$
  select minutes * interval '1 minute' from cdc_internal.instance_retentions where instance_id = target
$$;

create or replace function cdc_internal.time_of_commit(lsn bytea) returns timestamptz
language sql stable set search_path = pg_catalog, pg_temp as $$
  select commit_time from cdc_internal.transactions where start_lsn = lsn
$$;

-- Where a history starts that may start at the mark: before the segment that the mark would cut, if that
-- keeps nothing for more than a quarter longer than the retention.
create or replace function cdc_internal.start_of_segment(target integer, mark bytea) returns bytea
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  return coalesce((
    select first_lsn from cdc_internal.whole_segments(target)
    where first_lsn < mark and mark <= last_lsn
      and cdc_internal.time_of_commit(last_lsn) - cdc_internal.time_of_commit(first_lsn)
          between '0' and cdc_internal.retention_of(target) / 4
    order by 1 limit 1), mark);
end $$;

-- The first commit in the expired segments that cleanup still expects to drop, or null.
create or replace function cdc_internal.awaiting_drop(target integer) returns bytea
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select first_lsn from cdc_internal.expired_segments
  where instance_id = target and first_lsn <> ''
    and now() - expired_at between '0' and greatest(cdc_internal.retention_of(target) / 12, '1 minute')
  order by 1 limit 1
$$;

-- Whether another session, or a standby that says so, may have a snapshot from before that transaction.
create or replace function cdc_internal.has_older_snapshot(writer xid) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select pg_stat_clear_snapshot();
  select exists (
    select from (select backend_xmin from pg_stat_activity
                 where coalesce(datname = current_database(), true) and usesysid is not null and pid <> pg_backend_pid()
                 union all
                 select xmin from pg_replication_slots) holders(oldest)
    where age(oldest) >= age(writer));
$$;

-- Drops an expired segment, unless older changes are left or somebody could still read it. The first and the
-- open one are emptied instead.
create or replace function cdc_internal.drop_segment(target integer, doomed name) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  expired record;
  found_segment record;
  note bigint;
begin
  select xmin as writer, expired_at, first_lsn, last_lsn into expired from cdc_internal.expired_segments where name = doomed;
  if not found or cdc_internal.first_stored(target) < expired.first_lsn then
    return false;
  end if;
  while cdc_internal.has_older_snapshot(expired.writer) loop
    if clock_timestamp() - expired.expired_at not between '0' and '500 ms' then
      return false;
    end if;
    perform cdc_internal.doze(expired.expired_at);
  end loop;
  if not cdc_internal.lock_segment(format('cdc_history.%I', doomed)::regclass) then
    return false;
  end if;
  -- Capture may have added to it until it was locked.
  select * into found_segment from cdc_internal.whole_segments(target)
  where segment = cdc_internal.stored_relation(doomed) and last_lsn <= expired.last_lsn;
  if found then
    note := cdc_internal.begin_own_ddl();
    execute format(case when found_segment.is_open or found_segment.is_root then 'truncate only %s' else 'drop table %s' end,
                   found_segment.segment);
    perform cdc_internal.end_own_ddl(note);
    -- A dump may have begun during the wait for the lock.
    if cdc_internal.is_being_dumped() then
      raise lock_not_available;
    end if;
  end if;
  delete from cdc_internal.expired_segments where name = doomed;
  return true;
end $$;

-- Takes one step, and says whether there was one to take: it notes the segments that have expired, drops
-- one of those, or closes the open one. The caller commits after each. It decides on what it sees once it has
-- a lock, so it does nothing in a transaction with one snapshot.
create or replace function cdc_internal.tend_segments(target integer) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '50ms' set jit = off as $$
declare
  mark constant bytea := (select start_lsn from cdc_internal.marks where instance_id = target);
  doomed name;
begin
  if current_setting('transaction_isolation') <> 'read committed' or not exists (select from cdc_internal.whole_segments(target)) then
    delete from cdc_internal.expired_segments where instance_id = target;
    return false;
  end if;
  insert into cdc_internal.expired_segments as known (instance_id, name, first_lsn, last_lsn, expired_at)
  select target, relname, first_lsn, last_lsn, clock_timestamp()
  from cdc_internal.whole_segments(target) join pg_class on oid = segment
  where last_lsn < mark
    and not exists (select from cdc_internal.expired_segments noted where noted.name = relname and noted.last_lsn >= whole_segments.last_lsn)
  on conflict (name) do update set first_lsn = excluded.first_lsn, last_lsn = excluded.last_lsn, expired_at = excluded.expired_at;
  if found then
    return true;
  end if;
  for doomed in select name from cdc_internal.expired_segments where instance_id = target order by last_lsn loop
    if cdc_internal.drop_segment(target, doomed) then
      return true;
    end if;
  end loop;
  -- A history that consumers hold back gets longer segments, and not ever more of them.
  return exists (
    select from cdc_internal.whole_segments(target)
    where is_open and last_lsn >= mark
      and now() - coalesce(cdc_internal.time_of_commit(greatest(first_lsn, mark)), now())
          >= greatest(cdc_internal.retention_of(target), now() - cdc_internal.time_of_commit(mark)) / 6
      and cdc_internal.retention_of(target) is not null)
    and cdc_internal.add_segment(target);
exception
  -- It is locked, or was disabled meanwhile.
  when lock_not_available or deadlock_detected or undefined_table then
    return false;
  when others then
    raise warning 'cannot add or drop a segment of the history of %: %',
                  (select name from cdc_internal.instances where instance_id = target), sqlerrm
      using hint = 'Its expired rows are deleted one by one instead, which takes more WAL.';
    return false;
end $$;
