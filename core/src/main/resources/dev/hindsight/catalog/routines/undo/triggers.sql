-- What undo needs in order to see what the application's triggers do. It never reads their code.

-- The application's triggers and rules that a write to the table or its partitions sets off.
--   constraint_name: null unless it can be deferred.
create or replace function cdc_internal.undo_triggers(source regclass)
returns table (name text, is_rule boolean, is_after boolean, events text[], constraint_name text)
language sql stable set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
  select distinct quote_ident(tgname), false, tgtype & 2 = 0,
         array(select event from (values (4, 'INSERT'), (8, 'DELETE'), (16, 'UPDATE')) events(flag, event) where tgtype & flag > 0),
         (select format('%s.%I', connamespace::regnamespace, conname) from pg_constraint where oid = tgconstraint and tgdeferrable)
  from pg_trigger
  join pg_proc on pg_proc.oid = tgfoid
  where tgrelid = any(array(select unnest(cdc_internal.tree(source)))) and not tgisinternal and tgtype & 28 > 0
    and pronamespace <> 'cdc_internal'::regnamespace
    and tgenabled in ('A', case current_setting('session_replication_role') when 'replica' then 'R' else 'O' end::"char")
  union all
  select quote_ident(rulename), true, false,
         array[case ev_type when '2' then 'UPDATE' when '3' then 'INSERT' else 'DELETE' end], null
  from pg_rewrite
  where ev_class = source and ev_enabled in ('O', 'A')
  order by 1
$$;

-- Whether an update of the table can cascade into one that has triggers.
create or replace function cdc_internal.cascades_to_triggers(source regclass) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  with recursive reached(member) as (
    select unnest(cdc_internal.tree(source) || cdc_internal.lineage(source))
    union
    select conrelid from reached join pg_constraint on contype = 'f' and confrelid = member and confupdtype in ('c', 'n', 'd')
  )
  select exists (select from reached, cdc_internal.undo_triggers(member) where not is_rule)
$$;

-- Makes an empty temporary table with the leaf's name, columns and BEFORE UPDATE row triggers, and
-- one more column. It has no constraints, so it can hold any row.
create or replace function cdc_internal.imitate(leaf regclass) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  original constant text := leaf;
  imitation constant text := (select format('pg_temp.%I', relname) from pg_class where oid = leaf);
  definition text;
begin
  execute format('create temporary table %s as select *, 0 as "__$nudge" from (select (null::%s).*) blank limit 0', imitation, original);
  for definition in
    select pg_get_triggerdef(oid) from pg_trigger where tgrelid = leaf and tgtype & 19 = 19 and tgenabled in ('O', 'A')
  loop
    execute replace(definition, format(' ON %s ', original), format(' ON %s ', imitation));
  end loop;
  return imitation;
end $$;

-- Runs the query in the setting hindsight.look_back. Being stable, it does so in its caller's
-- snapshot: through a cursor, it shows tables as they were when that was declared.
create or replace function cdc_internal.look_back()
returns table (source oid, leaf oid, place tid, born xid, ended xid, identity text, label text)
language plpgsql stable as $$
begin
  return query execute pg_catalog.current_setting('hindsight.look_back');
end $$;

create or replace function cdc_internal.fetch_look_back(earlier refcursor)
returns table (source oid, leaf oid, place tid, born xid, ended xid, identity text, label text)
language plpgsql as $$
begin
  return query execute pg_catalog.format('fetch all from %I', earlier);
end $$;

-- Whether a transaction that took its id from this snapshot on is 'in progress', 'committed' or
-- 'aborted'. Null for an older one.
create or replace function cdc_internal.status_since(id xid, earlier pg_snapshot) returns text
language sql set search_path = pg_catalog, pg_temp as $$
  select pg_xact_status((pg_current_xact_id()::text::bigint - age(id))::text::xid8)
  where age(id) between age(pg_snapshot_xmax(pg_current_snapshot())::xid) + 1 and age(pg_snapshot_xmin(earlier)::xid)
$$;

-- The zone of a session whose client names none. The driver always names one, which hides the
-- server's own from most roles; initdb gives the log the same.
create or replace function cdc_internal.default_time_zone() returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  zone text := (
    select substr(setting, 10)
    from pg_db_role_setting, unnest(setconfig) setting
    where setting ilike 'timezone=%'
      and setdatabase in (0, (select oid from pg_database where datname = current_database()))
      and setrole in (0, (select oid from pg_roles where rolname = session_user))
    order by setrole desc, setdatabase desc
    limit 1);
begin
  if zone is null and has_function_privilege('pg_show_all_file_settings()', 'execute') then
    select setting into zone from pg_show_all_file_settings() where lower(name) = 'timezone' order by seqno desc limit 1;
  end if;
  return coalesce(zone, current_setting('log_timezone'));
end $$;
