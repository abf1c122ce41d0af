create or replace function cdc_internal.require_started(instance_name text, start_lsn bytea) returns void
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  if start_lsn is null then
    perform cdc_internal.fail(
      'HS107', format('capture has not yet reached the enabling of %s', instance_name),
      'sys.sp_cdc_scan waits for that. If no process runs Hindsight''s jobs, start one.', 313, 'remedy:run_jobs');
  end if;
end $$;

-- The name of the function for 'all' or 'net' changes, for a caller that may use it.
create or replace function cdc_internal.require_query_function(target integer, instance_name text, kind text)
returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_reader(target, instance_name);
  if kind = 'net' and cdc_internal.net_key(target) is null then
    perform cdc_internal.fail(
      '22939', format('%s has no net changes: its table has no usable key, or it was enabled without them', instance_name),
      'Read all changes instead.');
  end if;
  return cdc_internal.query_function(instance_name, kind);
end $$;

-- True, or an error. It is stable, so it runs once and in the snapshot of the read that it guards.
create or replace function cdc_internal.check_window(
  target integer, instance_name text, from_lsn bytea, to_lsn bytea, row_filter text, kind text
) returns boolean
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  filters constant text[] := case kind
    when 'all' then array['all', 'all update old']
    else array['all', 'all with mask', 'all with merge'] end;
  low bytea;
  high bytea;
  valid text;
begin
  -- The change table checks the caller's rights. Here that is only for the sake of the message.
  select start_lsn into low from cdc_internal.visible_instances where instance_id = target;
  if low is null then
    perform cdc_internal.require_reader(target, instance_name);
    perform cdc_internal.require_started(instance_name, low);
  end if;
  high := sys.fn_cdc_get_max_lsn();
  if (low <= from_lsn and from_lsn <= to_lsn and to_lsn <= high) is not true then
    valid := format('The valid range is %s to %s.', cdc_internal.lsn_text(low), cdc_internal.lsn_text(high));
  end if;

  if not coalesce(cdc_internal.keyword(row_filter) = any(filters), false) then
    perform cdc_internal.fail(
      'HS106', format('unknown row filter %L', row_filter),
      format('Use one of: ''%s''.', array_to_string(filters, ''', ''')), 313);
  elsif cdc_internal.require_lsn(from_lsn) is null or cdc_internal.require_lsn(to_lsn) is null then
    perform cdc_internal.fail(
      'HS104', format('%s is null', case when from_lsn is null then 'from_lsn' else 'to_lsn' end),
      'sys.fn_cdc_map_time_to_lsn gives null when no commit matches. ' || valid, 313);
  elsif from_lsn < low then
    perform cdc_internal.fail(
      'HS101', format('from_lsn %s is before the history of %s', cdc_internal.lsn_text(from_lsn), instance_name),
      valid || ' Earlier changes were not captured or have been cleaned up.', 313);
  elsif to_lsn > high then
    perform cdc_internal.fail(
      'HS102', format('to_lsn %s is beyond what has been captured', cdc_internal.lsn_text(to_lsn)), valid, 313);
  elsif from_lsn > to_lsn and from_lsn > sys.fn_cdc_increment_lsn(to_lsn) then
    perform cdc_internal.fail(
      'HS103', format('from_lsn %s is after to_lsn %s', cdc_internal.lsn_text(from_lsn), cdc_internal.lsn_text(to_lsn)),
      valid, 313);
  elsif from_lsn <= to_lsn then
    perform cdc_internal.require_stored(target, to_lsn);
    if kind = 'net' then
      perform cdc_internal.require_unbroken(target, instance_name, from_lsn, to_lsn);
    end if;
  end if;
  return true;
end $$;

create or replace function cdc_internal.require_unbroken(
  target integer, instance_name text, from_lsn bytea, to_lsn bytea
) returns void
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
declare
  obstacle record;
begin
  select start_lsn, reason into obstacle
  from cdc_internal.obstacles(instance_name, from_lsn, to_lsn)
  order by start_lsn
  limit 1;
  if found then
    perform cdc_internal.fail(
      'HS108', format('net changes of %s cannot cross the break at %s: %s',
                      instance_name, cdc_internal.lsn_text(obstacle.start_lsn), obstacle.reason),
      'Reload the table and go on from after that LSN, or read all changes. cdc.breaks lists the breaks.');
  end if;

  -- A change of key is a break, so one key holds for the whole window. Only a key that came before the
  -- first change has none.
  if cdc_internal.key_at(target, from_lsn) <> cdc_internal.net_key(target) and (
    cdc_internal.key_at(target, '\xffff') <> cdc_internal.net_key(target)
    or exists (select from cdc_internal.obstacles(instance_name, from_lsn, null) where kind = 'key'))
  then
    perform cdc_internal.fail(
      'HS108', format('net changes of %s need its latest key, which the table did not have at %s',
                      instance_name, cdc_internal.lsn_text(from_lsn)),
      'Read all changes for this window. cdc.breaks lists the changes of key.');
  end if;
