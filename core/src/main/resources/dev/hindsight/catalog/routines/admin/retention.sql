-- How long each history is kept. This file only decides where a history may start; admin/cleanup.sql
-- and admin/thinning.sql remove what lies before that.
--
-- A rule's retention is copied to its instances, so that ending the rule, or moving a table out of its
-- schema, shortens nothing.

-- The minutes are null while there is no cleanup job, as nothing expires then.
create or replace view cdc_internal.instance_retentions as
select instance_id, coalesce(minutes, (select retention from cdc_internal.jobs where job_type = 'cleanup')) as minutes,
       case when is_named then 'table' when not is_named then 'schema' else 'database' end as set_for
from cdc_internal.instances
left join cdc_internal.retentions using (instance_id);

create or replace function cdc_internal.as_interval(minutes bigint) returns interval
language sql immutable parallel safe
return make_interval(days => (minutes / 1440)::integer, mins => (minutes % 1440)::integer);

create or replace view cdc.retentions with (security_barrier) as
select source_table, name as capture_instance, cdc_internal.as_interval(minutes) as retention, set_for
from cdc_internal.visible_instances
join cdc_internal.instance_retentions using (instance_id);

create or replace function cdc_internal.retention_words(minutes bigint) returns text
language sql stable parallel safe
return case when minutes % 1440 = 0 then cdc_internal.counted(minutes / 1440, 'day')
            when minutes % 60 = 0 then cdc_internal.counted(minutes / 60, 'hour')
            else cdc_internal.counted(minutes, 'minute') end;

-- A year or a month counts as the longest that the calendar has.
create or replace function cdc_internal.retention_minutes(retention interval) returns bigint
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
declare
  minutes constant numeric := (366 * extract(year from retention) + 31 * extract(month from retention)) * 1440
                              + extract(epoch from retention - date_trunc('month', retention)) / 60;
begin
  if (minutes between 1 and 52594800) is not true then
    perform cdc_internal.fail('22994', format('the retention is %s', retention), 'Give from one minute to 99 years.');
  end if;
  return ceil(minutes);
end $$;

-- PostgreSQL reads '365' as seconds and '6m' as minutes, and whoever meant days or months would lose the history.
create or replace function cdc_internal.typed_retention(typed text) returns interval
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
begin
  if typed ~* '^[^a-z:]*$|^[^p]*[\d\s.]m(?![a-z])' then
    perform cdc_internal.fail(
      '22994', format('the retention %L does not spell out its unit', typed), 'Write it as in ''90 minutes'', ''365 days'' or ''6 months''.');
  end if;
  return typed::interval;
end $$;

create or replace function cdc_internal.rule_retention(ruled name) returns bigint
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select minutes from cdc_internal.standing_retentions join cdc_internal.rules using (schema_name)
  where schema_name = ruled and table_name = ''
$$;

-- Sets the retention of a table's instances, or of a rule and of its schema's tables that have none of their
-- own. Null takes the setting away. The spared instances are left as they are if theirs would get shorter,
-- and then a rule's is not shortened either.
create or replace function cdc_internal.change_retention(named integer[], ruled name, retention interval, spared integer[])
returns table (target integer, former bigint, wanted bigint, is_done boolean)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  given constant bigint := cdc_internal.retention_minutes(retention);
  usual constant bigint := (select jobs.retention from cdc_internal.jobs where job_type = 'cleanup');
  own bigint;
  has_spared boolean := false;
