-- Event triggers can be switched off, and managed services skip them for some roles. What they miss
-- shows as a difference between the catalog and the sightings, which each migration brings up to date.

-- What a rewrite by ALTER TABLE changes. VACUUM FULL changes the file too, but keeps the TOAST table.
create or replace function cdc_internal.storage_id(file oid, toast_table oid) returns oid
language sql immutable
return case when toast_table <> 0::oid then toast_table else file end;

-- All that a migration is likely to have changed of a column, beside its type.
create or replace function cdc_internal.traits_of(member oid, number smallint) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select row(attnum, attnotnull, attoptions, attacl, (select oid from pg_attrdef where (adrelid, adnum) = (member, number)))::text
  from pg_attribute
  where (attrelid, attnum) = (member, number)
$$;

-- The newest shape of one instance, or with null of each.
create or replace function cdc_internal.heads_of(target integer) returns setof cdc_internal.shapes
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if target is null then
    return query select * from cdc_internal.heads;
  else
    return next cdc_internal.head_of(target);
  end if;
end $$;

-- The sightings as they would be taken now, of one instance or with null of all. It takes no locks.
create or replace function cdc_internal.catalog_now(target integer) returns setof cdc_internal.sightings
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  return query
    select instance_id, root.oid, cdc_internal.storage_id(root.relfilenode, root.reltoastrelid),
           -- The index on the publication would list all its tables for each of them.
           (select writer from (select xmin as writer, prpubid from pg_publication_rel where prrelid = root.oid offset 0) member
            where prpubid = (select oid from pg_publication where pubname = 'hindsight')),
           array(select attnum || ' ' || xmin from pg_attribute where attrelid = root.oid and attnum > 0 order by attnum)
             || array(select cdc_internal.traits_of(attrelid, attnum) from pg_attribute
                      where attrelid = root.oid and atthasmissing and root.reltoastrelid = 0 order by attnum),
           row(root.relname, root.relnamespace::regnamespace,
               array(select indexrelid from pg_index
                     where indrelid = root.oid and indisvalid and (indisprimary or indexrelid = key_index) order by 1))::text
    from cdc_internal.heads_of(target)
    cross join lateral (select * from pg_class where oid = source offset 0) root;

  -- The rest is about partitions and the users' own types, which most tables are without.
  if not exists (
    select from cdc_internal.heads_of(target)
    where cardinality(cdc_internal.tree(source)) > 1 or (select max(source_type::oid) from unnest(fields)) >= 16384
       or exists (select from pg_enum where enumtypid = any(watched)))
  then
    return;
  end if;
  return query
    select instance_id, objects.*
    from cdc_internal.heads_of(target)
    cross join lateral (select oid, relhassubclass from pg_class where oid = source offset 0) root
    cross join lateral (
      select inhrelid, (select cdc_internal.storage_id(relfilenode, reltoastrelid) from pg_class where oid = inhrelid),
             case when not inhdetachpending then pg_inherits.xmin end, '{}'::text[], null
      from unnest(case when root.relhassubclass then cdc_internal.tree(root.oid) end) parent
      join pg_inherits on inhparent = parent
      union all
      select enumtypid, null, null, array_agg(pg_enum.oid || ' ' || enumlabel order by pg_enum.oid), null
      from pg_enum
      where enumtypid = any(watched)
      group by enumtypid
      union all
      select oid, null, null, '{}',
             array(select attnum from pg_attribute where attrelid = pg_class.oid and attnum > 0 and not attisdropped order by 1)::text
      from pg_class
      where oid = any(array(select split_part(unnest(layouts), ' ', 1)::oid from unnest(fields) where attnum is not null))
    ) objects;
end $$;

-- A rewrite gives a table a new file, and alters the catalog rows of the columns that it computes.
-- GRANT does only the latter. VACUUM FULL alters just the columns whose defaults it writes out, and
-- after the table. At the end of a statement that the event triggers did see, what its own
-- transaction wrote does not count.
create or replace function cdc_internal.unseen_rewrites(target integer, counts_own boolean)
returns table (source regclass, attnum smallint)
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
#variable_conflict use_column
declare
  moved record;
