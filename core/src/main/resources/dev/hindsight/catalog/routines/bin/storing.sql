-- Capture's side of the recycle bin: saved rows become ordinary changes, in the batch that stores their commit.

-- A query for the change rows of a save, with a column for each of the shape's fields. Its parameters are
-- the commit's LSN and the seqval before the first row. All instances give a row the same number.
create or replace function cdc_internal.saved_changes(save cdc_internal.saves, shape cdc_internal.shapes) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  with columns as (
    select field.*, logged.id is not null as is_logged, coalesce(logged.source_name = any(save.nulled), false) as is_nulled
    from unnest(shape.fields) field
    left join cdc_internal.logged_fields(shape.fields) logged on logged.id = field.id
  ), facts as (
    select max(ordinal) as bits, (max(ordinal) + 7) / 8 * 8 as width,
           save.nulled is not null and not bool_or(is_nulled and ordinal = any(shape.key)) as is_update
    from columns
  )
  select format(
    $sql$select $1 as start_lsn, '\x0000'::bytea || int8send($2 + "__$number") as seqval, operation, %s as update_mask, %s
         from (select row_number() over () as "__$number", %s from %s) saved%s$sql$,
    case when is_update
         then format('substr(bit_send(%s), 5)', string_agg(
           format('case when c%s is null then %L else %L::bit(%s) end', id, repeat('0', width),
                  lpad(rpad('1', ordinal, '0'), width, '0'), width), ' | ') filter (where is_nulled))
         else format('%L::bytea', substr(bit_send(lpad(repeat('1', bits), width, '0')::varbit::"bit"), 5)) end,
    string_agg(format(case when not is_logged then 'null::%2$s as c%1$s'
                           when is_nulled then 'case when operation in (1, 3) then c%s end as c%1$s'
                           else 'c%s' end, id, stored_type), ', ' order by id),
    concat_ws(', ', 'true', string_agg(format('%I::%s as c%s', source_name, stored_type, id), ', ') filter (where is_logged)),
    cdc_internal.saved_relation(save.save_id, save.cell_names),
    format(', (values %s) operations(operation) where %s',
           case when save.nulled is null then '(1)' when is_update then '(3), (4)' else '(1), (2)' end,
           coalesce(string_agg(format('c%s is not null', id), ' or ') filter (where is_nulled), 'true')))
  from columns, facts
  group by bits, width, is_update
$$;

-- Moves one instance's rows of a save into its change table. They are staged instead if that has yet to
-- be altered, or if it refused the batch.
create or replace function cdc_internal.store_saved(
  reached bigint, target integer, commit_lsn bytea, after_seqval bigint, is_staged boolean
) returns void
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set synchronize_seqscans = off set max_parallel_workers_per_gather = 0
set array_nulls = on set xmloption = content as $$
declare
  built constant integer := (select built_version from cdc_internal.instances where instance_id = target for key share);
  save cdc_internal.saves;
  shape cdc_internal.shapes;
begin
  update cdc_internal.saves set start_lsn = commit_lsn
  where (save_id, instance_id) = (reached, target) and start_lsn is null
  returning * into save;
  if not found then
    perform cdc_internal.record_break(target, commit_lsn, 'row', 'changes are missing, as their saved rows are gone');
    return;
  end if;
  select * into strict shape from cdc_internal.shapes where (instance_id, version) = (target, save.version);
  if is_staged or built < shape.version then
    execute format(
      'insert into cdc_internal.staged select %s, start_lsn, seqval, operation, update_mask, array[%s] from (%s) changes', target,
      (select string_agg(format('case when c%s is not null then concat(c%1$s) collate "default" end', id), ', ' order by id)
       from unnest(shape.fields)),
      cdc_internal.saved_changes(save, shape))
    using commit_lsn, after_seqval;
    perform cdc_internal.store_staged(target);
  else
    execute format('insert into %s %s', cdc_internal.open_segment(target), cdc_internal.saved_changes(save, shape))
    using commit_lsn, after_seqval;
  end if;
end $$;

-- pg_dump lists the tables before it locks them, and fails if one goes in between.
create or replace function cdc_internal.is_being_dumped() returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select pg_stat_clear_snapshot();
  select exists (select from pg_stat_activity where datname = current_database() and application_name = 'pg_dump');
$$;

-- Removes the saved rows that no instance waits for. A table of them is only emptied, and left for the next time,
-- during a dump, while somebody has one open, or if another event trigger forbids the drop.
create or replace function cdc_internal.sweep_saves() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  spent constant text := (
    select string_agg('cdc_history.' || relname, ',' order by relname) from pg_class
    where relnamespace = 'cdc_history'::regnamespace and relname >= 'saved_' and relname < 'savee' and relkind = 'r'
      and not exists (select from cdc_internal.saves where 'saved_' || save_id = relname and is_announced and start_lsn is null));
  note bigint;
begin
  -- It steps from save to save through the index, so that rows which wait are not read at each call.
  with recursive stored(id) as (
    select min(save_id) from cdc_internal.saved_rows
    union all
    select (select min(save_id) from cdc_internal.saved_rows where save_id > id) from stored where id is not null
  )
  delete from cdc_internal.saved_rows
  where save_id = any(array(
    select id from stored where not exists (select from cdc_internal.saves where save_id = id and start_lsn is null)));
  if spent is null then
    return;
  end if;
  note := cdc_internal.begin_own_ddl();
  begin
    execute format('lock table %s nowait; drop table %1$s', spent);
    -- Asked last, so that a dump has the least time to start before the commit.
    if cdc_internal.is_being_dumped() then
      raise object_in_use;
    end if;
  exception when others then
    perform cdc_internal.empty_unless_locked(name) from string_to_table(spent, ',') name;
  end;
  delete from cdc_internal.saves where start_lsn is null and not is_announced;
  perform cdc_internal.end_own_ddl(note), cdc_internal.align_backup_rights('{}');
end $$;

-- Whoever holds a stronger lock than a reader's is dropping or emptying it already.
create or replace function cdc_internal.empty_unless_locked(spent text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('lock table %s in exclusive mode nowait', spent);
  if pg_relation_size(spent) > 0 then
    begin
      execute format('lock table %s nowait; truncate %1$s', spent);
    exception when lock_not_available then
      execute format('delete from %s where true', spent);
    end;
  end if;
exception when lock_not_available or undefined_table then
  null;
end $$;

-- Capture has passed these saves, or with null will never meet those that it has not.
create or replace function cdc_internal.close_saves(passed bigint[]) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.saves where start_lsn is null and (passed is null or save_id = any(passed));
  select cdc_internal.sweep_saves();
$$;

-- The commits in which rows went without a DELETE, and so without their triggers.
create or replace view cdc_internal.saved_deletes with (security_barrier) as
select instance_id, start_lsn
from cdc_internal.saves
where start_lsn is not null and nulled is null and cdc_internal.is_reader(instance_id);

-- True, or an error. A snapshot from before a TRUNCATE finds the table empty all the same.
create or replace function cdc_internal.require_untruncated(instance_name text, unseen bytea[]) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.fail('40001', format('%s was truncated while this statement began', source_table), 'Run it again.')
  from cdc_internal.visible_instances
  join cdc_internal.saved_deletes saved using (instance_id)
  where name = instance_name and saved.start_lsn = any(unseen);
  return true;
end $$;
