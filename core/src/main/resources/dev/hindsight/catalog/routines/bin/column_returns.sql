-- What undo calls to bring dropped columns back, or to drop them again. All but column_state have the caller's rights.

-- A statement about a table that has been renamed since, with its present name. The table is the
-- first thing that a piece names, or else is in its detail.
create or replace function cdc_internal.retarget(piece cdc_internal.piece, former text, present regclass, is_home boolean)
returns cdc_internal.piece
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if piece.detail ? 'table_id' and is_home then
    return cdc_internal.follow_rename(cdc_internal.follow_rename(piece, 'table', 'alter table %s '), 'parent', ' REFERENCES %s(');
  elsif former <> present::text then
    piece.statement := regexp_replace(
      piece.statement, '(?<= )' || regexp_replace(former, '(\W)', '\\\1', 'g') || '(?=[ .(;]|$)', replace(present::text, '\', '\\'),
      case when piece.kind = 'column' then 'g' else '' end);
  end if;
  return piece;
end $$;

-- The pieces of these drops in order, each once. They leave out the prerequisites that still exist
-- and the partitions that have gone.
create or replace function cdc_internal.column_return_pieces(targets integer[], versions integer[], ordinals integer[])
returns setof cdc_internal.piece
language sql stable set search_path = pg_catalog, pg_temp set jit = off set quote_all_identifiers = off as $$
  select (piece).*
  from (
    select distinct on ((piece).statement) piece, ordinal, place
    from unnest(targets, versions, ordinals) wanted(instance_id, version, ordinal)
    join cdc_internal.column_drops dropped using (instance_id, version, ordinal)
    join cdc_internal.visible_instances using (instance_id)
    cross join coalesce(pg_partition_root(source), source) root
    cross join generate_subscripts(pieces, 1) place
    cross join lateral (
      select cdc_internal.retarget(pieces[place], table_name, root, dropped.home = cdc_internal.home()) offset 0) present(piece)
    where case when (piece).detail ? 'needed'
                 then not cdc_internal.prerequisite_exists((piece).detail ->> 'needed', (piece).detail ->> 'identity')
               when (piece).detail ? 'partition'
                 then (piece).detail ->> 'partition' in (select id::regclass::text from unnest(cdc_internal.tree(root)) id)
               else true end
    order by (piece).statement, ordinal
  ) pieces
  order by (piece).stage, (piece).detail ? 'needed' desc, (piece).detail ? 'partition', ordinal, place
$$;

-- A dropped column as undo_columns would describe it if it were back, bare and all NULL.
create or replace function cdc_internal.dropped_undo_column(target integer, column_ordinal integer, since bytea)
returns table (name name, quoted text, number integer, type text, bare_type text, collate_clause text,
               is_plain boolean, versions text[], known_after bytea, is_broken boolean, key_place integer, equals text,
               is_generated boolean, is_always_identity boolean, is_required boolean, is_readable boolean,
               is_indexed boolean, default_value text, has_volatile_default boolean, locked_sequences text[],
               added_place bytea, fill text, shown_fill text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  select field.source_name, quote_ident(field.source_name), field.ordinal, format_type(bare.base, bare.typmod),
         format_type(bare.base, -1), '', false,
         array(select quote_ident(version.name) from unnest(fields) version where version.ordinal = field.ordinal order by id desc),
         greatest(broken, (select added from cdc_internal.added_at(target, field.ordinal) added where added >= since)),
         broken is not null, 0, '=', false, false, false, true, false, 'null', false, '{}'::text[],
         filled.place, quote_literal(filled.value), coalesce(quote_literal(left(filled.value, 60)), 'NULL')
  from cdc_internal.visible_instances instance
  join unnest(fields) field on field.ordinal = column_ordinal and not field.is_superseded
  cross join cdc_internal.strip_domains(field.type_name::regtype, field.source_typmod) bare
  left join lateral (
    select start_lsn from cdc_internal.obstacles(instance.name, since, null, goes_back => true)
    where column_name = field.name
    order by 1 desc
    limit 1) latest(broken) on true
  left join cdc_internal.visible_fills filled
    on (filled.instance_id, filled.ordinal) = (target, field.ordinal) and filled.is_known and broken is null
  where instance.instance_id = target
$$;

-- How a column is more widely readable than by these roles and its table's owner, and what would mend that.
create or replace function cdc_internal.wider_reading(source regclass, column_name name, admitted text[], had_row_security boolean)
returns table (cause text, statement text)
language sql stable set search_path = pg_catalog, pg_temp set quote_all_identifiers = off as $$
  select format('%s may read it now, and could not then', who), format('revoke select on %s from %s;', source, who)
  from unnest(cdc_internal.table_readers(source) || array(
    select coalesce(nullif(grantee, 0)::regrole::text, 'public') from pg_attribute, aclexplode(attacl)
    where attrelid = source and attname = column_name and privilege_type = 'SELECT')) who
  where not exists (
    select from unnest(admitted || (select relowner::regrole::text from pg_class where oid = source)) earlier
    where case when earlier = 'public' then true when who <> 'public' then pg_has_role(who::regrole, to_regrole(earlier), 'usage') end)
  union all
  select 'the table has lost its row-level security', format('alter table %s enable row level security;', source)
  from pg_class
  where oid = source and had_row_security and not relrowsecurity
$$;

-- Refuses to put a dropped column's values where more roles could read them than could before.
create or replace function cdc_internal.require_no_wider_column(target integer, drop_version integer, column_ordinal integer)
returns void
language sql stable set search_path = pg_catalog, pg_temp set quote_all_identifiers = off as $$
  with dropped as materialized (
    select dropped.name, source, has_row_security,
           readers || array(select label from unnest(pieces)
                            where kind = 'grant' and statement ~ '^grant [^;]*\mSELECT \(' and not detail ? 'partition') as admitted
    from cdc_internal.column_drops dropped
    join cdc_internal.visible_instances using (instance_id)
    where (instance_id, version, ordinal) = (target, drop_version, column_ordinal)
  )
  select cdc_internal.fail(
    'HS402', format('cannot bring back column %I of %s: %s', name, source, string_agg(cause, '; ')),
    'Nothing was changed. First run: ' || string_agg(statement, ' '))
  from dropped, cdc_internal.wider_reading(source, name, admitted, has_row_security)
  group by name, source
$$;

-- How the column stands in the newest shape, which may be this transaction's own: live, saved or lost.
create or replace function cdc_internal.column_state(target integer, column_ordinal integer) returns text
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select case when exists (select from unnest(fields) where ordinal = column_ordinal and attnum is not null) then 'live'
              when exists (select from cdc_internal.dropped_columns
                           where instance_id = target and ordinal = column_ordinal and returned_version is null) then 'saved'
              else 'lost' end
  from cdc_internal.heads
  where instance_id = target
$$;

-- What would go with these columns and could not be brought back, in words.
create or replace function cdc_internal.column_dependents(root regclass, columns name[]) returns setof text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select distinct coalesce(
           (select pg_describe_object('pg_class'::regclass, ev_class, 0) from pg_rewrite
            where classid = 'pg_rewrite'::regclass and oid = objid and rulename = '_RETURN'),
           pg_describe_object(classid, objid, objsubid))
  from pg_attribute
  join pg_depend on refclassid = 'pg_class'::regclass and (refobjid, refobjsubid) = (attrelid, attnum)
  where attrelid = any(cdc_internal.tree(root)) and attname = any(columns) and deptype = 'n'
    and classid <> all('{pg_constraint,pg_policy,pg_trigger}'::regclass[])
    and not exists (select from pg_attrdef join pg_attribute own on (own.attrelid, own.attnum) = (adrelid, adnum)
                    where classid = 'pg_attrdef'::regclass and pg_attrdef.oid = objid and own.attname = any(columns))
  order by 1
$$;
