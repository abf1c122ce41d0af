-- The index that a user means by its name, or by its columns in any order.
create or replace function cdc_internal.resolve_key(source regclass, typed text) returns name
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
declare
  names constant text[] := array(select relname from pg_index join pg_class on pg_class.oid = indexrelid where indrelid = source);
  columns text[];
  found_name name;
begin
  perform cdc_internal.require_argument('key', typed);
  if cdc_internal.match_name(typed, names) is not null then
    return cdc_internal.resolve_index(source, typed);
  end if;
  columns := array(
    select cdc_internal.match_name(part, cdc_internal.column_names(source)) from unnest(cdc_internal.split_names(typed)) part);
  select relname into found_name
  from pg_index
  join pg_class on pg_class.oid = indexrelid
  cross join lateral (select array(select attname::text from pg_attribute
                                   where attrelid = source and attnum = any((indkey::smallint[])[0:indnkeyatts - 1]))) own(parts)
  where indrelid = source and indisunique and parts @> columns and parts <@ columns
  order by exists (select from cdc_internal.key_obstacle(indexrelid)), indisprimary desc, relname
  limit 1;
  if not found then
    perform cdc_internal.fail(
      '22928', format('table %s has no unique index with the name or the columns %s', source, typed),
      coalesce('Its indexes are: ' || nullif(array_to_string(names, ', '), '') || '.', 'Create one on columns that are NOT NULL.'));
  end if;
  return cdc_internal.resolve_index(source, found_name);
end $$;

-- Gives the instances of a captured table this index as their key.
create or replace function cdc_internal.set_key(named regclass, chosen name) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  target integer;
  previous cdc_internal.shapes;
  shape cdc_internal.shapes;
begin
  perform cdc_internal.lock_catalog();
  perform cdc_internal.require_alterable(array[named]);
  perform cdc_internal.lock_or_fail(named, 'share row exclusive');
  perform cdc_internal.follow(cdc_internal.instances_of(named), null, null);
  foreach target in array cdc_internal.instances_of(named) loop
    update cdc_internal.instances set chosen_index = chosen where instance_id = target and chosen_index is distinct from chosen;
    previous := cdc_internal.head_of(target);
    continue when previous.key_name = chosen;
    shape := previous;
    shape.key_index := (select index_id from cdc_internal.key_indexes(previous, false) where index_name = chosen);
    shape := cdc_internal.next_shape(shape, named);
    if shape.key = '{}' or shape.key_name <> chosen then
      perform cdc_internal.fail(
        '22943', format('index %I cannot be the key of %s, as not all of its columns are captured', chosen, named),
        'Choose another, or disable the table, which discards its history, and enable it with those columns.');
    elsif not cdc_internal.add_shape(shape) then
      perform cdc_internal.fail('40001', format('%s has just been migrated', named), 'Try again.');
    end if;
    perform cdc_internal.record_breaks(previous, shape, false);
  end loop;
  perform cdc_internal.follow(cdc_internal.instances_of(named), null, null);
end $$;

-- Warns of each of these tables that has no key, and says which key the others have if it is not the primary one.
create or replace function cdc_internal.tell_keys(sources oid[]) returns setof text
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  shape cdc_internal.shapes;
  choices text;
  problem text;
begin
  for shape in
    select heads.* from cdc_internal.heads
    where source::oid = any(sources) and (key = '{}' or not exists (select from pg_index where indexrelid = key_index and indisprimary))
    order by instance_id
  loop
    if shape.key <> '{}' then
      return next format('The key of %s is the unique index %I (%s).', shape.source, shape.key_name, (
        select string_agg(quote_ident(source_name), ', ' order by array_position(shape.key, ordinal))
        from unnest(shape.fields) where ordinal = any(shape.key) and attnum is not null));
      continue;
    end if;
    problem := format('%s has no key, so it has no net changes, and its rows are told apart by all their values', shape.source);
    select string_agg(quote_ident(index_name), ' or ' order by index_name) into choices
    from cdc_internal.key_indexes(shape, false)
    where array_position(key, null) is null;
    if choices is null then
      raise warning '%', problem using hint = 'For a key, add a primary key that is not deferrable, on captured columns.';
    else
      raise warning '%', problem using hint = format('Choose the index %s as its key.', choices), constraint = 'remedy:choose_key';
    end if;
  end loop;
end $$;
