-- The roles under which a transaction was seen to act.
create or replace function cdc_internal.roles_in(witness text) returns text[]
language sql immutable strict parallel safe
return array(select distinct seen ->> 'role' from jsonb_array_elements(witness::jsonb) seen order by 1);

-- A transaction shows only the tables that the caller may read, and only if there is one.
-- The order lets a reader of the newest few stop early.
create or replace view cdc.transactions with (security_barrier) as
with readable as materialized (
  select jsonb_object_agg(instance_id, name) as names from cdc_internal.instances where cdc_internal.is_reader(instance_id)
)
select start_lsn, xid, commit_time, visible.changes, visible.row_count,
       claim::jsonb ->> 'actor' as actor,
       nullif(claim::jsonb -> 'details', 'null') as details,
       witness::jsonb -> 0 ->> 'user' as db_user,
       cdc_internal.roles_in(witness) as db_roles,
       witness::jsonb -> 0 ->> 'application' as application_name
from cdc_internal.transactions
cross join lateral (
  select jsonb_object_agg(
           instance_name,
           jsonb_build_object('inserts', counts[place + 1], 'updates', counts[place + 2], 'deletes', counts[place + 3])
         ) as changes,
         sum(counts[place + 1] + counts[place + 2] + counts[place + 3])::bigint as row_count
  from generate_series(1, cardinality(counts), 4) place
  cross join lateral (select names ->> counts[place]::text from readable) found(instance_name)
  where instance_name is not null
) visible
where visible.row_count is not null
order by start_lsn desc;

-- The migrations, breaks, undos and erasures that the caller may read, in order, with who ran them.
create or replace view cdc_internal.events with (security_barrier) as
select start_lsn, row_number() over (order by start_lsn, is_break, id) as place, name as capture_instance,
       case when is_break then 'break: ' else '' end || text as text,
       xid, coalesce(transactions.commit_time, events.commit_time) as commit_time,
       claim::jsonb ->> 'actor' as actor, nullif(claim::jsonb -> 'details', 'null') as details,
       witness::jsonb -> 0 ->> 'user' as db_user, cdc_internal.roles_in(witness) as db_roles,
       witness::jsonb -> 0 ->> 'application' as application_name
from (
  select instance_id, start_lsn, commit_time, false as is_break, ddl_id as id, command as text from cdc_internal.ddl
  union all
  select instance_id, start_lsn, null, true, break_id, reason from cdc_internal.breaks
  union all
  select unnest(instances), start_lsn, null, false, undo_id, action || ' #' || undo_id from cdc_internal.undos
  union all
  select instance_id, start_lsn, null, false, erasure_id, 'forget' from cdc_internal.erasures
) events
join (select instance_id, name from cdc_internal.instances where cdc_internal.is_reader(instance_id) offset 0) readable
  using (instance_id)
left join cdc_internal.transactions using (start_lsn)
where start_lsn is not null;

-- Who ran a transaction, for people.
create or replace function cdc_internal.who(actor text, db_user text, db_roles text[], application_name text) returns text
language sql stable parallel safe
return concat_ws(', ', actor || ' (claimed)',
                 db_user || coalesce(' as ' || nullif(array_to_string(db_roles, ' and '), db_user), '')
                   || coalesce(' via ' || application_name, ''));

-- Up to this commit, only the transactions that some history still needs are left: see admin/thinning.sql. Null if all are.
create or replace function cdc_internal.thinned_until() returns bytea
language sql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
  select lsn from cdc_internal.thinned order by 1 desc limit 1
$$;

-- Whether cleanup has taken changes or breaks of the instance from this commit on.
create or replace function cdc_internal.has_expired(target integer, first_lsn bytea) returns boolean
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select exists (select from cdc_internal.marks join cdc_internal.shapes using (instance_id)
                 where instance_id = target and lost_lsn >= first_lsn and shapes.start_lsn <= lost_lsn)
$$;

-- For a reader of the transactions after a commit, who would take those that are left for all.
create or replace function cdc_internal.warn_of_thinned(instances text[], after_lsn bytea) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  tables text[];
begin
  if after_lsn < cdc_internal.thinned_until() then
    tables := array(select distinct source_table from cdc_internal.visible_instances
                    where name = any(instances) and cdc_internal.has_expired(instance_id, after_lsn || '\x00'::bytea) order by 1);
  end if;
  if tables <> '{}' then
    raise warning 'transactions are missing: the history of % has expired for part of that time',
      array_to_string(tables[:5], ', ') || case when cardinality(tables) > 5 then format(' and %s more', cardinality(tables) - 5) else '' end;
  end if;
end $$;
