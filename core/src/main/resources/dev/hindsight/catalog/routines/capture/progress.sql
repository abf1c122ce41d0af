-- Logs a marker and returns a position just before it. Once capture has passed that position, it
-- has stored everything that committed before the call. The commit waits for no standby.
create or replace function cdc_internal.heartbeat() returns pg_lsn
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_enabled();
  perform cdc_internal.require_primary(), cdc_internal.require_no_gap();
  perform set_config('synchronous_commit', 'local', true);
  -- Whoever found the log no longer than this asked before the marker was written, and so before the looks below.
  perform cdc_internal.announce('heartbeat', (pg_current_wal_insert_lsn() - '0/0')::text);
  perform cdc_internal.notice_detaching(), cdc_internal.notice_unseen_ddl(true);
  perform cdc_internal.apply_rules('500ms', '20ms');
  return pg_current_wal_insert_lsn();
end $$;

create or replace function cdc_internal.require_service() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '42501', format('role %I may not run the capture job', current_user),
    cdc_internal.advise_service())
  where not has_function_privilege('cdc_internal.open_capture(bigint)', 'execute');
  select cdc_internal.require_replication(null);
$$;

-- During a failover, the job can reach the new server before it is promoted.
create or replace function cdc_internal.require_primary() returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail('57P03', 'this server is a standby', 'Promote it, or connect to the primary.')
  where pg_is_in_recovery()
$$;

create or replace function cdc_internal.require_free_slot() returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail('55006', 'another process is capturing this database', 'This one takes over when it stops.')
  from cdc_internal.slot
  where active
$$;

-- The sessions on which capture stores its batches. Anybody can take their names.
create or replace function cdc_internal.job_sessions() returns setof integer
language sql set search_path = pg_catalog, pg_temp as $$
  select pid from pg_stat_activity
  where datname = current_database() and application_name in ('hindsight run', 'hindsight capture')
    and has_function_privilege(usesysid, 'cdc_internal.open_capture(bigint)', 'execute')
$$;

-- A job that has lost the slot can still have a batch open: its connection died silently, or its
-- process hangs. Those locks would hold up every successor, so it gets three seconds and is ended.
create or replace function cdc_internal.evict_predecessors() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  started constant timestamptz := clock_timestamp();
begin
  loop
    perform cdc_internal.require_free_slot(), pg_stat_clear_snapshot();
    perform case when clock_timestamp() > started + interval '3 seconds' then cdc_internal.end_session(pid) end
    from pg_stat_activity
    where pid in (select cdc_internal.job_sessions()) and backend_xid is not null and pid <> pg_backend_pid();
    exit when not found;
    perform cdc_internal.doze(started);
  end loop;
end $$;

-- Where the job goes on. The row lock waits out a predecessor's last commit, and keeps the
-- position still while the caller reads the shapes that go with it.
create or replace function cdc_internal.open_capture(server_timeline bigint)
returns table (slot_name name, epoch integer, stored_position pg_lsn, last_commit_time timestamptz, next_xid xid8)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  open cdc_internal.epochs;
begin
  perform cdc_internal.require_enabled();
  perform cdc_internal.evict_predecessors();
  select * into open from cdc_internal.epochs where is_open for update;
  perform cdc_internal.require_enabled();
  perform cdc_internal.require_no_gap();
  perform cdc_internal.require_suitable_server();
  perform cdc_internal.require_intact_publication();
  -- A promotion hides no gap. The position was stored after the log that it covers, so it lies
  -- before the fork, and a slot that was made after the fork would be ahead of it.
  if open.timeline <> server_timeline then
    perform cdc_internal.open_epoch(open.position);
  end if;
  return query
    update cdc_internal.epochs stored
    set timeline = server_timeline
    where is_open
    returning cdc_internal.slot_name(), stored.epoch, position, stored.last_commit_time, pg_current_xact_id();
end $$;

-- What capture needs to route rows, one row for each field that the log fills. With a null
-- target, it gives the shapes in force at the stored position. Only a shape's first row lists its columns.
create or replace function cdc_internal.routes(target integer, target_version integer)
returns table (instance_id integer, instance_name text, version integer, source bigint, leaves bigint[],
               logged_columns bytea[], follows_columns boolean, has_exclusions boolean, needs_text boolean, mask_bits integer,
               field_id integer, ordinal integer, source_name bytea, source_type bigint, source_typmod integer,
               is_text boolean, is_key boolean)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select instance_id, instances.name, version, source::oid::bigint, leaves::oid[]::bigint[],
         case when field.place = 1 then array(
           select convert_to(name, current_setting('server_encoding')) from unnest(logged_columns) name) end,
         follows_columns, excluded_attnums <> '{}', needs_text, (select max(ordinal) from unnest(fields)),
         field.id, field.ordinal, convert_to(field.source_name, current_setting('server_encoding')),
         field.source_type::oid::bigint, field.source_typmod,
         field.stored_type = 'text', field.ordinal = any(key)
  from cdc_internal.instances
  join cdc_internal.shapes using (instance_id)
  left join lateral (
    select *, row_number() over (order by id) as place
    from unnest(fields)
    where attnum is not null and (not is_generated or cdc_internal.logs_generated_columns())
  ) field on true
  where case when target is null then version = cdc_internal.adopted_version(instance_id)
             else instance_id = target and version = target_version end
  order by instance_id, field.id
