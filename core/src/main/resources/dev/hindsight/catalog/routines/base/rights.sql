-- The newest shape of each instance: the source as it is now, which capture may not have reached.
-- The repeated condition lets a look-up of one instance reach the index, which LIMIT would hide.
create or replace view cdc_internal.heads as
select head.*
from cdc_internal.instances
join lateral (
  select * from cdc_internal.shapes
  where shapes.instance_id = instances.instance_id
  order by version desc
  limit 1
) head on head.instance_id = instances.instance_id;

-- One instance's newest shape, with a plan that all callers share. Null without an instance.
create or replace function cdc_internal.head_of(target integer) returns cdc_internal.shapes
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (select shapes from cdc_internal.shapes where instance_id = target order by version desc limit 1);
end $$;

-- The instances that capture a table. It is quicker than a look at each head.
create or replace function cdc_internal.instances_of(captured regclass) returns integer[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return array(
    select instance_id from cdc_internal.shapes
    where source = captured and version = (select max(version) from cdc_internal.shapes later where later.instance_id = shapes.instance_id));
end $$;

-- The role whose rights the definer routines have. It need not be a superuser.
create or replace function cdc_internal.installer() returns name
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  return (select pg_get_userbyid(nspowner) from pg_namespace where nspname = 'cdc_internal');
end $$;

-- A hint says "Run" only to a role that can, and otherwise whom to ask.
create or replace function cdc_internal.advice(statement text, may_run boolean, who_may text default 'an administrator')
returns text
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select case when may_run then 'Run: ' || statement else format('Have %s run: %s', who_may, statement) end
$$;

create or replace function cdc_internal.advise_owner(target regclass, statement text) returns text
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.advice(statement, pg_has_role(cdc_internal.acting_role(), relowner, 'usage'), 'the table''s owner')
  from pg_class
  where oid = target
$$;

create or replace function cdc_internal.advise_installing() returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case when pg_has_role(cdc_internal.acting_role(), cdc_internal.installer(), 'usage') then 'Install Hindsight again.'
              else format('Have role %I install Hindsight again.', cdc_internal.installer()) end
$$;

-- Whether the session's role may make others members of this one. Before 16, CREATEROLE is enough.
create or replace function cdc_internal.may_grant(role_name name) returns boolean
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select pg_has_role(actor.oid, granted.oid, 'member with admin option')
      or actor.rolcreaterole and not granted.rolsuper and current_setting('server_version_num')::integer < 160000
  from pg_roles actor, pg_roles granted
  where actor.rolname = cdc_internal.acting_role() and granted.rolname = role_name
$$;

-- What gives a role the rights of another. Membership alone does not, if it is not inherited.
create or replace function cdc_internal.grant_of_role(granted name, grantee name) returns text
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select format(case when rolinherit and not pg_has_role(grantee, granted, 'member') then 'grant %I to %I;'
                     when current_setting('server_version_num')::integer >= 160000 then 'grant %I to %I with inherit true;'
                     else 'grant %I to %I; alter role %2$I inherit;' end, granted, grantee)
  from pg_roles
  where rolname = grantee
$$;

create or replace function cdc_internal.advise_joining(role_name name) returns text
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.advice(cdc_internal.grant_of_role(role_name, current_user), cdc_internal.may_grant(role_name))
$$;

-- An owner is a superuser, or has the rights of the database's owner or of the installer.
-- Routines check this for the sake of the message; their definer halves are granted to match.
create or replace function cdc_internal.is_owner(who name) returns boolean
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select pg_has_role(who, 'pg_database_owner', 'usage') or pg_has_role(who, nspowner, 'usage')
    from pg_namespace
    where nspname = 'cdc_internal');
end $$;

create or replace function cdc_internal.require_owner() returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.fail(
    '42501',
    format('role %I may not administer change data capture in database %I', current_user, current_database()),
    format('Connect as the owner of the database, which is %s.', datdba::regrole), 22904)
  from pg_database
  where datname = current_database() and not cdc_internal.is_owner(current_user);
end $$;

