-- A partition that comes or goes with rows is a break for the rows within its bounds.

-- Judged by its files, so the answer does not depend on a snapshot. A dropped table may have had rows.
create or replace function cdc_internal.may_hold_rows(leaves regclass[]) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select exists (select from unnest(leaves) leaf where coalesce(pg_relation_size(leaf), 1) > 0)
$$;

-- The same, but dead rows do not count where the caller can tell. It must have locked out writers.
create or replace function cdc_internal.may_hold_live_rows(leaf regclass) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  is_found constant boolean := cdc_internal.may_hold_rows(array[leaf]);
begin
  if is_found and not cdc_internal.has_old_snapshot() and exists (select from pg_class where oid = leaf) then
    return cdc_internal.ask(leaf, 'ctid as place', 'true limit 1', 'select exists (select from %s)');
  end if;
  return is_found;
exception when insufficient_privilege then
  return true;
end $$;

-- DETACH CONCURRENTLY hides a partition in a first transaction, and its changes are not logged from
-- then on. So whether it is empty has to be settled when the statement starts, and stay so until that
-- transaction commits. The statement was chosen for not making anyone wait, so this waits for nobody.
create or replace function cdc_internal.note_empty_before_detach() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  named record;
  leaf regclass;
begin
  for named in
    select distinct inhrelid, inhparent::regclass
    from cdc_internal.partitions
    join pg_inherits on inhrelid = member and not inhdetachpending
    join pg_class on pg_class.oid = member
    where cdc_internal.may_name(current_query(), relname, '"?\s+concurrently')
      and pg_has_role(cdc_internal.acting_role(), relowner, 'usage')
  loop
    foreach leaf in array cdc_internal.leaves_of(named.inhrelid) loop
      begin
        execute format('lock table only %s in share update exclusive mode nowait', named.inhparent);
        execute format('lock table %s in share update exclusive mode nowait', leaf);
        continue when cdc_internal.may_hold_live_rows(leaf);
        execute format('lock table %s in share mode nowait', leaf);
        continue when cdc_internal.may_hold_live_rows(leaf);
      exception when lock_not_available or insufficient_privilege then
        continue;
      end;
      update cdc_internal.partitions set empty_in = pg_current_xact_id()::xid, empty_at = statement_timestamp() where member = leaf;
    end loop;
  end loop;
end $$;

-- Whether a leaf that the running statement has attached, detached or dropped may have brought or taken rows.
create or replace function cdc_internal.moves_rows(target integer, leaf regclass) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  stack text;
begin
  get diagnostics stack = pg_context;
  if not exists (select from pg_class where oid = leaf) then
    return not cdc_internal.was_saved(leaf);
  elsif current_query() || stack ~* '\mdetach\M[^;]*\m(concurrently|finalize)\M' and not exists (
    select from cdc_internal.partitions where instance_id = target and member = leaf and empty_at = statement_timestamp())
  then
    return cdc_internal.may_hold_rows(array[leaf]);
  end if;
  return cdc_internal.may_hold_live_rows(leaf);
end $$;

-- The break comes with the shape that follows the given one.
create or replace function cdc_internal.add_partition_break(shape cdc_internal.shapes, cause text, bounds jsonb)
returns cdc_internal.breaks
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  break cdc_internal.breaks;
begin
  insert into cdc_internal.breaks (instance_id, version, kind, reason)
  values (shape.instance_id, shape.version + 1, 'partition', cause)
  returning * into break;
  delete from cdc_internal.break_bounds
  where instance_id = shape.instance_id
    and break_id not in (select break_id from cdc_internal.breaks where instance_id = shape.instance_id);
  insert into cdc_internal.break_bounds select break.break_id, shape.instance_id, bounds where bounds is not null;
  return break;
end $$;

-- Records a break for each partition that came or went with rows between two shapes. Where a whole
-- branch did, that is its top, since the bounds of a hash partition mean nothing without its parent.
create or replace function cdc_internal.follow_partitions(
  previous cdc_internal.shapes, shape cdc_internal.shapes, is_unseen boolean
) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  moved record;
begin
  if shape.source is null or shape.leaves = previous.leaves then
    return;
  end if;
  for moved in
    with recursive noted as materialized (
      select member::oid, parent::oid, name, bounds from cdc_internal.partitions where instance_id = shape.instance_id
    ), added(id) as (
      select leaf::oid
      from (select unnest(shape.leaves) except select unnest(previous.leaves) offset 0) added(leaf)
      where case when is_unseen then cdc_internal.may_hold_rows(array[leaf]) else cdc_internal.moves_rows(shape.instance_id, leaf) end
      union
      select inhparent from added join pg_inherits on inhrelid = id
      where inhparent <> shape.source and inhparent not in (select member from noted)
    ), removed(id) as (
      select leaf::oid
      from (select unnest(previous.leaves) except select unnest(shape.leaves) offset 0) removed(leaf)
      where case when is_unseen then true else cdc_internal.moves_rows(shape.instance_id, leaf) end
      union
      select parent from removed join noted on member = id
      where parent not in (select unnest(cdc_internal.tree(shape.source)))
    )
    select format('partition %s was attached with rows', id::regclass) as reason, '22842' as switch_error,
           cdc_internal.partition_bounds(shape, id) as bounds
    from added
    where not exists (select from pg_inherits where inhrelid = id and inhparent in (table added))
    union all
    select distinct
           coalesce('partition ' || pg_class.oid::regclass || ' was detached with rows', 'partition ' || name || ' was dropped',
                    'a partition was dropped'),
           case when pg_class.oid is not null then '22843' end, bounds
    from removed
    left join noted on member = id
    left join pg_class on pg_class.oid = id
    where (parent in (table removed)) is not true
    order by 1
  loop
    if moved.switch_error is not null and not is_unseen
      and not (select partition_switch from cdc_internal.instances where instance_id = shape.instance_id)
    then
      perform cdc_internal.fail(
        moved.switch_error,
        format('cannot move a partition with rows into or out of %s: it is captured with allow_partition_switch => false',
               shape.source),
        'Move the rows with INSERT and DELETE, which are captured.');
    end if;
    perform cdc_internal.warn_of_break(shape, cdc_internal.add_partition_break(shape, moved.reason, moved.bounds));
  end loop;
end $$;

-- The first transaction of DETACH CONCURRENTLY fires no event trigger at its end, and if the statement
-- is cancelled no second one follows. So the job and each barrier look for such partitions.
create or replace function cdc_internal.notice_detaching() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '100ms' as $$
declare
  hidden regclass;
  head cdc_internal.shapes;
  noted cdc_internal.partitions;
begin
  for hidden in
    update cdc_internal.protected set is_detaching = true
    where not is_detaching
      and leaf::oid = any(array(select unnest(cdc_internal.tree(inhrelid)) from pg_inherits where inhdetachpending))
    returning leaf
  loop
    for head in
      select * from cdc_internal.heads
      where hidden = any(leaves) and source <> hidden and cdc_internal.may_hold_rows(array[hidden])
    loop
      select * into noted from cdc_internal.partitions where instance_id = head.instance_id and member = hidden;
      continue when exists (select from pg_inherits where inhdetachpending and xmin = noted.empty_in);
      if not cdc_internal.add_shape(head) then
        raise lock_not_available;
      end if;
      perform cdc_internal.add_partition_break(head, format('partition %s is being detached', hidden), noted.bounds);
      perform cdc_internal.define_as_of(head.instance_id);
    end loop;
  end loop;
exception when lock_not_available then
  -- A migration is at work on it. The next look tries again.
  null;
end $$;
