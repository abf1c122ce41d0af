-- What whoever runs a migration is told of its breaks.

-- Whether these tables have, to all appearances, never had a row. Nothing may depend on this to be right,
-- since the server's counters can lag or be reset, and the change table must not be opened.
create or replace function cdc_internal.seems_never_filled(leaves regclass[]) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select not cdc_internal.may_hold_rows(leaves)
     and not exists (select from unnest(leaves) leaf where pg_stat_get_tuples_inserted(leaf) + pg_stat_get_xact_tuples_inserted(leaf) > 0)
$$;

-- The same for a table and those that had its history before it.
create or replace function cdc_internal.seems_unwritten(shape cdc_internal.shapes) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select shape.leaves <> '{}' and cdc_internal.seems_never_filled(shape.leaves)
     and not exists (select from cdc_internal.activity where grain = 3600 and instance_id = shape.instance_id)
$$;

-- What can no longer be undone after a break that came with this shape, or null if nothing.
create or replace function cdc_internal.cost_of_break(shape cdc_internal.shapes, break cdc_internal.breaks) returns text
language sql set search_path = pg_catalog, pg_temp as $$
  select case
    when break.is_crossable then null
    when break.kind = 'partition' and exists (select from cdc_internal.break_bounds where break_id = break.break_id)
      then 'this cannot be undone, nor can earlier changes to the rows within its bounds'
    when break.kind in ('partition', 'drop') then 'this cannot be undone, nor can any earlier change to the table'
    when cdc_internal.seems_unwritten(shape) then null
    when break.kind = 'key' and (select key @> shape.key and key <@ shape.key from cdc_internal.shapes
                                 where instance_id = shape.instance_id and version < break.version and key <> '{}'
                                 order by version desc limit 1) then null
    when break.kind = 'key' then 'earlier changes to the table cannot be undone until the key is as it was'
    -- Undo finds rows by their key, or without one by all of their columns.
    when break.kind = 'exclusion' or shape.key <> '{}' and break.ordinal <> all(shape.key)
      then 'undo can no longer restore the earlier values of that column'
    else 'earlier changes to the table can no longer be undone'
  end
$$;

-- Many tools show only a warning's message, so that says it all.
create or replace function cdc_internal.warn_of_break(shape cdc_internal.shapes, break cdc_internal.breaks) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source constant text := format('%I.%I', shape.source_schema, shape.source_name);
  cost constant text := cdc_internal.cost_of_break(shape, break);
  has_consumers constant boolean := exists (
    select from cdc_internal.positions join cdc_internal.instances on name = instance_name where instance_id = shape.instance_id);
begin
  if cost is not null then
    raise warning 'this is a break in the history of %: %, so %', source, break.reason, cost
      using hint = case when has_consumers then 'Its consumers have to reload it.' else 'cdc.breaks lists the breaks.' end;
  elsif has_consumers and not break.is_provisional then
    raise notice 'the consumers of % have to reload it: %', source, break.reason;
  end if;
end $$;
