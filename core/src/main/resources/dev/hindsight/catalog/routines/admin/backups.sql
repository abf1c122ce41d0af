-- pg_dump locks and reads every table, so the database's owner needs SELECT on Hindsight's too. It
-- gets that on a table's history only while it can read the table, and on the private tables, which
-- quote statements and values of any history, only while it can read them all.

-- A table or index of cdc_history, for those who may not look up names in that schema.
create or replace function cdc_internal.stored_relation(name text) returns regclass
language sql stable parallel safe set search_path = pg_catalog, pg_temp as $$
  select oid::regclass from pg_class where relname = name::name and relnamespace = 'cdc_history'::regnamespace
$$;

-- The database's owner, unless it reads everything anyway.
create or replace view cdc_internal.backup_owner as
select owner.oid as role_id, rolbypassrls as bypasses_policies
from pg_catalog.pg_database
join pg_catalog.pg_roles owner on owner.oid = datdba
where datname = current_database()
  and not pg_has_role(owner.oid, 'pg_read_all_data', 'usage')
  and not pg_has_role(owner.oid, (select nspowner from pg_catalog.pg_namespace where nspname = 'cdc_internal'), 'usage');

-- Apart from PUBLIC and one role.
create or replace function cdc_internal.select_holders(acl aclitem[], ignored oid) returns oid[]
language plpgsql immutable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  return array(select distinct grantee from aclexplode(acl) where privilege_type = 'SELECT' and grantee not in (0, ignored) order by 1);
end $$;

-- Who is to hold SELECT on the stored changes of the instances, and who does. Where the owner reads
-- the source as a member of another role, it is that role, so the right ends with the membership;
-- its other members lack USAGE on the schema. Once the table is dropped it is the owner itself, so
-- that the other role can be dropped too.
create or replace function cdc_internal.history_holders(targets integer[])
returns table (target integer, relation regclass, holders oid[], held oid[])
language plpgsql stable set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
declare
  owner cdc_internal.backup_owner := (select backup_owner from cdc_internal.backup_owner);
  source record;
  routes oid[];
begin
  -- Tables with the same rights are judged together.
  for source in
    select array_agg(instance_id) as instances, array_agg(storage.oid) as storage, source_owner, min(live.oid) as oid,
           cdc_internal.select_holders(storage.relacl, storage.relowner) as held,
           live.relowner, live.relacl, live.relnamespace, live.relrowsecurity, live.relforcerowsecurity
    from unnest(targets) wanted(id)
    cross join lateral (select * from cdc_internal.heads where instance_id = wanted.id offset 0) head
    -- Saved rows that wait for capture go by the first of their instances.
    cross join lateral (
      select 'changes_' || wanted.id || case when number > 0 then '_' || number else '' end from cdc_internal.segments_of(wanted.id)
      union all
      select 'saved_' || save_id from cdc_internal.saves
      where saves.instance_id = wanted.id and saves.start_lsn is null
        and wanted.id = (select min(other.instance_id) from cdc_internal.saves other where other.save_id = saves.save_id)
    ) stored(name)
    join pg_class storage on storage.relname = stored.name::name and storage.relnamespace = 'cdc_history'::regnamespace
    left join pg_class live on live.oid = head.source
    group by source_owner, storage.relacl, storage.relowner,
             live.relowner, live.relacl, live.relnamespace, live.relrowsecurity, live.relforcerowsecurity
  loop
    if owner.role_id is null then
      holders := '{}';
    elsif source.oid is null then
      holders := array(select distinct owner.role_id from unnest(source.held || to_regrole(quote_ident(source.source_owner))::oid) holder
                       where pg_has_role(owner.role_id, holder, 'usage'));
    else
      -- Those of the owner's roles, itself among them, that read every row and column.
      routes := array(
        select distinct who
        from unnest(cdc_internal.select_holders(source.relacl, 0) || source.relowner || owner.role_id) who
        where pg_has_role(owner.role_id, who, 'usage')
          and has_table_privilege(who, source.oid, 'select') and has_schema_privilege(who, source.relnamespace, 'usage')
          and (not source.relrowsecurity or who = owner.role_id and owner.bypasses_policies
               or not source.relforcerowsecurity and pg_has_role(who, source.relowner, 'usage'))
        order by 1);
      holders := case when owner.role_id <> all(routes) then '{}'
                      when cardinality(routes) = 1 then routes
                      else array_remove(routes, owner.role_id) end;
    end if;
    return query select id, storage::regclass, holders, source.held from unnest(source.instances, source.storage) alike(id, storage);
  end loop;
