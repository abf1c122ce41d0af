create or replace function cdc_internal.resolve_columns(source regclass, list text) returns text[]
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
declare
  columns constant text[] := cdc_internal.column_names(source);
  typed text;
  resolved text[] := '{}';
begin
  foreach typed in array cdc_internal.split_names(list) loop
    resolved := resolved || cdc_internal.match_name(typed, columns);
    if resolved[cardinality(resolved)] is null then
      perform cdc_internal.fail(
        '22930', format('table %s has no column %s', source, typed),
        format('Its columns are: %s.', array_to_string(columns, ', ')));
    end if;
  end loop;
  return resolved;
end $$;

create or replace function cdc_internal.resolve_index(source regclass, typed text) returns name
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
declare
  chosen record;
begin
  with indexes as (
    select indexrelid, relname from pg_index join pg_class on pg_class.oid = indexrelid where indrelid = source
  )
  select * into chosen
  from indexes
  where relname = (select cdc_internal.match_name(typed, array_agg(relname)::text[]) from indexes);
  if not found then
    perform cdc_internal.fail(
      '22928', format('table %s has no index %s', source, typed), 'Name one of its unique indexes.');
  end if;
  perform cdc_internal.fail(
    code, format('index %I cannot identify the rows of %s: it %s', chosen.relname, source, cause),
    'Name a plain unique index on columns that are NOT NULL.')
  from cdc_internal.key_obstacle(chosen.indexrelid);
  return chosen.relname;
end $$;

-- Roles belong to the whole server, so a missing one is made with the caller's own rights.
create or replace function cdc_internal.resolve_gate(typed text) returns name
language plpgsql strict set search_path = pg_catalog, pg_temp as $$
declare
  name text := (select cdc_internal.match_name(typed, array_agg(rolname)::text[]) from pg_roles);
begin
  if typed !~ '\S' then
    perform cdc_internal.fail('22907', 'role_name is empty', 'Name a role, or pass null for no gating role.');
  elsif name is null then
    name := btrim(typed);
    execute format('create role %I nologin', name);
  end if;
  return name;
exception
  when reserved_name then
    perform cdc_internal.fail(
      '22938', format('role name %s is reserved', name), 'Choose another, or pass null for no gating role.');
  when insufficient_privilege then
    perform cdc_internal.fail(
      '42501', format('the gating role %I does not exist, and role %I may not create roles', name, current_user),
      format('Have an administrator run: create role %I;', name));
end $$;

create or replace function cdc_internal.resolve_tablespace(typed text) returns name
language plpgsql stable strict set search_path = pg_catalog, pg_temp as $$
declare
  name constant text := (select cdc_internal.match_name(typed, array_agg(spcname)::text[]) from pg_tablespace);
begin
  if name is null and cdc_internal.match_name(typed, '{PRIMARY}') is not null then
    return null;
  elsif name is null then
    perform cdc_internal.fail(
      '22973', format('tablespace %s does not exist', typed), 'Name an existing one, or ''PRIMARY'' for the default.');
  end if;
  perform cdc_internal.fail(
    '42501', format('role %I may not create tables in tablespace %I', who, name),
    cdc_internal.advice(format('grant create on tablespace %I to %I;', name, who),
                        has_tablespace_privilege(name, 'create with grant option')))
  from unnest(array[current_user, cdc_internal.installer()]) who
  where not has_tablespace_privilege(who, name, 'create');
  return name;
end $$;

-- The instance of a dropped table that once had this table's name, which it then continues.
-- The new owner decides who reads the old history too, so it must have the rights of the last one.
create or replace function cdc_internal.orphan(instance_name text, new_source regclass) returns integer
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (select from cdc_internal.shapes where source_name = (select relname from pg_class where oid = new_source)) then
    return null;
  end if;
  return (
    select instance_id
    from cdc_internal.instances
    join cdc_internal.heads using (instance_id)
    join pg_class on pg_class.oid = new_source
    where source is null and lower(name) = lower(instance_name)
      and cdc_internal.is_within(pg_get_userbyid(relowner), source_owner)
      and exists (select from cdc_internal.shapes earlier
                  where earlier.instance_id = instances.instance_id and earlier.source_name = relname
                    and to_regnamespace(quote_ident(earlier.source_schema)) = relnamespace));
end $$;

-- Registers the instance, and returns the shape that its first real one follows.
create or replace function cdc_internal.register(wanted cdc_internal.instances, new_source regclass)
returns cdc_internal.shapes
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  previous cdc_internal.shapes;
  kept cdc_internal.instances;
  merged cdc_internal.instances;
