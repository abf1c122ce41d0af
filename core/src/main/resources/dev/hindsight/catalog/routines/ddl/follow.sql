-- Brings the instances into line with the catalog after a statement, and records it in their DDL
-- history. The statement's text is null unless it was sent alone, and its tag if none was seen.
create or replace function cdc_internal.follow(targets integer[], tag text, statement text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
  target integer;
  previous cdc_internal.shapes;
  shape cdc_internal.shapes;
begin
  perform cdc_internal.rebind_if_restored();
  foreach target in array targets loop
    previous := cdc_internal.head_of(target);
    perform cdc_internal.reconcile_or_give_way(target, tag is null);
    perform cdc_internal.align_sightings(target);
    shape := cdc_internal.head_of(target);
    -- Beside the shape, the as-of function depends on the columns' collations, which only a change of type sets.
    if (shape.version = previous.version and to_regclass('cdc_internal.past_row_' || target) is not null
        and (tag = 'CREATE INDEX' or tag = 'ALTER TABLE' and statement !~* 'type')) is not true
    then
      perform cdc_internal.define_as_of(target);
    end if;
    if shape.version is not null and previous.source is not null then
      perform cdc_internal.record_ddl(previous, shape, tag, statement), cdc_internal.note_candidates(previous, shape);
    end if;
  end loop;
  delete from cdc_internal.rewrites where leaf is not null;
  perform cdc_internal.pass_on_chores(tag is not null);
  perform cdc_internal.align_backup_rights(targets);
  perform cdc_internal.end_own_ddl(note);
end $$;

create or replace function cdc_internal.has_old_snapshot() returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return current_setting('transaction_isolation') in ('repeatable read', 'serializable');
end $$;

create or replace function cdc_internal.refuse_old_snapshot() returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    '40001', 'this statement affects a table whose capture began after the transaction took its snapshot',
    'Run the transaction again.')
$$;

-- In REPEATABLE READ, an instance or a partition that came after the snapshot is invisible and would
-- miss the statement. The publication's tables are listed as they are now, and locking a row that
-- enabling updates fails if one has happened.
create or replace function cdc_internal.require_fresh_snapshot(touched oid[], affected integer[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if affected = '{}' then
    perform cdc_internal.refuse_old_snapshot() from pg_get_publication_tables('hindsight') where relid = any(touched);
  else
    perform from cdc_internal.installation for share skip locked;
    raise sqlstate 'HS000' using message = 'gives the lock back';
  end if;
exception
  when sqlstate 'HS000' then
    null;
  when serialization_failure then
    perform cdc_internal.refuse_old_snapshot();
end $$;

-- History follows a table and not its name, which whoever swaps two tables may not expect.
create or replace function cdc_internal.warn_of_namesakes(touched oid[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  namesake regclass;
begin
  for namesake in
    select oid
    from pg_class
    where oid = any(touched) and relkind in ('r', 'p') and (
      select true from cdc_internal.shapes
      where source_name = relname and source_schema = (select nspname from pg_namespace where oid = relnamespace)
        and source_schema not in (select schema_name from cdc_internal.rules)
      limit 1)
    order by oid
  loop
    raise warning '% has the name that a captured table had, but its own changes are not captured', namesake
      using hint = 'Enable it. If the earlier table has been dropped, that continues its history.';
  end loop;
end $$;

create or replace function cdc_internal.follow_ddl() returns event_trigger
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan as $$
declare
  is_publication constant boolean := tg_tag like '% PUBLICATION';
  touched oid[];
  affected integer[];
  hollow regclass[];
  stack text;
begin
  if tg_tag in ('CREATE EXTENSION', 'ALTER EXTENSION') then
    perform cdc_internal.enter_extension(-1);
  end if;
  if exists (select from cdc_internal.own_ddl) then
    return;
  end if;
  get diagnostics stack = pg_context;
  if tg_tag in ('GRANT', 'REVOKE', 'DROP OWNED', 'ALTER SCHEMA') then
    perform cdc_internal.align_backup_rights(null);
  elsif tg_tag in ('CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION') then
    perform cdc_internal.warn_of_subscriptions();
  end if;
  -- These can rename or free a column's type without touching its table.
  if tg_tag in ('DROP OWNED', 'ALTER SCHEMA', 'ALTER COLLATION', 'ALTER EXTENSION')
    or tg_tag = 'DROP TABLE' and current_setting('hindsight.released_row_types', true) = 'on'
  then
    perform cdc_internal.define_as_of(instance_id) from cdc_internal.bound_to_user_types();
  end if;
  with dropped as (
    delete from cdc_internal.drops where id is not null returning source
  )
  select array(
    select source from dropped where source is not null
    union all
    -- A statement names only the table that it was aimed at, and may reach its whole family.
    select unnest(case when classid = 'pg_class'::regclass
                       then cdc_internal.tree(objid) || cdc_internal.lineage(objid)
                            || array(select indrelid from pg_index where indexrelid = objid)
                            || array(select oid from pg_class where object_type like 'composite type%' and reloftype in
                                       (select reltype from pg_class where oid = objid))
                       else array[objid] end)
    from pg_event_trigger_ddl_commands()
    where schema_name is distinct from 'pg_temp' and objid is not null)
  into touched;
  if touched = '{}' and not is_publication then
    perform cdc_internal.discard_doomed(stack);
    return;
  end if;

  select coalesce(array_agg(instance_id order by instance_id), '{}'), array_agg(source) filter (where source is not null and leaves = '{}')
  into affected, hollow
  from cdc_internal.heads
  where is_publication or watched && touched or (leaves || source)::oid[] && touched;
  if cdc_internal.has_old_snapshot() and not is_publication then
    perform cdc_internal.require_fresh_snapshot(touched, affected);
  end if;
  if affected = '{}' then
    perform cdc_internal.warn_of_namesakes(touched) where tg_tag like '% TABLE%';
  else
    perform cdc_internal.note_renamed_labels(touched, affected) where tg_tag = 'ALTER TYPE';
    perform cdc_internal.note_earlier_rewrites() where tg_tag in ('ALTER TABLE', 'ALTER TYPE');
    -- A partitioned table without partitions has nothing to rewrite, but it can have a history.
    if tg_tag = 'ALTER TABLE' and hollow is not null then
      perform cdc_internal.note_columns(source, cdc_internal.running_text(stack), false) from unnest(hollow) source;
    end if;
    -- With no frame below this one, the statement came from the client and not from a routine.
    perform cdc_internal.follow(
      affected, tg_tag,
      case when stack !~ '\n' and cdc_internal.is_one_statement(current_query()) then current_query() end);
  end if;
  perform cdc_internal.discard_doomed(stack);
  if tg_tag in ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE', 'CREATE SCHEMA', 'ALTER SCHEMA') then
    perform cdc_internal.apply_rules_to(touched, tg_tag);
  elsif is_publication or tg_tag = 'DROP OWNED' then
    perform cdc_internal.require_intact_publication(), cdc_internal.require_unpublished_history();
    -- It is right now, so a statement that changed its tables has mended it.
    perform cdc_internal.break_unpublished()
    where exists (select from pg_event_trigger_ddl_commands()
                  join pg_publication_rel member on classid = 'pg_publication_rel'::regclass and member.oid = objid
                  join pg_publication publication on publication.oid = prpubid and pubname = 'hindsight');
  end if;
end $$;
