-- What cdc.as_of_<ci> calls while it runs. as_of_functions.sql writes that function, and explains it.

-- The columns and names on which the text of an as-of function depends, as a checksum.
create or replace function cdc_internal.layout_of(shape cdc_internal.shapes) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select encode(sha256(convert_to(
      row(shape.source is null, shape.source_schema, shape.source_name, shape.key,
          array(select row(id, name, source_name, attnum is null) from unnest(shape.fields)))::text,
      current_setting('server_encoding'))), 'hex'));
end $$;

-- The instance's newest shape, the newest that capture has reached, and the one that its change table has.
create or replace function cdc_internal.shape_versions(
  target integer, out newest integer, out adopted integer, out built integer, out layout text
)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select version, coalesce(cdc_internal.adopted_version(target), 0), built_version, cdc_internal.layout_of(shape)
  from cdc_internal.instances
  join cdc_internal.shapes shape using (instance_id)
  where instance_id = target
  order by version desc
  limit 1
$$;

-- For a caller that saw this version of the shape and has waited for capture since. If capture has
-- not reached that version, then it is not committed, and so is the caller's own.
create or replace function cdc_internal.require_followed(target integer, seen_version integer) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '25001', format('this transaction has enabled, altered or truncated %s, and history does not have that yet', source_table),
    'Commit first.')
  from cdc_internal.visible_instances, cdc_internal.shape_versions(target)
  where instance_id = target and adopted < seen_version;
  select cdc_internal.require_stored(target, null);
$$;

