-- Raises the start of some instances' histories to the first commit with the time of this one.
-- Rows are deleted only after this has committed, and a query checks its range in its own snapshot,
-- so it sees all of its window or is refused.
-- Given oldest_held, it stays behind the consumers that are at that commit or later, and at it for others,
-- and it does not cut a segment that will soon have expired whole.
create or replace function cdc_internal.raise_marks(targets integer[], new_mark bytea, oldest_held bytea, waits boolean)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  wanted constant bytea := (
    select start_lsn from cdc_internal.transactions where commit_time >= (select sys.fn_cdc_map_lsn_to_time(new_mark))
    order by commit_time, start_lsn limit 1);
  -- A consumer that is being added holds its instance's mark. That one is left for the next pass.
  patience constant text := case when waits then '' else 'nowait' end;
  chosen integer;
  mark bytea;
begin
  for chosen in
    select instance_id from cdc_internal.marks where instance_id = any(targets) and start_lsn < wanted order by 1
  loop
    begin
      -- In the order in which disabling takes them.
      execute format('lock table cdc_history.changes_%s in access share mode %s', chosen, patience);
      execute 'select from cdc_internal.marks where instance_id = $1 for update ' || patience using chosen;
    exception
      when undefined_table then
        continue;
      when lock_not_available then
        continue when not waits;
        raise;
    end;
    mark := least(wanted, cdc_internal.postponed_from(chosen), (
      select (select start_lsn from cdc_internal.transactions where start_lsn <= greatest(lsn, oldest_held)
              union all select '' order by 1 desc limit 1)
      from cdc_internal.holds
      where instance_id = chosen and lsn >= lost_lsn and oldest_held is not null
      order by lsn
      limit 1));
    if oldest_held is not null then
      mark := cdc_internal.start_of_segment(chosen, mark);
    end if;
    update cdc_internal.marks
    set start_lsn = mark, lost_lsn = greatest(lost_lsn, cdc_internal.last_change(chosen, mark))
    where instance_id = chosen and start_lsn < mark;
  end loop;
end $$;

-- Deletes one batch of what lies before an instance's start, or with null the transactions that lie
-- before every start. It goes on from where the last batch ended, so it never rereads dead rows,
-- and it returns null for that place when there is no more. Each segment has a row at the same ctid, so
-- the delete tests the LSN again, in a form that does not tempt the planner to use its index.
-- Nothing goes from the commit "spared" on.
create or replace function cdc_internal.delete_expired(
  target integer, threshold bigint, spared bytea, inout resume_lsn bytea, inout resume_seqval bytea, out failure text
)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '3s' set enable_seqscan = off set jit = off as $$
declare
  mark constant bytea :=
    (select least(start_lsn, spared) from cdc_internal.marks where target is null or instance_id = target order by start_lsn limit 1);
begin
  execute format(
    $sql$with expired as materialized (
           select ctid, start_lsn, %2$s as seqval from %1$s
           where %3$s and start_lsn < $3
           order by 2, 3
           limit least($4, 1000000)
         ), last as (
           select start_lsn, seqval from expired order by 1 desc, 2 desc limit 1
         ), deleted as (
           delete from %1$s where ctid = any(array(select ctid from expired)) and start_lsn || '' between $1 and (select start_lsn from last)
         )
         table last$sql$,
    coalesce('cdc_history.changes_' || target, 'cdc_internal.transactions'),
    case when target is null then '$2' else 'seqval' end,
    case when target is null then 'start_lsn >= $1' else '(start_lsn, seqval) >= ($1, $2)' end)
  into resume_lsn, resume_seqval
  using resume_lsn, resume_seqval, mark, threshold;
  if resume_lsn is null then
    delete from cdc_internal.breaks where instance_id = target and start_lsn < mark;
    delete from cdc_internal.saves where instance_id = target and start_lsn < mark;
    perform cdc_internal.expire_definitions(target, mark), cdc_internal.expire_dropped_columns(target, mark);
    perform cdc_internal.sweep_saves() where target is null;
    perform cdc_internal.expire_entries(mark) where target is null;
    perform cdc_internal.expire_doubts(mark) where target is null;
  end if;
