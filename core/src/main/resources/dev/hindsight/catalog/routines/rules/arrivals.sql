-- What a rule does with a table that comes under it. attempts.sql decides when.

-- The instances whose table had the name that this one has, the last to have had it first.
--   is_recent: the table was dropped under that name, or gave it up within the last hour. A name that
--     was given up long ago has passed to a table that has nothing to do with the earlier one.
create or replace function cdc_internal.predecessors(arrival regclass)
returns table (instance_id integer, former regclass, is_live boolean, is_recent boolean)
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
#variable_conflict use_column
begin
  return query
    with named as (
      select distinct on (instance_id) instance_id, version, source, source_schema, source_name
      from pg_class
      join pg_namespace on pg_namespace.oid = relnamespace
      join cdc_internal.shapes on (source_schema, source_name) = (nspname, relname) and source is not null
      where pg_class.oid = arrival
      order by instance_id, version desc
    )
    select instance_id, named.source, head.source is not null,
           head.source is null and (head.source_schema, head.source_name) = (named.source_schema, named.source_name)
             or next.start_lsn is null or coalesce(sys.fn_cdc_map_lsn_to_time(next.start_lsn) > now() - interval '1 hour', false)
    from named
    join cdc_internal.heads head using (instance_id)
    left join lateral (select start_lsn from cdc_internal.shapes where instance_id = named.instance_id and version > named.version
                       order by version limit 1) next on true
    where head.source is distinct from arrival and not exists (
      select from cdc_internal.shapes later where instance_id = named.instance_id and version > named.version and source <> named.source)
    order by next.start_lsn desc nulls first, instance_id desc;
end $$;

