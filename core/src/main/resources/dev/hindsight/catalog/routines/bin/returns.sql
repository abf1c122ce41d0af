-- What undo calls to bring dropped tables back. The caller runs the pieces with its own rights, in
-- one transaction: begin_return, the early pieces, continue_capture, the rows, and the late pieces.

create or replace function cdc_internal.require_former_owner(definition cdc_internal.definitions) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    'HS402', format('cannot bring back %s: its owner, role %I, does not exist', definition.name, definition.owner),
    'Nothing was changed. Create that role first.')
  where to_regrole(quote_ident(definition.owner)) is null;
  select cdc_internal.fail(
    '42501', format('role %I may not bring back %s', cdc_internal.acting_role(), definition.name),
    format('Nothing was changed. Use a role that has the rights of its owner, %I.', definition.owner))
  where not cdc_internal.is_within(cdc_internal.acting_role(), definition.owner);
$$;

-- Whether this transaction has begun to bring back a table, and its instance has yet to take it up.
-- With a table, whether it is that one. The setting only spares other statements the look.
create or replace function cdc_internal.is_returning(member regclass default null) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if current_setting('hindsight.is_returning', true) is distinct from 'on' then
    return false;
  end if;
  return exists (
    select from cdc_internal.definitions
    where returning_xid = pg_current_xact_id_if_assigned() and returned_version is null
      and name = coalesce(is_returning.member::text, name));
end $$;

-- A statement about another table, which may have been renamed since, with that table's present name.
create or replace function cdc_internal.follow_rename(piece cdc_internal.piece, side text, pattern text) returns cdc_internal.piece
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  present constant text := (select oid::regclass::text from pg_class where oid = (piece.detail ->> (side || '_id'))::oid);
  former constant text := format(pattern, piece.detail ->> side);
  place constant integer := strpos(piece.statement, former);
begin
  if present is not null and place > 0 then
    piece.statement := overlay(piece.statement placing format(pattern, present) from place for length(former));
    piece.detail := piece.detail || jsonb_build_object(side, present);
  end if;
  return piece;
end $$;

-- Claims the definitions for this transaction, and gives their pieces in order, each once.
-- Of the prerequisites there are those that went along and are still missing.
create or replace function cdc_internal.begin_return(ids bigint[])
returns table (stage integer, kind text, label text, class oid, object oid, attnums smallint[], statement text, detail jsonb,
               definition_id bigint)
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off set quote_all_identifiers = off as $$
#variable_conflict use_column
declare
  definition cdc_internal.definitions;
begin
  perform cdc_internal.require_enabled(), cdc_internal.require_no_gap();
  for definition in
    update cdc_internal.definitions set returning_xid = pg_current_xact_id() where definition_id = any(ids) returning *
  loop
    perform cdc_internal.require_former_owner(definition);
    if definition.returned_version is not null then
      perform cdc_internal.fail('40001', format('%s has just been brought back', definition.name), 'Try again.');
    elsif definition.is_source and exists (
      select from cdc_internal.shapes where instance_id = definition.instance_id and version > definition.version and source is not null)
    then
      perform cdc_internal.fail('40001', format('a new table has just taken the place of %s', definition.name), 'Try again.');
    elsif cdc_internal.prerequisite_exists('table', definition.name) then
      perform cdc_internal.fail(
        'HS402', format('cannot bring back %s: its name is taken', definition.name),
        'Nothing was changed. Rename or drop what has that name now.' || case
          when definition.is_source and (select relkind = 'r' and pg_relation_size(oid) = 0 from pg_class where oid = to_regclass(definition.name))
          then ' Or enable that table while it is empty, and the undo puts the rows into it.' else '' end);
    end if;
  end loop;
  perform set_config('hindsight.is_returning', 'on', true);
  return query
    with pieces as (
      select distinct on (class, object, (piece).statement) definition_id, place, piece,
             -max((detail ->> 'depth')::integer) over (partition by class, object) as height
      from cdc_internal.definitions
      cross join unnest(pieces) with ordinality stored(stage, kind, label, class, object, attnums, statement, detail, place)
      cross join lateral (
        select case when home = (select cdc_internal.home()) and detail ? 'table_id' then cdc_internal.follow_rename(
                 cdc_internal.follow_rename(pieces[place], 'table', 'alter table %s '), 'parent', ' REFERENCES %s(')
               else pieces[place] end offset 0) present(piece)
      where definition_id = any(ids) and case
        when detail ? 'needed'
          then object = any(gone_along) and not cdc_internal.prerequisite_exists(detail ->> 'needed', detail ->> 'identity')
        else true end
      order by class, object, (piece).statement, stage, definition_id
    )
    select (piece).*, definition_id from pieces order by (piece).stage, height, definition_id, place;
