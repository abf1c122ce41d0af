-- Which rows a partition holds. The catalog has forgotten that by the end of the statement that
-- detaches or drops it, so it is noted beforehand. "Bounds" are a JSON object:
--   condition: as PostgreSQL writes it, with the conditions of the levels above.
--   columns: the ordinal, name and signature that each column in it had then.
--   is_builtin: whether it calls nothing that a user could drop or rename.

-- What the spelling of a column's values in a condition depends on. It may grow without harm.
create or replace function cdc_internal.signature_of(source regclass, field cdc_internal.field) returns text[]
language sql stable set search_path = pg_catalog, pg_temp set quote_all_identifiers = off as $$
  select array[format_type(atttypid, atttypmod), attcollation::text] || field.layouts || array(
           select pg_enum.oid || ' ' || enumlabel
           from cdc_internal.type_parts(atttypid) part join pg_enum on enumtypid = part.oid
           where atttypid >= 16384)
  from pg_attribute
  where attrelid = source and attnum = field.attnum and not attisdropped
$$;

-- Whether the condition still means what it did, for a table with these fields.
create or replace function cdc_internal.bounds_hold(bounds jsonb, source regclass, fields cdc_internal.field[]) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select bool_and(coalesce(noted.signature <@ cdc_internal.signature_of(source, field), false))
  from jsonb_to_recordset(bounds -> 'columns') noted(ordinal integer, signature text[])
  left join unnest(fields) field on field.ordinal = noted.ordinal and field.attnum is not null
$$;

-- Null if history cannot tell the partition's rows from others. So too if the captured table is a
-- partition itself: the condition would include its own bounds, which can change without its knowing.
-- And if a key calls a user's function, which asking for the condition can run with the installer's rights.
create or replace function cdc_internal.partition_bounds(shape cdc_internal.shapes, member oid) returns jsonb
language sql stable
set search_path = pg_catalog, pg_temp set datestyle = 'ISO' set intervalstyle = 'postgres' set timezone = 'UTC'
set extra_float_digits = 3 set quote_all_identifiers = off set standard_conforming_strings = on as $$
  with above as materialized (
    select parents,
           case when not exists (select from pg_partitioned_table
                                 where partrelid = any(parents) and partexprs is not null and cdc_internal.has_user_code('pg_class', partrelid))
                then pg_get_partition_constraintdef(member) end as condition
    from array_remove(cdc_internal.lineage(member), member) parents
    where not (select relispartition from pg_class where oid = shape.source)
  )
  select jsonb_build_object(
           'condition', condition,
           'columns', jsonb_agg(jsonb_build_object(
             'ordinal', field.ordinal, 'name', chosen, 'signature', cdc_internal.signature_of(shape.source, field)) order by chosen),
           'is_builtin', not exists (
             select from pg_depend
             where classid = 'pg_class'::regclass and objid = any(parents) and objsubid = 0 and refobjid >= 16384
               and refclassid = any('{pg_proc, pg_operator, pg_opclass, pg_type, pg_collation}'::regclass[])))
  from above
  cross join unnest(cdc_internal.partitioning_columns(parents)) chosen
  left join unnest(shape.fields) field on field.source_name = chosen and field.attnum is not null
  -- What a backslash means depends on the reader's settings. Number 0 is the whole row.
  where strpos(condition, chr(92)) = 0
    and not exists (select from pg_partitioned_table where partrelid = any(parents) and partexprs::text ~ ':varattno 0 ')
  group by parents, condition
  having count(field.ordinal) = count(*)
$$;

-- Brings the notes on an instance's partitions up to date. Asking for a partition's bounds locks it,
-- so that is done only if their basis differs: its place in the tree, the siblings of each default
-- partition on the way to it, and the columns.
create or replace function cdc_internal.note_partitions(target integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  shape cdc_internal.shapes;
begin
  shape := cdc_internal.head_of(target);
  if (select relkind from pg_class where oid = shape.source) is distinct from 'p' then
    delete from cdc_internal.partitions where instance_id = target;
    return;
  end if;
  with recursive members(id, parent, basis) as (
    select oid, null::oid,
           row(shape.home, relispartition, array(
             select row(ordinal, source_name, cdc_internal.signature_of(shape.source, field))
             from unnest(shape.fields) field
             where ordinal = any(shape.partitioning) and attnum is not null))::text
    from pg_class
    where oid = shape.source
    union all
    select inhrelid, id, encode(sha256(convert_to(
             row(basis, tie.xmin, case when inhrelid = partdefid then array(
               select row(sibling.inhrelid, sibling.xmin) from pg_inherits sibling where inhparent = id order by sibling.inhrelid) end)::text,
             current_setting('server_encoding'))), 'hex')
    from members
    join pg_partitioned_table on partrelid = id
    join pg_inherits tie on inhparent = id
  ), gone as (
    delete from cdc_internal.partitions where instance_id = target and member::oid not in (select id from members)
  )
  insert into cdc_internal.partitions (instance_id, member, parent, name, basis, bounds)
  select target, id, members.parent, id::regclass::text, members.basis, cdc_internal.partition_bounds(shape, id)
  from members
  left join cdc_internal.partitions noted on instance_id = target and member::oid = id
  where members.parent is not null and (noted.basis, noted.name) is distinct from (members.basis, id::regclass::text)
  on conflict (instance_id, member) do update
  set (parent, name, basis, bounds) = (excluded.parent, excluded.name, excluded.basis, excluded.bounds);
end $$;

-- A condition that PostgreSQL wrote for the search path pg_catalog, made to mean the same on any other.
create or replace function cdc_internal.qualified(condition text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $fn$
  select string_agg(
           case when previous like '%.' then token
                when token ~ '^[-+*/<>=~!@#%^&|`?]+$' and token <> '=>' and previous ~ '[ (]$'
                  then 'operator(pg_catalog.' || token || ')'
                when token ~ '^[a-z_"][^.]*[(]$' and previous <> '::' and token not in ('varying(', 'second(')
                  then 'pg_catalog.' || token
                else token end,
           '' order by place)
  from (select found[1] as token, lag(found[1], 1, ' ') over (order by place) as previous, place
        from regexp_matches(
          condition collate "C", $re$'[^']*'|(?:"[^"]*")+[(]?|[-+*/<>=~!@#%^&|`?]+|::|[^-+*/<>=~!@#%^&|`?'":(), ]+[(]?|.$re$, 'g'
        ) with ordinality tokens(found, place)) tokens
$fn$;