-- Enables a table as its rule says, or continues the history of its name. A table that had a rule's
-- instance under another name comes here too. One that had this name and lives on gets a new instance.
create or replace function cdc_internal.capture_arrival(arrival regclass, rule cdc_internal.rules, is_new boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  own constant integer := cdc_internal.ruled_instance(arrival);
  earlier record;
  continued integer[];
  candidate cdc_internal.candidates;
  wanted cdc_internal.instances;
begin
  with found as materialized (
    select * from cdc_internal.predecessors(arrival) with ordinality
  )
  select former, bool_and(is_live) as is_live, bool_and(is_recent) as is_recent, array_agg(instance_id order by instance_id) as instances
  into earlier
  from found
  where former = (select former from found where ordinality = 1)
  group by former;
  -- The new owner decides who reads the old history too, and an instance has room for one gate.
  continued := array(
    select instance_id
    from cdc_internal.instances
    join cdc_internal.heads using (instance_id)
    where instance_id = any(earlier.instances) and earlier.is_recent
      and cdc_internal.is_within((select pg_get_userbyid(relowner) from pg_class where oid = arrival), source_owner)
      and (gate <> (select gate from cdc_internal.instances where instance_id = own)) is not true
    order by 1);
  if own is not null and continued = '{}' then
    delete from cdc_internal.candidates where source = arrival;
    return;
  elsif own is not null then
    perform cdc_internal.lengthen_retention(continued, minutes, true) from cdc_internal.retentions where instance_id = own and is_named;
    perform cdc_internal.give_way_to(own, continued, format('it took over the name and the history of %s', arrival),
                                     cdc_internal.is_blank(own, false));
  end if;
  if continued = '{}' then
    perform cdc_internal.bequeath(instance_id, arrival) from unnest(earlier.instances) instance_id;
  elsif earlier.is_live then
    perform cdc_internal.let_go(instance_id, format('another table took the name %s', arrival)) from unnest(continued) instance_id;
  end if;

  select * into candidate from cdc_internal.candidates where source = arrival and home = cdc_internal.home();
  wanted.is_ruled := true;
  wanted.follows_columns := true;
  wanted.picks_key := true;
  wanted.partition_switch := true;
  wanted.gate := candidate.gate;
  wanted.excluded_names := coalesce(candidate.excluded_names, '{}');
  wanted.excluded_spellings := candidate.excluded_spellings || rule.excluded_columns;
  if continued = '{}' then
    select cdc_internal.free_name(nspname, relname, false) into wanted.name
    from pg_class join pg_namespace on pg_namespace.oid = relnamespace where pg_class.oid = arrival;
    wanted.starts_with_table := is_new and not cdc_internal.may_hold_rows(cdc_internal.leaves_of(arrival));
    perform cdc_internal.enable_table(arrival, wanted, null);
    insert into cdc_internal.breaks (instance_id, version, kind, reason)
    select instance_id, 1, 'start', 'the table already had rows when its capture began'
    from cdc_internal.instances
    where name = wanted.name and candidate.is_original is not true and not wanted.starts_with_table
      and cdc_internal.may_hold_rows(cdc_internal.leaves_of(arrival));
  else
    perform cdc_internal.continue_history(instance_id, arrival, wanted) from unnest(continued) instance_id;
  end if;
  perform cdc_internal.note_creation(arrival) where is_new;
  perform cdc_internal.warn_of_costs(arrival);
  if rule.records_users then
    perform cdc_internal.set_recording(cdc_internal.instances_of(arrival), true);
  end if;

  if continued <> '{}' and earlier.is_live
    and not cdc_internal.is_left_out(rule, (select relname from pg_class where oid = earlier.former))
  then
    perform cdc_internal.capture_arrival(earlier.former, rule, false);
  end if;
end $$;

-- While the old table's changes are in history, a reader needs the right to both tables.
create or replace function cdc_internal.continue_history(target integer, arrival regclass, wanted cdc_internal.instances) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  last cdc_internal.shapes;
  departure cdc_internal.departures;
begin
  select * into last from cdc_internal.shapes where instance_id = target and source is not null order by version desc limit 1;
  -- Of a table that was dropped unseen, only the owner is known.
  insert into cdc_internal.departures as noted values (target, last.version, array[last.source_owner])
  on conflict (instance_id) do update
  set version = excluded.version, readers = case when noted.version = excluded.version then noted.readers else excluded.readers end,
      reason = null
  returning * into departure;
  select name, coalesce(gate, wanted.gate), chosen_index, picks_key, partition_switch, wants_net_changes
  into wanted.name, wanted.gate, wanted.chosen_index, wanted.picks_key, wanted.partition_switch, wanted.wants_net_changes
  from cdc_internal.instances
  where instance_id = target;
  wanted.excluded_names := wanted.excluded_names || cdc_internal.names_kept_out(target);
  perform cdc_internal.enable_table(arrival, wanted, null);
  update cdc_internal.breaks set readers = departure.readers
  where instance_id = target and kind = 'replacement' and version > last.version;
  raise notice '% continues the history of its name, behind a break', arrival;
end $$;

-- For follow(). A detached partition takes its parent's gate and exclusions along, and a table that
-- takes the name of another is noted for the swap.
create or replace function cdc_internal.note_candidates(previous cdc_internal.shapes, shape cdc_internal.shapes) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if shape.source is null or not exists (select from cdc_internal.rules) then
    return;
  end if;
  if not previous.watched <@ shape.watched then
    perform cdc_internal.bequeath(shape.instance_id, oid)
    from pg_class
    where oid = any(array(select unnest(previous.watched) except select unnest(shape.watched)))
      and relkind in ('r', 'p') and not relispartition;
  end if;
  if shape.source_schema <> previous.source_schema then
    perform cdc_internal.join_rule_retention(array[shape.instance_id], shape.source_schema);
  end if;
  if (shape.source_schema, shape.source_name) <> (previous.source_schema, previous.source_name) then
    insert into cdc_internal.candidates (source, home)
    select shape.source, cdc_internal.home()
    where exists (select from cdc_internal.predecessors(shape.source) where is_recent)
      and exists (select from cdc_internal.covered_tables(array[shape.source::oid]))
    on conflict do nothing;
  end if;
end $$;

-- The tables on which a rule has something to do, among these or with null among all: those that it has
-- yet to capture, that took another's name, or that became a partition.
create or replace function cdc_internal.due_tables(members oid[]) returns setof regclass
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  return query
    select * from cdc_internal.uncaptured_tables(members)
    union all
    select source
    from cdc_internal.ruled_heads
    where (members is null or exists (select from cdc_internal.shapes where source::oid = any(members)))
      and case when members is null or source::oid = any(members) then
        case when (select relispartition from pg_class where oid = source) then cdc_internal.follows_parent(source)
             else source::oid in (select candidates.source from cdc_internal.candidates) end end;
end $$;

-- Does what is due for one table, or fails. The caller has locked the catalog.
create or replace function cdc_internal.apply_rule(member regclass, is_new boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  own integer;
  rule cdc_internal.rules;
begin
  if not exists (select from cdc_internal.due_tables(array[member::oid])) then
    return;
  end if;
  own := cdc_internal.ruled_instance(member);
  if own is not null and cdc_internal.follows_parent(member) then
    perform cdc_internal.give_way_to(
      own, array(select instance_id from cdc_internal.heads where source <> member and source::oid = any(cdc_internal.lineage(member))),
      'it became a partition', cdc_internal.is_blank(own, true));
    return;
  end if;
  -- In REPEATABLE READ these locks fail if the rule or another table's options have changed since the snapshot.
  select rules.* into rule
  from cdc_internal.rules
  where schema_name = (select (covered.rule).schema_name from cdc_internal.covered_tables(array[member::oid]) covered)
  for share;
  if found then
    perform from cdc_internal.installation where cdc_internal.has_old_snapshot() for share;
    perform cdc_internal.capture_arrival(member, rule, is_new);
  else
    delete from cdc_internal.candidates where source = member;
  end if;
end $$;
