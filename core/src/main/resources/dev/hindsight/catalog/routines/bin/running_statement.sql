-- Finds the statement that fired an event trigger. PostgreSQL shows only the text that holds it, which
-- may be a script. A wrong result costs a needless copy or a break, and never a wrong history.

-- A script's statements, without their comments and string constants. One regular expression cannot
-- pair dollar quotes or count comments, so it gets a branch for each tag and for three levels.
create or replace function cdc_internal.split_script(script text, has_plain_strings boolean) returns setof text
language plpgsql immutable set search_path = pg_catalog, pg_temp as $fn$
declare
  comment_text constant text := $re$[^*/]|\*(?!/)|/(?!\*)$re$;
  escaped constant text := $re$'(?:[^'\\]|\\.|'')*'(?!')$re$;
  skipped text := format($re$--[^\n\r]*|/\*(?:%1$s|/\*(?:%1$s|/\*(?:%1$s)*\*/)*\*/)*\*/|\m[eE]%2$s|%3$s$re$,
                         comment_text, escaped, case when has_plain_strings then $re$'[^']*'$re$ else escaped end);
begin
  if strpos(script, '$') > 0 then
    select skipped || coalesce(string_agg(format($re$|(?<!\w)\$%1$s\$(?:[^$]|\$(?!%1$s\$))*\$%1$s\$$re$, tag), ''), '')
    into skipped
    from (select hit[1]
          from regexp_matches(script collate "C", $re$\$((?!\d)(?:\w|[^\x01-\x7f]){0,63})(?=\$)$re$, 'g') hit
          group by 1
          order by count(*) desc, 1
          limit 50) tags(tag);
  end if;
  return query
    select btrim(hit[1], E' \t\r\n\f') collate "default"
    from regexp_matches(regexp_replace(script collate "C", '((?:"[^"]*")+)|' || skipped, '\1 ', 'g'), '(?:[^;"]|"[^"]*")+', 'g') hit
    where hit[1] ~ '\S';
end $fn$;

-- False if the text has no DROP, or only those that leave all values in place.
create or replace function cdc_internal.may_destroy(statement text) returns boolean
language sql immutable parallel safe
return statement collate "C" ~* E'\\mdrop\\M(?!\\s+(constraint|default|not)\\M)';

-- The statements of a script that have one of the tags which save_doomed is called for, in order, and
-- each followed by a control character. Those that destroy nothing are empty.
create or replace function cdc_internal.list_drops(script text) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select coalesce(string_agg(
      case when cdc_internal.may_destroy(statement) then replace(statement, chr(1), '') else '' end || chr(1), '' order by place), '')
    from cdc_internal.split_script(script, current_setting('hindsight.plain_strings', true) is distinct from 'off')
         with ordinality statements(statement, place)
    where cdc_internal.may_destroy(script)
      and statement collate "C" ~* '^(alter\s+table|drop\s+(table|schema|owned|type|domain|collation|extension))\M');
end $$;

-- Counts the statements of the client's script. A script can roll back, which a setting would follow
-- and a session's last value of a sequence does not. That value also holds when the script arrived.
create or replace function cdc_internal.next_place_in_script() returns integer
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  base constant bigint := ((extract(epoch from statement_timestamp()) * 1000000)::bigint % (1::bigint << 40)) << 22;
  last bigint := 0;
begin
  begin
    last := currval('cdc_internal.script_place');
  exception when object_not_in_prerequisite_state then
    null;
  end;
  return setval('cdc_internal.script_place', case when last >> 22 = base >> 22 then last else base end + 1) - base;
end $$;

-- The same for a script that a routine executes, perhaps again and again. If it fails, so does the count.
create or replace function cdc_internal.next_place_in_routine(checksum text, drops text) returns integer
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  last constant text := current_setting('hindsight.routine_place', true);
  place constant integer := coalesce(substring(last from '^' || checksum || ' (\d{1,7})$')::integer, 0) + 1;
begin
  perform set_config('hindsight.routine_place',
                     case when place < octet_length(drops) - octet_length(replace(drops, chr(1), '')) then checksum || ' ' || place else '' end, true);
  return place;
end $$;

create or replace function cdc_internal.own_context() returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  stack text;
begin
  get diagnostics stack = pg_context;
  return stack;
end $$;

-- The text that a routine is executing, given the frames of pg_context below the trigger's own. They
-- are in the server's language, so a trial shows how a frame quotes its statement.
create or replace function cdc_internal.executed_text(frames text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  trial constant text := 'select cdc_internal.own_context()';
  sample text;
  quotes text[];
  routine text[];
begin
  execute trial into sample;
  quotes := string_to_array(split_part(sample, E'\n', 2), trial);
  if starts_with(frames, quotes[1]) then
    frames := substr(frames, length(quotes[1]) + 1) || E'\nPL/';
    return left(frames, regexp_instr(frames, quotes[2] || '\n[^\n]*PL/') - 1);
  end if;
  -- An SQL function gives only its name and the statement's number.
  routine := regexp_match(frames, '^SQL function "([^\n]*)" statement (\d{1,7})(?:\n|$)');
  return (
    select statement
    from pg_proc, cdc_internal.split_script(prosrc, true) with ordinality statements(statement, place)
    where proname = routine[1]::name and prolang = (select oid from pg_language where lanname = 'sql')
      and place = routine[2]::integer and cdc_internal.may_destroy(statement)
    limit 1);
end $$;

-- The running statement without comments and constants, or null if it destroys nothing. It has to be
-- called exactly once for each statement with one of the tags of list_drops. A script is read once,
-- and the session keeps the result.
create or replace function cdc_internal.running_drop(frames text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  is_nested constant boolean := frames <> '';
  script text;
  cache text;
  checksum text;
  drops text;
begin
  if is_nested and not cdc_internal.may_destroy(frames) and not starts_with(frames, 'SQL function') then
    return null;
  end if;
  script := case when is_nested then cdc_internal.executed_text(frames) else current_query() end;
  if script is null then
    return null;
  elsif strpos(script, ';') not between 1 and octet_length(script) - 8 then
    -- One that has only plain words needs no splitting.
    return case when script collate "C" ~* '^drop table [a-z0-9_. ]+;?$' then rtrim(script, '; ')
                when cdc_internal.may_destroy(script) then nullif(rtrim(cdc_internal.list_drops(script), chr(1)), '') end;
  end if;

  cache := case when is_nested then 'hindsight.routine_drops' else 'hindsight.script_drops' end;
  checksum := hashtextextended(script collate "C", 0);
  drops := current_setting(cache, true);
  if starts_with(drops, checksum || ' ') is not true then
    drops := set_config(cache, checksum || ' ' || cdc_internal.list_drops(script), is_nested);
  end if;
  drops := substr(drops, length(checksum) + 2);
  if drops = '' then
    return null;
  end if;
  return nullif(split_part(drops, chr(1), case when is_nested then cdc_internal.next_place_in_routine(checksum, drops)
                                               else cdc_internal.next_place_in_script() end), '');
end $$;
