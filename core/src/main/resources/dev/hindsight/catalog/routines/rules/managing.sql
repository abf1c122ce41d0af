-- Setting, listing and ending rules.

create or replace view cdc.schema_rules with (security_barrier) as
select schema_name::text collate "default" as source_schema, excluded_tables, excluded_columns, records_users,
       array(select table_name::text collate "default" from cdc_internal.opt_outs where schema_name = rules.schema_name order by 1)
         as disabled_tables,
       cdc_internal.as_interval(cdc_internal.rule_retention(schema_name)) as retention
from cdc_internal.rules
where cdc_internal.is_operator(current_user);

create or replace function cdc_internal.setbacks() returns table (source_table text, reason text, fix text)
language sql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
  select member::text, coalesce(problem, 'the capture job has not come to it yet'),
         coalesce(candidates.fix, 'A running job does so within ten seconds.')
  from cdc_internal.uncaptured_tables(null) member
  left join cdc_internal.candidates on source = member and home = (select cdc_internal.home())
  order by 1
$$;

-- The tables that a rule covers and does not capture.
create or replace view cdc.uncaptured_tables with (security_barrier) as
select * from cdc_internal.setbacks() where cdc_internal.is_operator(current_user);

-- The name, and what it would be with any one character missing. Two names that share one of these are a slip apart.
create or replace function cdc_internal.slips_of(name text) returns text[]
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select array(select overlay(name placing '' from place for 1) from generate_series(1, length(name) + 1) place)
$$;

