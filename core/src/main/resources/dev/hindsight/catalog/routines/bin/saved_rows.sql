-- The saves that have no table of their own share cdc_internal.saved_rows. A row's values are its "cells", as text.

-- Copies the rows of sixteen pages at a time into one bundle, which costs a third of writing and indexing each.
-- Null if that does not suit the table: values that are stored apart from the pages can make a bundle
-- huge, and a reading through the owner's function cannot be limited to some pages.
create or replace function cdc_internal.copy_bundles(leaf regclass, columns text, condition text, cells text, save bigint) returns bigint
language plpgsql set search_path = pg_catalog, pg_temp set enable_tidscan = on set enable_seqscan = off as $$
declare
  pages constant integer := 16;
  copied bigint;
begin
  if pg_table_size(leaf) - pg_relation_size(leaf) > 32 * 1024 * 1024 or cdc_internal.has_planned_code(leaf) then
    return null;
  end if;
  execute format(
    $sql$with written as (
           insert into cdc_internal.saved_rows (save_id, number, bundle)
           select $1, page, bundle
           from (select page, array(select %s from %s)
                 from (select page, format('(%%s,0)', page)::tid, format('(%%s,0)', page + $3)::tid
                       from generate_series(0, $2, $3) page offset 0) "__$pages"(page, first, next)
                 offset 0) bundles(page, bundle)
           where cardinality(bundle) > 0
           returning array_length(bundle, 1) as row_count
         )
         select coalesce(sum(row_count), 0) from written$sql$,
    cells, cdc_internal.open_reading(leaf, columns, format('ctid >= "__$pages".first and ctid < "__$pages".next and (%s)', condition)))
  into copied
  using save, pg_relation_size(leaf) / current_setting('block_size')::integer, pages;
  return copied;
exception when program_limit_exceeded then
  return null;
end $$;

-- Copies the named columns of a reading, and returns its number of rows.
create or replace function cdc_internal.copy_cells(leaf regclass, columns text, condition text, names name[], save bigint) returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  cells constant text := (
    select format('array[%s]::text[]', string_agg(format('case when %I is not null then concat(%1$I) collate "default" end', name), ', '))
    from unnest(names) name);
  escaped constant text := replace(cells, '%', '%%');
  copied bigint;
begin
  if cdc_internal.is_small(leaf) then
    insert into cdc_internal.saved_rows
    select save, number, spelled::text[]
    from unnest(cdc_internal.ask(leaf, columns, condition, format('select array_agg(%s::text) from %%s', escaped))::text[])
      with ordinality copies(spelled, number);
    get diagnostics copied = row_count;
  elsif names <> '{}' then
    copied := cdc_internal.copy_bundles(leaf, columns, condition, cells, save);
  end if;
  return coalesce(copied, cdc_internal.copy_rows(
    leaf, columns, condition, format('insert into cdc_internal.saved_rows select %s, row_number() over (), %s from %%s', save, escaped)));
end $$;

-- What to put after FROM to get a save's rows, always in the same order. The columns may be of type text.
-- A bundle is concatenated so that it is fetched once, and not for each column.
create or replace function cdc_internal.saved_relation(save bigint, cell_names name[]) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select case when cell_names is null then format('cdc_history.saved_%s', save) else format(
    $sql$((select %2$s from cdc_internal.saved_rows stored where save_id = %1$s and cells is not null order by stored.number)
          union all
          select %3$s
          from (select bundle || '{}' from cdc_internal.saved_rows where save_id = %1$s and bundle is not null
                order by number offset 0) bundles(bundle)) shared$sql$,
    save, string_agg(format('cells[%s] as %I', place, name), ', ' order by place),
    string_agg(format('unnest(bundle[:][%s:%1$s])', place), ', ' order by place)) end
  from unnest(cell_names) with ordinality cells(name, place)
$$;
