-- Reading a user's table from one of the installer's routines: without running the user's code with
-- those rights, and without missing what an old snapshot does not see.

-- Whether the expressions of an index, a statistics object or a partitioning key can call a user's function.
create or replace function cdc_internal.has_user_code(class regclass, object oid) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (
    select from pg_depend
    where (classid, objid, objsubid) = (class, object, 0)
      and refobjid >= 16384 and refclassid = any('{pg_proc,pg_operator,pg_type}'::regclass[]))
$$;

-- Whether planning a query of the table can call a user's function. The planner works out the
-- constant parts of its index and statistics expressions, with the rights of whoever asks.
create or replace function cdc_internal.has_planned_code(leaf regclass) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (
    select
    from (select 'pg_class'::regclass, indexrelid from pg_index where indrelid = leaf and coalesce(indexprs, indpred) is not null
          union all
          select 'pg_statistic_ext'::regclass, oid from pg_statistic_ext where stxrelid = leaf) planned(class, id)
    where cdc_internal.has_user_code(class, id))
$$;

-- A plain SET outlasts the function that ran it, and would decide what the installer's next names mean.
-- The error takes it back.
create or replace function cdc_internal.require_pinned_path(path text) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail('42501', 'a function in one of the table''s indexes sets search_path', 'Give that function a SET clause instead.')
  where path <> 'pg_catalog, pg_temp';
  select true;
$$;

-- Returns what to put after FROM to get some columns of a table, once. Where that could call a user's
-- function, it is a function of the table's owner, on a view that reads with the installer's rights.
-- Call close_reading afterwards. Both belong between begin_own_ddl and end_own_ddl.
create or replace function cdc_internal.open_reading(leaf regclass, columns text, condition text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  query constant text := format('select %s from only %s where %s', columns, leaf, condition);
  reader text;
begin
  if not cdc_internal.has_planned_code(leaf) then
    return format('(%s) reading', query);
  end if;
  -- Only a superuser can give away a function in a schema in which its new owner may not create one.
  select format('%s.hindsight_reading_%s', case when rolsuper then 'cdc_history' else 'pg_temp' end, pg_backend_pid())
  into reader
  from pg_roles
  where rolname = current_user;
  execute format(
    'create view %1$s as %2$s; grant select on %1$s to %3$s; '
    'create function %1$s() returns setof %1$s language sql stable security definer set search_path = pg_catalog, pg_temp '
    'begin atomic select * from %1$s union all '
    'select (null::%1$s).* where not cdc_internal.require_pinned_path(current_setting(''search_path'')); end; '
    'alter function %1$s() owner to %3$s',
    reader, query, (select relowner::regrole from pg_class where oid = leaf));
  return reader || '()';
end $$;

create or replace function cdc_internal.close_reading(reading text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  if reading not like '(%' then
    execute format('drop view %s cascade', left(reading, -2));
  end if;
end $$;

-- The one value that a query gives, in which %s stands for such a reading. The reading is rolled back, which
-- frees its locks: a statement can drop hundreds of tables. With is_latest, the query goes to peek().
create or replace function cdc_internal.ask(leaf regclass, columns text, condition text, query text, is_latest boolean default false)
returns text
language plpgsql
set search_path = pg_catalog, pg_temp set row_security = off set constraint_exclusion = off
set max_parallel_workers_per_gather = 0 set jit = off as $$
declare
  answer text;
  has_answer boolean := false;
begin
  begin
    perform cdc_internal.begin_own_ddl();
    query := format(query, cdc_internal.open_reading(leaf, columns, condition));
    if is_latest then
      answer := cdc_internal.peek(query);
    else
      execute query into answer;
    end if;
    has_answer := true;
    raise sqlstate 'HS000' using message = 'gives the locks back';
  exception when sqlstate 'HS000' then
    if not has_answer then
      raise;
    end if;
  end;
  return answer;
end $$;

-- Whatever the isolation level, a foreign key's action runs with the newest snapshot, and so does a
-- stable trigger that it fires. The error carries the answer out, and takes the rows back.
create or replace function cdc_internal.answer_peek() returns trigger
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  answer text;
begin
  execute old.query into answer;
  raise sqlstate 'HS098' using message = answer;
end $$;

create or replace trigger answer before delete on cdc_internal.peek_queries
  for each row execute function cdc_internal.answer_peek();

-- What a query answers to the newest snapshot. Null while session_replication_role turns foreign keys off.
create or replace function cdc_internal.peek(query text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  insert into cdc_internal.peeks values (pg_backend_pid());
  insert into cdc_internal.peek_queries values (pg_backend_pid(), query);
  delete from cdc_internal.peeks where id = pg_backend_pid();
  raise sqlstate 'HS098' using message = '';
exception when sqlstate 'HS098' then
  return nullif(sqlerrm, '');
end $$;

-- Whether the transaction's snapshot has the table's rows and shapes as they are now, or null if
-- that cannot be told. The caller's lock keeps them from changing.
create or replace function cdc_internal.sees_latest(leaf regclass) returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.ask(leaf, 'ctid as place', 'true', fingerprint) = cdc_internal.ask(leaf, 'ctid as place', 'true', fingerprint, true)
  from format(
    'select row(count(*), sum(hashtidextended(place, 0)), '
    'array(select (instance_id, fields) from cdc_internal.heads where %s::regclass = any(leaves) order by instance_id))::text from %%s',
    leaf::oid) fingerprint
$$;
