-- Enters the calling transaction into the journal, ahead of its changes. Who and when cannot be
-- forged. The rest is the caller's word, so redo trusts only what the transaction really changed.
create or replace function cdc_internal.begin_undo(
  action text, command text, targets integer[], reverses bigint
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  entry bigint;
begin
  insert into cdc_internal.undos (action, command, instances, reverses, db_user, db_role)
  values (action, left(command, 8000), targets[:10000], reverses, session_user, cdc_internal.acting_role())
  returning undo_id into entry;
  perform cdc_internal.announce('undo', entry::text);
  perform cdc_internal.announce_user();
  return entry;
end $$;

-- An entry whose transaction changed none of the tables that it names is dropped.
create or replace function cdc_internal.date_undo(reached bigint, commit_lsn bytea) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.undos
  set start_lsn = commit_lsn,
      instances = array(select counts[place]
                        from cdc_internal.transactions, generate_series(1, cardinality(counts), 4) place
                        where transactions.start_lsn = commit_lsn and counts[place] = any(instances))
  where undo_id = reached;
  delete from cdc_internal.undos where undo_id = reached and instances = '{}';
$$;

-- The command can quote values, so an entry shows only to readers of all of its tables.
create or replace view cdc.undos with (security_barrier) as
select undo_id, action, applied_at, db_user::text collate "default", db_role::text collate "default", command,
       start_lsn, xid, reverses,
       (select max(later.undo_id) from cdc_internal.undos later where later.reverses = undos.undo_id) as reversed_by
from cdc_internal.undos
where (select bool_and(cdc_internal.is_reader(instance_id))
       from cdc_internal.instances where instance_id = any(undos.instances));
