-- How readers hear that a batch has been stored.
--
-- An idle session gets a NOTIFY. A function cannot, so a streaming job also holds the bell: an advisory
-- lock, which it exchanges for the next one after each batch. A waiter notes the bell's number, looks
-- for changes, and then queues for that lock. It gets it at once if a batch came in between.

create or replace function cdc_internal.bell_lock(number bigint) returns bigint
language sql immutable parallel safe
return pg_catalog.hashtextextended('hindsight bell', number);

-- The job calls this after a batch has committed, in a transaction of its own. A NOTIFY inside the batch
-- would hold a lock of the whole server until the disk had answered, and fail the batch if the queue were full.
--
-- The queue is the whole server's too, and only shrinks when its slowest listener reads. So most of it
-- is left to others: the result is false if the NOTIFY was wanted and left out for that reason.
create or replace function cdc_internal.ring_bell(is_streaming boolean, notifies boolean) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  number bigint;
begin
  if is_streaming then
    select last_value + 1 into number from cdc_internal.bell;
    perform pg_advisory_unlock_all(), pg_try_advisory_lock(cdc_internal.bell_lock(number)), setval('cdc_internal.bell', number);
  end if;
  if notifies and pg_notification_queue_usage() < 0.1 then
    perform set_config('lock_timeout', '50ms', true), pg_notify('hindsight', '');
    return true;
  end if;
  return not notifies;
end $$;

-- Null on a standby, where an unlogged sequence cannot be read.
create or replace function cdc_internal.bell_number() returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if pg_is_in_recovery() then
    return null;
  end if;
  return (select last_value from cdc_internal.bell);
end $$;

-- Whether a statement such as CREATE INDEX CONCURRENTLY waits for this transaction to end.
create or replace function cdc_internal.is_in_the_way() returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  return exists (
    select from pg_locks
    where locktype = 'virtualxid'
    group by virtualxid
    having bool_or(granted and pid = pg_backend_pid()) and not bool_and(granted));
end $$;

-- Returns true when a batch may have been stored, and false at the deadline or once the caller is in
-- the way. It leaves no lock behind. Where nobody holds the bell, it only sleeps for a moment.
--
-- A turn is shorter than the usual deadlock_timeout, after which log_lock_waits would report it.
create or replace function cdc_internal.await_bell(number bigint, deadline timestamptz) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  turn double precision;
begin
  loop
    turn := least(0.9, extract(epoch from deadline - clock_timestamp()));
    exit when turn <= 0;
    begin
      perform set_config('lock_timeout', ceil(turn * 1000)::text, true);
      perform pg_advisory_xact_lock_shared(cdc_internal.bell_lock(number));
      if number is null or number = cdc_internal.bell_number() then
        perform pg_sleep(least(turn, 0.025));
      end if;
      raise sqlstate 'HS099' using message = 'gives the locks back';
    exception
      when sqlstate 'HS099' then
        return true;
      when lock_not_available or deadlock_detected then
        exit when cdc_internal.is_in_the_way();
    end;
  end loop;
  return false;
end $$;
