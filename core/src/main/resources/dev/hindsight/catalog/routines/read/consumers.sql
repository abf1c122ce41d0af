create or replace view cdc_internal.lineage_of_log as
select epoch, id, substr(int4send(epoch), 3) || pg_lsn_send(position) as end_lsn from cdc_internal.epochs;

-- Fails unless a position that was stored elsewhere lies on the history that this database has.
create or replace function cdc_internal.require_position(epoch_id uuid, lsn bytea) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    'HS502',
    format('the stored position %s %s', cdc_internal.lsn_text(lsn),
           case when end_lsn is null then 'is from another database, or from a later state of this one'
                else 'is on a timeline that this database lost in a restore or a failover' end),
    'Check which database this is. If it is the right one, the reader has to start over with a new load.')
  from (select) always
  left join cdc_internal.lineage_of_log on id = epoch_id and substr(end_lsn, 1, 2) = substr(lsn, 1, 2)
  where end_lsn is null or lsn > end_lsn
     or lsn > greatest((select start_lsn from cdc_internal.commits order by 1 limit 1), cdc_internal.thinned_until())
        and not exists (select from cdc_internal.commits where start_lsn in (lsn, sys.fn_cdc_increment_lsn(lsn)))
$$;

-- Where to read on after a position. Cleanup may have passed it, as long as it took nothing unread.
create or replace function cdc_internal.first_unread(target integer, read_to bytea) returns bytea
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  instance cdc_internal.visible_instances;
begin
  select * into instance from cdc_internal.visible_instances where instance_id = target;
  perform cdc_internal.require_reader(target, coalesce(instance.name, 'that table'));
  perform cdc_internal.require_started(instance.name, instance.start_lsn);
  if read_to < instance.lost_lsn then
    perform cdc_internal.fail(
      'HS501', format('the reader has fallen behind: changes to %s after %s were cleaned up or never captured',
                      instance.source_table, cdc_internal.lsn_text(read_to)),
      'Reload the table, and go on from the LSN of that load.');
  end if;
  return greatest(sys.fn_cdc_increment_lsn(read_to), instance.start_lsn);
end $$;

-- A position outlives its instance, so that a consumer learns of the hole if that is enabled anew.
-- Until its instance's enabling is captured it is null.
create or replace view cdc_internal.holds as
select consumer, instance_name, instance_id, acknowledged_at, lost_lsn,
       coalesce(lsn, sys.fn_cdc_decrement_lsn(cdc_internal.added_at(instance_id, null))) as lsn
from cdc_internal.positions
left join cdc_internal.instances on name = instance_name
left join cdc_internal.marks using (instance_id);

create or replace view cdc.consumers with (security_barrier) as
select name as consumer, instance_name as capture_instance, owner::text collate "default", lsn as last_lsn, acknowledged_at,
       (select greatest((select commit_time from cdc_internal.transactions order by start_lsn desc limit 1) - commit_time, '0')
        from cdc_internal.transactions where start_lsn > lsn order by start_lsn limit 1) as lag,
       coalesce(lsn < lost_lsn, instance_id is null) as has_fallen_behind
from cdc_internal.consumers
join cdc_internal.holds on consumer = name
where cdc_internal.is_within(current_user, owner) or cdc_internal.is_operator(current_user);

-- The consumer's own name, if the session's role may move it. Null if there is none.
create or replace function cdc_internal.find_consumer(typed text) returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  consumer cdc_internal.consumers;
begin
  perform cdc_internal.require_argument('consumer', typed);
  select * into consumer from cdc_internal.consumers
  where name = (select cdc_internal.match_name(typed, array_agg(name)) from cdc_internal.consumers);
  if found and not cdc_internal.is_within(cdc_internal.acting_role(), consumer.owner)
    and not cdc_internal.is_owner(cdc_internal.acting_role())
  then
    perform cdc_internal.fail(
      '42501', format('the consumer %s belongs to role %I', consumer.name, consumer.owner), 'Choose another name, or use that role.');
  end if;
  return consumer.name;
end $$;

create or replace function cdc_internal.require_consumer(typed text) returns text
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail('HS503', format('there is no consumer %s', typed), 'cdc.consumers lists them.',
                           remedy => 'remedy:see_status')
  where cdc_internal.find_consumer(typed) is null;
  select cdc_internal.find_consumer(typed);
