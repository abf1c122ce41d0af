-- The trigger before each TRUNCATE of a captured table or partition. The control row "emptied" tells
-- capture that history has all of the table's rows as deleted. Without it, the TRUNCATE is a break.

-- The size of the tables that the running TRUNCATE has saved, with this one. All of a statement's
-- triggers fire before it empties any table, so it is the same statement while the last is untouched.
create or replace function cdc_internal.truncated_size(leaf regclass) returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  -- The total, and the last table with its file and size.
  last constant bigint[] := nullif(current_setting('hindsight.truncating', true), '');
  total bigint := pg_table_size(leaf);
begin
  if last[2] <> leaf::oid and pg_relation_filenode(last[2]) = last[3] and pg_relation_size(last[2]) = last[4] then
    total := total + last[1];
  end if;
  perform set_config(
    'hindsight.truncating', array[total, leaf::oid::bigint, pg_relation_filenode(leaf)::bigint, pg_relation_size(leaf)]::text, true);
  return total;
end $$;

-- The sequences of a table's serial and identity columns, by the columns' numbers.
create or replace function cdc_internal.owned_sequences(source regclass) returns table (attnum smallint, sequence regclass)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select refobjsubid::smallint, seqrelid::regclass
  from pg_depend
  join pg_sequence on classid = 'pg_class'::regclass and seqrelid = objid
  where refclassid = 'pg_class'::regclass and refobjid = source and deptype in ('a', 'i')
$$;

-- By ordinal, where the table's sequences stand. TRUNCATE may restart them, and a table that replaces a dropped one has new ones.
create or replace function cdc_internal.sequence_positions(shape cdc_internal.shapes) returns jsonb
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select jsonb_strip_nulls(jsonb_object_agg(
             ordinal, case when has_sequence_privilege(sequence, 'select, usage') then pg_sequence_last_value(sequence) end))
    from unnest(shape.fields) field
    join cdc_internal.owned_sequences(shape.source) owned using (attnum));
end $$;

-- After an undo has put rows back from this commit on. A sequence that was restarted since would hand
-- out their keys again, so it goes forward to where it stood before the table was truncated or dropped.
create or replace function cdc_internal.restore_positions(targets integer[], since bytea) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  former record;
  now bigint;
begin
  for former in
    select sequence, seqincrement > 0 as rises,
           case when seqincrement > 0 then max(stood::bigint) else min(stood::bigint) end as position
    from cdc_internal.saves
    join cdc_internal.heads using (instance_id)
    cross join jsonb_each_text(positions) noted(ordinal, stood)
    join unnest(fields) field on field.ordinal = noted.ordinal::integer
    join cdc_internal.owned_sequences(source) owned on owned.attnum = field.attnum
    join pg_sequence on seqrelid = sequence
    where instance_id = any(targets) and saves.start_lsn >= since and stood::bigint between seqmin and seqmax and not seqcycle
      and has_any_column_privilege(cdc_internal.acting_role(), source, 'insert')
    group by sequence, seqincrement
  loop
    if not (select has_schema_privilege(relnamespace, 'usage') and has_sequence_privilege(oid, 'select') and has_sequence_privilege(oid, 'update')
            from pg_class where oid = former.sequence)
    then
      raise warning 'sequence % may hand out keys that are in use', former.sequence
        using hint = cdc_internal.advise_owner(former.sequence, format('select setval(%L, %s);', former.sequence, former.position));
      continue;
    end if;
    execute format('select last_value from %s', former.sequence) into now;
    perform setval(former.sequence, former.position)
    where case when former.rises then now <= former.position else now >= former.position end;
  end loop;
end $$;

-- Saves the rows of a table that is about to be truncated, or refuses that. Of several guards on one table, the first does it.
create or replace function cdc_internal.save_truncated(member regclass, guard name) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  code text;
  cause text;
  fix text;
  save bigint;
begin
  if pg_relation_size(member) > 0 then
    if coalesce(nullif(current_setting('hindsight.allow_truncate', true), '')::boolean, false) or cdc_internal.is_idle_copy()
      or guard > (select min(name) from cdc_internal.truncate_guards where leaf = member and is_armed)
      or not exists (select from cdc_internal.protected where leaf = member) and not cdc_internal.has_old_snapshot()
    then
      return;
    end if;
    select * into code, cause, fix from cdc_internal.obstacle_of_size(cdc_internal.truncated_size(member));
    if code is null then
      select * into code, cause, fix from cdc_internal.obstacle_to_saving(array[member]);
    end if;
    if code is null then
      select * into save, code, cause, fix from cdc_internal.try_to_save(member, null);
    end if;
    if code is not null then
      -- A subscription cannot take no for an answer: it would stop, and its publisher keep WAL.
      perform cdc_internal.fail(
        code, format('cannot truncate %s, as the recycle bin cannot save its rows: %s', member, cause),
        fix || case when code = '40001' then '' else
          ' Or use DELETE. To truncate it anyway, as a break in its history, first run: set hindsight.allow_truncate = on;' end,
        case when code <> '40001' then 4711 end)
      where not exists (select from pg_stat_subscription where pid = pg_backend_pid());
      return;
    elsif save is not null then
      perform cdc_internal.announce_user();
      perform cdc_internal.announce_save(save);
    end if;
  end if;
  perform cdc_internal.announce('emptied', member::oid::text);
end $$;

-- The trigger's function. Its name is fixed, as every dump of a captured table has it.
-- A definer, since a restore can leave others without a right on this schema.
create or replace function cdc_internal.refuse_truncate() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  -- Anybody can make a trigger of this function.
  if tg_op = 'TRUNCATE' and tg_when = 'BEFORE' then
    perform cdc_internal.save_truncated(tg_relid, tg_name);
  end if;
  return null;
end $$;
