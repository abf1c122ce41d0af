create or replace function cdc_internal.require_lsn(lsn bytea) returns bytea
language plpgsql immutable strict parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  if length(lsn) <> 10 then
    perform cdc_internal.fail(
      'HS105', format('an LSN has 10 bytes, and this value has %s', length(lsn)),
      'Write it as ''\x'' and 20 hex digits, or take it from sys.fn_cdc_get_max_lsn().', 313);
  end if;
  return lsn;
end $$;

create or replace function cdc_internal.lsn_text(lsn bytea) returns text
language sql immutable parallel safe set search_path = pg_catalog, pg_temp as $$
  select '\x' || encode(lsn, 'hex')
$$;

create or replace function cdc_internal.step_lsn(lsn bytea, step integer) returns bytea
language plpgsql immutable strict parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  result bytea := cdc_internal.require_lsn(lsn);
  digit integer;
begin
  for place in reverse 9..0 loop
    digit := get_byte(result, place) + step;
    result := set_byte(result, place, digit & 255);
    if digit between 0 and 255 then
      return result;
    end if;
  end loop;
  perform cdc_internal.fail(
    '22003', format('there is no LSN beyond %s', cdc_internal.lsn_text(lsn)),
    'Check where it came from: sys.fn_cdc_get_min_lsn gives zeros for an unknown or forbidden instance.');
end $$;

create or replace function sys.fn_cdc_increment_lsn(lsn_value bytea) returns bytea
language sql immutable parallel safe
return cdc_internal.step_lsn(lsn_value, 1);

create or replace function sys.fn_cdc_decrement_lsn(lsn_value bytea) returns bytea
language sql immutable parallel safe
return cdc_internal.step_lsn(lsn_value, -1);

-- The log does not say when a transaction began, so both times are the commit's.
create or replace view cdc.lsn_time_mapping as
select start_lsn,
       commit_time as tran_begin_time,
       commit_time as tran_end_time,
       case when counts is null then '\x00'::bytea else '\x0000'::bytea || xid8send(xid) end as tran_id,
       case when counts is null then '\x00000000000000000000'::bytea
            else substr(start_lsn, 1, 2) || pg_lsn_send(first_change) end as tran_begin_lsn
from cdc_internal.transactions;

-- What cdc.lsn_time_mapping shows too, in a form that is quick to search. The xid is null
-- from before a restore or an upgrade, as it would mean another transaction to this server.
create or replace view cdc_internal.commits as
select start_lsn,
       case when start_lsn >= (select substr(int4send(min(epoch)), 3) from cdc_internal.epochs
                               where home = (select home from cdc_internal.progress)) then xid end as xid,
       commit_time, coalesce(cardinality(counts) / 4, 0) as instance_count
from cdc_internal.transactions;

create or replace function sys.fn_cdc_get_max_lsn() returns bytea
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_enabled();
  -- The bound spares it the rows that a bulk load has yet to commit.
  return (select start_lsn from cdc.lsn_time_mapping
          where start_lsn <= (select substr(int4send(epoch), 3) || pg_lsn_send(position) from cdc_internal.progress)
          order by start_lsn desc limit 1);
end $$;

create or replace function sys.fn_cdc_map_lsn_to_time(lsn_value bytea) returns timestamptz
language sql stable parallel safe
return (select tran_end_time from cdc.lsn_time_mapping where start_lsn = lsn_value);

-- Options are compared without regard to letter case and spacing.
create or replace function cdc_internal.keyword(typed text) returns text
language plpgsql immutable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  return btrim(regexp_replace(lower(typed collate "C"), '\s+', ' ', 'g'));
end $$;

create or replace function sys.fn_cdc_map_time_to_lsn(relational_operator text, tracking_time timestamptz)
returns bytea
language plpgsql stable strict parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  operator constant text := cdc_internal.keyword(relational_operator);
  earlier bytea;
begin
  if operator in ('largest less than', 'largest less than or equal', 'smallest greater than', 'smallest greater than or equal') then
    earlier := cdc_internal.last_commit_at(tracking_time);
    while operator in ('largest less than', 'smallest greater than or equal')
      and sys.fn_cdc_map_lsn_to_time(earlier) = tracking_time
    loop
      earlier := (select start_lsn from cdc.lsn_time_mapping where start_lsn < earlier order by 1 desc limit 1);
    end loop;
    return case when operator like 'largest %' then earlier
                else (select start_lsn from cdc.lsn_time_mapping where start_lsn > coalesce(earlier, '') order by 1 limit 1) end;
  end if;
  perform cdc_internal.fail(
    '22023', format('unknown relational operator %L', relational_operator),
    'Use ''largest less than'' or ''smallest greater than'', with or without '' or equal''.');
end $$;