-- An owner, or the role that runs the jobs.
create or replace function cdc_internal.is_operator(who name) returns boolean
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.is_owner(who) or pg_has_role(who, 'hindsight_service', 'usage')
$$;

-- True, or an error.
create or replace function cdc_internal.require_operator() returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.require_owner() where not cdc_internal.is_operator(current_user);
  select true;
$$;

-- What would let the role use replication slots, or null if it may. RDS gives that through a role.
create or replace function cdc_internal.grant_of_replication(who name) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format(case when rds is null then 'alter role %I replication;' else 'grant rds_replication to %I;' end, who)
  from pg_roles, to_regrole('rds_replication') rds
  where rolname = who and not rolsuper and not rolreplication and pg_has_role(who, rds, 'member') is not true
$$;

create or replace function cdc_internal.require_replication(sql_server_error integer) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '42501', format('role %I may not use replication slots', current_user),
    cdc_internal.advice(statement, cdc_internal.may_grant('rds_replication')), sql_server_error)
  from cdc_internal.grant_of_replication(current_user) statement
  where statement is not null
$$;

-- How a role that lacks the job's grants gets them, and REPLICATION only if it lacks that too.
create or replace function cdc_internal.advise_service() returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.advice(
    concat_ws(' ', replication, cdc_internal.grant_of_role('hindsight_service', current_user)),
    cdc_internal.may_grant('hindsight_service') and (replication is null or cdc_internal.may_grant('rds_replication')))
  from cdc_internal.grant_of_replication(current_user) replication
$$;

