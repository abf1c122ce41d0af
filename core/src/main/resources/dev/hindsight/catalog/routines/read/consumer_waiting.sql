-- Waiting until a consumer has something to read. See capture/bell.sql for how the wait ends.

-- The consumer's instances that have an unread change or break, or for which cdc.unread would fail.
-- A caller that found none up to some commit passes that one, which spares the quiet tables a look.
create or replace function cdc_internal.unread_instances(consumer_name text, seen bytea) returns setof text
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  own_name constant text := cdc_internal.require_consumer(consumer_name);
  -- Null for all. A marker may stand for an erasure or an enabling, whose instances it does not count.
  changed bigint[];
begin
  if seen is not null and not exists (select from cdc_internal.breaks where start_lsn > seen) then
    select case when count(distinct start_lsn) < 1000 and count(*) = count(counts)
                then coalesce(array_agg(distinct counts[place]), '{}') end
    into changed
    from (select start_lsn, counts from cdc_internal.transactions where start_lsn > seen order by 1 limit 1000) recent
    left join generate_series(1, cardinality(counts), 4) place on true;
    if changed = '{}' then
      return;
    end if;
  end if;
  return query
    select instance_name
    from cdc_internal.holds
    where consumer = own_name and case
      when instance_id is null or lsn < lost_lsn then true
      when instance_id <> all(changed) then false
      when cdc_internal.is_denied(instance_id) then true
      else lsn < cdc_internal.last_change(instance_id, cdc_internal.postponed_from(instance_id)) end
    order by 1;
end $$;

-- Moves the positions in quiet tables up to the newest commit, so that they neither hold cleanup back
-- nor count as lag. Once in ten seconds is enough for that.
create or replace function cdc_internal.pass_quiet(consumer_name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  own_name constant text := cdc_internal.require_consumer(consumer_name);
begin
  if current_setting('transaction_read_only') = 'off' and not cdc_internal.has_old_snapshot() then
    with idle as materialized (
      select instance_name, instance_id, lsn, sys.fn_cdc_get_max_lsn() as newest
      from cdc_internal.holds
      where consumer = own_name and lsn >= lost_lsn and lsn < sys.fn_cdc_get_max_lsn()
        and (acknowledged_at > clock_timestamp() - interval '10 seconds') is not true
        and cdc_internal.postponed_from(instance_id) is null and not cdc_internal.is_denied(instance_id)
    ), quiet as (
      select own.instance_name, newest
      from cdc_internal.positions own
      join idle using (instance_name)
      where consumer = own_name and (cdc_internal.last_change(instance_id, null) > idle.lsn) is not true
      for update of own skip locked
    )
    update cdc_internal.positions own
    set lsn = greatest(lsn, newest), acknowledged_at = clock_timestamp()
    from quiet
    where consumer = own_name and own.instance_name = quiet.instance_name;
  end if;
end $$;

-- A function keeps its snapshot while it waits, and that holds vacuum back. Hence the longest timeout.
create or replace function cdc.wait_for_changes(consumer text, timeout interval default '30 seconds')
returns table (capture_instance text, from_lsn bytea, to_lsn bytea)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  deadline timestamptz;
  own_name text;
  bell bigint;
  newest bytea;
  is_postponed boolean;
  seen bytea;
  names text[];
  claimed text[];
  looked_at timestamptz;
  checked_at timestamptz := clock_timestamp();
begin
  if (timeout between '0' and '5 minutes') is not true then
    perform cdc_internal.fail(
      '22023', 'the timeout must be from 0 to 5 minutes, as a waiting call holds vacuum back',
      'Pass an interval such as ''30 seconds'' and call it in a loop, or use LISTEN hindsight.');
  end if;
  deadline := clock_timestamp() + timeout;
  loop
    looked_at := clock_timestamp();
    -- A look that finds nothing is rolled back, so that the wait holds no lock.
    begin
      if own_name is null then
        perform cdc_internal.require_enabled();
        own_name := cdc_internal.require_consumer(consumer);
      end if;
      bell := cdc_internal.bell_number();
      select sys.fn_cdc_get_max_lsn(), exists (select from cdc_internal.postponed) into newest, is_postponed;
      names := array(select cdc_internal.unread_instances(own_name, seen));
      claimed := array(select name from unnest(names) name where cdc_internal.try_to_claim(own_name, name));
      if claimed <> '{}' then
        -- Another worker may have acknowledged just before the claim. The windows end together, and
        -- within what the look covered, so that acknowledging all instances at once skips nothing.
        return query
          select name, first_lsn, last_lsn
          from (select name, unread.from_lsn, least(newest, first_value(unread.to_lsn) over (order by unread.to_lsn))
                from unnest(array(select name from cdc_internal.unread_instances(own_name, null) name where name = any(claimed))) name,
                     cdc.unread(own_name, name) unread) windows(name, first_lsn, last_lsn)
          where first_lsn <= last_lsn
          order by name;
        exit when found;
      end if;
      -- Postponed changes turn up later, behind the newest commit.
      seen := case when names = '{}' and not is_postponed then newest end;
      raise sqlstate 'HS099' using message = 'gives the locks back';
    exception when sqlstate 'HS099' then
      null;
    end;

    exit when looked_at >= deadline;
    if cdc_internal.has_old_snapshot() then
      perform cdc_internal.fail(
        'HS008', 'this transaction keeps its first snapshot, so it would never see the changes that it waits for',
        'Wait under READ COMMITTED, or pass a timeout of 0.');
    end if;
    if looked_at > checked_at + interval '1 second' then
      exit when cdc_internal.is_in_the_way();
      checked_at := looked_at;
    end if;
    -- Other tables can ring the bell hundreds of times a second.
    perform pg_sleep(extract(epoch from least(looked_at + interval '10 ms', deadline) - clock_timestamp()));
    -- No bell rings when another worker gives a window up.
    if not cdc_internal.await_bell(case when names = '{}' then bell end, deadline) then
      select clock_timestamp(), null into deadline, seen;
    end if;
  end loop;
  perform cdc_internal.pass_quiet(own_name);
end $$;

create or replace function cdc.wait_for_changes(consumer text, timeout double precision)
returns table (capture_instance text, from_lsn bytea, to_lsn bytea)
language sql set search_path = pg_catalog, pg_temp as $$
  select * from cdc.wait_for_changes(consumer, timeout * interval '1 second')
$$;

-- Without this one, a quoted timeout would fit both of the others.
create or replace function cdc.wait_for_changes(consumer text, timeout text)
returns table (capture_instance text, from_lsn bytea, to_lsn bytea)
language sql set search_path = pg_catalog, pg_temp as $$
  select * from cdc.wait_for_changes(consumer, timeout::interval)
$$;