-- Returns the table's name, once the change table has the same columns as the table. Of a dropped
-- table whose rows were saved, it returns null.
create or replace function cdc_internal.await_migrations(target integer, instance_name text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  seen constant record := cdc_internal.shape_versions(target);
  instance record;
begin
  perform cdc_internal.require_reader(target, instance_name);
  select source, source_table into instance from cdc_internal.visible_instances where instance_id = target;
  if instance.source is null and cdc_internal.dropping_xid(target) is null then
    perform cdc_internal.fail(
      '42P01',
      instance.source_table || ' is not captured now: the captured table was dropped, and with it the rows that never changed',
      'Read its changes instead.', remedy => 'remedy:read_changes');
  elsif least(seen.adopted, seen.built) < seen.newest then
    perform cdc.wait_for_capture();
  end if;
  perform cdc_internal.require_followed(target, seen.newest);
  return case when instance.source is not null then instance.source_table end;
end $$;

-- This is declared immutable so that the planner calls it, before it opens the change table. Capture
-- could not alter a change table that the waiting statement had open. No result depends on when
-- it is called: locate_past checks everything again.
--
-- It first opens the table, so that no further migration can begin. One that ends meanwhile may
-- have replaced the function that is being planned.
create or replace function cdc_internal.await_migrations_while_planning(target integer, instance_name text) returns boolean
language plpgsql immutable set search_path = pg_catalog, pg_temp as $$
declare
  row_type constant text := 'cdc_internal.past_row_' || target;
  planned constant regtype := to_regtype(row_type);
  instance record;
begin
  perform cdc_internal.require_reader(target, instance_name);
  select source, source_table into instance from cdc_internal.visible_instances where instance_id = target;
  if instance.source is not null then
    execute format('select from only %s limit 0', instance.source::regclass);
  end if;
  if to_regtype(row_type) is distinct from planned then
    perform cdc_internal.fail('40001', format('%s was altered while this statement began', instance.source_table), 'Run it again.');
  end if;
  perform cdc_internal.await_migrations(target, instance_name);
  return true;
end $$;

-- Whether the calling statement sees a row that its own transaction wrote. That is a row whose writer
-- is still in progress, or newer than any that has ended. Without the right to look, it says yes.
create or replace function cdc_internal.has_own_rows(source regclass) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  own constant xid8 := pg_current_xact_id_if_assigned();
  is_found boolean := true;
begin
  if has_column_privilege(source, 'xmin', 'select') then
    execute format(
      'select exists (select from (select ($1 + $2 - age(xmin))::text::xid8 from %s where age(xmin) <= $2 offset 0) newer(writer) '
      'where case when writer >= $3 then true else pg_xact_status(writer) = ''in progress'' end)', source)
    into is_found
    using own::text::bigint, age(own::xid), pg_snapshot_xmax(pg_current_snapshot());
  end if;
  return is_found;
end $$;

-- A transaction sees its own writes, and history has none of them, so they could not be taken back.
-- Being stable, this has the calling statement's snapshot, which leaves out what that statement writes.
--
-- The server's counters can still include this session's last transactions. So where they show inserts
-- or updates, the rows decide. A delete leaves no row to look at. The counters are also told to start
-- afresh when this transaction ends, so that a second attempt is judged by itself.
create or replace function cdc_internal.require_no_own_writes(target integer, instance_name text) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_reader(target, instance_name), pg_stat_force_next_flush();
  if pg_current_xact_id_if_assigned() is not null then
    perform cdc_internal.fail(
      '25001', format('this transaction may have changed %s, and history does not have such changes yet', source_table),
      'Commit or roll back, and try again. To use the past rows in several statements, copy them into a temporary table before the first.')
    from cdc_internal.visible_instances
    where instance_id = target and (cdc_internal.has_own_saves(target) or (
      select case when count(*) = 0 then false
                  when not current_setting('track_counts')::boolean or sum(pg_stat_get_xact_tuples_deleted(relation)) > 0 then true
                  when sum(pg_stat_get_xact_tuples_inserted(relation) + pg_stat_get_xact_tuples_updated(relation)) = 0 then false
                  else cdc_internal.has_own_rows(source) end
      from pg_locks
      where pid = pg_backend_pid() and mode = 'RowExclusiveLock' and relation in (select unnest(cdc_internal.tree(source)))));
  end if;
  return true;
end $$;

-- The captured commits that a snapshot does not see. That can be an old one, if it waits for a standby.
-- A commit's id is older than that of the batch which stored it, so the search ends at a batch
-- that is older than all transactions which were open for the snapshot.
create or replace function cdc_internal.unseen_commits(snapshot pg_snapshot) returns bytea[]
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  oldest_open constant integer := age(pg_snapshot_xmin(snapshot)::xid);
  settled constant bytea := coalesce(
    (select start_lsn from cdc_internal.transactions where age(xmin) > oldest_open order by start_lsn desc limit 1), '');
begin
  return array(
    select start_lsn from cdc_internal.commits where start_lsn > settled and not pg_visible_in_snapshot(xid, snapshot));
end $$;

-- The commit that dropped the table, if it did not exist at the moment.
create or replace function cdc_internal.absent_since(target integer, moment bytea) returns bytea
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select start_lsn
  from (select * from cdc_internal.shapes where instance_id = target and start_lsn <= moment order by version desc limit 1) shape
  where source is null
$$;

-- Refuses to go back to a moment outside the history, or across anything that changed whole rows
-- unseen. With all_columns, the same for partitions, and for the columns that the table still has.
create or replace function cdc_internal.require_reversible(target integer, instance_name text, moment bytea, all_columns boolean)
returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.check_window(target, instance_name, moment, moment, 'all', 'all');
  select cdc_internal.fail(
    'HS108', format('cannot go back across the break at %s (%s): %s', cdc_internal.lsn_text(start_lsn), break_time, reason),
    'Give a moment from then on, or read the table''s changes.', remedy => 'remedy:read_changes')
  from (
    select *, sys.fn_cdc_map_lsn_to_time(start_lsn) as break_time
    from cdc_internal.obstacles(
      -- A copy crosses no break, as it would have to be loaded again on getting there.
      instance_name, sys.fn_cdc_increment_lsn(moment), null, needs_key => false, goes_back => not all_columns,
      columns => array(select column_name from cdc.captured_columns join cdc.change_tables using (object_id)
                       where all_columns and capture_instance = instance_name and column_id is not null))
    order by start_lsn desc
    limit 1
  ) latest;
  select cdc_internal.fail(
    '42P01',
    coalesce((select notice from cdc_internal.lapses where instance_id = target and is_dropped),
             source_table || ' did not exist at that moment: it was dropped, and brought back later'),
    format('Give a moment before the drop, which was at %s (%s).', cdc_internal.lsn_text(dropped), sys.fn_cdc_map_lsn_to_time(dropped)))
  from cdc_internal.visible_instances, cdc_internal.absent_since(target, moment) dropped
  where instance_id = target and dropped is not null;
  select from cdc_internal.unknown_rows(0, target, moment, null, '{}') where all_columns
$$;

-- What a reader of the table as it was has to be told of its columns, and which cannot be shown.
create or replace function cdc_internal.column_caveats(target integer, moment bytea)
returns table (ordinal integer, is_left_out boolean, caveat text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  with past as materialized (
    select * from cdc_internal.columns_at(target, moment)
  ), broken as materialized (
    select obstacle.*
    from cdc_internal.visible_instances,
         cdc_internal.obstacles(name, sys.fn_cdc_increment_lsn(moment), null, goes_back => true) obstacle
    where instance_id = target
  ), added as materialized (
    select * from cdc_internal.added_columns(target) where start_lsn > moment
  )
  select field.ordinal, is_left_out,
         format('column %I of %s %s', field.source_name, source_table, cause)
  from cdc_internal.visible_instances instance
  cross join unnest(fields) field
  cross join lateral (
    select 1, true, 'is left out: it has been dropped since'
    where field.attnum is null and field.ordinal in (select ordinal from past)
      and field.source_name not in (select source_name from unnest(fields) where attnum is not null)
    union all
    select 2, true, 'is left out: its name belonged to another column then'
    from past where field.attnum is not null and past.source_name = field.source_name and past.ordinal <> field.ordinal
    union all
    select 3, true, format('is left out: its values then are not known, after the break at %s (%s)',
                           sys.fn_cdc_map_lsn_to_time(broken.start_lsn), reason)
    from broken
    where field.attnum is not null and column_name = field.name
    union all
    select 4, true, 'is left out: it was added since, and what it would have held is not known'
    from added where added.ordinal = field.ordinal and not is_known
    union all
    select 5, false,
           'was added since, and is shown as '
             || coalesce((select shown || ', which the migration gave every row' from added
                          where added.ordinal = field.ordinal and value is not null), 'NULL')
    where field.attnum is not null and field.ordinal not in (select ordinal from past)
    order by 1
    limit 1
  ) found(rank, is_left_out, cause)
  where instance_id = target and not field.is_superseded
  order by 1
$$;

-- What else that reader has to be told, or null.
create or replace function cdc_internal.row_caveat(target integer, moment bytea) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('rows of %s have been forgotten since, and are left out', source_table)
  from cdc_internal.visible_instances
  where instance_id = target and exists (select from cdc.erasures where capture_instance = name and erasures.start_lsn > moment)
$$;

-- Checks that the table can be read as of a time, or else as of an LSN, and says how.
--   lsn: the last commit that counts.
--   unknowns: by ordinal, why a column's values then are not known.
--   fills: by ordinal, the place and the fill of each column that was added since with a value.
--   is_keyed: whether the rows can be told apart by the table's key from then until now.
create or replace function cdc_internal.locate_past(
  target integer, layout text, seen_version integer, moment timestamptz,
  inout lsn bytea, out unknowns jsonb, out fills jsonb, out is_keyed boolean
)
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  instance cdc_internal.visible_instances;
  -- A caller that passes an LSN is a program, which asks for the caveats itself.
  is_for_person constant boolean := lsn is null;
  omission text;
  caveat record;
begin
  select * into strict instance from cdc_internal.visible_instances where instance_id = target;
  perform cdc_internal.require_followed(target, seen_version);
  if layout <> (cdc_internal.shape_versions(target)).layout then
    perform cdc_internal.fail('40001', format('%s was altered while this statement began', instance.source_table), 'Run it again.');
  elsif lsn is null then
    if moment is null then
      perform cdc_internal.fail('HS104', 'the moment is null', 'Pass a time, such as now() - interval ''5 minutes''.');
    elsif moment > greatest(clock_timestamp(), (select max(before) from cdc_internal.jumps)) then
      perform cdc_internal.fail('HS102', format('%s is in the future', moment), 'Check the time zone.');
    end if;
    lsn := cdc_internal.commit_in_history(target, moment);
    omission := cdc_internal.row_caveat(target, lsn);
  end if;
  perform cdc_internal.require_reversible(target, instance.name, lsn, false);
  if omission is not null then
    raise warning '%', omission;
  end if;

  unknowns := '{}';
  for caveat in
    select *, ordinal not in (select ordinal from unnest(instance.fields) where attnum is not null) as is_dropped
    from cdc_internal.column_caveats(target, lsn)
  loop
    if caveat.is_dropped then
      if is_for_person then
        raise notice '%', caveat.caveat using hint = 'This function has the columns that the table has now.';
      end if;
    elsif caveat.is_left_out then
      unknowns := unknowns || jsonb_build_object(caveat.ordinal, caveat.caveat);
    elsif is_for_person then
      raise notice '%', caveat.caveat;
    end if;
  end loop;
  select jsonb_object_agg(ordinal, array[encode(place, 'hex'), value]) into fills
  from cdc_internal.added_columns(target)
  where start_lsn > lsn and is_known and value is not null;
  is_keyed := instance.key <> '{}' and not unknowns ?| instance.key::text[]
    and (not exists (select from cdc_internal.obstacles(instance.name, sys.fn_cdc_increment_lsn(lsn), null, '{}') where kind = 'key')
         or cdc_internal.has_key_held(target, sys.fn_cdc_increment_lsn(lsn)));
end $$;

-- Waits for capture, and returns what the calling statement's snapshot cannot show it. Being
-- volatile, it takes a new snapshot. The first row has the result of locate_past and the unseen
-- commits. Each further row has a change, of the type of "sample": one after the moment that was stored
-- after "stored_to", or one up to the moment whose commit the statement does not see.
-- The estimate of its rows keeps the planner from comparing each row of a table with each change.
create or replace function cdc_internal.await_past(
  sample anyelement, target integer, instance_name text, layout text, moment timestamptz, moment_lsn bytea,
  snapshot pg_snapshot, stored_to bytea, seen_version integer
) returns table (lsn bytea, unknowns jsonb, fills jsonb, is_keyed boolean, unseen bytea[], change anyelement)
language plpgsql rows 1000 set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  perform cdc_internal.require_reader(target, instance_name);
  perform cdc.wait_for_capture();
  return query execute format($sql$
    with past as materialized (
      select *, cdc_internal.unseen_commits($6) as unseen from cdc_internal.locate_past($1, $2, $3, $4, $5)
    )
    select *, null::%1$s from past
    union all
    select null, null, null, null, null, "__$change" from %1$s "__$change"
    where "__$start_lsn" between (select sys.fn_cdc_increment_lsn(greatest(lsn, $7)) from past) and (select sys.fn_cdc_get_max_lsn())
    union all
    select null, null, null, null, null, "__$change" from %1$s "__$change"
    where "__$start_lsn" = any(array(select hidden from past, unnest(unseen) hidden where hidden <= lsn))$sql$, pg_typeof(sample))
  using target, layout, seen_version, moment, moment_lsn, snapshot, stored_to;
end $$;

-- True, or an error that names the column.
create or replace function cdc_internal.require_known(cause text) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if cause is not null then
    perform cdc_internal.fail('HS108', cause, 'Select only the other columns, or give a later moment.');
  end if;
  return true;
end $$;

-- Runs the query that counts whole rows, in the caller's snapshot. That compares rows as text, which
-- these settings keep unambiguous. As a call, it also adds nothing to the cost of a plan that does not use it.
create or replace function cdc_internal.count_back(sample anyelement, query text, lsn bytea, unknowns jsonb)
returns setof anyelement
language plpgsql stable rows 1000
set search_path = pg_catalog, pg_temp set jit = off set extra_float_digits = 3 set datestyle = 'ISO' as $$
begin
  return query execute query using lsn, unknowns;
end $$;

-- True, or an error. Counting waits for capture a second time, and cannot allow for a break or an
-- erasure that has come since the statement began.
create or replace function cdc_internal.require_countable(
  instance_name text, stored_to bytea, first_unknowns jsonb, unknowns jsonb
) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if unknowns <> first_unknowns
    or exists (select from cdc.erasures where capture_instance = instance_name and start_lsn > stored_to)
  then
    perform cdc_internal.fail(
      '40001', format('the history of %s lost values while this statement began', instance_name), 'Run it again.');
  end if;
  return true;
end $$;