end $$;

-- The tables and sequences of a schema.
create or replace function cdc_internal.dumped_in(home regnamespace) returns setof regclass
language sql stable set search_path = pg_catalog, pg_temp as $$
  select oid::regclass from pg_class where relnamespace = home and relkind in ('r', 'p', 'S')
$$;

create or replace function cdc_internal.can_dump(who oid, home regnamespace) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select count(*) = 0 or has_schema_privilege(who, home, 'usage') and bool_and(has_table_privilege(who, relation, 'select'))
  from cdc_internal.dumped_in(home) relation
$$;

-- The statements that leave SELECT on the relation with exactly these roles, beside the standing ones.
create or replace function cdc_internal.regrants(relation regclass, holders oid[], standing oid[]) returns setof text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format(case when holder = any(holders) then 'grant select on %s to %s' else 'revoke select on %s from %s cascade' end,
                relation, holder::regrole)
  from pg_class, cdc_internal.select_holders(relacl, relowner) held, unnest(held || holders) holder
  where oid = relation and holder <> all(standing || relowner) and (holder = any(holders)) <> (holder = any(held))
$$;

create or replace function cdc_internal.regrant(statements text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note bigint;
begin
  if statements <> '{}' then
    note := cdc_internal.begin_own_ddl();
    execute array_to_string(statements, '; ');
    perform cdc_internal.end_own_ddl(note);
  end if;
end $$;

-- Writes only what differs. Unless it is thorough, one private table stands for them all.
create or replace function cdc_internal.regrant_for_backups(targets integer[], is_thorough boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  owner_id constant oid := (select role_id from cdc_internal.backup_owner);
  dumpers oid[];
begin
  for attempt in 1..3 loop
    begin
      -- GRANT takes no lock, and would make a concurrent ALTER TABLE fail instead of wait.
      perform cdc_internal.regrant(array(
        select format('lock table %s in access share mode; %s', relation, statement)
        from cdc_internal.history_holders(targets), cdc_internal.regrants(relation, holders, '{}') statement
        where holders <> held));
      dumpers := array(select owner_id where owner_id is not null and cdc_internal.can_dump(owner_id, 'cdc_history'));
      if is_thorough or dumpers <> (select cdc_internal.select_holders(relacl, relowner) from pg_class
                                    where oid = 'cdc_internal.ddl'::regclass)
      then
        perform cdc_internal.regrant(array(
          select cdc_internal.regrants(
            relation, dumpers, array_remove(array['pg_database_owner'::regrole, to_regrole('hindsight_service')]::oid[], null))
          from cdc_internal.dumped_in('cdc_internal') relation));
      end if;
      return;
    -- Another transaction has just changed the same rights, or disabled the instance.
    exception when internal_error or undefined_table then
      if attempt = 3 then
        raise;
      end if;
    end;
  end loop;
end $$;

-- After a statement that may have changed who reads the instances. GRANT does not say what it was
-- aimed at, so null stands for those whose table or schema has a catalog row of this transaction.
create or replace function cdc_internal.align_backup_rights(targets integer[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  if not exists (select from cdc_internal.backup_owner) then
    return;
  elsif targets is null then
    targets := array(
      select instance_id
      from cdc_internal.heads
      join pg_class on pg_class.oid = source
      join pg_namespace on pg_namespace.oid = relnamespace
      where age(pg_class.xmin) <= 0 or age(pg_namespace.xmin) <= 0);
  end if;
  perform cdc_internal.regrant_for_backups(targets, false);
end $$;

-- The private tables open to the owner when an instance that it may not read goes. What they quote
-- of that instance has to go first.
create or replace function cdc_internal.unquote(gone integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if exists (select from cdc_internal.backup_owner, cdc_internal.history_holders(array[gone]) where holders = '{}') then
    update cdc_internal.undos set command = action || ' ...' where gone = any(instances);
    update cdc_internal.transactions set claim = null where claim is not null and cardinality(counts) = 4 and counts[1] = gone;
  end if;
end $$;

-- No event trigger fires for a membership, a role's attributes, REASSIGN OWNED or the database's owner.
create or replace function cdc_internal.notice_role_changes() returns void
language plpgsql set search_path = pg_catalog, pg_temp set lock_timeout = '100ms' as $$
begin
  -- The rights on a saved table that a dump has outlasted follow nothing any more.
  perform cdc_internal.sweep_saves() where not cdc_internal.is_being_dumped();
  perform cdc_internal.regrant_for_backups(array(select instance_id from cdc_internal.instances), true);
exception when lock_not_available or deadlock_detected then
  -- The next look tries again.
  null;
end $$;

-- Who may be making backups is a guess: the owner, and whoever can sign in and dump all other schemas,
-- except a role that writes tables which it does not own, as an application does.
create or replace function cdc_internal.check_backups() returns table (level text, subject text, finding text, fix text)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  with homes as materialized (
    select oid::regnamespace as home, nspname in ('cdc_internal', 'cdc_history') as is_ours
    from pg_namespace
    where nspname !~ '^(pg_|information_schema$)' and oid in (select relnamespace from pg_class where relkind in ('r', 'p'))
  ), lacking as materialized (
    select pg_roles.oid::regrole as who, pg_roles.oid = datdba as is_owner
    from pg_roles, pg_database
    where datname = current_database()
      and (pg_roles.oid = datdba
           or rolcanlogin and has_database_privilege(pg_roles.oid, pg_database.oid, 'connect')
              and exists (select from homes where not is_ours))
      and exists (select from homes where is_ours and not cdc_internal.can_dump(pg_roles.oid, home))
  ), unreadable as (
    select string_agg(distinct format('%I.%I', source_schema, source_name), ', ') as names
    from cdc_internal.history_holders(array(select instance_id from cdc_internal.instances))
    join cdc_internal.heads on instance_id = target
    where holders = '{}'
  ), advice(words) as (
    values ('leave Hindsight out with: pg_dump -N cdc -N sys -N cdc_internal -N cdc_history')
  )
  select 'warning', 'backups',
         format('pg_dump fails for role %s, the database''s owner: %s', who,
                coalesce('it cannot read all of ' || names || ', so it is not shown that history',
                         'its rights have changed since Hindsight last looked')),
         case when names is null then 'Start the capture job, which looks by itself.'
              else format('If it makes backups, run: grant pg_read_all_data to %s; Or %s', who, words) end
  from lacking, unreadable, advice
  where is_owner
  union all
  select 'warning', 'backups',
         format('pg_dump fails for roles that can read all of the application''s tables but not Hindsight''s: %s',
                string_agg(who::text, ', ' order by who::text)),
         format('If one makes backups, run: grant pg_read_all_data to %s; Or %s',
                case when count(*) = 1 then min(who::text) else 'ROLE' end, min(words))
  from lacking, advice
  where not is_owner and not exists (select from homes where not is_ours and not cdc_internal.can_dump(who, home))
    and not exists (select from pg_class join homes on home = relnamespace and not is_ours
                    where relkind in ('r', 'p') and has_table_privilege(who, oid, 'insert') and not pg_has_role(who, relowner, 'usage'))
  having count(*) > 0
$$;