begin
  perform cdc_internal.lock_catalog();
  for target, former, own in
    select instance_id, minutes, coalesce(given, case when ruled is null then cdc_internal.rule_retention(source_schema) end)
    from cdc_internal.instance_retentions
    join cdc_internal.heads using (instance_id)
    where instance_id = any(named) or source_schema = ruled and set_for <> 'table'
    order by instance_id
  loop
    wanted := coalesce(own, usual);
    is_done := (wanted < former and target = any(spared)) is not true;
    delete from cdc_internal.retentions where instance_id = target and is_done;
    insert into cdc_internal.retentions select target, own, ruled is null and given is not null where own is not null and is_done;
    has_spared := has_spared or not is_done;
    return next;
  end loop;
  if (has_spared and coalesce(given, usual) < cdc_internal.rule_retention(ruled)) is not true then
    delete from cdc_internal.standing_retentions where schema_name = ruled and table_name = '';
    insert into cdc_internal.standing_retentions select ruled, '', given where ruled is not null and given is not null;
  end if;
  -- So that the job makes a pass.
  update cdc_internal.jobs set changed_at = clock_timestamp() where job_type = 'cleanup';
end $$;

create or replace function cdc_internal.retain(named integer[], ruled name, retention interval) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  shortened record;
begin
  for shortened in
    select distinct source_table, wanted
    from cdc_internal.change_retention(named, ruled, retention, '{}')
    join cdc_internal.visible_instances on instance_id = target
    where wanted < former
  loop
    raise warning 'cleanup will discard for good the history of % that is older than %',
      shortened.source_table, cdc_internal.retention_words(shortened.wanted);
  end loop;
end $$;

create or replace procedure cdc.set_retention(source_schema text, source_name text, retention interval)
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_owner();
  perform cdc_internal.retain(array(select instance_id from cdc_internal.require_instances(source_schema, source_name)), null, retention);
end $$;

create or replace procedure cdc.set_schema_retention(source_schema text, retention interval)
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_owner(), cdc_internal.require_argument('source_schema', source_schema);
  if cdc_internal.match_name(source_schema, array(select standing.source_schema from cdc.schema_rules standing)) is null then
    perform cdc_internal.fail(
      '22985', format('there is no rule for schema %s', source_schema), 'Enable the schema, or set the retention of each table.');
  end if;
  perform cdc_internal.retain(null, cdc_internal.require_rule(source_schema), retention);
end $$;

-- A literal comes to these two, so that it can be checked as it was typed.
create or replace procedure cdc.set_retention(source_schema text, source_name text, retention text)
language sql set search_path = pg_catalog, pg_temp as $$
  call cdc.set_retention(source_schema, source_name, cdc_internal.typed_retention(retention))
$$;

create or replace procedure cdc.set_schema_retention(source_schema text, retention text)
language sql set search_path = pg_catalog, pg_temp as $$
  call cdc.set_schema_retention(source_schema, cdc_internal.typed_retention(retention))
$$;

-- For a retention that reaches instances by a side effect, which must not discard history.
create or replace function cdc_internal.lengthen_retention(targets integer[], wanted bigint, by_name boolean) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  insert into cdc_internal.retentions
  select instance_id, wanted, by_name from cdc_internal.instance_retentions where instance_id = any(targets) and wanted > minutes
  on conflict (instance_id) do update set minutes = excluded.minutes, is_named = excluded.is_named
$$;

-- Those of the instances that have no retention of their own come under the rule of this schema.
create or replace function cdc_internal.join_rule_retention(targets integer[], ruled name) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.lengthen_retention(
    array(select unnest(targets) except select instance_id from cdc_internal.retentions), cdc_internal.rule_retention(ruled), false)
$$;

