-- What scripts expect of T-SQL itself. They write these names bare, so they need sys on their search path.

create or replace function sys.object_name(object_id oid) returns text
language sql stable strict parallel safe set search_path = pg_catalog, pg_temp as $$
  select relname::text collate "default" from pg_class where oid = $1
  union all
  select proname::text collate "default" from pg_proc where oid = $1
$$;

create or replace function sys.schema_name(schema_id oid) returns text
language sql stable strict parallel safe set search_path = pg_catalog, pg_temp as $$
  select nspname::text collate "default" from pg_namespace where oid = $1
$$;

create or replace function sys.object_schema_name(object_id oid) returns text
language sql stable strict parallel safe set search_path = pg_catalog, pg_temp as $$
  select sys.schema_name(relnamespace) from pg_class where oid = $1
  union all
  select sys.schema_name(pronamespace) from pg_proc where oid = $1
$$;

create or replace function sys.db_id(database_name text default pg_catalog.current_database()) returns oid
language sql stable strict parallel safe set search_path = pg_catalog, pg_temp as $$
  select oid from pg_database where datname = (select cdc_internal.match_name($1, array_agg(datname)::text[]) from pg_database)
$$;

create or replace function sys.db_name(database_id oid default sys.db_id()) returns text
language sql stable strict parallel safe set search_path = pg_catalog, pg_temp as $$
  select datname::text collate "default" from pg_database where oid = $1
$$;

create or replace function cdc_internal.later_lsn(bytea, bytea) returns bytea
language sql immutable strict parallel safe
return greatest($1, $2);

create or replace function cdc_internal.earlier_lsn(bytea, bytea) returns bytea
language sql immutable strict parallel safe
return least($1, $2);

-- PostgreSQL has these two from version 18, and then finds its own first.
create or replace aggregate sys.max(bytea) (
  sfunc = cdc_internal.later_lsn, combinefunc = cdc_internal.later_lsn, stype = bytea, sortop = operator(pg_catalog.>), parallel = safe);

create or replace aggregate sys.min(bytea) (
  sfunc = cdc_internal.earlier_lsn, combinefunc = cdc_internal.earlier_lsn, stype = bytea, sortop = operator(pg_catalog.<), parallel = safe);