end $$;

-- A schema that has been made anew must not open the table to roles that the old one kept out.
create or replace function cdc_internal.require_no_wider_schema(definition cdc_internal.definitions, member regclass) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  with former as materialized (
    select kind, label, statement
    from unnest(definition.pieces), pg_class
    where pg_class.oid = member and detail ->> 'needed' = 'schema' and detail ->> 'identity' = relnamespace::regnamespace::text
      and (object = any(definition.gone_along) or object <> relnamespace and definition.home = cdc_internal.home())
  ), admitted as materialized (
    select label from former where kind in ('grant', 'rights') and statement ~ '^grant [A-Z, ]*USAGE'
  )
  select cdc_internal.fail(
    'HS402', format('cannot bring back %s: schema %s has been made anew, and lets in %s, which the old one kept out',
                    definition.name, relnamespace::regnamespace, who),
    format('Nothing was changed. First run: revoke usage on schema %s from %s;', relnamespace::regnamespace, who))
  from pg_class
  join pg_namespace on pg_namespace.oid = relnamespace
  cross join aclexplode(nspacl)
  cross join coalesce(nullif(grantee, 0)::regrole::text, 'public') who
  where pg_class.oid = member and privilege_type = 'USAGE' and grantee not in (nspowner, relowner) and exists (select from former)
    and not exists (select from admitted where label in (who, 'public'))
    and exists (select from unnest(definition.pieces) where kind = 'grant' and not coalesce(detail ? 'needed', false))
$$;