-- A new instance gets what its table has in another. Or else what was set for its name when that was disabled, for
-- the table whose place it takes, or for an instance that it has left, also as a partition. Or else its rule's.
create or replace function cdc_internal.adopt_retention(target integer, new_source regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  home name;
  own_name name;
  is_partition boolean;
begin
  if not exists (select from cdc_internal.retentions) and not exists (select from cdc_internal.standing_retentions) then
    return;
  end if;
  select nspname, relname, relispartition into home, own_name, is_partition
  from pg_class join pg_namespace on pg_namespace.oid = relnamespace
  where pg_class.oid = new_source;
  with former as (
    delete from cdc_internal.standing_retentions where schema_name = home and table_name = own_name returning minutes
  )
  insert into cdc_internal.retentions
  select target, minutes, is_named
  from (select 1, minutes, is_named from cdc_internal.retentions where instance_id = any(cdc_internal.instances_of(new_source))
        union all select 2, minutes, true from former
        union all
        select 3, minutes, true
        from cdc_internal.retentions
        where is_named and instance_id in (
          select instance_id from cdc_internal.predecessors(new_source) where is_recent
          union all
          select instance_id from cdc_internal.retentions named join cdc_internal.shapes using (instance_id)
          where named.is_named and not is_partition and (source = new_source or new_source::oid = any(watched::oid[]))
            and instance_id <> all(cdc_internal.instances_of(new_source)))
        union all select 4, cdc_internal.rule_retention(home), false) choices(place, minutes, is_named)
  where minutes is not null
  order by place, minutes desc
  limit 1;
end $$;

-- For an instance that is about to be disabled. Its table's retention waits for the next of that name,
-- in place of that of any table that had the name before.
create or replace function cdc_internal.shelve_retention(target integer) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.standing_retentions
  where (schema_name, table_name) = (select source_schema, source_name from cdc_internal.heads where instance_id = target and source is not null);
  insert into cdc_internal.standing_retentions
  select source_schema, source_name, minutes
  from cdc_internal.retentions
  join cdc_internal.heads using (instance_id)
  where instance_id = target and is_named
    and not exists (select from cdc_internal.heads other
                    where other.instance_id <> target and (other.source_schema, other.source_name) = (heads.source_schema, heads.source_name)
                      and other.source is not null)
  on conflict (schema_name, table_name) do update set minutes = excluded.minutes
$$;

-- Keeps what came after this commit for a whole retention from now. Later notes of lateness add
-- nothing to that, and without them the oldest note that is in force is also the one that keeps most.
create or replace function cdc_internal.keep_from(lsn bytea) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.latecomers where after_lsn > lsn;
  insert into cdc_internal.latecomers values (clock_timestamp(), lsn) on conflict do nothing;
$$;

create or replace function cdc_internal.longest_retention(usual bigint) returns interval
language sql stable set search_path = pg_catalog, pg_temp as $$
  select greatest(usual, max(minutes)) * interval '1 minute' from cdc_internal.retentions
$$;

-- Where the histories may start, given the cleanup job's retention. No row for those in which nothing has expired.
--
-- Retention counts back from the newest commit, so a stopped capture expires nothing. The last
-- commit at or before the cutoff is kept, so that every later time maps into the history.
-- Where a jump of the clock leaves a doubt, more is kept.
create or replace function cdc_internal.expiries(usual bigint) returns table (targets integer[], mark bytea)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select targets, least(lsn, (
           -- A few, in case the clock has wavered between them.
           select after_lsn from (select after_lsn from cdc_internal.latecomers where stored_at >= cutoff order by stored_at limit 10) oldest
           order by 1 limit 1))
  from (select coalesce(minutes, usual) as minutes, array_agg(instance_id) as targets
        from cdc_internal.marks
        left join cdc_internal.retentions using (instance_id)
        group by 1) alike
  cross join cdc_internal.time_ago(minutes * interval '1 minute') cutoff
  cross join cdc_internal.place_by_clock(cutoff)
  where lsn is not null
  order by minutes
$$;

-- What a history that has been kept since then would take at its retention. Null if it is too young to tell.
-- An empty change table has a few pages too, which do not grow with time.
create or replace function cdc_internal.size_at_retention(size bigint, since timestamptz, minutes bigint) returns bigint
language sql stable set search_path = pg_catalog, pg_temp as $$
  select (least(size, 49152) + greatest(size - 49152, 0) * (minutes / held))::bigint
  from (select extract(epoch from commit_time - since) / 60 from cdc_internal.commits order by start_lsn desc limit 1) newest(held)
  where held >= least(60, minutes / 2.0)
$$;
