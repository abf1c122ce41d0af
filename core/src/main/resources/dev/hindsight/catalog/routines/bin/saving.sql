-- TRUNCATE and drops log no rows. So the statement's own transaction first copies them into a table
-- cdc_history.saved_<id>, or as text into a shared one (see saved_rows.sql), and announces that once they are gone.
-- Capture takes it from there: see storing.sql.

-- An expression for a column's value as the stream would store it. Only a domain over a built-in type
-- is cast, since a user can define any other cast. The rest goes through its type's output function.
create or replace function cdc_internal.saved_value(field cdc_internal.field) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format(
    case when cdc_internal.is_plain_type((cdc_internal.strip_domains(field.source_type, -1)).base) then '%1$I::%2$s%3$s as %1$I'
         else '(case when num_nulls(%1$I) = 0 then concat(%1$I) end)::%2$s%3$s as %1$I' end,
    field.source_name, field.stored_type, field.collate_clause)
$$;

-- The fields that the log fills.
create or replace function cdc_internal.logged_fields(fields cdc_internal.field[]) returns setof cdc_internal.field
language sql stable set search_path = pg_catalog, pg_temp as $$
  select * from unnest(fields) where attnum is not null and (not is_generated or cdc_internal.logs_generated_columns())
$$;

-- The condition that one of these columns has a value.
create or replace function cdc_internal.has_values(columns name[]) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select coalesce(string_agg(format('num_nulls(%I) = 0', name), ' or '), 'false') from unnest(columns) name
$$;

-- Whether a server replays this one's log. Only such a WAL sender is connected to no database.
create or replace function cdc_internal.has_standby() returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select exists (select from pg_replication_slots where slot_type = 'physical')
      or exists (select from pg_stat_replication join pg_stat_activity using (pid) where datid is null)
$$;

create or replace function cdc_internal.is_small(leaf regclass) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select pg_table_size(leaf) <= 256 * 1024
$$;

-- A table of their own is quickest for many rows. But it takes several of the server's locks until the
-- transaction ends, and dropping it would fail a dump on a standby, which cannot be seen from here.
create or replace function cdc_internal.deserves_own_table(leaf regclass) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if cdc_internal.is_small(leaf) then
    return false;
  end if;
  return (select count(distinct save_id) < 8 from cdc_internal.saves
          where start_lsn is null and xid = pg_current_xact_id() and cell_names is null)
     and not cdc_internal.has_standby();
end $$;

-- Runs a statement in which %s stands for a reading of the table, and returns its number of rows.
-- A reading through the owner's function keeps half a dozen locks. The statement that is being saved
-- for has yet to take most of its own, so all such readings together get a tenth of the server's.
create or replace function cdc_internal.copy_rows(leaf regclass, columns text, condition text, statement text) returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  readings constant integer := coalesce(substring(current_setting('hindsight.readings', true) from '^\d{1,6}$')::integer, 0);
  reading text;
  copied bigint;
begin
  if cdc_internal.has_planned_code(leaf) then
    if 6 * readings > 0.1 * current_setting('max_locks_per_transaction')::integer * current_setting('max_connections')::integer then
      raise out_of_memory using message = 'it would take too many of the server''s locks';
    end if;
    perform set_config('hindsight.readings', (readings + 1)::text, true);
  end if;
  reading := cdc_internal.open_reading(leaf, columns, condition);
  execute format(statement, reading);
  get diagnostics copied = row_count;
  perform cdc_internal.close_reading(reading), cdc_internal.end_own_ddl(note);
  return copied;
end $$;

-- Copies the captured columns of one table or partition, for all of its instances, and returns the
-- save's id. That is null if there is no row, or with "columns" none that has a value in one of those.
-- Ask obstacle_to_saving first. It has the capture job's output settings: see base/routine_settings.sql.
create or replace function cdc_internal.save_rows(leaf regclass, columns name[] default null) returns bigint
language plpgsql
set search_path = pg_catalog, pg_temp set row_security = off set constraint_exclusion = off
set max_parallel_workers_per_gather = 0 set jit = off set default_tablespace = '' set default_table_access_method = heap
set array_nulls = on set quote_all_identifiers = off as $$
declare
  shapes cdc_internal.shapes[];
  targets integer[];
  expressions text;
  names name[];
  condition constant text := case when columns is null then 'true' else cdc_internal.has_values(columns) end;
  is_shared boolean;
  save bigint;
  note bigint;
  saved bigint;
