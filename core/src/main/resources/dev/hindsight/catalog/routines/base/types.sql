-- The type and every type that its values are made of.
create or replace function cdc_internal.type_parts(root oid) returns setof pg_type
language sql stable rows 3 set search_path = pg_catalog, pg_temp as $$
  with recursive parts(id) as (
    select root
    union
    select inner_type.id
    from parts
    join pg_type outer_type on outer_type.oid = parts.id
    cross join lateral (
      select outer_type.typbasetype
      union all select outer_type.typelem where outer_type.typlen = -1
      union all select rngsubtype from pg_range where rngtypid = outer_type.oid
      union all select rngtypid from pg_range where rngmultitypid = outer_type.oid
      union all select atttypid from pg_attribute where attrelid = outer_type.typrelid and attnum > 0
    ) inner_type(id)
    where inner_type.id <> 0
  )
  select * from pg_type where oid = any(array(select id from parts))
$$;

create or replace function cdc_internal.strip_domains(inout base oid, inout typmod integer)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  domain record;
begin
  -- No type below this is a domain.
  while base >= 10000 loop
    select typbasetype, typtypmod into domain from pg_type where oid = base and typtype = 'd';
    exit when not found;
    base := domain.typbasetype;
    typmod := domain.typtypmod;
  end loop;
end $$;

-- A built-in type that takes back whatever it puts out, whichever other objects come and go.
-- Functions can build xml and tsquery values that those types then refuse as input.
create or replace function cdc_internal.is_plain_type(target oid) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  -- The commonest need no look.
  if target = any('{boolean,smallint,integer,bigint,numeric,text,varchar,uuid,date,timestamp,timestamptz,jsonb}'::regtype[]::oid[]) then
    return true;
  end if;
  return target < 10000 and exists (
    select from pg_type outer_type
    join pg_type element
      on element.oid = case when outer_type.typname like '\_%' then outer_type.typelem else outer_type.oid end
    where outer_type.oid = target
      and element.typtype in ('b', 'r', 'm')
      and element.typreceive <> 0
      and element.typcategory <> 'Z'
      and element.typname !~ '^reg|^(int2|oid|gts)vector$|^xml$|^tsquery$'
    union all
    select where target = '"char"'::regtype or target = '"char"[]'::regtype);
end $$;

-- How a source type is stored. Change tables use only built-in types, so they never hold up
-- DROP TYPE or DROP EXTENSION, and no domain constraint can refuse an old value.
--   is_binary: what the binary stream sends for it can be copied into the stored type.
--   is_sendable: the server can put it into a binary stream at all, captured or not.
create or replace function cdc_internal.storage_of(
  source_type oid, source_typmod integer,
  out stored_type text, out is_binary boolean, out is_sendable boolean,
  out layouts text[], out watched oid[]
)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  stripped record := cdc_internal.strip_domains(source_type, source_typmod);
  base pg_type;
  element record;
begin
  layouts := '{}';
  watched := case when source_type >= 16384 then array[source_type] else '{}' end;
  if cdc_internal.is_plain_type(stripped.base) then
    stored_type := format_type(stripped.base, stripped.typmod);
    is_binary := true;
    is_sendable := true;
    return;
  end if;

  select * into base from pg_type where oid = stripped.base;
  element := cdc_internal.strip_domains(base.typelem, -1);
  stored_type := coalesce(
    (select format_type(typarray, element.typmod) from pg_type
     where oid = element.base and typarray <> 0 and base.typname like '\_%'
       and cdc_internal.is_plain_type(element.base)),
    'text');
  -- A type without a send function arrives as text in either stream.
  is_binary := base.typsend = 0
    or (select prosrc in ('enum_send', 'textsend') from pg_proc where oid = base.typsend);
  is_sendable := base.typsend = 0
    or not exists (select from cdc_internal.type_parts(base.oid) where typsend = 0);
  watched := array(
    select distinct id
    from cdc_internal.type_parts(source_type) part, unnest(array[part.oid, part.typrelid]) id
    where id >= 16384
    order by 1);
  layouts := array(
    select format('%s %s', attrelid, array_agg(attnum order by attnum))
    from pg_attribute
    where attrelid = any(watched) and attnum > 0 and not attisdropped
    group by attrelid
    order by 1);
end $$;

-- A stored type as the change table has it: without a limit that a migration could raise. The type of a
-- view's column is fixed, so a column that had the limit could not follow under a user's view.
create or replace function cdc_internal.without_limit(stored_type text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select regexp_replace(stored_type, '^(character varying|bit varying|numeric|time|timestamp|interval[a-z ]*)[(][-0-9,]+[)]', '\1')
$$;

-- The length or precision that a stored type names, and its scale; null if it names none.
create or replace function cdc_internal.limit_of(stored_type text) returns integer[]
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select regexp_match(stored_type, '[(]([0-9]+)(?:,(-?[0-9]+))?[)]')::integer[]
$$;

-- Whether the new type differs from the old only by a higher limit, so that every value stays as it is written.
create or replace function cdc_internal.is_roomier(old_type text, new_type text) returns boolean
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select (old = new or array[old, new] <@ '{text,character varying}')
     and (new = new_type or old <> old_type and new_limit[1] >= old_limit[1] and new_limit[2] is not distinct from old_limit[2])
  from cdc_internal.without_limit(old_type) old, cdc_internal.without_limit(new_type) new,
       cdc_internal.limit_of(old_type) old_limit, cdc_internal.limit_of(new_type) new_limit
$$;

-- The value's text in another type, or null if that type cannot hold it exactly.
create or replace function cdc_internal.convert_exactly(value anyelement, target_type text) returns text
language plpgsql stable strict
set search_path = pg_catalog, pg_temp set datestyle = 'ISO' set intervalstyle = 'postgres'
set timezone = 'UTC' set extra_float_digits = 3 set bytea_output = 'hex' as $$
declare
  original constant text := format('%s', value);
  pair constant regtype[] := array[pg_typeof(value), target_type::regtype];
  -- Within these families one value has several spellings.
  common constant text := case
    when pair <@ '{smallint,integer,bigint,numeric,real,float8}' then 'numeric'
    when pair <@ '{date,timestamp}' then 'timestamp'
    when pair <@ '{json,jsonb}' then 'jsonb'
    else 'text' end;
  converted text;
begin
  execute format(
    'select converted from format(''%%s'', $1::%s) converted where converted::%s = $2::%2$s', target_type, common)
  into converted
  using case when common = 'numeric' then trim_scale(original::numeric)::text else original end, original;
  return converted;
exception when data_exception or feature_not_supported or syntax_error or program_limit_exceeded then
  return null;
end $$;
