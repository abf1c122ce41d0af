-- A column's "fill" is the value that ADD COLUMN gave every row: its default as it was evaluated
-- then, or NULL. Undo and as-of give it to the rows of earlier changes too.
-- A volatile default, an identity or an expression gives each row its own value, so there is no fill.

-- The value that PostgreSQL keeps for the rows from before the column, written as capture writes values:
-- see base/routine_settings.sql.
create or replace function cdc_internal.missing_value(member regclass, column_name name) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select array_to_string(attmissingval, '') from pg_attribute where attrelid = member and attname = column_name and atthasmissing);
end $$;

-- The value of a default that is a mere literal, or else null. It is read and not evaluated, since a
-- user's expression must not run with the installer's rights.
create or replace function cdc_internal.literal_value(expression pg_node_tree, stored_type text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.convert_exactly(
           coalesce(replace(literal[1], '''''', ''''), literal[2], case when stored_type = 'boolean' then left(literal[3], 1) end),
           stored_type)
  from regexp_match(
    case when expression::text !~ '\{(?!CONST |COERCETODOMAIN |RELABELTYPE |FUNCEXPR :funcid \d{1,4} )|:funcformat [^2]'
         then pg_get_expr(expression, 0) end,
    '^(?:''((?:[^'']|'''')*)''::(?!bpchar)[^:]*|([0-9.]+)|(true|false))$') literal
$$;

-- The fill of a column that the running statement adds to a table while it rewrites that. The column's
-- default tells it, unless the statement may go on to set another.
create or replace function cdc_internal.fill_in_rewrite(
  member regclass, column_name name, statement text, out is_known boolean, out value text
)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select attidentity = '' and attgenerated = ''
           and (atthasmissing or (expression is null or literal is not null)
                and not cdc_internal.may_name(statement, attname, '"?\s*(--|/\*|set\s*(--|/\*|default\y))')),
         case when atthasmissing then cdc_internal.missing_value(member, attname) else literal end
  from pg_attribute
  join pg_type on pg_type.oid = atttypid
  left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
  cross join lateral (select coalesce(adbin, typdefaultbin)) given(expression)
  cross join cdc_internal.literal_value(expression, (cdc_internal.storage_of(atttypid, atttypmod)).stored_type) literal
  where attrelid = member and attname = column_name
$$;

-- The fill of a field that the running statement has added. All partitions have to agree on it.
create or replace function cdc_internal.fill_of(
  shape cdc_internal.shapes, field cdc_internal.field, out is_known boolean, out value text
)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  with notes as (
    select * from cdc_internal.rewrites where leaf = any(shape.leaves || shape.source) and column_name = field.source_name
  ), given(is_known, value) as (
    select is_understood, fill from notes
    union
    select true, cdc_internal.missing_value(member, field.source_name)
    from unnest(shape.leaves) member
    where member not in (select leaf from notes)
  )
  select count(*) = 1 and bool_and(is_known) and cdc_internal.has_event_triggers(), min(value) into is_known, value from given;
end $$;

-- A value's text after a cast between built-in types that cannot fail.
create or replace function cdc_internal.widen(value text, old_type text, new_type text) returns text
language plpgsql stable strict set search_path = pg_catalog, pg_temp set extra_float_digits = 3 set array_nulls = on as $$
begin
  execute format('select $1::%s::%s::text', old_type, new_type) into value using value;
  return value;
end $$;

-- Follows the fills from one shape to the next, whose breaks are recorded. A fill undergoes the casts
-- that its column does, and is lost with any other break in that column.
create or replace function cdc_internal.follow_fills(previous cdc_internal.shapes, shape cdc_internal.shapes, is_unseen boolean)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  insert into cdc_internal.fills (instance_id, ordinal, version, is_known, value)
  select shape.instance_id, field.ordinal, shape.version + 1, is_known and not is_unseen, value
  from unnest(shape.fields) field, cdc_internal.fill_of(shape, field)
  where field.id > cardinality(previous.fields) and field.ordinal not in (select ordinal from unnest(previous.fields));

  update cdc_internal.fills set is_known = false, value = null
  where instance_id = shape.instance_id and ordinal in (
    select ordinal from cdc_internal.breaks
    where instance_id = shape.instance_id and start_lsn is null and version = shape.version + 1 and not is_crossable);

  update cdc_internal.fills set value = cdc_internal.widen(value, old.stored_type, now.stored_type)
  from unnest(previous.fields) old
  join unnest(shape.fields) now on now.ordinal = old.ordinal and now.id > cardinality(previous.fields)
  where instance_id = shape.instance_id and fills.ordinal = old.ordinal and old.attnum is not null and is_known
    and cdc_internal.is_widening(old.stored_type, now.stored_type);
end $$;
