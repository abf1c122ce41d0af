-- The captured columns of an instance, for every reader of its history.
--
-- A column keeps its ordinal through renames and changes of type. Each type that it has had is a
-- "version", with a column of its own in the change table.
--   versions: those columns, newest first and quoted for SQL. version_types has their types.
--   source_cast: put after a stored value, it makes that compare as the table's own values do.
--   is_loose: whether different texts can then be equal, as under a case-insensitive collation.
--   equality: the operator that then compares them. That of citext may not be on the search path.
--   is_known: whether the table still has the column, and the log gives its values.
create or replace function cdc_internal.column_versions(target integer)
returns table (name name, source_name name, source_cast text, is_loose boolean, key_place integer, is_known boolean,
               versions text[], ordinal integer, stored_type text, version_types text[], equality text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.require_reader(instance_id, name) from cdc_internal.visible_instances where instance_id = target;
  select field.name, field.source_name,
         '::' || format_type(bare.base, bare.typmod) || coalesce(' collate ' || pg_collation.oid::regcollation, ''),
         not coalesce(collisdeterministic, true) or citext.oid is not null,
         array_position(key, field.ordinal),
         field.attnum is not null and (not field.is_generated or cdc_internal.logs_generated_columns()),
         array(select quote_ident(version.name) from unnest(fields) version where version.ordinal = field.ordinal order by id desc),
         field.ordinal, field.stored_type,
         array(select version.stored_type from unnest(fields) version where version.ordinal = field.ordinal order by id desc),
         coalesce('operator(' || citext.typnamespace::regnamespace || '.=)', '=')
  from cdc_internal.visible_instances
  cross join unnest(fields) field
  -- Nothing watches a type that the table no longer uses. It may be gone, or have lost labels that history has.
  left join pg_type own on own.oid = field.source_type and (source is not null and field.attnum is not null or own.typtype = 'b' and own.typelem = 0)
  cross join cdc_internal.strip_domains(
    coalesce(own.oid, field.stored_type::regtype),
    case when own.oid is not null or field.source_type::oid = field.stored_type::regtype then field.source_typmod else -1 end) bare
  left join pg_type citext on citext.oid = bare.base and citext.typname = 'citext'
  left join pg_attribute now on attrelid = source and now.attnum = field.attnum
  left join pg_collation on pg_collation.oid = attcollation
  where instance_id = target and not field.is_superseded
  order by field.ordinal;
$$;

-- The ordinals of the columns that the table had at a commit, and their names then.
create or replace function cdc_internal.columns_at(target integer, lsn bytea) returns table (ordinal integer, source_name name)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select ordinal, field.source_name
  from (select fields from cdc_internal.shapes where instance_id = target and start_lsn <= lsn order by version desc limit 1) shape,
       unnest(fields) field
  where attnum is not null
$$;
