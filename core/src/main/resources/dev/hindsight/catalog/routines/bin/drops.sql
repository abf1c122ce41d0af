-- A drop logs no rows. Only ddl_command_start can still read them, and only sql_drop is told what went.
-- So the first saves what the statement is expected to destroy, and notes that in the table "doomed".
-- The second announces what did go, and the end of the statement discards the rest.

create or replace view cdc_internal.own_doomed as
select * from cdc_internal.doomed where xid = pg_catalog.pg_current_xact_id_if_assigned();

-- The next trigger has definer's rights and a pinned search path, which hide the caller's. Nobody gets a
-- turn between the two, so these settings cannot be forged.
create or replace function cdc_internal.note_caller() returns event_trigger
language plpgsql as $$
declare
  noted pg_catalog.text;
begin
  noted := pg_catalog.set_config(
    'hindsight.caller', pg_catalog.array_prepend(current_user, pg_catalog.current_schemas(true))::pg_catalog.text, true);
  noted := pg_catalog.set_config('hindsight.plain_strings', pg_catalog.current_setting('standard_conforming_strings'), true);
end $$;

-- A trigger's pg_context without its own frame. It is the same in each event of one statement, and
-- longer for a statement that another event trigger runs meanwhile.
create or replace function cdc_internal.outer_frames(stack text) returns text
language sql immutable parallel safe
return case when strpos(stack, chr(10)) = 0 then '' else substr(stack, strpos(stack, chr(10)) + 1) end;

-- The statements of an extension's script look like the client's own, and must not be counted as those.
create or replace function cdc_internal.enter_extension(step integer) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select set_config('hindsight.extensions', case when step > 0 then open || '+' else left(open, -1) end, true)
  from coalesce(current_setting('hindsight.extensions', true), '') open
$$;

-- The captured tables and partitions among those that go, and the captured columns of those that stay.
create or replace function cdc_internal.captured_losses(members oid[], attnums smallint[])
returns table (member oid, columns name[])
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  return query
    with gone as materialized (
      select * from unnest(members, attnums) gone(id, number)
    ), captured as materialized (
      select id, fields
      from cdc_internal.heads, unnest(case when watched && members then cdc_internal.tree(source) end) id
      where id = any(members)
    )
    select distinct id, null::name[] from captured where id in (select id from gone where number = 0)
    union all
    select id, array_agg(distinct attname)
    from captured
    join gone using (id)
    join pg_attribute on attrelid = id and attnum = number
    where id not in (select id from gone where number = 0)
      and attname in (select field.source_name from unnest(fields) field where field.attnum is not null)
    group by id;
end $$;

-- Takes the locks that the statement is about to take, in its order: a partition's parent comes first.
-- It waits as the statement would. False if a name has gone to another table meanwhile.
create or replace function cdc_internal.lock_doomed(members oid[]) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  target record;
begin
  for target in
    select id, id::regclass::text as name
    from unnest(members) with ordinality doomed(member, place)
    cross join lateral (
      select inhparent, 1 from pg_inherits join pg_class on pg_class.oid = inhrelid where inhrelid = member and relispartition
      union all
      select member, 2) steps(id, step)
    group by id
    having cdc_internal.may_alter(id)
    order by min(array[place, step])
  loop
    execute format('lock table only %s in access exclusive mode', target.name);
    if to_regclass(target.name) is distinct from target.id then
      return false;
    end if;
  end loop;
  return true;
exception when undefined_table or invalid_schema_name then
  return false;
end $$;

