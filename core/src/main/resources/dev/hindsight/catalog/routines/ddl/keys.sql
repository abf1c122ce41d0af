-- Which index tells a table's rows apart. Another key is a break, so once a table has had rows, its key
-- moves to other columns only for a primary key or on request.

-- The indexes that could be the key of a shape's table.
--   key: the ordinals of its columns, with null for one that is not captured.
--   is_eligible: whether it may be taken unasked. It has to compare values as its columns do.
create or replace function cdc_internal.key_indexes(shape cdc_internal.shapes, only_primary boolean)
returns table (index_id oid, index_name name, key integer[], is_primary boolean, is_eligible boolean)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return query
    select indexrelid, (select relname from pg_class where oid = indexrelid), ordinals, indisprimary,
           case when not indisprimary then is_captured and not exists (
             select from unnest(indkey::smallint[], indclass::oid[], indcollation::oid[]) part(number, class, collation_id)
             join pg_opclass on pg_opclass.oid = class
             join pg_attribute on attrelid = indrelid and attnum = number
             where not opcdefault or collation_id <> attcollation) else is_captured end
    from pg_index
    cross join lateral (
      select array_agg(field.ordinal order by place), count(distinct field.ordinal) = count(*)
      from unnest((indkey::smallint[])[0:indnkeyatts - 1]) with ordinality part(attnum, place)
      left join unnest(shape.fields) field using (attnum)
    ) columns(ordinals, is_captured)
    where indrelid = shape.source and (indisprimary or indisunique and not only_primary)
      and not exists (select from cdc_internal.key_obstacle(indexrelid));
end $$;

-- Whether the table is as good as new, so that any key costs nothing. One that an undo brings back is not.
create or replace function cdc_internal.is_fresh(previous cdc_internal.shapes, shape cdc_internal.shapes) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  return previous.source is null
      or cdc_internal.seems_never_filled(shape.leaves) and not exists (
           select from cdc_internal.definitions where instance_id = shape.instance_id and returning_xid is not null);
end $$;

-- The key of a shape whose fields are settled, or no row.
create or replace function cdc_internal.next_key(
  instance cdc_internal.instances, previous cdc_internal.shapes, shape cdc_internal.shapes
) returns table (index_id oid, index_name name, key integer[])
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
declare
  is_open boolean;
  last_key integer[];
begin
  if instance.chosen_index is null and (not instance.picks_key or not exists (
    select from pg_index where indrelid = shape.source and indisunique and not indisprimary))
  then
    return query select index_id, index_name, key from cdc_internal.key_indexes(shape, true);
    return;
  end if;
  is_open := instance.picks_key and cdc_internal.is_fresh(previous, shape);
  select key into last_key from cdc_internal.shapes where instance_id = instance.instance_id and key <> '{}' order by version desc limit 1;
  return query
    with indexes as materialized (
      select *, key @> last_key and key <@ last_key as is_alike from cdc_internal.key_indexes(shape, false)
    )
    select index_id, index_name, key
    from indexes
    cross join lateral (
      select case
        when is_primary and is_open and instance.chosen_index is null then 1
        -- REINDEX CONCURRENTLY keeps an index's name and changes its OID; RENAME does the opposite.
        when index_id = previous.key_index and (not is_primary or index_name = coalesce(instance.chosen_index, index_name)) then 2
        when index_name in (previous.key_name, instance.chosen_index) and not is_primary then 3
        when is_primary and is_alike then 4
        when is_eligible and is_alike then 5
        when is_primary then 6
        when is_eligible and is_open and not exists (
          select from indexes other where other.is_eligible and not (other.key @> indexes.key and other.key <@ indexes.key)) then 7
      end) preference(rank)
    where rank is not null
    order by rank, key = last_key desc, index_name
    limit 1;
end $$;
