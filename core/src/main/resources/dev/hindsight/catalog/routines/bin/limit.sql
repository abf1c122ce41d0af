-- What the recycle bin takes, and what becomes of a statement whose rows it cannot take.

create or replace view cdc.recycle_bin as
select bin_limit as size_limit, case when bin_refuses_drops then 'refuse' else 'break' end as unsaved_drops
from cdc_internal.installation;

create or replace function cdc_internal.configure_bin(size_limit bigint, refuses_drops boolean) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.installation
  set bin_limit = coalesce(size_limit, bin_limit), bin_refuses_drops = coalesce(refuses_drops, bin_refuses_drops)
  where singleton
$$;

-- A null leaves that setting as it is.
create or replace procedure cdc.set_recycle_bin(size_limit text default null, unsaved_drops text default null)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  bytes bigint;
begin
  perform cdc_internal.require_owner();
  begin
    bytes := pg_size_bytes(size_limit);
  exception when data_exception then
    bytes := -1;
  end;
  if bytes < 0 then
    perform cdc_internal.fail('22023', format('%L is not a size', size_limit), 'Give one such as 500MB or 2GB, or 0 to save nothing.');
  elsif cdc_internal.keyword(unsaved_drops) not in ('break', 'refuse') then
    perform cdc_internal.fail(
      '22023', format('%L is not a way to treat a drop that cannot be saved', unsaved_drops), 'Choose break or refuse.');
  end if;
  perform cdc_internal.configure_bin(bytes, cdc_internal.keyword(unsaved_drops) = 'refuse');
end $$;