-- Notes why tables cannot be saved. If not all can, as many are as the limit allows, each with all its partitions.
create or replace function cdc_internal.judge_doomed(nesting integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  accepted regclass[] := '{}';
  family record;
  obstacle record;
begin
  update cdc_internal.own_doomed
  set (code, cause, fix) = (select 'HS202', finding, lack.fix from cdc_internal.lack_of_rights(array[member]) lack)
  where depth = nesting and not cdc_internal.may_alter(member);
  update cdc_internal.own_doomed
  set code = 'HS202', cause = format('%s is being detached', member::regclass), fix = 'First finish that with DETACH PARTITION ... FINALIZE.'
  where depth = nesting and lineage && array(select inhrelid from pg_inherits where inhdetachpending);
  obstacle := cdc_internal.obstacle_to_saving(array(
    select member::regclass from cdc_internal.own_doomed where depth = nesting and is_leaf and code is null));
  if obstacle.code is null then
    return;
  end if;
  for family in
    select array_agg(member::regclass) as leaves
    from cdc_internal.own_doomed
    where depth = nesting and case when is_leaf and code is null then cdc_internal.may_hold_live_rows(member) end
    group by coalesce(pg_partition_root(member), member)
    order by sum(pg_table_size(member)), min(member)
  loop
    obstacle := cdc_internal.obstacle_to_saving(accepted || family.leaves);
    if obstacle.code is null then
      accepted := accepted || family.leaves;
    else
      update cdc_internal.own_doomed set code = obstacle.code, cause = obstacle.cause, fix = obstacle.fix
      where depth = nesting and member = any(family.leaves::oid[]);
    end if;
  end loop;
end $$;

-- True only for the drop of one temporary table without CASCADE, which nothing permanent can go with.
-- Applications do that all day.
create or replace function cdc_internal.drops_temporary_table(statement text, first_schema name) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  named constant text := split_part(statement, ' ', -1);
begin
  return case
    when statement collate "C" !~* '^drop table (if exists )?(pg_temp[.])?[a-z_][a-z0-9_]*$' then false
    when strpos(named, '.') > 0 then true
    else starts_with(first_schema, 'pg_temp_') and to_regclass('pg_temp.' || named) is not null end;
end $$;

create or replace function cdc_internal.save_doomed(stack text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  frames constant text := cdc_internal.outer_frames(stack);
  statement text;
  caller name[];
  targets record;
  locked oid[];
begin
  if current_setting('hindsight.extensions', true) <> '' or exists (select from cdc_internal.own_ddl) then
    return;
  end if;
  statement := cdc_internal.running_drop(frames);
  if statement is null then
    return;
  end if;
  caller := current_setting('hindsight.caller', true);
  if cdc_internal.drops_temporary_table(statement, caller[2]) then
    return;
  end if;
  -- What the statement means can change until its tables are locked.
  for attempt in 1..5 loop
    select array_agg(member order by place, member, attnum) as members, array_agg(attnum order by place, member, attnum) as attnums
    into targets
    from cdc_internal.drop_targets(statement, caller[1], caller[2:]);
    exit when targets.members <@ locked;
    if targets.members is null or attempt = 5 or not exists (
      select from unnest(targets.members) member
      where member::regclass in (select leaf from cdc_internal.protected) or pg_relation_filenode(member) is null)
    then
      return;
    elsif not cdc_internal.has_event_triggers() or not exists (select from cdc_internal.captured_losses(targets.members, targets.attnums)) then
      return;
    end if;
    locked := case when cdc_internal.lock_doomed(targets.members) then targets.members end;
  end loop;

  perform set_config('hindsight.has_doomed', 'on', true);
  insert into cdc_internal.doomed (depth, member, lineage, is_leaf, columns, attnums)
  select length(frames), member, cdc_internal.lineage(member), pg_relation_filenode(member) is not null, columns,
         array(select attnum from unnest(columns) with ordinality listed(attname, place)
               join pg_attribute using (attname) where attrelid = member order by place)
  from cdc_internal.captured_losses(targets.members, targets.attnums);
  perform cdc_internal.judge_doomed(length(frames));
  perform cdc_internal.note_departure(member, null) from cdc_internal.own_doomed where depth = length(frames) and columns is null;
  perform cdc_internal.note_definitions(array(
    select member::regclass from cdc_internal.own_doomed where depth = length(frames) and columns is null
    except
    select lower.member from cdc_internal.own_doomed lower
    join cdc_internal.own_doomed upper on upper.member = any(lower.lineage[2:]) and upper.columns is null));
  update cdc_internal.own_doomed lower
  set pieces = cdc_internal.dropped_column_pieces(coalesce(pg_partition_root(member), member::regclass), columns)
  where depth = length(frames) and columns is not null
    and not exists (select from cdc_internal.own_doomed upper where upper.member = any(lower.lineage[2:]));
  update cdc_internal.own_doomed set (save_id, code, cause, fix) = (select * from cdc_internal.try_to_save(member, columns))
  where depth = length(frames) and is_leaf and code is null;
end $$;

-- Whether the running statement dropped the table or partition, or with a name its column, and all the rows are history.
create or replace function cdc_internal.was_saved(dropped oid, column_name name default null) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(bool_or(member = dropped) and bool_and(code is null), false)
  from cdc_internal.own_doomed
  where dropped = any(lineage) and is_gone and case when column_name is null then columns is null else column_name = any(columns) end
$$;

-- What the running statement took from the instances, in words, without its rows having been saved.
create or replace function cdc_internal.unsaved_losses() returns table (what text, code text, cause text, fix text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  with dropped as materialized (
    select objid, objsubid, object_identity from pg_event_trigger_dropped_objects() where classid = 'pg_class'::regclass
  ), losses(member, column_name, what) as (
    select objid, field.source_name,
           case when objsubid = 0 then 'table ' || object_identity else format('column %I of %s', field.source_name, source) end
    from cdc_internal.heads
    join dropped on objid = source
    left join unnest(fields) field on field.attnum = objsubid
    where objsubid = 0 or field.attnum is not null and cdc_internal.may_hold_rows(leaves)
      and objid not in (select objid from dropped where objsubid = 0)
    union
    select objid, null, 'table ' || object_identity
    from cdc_internal.heads
    join dropped on objid = any(leaves::oid[]) and objsubid = 0
    where source not in (select objid from dropped where objsubid = 0)
  )
  select what, coalesce(code, 'HS202'), coalesce(cause, 'Hindsight could not tell beforehand that the statement would drop it'),
         coalesce(fix, 'Drop it by its name, in a statement of its own.')
  from losses
  left join lateral (
    select code, cause, fix from cdc_internal.own_doomed where losses.member = any(lineage) and code is not null limit 1) obstacle on true
  where not cdc_internal.was_saved(member, column_name)
  order by what
$$;

-- For sql_drop, so that capture meets the rows before the shape that no longer has them.
create or replace function cdc_internal.announce_doomed(stack text, touches_captured boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  nesting constant integer := length(cdc_internal.outer_frames(stack));
  saved oid[] := '{}';
begin
  if current_setting('hindsight.has_doomed', true) = 'on' then
    with dropped as materialized (
      select objid, array_agg(objsubid) as parts
      from pg_event_trigger_dropped_objects()
      where classid = 'pg_class'::regclass
      group by objid
    )
    update cdc_internal.own_doomed
    set is_gone = true,
        columns = (select array_agg(name) from unnest(columns, attnums) listed(name, attnum) where attnum = any(parts))
    from dropped
    where depth = nesting and objid = member and case when columns is null then 0 = any(parts) else attnums::integer[] && parts and 0 <> all(parts) end;
    perform cdc_internal.announce_save(save_id, columns) from cdc_internal.own_doomed where depth = nesting and is_gone order by member;
    update cdc_internal.own_doomed set pieces = cdc_internal.pieces_that_went(pieces), losses = cdc_internal.other_losses(pieces)
    where depth = nesting and is_gone and pieces is not null;
    saved := array(select member from cdc_internal.own_doomed where depth = nesting and is_gone and columns is null and code is null);
  end if;
  perform cdc_internal.keep_definitions(saved);
  if touches_captured then
    perform cdc_internal.drop_unsaved(what, code, cause, fix) from cdc_internal.unsaved_losses();
  end if;
end $$;

create or replace function cdc_internal.discard_doomed(stack text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  done record;
begin
  if current_setting('hindsight.has_doomed', true) is distinct from 'on' then
    return;
  end if;
  for done in delete from cdc_internal.own_doomed where depth = length(cdc_internal.outer_frames(stack)) returning save_id, is_gone loop
    perform cdc_internal.discard_save(done.save_id) where not done.is_gone;
  end loop;
  if not exists (select from cdc_internal.own_doomed) then
    perform cdc_internal.discard_definitions(), set_config('hindsight.has_doomed', 'off', true);
  end if;
end $$;
