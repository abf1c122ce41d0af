-- The table and its partitions or children. Unlike pg_partition_tree, this takes no locks.
create or replace function cdc_internal.tree(root oid) returns oid[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (select from pg_inherits where inhparent = root) then
    return array[root];
  end if;
  return (
    with recursive members(id) as (
      select root union select inhrelid from members join pg_inherits on inhparent = id
    )
    select array_agg(id) from members);
end $$;

create or replace function cdc_internal.lineage(member oid) returns oid[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (select from pg_inherits where inhrelid = member) then
    return array[member];
  end if;
  return (
    with recursive members(id) as (
      select member union select inhparent from members join pg_inherits on inhrelid = id
    )
    select array_agg(id) from members);
end $$;

create or replace function cdc_internal.leaves_of(source regclass) returns regclass[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  members constant oid[] := cdc_internal.tree(source);
begin
  return array(select oid::regclass from pg_class where oid = any(members) and relkind = 'r' order by oid);
end $$;

-- Other people's publications of the table, directly or through a parent, a schema or all tables.
create or replace function cdc_internal.other_publications(member oid)
returns table (name name, sends_old_rows boolean, has_column_list boolean, has_row_filter boolean,
               sends_generated boolean)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select pubname, pubupdate or pubdelete, prattrs is not null, prqual is not null,
         coalesce(to_jsonb(publication) ->> 'pubgencols', 's') = 's'
  from pg_publication publication
  cross join cdc_internal.lineage(member) lineage
  left join pg_publication_rel on prpubid = publication.oid and prrelid = any(lineage)
  where not cdc_internal.is_own_publication(pubname)
    and (puballtables or prrelid is not null or exists (
      select from pg_publication_namespace
      join pg_class on relnamespace = pnnspid
      where pnpubid = publication.oid and pg_class.oid = any(lineage)))
$$;

-- With REPLICA IDENTITY FULL, a subscription finds the table's rows by its primary key, and no longer
-- by this index. It then fails, unless the index has that key's columns or the publisher sends whole rows.
create or replace function cdc_internal.dependent_subscriptions(identity_index oid) returns table (cause text, fix text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('subscription %I needs the index %s as the replica identity of %s', subname, indexrelid::regclass, indrelid::regclass),
         case when exists (select from pg_index key where key.indrelid = identity.indrelid and key.indisprimary)
              then 'Give the table REPLICA IDENTITY FULL, first on the publisher and then here.'
              else cdc_internal.advise_owner(indrelid, format(
                'alter table %s add primary key (%s);', indrelid::regclass,
                (select string_agg(pg_get_indexdef(indexrelid, place, false), ', ') from generate_series(1, indnkeyatts) place))) end
  from pg_index identity
  join pg_subscription_rel on srrelid = any(cdc_internal.lineage(indrelid))
  join pg_subscription on pg_subscription.oid = srsubid
  where indexrelid = identity_index and not exists (
    select from pg_index key
    where key.indrelid = identity.indrelid and key.indisprimary and key.indimmediate
      and (key.indkey::smallint[])[0:key.indnkeyatts - 1] <@ (identity.indkey::smallint[])[0:identity.indnkeyatts - 1])
$$;

-- Those that came after the table was enabled. They work if the publisher sends whole rows, which does not show here.
create or replace function cdc_internal.endangered_subscriptions() returns table (finding text, fix text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cause || ', which capture has made FULL, so it fails unless the publisher''s is FULL too', fix
  from cdc_internal.protected
  join pg_index on indrelid = leaf
  join pg_class on pg_class.oid = indexrelid and relname = previous_index_name
  cross join cdc_internal.dependent_subscriptions(indexrelid)
$$;

create or replace function cdc_internal.warn_of_subscriptions() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  danger record;
begin
  for danger in select * from cdc_internal.endangered_subscriptions() loop
    raise warning '%', danger.finding using hint = danger.fix;
  end loop;
end $$;

-- A logged table of the application with no parent or child, no generated column, no column list in a publication,
-- and no index as its replica identity. Each obstacle in require_capturable takes one of these.
create or replace function cdc_internal.is_ordinary_table(source oid) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return exists (select from pg_class
                 where oid = source and oid >= 16384 and relnamespace <> all('{cdc,sys,cdc_internal,cdc_history}'::regnamespace[])
                   and relkind = 'r' and relpersistence = 'p' and relreplident <> 'i')
     and not exists (select from pg_inherits where inhparent = source)
     and not exists (select from pg_inherits where inhrelid = source)
     and not exists (select from pg_attribute where attrelid = source and attgenerated <> '')
     and not exists (select from pg_publication_rel where prrelid = source and prattrs is not null);
end $$;

-- Refuses a table whose changes the log would not show, or whose writes capture would break.
-- It runs at enabling and after every later migration of the table.
create or replace function cdc_internal.require_capturable(source regclass) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  tree oid[];
  family oid[];
  obstacle record;
begin
  if cdc_internal.is_ordinary_table(source) then
    return;
  end if;
  tree := cdc_internal.tree(source);
  family := tree || cdc_internal.lineage(source);
  if exists (select from pg_class
             where oid = source and (oid < 16384 or relnamespace = any('{cdc,sys,cdc_internal,cdc_history}'::regnamespace[])))
  then
    perform cdc_internal.fail(
      '22974', format('cannot capture %s: it belongs to PostgreSQL or to Hindsight', source),
      'Name a table of your application.');
  end if;

  with members as (
    select oid::regclass as member, relkind, relpersistence, relispartition from pg_class where oid = any(tree)
  )
  select 'it is not a table' as cause, 'Capture the tables that it reads.' as fix
  into obstacle
  from members where member = source and relkind not in ('r', 'p')
  union all
  select format('%s is a foreign table, whose changes are not in this log', member),
         'Keep only local partitions under a captured table.'
  from members where relkind = 'f'
  union all
  select format('%s is temporary or unlogged, so its changes are not in the log', member),
         'A captured table and its partitions must be LOGGED.'
  from members where relpersistence <> 'p'
  union all
  select format('%s inherits from it, and those rows would be missed', member),
         'Use partitions in place of inheritance, or capture only the children.'
  from members where member <> source and not relispartition
  union all
  select format('its virtual generated column %I would make every UPDATE and DELETE fail', attname),
         'Declare the column STORED.'
  from pg_attribute where attrelid = any(tree) and attgenerated = 'v' and not attisdropped
  limit 1;

  if not found and exists (
    select from pg_publication
    where case when puballtables or oid in (select pnpubid from pg_publication_namespace)
                 or oid in (select prpubid from pg_publication_rel where prrelid = any(family))
               then not cdc_internal.is_own_publication(pubname) end)
  then
    select format('the column list in publication %I would make every UPDATE and DELETE fail', name) as cause,
           'Publish the table there without a column list.' as fix
    into obstacle
    from unnest(tree) member, cdc_internal.other_publications(member)
    where sends_old_rows and has_column_list
    union all
    select format('publication %I leaves out generated columns, which would make every UPDATE and DELETE fail', name),
           format('Give publication %I the option publish_generated_columns = stored.', name)
    from unnest(tree) member, cdc_internal.other_publications(member)
    where sends_old_rows and not sends_generated
      and exists (select from pg_attribute where attrelid = member and attgenerated = 's' and not attisdropped)
    limit 1;
  end if;
  if not found then
    select cause, fix into obstacle
    from pg_index, cdc_internal.dependent_subscriptions(indexrelid)
    where indrelid = any(tree) and indisreplident and (select relkind from pg_class where oid = indrelid) = 'r'
    limit 1;
  end if;

  if found then
    perform cdc_internal.fail('HS201', format('cannot capture %s: %s', source, obstacle.cause), obstacle.fix);
  end if;
end $$;

-- Why the index cannot identify rows, as an error code and words; no row if it can.
create or replace function cdc_internal.key_obstacle(target regclass) returns table (code text, cause text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  -- PostgreSQL sees to the rest for a primary key.
  if (select indisprimary and indimmediate and indisvalid
             and not exists (select from pg_attribute where attrelid = indrelid and attgenerated <> '')
      from pg_index where indexrelid = target)
  then
    return;
  end if;
  return query
    with columns as (
      select attnotnull, attgenerated, opcdefault or opcnamespace = 'pg_catalog'::regnamespace as is_ordinary
      from pg_index
      cross join unnest(indkey::smallint[], indclass::oid[]) part(number, class)
      join pg_opclass on pg_opclass.oid = class
      left join pg_attribute on attrelid = indrelid and attnum = number
      where indexrelid = target
    )
    select code, cause
    from pg_index
    cross join lateral (values
      (not indisunique, '22929', 'is not unique'),
      (not indimmediate, '22929', 'is deferrable, so a key can be held twice within a transaction'),
      (indpred is not null or indexprs is not null, '22929', 'is partial or has expressions'),
      (not indisvalid, '22980', 'is not valid'),
      (exists (select from columns where not attnotnull) or exists (
         select from pg_constraint
         where conrelid = indrelid and contype = 'n' and not convalidated and conkey <@ indkey::smallint[]),
       '22838', 'has a column that allows nulls'),
      (exists (select from columns where not is_ordinary), '22929', 'compares by an operator class of its own'),
      (exists (select from columns where attgenerated <> '')
         and not cdc_internal.logs_generated_columns(),
       '22929', 'has a generated column, which the log leaves out before PostgreSQL 18')
    ) checks(applies, code, cause)
    where indexrelid = target and applies
    limit 1;
end $$;
