-- What undo needs to know of a table. Names come out qualified and quoted, for use in any session.

-- The commit that enabled the instance or, given a column, from which on it has been captured.
create or replace function cdc_internal.added_at(target integer, column_ordinal integer) returns bytea
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select start_lsn
  from cdc_internal.shapes
  where instance_id = target and (column_ordinal is null or column_ordinal in (select ordinal from unnest(fields)))
  order by version
  limit 1
$$;
