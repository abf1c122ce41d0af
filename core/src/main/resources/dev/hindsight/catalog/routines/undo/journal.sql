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
  delete from cdc_internal.undos where undo_id = reached and instances = '{}' and kept_until is null;
$$;

-- Before an instance is disabled. Its entries stay for its retention, but the values that their commands quote go with its history.
create or replace function cdc_internal.keep_entries(target integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  update cdc_internal.undos
  set command = cdc_internal.blank_options(command),
      disabled = disabled || array(
        select cdc_internal.summarize(jsonb_object_agg(done.name, to_jsonb(done)), '{}') || ', no longer captured'
        from cdc_internal.undo_tables(counts, array[target], start_lsn) done
        where done.name = instance.name and greatest(inserts, updates, deletes) > 0
        having count(*) > 0),
      kept_until = greatest(kept_until, coalesce(applied_at + cdc_internal.as_interval(minutes), 'infinity'))
  from cdc_internal.instances instance
  join cdc_internal.instance_retentions using (instance_id)
  where instance_id = target and target = any(undos.instances);
end $$;

-- Deletes the entries from before the oldest commit that is kept, and those that stayed for a disabled table.
create or replace function cdc_internal.expire_entries(mark bytea) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.undos
  where case when kept_until is null then start_lsn < mark
             else kept_until < now() and not exists (
               select from cdc_internal.marks where instance_id = any(instances) and marks.start_lsn <= undos.start_lsn) end
$$;

-- How many of the instances that a commit changed have been disabled since.
create or replace function cdc_internal.disabled_count(commit_lsn bytea) returns bigint
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select count(*)
  from cdc_internal.transactions, generate_series(1, cardinality(counts), 4) place
  where start_lsn = commit_lsn and counts[place] not in (select instance_id from cdc_internal.instances)
$$;

-- The command can quote values, so an entry shows only to readers of all of its tables. A disabled table has
-- no readers: what the entry did to it shows to the role that applied it, and to the database's owner.
create or replace view cdc.undos with (security_barrier) as
select undo_id, action, applied_at, db_user::text collate "default", db_role::text collate "default", command,
       start_lsn, xid, reverses, redo.id as reversed_by,
       cdc_internal.undo_summary(
         action, command, reverses, instances, start_lsn, transaction_count, dependent_count, counts,
         case when is_insider or is_whole then structure end, limits,
         case when is_insider and disabled <> '{}' then disabled
              when not is_whole then array['a table that is no longer captured'] end) as summary,
       cdc_internal.is_partial_undo(limits, action, command) as is_partial,
       (select coalesce(jsonb_agg(jsonb_build_object('table', source_table, 'inserts', inserts, 'updates', updates, 'deletes', deletes)
                                  order by source_table), '[]')
        from cdc_internal.undo_tables(counts, instances, start_lsn)
        where greatest(inserts, updates, deletes) > 0) as tables,
       case when redo.is_partial then cdc_internal.reversed_part(counts, instances, start_lsn, array(
         select number
         from cdc_internal.undos later, unnest(later.counts) with ordinality numbers(number, place)
         where later.reverses = undos.undo_id and not exists (select from cdc_internal.undos again where again.reverses = later.undo_id)
         order by later.undo_id, place)) end as reversed_part,
       is_readable is not null as is_captured
from cdc_internal.undos
cross join lateral (
  select bool_and(cdc_internal.is_reader(instance_id)) as is_readable,
         kept_until is null and count(*) = cardinality(undos.instances) as is_whole,
         kept_until is not null and (cdc_internal.is_owner(current_user) or cdc_internal.is_within(current_user, db_role)) as is_insider
  from cdc_internal.instances where instance_id = any(undos.instances)) rights
left join (
  select distinct on (reverses) reverses, undo_id, cdc_internal.is_partial_undo(limits, action, command) is not false
  from cdc_internal.undos
  where reverses is not null
  order by reverses, undo_id desc
) redo(reversed, id, is_partial) on reversed = undo_id
where coalesce(is_readable, is_insider and kept_until > now());
