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

-- An owner is a superuser, or has the rights of the database's owner or of the installer.
-- Routines check this for the sake of the message; their definer halves are granted to match.
create or replace function cdc_internal.is_owner(who name) returns boolean
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select pg_has_role(who, 'pg_database_owner', 'usage') or pg_has_role(who, nspowner, 'usage')
  from pg_namespace
  where nspname = 'cdc_internal'
$$;

create or replace function cdc_internal.require_owner() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '42501',
    format('role %I may not administer change data capture in database %I', current_user, current_database()),
    'Connect as the owner of the database or as a superuser.', 22904)
  where not cdc_internal.is_owner(current_user)
$$;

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

create or replace function cdc_internal.require_replication(sql_server_error integer) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '42501', format('role %I may not use replication slots', current_user),
    format('As a superuser, run: alter role %I replication;', current_user), sql_server_error)
  from pg_roles
  where rolname = current_user and not rolsuper and not rolreplication
    -- Managed services give the right through a role of their own.
    and not exists (select from pg_roles granted
                    where granted.rolname = 'rds_replication' and pg_has_role(granted.oid, 'member'))
$$;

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
    return format('It is outside the gating role. Run: grant %I to %I;', terms.gate, current_user);
  elsif terms.home is null then
    return case when not cdc_internal.is_within(current_user, terms.last_owner)
      then 'The table was dropped; only its last owner and superusers can read its history.' end;
  elsif has_schema_privilege(terms.home, 'usage') is not true then
    return format('Run: grant usage on schema %s to %I;', terms.home, current_user);
  elsif has_table_privilege(terms.source, 'select') is not true and exists (
    select from unnest(terms.columns) attnum where has_column_privilege(terms.source, attnum, 'select') is not true
  ) then
    return format('It needs every captured column. Run: grant select on %s to %I;', terms.source, current_user);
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

create or replace function cdc_internal.make_private(target regclass) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.revoke_all('table', target::text, relacl, relowner) from pg_class where oid = target
$$;