-- A rule may exclude a column that no table has yet. But a misspelt name, or a column that is being
-- captured already, would put into history what was meant to stay out.
create or replace function cdc_internal.check_excluded_column(ruled name, typed text, all_excluded text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  spelling constant text := cdc_internal.spelling_of(typed);
  alike text;
begin
  perform cdc_internal.fail(
    '22926', format('column %I of %s is already being captured', field.source_name, source),
    'To leave it out, disable the table, which discards its history, and enable it again.')
  from cdc_internal.heads, unnest(fields) field
  where source is not null and source_schema = ruled and field.attnum is not null
    and lower(field.source_name::text collate "default") = spelling;

  with columns as (
    select distinct lower(attname::text collate "default") as name, schema_name = ruled as is_own
    from cdc_internal.ruled_tables
    join pg_attribute on attrelid = member and attnum > 0 and not attisdropped
  )
  select min(name) filter (where is_own and name <> all(all_excluded)
                             and (cdc_internal.slips_of(name) && cdc_internal.slips_of(spelling) or name = substring(spelling from '\.([^.]+)$')))
  into alike
  from columns
  having bool_or(name = spelling) is not true;
  if alike is not null and typed !~ '^["[]' then
    perform cdc_internal.fail(
      '22930', format('cannot exclude %s: no table of schema %I has such a column, but one has %s', typed, ruled, alike),
      'Check the spelling, and give the bare column name. For a column that is yet to come, put its name in double quotes.');
  elsif found then
    raise warning 'no table of schema % has a column % now; it stays out of those that come later', quote_ident(ruled), typed;
  end if;
end $$;

create or replace function cdc_internal.check_pattern(ruled name, pattern text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  fitting constant oid[] := array(
    select member from cdc_internal.ruled_tables where schema_name = ruled and cdc_internal.fits_pattern(pattern, schema_name, table_name));
  captured constant regclass[] := array(select source from cdc_internal.heads where source::oid = any(fitting));
begin
  if fitting = '{}' and pattern ~ '^[^"[].*%|^%' then
    perform cdc_internal.fail(
      '22023', format('the pattern %s fits no table, as %% stands only for itself', pattern), 'Write * for any characters, and ? for one.');
  elsif captured <> '{}' then
    raise warning 'the pattern % fits tables that are captured already, and stay so: %', pattern, cdc_internal.list_tables(captured)
      using hint = 'To stop that and discard their history, disable them.';
  end if;
end $$;

-- Makes or changes a rule, in which a null argument changes nothing. Returns the tables that it covers now,
-- for enable_by_rule, each with the reason why it cannot be captured, if there is one.
create or replace function cdc_internal.set_rule(typed_schema text, table_list text, column_list text, is_recording boolean)
returns table (member regclass, is_captured boolean, obstacle text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
#variable_conflict use_column
declare
  ruled constant name := (select nspname from pg_namespace where oid = cdc_internal.require_schema(typed_schema));
  patterns constant text[] := cdc_internal.split_names(table_list);
  typed_columns constant text[] := cdc_internal.split_names(column_list);
  spellings constant text[] := case when column_list is not null then array(select cdc_internal.spelling_of(unnest(typed_columns))) end;
  capturable oid[] := '{}';
  fix text;
begin
  if ruled ~ '^(pg_.*|information_schema|cdc|sys|cdc_internal|cdc_history)$' then
    perform cdc_internal.fail(
      '22974', format('cannot capture schema %I: it belongs to PostgreSQL or to Hindsight', ruled), 'Name a schema of your application.');
  end if;
  perform cdc_internal.lock_catalog();
  perform cdc_internal.require_no_gap() where exists (select from cdc_internal.instances);
  perform cdc_internal.create_job('capture'), cdc_internal.create_job('cleanup') where not exists (select from cdc_internal.instances);
  insert into cdc_internal.rules as standing
  values (ruled, coalesce(patterns, '{}'), coalesce(spellings, '{}'), coalesce(is_recording, false))
  on conflict (schema_name) do update
  set excluded_tables = coalesce(patterns, standing.excluded_tables), excluded_columns = coalesce(spellings, standing.excluded_columns),
      records_users = coalesce(is_recording, standing.records_users);
  perform cdc_internal.join_rule_retention(array(select instance_id from cdc_internal.heads where source_schema = ruled), ruled);
  perform cdc_internal.check_pattern(ruled, pattern) from unnest(patterns) pattern;
  perform cdc_internal.check_excluded_column(ruled, typed, spellings) from unnest(typed_columns) typed;
  update cdc_internal.instances set excluded_spellings = array(select distinct unnest(excluded_spellings || spellings))
  where not spellings <@ excluded_spellings
    and instance_id in (select instance_id from cdc_internal.heads where source_schema = ruled and source is not null);

  for member, is_captured in
    select covered.member, covered.member in (select source from cdc_internal.heads where source is not null)
    from cdc_internal.covered_tables(array(select member from cdc_internal.ruled_tables where schema_name = ruled)) covered
  loop
    obstacle := null;
    begin
      perform cdc_internal.require_capturable(set_rule.member) where not is_captured;
      capturable := capturable || case when not is_captured then array[set_rule.member::oid] end;
    exception when sqlstate 'HS201' then
      obstacle := sqlerrm;
      get stacked diagnostics fix = pg_exception_hint;
      perform cdc_internal.note_setback(set_rule.member, sqlstate, sqlerrm, fix);
    end;
    return next;
  end loop;
  perform cdc_internal.require_alterable(capturable);
  insert into cdc_internal.candidates (source, home, is_original)
  select unnest(capturable), cdc_internal.home(), true
  on conflict (source, home) do update set is_original = true, outline = null;
end $$;

-- Captures one of those tables. Returns null, or why its columns do not allow that.
create or replace function cdc_internal.enable_by_rule(member regclass, is_recording boolean) returns text
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan as $$
declare
  fix text;
begin
  perform cdc_internal.lock_catalog();
  perform cdc_internal.apply_rule(member, false);
  if is_recording is not null then
    perform cdc_internal.set_recording(cdc_internal.instances_of(member), is_recording);
  end if;
  return null;
exception when sqlstate 'HS201' or sqlstate '22925' or sqlstate '22942' or sqlstate '22975' then
  get stacked diagnostics fix = pg_exception_hint;
  perform cdc_internal.note_setback(member, sqlstate, sqlerrm, fix);
  return sqlerrm;
end $$;

-- Where it may commit, it does after each table, so that none stays locked while the next is awaited.
create or replace procedure cdc.enable_schema(
  source_schema text, excluded_tables text default null, excluded_columns text default null, records_users boolean default null
)
language plpgsql as $$
declare
  step record;
  problem text;
  committed boolean;
begin
  perform cdc_internal.require_owner(), cdc_internal.require_enabled(), cdc_internal.require_no_gap();
  for step in select * from cdc_internal.set_rule(source_schema, excluded_tables, excluded_columns, records_users) loop
    call cdc_internal.try_commit(committed);
    problem := coalesce(step.obstacle, cdc_internal.enable_by_rule(step.member, records_users));
    if problem is not null then
      raise warning '%; skipped', problem;
    end if;
    perform cdc_internal.tell_keys(array[step.member]);
  end loop;
  perform cdc_internal.warn_of_standstill();
end $$;

-- The name of a rule's schema, which need not exist.
create or replace function cdc_internal.require_rule(typed_schema text) returns name
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  ruled text;
begin
  perform cdc_internal.require_owner(), cdc_internal.require_argument('source_schema', typed_schema);
  select cdc_internal.match_name(typed_schema, array_agg(source_schema)) into ruled from cdc.schema_rules;
  if ruled is null then
    perform cdc_internal.fail(
      '22985', format('there is no rule for schema %s', typed_schema),
      'Disable its tables by name. cdc.schema_rules lists the rules.', remedy => 'remedy:see_status');
  end if;
  return ruled;
end $$;

-- Ends one rule, or with null all. Its tables stay captured, as if they had been enabled by name.
create or replace function cdc_internal.end_rule(ruled name) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.lock_catalog();
  delete from cdc_internal.rules where schema_name = coalesce(ruled, schema_name);
  delete from cdc_internal.opt_outs where schema_name = ruled or not exists (select from cdc_internal.rules);
  delete from cdc_internal.candidates where not exists (select from cdc_internal.rules);
  update cdc_internal.instances set is_ruled = false
  where is_ruled and (not exists (select from cdc_internal.rules)
                      or instance_id in (select instance_id from cdc_internal.heads where source_schema = ruled));
$$;

-- The instances of the schema's tables, and of those that were dropped from it.
create or replace function cdc_internal.instances_in(ruled name) returns setof cdc_internal.visible_instances
language sql stable set search_path = pg_catalog, pg_temp as $$
  select * from cdc_internal.visible_instances where source_schema = ruled order by instance_id
$$;

create or replace procedure cdc.disable_schema(source_schema text, keep_tables boolean default false)
language plpgsql as $$
declare
  ruled constant name := cdc_internal.require_rule(source_schema);
  targets constant integer[] := array(select instance_id from cdc_internal.instances_in(ruled) where keep_tables is false);
  target integer;
  committed boolean;
begin
  perform cdc_internal.require_argument('keep_tables', keep_tables::text), cdc_internal.require_unused(targets);
  -- The rule goes last, so that after an interruption another call finishes the work.
  foreach target in array targets loop
    perform cdc_internal.disable_instance(target);
    call cdc_internal.try_commit(committed);
  end loop;
  perform cdc_internal.end_rule(ruled);
end $$;

-- Someone has enabled by name a table that is captured already. It keeps its guards from now on, and
-- its own rights alone decide who reads its history.
create or replace function cdc_internal.confirm_by_name(named regclass) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.instances set is_ruled = false
  where is_ruled and instance_id in (select instance_id from cdc_internal.heads where source = named);
  delete from cdc_internal.departures where instance_id in (select instance_id from cdc_internal.heads where source = named);
  update cdc_internal.breaks set readers = null
  where readers is not null and instance_id in (select instance_id from cdc_internal.heads where source = named);
$$;