create or replace function cdc_internal.obstacle_of_size(bytes numeric, out code text, out cause text, out fix text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select 'HS202',
         format('the statement''s tables take at least %s, and the recycle bin''s limit is %s', pg_size_pretty(bytes), pg_size_pretty(bin_limit)),
         cdc_internal.advice(
           format('call cdc.set_recycle_bin(size_limit => ''%sMB'');', ceil(2 * bytes / 1048576)),
           cdc_internal.is_owner(cdc_internal.acting_role()), 'the database''s owner')
  from cdc_internal.installation
  where bytes > bin_limit
$$;

-- The newest shapes of the instances that have one of these tables.
create or replace function cdc_internal.shapes_of_leaves(members regclass[]) returns setof cdc_internal.shapes
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return query select * from cdc_internal.heads where leaves && members;
end $$;

-- Whether the table's columns are those of the shape. They differ after DDL that the event triggers missed.
create or replace function cdc_internal.has_columns_of(shape cdc_internal.shapes) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array(select row(attnum, attname, atttypid, atttypmod)::text from pg_attribute
               where attrelid = shape.source and attnum > 0 and not attisdropped and attnum <> all(shape.excluded_attnums)
               order by attnum)
       = array(select row(attnum, source_name, source_type::oid, source_typmod)::text from unnest(shape.fields)
               where attnum is not null
               order by attnum)
$$;

-- How much of a table the running statement has to save. For a dropped column that is the rows with a
-- value in it: history needs each of those whole. They are measured once.
create or replace function cdc_internal.bytes_to_save(leaf regclass) returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  doom cdc_internal.doomed;
begin
  select * into doom from cdc_internal.own_doomed where member = leaf order by id desc limit 1;
  if doom.columns is not null and doom.bytes is null then
    -- A row's header and its pointer take 28 bytes.
    doom.bytes := cdc_internal.ask(
      leaf,
      (select format('array[%s] as sizes', string_agg(distinct format('pg_column_size(%I)', field.source_name), ', '))
       from cdc_internal.shapes_of_leaves(array[leaf]) shape, unnest(shape.fields) field
       where field.attnum is not null),
      cdc_internal.has_values(doom.columns),
      'select coalesce(sum(28 + (select sum(size) from unnest(sizes) size)), 0) from %s');
    update cdc_internal.doomed set bytes = doom.bytes where id = doom.id;
  end if;
  return least(doom.bytes, pg_table_size(leaf));
exception when insufficient_privilege or undefined_column then
  return pg_table_size(leaf);
end $$;

-- Why the rows of these tables cannot be saved for one statement. All null if they can.
-- The caller holds locks that keep writers out.
create or replace function cdc_internal.obstacle_to_saving(leaves regclass[], out code text, out cause text, out fix text)
language plpgsql set search_path = pg_catalog, pg_temp set jit = off as $$
declare
  filled constant regclass[] := array(select distinct leaf from unnest(leaves) leaf where pg_relation_size(leaf) > 0);
  bytes numeric := (select sum(pg_table_size(id)) from unnest(filled) id);
  allowed constant numeric := (select bin_limit from cdc_internal.installation);
  leaf regclass;
  is_seen boolean;
begin
  if filled = '{}' then
    return;
  end if;
  -- Measuring reads the tables while they are locked, so it is not done for those far over the limit.
  if bytes > allowed and bytes <= 10 * allowed then
    bytes := (select sum(cdc_internal.bytes_to_save(id)) from unnest(filled) id);
  end if;
  select * into code, cause, fix from cdc_internal.obstacle_of_size(bytes);
  if code is not null then
    return;
  end if;

  select 'HS202', obstacles.cause, obstacles.fix into code, cause, fix
  from (
    select 'capture has stopped, as ' || gap, 'Resume capture first.' from cdc_internal.cause_of_gap() gap where gap is not null
    union all
    select format('role %I, which installed Hindsight, may not read %s', current_user, oid::regclass),
           cdc_internal.advise_owner(oid, format(
             'grant usage on schema %s to %3$I; grant select on %2$s to %3$I;', relnamespace::regnamespace, oid::regclass, current_user))
    from pg_class
    where oid = any(filled::oid[]) and not (has_table_privilege(oid, 'select') and has_schema_privilege(relnamespace, 'usage'))
    union all
    select format('row-level security hides rows of %s from role %I, which installed Hindsight', id, current_user),
           cdc_internal.advice(format('alter role %I bypassrls;', current_user), false)
    from unnest(filled) id
    where row_security_active(id)
    union all
    select format('role %I, which installed Hindsight, needs the owner''s rights to read %s, as its indexes call functions', current_user, oid::regclass),
           cdc_internal.advice(format('grant %s to %I; grant temporary on database %I to %2$I, %1$s;',
                                      relowner::regrole, current_user, current_database()), false)
    from pg_class
    where oid = any(filled::oid[]) and not (select rolsuper from pg_roles where rolname = current_user)
      and not (pg_has_role(relowner, case when current_setting('server_version_num')::integer < 160000 then 'member' else 'set' end)
               and pg_has_role(relowner, 'usage')
               and has_database_privilege(current_database(), 'temp') and has_database_privilege(relowner, current_database(), 'temp'))
      and cdc_internal.has_planned_code(oid)
    union all
    select format('%s was altered while Hindsight''s event triggers were off', head.source),
           'Try again once capture has noticed that, which takes up to ten seconds.'
    from cdc_internal.shapes_of_leaves(filled) head
    where not cdc_internal.has_columns_of(head)
  ) obstacles(cause, fix)
  limit 1;
  if code is not null or not cdc_internal.has_old_snapshot() then
    return;
  end if;

  foreach leaf in array filled loop
    is_seen := cdc_internal.sees_latest(leaf);
    if is_seen is not true then
      code := case when is_seen is null then 'HS202' else '40001' end;
      cause := format('%s %s changed since this transaction took its snapshot', leaf, case when is_seen is null then 'may have' else 'has' end);
      fix := case when is_seen is null then 'Run the transaction in READ COMMITTED.' else 'Run the transaction again.' end;
      return;
    end if;
  end loop;
end $$;

-- For a drop whose rows were not saved, with what obstacle_to_saving said.
create or replace function cdc_internal.drop_unsaved(what text, code text, cause text, fix text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if code = '40001' or (select bin_refuses_drops from cdc_internal.installation) and not cdc_internal.is_idle_copy() then
    perform cdc_internal.fail(code, format('cannot drop %s, as the recycle bin cannot save it: %s', what, cause), fix);
  end if;
  raise warning '% is not in the recycle bin: %', what, cause using hint = 'To save such a drop, roll back if you still can. ' || fix;
end $$;
