-- Has the changes that follow recorded under the session's user.
create or replace function cdc_internal.sign_changes() returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.announce_user()
$$;

-- False only if a condition, quoted for a shell, has no subquery and calls no function by name.
-- A function of a row can be called as if it were a column.
create or replace function cdc_internal.may_look_further(condition text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $fn$
  select condition ~* '(\m|\d)(select|table)\M|(--|/\*).*[(.]|u&"'
      or regexp_replace(condition, $re$(?<=[\s()'])(and|or|not|in|any|all|where)(?=\s*\()$re$, ',', 'gi') ~ $re$[^-+*/=<>,('\s]\s*\($re$
      or exists (select from pg_proc
                 where pronamespace <> 'pg_catalog'::regnamespace
                   and proname in (select coalesce(found[1], lower(found[2]))
                                   from regexp_matches(condition, '\.\s*(?:"([^"]+)"|([\w$]+))', 'g') found))
$fn$;

-- A command without what may quote the values of columns that its tables' readers may not see:
-- what --set writes, and a condition that may look beyond its row. It may have been cut short.
-- A condition that brings children along is on their parents, which the entry need not have changed.
create or replace function cdc_internal.without_secrets(command text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $fn$
  select string_agg(
    case when option = '--set' then coalesce(substring(word from '^''?(\w+=)'), '') || '...'
         when option in ('--where', '--when') and (may_take_children or cdc_internal.may_look_further(word)) then '...'
         else word end, ' ' order by place)
  from (select *, length(command) >= 8000 or bool_or(word = '--with-children') over () as may_take_children
        from cdc_internal.command_words(command)) words
$fn$;

update cdc_internal.undos set command = cdc_internal.without_secrets(command)
where command <> cdc_internal.without_secrets(command);

-- Enters the calling transaction into the journal. Who and when cannot be forged. The rest is the
-- caller's word, so a later undo holds it against what the transaction really changed.
create or replace function cdc_internal.record_undo(
  action text, command text, targets integer[], reverses bigint,
  undone_from bytea default null, undone_to bytea default null, undone bytea[] default '{}', stamps jsonb default '{}'
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  entry bigint;
begin
  insert into cdc_internal.undos (action, command, instances, reverses, db_user, db_role, undone_from, undone_to, undone, stamps)
  values (action, cdc_internal.without_secrets(left(command, 8000)), targets[:10000], reverses, session_user,
          cdc_internal.acting_role(), undone_from, undone_to, undone, stamps)
  returning undo_id into entry;
  perform cdc_internal.announce('undo', entry::text);
  perform cdc_internal.restore_positions(targets, least(undone_from, (select lsn from unnest(undone) lsn order by 1 limit 1)));
  return entry;
end $$;

-- Adds to the calling transaction's entry what it did, which is the caller's word too.
create or replace function cdc_internal.account_for_undo(
  entry bigint, transactions bigint, dependents bigint, row_counts bigint[], steps text[], left_standing text[]
) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.undos
  set transaction_count = greatest(transactions, 0), dependent_count = greatest(dependents, 0), counts = row_counts[:60000],
      structure = array(select left(step, 200) from unnest(steps) step limit 1000),
      limits = array(select left(code, 20) from unnest(left_standing) code limit 20)
  where undo_id = entry and xid = pg_current_xact_id()
$$;

-- What each entry took back, for each of its tables that the caller may read.
create or replace view cdc_internal.reversals with (security_barrier) as
select instance_id, start_lsn, action, undone_from, undone_to, undone, stamps -> instance_id::text as stamps
from cdc_internal.undos, unnest(instances) instance_id
where start_lsn is not null and cdc_internal.is_reader(instance_id);

-- An entry whose transaction changed none of the tables that it names, in rows or in shape, is dropped.
create or replace function cdc_internal.date_undo(reached bigint, commit_lsn bytea) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.undos
  set start_lsn = commit_lsn,
      instances = array(select counts[place]
                        from cdc_internal.transactions, generate_series(1, cardinality(counts), 4) place
                        where transactions.start_lsn = commit_lsn and counts[place] = any(instances)
                        union
                        select instance_id from cdc_internal.shapes where shapes.start_lsn = commit_lsn and instance_id = any(instances))
  where undo_id = reached;
  delete from cdc_internal.undos where undo_id = reached and instances = '{}';
$$;

-- The command can quote values, so an entry shows only to readers of all of its tables.
create or replace view cdc.undos with (security_barrier) as
select undo_id, action, applied_at, db_user::text collate "default", db_role::text collate "default", command,
       start_lsn, xid, reverses,
       (select max(later.undo_id) from cdc_internal.undos later where later.reverses = undos.undo_id) as reversed_by,
       cdc_internal.undo_summary(action, command, reverses, instances, start_lsn, transaction_count, dependent_count, counts, structure,
                                 limits, instances <@ array(select instance_id from cdc_internal.instances)) as summary,
       cdc_internal.is_partial_undo(limits, action, command) as is_partial,
       (select coalesce(jsonb_agg(jsonb_build_object('table', source_table, 'inserts', inserts, 'updates', updates, 'deletes', deletes)
                                  order by source_table), '[]')
        from cdc_internal.undo_tables(counts, instances, start_lsn)
        where greatest(inserts, updates, deletes) > 0) as tables
from cdc_internal.undos
where (select bool_and(cdc_internal.is_reader(instance_id))
       from cdc_internal.instances where instance_id = any(undos.instances));
