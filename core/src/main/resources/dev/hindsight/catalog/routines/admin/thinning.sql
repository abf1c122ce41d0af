-- Where tables have different retentions, the transactions from before the longest are all deleted, and
-- later ones are "thinned out": each goes once no instance whose history reaches back to it needs it.
--
-- An instance's sweep follows the start of its history, and looks only at the transactions that this has
-- passed since. So each is looked at once for each retention, however long the longest is.

-- Deletes those in [low, high) that nobody needs. So that times still map to commits, the first of each
-- hour stays, though not with who made it, and so do all around a jump of the clock.
create or replace function cdc_internal.thin_transactions(low bytea, high bytea) returns void
language sql set search_path = pg_catalog, pg_temp set jit = off as $$
  with batch as materialized (
    select ctid, start_lsn, commit_time, counts, claim is not null or witness is not null as has_actor,
           lag(commit_time, 1, (select commit_time from cdc_internal.transactions where start_lsn < low order by start_lsn desc limit 1))
             over (order by start_lsn) as previous_time
    from cdc_internal.transactions
    where start_lsn >= low and start_lsn < high
  ), uses(instance_id, lsn) as materialized (
    select counts[place], start_lsn from batch, generate_series(1, cardinality(counts), 4) place
    union all
    select *
    from (select instance_id, start_lsn from cdc_internal.marks
          union all select instance_id, start_lsn from cdc_internal.shapes
          union all select instance_id, start_lsn from cdc_internal.ddl
          union all select instance_id, start_lsn from cdc_internal.breaks
          union all select instance_id, start_lsn from cdc_internal.erasures
          union all select unnest(instances), start_lsn from cdc_internal.undos) events
    where start_lsn >= low and start_lsn < high
  ), needless as materialized (
    select batch.*,
           date_bin('1 hour', commit_time, 'epoch') is distinct from date_bin('1 hour', previous_time, 'epoch') or exists (
             select
             from cdc_internal.clock_jumps jump
             cross join lateral (select greatest(before - after, '0') + interval '1 hour') around(margin)
             where commit_time between least(before, after) - margin and greatest(before, after) + margin) as is_landmark
    from batch
    join (select start_lsn from batch
          except
          select lsn from uses join cdc_internal.marks using (instance_id) where start_lsn <= lsn) unused using (start_lsn)
  ), blanked as (
    update cdc_internal.transactions set claim = null, witness = null
    where ctid = any(array(select ctid from needless where is_landmark and has_actor))
  ), deleted as (
    delete from cdc_internal.transactions where ctid = any(array(select ctid from needless where not is_landmark))
  ), entries as (
    delete from cdc_internal.undos
    where start_lsn >= low and start_lsn < high and kept_until is null
      and not exists (select from cdc_internal.marks where instance_id = any(instances) and marks.start_lsn <= undos.start_lsn)
  )
  insert into cdc_internal.thinned as known
  select distinct on (1) coalesce(counts[place], 0), start_lsn
  from needless
  left join generate_series(1, cardinality(counts), 4) place on true
  order by 1, 2 desc
  on conflict (instance_id) do update set lsn = greatest(known.lsn, excluded.lsn)
$$;

-- Deletes the instances' summaries of the periods that ended between two commits, unless the clock has gone back into them.
create or replace function cdc_internal.thin_activity(targets integer[], low bytea, high bytea) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  since constant timestamptz := coalesce(
    (select commit_time from cdc_internal.transactions where start_lsn <= low order by start_lsn desc limit 1), '-infinity');
  until constant timestamptz := least(
    coalesce((select commit_time from cdc_internal.transactions where start_lsn <= high order by start_lsn desc limit 1), '-infinity'),
    (select min(after) from cdc_internal.jumps where is_back and start_lsn > high));
  length integer;
begin
  foreach length in array array[1, 60, 3600] loop
    delete from cdc_internal.activity
    where grain = length and period >= since - length * interval '1 second' and period < until - length * interval '1 second'
      and instance_id = any(targets);
  end loop;
end $$;

create or replace view cdc_internal.due_sweeps as
select instance_id, swept, marks.start_lsn as goal
from cdc_internal.marks
left join cdc_internal.sweeps using (instance_id)
cross join coalesce(lsn, (select start_lsn from cdc_internal.shapes where instance_id = marks.instance_id order by version limit 1), '') swept
where swept < marks.start_lsn;

-- Takes the sweeps that are furthest behind over one batch of transactions. "reached" is null once none is due.
create or replace function cdc_internal.thin_out(threshold bigint, out reached bytea, out failure text)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '3s' set jit = off as $$
declare
  low bytea;
  targets integer[];
begin
  select swept, goal into low, reached from cdc_internal.due_sweeps where exists (select from cdc_internal.retentions) order by 1, 2 limit 1;
  if not found then
    delete from cdc_internal.sweeps where instance_id not in (select instance_id from cdc_internal.marks);
    delete from cdc_internal.thinned where lsn < (select start_lsn from cdc_internal.transactions order by 1 limit 1);
    return;
  end if;
  reached := least(reached, (
    select start_lsn from cdc_internal.transactions where start_lsn >= low and start_lsn < reached
    order by 1 offset least(threshold, 1000000) limit 1));
  targets := array(select instance_id from cdc_internal.due_sweeps where swept < reached and goal >= reached);
  perform cdc_internal.thin_activity(targets, low, reached);
  perform cdc_internal.thin_transactions(low, reached);
  insert into cdc_internal.sweeps as known select unnest(targets), reached
  on conflict (instance_id) do update set lsn = greatest(known.lsn, excluded.lsn);
exception when others then
  reached := null;
  failure := sqlerrm;
end $$;

-- The instances, also disabled ones, that may have had changes between two commits of which the
-- transactions are gone. Whoever reads "all tables" there has to know of them. A time in such a stretch
-- stands for the last commit that is left before it, so the window counts up to the next.
create or replace function cdc_internal.thinned_between(first_lsn bytea, last_lsn bytea) returns setof integer
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select instance_id
  from cdc_internal.marks
  where first_lsn <= (select cdc_internal.thinned_until()) and cdc_internal.has_expired(instance_id, first_lsn)
    and exists (select from cdc_internal.shapes where instance_id = marks.instance_id and shapes.start_lsn < coalesce(
                  (select later.start_lsn from cdc_internal.transactions later where later.start_lsn > last_lsn order by 1 limit 1), '\xffff'))
  union all
  select instance_id
  from cdc_internal.thinned
  where lsn >= first_lsn and instance_id <> 0 and instance_id not in (select instance_id from cdc_internal.marks)
$$;