$$;

-- As much of the right to read as a definer routine can check.
create or replace function cdc_internal.is_denied(target integer) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return has_any_column_privilege(cdc_internal.acting_role(), (cdc_internal.head_of(target)).source, 'select') is false;
end $$;

-- The share lock keeps cleanup from moving the start until it can see the new position.
create or replace function cdc_internal.add_position(typed text, target integer) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if length(typed) > 200 then
    perform cdc_internal.fail('22023', 'a consumer''s name can have at most 200 characters', 'Choose a shorter one.');
  elsif cdc_internal.is_denied(target) then
    perform cdc_internal.fail('42501', 'a consumer needs the right to read its table', 'Grant SELECT on it.');
  end if;
  insert into cdc_internal.consumers (name, owner)
  select btrim(typed), cdc_internal.acting_role() where cdc_internal.find_consumer(typed) is null
  on conflict do nothing;
  insert into cdc_internal.positions (consumer, instance_name, lsn)
  select cdc_internal.find_consumer(typed), name,
         (select sys.fn_cdc_decrement_lsn(start_lsn) from cdc_internal.marks where instance_id = target for share)
  from cdc_internal.instances
  where instance_id = target
  on conflict do nothing;
end $$;

create or replace procedure cdc.create_consumer(consumer text, variadic capture_instances text[])
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  instance cdc_internal.visible_instances;
begin
  for place in 1..coalesce(cardinality(capture_instances), 0) loop
    instance := cdc_internal.require_instance(capture_instances[place], '22981');
    perform cdc_internal.require_reader(instance.instance_id, instance.name);
    perform cdc_internal.add_position(consumer, instance.instance_id);
  end loop;
end $$;

-- Which of the consumer's instances are meant: the one that is named, or with null all.
create or replace function cdc_internal.consumed(consumer_name text, typed text) returns setof text
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  own_name constant text := cdc_internal.require_consumer(consumer_name);
  names constant text[] := array(select instance_name from cdc_internal.positions where consumer = own_name);
begin
  if typed is not null and cdc_internal.match_name(typed, names) is null then
    perform cdc_internal.fail(
      'HS503', format('the consumer %s does not read %s', own_name, typed), 'Add it with cdc.create_consumer.');
  end if;
  return query select name from unnest(names) name where typed is null or name = cdc_internal.match_name(typed, names);
end $$;

-- A worker claims a consumer's next window in an instance with this lock, until its transaction ends.
-- A row lock would take a transaction id, and so hold vacuum back while the worker is busy.
create or replace function cdc_internal.claim_lock(own_name text, instance_name text) returns bigint
language sql stable parallel safe
return pg_catalog.hashtextextended(pg_catalog.format('hindsight consumer %L %L', own_name, instance_name), 0);

-- False if another worker has the claim.
create or replace function cdc_internal.try_to_claim(own_name text, instance_name text) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select pg_try_advisory_xact_lock(cdc_internal.claim_lock(own_name, instance_name))
$$;

