-- Beside the change tables, a row's values can stand in text that people wrote, and in the planner's
-- statistics. Forgetting blanks the one and samples the other anew.

-- A command for a shell, without the values of the options that take free text.
create or replace function cdc_internal.blank_options(command text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $fn$
  select coalesce(string_agg(case when option in ('--where', '--when', '--actor', '--set') then '''(forgotten)''' else word end,
                             ' ' order by place), '')
  from cdc_internal.command_words(command)
$fn$;

-- A statement up to its first constant, comment, or quoted name that is more than a word. Numbers
-- count only in an expression, not in a type.
create or replace function cdc_internal.blank_constants(statement text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $fn$
  select case when statement ~ '^-- [^\n\r]*$' or statement like '%-- (forgotten)' and kept = left(statement, -14) or kept = statement
              then statement
              else kept || '-- (forgotten)' end
  from regexp_replace(statement, $re$^(\s*--[^\n\r]*|\s*/\*([^*/]|\*(?!/)|/(?!\*))*\*/)+\s*$re$, '') uncommented,
       regexp_replace(uncommented, $re$('|\$|--|/\*).*$re$, '') unquoted,
       substring(unquoted from '^(?:[^"]|"[[:alpha:]_]\w*")*') unnamed,
       regexp_replace(unnamed, $re$(\m(?:default|using|check|values|generated|expression|exclude)\M\D*)\m\d.*$re$, '\1', 'i') kept
$fn$;

-- A value can be spelled in many ways, so this blanks whatever could hold one of these instances.
create or replace function cdc_internal.blank_statements(family integer[]) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  -- A condition was tried on more tables than it changed, unless the command names just one.
  update cdc_internal.undos set command = cdc_internal.blank_options(command)
  where command <> cdc_internal.blank_options(command)
    and (instances && family
         or not instances <@ array(select instance_id from cdc_internal.instances)
         or command !~ '^\w+ [\w.]+ --' or command like '% --actor %'
         or exists (select from cdc_internal.shapes
                    where instance_id = any(family) and strpos(lower(command), lower(source_name::text collate "default")) > 0));

  update cdc_internal.ddl set command = cdc_internal.blank_constants(command)
  where instance_id = any(family) and command <> cdc_internal.blank_constants(command);

  -- Errors about connections, rights, locks, resources and Hindsight's own state quote no rows.
  update cdc_internal.errors set message = '(forgotten)'
  where sql_state !~ '^(08|28|40|42501|53|55|57|58|HS)' and message <> '(forgotten)';
$$;

-- Takes the actor out of some claims and the details out of others. The summary of activity then
-- says of those actors' periods that anybody may have written in them.
create or replace function cdc_internal.blank_claims(without_actor bytea[], without_details bytea[], other_actors text[])
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  blanked constant text[] := other_actors || array(
    select distinct lower(claim::jsonb ->> 'actor') from cdc_internal.transactions where start_lsn = any(without_actor));
begin
  if blanked <> '{}' then
    perform cdc_internal.lock_activity(true);
    update cdc_internal.activity set actors = null where exists (select unnest(actors) intersect select unnest(blanked));
  end if;
  update cdc_internal.transactions set claim = claim::jsonb || '{"actor": null}' where start_lsn = any(without_actor);
  update cdc_internal.transactions set claim = claim::jsonb || '{"details": null}' where start_lsn = any(without_details);
end $$;

-- The traced changes have been erased. What their transactions claimed may describe them, but an
-- actor also answers for whatever else the transaction changed.
create or replace function cdc_internal.blank_own_claims() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  claimed constant bytea[] := array(
    select start_lsn from cdc_internal.transactions where claim is not null and start_lsn in (select lsn from pg_temp.traced));
  emptied bytea[] := claimed;
  written integer;
begin
  for written in
    select distinct instance_id
    from cdc_internal.transactions
    cross join generate_series(1, cardinality(counts), 4) place
    join cdc_internal.instances on instance_id = counts[place]
    where start_lsn = any(claimed)
  loop
    execute format('select array(select lsn from unnest($1) lsn '
                   'where not exists (select from cdc_history.changes_%s where start_lsn = lsn))', written)
    into emptied using emptied;
  end loop;
  perform cdc_internal.blank_claims(emptied, claimed, '{}');
end $$;

-- A query for the text of each value in the members' changes, in lower case, with its LSN and seqval
-- and whether a unique index has its column.
create or replace function cdc_internal.member_values() returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select string_agg(format(
             'select start_lsn as lsn, seqval, lower(value) as value, is_unique '
             'from cdc_history.changes_%s, unnest(array[%s], %L::boolean[]) cells(value, is_unique)',
             instance_id, texts, uniqueness), ' union all ')
    from pg_temp.members
    join cdc_internal.visible_instances using (instance_id)
    cross join lateral (
      select string_agg(format('c%s::text collate "default"', id), ', ' order by id) as texts,
             array_agg(exists (select from pg_index
                               where indrelid = source and indisunique
                                 and (attnum = any(indkey::smallint[]) or indexprs::text ~ format(':varattno %s ', attnum)))
                       order by id) as uniqueness
      from unnest(fields)) columns);
end $$;

-- A person also acts in transactions that leave their own row alone. This blanks any actor or
-- details that hold a value which only the traced rows have, as a whole string or as a word in one.
-- A plain word such as "admin" says little, so it counts only if it is unique or the transaction is theirs.
create or replace function cdc_internal.blank_claims_by_value() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  patterns text[];
begin
  if not exists (select from cdc_internal.transactions where claim is not null)
    and not exists (select from cdc_internal.activity where grain = 3600 and actors <> '{}')
  then
    return;
  end if;
  -- Short words and small numbers turn up anywhere.
  execute format(
    $sql$create temporary table own_values as
         select value, bool_or(is_unique) or value ~ '[@0-9 ]' as is_telling
         from (%s) cells
         join pg_temp.traced using (lsn, seqval)
         where length(value) between 3 and 8000 and value !~ '^(true|false|[-.0-9]{1,5})$'
         group by value$sql$, cdc_internal.member_values());
  analyze pg_temp.own_values;
  -- For a few values, a look at the text spares most claims the parsing.
  select case when count(*) > 30 then '{%}'
              else array_agg('%' || regexp_replace(value, '[\\%"[:cntrl:]]', '%', 'g') || '%') end
  into patterns
  from pg_temp.own_values;

  create temporary table mentions as
  select start_lsn, part, value
  from (
    select start_lsn, part, lower(leaf #>> '{}') as said
    from cdc_internal.transactions,
         jsonb_each(claim::jsonb) parts(part, content),
         lateral (select jsonb_path_query(content, 'strict $.**')
                  union all
                  select jsonb_path_query(content, 'strict $.** ? (@.type() == "object").keyvalue().key')) leaves(leaf)
    where claim is not null and lower(claim) like any(patterns) and jsonb_typeof(leaf) in ('string', 'number')
    union all
    select distinct null::bytea, 'summary', unnest(actors) from cdc_internal.activity
  ) strings
  cross join lateral (select said union select rtrim(word, '.') from regexp_split_to_table(said, '[^[:alnum:]@._+-]+') word) words(value)
  join pg_temp.own_values using (value)
  where is_telling or start_lsn in (select lsn from pg_temp.traced);
  if exists (select from pg_temp.mentions) then
    execute format(
      $sql$with others as materialized (
             select lsn, seqval, value from (%s) cells where value in (select value from pg_temp.mentions)
           )
           delete from pg_temp.mentions
           where value in (select value from others
                           where not exists (select from pg_temp.traced where (lsn, seqval) = (others.lsn, others.seqval)))$sql$,
      cdc_internal.member_values());
    perform cdc_internal.blank_claims(
      array(select start_lsn from pg_temp.mentions where part = 'actor'),
      array(select start_lsn from pg_temp.mentions where part = 'details'),
      array(select distinct value from pg_temp.mentions where part = 'summary'));
  end if;
  drop table pg_temp.own_values, pg_temp.mentions;
end $$;

-- Replaces the statistics of some columns, or with null of all. ANALYZE keeps the old ones if it
-- meets no row, and only a superuser can delete them, so it is lent a row with the filler's values.
create or replace function cdc_internal.resample(target regclass, columns text, filler jsonb) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  statement constant text := format('analyze %s %s', target, '(' || columns || ')');
  usual constant text := current_setting('default_statistics_target');
  lent tid;
  is_alone boolean;
begin
  if not exists (select from pg_stats
                 where (schemaname, tablename) = (select nspname, relname from pg_class
                                                  join pg_namespace on pg_namespace.oid = relnamespace where pg_class.oid = target))
  then
    return;
  end if;
  execute statement;
  if (select reltuples from pg_class where oid = target) > 0 then
    return;
  elsif filler is null then
    if has_table_privilege('pg_statistic', 'delete') then
      delete from pg_statistic where starelid = target;
    end if;
    return;
  end if;
  execute format('insert into %s (%s) select %2$s from jsonb_populate_record(null::%1$s, $1) returning ctid',
                 target, (select string_agg(name, ', ') from jsonb_object_keys(filler) name))
  into lent using filler;
  -- So that the sample takes in every page, at 300 for each unit. That of a first segment also spans the later
  -- ones, but needs the lent row only if they are empty too.
  execute format('select count(*) = 1 from (select from %s limit 2) some_rows', target) into is_alone;
  perform set_config('default_statistics_target', least(10000, 100 + ceil(
            sum(pg_relation_size(relation)) / current_setting('block_size')::integer / 300))::text, true)
  from (select target union all select inhrelid::regclass from pg_inherits where inhparent = target and is_alone) sampled(relation);
  execute statement;
  perform set_config('default_statistics_target', usual, true);
  execute format('delete from only %s where ctid = $1', target) using lent;
end $$;

-- It runs once the erasure has committed: until then, another session's sample would still take the rows.
create or replace function cdc_internal.resample_history(family integer[]) returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.resample(segment, null, '{"start_lsn": "", "seqval": "", "operation": 0, "update_mask": ""}')
  from (select segment from cdc_internal.instances, cdc_internal.segments_of(instance_id)
        where instance_id = any(family) order by instance_id, number) members;

  select cdc_internal.resample(('cdc_internal.' || name)::regclass, columns, filler::jsonb || owner)
  from (select jsonb_build_object('instance_id', min(instance_id)) from cdc_internal.instances) any_instance(instance)
  cross join lateral (values
    ('transactions', 'claim', '{"start_lsn": "", "xid": "0", "commit_time": "epoch"}', '{}'::jsonb),
    ('undos', 'command', '{"action": "undo", "command": "", "instances": [], "db_user": "", "db_role": ""}', '{}'),
    ('errors', 'message', '{"session_id": 0, "entry_time": "epoch", "sql_state": "", "message": ""}', '{}'),
    ('ddl', 'command', '{"source": 0, "changes_type": false, "command": ""}', instance),
    ('breaks', 'value', '{"kind": "", "reason": ""}', instance),
    ('erasures', 'absent_key', '{"changes": [], "db_user": ""}', instance),
    ('activity', 'actors',
     '{"grain": 1, "period": "epoch", "block": "", "inserts": 0, "updates": 0, "deletes": 0, "largest": 0, "largest_lsn": ""}', instance)
  ) tables(name, columns, filler, owner);
$$;