begin
  if length(wanted.name) > 100 then
    perform cdc_internal.fail(
      '22927', format('the instance name %s has more than 100 characters', wanted.name),
      'Pass a shorter capture_instance.');
  elsif cardinality(cdc_internal.instances_of(new_source)) >= 2 then
    perform cdc_internal.fail(
      '22962', format('table %s already has two capture instances', new_source), 'Disable one of them first.');
  end if;

  previous := cdc_internal.head_of(cdc_internal.orphan(wanted.name, new_source));
  if previous.version is not null then
    -- The old history is still here, so its gate, its exclusions and its having a list stay.
    select * into kept from cdc_internal.instances where instance_id = previous.instance_id;
    merged := kept;
    merged.wants_net_changes := case when kept.wants_net_changes is false then wanted.wants_net_changes else kept.wants_net_changes end;
    merged.gate := coalesce(wanted.gate, kept.gate);
    merged.chosen_index := wanted.chosen_index;
    merged.picks_key := wanted.picks_key;
    merged.follows_columns := kept.follows_columns and wanted.follows_columns;
    merged.excluded_names := kept.excluded_names || array(select unnest(wanted.excluded_names) except select unnest(kept.excluded_names));
    merged.excluded_spellings :=
      kept.excluded_spellings || array(select unnest(wanted.excluded_spellings) except select unnest(kept.excluded_spellings));
    merged.partition_switch := wanted.partition_switch;
    merged.is_ruled := kept.is_ruled and wanted.is_ruled;
    -- Capture updates this row too, and should not have to wait for a migration that changes nothing in it.
    update cdc_internal.instances
    set (wants_net_changes, gate, chosen_index, picks_key, follows_columns, excluded_names, excluded_spellings, partition_switch, is_ruled)
      = (merged.wants_net_changes, merged.gate, merged.chosen_index, merged.picks_key, merged.follows_columns, merged.excluded_names,
         merged.excluded_spellings, merged.partition_switch, merged.is_ruled)
    where instance_id = previous.instance_id and merged::text <> kept::text;
    insert into cdc_internal.breaks (instance_id, version, kind, reason)
    values (previous.instance_id, previous.version + 1, 'replacement', 'a new table took the place of the dropped one');
    perform cdc_internal.note_successor(previous.instance_id, previous.version + 1, new_source);
    delete from cdc_internal.fills where instance_id = previous.instance_id;
    return previous;
  elsif not cdc_internal.name_is_free(wanted.name) then
    perform cdc_internal.fail(
      '22926', format('the instance name %s is taken', wanted.name),
      'Pass another capture_instance. Only the first 40 bytes tell names apart, whatever their letter case.');
  end if;

  insert into cdc_internal.instances
    (name, wants_net_changes, gate, chosen_index, follows_columns, excluded_names, tablespace_name, partition_switch,
     is_ruled, excluded_spellings, starts_with_table, picks_key)
  values (wanted.name, wanted.wants_net_changes, wanted.gate, wanted.chosen_index, wanted.follows_columns,
          wanted.excluded_names, wanted.tablespace_name, wanted.partition_switch,
          wanted.is_ruled, coalesce(wanted.excluded_spellings, '{}'), wanted.starts_with_table is true, wanted.picks_key)
  returning instance_id, 0, '{}' into previous.instance_id, previous.version, previous.fields;
  perform cdc_internal.adopt_retention(previous.instance_id, new_source);
  return previous;
end $$;

create or replace function cdc_internal.enable_table(
  new_source regclass, wanted cdc_internal.instances, listed_names text[]
) returns void
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  shape cdc_internal.shapes;
begin
  perform cdc_internal.lock_catalog();
  perform cdc_internal.require_enabled();
  perform cdc_internal.require_no_gap();
  perform cdc_internal.require_capturable(new_source);
  perform cdc_internal.require_alterable(array[new_source]);
  -- Writers must be out even if nothing is altered: half of an open transaction would be captured.
  perform cdc_internal.lock_or_fail(new_source, (
    select case when bool_and(relreplident = 'f') then 'share row exclusive' else 'access exclusive' end
    from pg_class where oid = any(cdc_internal.leaves_of(new_source)::oid[])));
  perform cdc_internal.require_capturable(new_source);

  wanted.is_ruled := wanted.is_ruled is true;
  wanted.picks_key := wanted.picks_key is true;
  if not wanted.is_ruled and exists (select from cdc_internal.rules) then
    if cdc_internal.take_from_rule(new_source, wanted, listed_names) then
      perform cdc_internal.end_own_ddl(note);
      return;
    end if;
    perform cdc_internal.opt_in(new_source);
    select excluded_columns into wanted.excluded_spellings
    from cdc_internal.ruled_tables
    join cdc_internal.rules using (schema_name)
    where member = new_source and listed_names is null;
  end if;
  delete from cdc_internal.candidates where source = new_source;
  if not exists (select from cdc_internal.instances) then
    perform cdc_internal.create_job('capture'), cdc_internal.create_job('cleanup');
  end if;
  shape := cdc_internal.register(wanted, new_source);
  perform cdc_internal.protect(cdc_internal.leaves_of(new_source));
  if cdc_internal.instances_of(new_source) = '{}' then
    execute format('alter publication hindsight add table only %s', new_source);
  end if;
  perform cdc_internal.make_spare(shape.instance_id, new_source);

  if listed_names is null and not (select follows_columns from cdc_internal.instances where instance_id = shape.instance_id) then
    listed_names := array(select source_name from unnest(shape.fields) where attnum is not null);
  end if;
  shape.excluded_attnums := array(
    select attnum from pg_attribute where attrelid = new_source and attname <> all(listed_names));
  shape := cdc_internal.next_shape(shape, new_source);
  if not exists (select from unnest(shape.fields) where attnum is not null) then
    perform cdc_internal.fail(
      '22942', format('no column of %s is left to capture', new_source), 'Capture at least one column.');
  elsif wanted.is_ruled then
    -- The key may come with a later statement, and the table is better captured without net changes than not at all.
    null;
  elsif shape.key = '{}' and shape.key_index is not null and wanted.wants_net_changes is not false then
    perform cdc_internal.fail(
      '22943', format('net changes of %s need every column of its key %I', new_source, shape.key_name),
      'Capture those columns, or in SQL pass supports_net_changes => false.');
  elsif shape.key = '{}' and wanted.wants_net_changes then
    perform cdc_internal.fail(
      '22939', format('net changes of %s need a key, and it has no primary key that is checked at once', new_source),
      'Add one that is not deferrable, pass a unique index as index_name, or pass supports_net_changes => false.');
  end if;

  perform cdc_internal.add_shape(shape);
  -- Lets a migration whose snapshot is older find out that it cannot see this instance. A rule's
  -- instance is its table's only one, so migrations of other tables need not fail for it.
  update cdc_internal.installation set singleton = true where singleton and not wanted.is_ruled;
  if shape.version = 0 then
    perform cdc_internal.build(shapes) from cdc_internal.shapes where instance_id = shape.instance_id;
    perform cdc_internal.align_sightings(shape.instance_id), cdc_internal.define_as_of(shape.instance_id);
  else
    -- A continued history goes on recording users if it did.
    perform cdc_internal.follow(array[shape.instance_id], null, null);
  end if;
  perform cdc_internal.end_own_ddl(note);
