-- A table can hold what its change table refuses: a value that its own type does not take as input,
-- such as a circle with a negative radius or JSON that is nested too deeply, or a key whose text is
-- too long for an index. When COPY meets one, the job sends the batch again as text and stages it.
-- From there a refused value is stored as null and a refused change is left out, each with a break.

-- Whether an error comes from the data, and would come again whatever an operator did.
create or replace function cdc_internal.is_refusal(sql_state text) returns boolean
language sql immutable parallel safe
return sql_state ~ '^(22...|54...|0A000|42601|XX000)$';

-- The server's own message is not used, as it can quote the value.
create or replace function cdc_internal.cause_of_refusal(sql_state text) returns text
language sql immutable parallel safe
return case sql_state when '54000' then 'too large' when '54001' then 'nested too deeply'
                      when '53200' then 'too large for the capture job''s heap' else 'refused' end;

-- The SQLSTATE with which the statement refuses its data, or null if it has run.
create or replace function cdc_internal.refusal_of(statement text, value text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute statement using value;
  return null;
exception when others then
  if cdc_internal.is_refusal(sqlstate) then
    return sqlstate;
  end if;
  raise;
end $$;

-- The instance has changes in this commit that history lacks.
create or replace function cdc_internal.record_lost_change(target integer, commit_lsn bytea, sql_state text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  insert into cdc_internal.breaks (instance_id, start_lsn, kind, reason, sql_state)
  select instance_id, commit_lsn, 'row',
         format('changes are missing, as a row was %s (SQLSTATE %s)', cdc_internal.cause_of_refusal($3), $3), $3
  from cdc_internal.instances
  where instance_id = target
    and not exists (select from cdc_internal.breaks where instance_id = target and start_lsn = commit_lsn and kind = 'row')
$$;

-- The condition for the staged rows of some changes, which are given in order by LSN and seqval.
create or replace function cdc_internal.staged_within(target integer, changes bytea[]) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('instance_id = %s and start_lsn between %L and %4$L and (start_lsn, seqval) between (%2$L::bytea, %3$L::bytea) and (%4$L::bytea, %5$L::bytea)',
                target, substr(low, 1, 10), substr(low, 11), substr(high, 1, 10), substr(high, 11))
  from (values (changes[1], changes[cardinality(changes)])) ends(low, high)
$$;

create or replace function cdc_internal.blank_refused_values(target integer, fields cdc_internal.field[], changes bytea[])
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  condition constant text := cdc_internal.staged_within(target, changes);
  field cdc_internal.field;
begin
  foreach field in array fields loop
    continue when cdc_internal.refusal_of(
      format('select count(cells[%s]::%s) from cdc_internal.staged where %s', field.id, field.stored_type, condition), null) is null;
    execute format(
      $sql$with tried as materialized (
             select ctid, start_lsn, cells[%1$s] as value, cdc_internal.refusal_of($1, cells[%1$s]) as sql_state
             from cdc_internal.staged
             where %2$s
           ), blanked as (
             update cdc_internal.staged set cells[%1$s] = null
             where ctid = any(array(select ctid from tried where sql_state is not null))
           )
           insert into cdc_internal.breaks (instance_id, start_lsn, ordinal, kind, reason, value, sql_state)
           select distinct $2, start_lsn, $3, 'value',
                  $4 || coalesce(' as ' || nullif(cdc_internal.cause_of_refusal(sql_state), 'refused'), ''), value, sql_state
           from tried
           where sql_state is not null$sql$, field.id, condition)
    using 'select $1::' || field.stored_type, target, field.ordinal,
          format('column %I had a value that its own type refuses', field.name);
  end loop;
end $$;

-- Finds the changes that the table refuses by halving. The two rows of an update stay together.
create or replace function cdc_internal.store_accepted(target integer, statement text, changes bytea[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  refusal constant text := cdc_internal.refusal_of(format(statement, cdc_internal.staged_within(target, changes)), null);
  half constant integer := cardinality(changes) / 2;
begin
  if refusal is not null and half = 0 then
    perform cdc_internal.record_lost_change(target, substr(changes[1], 1, 10), refusal);
  elsif refusal is not null then
    perform cdc_internal.store_accepted(target, statement, changes[:half]);
    perform cdc_internal.store_accepted(target, statement, changes[half + 1:]);
  end if;
end $$;

-- Moves an instance's oldest staged rows into its change table, and says whether there were any.
create or replace function cdc_internal.store_slice(target integer) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp set enable_seqscan = off set enable_bitmapscan = off as $$
declare
  changes constant bytea[] := array(
    select distinct start_lsn || seqval
    from (select start_lsn, seqval from cdc_internal.staged where instance_id = target order by 1, 2 limit 10000) oldest
    order by 1);
  fields constant cdc_internal.field[] := (
    select fields from cdc_internal.instances join cdc_internal.shapes using (instance_id)
    where instance_id = target and version = built_version);
  -- The concatenation fetches a large array once, and not for each of its cells.
  statement constant text := (
    select format('insert into %s select start_lsn, seqval, operation, update_mask, %s '
                  'from (select *, cells || ''{}''::text[] as whole from cdc_internal.staged where %%s offset 0) staged',
                  cdc_internal.open_segment(target), string_agg(format('whole[%s]::%s', id, stored_type), ', ' order by id))
    from unnest(fields));
begin
  if changes = '{}' then
    return false;
  end if;
  if cdc_internal.refusal_of(format(statement, cdc_internal.staged_within(target, changes)), null) is not null then
    perform cdc_internal.blank_refused_values(target, fields, changes);
    perform cdc_internal.store_accepted(target, statement, changes);
  end if;
  execute 'delete from cdc_internal.staged where ' || cdc_internal.staged_within(target, changes);
  return true;
end $$;

-- For each instance and cause, the transactions in history that had something which could not be stored.
create or replace view cdc_internal.unstored with (security_barrier) as
select name as capture_instance, source_table, cdc_internal.cause_of_refusal(sql_state) as cause,
       count(distinct breaks.start_lsn) as transactions,
       format('%s could not be stored in full in %s, last at %s: %s', source_table,
              case count(distinct breaks.start_lsn) when 1 then '1 transaction' else count(distinct breaks.start_lsn) || ' transactions' end,
              date_trunc('second', sys.fn_cdc_map_lsn_to_time((array_agg(breaks.start_lsn order by breaks.start_lsn desc))[1])),
              (array_agg(reason order by breaks.start_lsn desc))[1]) as finding
from cdc_internal.breaks
join cdc_internal.visible_instances using (instance_id)
where kind in ('value', 'row')
group by 1, 2, 3;

create or replace function cdc_internal.check_storing() returns table (level text, subject text, finding text, fix text)
language sql set search_path = pg_catalog, pg_temp as $$
  select 'warning', 'history', finding,
         'Capture went on, with a break in this table that cdc.breaks lists. '
         || case cause when cdc_internal.cause_of_refusal('53200')
                       then 'To capture such rows, give the job twice their old and new size, as in HINDSIGHT_JAVA_OPTS=-Xmx2g'
                       else 'Correct or delete that row, as each change to it is another break.' end
  from cdc_internal.unstored
  union all
  select 'warning', 'history',
         format('a row too large to send would be a break in these tables too, which lack a spare publication: %s',
                string_agg(distinct source::text, ', ')),
         'Run: select cdc_internal.mend_spares();'
  from cdc_internal.lacking_spares()
  having count(*) > 0 and cdc_internal.gap() is null
$$;
