create or replace function cdc_internal.public_views() returns setof text
language sql immutable as $$
  values ('cdc.change_tables'), ('cdc.captured_columns'), ('cdc.index_columns'), ('cdc.lsn_time_mapping'),
         ('cdc.transactions'), ('cdc.breaks'), ('cdc.ddl_history'), ('cdc.undos'), ('cdc.cdc_jobs'),
         ('cdc.consumers'), ('cdc.erasures'), ('cdc.schema_rules'), ('cdc.uncaptured_tables'), ('cdc.recycle_bin'),
         ('cdc.retentions'),
         ('sys.databases'), ('sys.schemas'), ('sys.tables'), ('sys.dm_cdc_log_scan_sessions'), ('sys.dm_cdc_errors')
$$;

create or replace function cdc_internal.require_installer() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '42501', format('role %I may not drop what Hindsight installed', current_user),
    format('Connect as %I, who installed it.', owner))
  from (select pg_get_userbyid(evtowner) from cdc_internal.event_triggers union all select cdc_internal.installer()) owners(owner)
  where not pg_has_role(owner, 'usage')
$$;

-- Refuses to uninstall while anything that Hindsight did not make would go with it.
create or replace function cdc_internal.require_removable() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  with homes(id) as (
    select oid from pg_namespace where nspname in ('cdc', 'sys', 'cdc_internal', 'cdc_history')
  ), residents as (
    select classid, objid,
           refobjid in ('cdc_internal'::regnamespace, 'cdc_history'::regnamespace)
           or classid = 'pg_class'::regclass and objid in (
                select identity::regclass from cdc_internal.public_views() identity
                union all
                -- By what they read, since a restore can bring the views without their instances.
                select ev_class from pg_rewrite
                join pg_depend reads on reads.classid = 'pg_rewrite'::regclass and reads.objid = pg_rewrite.oid
                join pg_class storage on storage.oid = reads.refobjid
                where storage.relnamespace = 'cdc_history'::regnamespace and ev_class::regclass::text ~ '^cdc\.')
           or classid = 'pg_proc'::regclass and objid in (
                select oid from pg_proc
                where proname ~ '^(sp|fn)_(ms)?cdc_'
                   or oid = any('{sys.object_name(oid), sys.object_schema_name(oid), sys.schema_name(oid), sys.db_id(text),
                                  sys.db_name(oid), sys.max(bytea), sys.min(bytea)}'::regprocedure[])
                   or prorettype::regtype::text ~ '^cdc_internal[.]past_row_'
                   or proname in ('set_context', 'record_users', 'create_consumer', 'unread', 'acknowledge', 'drop_consumer',
                                  'set_consumer_ceiling', 'enable_schema', 'disable_schema', 'set_recycle_bin',
                                  'set_retention', 'set_schema_retention',
                                  'wait_for_capture', 'wait_for_changes', 'is_forgotten', 'log', 'row_history')) as is_ours
    from pg_depend
    where refclassid = 'pg_namespace'::regclass and refobjid in (select id from homes) and deptype = 'n'
  ), ours(classid, objid) as (
    select classid, objid from residents where is_ours
    union all
    select 'pg_type'::regclass, pg_type.oid from pg_type join residents on objid = typrelid and is_ours
  ), dependents(classid, objid) as (
    -- A rule stands for its view.
    select case when ev_class is null then pg_depend.classid else 'pg_class'::regclass::oid end,
           coalesce(ev_class, pg_depend.objid)
    from pg_depend
    join ours on (refclassid, refobjid) = (ours.classid, ours.objid)
    left join pg_rewrite on pg_depend.classid = 'pg_rewrite'::regclass and pg_rewrite.oid = pg_depend.objid
    where deptype = 'n'
      and pg_depend.classid <> 'pg_event_trigger'::regclass
      and pg_depend.objid not in (select trigger_id from cdc_internal.truncate_guards
                                  union all select trigger_id from cdc_internal.witnesses
                                  union all select oid from pg_trigger where tgrelid = 'cdc_internal.peek_queries'::regclass)
      and pg_depend.objid not in (select oid from pg_constraint where connamespace in (select id from homes))
  ), strangers as (
    (select classid, objid from dependents union select classid, objid from residents)
    except
    select classid, objid from ours
  )
  select cdc_internal.fail(
    '2BP01',
    format('cannot uninstall, because that would also drop %s',
           string_agg(pg_describe_object(classid, objid, 0), ', ' order by objid)),
    'Drop, change or move those objects first.')
  from strangers
  having count(*) > 0
$$;