end $$;

create or replace function cdc_internal.warn_of_costs(source regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  leaves constant oid[] := cdc_internal.leaves_of(source);
begin
  if exists (select from pg_class where oid = any(leaves) and pg_relation_size(reltoastrelid) > 1e6) then
    raise warning '% holds large values, and every update will now log them, changed or not', source
      using hint = 'If its rows are updated often, move those values to a table of their own.';
  end if;
  if not cdc_internal.logs_generated_columns()
    and exists (select from pg_attribute where attrelid = source and attgenerated <> '' and not attisdropped)
  then
    raise warning 'the generated columns of % will be null in its history', source
      using hint = 'PostgreSQL logs them from version 18 on.';
  end if;
end $$;

-- Unlike SQL Server's procedure, this finds a free name, and a key among the unique indexes.
create or replace function cdc_internal.enable_with_defaults(schema_name text, table_name text, key text, excluded_list text)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source constant regclass := cdc_internal.require_table(schema_name, table_name);
  wanted cdc_internal.instances;
begin
  wanted.name := cdc_internal.free_name(schema_name, table_name);
  wanted.partition_switch := true;
  wanted.follows_columns := true;
  wanted.picks_key := true;
  wanted.chosen_index := cdc_internal.resolve_key(source, key);
  wanted.excluded_names := cdc_internal.resolve_columns(source, excluded_list);
  perform cdc_internal.enable_table(source, wanted, null);
  perform cdc_internal.warn_of_costs(source), cdc_internal.warn_of_standstill();
end $$;

create or replace procedure sys.sp_cdc_enable_table(
  source_schema text,
  source_name text,
  capture_instance text default null,
  supports_net_changes boolean default null,
  role_name text default null,
  index_name text default null,
  captured_column_list text default null,
  filegroup_name text default null,
  allow_partition_switch boolean default true,
  excluded_column_list text default null
)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source regclass;
  wanted cdc_internal.instances;
begin
  perform cdc_internal.require_owner();
  perform cdc_internal.require_enabled();
  source := cdc_internal.require_table(source_schema, source_name);
  select coalesce(btrim(capture_instance), nspname || '_' || relname),
         relkind <> 'p' or allow_partition_switch is not false
  into wanted.name, wanted.partition_switch
  from pg_class
  join pg_namespace on pg_namespace.oid = relnamespace
  where pg_class.oid = source;
  perform cdc_internal.require_argument('capture_instance', wanted.name);

  wanted.wants_net_changes := supports_net_changes;
  wanted.chosen_index := cdc_internal.resolve_index(source, index_name);
  wanted.follows_columns := captured_column_list is null;
  wanted.excluded_names := coalesce(cdc_internal.resolve_columns(source, excluded_column_list), '{}');
  wanted.tablespace_name := cdc_internal.resolve_tablespace(filegroup_name);
  wanted.gate := cdc_internal.resolve_gate(role_name);
  perform cdc_internal.enable_table(source, wanted, cdc_internal.resolve_columns(source, captured_column_list));
  perform cdc_internal.warn_of_costs(source), cdc_internal.warn_of_standstill();
end $$;
