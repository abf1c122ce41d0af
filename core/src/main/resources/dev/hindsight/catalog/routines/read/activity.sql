-- One session at a time writes the summary. Anybody could hold an advisory lock, and nobody this one.
create or replace function cdc_internal.lock_activity(waits boolean) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute 'lock table cdc_internal.activity_mark in share update exclusive mode' || case when waits then '' else ' nowait' end;
  return true;
exception when lock_not_available then
  if waits then
    raise;
  end if;
  return false;
end $$;

-- Adds a batch of transactions to the summary, and says whether more are waiting. Nothing has to
-- call it: readers add up by themselves whatever lies after the mark.
create or replace function cdc_internal.summarize_activity() returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  batch_size constant integer := 10000;
  mark bytea;
  reached bytea;
  taken integer;
begin
  if not cdc_internal.lock_activity(false) then
    return false;
  end if;
  select lsn into mark from cdc_internal.activity_mark;
  -- This runs for every transaction that is captured, so it sorts none of them. Before PostgreSQL 18,
  -- min and max take bytes only as hex.
  with batch as materialized (
    select start_lsn, counts, claim, witness, row_number() over (order by start_lsn rows unbounded preceding) - 1 as place,
           date_bin('1 second', commit_time - interval '1 microsecond', 'epoch') as second,
           -- No block has commits from both sides of a jump of the clock.
           width_bucket(start_lsn, array(select start_lsn from cdc_internal.clock_jumps order by 1)) as era
    from cdc_internal.transactions
    where start_lsn > coalesce(mark, '') and counts is not null
    order by start_lsn
    limit batch_size
  ), tallies as not materialized (
    select second, place / 500 as stretch, era, counts[entry]::integer as instance_id, lsn, claim, witness,
           counts[entry + 1] as inserts, counts[entry + 2] as updates, counts[entry + 3] as deletes
    from (select *, encode(start_lsn, 'hex') collate "C" as lsn, generate_series(1, cardinality(counts), 4) as entry
          from batch) entries
  ), sums as (
    select second, stretch, era, instance_id, sum(inserts) as inserts, sum(updates) as updates, sum(deletes) as deletes,
           max(inserts + updates + deletes) as largest, min(lsn) as first_lsn, max(lsn) as last_lsn,
           min(encode(int8send(~(inserts + updates + deletes)), 'hex') || lsn) as largest_first
    from tallies
    group by 1, 2, 3, 4
  ), seconds as (
    select second, stretch, era, instance_id, inserts, updates, deletes, largest,
           decode(min(first_lsn) over (partition by stretch, era), 'hex') as block,
           decode(substr(largest_first, 17), 'hex') as largest_lsn,
           decode(first_lsn, 'hex') as first_lsn, decode(last_lsn, 'hex') as last_lsn
    from sums
    where instance_id in (select instance_id from cdc_internal.instances)
  ), grains(grain) as (
    values (1), (60), (3600)
  ), named as (
    select grain, date_bin(grain * interval '1 second', second, 'epoch') as period,
           case grain when 1 then block else '' end as block, instance_id, array_agg(distinct name) as actors
    from (
      select distinct second, stretch, era, instance_id, lower(name) as name
      from tallies
      cross join lateral (
        select claim::jsonb ->> 'actor'
        union all select witness::jsonb -> 0 ->> 'user'
        union all select seen ->> 'role' from jsonb_array_elements(witness::jsonb) seen
      ) names(name)
      where (claim is not null or witness is not null) and name is not null
    ) names
    join seconds using (second, stretch, era, instance_id)
    cross join grains
    group by 1, 2, 3, 4
  ), stored as (
    insert into cdc_internal.activity as known
    select added.*, coalesce(actors, '{}')
    from (
      select grain, date_bin(grain * interval '1 second', second, 'epoch') as period,
             case grain when 1 then block else '' end as block, instance_id,
             sum(inserts), sum(updates), sum(deletes), max(largest), (array_agg(largest_lsn order by largest desc))[1],
             (array_agg(first_lsn) filter (where grain = 1))[1], (array_agg(last_lsn) filter (where grain = 1))[1]
      from seconds, grains
      group by 1, 2, 3, 4
    ) added
    left join named using (grain, period, block, instance_id)
    on conflict (grain, period, block, instance_id) do update
    set inserts = known.inserts + excluded.inserts,
        updates = known.updates + excluded.updates,
        deletes = known.deletes + excluded.deletes,
        largest = greatest(known.largest, excluded.largest),
        largest_lsn = case when excluded.largest > known.largest then excluded.largest_lsn else known.largest_lsn end,
        actors = case when known.actors @> excluded.actors then known.actors
                      when cardinality(known.actors) + cardinality(excluded.actors) <= 200
                        then array(select distinct unnest(known.actors || excluded.actors)) end
  )
  select start_lsn, place + 1 into reached, taken from batch order by place desc limit 1;
  if reached is not null then
    insert into cdc_internal.activity_mark (lsn) values (reached) on conflict (singleton) do update set lsn = reached;
  end if;

  delete from cdc_internal.activity
  where ctid = any(array(
    select expired.ctid
    from (values (1), (60), (3600)) grains(length)
    cross join lateral (
      select ctid from cdc_internal.activity
      where grain = length
        and period < (select min(commit_time) from cdc_internal.transactions) - length * interval '1 second'
      order by period
      limit batch_size) expired));
  return coalesce(taken = batch_size, false);
