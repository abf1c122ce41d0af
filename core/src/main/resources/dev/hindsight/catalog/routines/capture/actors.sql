-- Says on whose behalf the application runs this transaction. Anyone can claim anything, so it is
-- shown as claimed. The last call counts, and a transaction that cannot write has nothing to sign.
create or replace function cdc.set_context(actor text, details jsonb default null) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  claim constant text := jsonb_build_object('actor', actor, 'details', details);
begin
  if octet_length(claim) > 8000 then
    perform cdc_internal.fail(
      '54000', format('the actor and details take %s bytes, and at most 8000 are kept', octet_length(claim)),
      'Pass an id that leads to the rest.');
  end if;
  if current_setting('transaction_read_only') = 'off' and exists (select from cdc_internal.instances) then
    perform cdc_internal.announce('claim', claim);
  end if;
end $$;

-- The role that the session has set, which a definer's rights do not change.
create or replace function cdc_internal.acting_role() returns name
language sql stable parallel safe
return coalesce(nullif(current_setting('role'), 'none'), session_user);

create or replace function cdc_internal.announce_user() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.announce('witness', jsonb_build_object(
    'user', session_user, 'role', cdc_internal.acting_role(),
    'application', nullif(current_setting('application_name'), ''))::text);
end $$;

-- It runs for every statement: whatever could tell it that once is enough could be set by the user.
create or replace function cdc_internal.witness() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.announce_user();
  return null;
end $$;

create or replace view cdc_internal.witnesses as
select oid as trigger_id, tgrelid::regclass as member, tgname as name, tgenabled = 'A' as is_armed
from pg_catalog.pg_trigger
where tgfoid = 'cdc_internal.witness()'::regprocedure;

-- Among a source's tables and its former ones, puts the trigger on exactly those whose users are
-- recorded. A statement fires only the triggers of the table that it names, so each needs its own.
create or replace function cdc_internal.post_witnesses(root regclass, former oid[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  members constant oid[] := cdc_internal.tree(root) || former;
  family constant oid[] := cdc_internal.lineage(root) || members;
  post record;
begin
  if not exists (select from cdc_internal.instances where records_users)
    and not exists (select from cdc_internal.witnesses where member::oid = any(members))
  then
    return;
  end if;
  for post in
    with wanted as (
      select distinct unnest(cdc_internal.tree(source))::regclass as member
      from cdc_internal.instances
      join cdc_internal.heads using (instance_id)
      where records_users and source::oid = any(family)
    )
    select member, name, wanted.member is not null as is_wanted
    from wanted
    full join cdc_internal.witnesses using (member)
    where (wanted.member is null or is_armed is not true)
      and member::oid in (select unnest(members))
      and exists (select from pg_class where oid = member)
    order by member
  loop
    if not post.is_wanted then
      perform cdc_internal.lock_as_owner(post.member, 'access exclusive');
      perform cdc_internal.as_owner(post.member, format('drop trigger %I on %s', post.name, post.member));
      continue;
    end if;
    -- Nobody else may use the trigger's function, so creating it cannot be left to a migration's role.
    continue when post.name is null and not cdc_internal.may_alter(post.member);
    perform cdc_internal.lock_as_owner(post.member, 'share row exclusive');
    if post.name is null then
      execute format(
        'create or replace trigger hindsight_record_user before insert or update or delete on %s '
        'execute function cdc_internal.witness()', post.member);
    end if;
    perform cdc_internal.as_owner(post.member, format(
      'alter table only %s enable always trigger %I', post.member, coalesce(post.name, 'hindsight_record_user')));
  end loop;
end $$;

create or replace function cdc_internal.set_recording(targets integer[], is_on boolean) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
begin
  perform cdc_internal.lock_catalog();
  update cdc_internal.instances set records_users = is_on where instance_id = any(targets) and records_users <> is_on;
  if found then
    perform cdc_internal.require_alterable(array(select source from cdc_internal.heads where instance_id = any(targets)));
    perform cdc_internal.follow(targets, null, null);
  end if;
  perform cdc_internal.end_own_ddl(note);
end $$;

create or replace procedure cdc.record_users(source_schema text, source_name text, enabled boolean default true)
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_owner();
  perform cdc_internal.require_argument('enabled', enabled::text);
  perform cdc_internal.set_recording(
    array(select instance_id from cdc_internal.require_instances(source_schema, source_name)), enabled);
end $$;
