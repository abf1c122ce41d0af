-- The source's columns, and how each would be stored.
create or replace function cdc_internal.source_columns(source regclass)
returns table (attnum smallint, name name, source_type regtype, source_typmod integer, type_name text,
               stored_type text, collate_clause text, is_generated boolean, layouts text[],
               is_binary boolean, is_sendable boolean, watched oid[])
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  return query
    select attnum, attname, atttypid::regtype, atttypmod, format_type(atttypid, atttypmod), storage.stored_type,
           case when (select typcollation from pg_type where oid = storage.stored_type::regtype) = 0 then ''
                else format(' collate pg_catalog.%I', coalesce(collname, 'default')) end,
           attgenerated <> '', storage.layouts, storage.is_binary, storage.is_sendable, storage.watched
    from pg_attribute
    cross join cdc_internal.storage_of(atttypid, atttypmod) storage
    left join pg_collation on pg_collation.oid = attcollation and pg_collation.oid < 16384
    where attrelid = source and attnum > 0 and not attisdropped;
end $$;

-- Whether a field can go on holding its column's values in this new type. One from schema version 1 has its limit in
-- the change table. And the scale of a numeric has to stay on record if the column's earlier types were cast to it.
create or replace function cdc_internal.widens_in_place(shape cdc_internal.shapes, field_id integer, new_type text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.is_roomier(stored_type, new_type)
     and not exists (select from pg_attribute
                     where attrelid = to_regclass('cdc_history.changes_' || shape.instance_id) and attname = 'c' || id and atttypmod <> -1)
     and not (new_type ~ '^numeric[^(]*$' and exists (select from unnest(shape.fields) other where other.ordinal = field.ordinal and other.id <> field.id))
  from unnest(shape.fields) field
  where id = field_id
$$;

-- Carries the fields over to the source as it is now. Columns are followed by number, or by name
-- when a new table takes a dropped one's place. One that an undo brings back takes up its old field.
-- Fields are only ever added.
create or replace function cdc_internal.next_fields(
  previous cdc_internal.shapes, source regclass, excluded_attnums smallint[], follows_names boolean
) returns cdc_internal.field[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    with old as (
      select * from unnest(previous.fields)
    ), matched as (
      select now.*, old.id as old_id, old.ordinal as old_ordinal, old.name as old_name,
             old.collate_clause as old_collation,
             case when old.id is null then false when old.stored_type = now.stored_type then true
                  else cdc_internal.widens_in_place(previous, old.id, now.stored_type) end as is_kept
      from cdc_internal.source_columns(source) now
      left join old kept
        on kept.attnum is not null
       and case when previous.source is null then kept.source_name else kept.attnum::text::name end
         = case when previous.source is null then now.name else now.attnum::text::name end
      left join old on old.id = coalesce(kept.id, cdc_internal.returning_field(previous, now.name, now.stored_type))
      where now.attnum <> all(excluded_attnums)
    ), live as (
      select case when is_kept then old_id
                  else cardinality(previous.fields) + count(*) filter (where not is_kept) over earlier end as id,
             coalesce(old_ordinal,
                      (select coalesce(max(ordinal), 0) from old) + count(*) filter (where old_id is null) over earlier
             ) as ordinal,
             case when follows_names or old_id is null or previous.source is null then name else old_name end as name,
             false as is_superseded, attnum, name as source_name, source_type, source_typmod, type_name, stored_type,
             case when is_kept then old_collation else collate_clause end as collate_clause, is_generated, layouts
      from matched
      window earlier as (order by attnum)
    ), retired as (
      select id, ordinal,
             -- It steps aside when it is retyped, or when another column takes its name.
             case when name not like '\_\_$%' and (ordinal in (select ordinal from live) or name in (select name from live))
                  then format('__$old%s_%s', id, name)::name else name end,
             is_superseded or ordinal in (select ordinal from live), null::smallint, source_name, source_type,
             source_typmod, type_name, stored_type, collate_clause, is_generated, layouts
      from old
      where id not in (select id from live)
    )
    select array(
      select row(field.*)::cdc_internal.field
      from (select * from live union all select * from retired) field
      order by id));
end $$;

create or replace function cdc_internal.require_storable(shape cdc_internal.shapes) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  reserved constant name :=
    (select min(source_name) from unnest(shape.fields) where attnum is not null and source_name like '\_\_$%');
  -- A value of varying length can shrink to 24 bytes, by TOAST. A row that overflowed its page
  -- would stop capture for good, so the worst case counts.
  width constant bigint := (
    select sum(case when typlen < 0 then 24 else typlen end
               + case when typlen < 0 then 3 when typalign = 'd' and before % 8 <> 0 then 7
                      when typalign = 'i' and before % 4 <> 0 then 3 when typalign = 's' and before % 2 <> 0 then 1
                      else 0 end)
    from (select typlen, typalign, lag(case when typalign = 'c' then 1 else typlen end, 1, 1) over (order by id) as before
          from unnest(shape.fields)
          cross join lateral (select typlen, typalign from pg_type where oid = stored_type::regtype offset 0) type
          where attnum is not null) columns);
begin
  if reserved is not null then
    perform cdc_internal.fail(
      '22975', format('cannot capture column %I of %s: names that start with __$ are reserved', reserved, shape.source),
      'Rename the column, or leave it out.');
  elsif cardinality(shape.fields) > 1590 or width > 7800 then
    perform cdc_internal.fail(
      '22925', format('cannot capture %s: with so many columns a change might not fit into a page', shape.source),
      'Leave some columns out, or spread them over two instances with column lists.');
  end if;
end $$;

-- The shape that follows the previous one, given the source as it is now.
create or replace function cdc_internal.next_shape(previous cdc_internal.shapes, current_source regclass)
returns cdc_internal.shapes
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  instance cdc_internal.instances;
  shape cdc_internal.shapes := previous;
  members constant oid[] := cdc_internal.tree(current_source);
  -- Nearly all tables have only these, and are spared the planning of what the others need.
  has_plain_types constant boolean := not exists (
    select from pg_attribute
    where attrelid = current_source and attnum > 0 and not attisdropped and not cdc_internal.is_plain_type(atttypid));
  kind "char";
begin
  select * into strict instance from cdc_internal.instances where instance_id = previous.instance_id;
  shape.source := current_source;
  shape.home := cdc_internal.home();
  shape.leaves := cdc_internal.leaves_of(current_source);
  select nspname, relname, pg_get_userbyid(relowner), array[pg_class.oid, relnamespace], relkind
  into shape.source_schema, shape.source_name, shape.source_owner, shape.watched, kind
  from pg_class
  join pg_namespace on pg_namespace.oid = relnamespace
  where pg_class.oid = current_source;

  -- An excluded column stays out under any name, and so does any column that takes its name.
  shape.excluded_attnums := array(
    select attnum from pg_attribute
    where attrelid = current_source and attnum > 0 and not attisdropped
      and (attnum = any(previous.excluded_attnums)
           or attname = any(instance.excluded_names) or lower(attname::text collate "default") = any(instance.excluded_spellings)
           or not instance.follows_columns and previous.source is not null
              and attnum not in (select field.attnum from unnest(previous.fields) field where field.attnum is not null)
              and cdc_internal.returning_field(previous, attname, (cdc_internal.storage_of(atttypid, atttypmod)).stored_type) is null)
    order by attnum);
  shape.excluded_columns := array(
    select attname from pg_attribute where attrelid = current_source and attnum = any(shape.excluded_attnums) order by attnum);
  shape.logged_columns := array(
    select attname from pg_attribute
    where attrelid = current_source and attnum > 0 and not attisdropped and (attgenerated = '' or cdc_internal.logs_generated_columns())
    order by attnum);
  shape.fields := cdc_internal.next_fields(previous, current_source, shape.excluded_attnums, instance.follows_columns);
  shape.partitioning := case when kind = 'p' then cdc_internal.partitioning_ordinals(current_source, shape.fields) else '{}' end;
  if not has_plain_types or previous.money_layouts is not null then
    shape.money_layouts := (
      select jsonb_object_agg(id, layout)
      from unnest(shape.fields),
           coalesce(case when attnum is null then previous.money_layouts -> id::text end,
                    case when stored_type = 'text' and source_type::oid >= 16384 then cdc_internal.money_layout(source_type) end,
                    previous.money_layouts -> id::text) layout
      where layout is not null);
  end if;

  select * into shape.key_index, shape.key_name, shape.key from cdc_internal.next_key(instance, previous, shape);
  if shape.key is null or array_position(shape.key, null) is not null then
    shape.key := '{}';
  end if;

  shape.needs_text := false;
  if not has_plain_types then
    with columns as (
      select storage.*, attnum <> all(shape.excluded_attnums) as is_captured
      from pg_attribute, cdc_internal.storage_of(atttypid, atttypmod) storage
      where attrelid = current_source and attnum > 0 and not attisdropped and not cdc_internal.is_plain_type(atttypid)
    )
    select exists (select from columns where not is_sendable or is_captured and not is_binary),
           shape.watched || array(select unnest(watched) from columns)
    into shape.needs_text, shape.watched;
  end if;
  shape.watched := array(
    select distinct unnest(
      shape.watched || members || array_remove(array[shape.key_index], null)
        || array(select trigger_id from cdc_internal.truncate_guards where leaf::oid = any(shape.leaves::oid[]))
        || array(select trigger_id from cdc_internal.witnesses where member::oid = any(members)))
    order by 1);
  perform cdc_internal.require_storable(shape);
  return shape;
end $$;

-- The new names of a shape's excluded columns, but for one that the running statement gave in plain sight.
create or replace function cdc_internal.usurped_names(shape cdc_internal.shapes, is_unseen boolean) returns name[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return array(
    select attname from pg_attribute
    where attrelid = shape.source and attnum = any(shape.excluded_attnums) and attname <> all(shape.excluded_columns)
      and (is_unseen or age(xmin) > 0));
end $$;

-- Stores the shape as the next version and tells capture. False if another transaction got there first.
create or replace function cdc_internal.add_shape(shape cdc_internal.shapes) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  shape.version := shape.version + 1;
  shape.start_lsn := null;
  insert into cdc_internal.shapes select (shape).* on conflict do nothing;
  if not found then
    return false;
  end if;
  perform cdc_internal.announce('shape', format('%s %s', shape.instance_id, shape.version));
  return true;
end $$;

-- The key that the net changes function groups by: the last one that the change table has seen.
create or replace function cdc_internal.net_key(target integer) returns integer[]
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select key
    from cdc_internal.instances
    join cdc_internal.shapes using (instance_id)
    where instance_id = target and version <= built_version and key <> '{}' and wants_net_changes is not false
    order by version desc
    limit 1);
end $$;

create or replace function cdc_internal.key_at(target integer, lsn bytea) returns integer[]
language sql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
  select key from cdc_internal.shapes where instance_id = target and start_lsn <= lsn order by version desc limit 1
$$;
