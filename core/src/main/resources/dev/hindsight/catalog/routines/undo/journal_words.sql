-- Says what an entry of the journal did. An entry has only numbers and codes, so that each reader gets
-- the words for what it may read. One of version 1 lacks them: its transaction and its command tell instead.

-- The words of a command for a shell, still quoted, each with the one before it.
create or replace function cdc_internal.command_words(command text) returns table (word text, place bigint, option text)
language sql immutable set search_path = pg_catalog, pg_temp as $fn$
  select found[1], place, lag(found[1]) over (order by place)
  from regexp_matches(command, $re$(?:'[^']*(?:'|$)|\\.|[^\s'\\])+$re$, 'g') with ordinality words(found, place)
$fn$;

-- What an entry did to each table that the caller may read. The arguments are the entry's columns.
create or replace function cdc_internal.undo_tables(counts bigint[], instances integer[], entry_lsn bytea)
returns table (name text, source_table text, inserts bigint, updates bigint, deletes bigint, skipped bigint, overwritten bigint)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select name, source_table, counts[place + 1], counts[place + 2], counts[place + 3], counts[place + 4], counts[place + 5]
  from generate_series(1, cardinality(counts), 6) place
  cross join lateral (select * from cdc_internal.visible_instances where instance_id = counts[place] offset 0) instance
  where cdc_internal.is_reader(instance_id)
  union all
  select name, source_table, (value ->> 'inserts')::bigint, (value ->> 'updates')::bigint, (value ->> 'deletes')::bigint, 0, 0
  from cdc.transactions
  cross join jsonb_each(changes) entry
  cross join lateral (select name, source_table, instance_id from cdc_internal.visible_instances where name = entry.key offset 0) instance
  where counts is null and start_lsn = entry_lsn and instance_id = any(instances)
$$;

-- The ways in which an entry left changes standing, or may have. A command of version 1 has its tables
-- as its second word, and "..." there if it was blanked.
create or replace function cdc_internal.undo_limits(limits text[], action text, command text)
returns table (code text, place integer, is_certain boolean, phrase text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select code, place, limits is not null or code in ('rows', 'ignored'), phrase
  from (values ('conflicts', 1, 'skipped conflicts'),
               ('rows', 2, 'took only the rows that met a condition'),
               ('changes', 3, 'took only the changes that met a condition'),
               ('insert', 4, 'took only inserts'),
               ('update', 4, 'took only updates'),
               ('delete', 4, 'took only deletes'),
               ('columns', 5, 'took only some columns'),
               ('ignored', 6, 'ignored some tables or columns'),
               ('tables', 7, 'left changes to other tables')) known(code, place, phrase)
  where code = any(limits) or limits is null and code in (
    select case when option = '--on-conflict' and word = 'skip' then 'conflicts'
                when option = '--where' then 'rows'
                when option = '--ignore' then 'ignored'
                when words.place = 2 and (word = '...' or action <> 'redo' and not starts_with(word, '--')) then 'tables' end
    from cdc_internal.command_words(command) words)
$$;

-- Null if that cannot be established.
create or replace function cdc_internal.is_partial_undo(limits text[], action text, command text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case when count(*) = 0 then false when bool_or(is_certain) then true end from cdc_internal.undo_limits(limits, action, command)
$$;

create or replace function cdc_internal.counted(amount numeric, noun text) returns text
language sql stable parallel safe
return amount::text || ' ' || noun || case when amount = 1 then '' else 's' end;

-- How much of an entry its redos have taken back, if not all. "taken" has their "counts" one after the other. A redo also takes
-- back what triggers wrote in other tables, and one of some columns can write every row and still leave part of the entry.
create or replace function cdc_internal.reversed_part(counts bigint[], instances integer[], entry_lsn bytea, taken bigint[]) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case when sum(least(written, redone)) < sum(written)
              then sum(least(written, redone))::text || ' of ' || cdc_internal.counted(sum(written), 'row') else 'part' end
  from (select name, inserts::numeric + updates + deletes from cdc_internal.undo_tables(counts, instances, entry_lsn)) own(name, written)
  left join (select name, sum(inserts::numeric + updates + deletes) from cdc_internal.undo_tables(taken, '{}', null) group by 1)
    redos(name, rows) using (name)
  cross join coalesce(rows, 0) redone
  where taken <> '{}'
$$;

-- "disabled" has what the reader may know of the tables that are no longer captured.
create or replace function cdc_internal.undo_summary(
  action text, command text, reverses bigint, instances integer[], entry_lsn bytea, transaction_count bigint, dependent_count bigint,
  counts bigint[], structure text[], limits text[], disabled text[]
) returns text
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  with tables as (
    select jsonb_object_agg(name, jsonb_build_object('inserts', inserts, 'updates', updates, 'deletes', deletes))
             filter (where greatest(inserts, updates, deletes) > 0) as changes,
           sum(inserts::numeric + updates + deletes) as written, sum(skipped) as skipped, sum(overwritten) as overwritten
    from cdc_internal.undo_tables(counts, instances, entry_lsn)
  ), shortfall as (
    select string_agg(case when code = 'conflicts' and skipped > 0
                           then format('skipped %s of %s for conflicts', skipped, cdc_internal.counted(skipped + written, 'row'))
                           else phrase end, '; ' order by place) filter (where is_certain) as certain,
           string_agg(phrase, ' or ' order by place) filter (where not is_certain) as possible
    from cdc_internal.undo_limits(limits, action, command), tables
  ), named as (
    select case when count(*) = 1 and coalesce(transaction_count - dependent_count, 1) = 1
                then 'transaction ' || min(case
                  when option = '--xid' and word ~ '^[0-9]+$' then word
                  when word ~ '^0x[0-9a-f]{20}$'
                    then (select commits.xid::text from cdc_internal.commits where start_lsn = decode(substr(word, 3), 'hex')) end) end as xid
    from cdc_internal.command_words(command)
    where option in ('--xid', '--lsn')
  )
  select concat(
    case action when 'redo' then 'Took back ' when 'rewind' then 'Rewound ' else 'Undid ' end,
    coalesce('#' || reverses, xid, cdc_internal.counted(transaction_count - dependent_count, 'transaction'), 'changes'),
    case when dependent_count > 0 then ' and ' || cdc_internal.counted(dependent_count, 'dependent transaction') end,
    ' (' || nullif(concat_ws('; ',
      nullif(cdc_internal.summarize(coalesce(changes, '{}'), structure), ''),
      array_to_string(disabled, '; ')), '') || ')',
    '.',
    case when overwritten > 0 then format(' Overwrote later changes to %s.', cdc_internal.counted(overwritten, 'row')) end,
    ' Partial: ' || certain || '.',
    ' It may have ' || possible || '.')
  from tables, shortfall, named
$$;