-- Gives a dropped table's instance its table again. The columns have the numbers that they had.
create or replace function cdc_internal.adopt_returned(definition cdc_internal.definitions, member regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  previous cdc_internal.shapes;
  shape cdc_internal.shapes;
begin
  perform from cdc_internal.instances where instance_id = definition.instance_id for key share;
  select * into strict previous from cdc_internal.heads where instance_id = definition.instance_id;
  perform cdc_internal.require_capturable(member);
  perform cdc_internal.require_alterable(array[member]);
  perform cdc_internal.protect(cdc_internal.leaves_of(member));
  if not exists (select from cdc_internal.heads where source = member) then
    execute format('alter publication hindsight add table only %s', member);
  end if;
  perform cdc_internal.make_spare(definition.instance_id, member);

  shape := previous;
  shape.source := member;
  shape := cdc_internal.next_shape(shape, member);
  if array(select row(id, source_name, attnum) from unnest(shape.fields)) <> array(select row(id, source_name, attnum) from unnest(previous.fields))
    or shape.excluded_columns <> previous.excluded_columns
  then
    perform cdc_internal.fail(
      'HS402', format('cannot bring back %s: its columns would not be those that history has', member),
      'Nothing was changed. If one of their types has been made anew, make it as it was.');
  elsif previous.source is not null or not cdc_internal.add_shape(shape) then
    perform cdc_internal.fail('40001', format('the history of %s has just been continued', member), 'Try again.');
  end if;
  perform cdc_internal.follow(array[definition.instance_id], null, null);
end $$;

-- The tables exist again and are empty, so their history goes on with no further break.
-- A partition that has not been attached, as in a preview, is left as dropped.
create or replace function cdc_internal.continue_capture() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  definition cdc_internal.definitions;
  returned regclass;
  head cdc_internal.shapes;
begin
  for definition in
    select * from cdc_internal.definitions
    where returning_xid = pg_current_xact_id() and returned_version is null
    order by is_source desc, instance_id
  loop
    returned := definition.name::regclass;
    perform cdc_internal.require_former_owner(definition);
    perform cdc_internal.lock_or_fail(returned, 'access exclusive');
    if cdc_internal.may_hold_rows(cdc_internal.leaves_of(returned))
      or (select pg_get_userbyid(relowner) from pg_class where oid = returned) <> definition.owner
    then
      perform cdc_internal.fail('HS402', format('%s is not the table that was dropped', returned), 'Nothing was changed.');
    end if;
    perform cdc_internal.require_no_wider_schema(definition, returned);
    perform cdc_internal.adopt_returned(definition, returned) where definition.is_source;
    select * into strict head from cdc_internal.heads where instance_id = definition.instance_id;
    continue when not coalesce(head.source::oid = any(cdc_internal.lineage(returned)), false);
    update cdc_internal.definitions set returned_version = head.version, member = returned, pieces = '{}', losses = '{}'
    where (definition_id, instance_id) = (definition.definition_id, definition.instance_id);
    perform cdc_internal.record_ddl(head, head, 'ALTER TABLE', regexp_replace(
      format('-- %s was brought back', returned), '[\n\r]', ' ', 'g'))
    where definition.is_source;
  end loop;
  perform cdc_internal.end_own_ddl(note);
end $$;

-- The names of the tables that this transaction has claimed and not brought back.
create or replace function cdc_internal.unreturned() returns setof text
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select name from cdc_internal.definitions where returning_xid = pg_current_xact_id() and returned_version is null
$$;

-- Whether the running transaction has dropped a table of this name in a way that can be undone.
create or replace function cdc_internal.has_kept(target integer, table_name text) returns boolean
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select exists (select from cdc_internal.definitions where instance_id = target and name = table_name and xid = pg_current_xact_id())
$$;

-- The drop's warnings are not for the reader of an undo, which checks the outcome itself.
create or replace function cdc_internal.drop_again(names text[], behavior text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = error as $$
begin
  execute format('drop table %s %s', array_to_string(names, ', '), behavior);
end $$;

-- Disables the application's triggers on a table, and returns the pieces that put them back.
create or replace function cdc_internal.mute_triggers(member regclass) returns cdc_internal.piece[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  own record;
  pieces cdc_internal.piece[] := '{}';
begin
  for own in
    select pg_trigger.* from pg_trigger join pg_proc on pg_proc.oid = tgfoid
    where tgrelid = member and not tgisinternal and tgenabled <> 'D' and pronamespace <> 'cdc_internal'::regnamespace
  loop
    execute cdc_internal.switch_statement(member, 'trigger', own.tgname, 'D');
    pieces := pieces || row(59, 'option', member::text, null, null, '{}',
                            cdc_internal.switch_statement(member, 'trigger', own.tgname, own.tgenabled), null)::cdc_internal.piece;
  end loop;
  return pieces;
end $$;

-- A foreign key that does not exist yet, in the form of undo_references. No rows if an end is missing.
create or replace function cdc_internal.pending_reference(detail jsonb)
returns table (name name, on_delete text, on_update text, cascades_safely boolean,
               table_name text, is_partitioned boolean, family bigint[], is_visible boolean,
               columns text[], expressions text[], operators text[], predicate text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  with terms as materialized (
    select place, own.attrelid as child, own.attnum as child_number, own.attname as child_name,
           parent.attrelid as parent, parent.attnum as parent_number, parent.attname as parent_name, parent.attcollation, operator
    from jsonb_array_elements_text(detail -> 'operators') with ordinality operators(operator, place)
    join pg_attribute own on own.attrelid = to_regclass(detail ->> 'table') and own.attname = detail -> 'columns' ->> place::integer - 1
    join pg_attribute parent
      on parent.attrelid = to_regclass(detail ->> 'parent') and parent.attname = detail -> 'parent_columns' ->> place::integer - 1
  )
  select detail ->> 'name', 'a', 'a', false, member::regclass::text, relkind = 'p',
         (cdc_internal.tree(member) || cdc_internal.lineage(member))::bigint[],
         bool_and(has_column_privilege(member, number, 'select')) and not row_security_active(member),
         array_agg(column_name::text order by place),
         array_agg(cdc_internal.bare_column(member, number) || cdc_internal.collate_text(attcollation) order by place),
         array_agg(operator order by place), 'true'
  from terms
  cross join lateral (values (1, child, child_number, child_name), (2, parent, parent_number, parent_name)) ends(side, member, number, column_name)
  join pg_class on pg_class.oid = member
  group by side, member, relkind
  having count(*) = jsonb_array_length(detail -> 'operators')
  order by side
$$;

-- What would go with these tables and could not be brought back, in words.
create or replace function cdc_internal.dependents_of(members oid[]) returns setof text
language sql stable set search_path = pg_catalog, pg_temp as $$
  with own(class, object) as (
    select 'pg_class'::regclass::oid, unnest(members)
    union
    select classid, objid from pg_depend
    where refclassid = 'pg_class'::regclass and refobjid = any(members) and deptype in ('a', 'i')
    union
    select 'pg_type'::regclass, typarray from pg_type where typrelid = any(members)
  )
  select distinct coalesce(
           (select pg_describe_object('pg_class'::regclass, ev_class, 0) from pg_rewrite
            where classid = 'pg_rewrite'::regclass and oid = objid and rulename = '_RETURN'),
           pg_describe_object(classid, objid, objsubid))
  from pg_depend
  where (refclassid, refobjid) in (table own) and deptype = 'n' and (classid, objid) not in (table own)
    and not exists (select from pg_constraint where classid = 'pg_constraint'::regclass and oid = objid and contype = 'f')
    and not exists (select from pg_class where classid = 'pg_class'::regclass and oid = objid and relnamespace = 'cdc_internal'::regnamespace)
  order by 1
$$;