exception
  -- It was disabled meanwhile.
  when undefined_table then
    resume_lsn := null;
  when others then
    resume_lsn := null;
    failure := sqlerrm;
end $$;

-- The job has no caller to read the warning, so its failures go to sys.dm_cdc_errors too.
create or replace function cdc_internal.warn_of_failed_delete(target integer, failure text, is_job boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  number constant text := case when target is null then '22853' else '22852' end;
  problem constant text := format(
    'cannot delete the expired rows of %s: %s',
    coalesce((select name from cdc_internal.visible_instances where instance_id = target), 'cdc.lsn_time_mapping'), failure);
begin
  raise warning '%', problem
    using hint = 'They can no longer be read by range, and the next cleanup tries again.',
          detail = format('SQL Server error %s.', number);
  if is_job then
    perform cdc_internal.record_error(0, number, problem, false);
  end if;
end $$;

-- Deletes what has expired for one instance, or with null for all, and then in the mapping. Where it
-- may commit, it does after each batch, and drops segments whole once the rows before them are deleted. Only the
-- job leaves one that it could not drop, with all after it, for a later pass. A failure is a warning, and does
-- not stop the other tables.
create or replace procedure cdc_internal.purge(chosen integer, threshold bigint, is_job boolean, inout failed boolean)
language plpgsql as $$
declare
  thinning constant integer := 0;
  targets constant integer[] := array(
    select instance_id from cdc_internal.visible_instances where chosen is null
    union all
    select instance_id from cdc_internal.visible_instances where instance_id = chosen
    order by 1) || array[null, thinning];
  may_commit boolean;
  target integer;
  lsn bytea;
  seqval bytea;
  spared bytea;
  has_tended boolean;
  problem text;
begin
  call cdc_internal.try_commit(may_commit);
  failed := false;
  foreach target in array targets loop
    spared := null;
    loop
      has_tended := false;
      if may_commit and target <> thinning then
        while cdc_internal.tend_segments(target) loop
          has_tended := true;
          commit;
        end loop;
        commit;
        exit when is_job and spared is not null and not has_tended;
        spared := case when spared is null or has_tended then cdc_internal.awaiting_drop(target) end;
      end if;
      lsn := '';
      seqval := '';
      while lsn is not null loop
        if is_job then
          select job.threshold into threshold from cdc.cdc_jobs job where job_type = 'cleanup' and is_started;
          if not found then
            return;
          end if;
        end if;
        if target = thinning then
          select * into lsn, problem from cdc_internal.thin_out(threshold);
        else
          select * into lsn, seqval, problem from cdc_internal.delete_expired(target, threshold, spared, lsn, seqval);
        end if;
        if may_commit then
          commit;
        end if;
      end loop;
      exit when spared is null or problem is not null;
    end loop;
    if problem is not null then
      failed := true;
      perform cdc_internal.warn_of_failed_delete(nullif(target, thinning), problem, is_job);
    end if;
  end loop;
end $$;

-- After an outage, nobody has had the chance to read what capture then stores.
create or replace function cdc_internal.note_if_late(batch_start bytea) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if (select commit_time from cdc_internal.transactions where start_lsn > batch_start order by start_lsn limit 1)
     < clock_timestamp() - interval '10 seconds'
  then
    insert into cdc_internal.latecomers
    select date_trunc('minute', clock_timestamp()) + interval '1 minute', coalesce(
      (select start_lsn from cdc_internal.transactions where start_lsn <= batch_start order by 1 desc limit 1), batch_start)
    on conflict do nothing;
  end if;
end $$;

-- A long silence in the log may be a clock that is wrong for the job too, unless it makes up for a
-- step back. What had not expired before it is kept for a whole retention from now.
create or replace function cdc_internal.note_silence(since timestamptz) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.keep_from(coalesce((cdc_internal.place_by_clock(since - cdc_internal.longest_retention(retention))).lsn, ''))
  from cdc_internal.jobs
  where job_type = 'cleanup' and not exists (select from cdc_internal.clock_jumps where since between after and before)
$$;

-- Raises the start of each history as far as its retention allows. The argument is the cleanup job's.
create or replace function cdc_internal.expire(retention bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  ceiling constant timestamptz := cdc_internal.time_ago((select consumer_ceiling from cdc_internal.installation));
  oldest_held constant bytea := coalesce((cdc_internal.place_by_clock(ceiling)).lsn, '');
  misdated_lsn bytea;
begin
  delete from cdc_internal.latecomers where stored_at < (select cdc_internal.time_ago(cdc_internal.longest_retention(retention)));
  -- What was stored while the clock was ahead counts from now.
  with misdated as (
    delete from cdc_internal.latecomers where stored_at > (select clock_timestamp() + interval '1 minute') returning after_lsn
  )
  select after_lsn into misdated_lsn from misdated order by 1 limit 1;
  perform cdc_internal.keep_from(misdated_lsn) where misdated_lsn is not null;
  perform cdc_internal.raise_marks(targets, mark, oldest_held, false) from cdc_internal.expiries(retention);
end $$;

create or replace procedure cdc_internal.clean_up(is_job boolean)
language plpgsql as $$
declare
  job constant cdc.cdc_jobs := cdc_internal.require_job('cleanup');
  failed boolean;
begin
  perform cdc_internal.expire(job.retention);
  call cdc_internal.purge(null, job.threshold, is_job, failed);
end $$;

create or replace procedure sys.sp_mscdc_cleanup_job()
language plpgsql as $$
begin
  perform cdc_internal.job_kind('cleanup');
  call cdc_internal.clean_up(false);
end $$;

-- Checks a manual cleanup in SQL Server's order, raises the mark, and returns the instance.
create or replace function cdc_internal.expire_before(capture_instance text, mark bytea, threshold bigint)
returns integer
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  mark_time constant timestamptz := sys.fn_cdc_map_lsn_to_time(mark);
  instance cdc_internal.visible_instances;
begin
  perform cdc_internal.require_owner();
  if not exists (select from cdc_internal.progress) then
    perform cdc_internal.fail(
      '22910', format('there is nothing to clean up: change data capture is not enabled in database %I', current_database()),
      'Check the database that you are connected to.');
  end if;
  perform cdc_internal.check_settings('cleanup', null, null, null, null, null, threshold);
  if mark is not null and mark_time is null then
    perform cdc_internal.fail(
      '22964', format('low_water_mark %s is not the LSN of a captured commit', cdc_internal.lsn_text(mark)),
      'Take it from sys.fn_cdc_map_time_to_lsn or cdc.lsn_time_mapping.');
  end if;
  instance := cdc_internal.require_instance(capture_instance, '22981');
  if mark is not null and (mark >= instance.start_lsn) is not true then
    perform cdc_internal.fail(
      '22957', format('low_water_mark %s is before the history of %s', cdc_internal.lsn_text(mark), instance.name),
      'Pass an LSN from sys.fn_cdc_get_min_lsn on; the mark never moves back.');
  end if;
  perform cdc_internal.warn_of_unread(instance.instance_id, mark) where mark is not null;
  perform cdc_internal.raise_marks(array[instance.instance_id], mark, null, true);
  return instance.instance_id;
end $$;

create or replace procedure sys.sp_cdc_cleanup_change_table(
  capture_instance text, low_water_mark bytea, threshold bigint, inout fcleanupfailed boolean
)
language plpgsql as $$
declare
  target constant integer := cdc_internal.expire_before(capture_instance, low_water_mark, threshold);
begin
  call cdc_internal.purge(target, coalesce(threshold, 5000), false, fcleanupfailed);
end $$;

-- PL/pgSQL cannot leave out an output parameter, even one with a default.
create or replace procedure sys.sp_cdc_cleanup_change_table(
  capture_instance text, low_water_mark bytea, threshold bigint default 5000
)
language plpgsql as $$
declare
  failed boolean;
begin
  call sys.sp_cdc_cleanup_change_table(capture_instance, low_water_mark, threshold, failed);
end $$;