$$;

-- Part of each batch. It fails if another job has moved the position, so only one of them commits.
-- It also fails a stream or a round that has been told to stop, so nothing is captured after that.
create or replace function cdc_internal.advance_position(
  current_epoch integer, old_position pg_lsn, new_position pg_lsn, commit_time timestamptz, is_streaming boolean,
  round bigint
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if is_streaming and not (select streams from cdc_internal.capture_orders)
    or round is not null and not exists (select from cdc_internal.rounds where round_id = round)
  then
    perform cdc_internal.fail('HS302', 'the capture job was stopped', 'It goes on when it is started.');
  end if;
  update cdc_internal.epochs
  set position = new_position, last_commit_time = coalesce(commit_time, last_commit_time)
  where is_open and epoch = current_epoch and position = old_position;
  if not found then
    perform cdc_internal.fail('40001', 'the capture position was changed by someone else', 'Capture starts again from there.');
  end if;
end $$;

-- A commit is in the log before it is visible: for long, if it waits for a standby. This gives up
-- after a minute, so that it does not long outlive a job that has gone.
create or replace function cdc_internal.await_commit(awaited xid8) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  started constant timestamptz := clock_timestamp();
begin
  while not pg_visible_in_snapshot(awaited, pg_current_snapshot()) loop
    if clock_timestamp() > started + interval '1 minute' then
      return false;
    end if;
    perform cdc_internal.doze(started);
  end loop;
  return true;
end $$;

-- Also adopts the earlier shapes whose announcements were lost in a gap.
create or replace function cdc_internal.adopt_shape(target integer, target_version integer, commit_lsn bytea, last_seqval bigint)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  instance cdc_internal.instances;
  built cdc_internal.shapes;
  shape cdc_internal.shapes;
begin
  select * into instance from cdc_internal.instances where instance_id = target for key share;
  if not found then
    return;
  end if;
  insert into cdc_internal.marks select target, commit_lsn, sys.fn_cdc_decrement_lsn(commit_lsn)
  where not exists (select from cdc_internal.marks where instance_id = target);
  update cdc_internal.shapes set start_lsn = commit_lsn, start_seqval = int2send(0::smallint) || int8send(last_seqval)
  where instance_id = target and version between instance.built_version and target_version and start_lsn is null;
  select * into strict shape from cdc_internal.shapes where instance_id = target and version = target_version;
  update cdc_internal.breaks set start_lsn = commit_lsn
  where instance_id = target and start_lsn is null and version <= target_version;

  select * into built from cdc_internal.shapes where instance_id = target and version = instance.built_version;
  -- With many partitions these are most of a shape, and capture is past needing them.
  update cdc_internal.shapes set leaves = '{}', watched = '{}'
  where instance_id = target and version >= built.version and version < target_version and watched <> '{}';
  if target_version <= built.version + 1 and shape.key = built.key and shape.money_layouts is not distinct from built.money_layouts
    and array(select name from unnest(shape.fields)) = array(select name from unnest(built.fields))
    -- A column that is widened in place needs no other view, unless that casts values from its earlier types.
    and not exists (select from unnest(shape.fields) now join unnest(built.fields) old using (id)
                    where now.stored_type <> old.stored_type
                      and now.ordinal in (select field.ordinal from unnest(shape.fields) field where field.is_superseded))
    and (cdc_internal.net_key(target) is null)
      = (to_regclass('cdc_internal.net_changes_' || target) is null)
  then
    update cdc_internal.instances set built_version = target_version where instance_id = target;
  else
    perform cdc_internal.build_or_postpone(shape);
  end if;
end $$;

-- Capture has stored a shape and the changes before it, none of them in the shape's own transaction.
create or replace function cdc_internal.drop_needless_breaks(target integer, target_version integer, commit_lsn bytea)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  provisional constant bigint[] := array(
    select break_id from cdc_internal.breaks
    where instance_id = target and start_lsn = commit_lsn and version = target_version and is_provisional);
begin
  if provisional <> '{}' and not exists (select from cdc_internal.staged where instance_id = target and start_lsn < commit_lsn) then
    execute format(
      'delete from cdc_internal.breaks where break_id = any($1) '
      'and $2 <= coalesce((select start_lsn from cdc_history.changes_%s order by 1 limit 1), $2)', target)
    using provisional, commit_lsn;
  end if;
end $$;

create or replace function cdc_internal.record_break(target integer, commit_lsn bytea, kind text, cause text)
returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  insert into cdc_internal.breaks (instance_id, start_lsn, kind, reason)
  select instance_id, commit_lsn, kind, cause from cdc_internal.instances where instance_id = target
$$;