-- Under REPEATABLE READ, this fails with 40001 if the position has moved since the snapshot.
create or replace function cdc_internal.lock_position(consumer_name text, target text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  own_name constant text := cdc_internal.require_consumer(consumer_name);
begin
  perform from cdc_internal.positions where consumer = own_name and instance_name = target for share;
end $$;

-- The window that a consumer has yet to read, once no other worker has it. It ends before what is
-- postponed. It also ends before a break, and then fails there.
create or replace function cdc.unread(consumer text, capture_instance text, out from_lsn bytea, out to_lsn bytea)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  instance constant cdc_internal.visible_instances := cdc_internal.require_instance(capture_instance, '22981');
  own_name constant text := cdc_internal.require_consumer(consumer);
  obstacle record;
begin
  perform cdc_internal.consumed(consumer, instance.name);
  perform pg_advisory_xact_lock(cdc_internal.claim_lock(own_name, instance.name));
  if cdc_internal.has_old_snapshot() and current_setting('transaction_read_only') = 'off' then
    perform cdc_internal.lock_position(own_name, instance.name);
  end if;
  select cdc_internal.first_unread(instance.instance_id, last_lsn), cdc_internal.readable_to(instance.instance_id)
  into strict from_lsn, to_lsn
  from cdc.consumers own
  where own.consumer = own_name and own.capture_instance = instance.name;
  select * into obstacle from cdc_internal.obstacles(instance.name, from_lsn, coalesce(to_lsn, '')) order by start_lsn limit 1;
  if found then
    to_lsn := cdc_internal.unbroken_to(instance.name, from_lsn, obstacle.start_lsn);
    if (from_lsn <= to_lsn) is not true then
      perform cdc_internal.fail(
        'HS108', format('the consumer %s has reached a break in %s at %s: %s', own_name, instance.source_table,
                        cdc_internal.lsn_text(obstacle.start_lsn), obstacle.reason),
        'Reload the table and acknowledge the LSN of that load, or acknowledge this one to go on without.');
    end if;
  end if;
end $$;

create or replace procedure cdc.acknowledge(consumer text, lsn bytea, capture_instance text default null)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  own_name constant text := cdc_internal.require_consumer(consumer);
  read_to constant bytea := cdc_internal.require_lsn(lsn);
  names constant text[] := array(select cdc_internal.consumed(consumer, capture_instance));
begin
  if (read_to <= sys.fn_cdc_get_max_lsn()) is not true then
    perform cdc_internal.fail(
      'HS102', format('cannot acknowledge %s: it is not within what has been captured', coalesce(cdc_internal.lsn_text(lsn), 'null')),
      'Pass the to_lsn of the window that was read.');
  end if;
  update cdc_internal.positions own
  set lsn = reached, acknowledged_at = now()
  from unnest(names) listed(name)
  left join cdc_internal.instances using (name)
  -- What is postponed has not been read, whatever the windows of the other instances were.
  cross join least(read_to, case when capture_instance is null and cdc_internal.postponed_from(instance_id) is not null
                                 then cdc_internal.readable_to(instance_id) end) reached
  where own.consumer = own_name and instance_name = listed.name and (own.lsn is null or own.lsn < reached);
end $$;

create or replace procedure cdc.drop_consumer(consumer text, capture_instance text default null)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  own_name constant text := cdc_internal.require_consumer(consumer);
  names constant text[] := array(select cdc_internal.consumed(consumer, capture_instance));
begin
  delete from cdc_internal.positions own where own.consumer = own_name and instance_name = any(names);
  delete from cdc_internal.consumers
  where name = own_name and not exists (select from cdc_internal.positions own where own.consumer = name);
end $$;

create or replace function cdc_internal.set_ceiling(longest interval) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.installation set consumer_ceiling = longest where singleton
$$;

create or replace procedure cdc.set_consumer_ceiling(ceiling interval)
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_owner();
  if (ceiling between '0' and '100 years') is not true then
    perform cdc_internal.fail('22023', 'the ceiling must be from 0 to 100 years', 'Pass an interval such as ''14 days''.');
  end if;
  perform cdc_internal.set_ceiling(ceiling);
end $$;

-- The last commit before this one, or with null of all, at which the instance has a change or a break.
create or replace function cdc_internal.last_change(target integer, before bytea) returns bytea
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  bound constant bytea := coalesce(before, '\xffff');
  found_lsn bytea;
begin
  execute format('select start_lsn from cdc_history.changes_%s where start_lsn < $1 order by 1 desc limit 1', target)
  into found_lsn using bound;
  return greatest(found_lsn, (
    select start_lsn from cdc_internal.breaks where instance_id = target and start_lsn < bound order by 1 desc limit 1));
end $$;

-- For whoever is about to discard an instance's history before this commit, or with null all of it.
create or replace function cdc_internal.warn_of_unread(target integer, before bytea) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  instance cdc_internal.visible_instances;
  reader record;
begin
  select * into instance from cdc_internal.visible_instances where instance_id = target;
  for reader in
    select consumer
    from cdc.consumers
    where capture_instance = instance.name and not has_fallen_behind and last_lsn < cdc_internal.last_change(target, before)
  loop
    raise warning 'this discards changes to % that the consumer % has not read', instance.source_table, reader.consumer
      using hint = 'It will get an error, and have to reload the table.';
  end loop;
end $$;