end $$;

create or replace view cdc_internal.visible_activity with (security_barrier) as
select *
from cdc_internal.activity
where instance_id = any((select array_agg(instance_id) from cdc_internal.instances where cdc_internal.is_reader(instance_id))::integer[]);

-- The periods of one grain that start in [earliest, latest] and may hold a transaction of the actor,
-- in any form that is_actor takes, with that many rows; newest first. It has no SET clause, so that it is inlined.
create or replace function cdc_internal.periods_to_search(
  wanted_grain integer, earliest timestamptz, latest timestamptz, targets integer[], actor text, min_rows bigint
) returns table (period timestamptz, first_lsn bytea, last_lsn bytea)
language sql stable as $$
  select period, (array_agg(first_lsn order by first_lsn))[1], (array_agg(last_lsn order by last_lsn desc))[1]
  -- Bounds that are still to be computed would not pass the view's barrier, and so miss the index.
  from (select earliest, latest offset 0) bounds(low, high)
  cross join lateral (
    select * from cdc_internal.visible_activity
    where grain = wanted_grain and period between low and high and instance_id = any(targets)
    offset 0
  ) periods
  where actor is null or actors is null
     or exists (select from unnest(actors) name where strpos(name, actor) > 0 or starts_with(actor, name || ' '))
  group by period, block
  having sum(largest) >= coalesce(min_rows, 0)
  order by period desc, block desc
$$;

-- The start of the first period of that grain from which cleanup cannot have taken anything.
create or replace function cdc_internal.first_whole_period(grain integer) returns timestamptz
language sql stable set search_path = pg_catalog, pg_temp as $$
  select date_bin(grain * interval '1 second', min(commit_time) - interval '1 microsecond', 'epoch') + grain * interval '1 second'
  from cdc_internal.commits
$$;

-- Each transaction for which the summary cannot answer, once for each instance that it changed and
-- the caller may read: those after the mark, and those of the oldest second.
create or replace view cdc_internal.recent_activity with (security_barrier) as
select start_lsn, commit_time, counts[entry]::integer as instance_id,
       counts[entry + 1] as inserts, counts[entry + 2] as updates, counts[entry + 3] as deletes
from (
  select start_lsn, commit_time, counts
  from cdc_internal.transactions
  where start_lsn > (select coalesce((select lsn from cdc_internal.activity_mark), ''))
    and start_lsn <= '\xffffffffffffffffffff'
  union all
  select start_lsn, commit_time, counts
  from cdc_internal.transactions
  where commit_time between (select cdc_internal.first_whole_period(1) - interval '1 second')
                        and (select cdc_internal.first_whole_period(1))
    and start_lsn <= (select lsn from cdc_internal.activity_mark)
) unsummarized
cross join generate_series(1, cardinality(counts), 4) entry
where counts[entry] = any((select array_agg(instance_id) from cdc_internal.instances where cdc_internal.is_reader(instance_id))::integer[]);

-- The rows changed in each step of (after, up_to], and the transaction that changed the most in
-- one table. The bounds must be multiples of the step, counted from 1970.
create or replace function cdc_internal.activity_between(
  targets integer[], after timestamptz, up_to timestamptz, step_seconds integer
) returns table (step integer, inserts bigint, updates bigint, deletes bigint, largest bigint, largest_lsn bytea)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select floor(date_part('epoch', period - after) / step_seconds)::integer,
         sum(inserts)::bigint, sum(updates)::bigint, sum(deletes)::bigint, max(largest),
         (array_agg(largest_lsn order by largest desc))[1]
  from (
    select period, inserts, updates, deletes, largest, largest_lsn
    -- The longest grain that fits, and shorter ones for the oldest period, which may be partly gone.
    from (
      select length, greatest(after, cdc_internal.first_whole_period(length)),
             least(up_to, case when step_seconds % longer = 0 then cdc_internal.first_whole_period(longer) end)
      from (values (1, 60), (60, 3600), (3600, null)) grains(length, longer)
      where step_seconds % length = 0
      offset 0
    ) stretches(length, earliest, ending)
    cross join lateral (
      select *
      from cdc_internal.visible_activity
      where grain = length and period >= earliest and period < ending and instance_id = any(targets)
      offset 0
    ) whole
    union all
    select commit_time - interval '1 microsecond', inserts, updates, deletes, inserts + updates + deletes, start_lsn
    from cdc_internal.recent_activity
    where commit_time > after and commit_time <= up_to and instance_id = any(targets)
  ) counted
  group by 1
$$;
