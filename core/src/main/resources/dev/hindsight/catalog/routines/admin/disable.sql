-- The objects that users have built on the instances, as a list in words; null if there are none.
create or replace function cdc_internal.users_of(targets integer[], with_as_of boolean) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  with ours(class, id) as (
    select class::oid, id
    from cdc_internal.instances
    cross join lateral (values
      ('pg_class'::regclass, change_table::oid),
      ('pg_proc', to_regprocedure(cdc_internal.query_function(name, 'all') || '(bytea, bytea, text)')),
      ('pg_proc', to_regprocedure(cdc_internal.query_function(name, 'net') || '(bytea, bytea, text)'))
    ) objects(class, id)
    where instance_id = any(targets)
    union all
    select 'pg_proc'::regclass, routine from cdc_internal.as_of_functions(targets) where with_as_of
  ), users as (
    select distinct coalesce('view ' || ev_class::regclass, pg_describe_object(classid, objid, 0)) as description
    from ours
    join pg_depend on refclassid = class and refobjid = id and deptype = 'n'
    left join pg_rewrite on classid = 'pg_rewrite'::regclass and pg_rewrite.oid = objid
    left join pg_class on pg_class.oid = ev_class
    where relnamespace is distinct from 'cdc_internal'::regnamespace
      and (ev_class is null or ev_class <> id)
  )
  select string_agg(description, ', ' order by description) from users
$$;

-- Nothing of an instance is ever dropped with CASCADE, and its table has to be put back as it was.
create or replace function cdc_internal.require_unused(targets integer[]) returns void
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '2BP01', format('cannot discard history that is used by %s', users), 'Drop or change those objects first.')
  from cdc_internal.users_of(targets, true) users
  where users is not null;
  select cdc_internal.require_alterable(array(select source from cdc_internal.heads where instance_id = any(targets)));
$$;

-- Whether nothing is left to capture without this instance, now or by a rule.
create or replace function cdc_internal.ends_capture(target integer) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select not exists (select from cdc_internal.instances where instance_id <> target) and not exists (select from cdc_internal.rules)
$$;

-- Takes all that disabling needs before anything is dropped, since a migration of the source can
-- rewrite the same functions. The source comes after the history, so that the application never waits
-- behind a reader of history.
--
-- Capture locks the instance's row before the tables, and a migration locks it after the source. So
-- this never waits for that row: it gives the other locks back, and starts over.
create or replace function cdc_internal.lock_for_disabling(instance cdc_internal.instances) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  started constant timestamptz := clock_timestamp();
begin
  loop
    begin
      perform cdc_internal.lock_or_fail(instance.change_table, 'access exclusive');
      perform cdc_internal.lock_or_fail('cdc_internal.transactions', 'access exclusive')
      where cdc_internal.ends_capture(instance.instance_id);
      perform cdc_internal.lock_or_fail(source, 'share update exclusive')
      from cdc_internal.heads where instance_id = instance.instance_id and source is not null;
      perform from cdc_internal.instances where instance_id = instance.instance_id for update skip locked;
      exit when found;
      raise sqlstate 'HS099' using message = 'gives the locks back';
    exception when sqlstate 'HS099' then
      perform cdc_internal.fail_to_lock(instance.change_table)
      where clock_timestamp() > started + cdc_internal.lock_patience()::interval;
      perform cdc_internal.doze(started);
    end;
  end loop;
end $$;

create or replace function cdc_internal.disable_instance(target integer) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  instance cdc_internal.instances;
  head cdc_internal.shapes;
  kind text;