begin
  for moved in
    select instance_id, array_agg(writer) as writers
    from cdc_internal.sightings
    cross join lateral (select xmin as writer, relfilenode, reltoastrelid from pg_class where oid = object offset 0) relation
    where instance_id between coalesce(target, 0) and coalesce(target, 2147483647)
      and file <> cdc_internal.storage_id(relfilenode, reltoastrelid) and (counts_own or age(writer) > 0)
    group by instance_id
  loop
    return query
      select object::regclass, attnum
      from cdc_internal.sightings
      cross join lateral (select attnum, xmin as writer, cmin::text::bigint as command
                          from pg_attribute where attrelid = object and attnum > 0 offset 0) columns
      where instance_id = moved.instance_id and object = (select source from cdc_internal.heads where heads.instance_id = moved.instance_id)
        and (attnum || ' ' || writer <> all(parts) or writer = any(moved.writers)) and (counts_own or age(writer) > 0)
        and not exists (select from pg_class
                        where oid = object and xmin = writer and cmin::text::bigint < command
                          and cdc_internal.traits_of(object, attnum) = any(parts));
  end loop;
end $$;

-- What has happened to an instance's rows since its sightings and does not show in a shape. An empty
-- name stands for whole rows.
create or replace function cdc_internal.unseen_events(target integer, counts_own boolean)
returns table (source regclass, column_name name, event text)
language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off as $$
#variable_conflict use_column
begin
  return query
    with changed as materialized (
      select object, not seen.parts <@ now.parts and now.file is null as is_relabelled,
             now.tie::text is distinct from seen.tie::text and (counts_own or age(now.tie) > 0) and now.tie is not null as is_retied
      from cdc_internal.sightings seen
      join cdc_internal.catalog_now(target) now using (instance_id, object)
    ), head as (
      select source, fields from cdc_internal.heads where instance_id = target
    )
    select source, attname, 'was rewritten'
    from cdc_internal.unseen_rewrites(target, counts_own) rewritten
    join pg_attribute on attrelid = source and pg_attribute.attnum = rewritten.attnum
    union all
    select source, field.source_name, 'has an enum whose label was renamed'
    from changed, head, unnest(fields) field
    where case when is_relabelled and field.attnum is not null
               then object in (select oid from cdc_internal.type_parts(field.source_type)) end
    union all
    select source, '', case when object = source then 'the publication had been altered'
                            else format('partition %s was detached for a while', object::regclass) end
    from changed, head
    where is_retied;
end $$;

-- Brings the sightings up to date, and notes what they showed. If another transaction has just
-- done so, it has noted that too, and its sightings may be the newer ones.
create or replace function cdc_internal.renew_sightings(target integer, counts_own boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  with renewed as (
    update cdc_internal.sightings stored
    set (file, tie, parts, outline) = (now.file, now.tie, now.parts, now.outline)
    from cdc_internal.catalog_now(target) now
    join cdc_internal.sightings seen using (instance_id, object)
    where (stored.instance_id, stored.object) = (target, now.object) and seen::text <> now::text and stored::text = seen::text
    returning 1
  )
  insert into cdc_internal.rewrites
  select * from cdc_internal.unseen_events(target, counts_own) where exists (select from renewed)
  on conflict do nothing;
end $$;

-- Makes the sightings be of the objects that the instance has now.
create or replace function cdc_internal.align_sightings(target integer) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  with now as materialized (
    select * from cdc_internal.catalog_now(target)
  ), gone as (
    delete from cdc_internal.sightings where instance_id = target and object not in (select object from now)
  )
  insert into cdc_internal.sightings
  select * from now where object not in (select object from cdc_internal.sightings where instance_id = target)
  on conflict do nothing;
  perform cdc_internal.note_partitions(target);
end $$;
