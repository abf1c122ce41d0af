-- Whether a row of a change table only marks that the history of its key was erased. Such a marker
-- is a delete whose mask has no bit set. Every real change has at least one.
create or replace function cdc.is_forgotten(update_mask bytea) returns boolean
language sql immutable parallel safe
return bit_count(update_mask) = 0;

-- Creates a view, or renames and appends columns in place, which users' own views on it survive.
create or replace function cdc_internal.define_view(view_name text, names name[], query text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  rename text;
begin
  -- In two passes, since columns can trade names.
  for rename in
    select format('alter view %s rename column %I to %I', view_name, old_name, new_name)
    from pg_attribute
    cross join lateral (values (1, attname, ('__$moving' || attnum)::name),
                               (2, ('__$moving' || attnum)::name, names[attnum])) passes(pass, old_name, new_name)
    where attrelid = to_regclass(view_name) and attname <> names[attnum]
    order by pass
  loop
    execute rename;
  end loop;
  execute format('create or replace view %s (%s) with (security_barrier) as %s', view_name,
                 (select string_agg(quote_ident(name), ', ') from unnest(names) name), query);
  perform cdc_internal.make_private(view_name::regclass);
end $$;

-- An expression for a field's value in another type, or null where that would not be exact.
-- The common widenings and their reverses need no trial conversion.
create or replace function cdc_internal.conversion(field cdc_internal.field, target_type text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  with kinds as (
    select field.stored_type ~ '^(text|character varying(\(\d+\))?)$' as is_string,
           field.stored_type in ('smallint', 'integer', 'bigint') as is_whole,
           field.stored_type ~ '^numeric(\(.*\))?$' as is_decimal,
           regexp_match(target_type, '^numeric\((\d+),(-?\d+)\)$')::integer[] as digits
  )
  select format(
    case
      when field.stored_type = target_type
        or is_string and target_type in ('text', 'character varying')
        or is_whole and target_type in ('bigint', 'numeric')
        or is_decimal and target_type = 'numeric' then '%1$s::%2$s'
      when (is_decimal or is_whole) and digits is not null
        then format('case when %%1$s::numeric = ''NaN'' or %%1$s = round(%%1$s::numeric, %s) and abs(%%1$s::numeric) < 1e%s '
                    'then %%1$s::%%2$s end', digits[2], digits[1] - digits[2])
      when is_string and target_type ~ '^character varying\(\d+\)$'
        then 'case when length(%1$s) <= ' || substring(target_type from '\d+') || ' then %1$s::%2$s end'
      when is_whole and target_type = 'integer'
        then 'case when %1$s between -2147483648 and 2147483647 then %1$s::%2$s end'
      else 'cdc_internal.convert_exactly(%1$s, %2$L)::%2$s'
    end, 'c' || field.id, target_type)
  from kinds
$$;

-- The casts that lead from a field to a later one of its column, if each of them widens it; or else null.
-- By way of numeric(6,2), an integer has gained two places that a direct cast would not give it.
create or replace function cdc_internal.widening(field cdc_internal.field, later cdc_internal.field, fields cdc_internal.field[])
returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select 'c' || field.id || string_agg('::' || stored_type, '' order by id)
  from (select id, stored_type, lag(stored_type, 1, field.stored_type) over (order by id) as former_type
        from unnest(fields)
        where ordinal = field.ordinal and id > field.id and id <= later.id) steps
  having bool_and(cdc_internal.is_widening(former_type, stored_type))
$$;

-- What readers see of a field: its own values, and those that the same column had in its other types.
create or replace function cdc_internal.field_expression(field cdc_internal.field, fields cdc_internal.field[])
returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select coalesce(
      'coalesce(c' || field.id || ', '
        || string_agg('(' || coalesce(cdc_internal.widening(other, field, fields), cdc_internal.conversion(other, field.stored_type))
                        || ')' || field.collate_clause, ', ' order by other.id)
        || ')::' || field.stored_type || field.collate_clause,
      'c' || field.id)
    from unnest(fields) other
    where other.ordinal = field.ordinal and other.id <> field.id);
end $$;

-- Each has the type of its stored column, which never changes.
create or replace function cdc_internal.shown_fields(shape cdc_internal.shapes)
returns table (id integer, name name, expression text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  return query
    select id, name,
           case when shape.money_layouts is null and source_type::oid < 16384 and count(*) over (partition by ordinal) = 1 then 'c' || id
                else format('(%s)::%s', cdc_internal.in_readers_locale(cdc_internal.field_expression(field, shape.fields), field, shape),
                            (select format_type(atttypid, atttypmod) from pg_attribute
                             where attrelid = to_regclass('cdc_history.changes_' || shape.instance_id) and attname = 'c' || id)) end
    from unnest(shape.fields) field
    order by id;
end $$;

-- The planner cannot see an order through a barrier unless the view states it. The gate is a subquery,
-- so that it runs once for all segments.
create or replace function cdc_internal.gated_query(instance cdc_internal.instances, expressions text, further_gate text)
returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select format(
      'select %s from cdc_history.changes_%s where (select cdc_internal.require_reader(%2$s, %L)%s) order by start_lsn, seqval, operation',
      expressions, instance.instance_id, instance.name, further_gate));
end $$;

create or replace function cdc_internal.build_storage(instance cdc_internal.instances, shape cdc_internal.shapes)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  storage constant text := 'cdc_history.changes_' || instance.instance_id;
  row_key constant text := format('changes_%s_row_key', instance.instance_id);
  place constant text := coalesce('tablespace ' || quote_ident(instance.tablespace_name), '');
  key_columns constant smallint[] := array(
    select field.id + 4
    from unnest(shape.key) with ordinality part(ordinal, place)
    join unnest(shape.fields) field on field.ordinal = part.ordinal and not field.is_superseded
    order by part.place);
  additions constant text[] := array(
    select format('c%s %s%s', id, cdc_internal.without_limit(stored_type), collate_clause)
    from unnest(shape.fields)
    where id + 4 > coalesce((select relnatts from pg_class where oid = to_regclass(storage)), 0)
    order by id);
begin
  if to_regclass(storage) is null then
    execute format(
      'create table %s (start_lsn bytea not null, seqval bytea not null, operation integer not null, '
      'update_mask bytea not null, %s, primary key (start_lsn, seqval, operation) '
      'with (fillfactor = 100, deduplicate_items = off) %s) %s',
      storage, array_to_string(additions, ', '), coalesce('using index ' || nullif(place, ''), ''), place);
  elsif additions <> '{}' then
    execute format('alter table %s add column %s', storage, array_to_string(additions, ', add column '));
  end if;
  -- The rights on a dropped table's history cannot be worked out again.
  perform cdc_internal.make_private(segment) from pg_class, cdc_internal.segments_of(instance.instance_id) where oid = shape.source;
  execute format('grant insert on %s to hindsight_service',
                 (select string_agg(segment::text, ', ') from cdc_internal.segments_of(instance.instance_id)));
  perform cdc_internal.align_backup_rights(array[instance.instance_id]);

  if (select indkey::text from pg_index where indexrelid = to_regclass('cdc_history.' || row_key))
     <> array_to_string(key_columns, ' ')
  then
    execute format('drop index cdc_history.%I', row_key);
  end if;
  -- The key alone, so that whatever fits into the source's index fits into this one. From before it
  -- was the key, a column of varying length may hold values that fit into neither.
  if key_columns <> '{}' and to_regclass('cdc_history.' || row_key) is null then
    execute format(
      'create index %I on %s (%s) %s %s', row_key, storage,
      (select string_agg('c' || number - 4, ', ') from unnest(key_columns) number), place,
      (select format('where start_lsn > %L', shape.start_lsn) from pg_attribute
       where shape.version > 1 and attrelid = storage::regclass and attnum = any(key_columns) and attlen < 0
       limit 1));
  end if;
  perform cdc_internal.index_segment(instance, segment) from cdc_internal.segments_of(instance.instance_id) where number > 0;
end $$;

-- Makes the storage, the gated view of it and the query functions fit the shape.
create or replace function cdc_internal.build(shape cdc_internal.shapes) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  instance cdc_internal.instances;
  view_name text;
  names name[];
  expressions text;
begin
  update cdc_internal.instances
  set built_version = shape.version,
      initial_fields = case when shape.version = 1 then cardinality(shape.fields) else initial_fields end
  where instance_id = shape.instance_id
  returning * into strict instance;
  view_name := cdc_internal.change_table_name(instance.name);
  perform cdc_internal.build_storage(instance, shape);

  select array_agg(name order by place), string_agg(expression, ', ' order by place)
  into names, expressions
  from (
    values (-4.0, '__$start_lsn'::name, 'start_lsn'),
           (-3, '__$end_lsn', 'null::bytea'),
           (-2, '__$seqval', 'seqval'),
           (-1, '__$operation', 'operation'),
           (0, '__$update_mask', 'update_mask'),
           (instance.initial_fields + 0.5, '__$command_id',
            $e$('x' || encode(substr(seqval, 7), 'hex'))::bit(32)::integer$e$)
    union all
    select * from cdc_internal.shown_fields(shape)
  ) columns(place, name, expression);

  perform cdc_internal.define_view(view_name, names, cdc_internal.gated_query(
    instance, expressions, format(' and cdc_internal.require_stored(%s, null)', instance.instance_id)));
  execute format('grant select on %s to public', view_name);
  update cdc_internal.instances set change_table = view_name::regclass
  where instance_id = shape.instance_id
  returning * into instance;

  perform cdc_internal.build_all_changes(instance, shape);
  if cdc_internal.net_key(instance.instance_id) is not null then
    perform cdc_internal.build_net_changes(instance, shape);
  end if;
end $$;