end $$;

-- The function returns a view's row type, which can gain and rename columns under a user's view.
-- It has no SET clause and uses numbered parameters, so that it is inlined and no column can
-- shadow a parameter. A bound is never a null constant, which would fold the check away.
-- Both read the view for all changes. Unlike the change table, it is open while the instance is
-- postponed, as they check their own window. They name the change table so as to lock it first,
-- which is the order of everyone who alters or drops them.
create or replace function cdc_internal.define_query_function(
  instance cdc_internal.instances, shape cdc_internal.shapes, kind text, query text
) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off as $$
declare
  row_type constant text := format('cdc_internal.%s_changes_%s', kind, instance.instance_id);
  function_name constant text := cdc_internal.query_function(instance.name, kind);
begin
  perform cdc_internal.define_view(
    row_type, array_agg(name order by id), cdc_internal.gated_query(instance, string_agg(expression, ', ' order by id), ''))
  from (values (-3, '__$start_lsn'::name, 'start_lsn'), (-2, '__$seqval', 'seqval'), (-1, '__$operation', 'operation'),
               (0, '__$update_mask', 'update_mask')
        union all
        select * from cdc_internal.shown_fields(shape)) columns(id, name, expression)
  where kind = 'all' or id <> -2;
  if kind = 'all' then
    execute format('grant select on %s to public', row_type);
  end if;
  execute format(
    'create or replace function %s(from_lsn bytea, to_lsn bytea, row_filter_option text) '
    'returns setof %s language sql stable as %L',
    function_name, row_type,
    format($sql$with locked as (select from %5$s), changes as not materialized (
  select * from cdc_internal.all_changes_%1$s
  where cdc_internal.check_window(%1$s, %L, $1, $2, $3, %L)
    and "__$start_lsn" between (select coalesce($1, '')) and (select coalesce($2, ''))
)
%s$sql$, instance.instance_id, instance.name, kind, query, instance.change_table));
  perform cdc_internal.open_function(function_name || '(bytea, bytea, text)');
end $$;

create or replace function cdc_internal.build_all_changes(instance cdc_internal.instances, shape cdc_internal.shapes)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.define_query_function(
    instance, shape, 'all',
    format($sql$select "__$start_lsn", "__$seqval", "__$operation", "__$update_mask", %s
from changes
where "__$operation" <> (select case cdc_internal.keyword($3) when 'all' then 3 else 0 end)
order by 1, 2, 3$sql$, string_agg(quote_ident(name), ', ' order by id)))
  from unnest(shape.fields);
end $$;

-- A key's first and last operation decide its net one. Inserts and deletes set every bit, so
-- the OR of the masks is also right for a row that was deleted and put back. A retyped key is
-- compared in all its types, since an older value may be null in the newest; as text, since a type
-- that it did not have as a key may lack equality. The plain tests of the filter let the planner
-- leave the masks out of the sort and the window; the commonest mask is converted beforehand.
create or replace function cdc_internal.build_net_changes(instance cdc_internal.instances, shape cdc_internal.shapes)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.define_query_function(
    instance, shape, 'net',
    format($sql$select "__$start_lsn",
       case when "__$operation" = 1 then 1
            when $3 <> 'all' and $3 <> 'all with mask' and (select cdc_internal.keyword($3) = 'all with merge') then 5
            when "__$first" = 2 then 2
            else 4 end,
       case when $3 <> 'all' and $3 <> 'all with merge' and "__$operation" <> 1 and "__$first" <> 2
            then substr(bit_send("__$bits"), 5) end,
       %1$s
from (
  select "__$start_lsn", "__$operation", %1$s,
         pg_catalog.first_value("__$operation") over row_history as "__$first",
         pg_catalog.lead("__$operation") over row_history as "__$next",
         bit_or(case when $3 <> 'all with mask' and (select cdc_internal.keyword($3) <> 'all with mask') then null
                     when "__$update_mask" = %5$L then B%6$L
                     else ('x' || lpad(encode("__$update_mask", 'hex'), %3$s * 2, '0'))::bit(%4$s) end)
           over row_history as "__$bits"
  from changes
  where "__$operation" <> 3
  window row_history as (partition by %2$s order by "__$start_lsn", "__$seqval", "__$operation" rows unbounded preceding)
) folded
where "__$next" is null and not ("__$first" = 2 and "__$operation" = 1)$sql$,
      string_agg(quote_ident(name), ', ' order by id),
      string_agg(quote_ident(name) || case when is_superseded or ordinal <> all(shape.key) then '::text' else '' end,
                 ', ' order by id)
        filter (where ordinal = any((select cdc_internal.net_key(instance.instance_id))::integer[])),
      length(every_bit) / 8, length(every_bit), substr(varbit_send(every_bit::varbit), 5), every_bit))
  from unnest(shape.fields),
       (select lpad(repeat('1', max(ordinal)), (max(ordinal) + 7) / 8 * 8, '0') from unnest(shape.fields)) mask(every_bit)
  group by every_bit;
end $$;