begin
  if pg_relation_size(leaf) = 0 then
    return null;
  end if;
  select array_agg(shape), array_agg(instance_id) into shapes, targets
  from cdc_internal.shapes_of_leaves(array[leaf]) shape;
  if targets is null then
    return null;
  end if;
  select coalesce(string_agg(cdc_internal.saved_value(field), ', '), ''), coalesce(array_agg((field).source_name), '{}')
  into expressions, names
  from (select distinct on (field.source_name) field from unnest(shapes) shape, cdc_internal.logged_fields(shape.fields) field) fields;

  save := nextval('cdc_internal.save_ids');
  note := cdc_internal.begin_own_ddl();
  is_shared := not cdc_internal.deserves_own_table(leaf);
  if is_shared then
    saved := cdc_internal.copy_cells(leaf, expressions, condition, names, save);
  else
    -- Autovacuum would only sample values, and hold up the drop.
    saved := cdc_internal.copy_rows(leaf, expressions, condition, format(
      'create table cdc_history.saved_%s with (autovacuum_enabled = off, toast.autovacuum_enabled = off) %s as select * from %%s', save,
      (select 'tablespace ' || replace(quote_ident(min(tablespace_name)), '%', '%%')
       from cdc_internal.instances where instance_id = any(targets))));
  end if;
  if saved = 0 then
    perform cdc_internal.discard_save(save);
    save := null;
  else
    insert into cdc_internal.saves (save_id, instance_id, version, leaf, row_count, cell_names, positions)
    select save, instance_id, version, leaf, saved, case when is_shared then names end,
           case when columns is null then cdc_internal.sequence_positions(shape) end
    from unnest(shapes) shape;
    if not is_shared then
      perform cdc_internal.make_private(format('cdc_history.saved_%s', save)::regclass);
      perform cdc_internal.align_backup_rights(targets);
    end if;
  end if;
  perform cdc_internal.end_own_ddl(note);
  return save;
end $$;

-- The same, but a copy that fails is an obstacle, as for a full disk or a value that has no text. Such
-- an error's own message is not used, as it can quote the value.
create or replace function cdc_internal.try_to_save(
  leaf regclass, columns name[], out save bigint, out code text, out cause text, out fix text
)
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  save := cdc_internal.save_rows(leaf, columns);
exception
  when transaction_rollback or lock_not_available then
    raise;
  when others then
    code := 'HS202';
    if cdc_internal.is_refusal(sqlstate) then
      cause := format('a row of %s cannot be copied (SQLSTATE %s)', leaf, sqlstate);
      fix := 'Correct or delete that row first.';
    elsif sqlstate = '53200' then
      cause := format('copying %s failed: %s', leaf, sqlerrm);
      fix := 'Take fewer tables in one transaction, or raise max_locks_per_transaction.';
    else
      cause := format('copying %s failed: %s', leaf, sqlerrm);
      fix := 'Remove that cause first.';
    end if;
end $$;

create or replace function cdc_internal.discard_save(save bigint) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note bigint;
begin
  if save is null then
    return;
  end if;
  delete from cdc_internal.saves where save_id = save;
  delete from cdc_internal.saved_rows where save_id = save;
  if to_regclass('cdc_history.saved_' || save) is not null then
    note := cdc_internal.begin_own_ddl();
    execute format('drop table cdc_history.saved_%s', save);
    perform cdc_internal.end_own_ddl(note);
  end if;
end $$;

-- Tells capture that the saved rows were deleted here, or that "columns" became null in them. The
-- control row has the save, its table and its number of rows, and for each instance four counts as
-- in cdc_internal.transactions. It has to come before the shape that the statement makes.
create or replace function cdc_internal.announce_save(save bigint, columns name[] default null) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  part record;
  changed bigint;
  counts bigint[] := '{}';
begin
  for part in
    select instance_id, leaf, row_count, cell_names, lost.*
    from cdc_internal.saves
    join cdc_internal.shapes using (instance_id, version)
    cross join lateral (
      select array_agg(field.source_name) as names, coalesce(bool_or(ordinal = any(key)), false) as has_key
      from cdc_internal.logged_fields(fields) field
      where field.source_name = any(columns)) lost
    where save_id = save and not is_announced
    order by instance_id
  loop
    changed := part.row_count;
    if columns is not null then
      execute format('select count(*) from %s where %s',
                     cdc_internal.saved_relation(save, part.cell_names), cdc_internal.has_values(part.names))
      into changed;
    end if;
    continue when changed = 0;
    update cdc_internal.saves set is_announced = true, nulled = part.names where (save_id, instance_id) = (save, part.instance_id);
    counts := counts || part.instance_id::bigint || case when columns is null then array[0, 0, changed]
                                                         when part.has_key then array[changed, 0, changed]
                                                         else array[0, changed, 0] end;
  end loop;
  if counts = '{}' then
    perform cdc_internal.discard_save(save);
  else
    delete from cdc_internal.saves where save_id = save and not is_announced;
    perform cdc_internal.announce('saved', array_to_string(array[save, part.leaf::bigint, part.row_count] || counts, ' '));
  end if;
end $$;

-- Whether the caller's transaction has destroyed rows of the instance in this way.
create or replace function cdc_internal.has_own_saves(target integer) returns boolean
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select exists (select from cdc_internal.saves
                 where instance_id = target and start_lsn is null and xid = pg_current_xact_id_if_assigned())
$$;
