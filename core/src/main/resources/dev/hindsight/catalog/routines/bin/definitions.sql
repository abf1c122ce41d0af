-- Keeps the definitions of dropped tables and partitions. A statement that may drop some drafts
-- them when it starts, while they can still be read. Those that it did drop, and whose rows were
-- saved, are kept, each tied to the shape that the drop gives its instance.
--
-- The settings hindsight.has_drafts and hindsight.has_definitions only spare other statements the look.

-- The caller has locked the tables.
create or replace function cdc_internal.note_definitions(members regclass[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  insert into cdc_internal.drafts (member, name, owner, ancestors, leaves, pieces)
  select oid, oid::regclass::text, pg_get_userbyid(relowner), cdc_internal.lineage(oid), cdc_internal.leaves_of(oid)::oid[],
         array(select piece from cdc_internal.prerequisite_pieces(oid) piece)
           || array(select piece from cdc_internal.table_pieces(oid) piece where kind <> 'column')
  from pg_class
  where oid = any(array(select unnest(cdc_internal.tree(root)) from unnest(members) root))
  order by 1;
  perform set_config('hindsight.has_drafts', 'on', true) where found;
end $$;

create or replace function cdc_internal.discard_definitions() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if current_setting('hindsight.has_drafts', true) = 'on' then
    delete from cdc_internal.drafts where id is not null;
    perform set_config('hindsight.has_drafts', 'off', true);
  end if;
end $$;

-- What the running statement dropped beside these pieces and the parts of tables, in words.
create or replace function cdc_internal.other_losses(kept cdc_internal.piece[]) returns text[]
language sql set search_path = pg_catalog, pg_temp as $$
  with dropped as materialized (
    select * from pg_event_trigger_dropped_objects() where not is_temporary
  )
  select array(
    select case when object_type = 'publication relation'
                then format('the place of %I.%I in publication %I', address_names[1], address_names[2], address_args[1])
                else object_type || ' ' || object_identity end
    from dropped
    where case when object_type = 'publication relation' then not cdc_internal.is_own_publication(address_args[1])
               else (original or normal) and coalesce(schema_name, '') not in ('cdc', 'cdc_internal')
                 and (classid, objid, objsubid) not in (select class, object, 0 from unnest(kept))
                 and not (cardinality(address_names) = 3 and address_names[:2] in (
                       select address_names from dropped where classid = 'pg_class'::regclass and objsubid = 0))
                 -- A saved column comes back with its expression.
                 and not (object_type in ('table column', 'default value') and address_names in (
                       select address_names from dropped
                       where object_type = 'table column' and cdc_internal.was_saved(objid, address_names[3])))
                 and not (object_type = 'domain constraint' and address_names[1] in (select object_identity from dropped))
                 -- A partition's copy of a foreign key comes back with that key.
                 and not (object_type = 'table constraint' and exists (
                       select from pg_class
                       where relispartition and relname = address_names[2] and relnamespace = to_regnamespace(quote_ident(address_names[1]))))
          end
    order by 1
    limit 1000)
$$;

-- For sql_drop. "saved" has the leaves whose rows were all saved.
create or replace function cdc_internal.keep_definitions(saved oid[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  gone oid[];
  kept cdc_internal.drafts[];
  losses text[];
begin
  if current_setting('hindsight.has_drafts', true) = 'on' then
    gone := array(select objid from pg_event_trigger_dropped_objects() where classid = 'pg_class'::regclass and objsubid = 0);
    kept := array(select distinct on (member) drafts from cdc_internal.drafts where member = any(gone) order by member, id desc);
  end if;
  if kept <> '{}' then
    losses := cdc_internal.other_losses(array(select unnest(pieces) from unnest(kept)));
    -- An instance gets all that it lost under one dropped table, or none of it.
    insert into cdc_internal.definitions (definition_id, instance_id, version, origin, name, owner, is_source, home, pieces, losses)
    select draft.id, instance_id, version + 1,
           coalesce((select max(origin) from cdc_internal.definitions earlier where earlier.member = draft.member), draft.id),
           draft.name, draft.owner, source = draft.member, cdc_internal.home(), draft.pieces,
           case when exists (select from unnest(kept) above where above.member = any(draft.ancestors[2:])) then '{}' else losses end
    from unnest(kept) draft
    join cdc_internal.heads on source::oid = any(draft.ancestors)
    where (source <> all(gone) or source in (select member from unnest(kept))) and not exists (
      select from unnest(kept) above
      where above.member = any(draft.ancestors) and source::oid = any(above.ancestors) and not above.leaves <@ saved);
    perform set_config('hindsight.has_definitions', 'on', true) where found;
    update cdc_internal.definitions set member = null where member::oid = any(gone);
  end if;
  if current_setting('hindsight.has_definitions', true) = 'on' then
    update cdc_internal.definitions
    set gone_along = gone_along || array(
      select objid from pg_event_trigger_dropped_objects()
      where (classid, objid) in (select class, object from unnest(pieces) where detail ? 'needed'))
    where xid = pg_current_xact_id() and home = cdc_internal.home() and exists (
      select from unnest(pieces) join pg_event_trigger_dropped_objects() on (classid, objid) = (class, object) where detail ? 'needed');
  end if;
end $$;

-- Each drop of a table or partition that capture has reached, for the readers of its instance.
--   origin: the same for all drops of one table that came back in between.
--   member: the table that came back, while it exists.
--   is_replaced: a new table has continued the history since: see generations.sql.
create or replace view cdc_internal.dropped_tables with (security_barrier) as
select definition_id, instance_id, origin, name, is_source, xid, dropped.start_lsn as dropped_lsn, returned.start_lsn as returned_lsn,
       (select oid from pg_catalog.pg_class where oid = member) as member, losses,
       exists (select from cdc_internal.generations later
               where later.instance_id = definitions.instance_id and later.version > definitions.version) as is_replaced
from cdc_internal.definitions
join cdc_internal.shapes dropped using (instance_id, version)
left join lateral (
  select start_lsn from cdc_internal.shapes where instance_id = definitions.instance_id and version = returned_version
) returned on true
where dropped.start_lsn is not null and cdc_internal.is_reader(instance_id);

-- A table that came back keeps its entry for as long as that can be taken back.
create or replace function cdc_internal.expire_definitions(target integer, mark bytea) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.definitions
  where instance_id = target
    and (select start_lsn from cdc_internal.shapes
         where instance_id = target and version = coalesce(returned_version, definitions.version)) < mark
$$;
