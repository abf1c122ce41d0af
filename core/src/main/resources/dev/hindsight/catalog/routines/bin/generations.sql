-- An instance can capture several tables in turn, as when a migration is rolled back and run again.
-- Each is a "generation". One that began empty leaves no hole in history, so an undo can go back across
-- its start: the rows of the dropped table then go into the new one.

-- For a table that is about to continue an instance's history, with this shape. The caller has locked its writers out.
create or replace function cdc_internal.note_successor(target integer, first_version integer, successor regclass) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  insert into cdc_internal.generations values (target, first_version, not cdc_internal.may_hold_rows(cdc_internal.leaves_of(successor)))
$$;

-- For a table that a rule has captured in the statement that created it.
create or replace function cdc_internal.note_creation(created regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  insert into cdc_internal.generations
  select instance_id, min(version), not cdc_internal.may_hold_rows(cdc_internal.leaves_of(created)), true
  from cdc_internal.shapes
  where source = created and start_lsn is null and instance_id = any(cdc_internal.instances_of(created))
  group by instance_id
  on conflict (instance_id, version) do update set is_created = true;
end $$;

-- The generations of the instances that have such notes, for their readers.
--   first_lsn: null if it is not known.
--   replaced_lsn, has_empty_successor: of the next generation, if there is one.
--   definition_id and what follows: of the drop that ended it, if that was saved and stands.
create or replace view cdc_internal.visible_generations with (security_barrier) as
select starts.instance_id, starts.version, first.start_lsn as first_lsn, is_created, next_version,
       next.start_lsn as replaced_lsn, has_empty_successor,
       definition_id, name, owner, pieces, losses, dropped.start_lsn as dropped_lsn,
       dropped.start_lsn || dropped.start_seqval as dropped_place, dropped.fields, dropped.key
from (
  select instance_id, version, is_created, lead(version) over turn as next_version, lead(was_empty) over turn as has_empty_successor
  from (select instance_id, version, was_empty, is_created from cdc_internal.generations
        union all
        select instance_id, 0, false, false from cdc_internal.generations group by instance_id having min(version) > 1) noted
  window turn as (partition by instance_id order by version)
) starts
left join cdc_internal.shapes first on (first.instance_id, first.version) = (starts.instance_id, starts.version)
left join cdc_internal.shapes next on (next.instance_id, next.version) = (starts.instance_id, next_version)
left join cdc_internal.definitions
  on definitions.instance_id = starts.instance_id and is_source and returned_version is null
 and definitions.version > starts.version and (definitions.version < next_version or next_version is null)
left join cdc_internal.shapes dropped on (dropped.instance_id, dropped.version) = (starts.instance_id, definitions.version)
where cdc_internal.is_reader(starts.instance_id);

-- Whether only empty tables continued the history in this commit.
create or replace function cdc_internal.is_empty_succession(target integer, commit_lsn bytea) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(bool_and(has_empty_successor), false)
  from cdc_internal.visible_generations
  where instance_id = target and replaced_lsn = commit_lsn
$$;

-- The captured columns of a dropped table, each with the name that the change table has for it now.
--   is_whole: history has all its values from "since" on.
--   composite: the name of its type, if that has attributes.
create or replace function cdc_internal.former_columns(target integer, definition bigint, since bytea)
returns table (ordinal integer, name name, quoted text, stored text, stored_type text, is_key boolean, is_logged boolean, is_whole boolean,
               is_generated boolean, composite text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select old.ordinal, old.source_name, quote_ident(old.source_name), quote_ident(now.name), old.stored_type,
         old.ordinal = any(generation.key), not old.is_generated or cdc_internal.logs_generated_columns(),
         (cdc_internal.added_at(target, old.ordinal) < since or cdc_internal.is_whole(target, old.ordinal))
           and not exists (select from cdc_internal.obstacles(instance.name, since, null, goes_back => true) where column_name = now.name),
         old.is_generated, case when old.layouts <> '{}' then old.type_name end
  from cdc_internal.visible_generations generation
  join cdc_internal.visible_instances instance using (instance_id)
  join unnest(generation.fields) old on old.attnum is not null
  join unnest(instance.fields) now on now.id = old.id
  where instance_id = target and definition_id = definition
  order by old.attnum
$$;

-- Refuses to put a dropped table's rows where more roles could read them, or where a type would misread them.
create or replace function cdc_internal.require_fit_successor(target integer, definition bigint) returns void
language sql set search_path = pg_catalog, pg_temp set jit = off set quote_all_identifiers = off as $$
  with dropped as materialized (
    select generation.name, owner, generation.fields, instance.fields as present, source,
           array(select piece from unnest(pieces) piece where not coalesce(detail ? 'needed', false)) as own
    from cdc_internal.visible_generations generation
    join cdc_internal.visible_instances instance using (instance_id)
    where instance_id = target and definition_id = definition
  ), causes as (
    select distinct cause, statement
    from dropped
    join unnest(fields) old on old.attnum is not null
    cross join cdc_internal.wider_reading(
      source,
      coalesce((select max(now.source_name) from unnest(present) now where now.ordinal = old.ordinal and now.attnum is not null),
               old.source_name),
      array(select label from unnest(own)
            where kind = 'grant' and attnums <@ array[old.attnum] and statement ~ '^grant (.*, )?SELECT\M'
              and strpos(statement, format(' on table %s to ', dropped.name)) > 0) || quote_ident(owner),
      exists (select from unnest(own) where kind = 'row security'))
  )
  select cdc_internal.fail(
    'HS402', format('cannot put the rows of the dropped table %s into the new one: %s', name, string_agg(cause, '; ')),
    'Nothing was changed. First run: ' || string_agg(statement, ' '))
  from dropped, causes
  group by name;
  select cdc_internal.run_pieces(array(select piece from unnest(pieces) piece where detail ? 'verifies'))
  from cdc_internal.visible_generations
  where instance_id = target and definition_id = definition;
$$;