begin
  perform cdc_internal.lock_catalog();
  select * into strict instance from cdc_internal.instances where instance_id = target;
  perform cdc_internal.require_unused(array[target]);
  perform cdc_internal.warn_of_unread(target, null);
  perform cdc_internal.lock_for_disabling(instance);
  perform cdc_internal.keep_entries(target);
  if cdc_internal.ends_capture(target) then
    truncate cdc_internal.transactions;
    perform cdc_internal.drop_jobs();
  end if;
  perform cdc_internal.unquote(target), cdc_internal.drop_as_of(target, instance.name);
  foreach kind in array array['all', 'net'] loop
    if to_regclass(format('cdc_internal.%s_changes_%s', kind, target)) is not null then
      execute format('drop function %s(bytea, bytea, text)', cdc_internal.query_function(instance.name, kind));
      execute format('drop view cdc_internal.%s_changes_%s', kind, target);
    end if;
  end loop;
  execute format('drop view %s', instance.change_table);
  execute (select 'drop table ' || string_agg(segment::text, ', ') from cdc_internal.segments_of(target));
  delete from cdc_internal.expired_segments where instance_id = target;

  select * into head from cdc_internal.heads where instance_id = target;
  perform cdc_internal.shelve_retention(target);
  delete from cdc_internal.instances where instance_id = target;
  perform cdc_internal.sweep_saves();
  if head.source is not null and not exists (select from cdc_internal.heads where source = head.source) then
    execute format('alter publication hindsight drop table only %s', head.source);
    perform cdc_internal.opt_out(head.source);
  end if;
  perform cdc_internal.drop_needless_spares();
  perform cdc_internal.release(head.leaves);
  perform cdc_internal.post_witnesses(head.source, head.watched);
  perform cdc_internal.align_backup_rights('{}');
  perform cdc_internal.announce('disable', target::text);
  perform cdc_internal.end_own_ddl(note);
end $$;

create or replace procedure sys.sp_cdc_disable_table(source_schema text, source_name text, capture_instance text)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  names text[];
  targets integer[];
  chosen text;
begin
  perform cdc_internal.require_owner();
  perform cdc_internal.require_enabled();
  perform cdc_internal.require_argument('capture_instance', capture_instance);
  select array_agg(name), array_agg(instance_id) into names, targets
  from cdc_internal.require_instances(source_schema, source_name);

  chosen := cdc_internal.match_name(capture_instance, names);
  if chosen is not null then
    targets := array[targets[array_position(names, chosen)]];
  elsif cdc_internal.keyword(capture_instance) <> 'all' then
    perform cdc_internal.fail(
      '22960', format('table %s.%s has no capture instance %s', source_schema, source_name, capture_instance),
      format('Pass ''all'' or one of: %s.', array_to_string(names, ', ')));
  end if;
  perform cdc_internal.disable_instance(target) from unnest(targets) target;
end $$;

create or replace function cdc_internal.close_epoch() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.end_rule(null);
  perform cdc_internal.disable_instance(instance_id) from unnest(array(select instance_id from cdc_internal.instances)) instance_id;
  perform cdc_internal.drop_needless_spares();
  update cdc_internal.epochs set is_open = false where is_open;
  delete from cdc_internal.transactions where start_lsn is not null;
  delete from cdc_internal.undos where undo_id is not null;
  perform cdc_internal.drop_jobs();
end $$;

-- Commits after each table, so that it never holds one while it waits for the next.
-- After an interruption, calling it again finishes the work.
create or replace procedure sys.sp_cdc_disable_db()
language plpgsql as $$
declare
  targets integer[];
  target integer;
begin
  call cdc_internal.require_autocommit('sys.sp_cdc_disable_db');
  perform cdc_internal.require_owner();
  if not exists (select from cdc_internal.progress) then
    raise notice 'database % is not enabled for change data capture', current_database() using errcode = '22901';
  end if;
  targets := array(select instance_id from cdc_internal.visible_instances);
  perform cdc_internal.require_unused(targets), cdc_internal.require_droppable_slot();
  perform cdc_internal.end_rule(null);
  foreach target in array targets loop
    perform cdc_internal.disable_instance(target);
    commit;
  end loop;
  perform cdc_internal.close_epoch();
  commit;
  perform cdc_internal.lock_catalog();
  perform cdc_internal.drop_slot() where not exists (select from cdc_internal.progress);
end $$;