-- Without the right, the caller can only wait for the session to end, so the error is one that passes.
create or replace function cdc_internal.end_session(pid integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform pg_terminate_backend(pid);
exception when insufficient_privilege then
  perform cdc_internal.fail(
    '55006', format('session %s of an earlier job holds a batch open, and role %I may not end it', pid, current_user),
    cdc_internal.advice(format('select pg_terminate_backend(%s);', pid), false)
      || coalesce(' For the next time: ' || case when not pg_has_role('pg_signal_backend', 'usage')
                                                 then cdc_internal.grant_of_role('pg_signal_backend', current_user) end, ''));
end $$;

-- Whether the member has the rights of the named role. Of one that is gone, only a superuser has.
create or replace function cdc_internal.is_within(member name, role_name name) returns boolean
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select pg_has_role(member, coalesce(to_regrole(quote_ident(role_name))::oid, 10), 'usage')
$$;

-- What reading an instance's history takes. The columns are null where one has been dropped.
create or replace function cdc_internal.terms_of_reading(
  target integer, out gate name, out source regclass, out home regnamespace, out last_owner name, out columns smallint[]
)
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
begin
  select instances.gate, heads.source, relnamespace, source_owner,
         array(select now.attnum
               from unnest(fields) field
               left join pg_attribute now on attrelid = heads.source and attname = field.source_name and field.attnum is not null
               where not field.is_superseded)
  into gate, source, home, last_owner, columns
  from cdc_internal.heads
  join cdc_internal.instances using (instance_id)
  left join pg_class on pg_class.oid = heads.source
  where instance_id = target;
end $$;

-- The commit of the oldest change that is stored, expired or not; null if there is none.
create or replace function cdc_internal.first_stored(target integer) returns bytea
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  oldest bytea;
begin
  execute format('select start_lsn from cdc_history.changes_%s order by 1 limit 1', target) into oldest;
  return oldest;
end $$;

-- Whether the history still has changes of an earlier table, which a rule continued and this role could not read.
create or replace function cdc_internal.is_new_reader(target integer, who name) returns boolean
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
begin
  return exists (
    select from cdc_internal.breaks
    where instance_id = target and readers is not null
      and case when start_lsn <= (select start_lsn from cdc_internal.marks where instance_id = target)
               then cdc_internal.first_stored(target) <= start_lsn
               else true end
      and not exists (select from unnest(readers) reader where cdc_internal.is_within(who, reader)));
end $$;

-- The one check behind every route to history: why the caller may not read it, or null if it may.
-- These functions see rights as they are now, whatever the snapshot, so a REVOKE takes effect at once.
create or replace function cdc_internal.obstacle_to_reading(target integer) returns text
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  terms constant record := cdc_internal.terms_of_reading(target);
begin
  if terms.last_owner is null then
    return 'The instance was enabled after this transaction began; start a new one.';
  elsif terms.gate is not null and not cdc_internal.is_within(current_user, terms.gate) then
    return 'It is outside the gating role. ' || coalesce(
      (select cdc_internal.advise_joining(rolname) from pg_roles where rolname = terms.gate),
      cdc_internal.advice(format('create role %1$I; grant %1$I to %I;', terms.gate, current_user), false));
  elsif cdc_internal.is_new_reader(target, current_user) then
    return 'Its history still has changes of an earlier table of that name, which the role could not read. '
      || 'Wait until those have expired, or have the database''s owner enable the table by name.';
  elsif terms.home is null then
    return case when not cdc_internal.is_within(current_user, terms.last_owner)
      then format('The table was dropped; only its last owner, %I, can read its history.', terms.last_owner) end;
  elsif has_schema_privilege(terms.home, 'usage') is not true then
    return cdc_internal.advice(format('grant usage on schema %s to %I;', terms.home, current_user), false, 'the schema''s owner');
  elsif has_table_privilege(terms.source, 'select') is not true and exists (
    select from unnest(terms.columns) attnum where has_column_privilege(terms.source, attnum, 'select') is not true
  ) then
    return 'It needs every captured column. '
      || cdc_internal.advise_owner(terms.source, format('grant select on %s to %I;', terms.source, current_user));
  elsif row_security_active(terms.source) then
    return format('Row-level security on %s applies to it; use a role that bypasses it.', terms.source);
  end if;
  return null;
end $$;

create or replace function cdc_internal.is_reader(target integer) returns boolean
language sql stable parallel safe
return cdc_internal.obstacle_to_reading(target) is null;

-- True, or an error.
create or replace function cdc_internal.require_reader(target integer, instance_name text)
returns boolean
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  obstacle constant text := cdc_internal.obstacle_to_reading(target);
begin
  if obstacle is not null then
    perform cdc_internal.fail(
      '42501', format('role %I may not read the changes of %s', current_user, instance_name), obstacle, 229);
  end if;
  return true;
end $$;

-- Takes back what PUBLIC has by default and what ALTER DEFAULT PRIVILEGES handed out.
create or replace function cdc_internal.revoke_all(kind text, object text, acl aclitem[], owner oid)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('revoke all on %s %s from %s cascade', kind, object, (
    select concat_ws(', ', 'public', string_agg(distinct grantee::regrole::text, ', '))
    from aclexplode(acl)
    where grantee not in (0, owner)));
end $$;

-- An update by another role leaves what it added with that role, where the installer could not use it.
create or replace function cdc_internal.hand_over() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  homes constant oid[] := '{cdc,sys,cdc_internal,cdc_history}'::regnamespace[];
  object text;
begin
  for object in
    select name
    from (
      select case relkind when 'c' then 'type ' else 'table ' end || oid::regclass, relowner, xmin
      from pg_class
      where relnamespace = any(homes) and relkind in ('r', 'v', 'c', 'S')
        and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = pg_class.oid and deptype = 'i' and relkind = 'S')
      union all
      select 'routine ' || oid::regprocedure, proowner, xmin from pg_proc where pronamespace = any(homes)
      union all
      select 'publication hindsight', pubowner, xmin from pg_publication where pubname = 'hindsight'
    ) objects(name, owner, writer)
    where current_user <> cdc_internal.installer() and pg_get_userbyid(owner) = current_user and age(writer) <= 0
  loop
    execute format('alter %s owner to %I', object, cdc_internal.installer());
  end loop;
end $$;

-- Everyone may execute a new function, unless ALTER DEFAULT PRIVILEGES has said otherwise.
create or replace function cdc_internal.open_function(signature text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if not has_function_privilege('public', signature, 'execute') then
    execute format('grant execute on function %s to public', signature);
  end if;
end $$;

create or replace function cdc_internal.make_private(target regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.revoke_all('table', target::text, relacl, relowner)
  from pg_class
  where oid = target and relacl is not null;
end $$;
