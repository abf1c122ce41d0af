-- The text of each column of an instance's key, in the key's order, from a JSON object that names them.
create or replace function cdc_internal.key_values(target integer, key jsonb) returns text[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  names constant text[] := array(
    select name from cdc_internal.column_versions(target) where key_place is not null order by key_place);
  given text[];
  matches text[];
begin
  -- An instance that the caller may not know of has no columns to show.
  perform cdc_internal.require_reader(target, 'that table');
  if names = '{}' then
    perform cdc_internal.fail(
      '22023', format('%s has no key by which to follow a row', source_table), 'Read its changes with a condition instead.')
    from cdc_internal.visible_instances where instance_id = target;
  end if;
  select array_agg(value order by array_position(names, name)), array_agg(name order by array_position(names, name))
  into given, matches
  from jsonb_each_text(case jsonb_typeof(key) when 'object' then key end) typed, cdc_internal.match_name(typed.key, names) name;
  if matches is distinct from names or array_position(given, null) is not null then
    perform cdc_internal.fail(
      '22023', format('the key of %s is (%s)', source_table, array_to_string(names, ', ')),
      'Give one value for each of those columns, and no others.')
    from cdc_internal.visible_instances where instance_id = target;
  end if;
  -- A value of the wrong type fails here, where the error quotes only this statement.
  execute (select 'select ' || string_agg(format('%L::%s', given[key_place], format_type(stored_type::regtype, -1)), ', ')
           from cdc_internal.column_versions(target) where key_place is not null);
  return given;
end $$;

-- What is stored of the rows that have had a key, or else of the changes at some places: a line for each
-- column that a change set, oldest first. A place is an LSN and a seqval in one value. For a page, "most"
-- keeps the newest so many changes up to a place. The settings make each value's text exact.
create or replace function cdc_internal.history_lines(target integer, key_values text[], places bytea[], up_to bytea, most bigint)
returns table (start_lsn bytea, seqval bytea, commit_time timestamptz, xid xid8, who text, change text, column_name text,
               old_value text, new_value text, note text)
language plpgsql stable set search_path = pg_catalog, pg_temp
set jit = off set max_parallel_workers_per_gather = 0 set extra_float_digits = 3 set datestyle = 'ISO' as $$
declare
  change_table text;
  names text[];
  image text;
begin
  perform cdc_internal.require_reader(target, 'that table');
  select change_table_name, array_agg(field.name order by ordinal),
         'array[' || string_agg(cdc_internal.column_text(fields, ordinal), ', ' order by ordinal) || ']'
  into change_table, names, image
  from cdc_internal.visible_instances, unnest(fields) field
  where instance_id = target and not is_superseded
  group by change_table_name;

  -- Values that the path does not bring are looked up. For a page that is all of them, as it needs few.
  return query execute format(
    $sql$select lsn, seqval, commit_time, xid, who,
                case when old is null then 'insert' when new is null then 'delete' else 'update' end, name, old_value, new_value,
                case when is_move then 'possible move' when not is_certain then 'possibly another row' end
         from (
           select lsn, seqval, is_move, is_certain, images.*
           from (select * from (%1$s) path where $1 is null or lsn || seqval <= $1 order by lsn desc, seqval desc offset 0) path
           cross join lateral (
             select coalesce(path.old, min(%3$s) filter (where "__$operation" in (1, 3))) as old,
                    coalesce(path.new, min(%3$s) filter (where "__$operation" in (2, 4))) as new
             from %2$s
             where (path.old is null or path.new is null) and "__$start_lsn" = path.lsn and "__$seqval" = path.seqval
           ) images
           where images.old is distinct from images.new
           order by lsn desc, seqval desc
           limit $2
         ) changes
         cross join lateral (
           select commit_time, xid, cdc_internal.who(actor, db_user, db_roles, application_name) as who
           from cdc.transactions where start_lsn = lsn limit 1
         ) committed
         cross join unnest($3, old, new) with ordinality cell(name, old_value, new_value, place)
         where old_value is distinct from new_value
         order by lsn, seqval, place$sql$,
    case when places is null then cdc_internal.row_path(target, key_values, case when most is null then image else 'null::text[]' end)
         else 'select substr(place, 1, 10) as lsn, substr(place, 11) as seqval, false as is_move, true as is_certain, '
              'null::text[] as old, null::text[] as new from unnest($4) place' end,
    change_table, image)
  using up_to, most, names, places;
end $$;

-- The latest points at which an instance's rows changed without a trace in their history, for people.
create or replace function cdc_internal.latest_breaks(instance_name text, except_kind text default null) returns setof text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select reason || ' at ' || break_time
  from cdc.breaks
  where capture_instance = instance_name and kind is distinct from except_kind
  order by start_lsn desc
  limit 5
$$;

-- Checks the arguments of cdc.row_history, so that a mistake in them costs no wait, and gives its warnings.
create or replace function cdc_internal.begin_row_history(instance cdc_internal.visible_instances, key jsonb, wait boolean)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  cause text;
begin
  perform cdc_internal.key_values(instance.instance_id, key);
  perform cdc_internal.begin_reading(array[instance.name], wait);
  for cause in select cdc_internal.latest_breaks(instance.name) loop
    raise warning 'the row may have changed unseen: %', cause;
  end loop;
end $$;

-- It cannot pin its search path, since it finds the table on the caller's. So it names no operator,
-- and no function without its schema. The second statement sees what the first has waited for.
create or replace function cdc.row_history(table_name text, key jsonb, capture_instance text default null, wait boolean default true)
returns table (start_lsn bytea, seqval bytea, commit_time timestamptz, xid xid8, who text, change text, column_name text,
               old_value text, new_value text, note text)
language sql as $$
  select cdc_internal.begin_row_history(cdc_internal.choose_instance(source_schema, source_name, $3), $2, $4)
  from cdc_internal.parse_table($1, pg_catalog.current_schemas(false));

  select lines.*
  from cdc_internal.parse_table($1, pg_catalog.current_schemas(false)),
       cdc_internal.choose_instance(source_schema, source_name, $3),
       cdc_internal.history_lines(instance_id, cdc_internal.key_values(instance_id, $2), null, null, null) lines;
$$;

-- How many characters two texts have in common at their start; 0 if one is null.
create or replace function cdc_internal.first_difference(one text, other text) returns integer
language plpgsql immutable parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  same integer := 0;
  half integer;
begin
  -- Each round keeps the half with the difference, so that all rounds together read the texts twice.
  while one <> '' and other <> '' loop
    half := (least(length(one), length(other)) + 1) / 2;
    if left(one, half) collate "C" = left(other, half) then
      same := same + half;
      one := substr(one, half + 1);
      other := substr(other, half + 1);
    else
      one := left(one, half - 1);
      other := left(other, half - 1);
    end if;
  end loop;
  return same;
end $$;
