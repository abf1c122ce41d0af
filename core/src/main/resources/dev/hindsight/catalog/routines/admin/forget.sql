-- Forgetting is asked for in the log and done by capture. At that point it has every earlier change
-- and no later one, so it needs no lock on the table.

-- A query for an instance's changes with the shape's key as k<id>, or as a null k; those names; and
-- expressions for them from the texts in $1.
create or replace function cdc_internal.keyed_changes(shape cdc_internal.shapes, out query text, out key_names text, out absent_key text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('select tableoid as segment, ctid as place, start_lsn as lsn, seqval, update_mask, %s from cdc_history.changes_%s',
                coalesce(string_agg(cdc_internal.field_expression(field, shape.fields) || ' as k' || id, ', '), 'null::integer as k'),
                shape.instance_id),
         coalesce(string_agg('k' || id, ', '), 'k'),
         coalesce(string_agg(format('($1::text[])[%s]::%s%s', array_position(shape.key, ordinal), stored_type, collate_clause), ', '), 'null')
  from unnest(shape.fields) field
  where ordinal = any(shape.key) and not is_superseded
$$;

-- Traces rows, and says for each instance how many keys and changes they have, with a null kind, and
-- what is uncertain, with a kind. If it is for real and no doubt is in the way, it asks for the erasure.
--   tested, untested: the instances that the seeds were sought in, and those where they could not be.
--   unjudged, pending: changes in which the condition read an unknown value. A later version settles the pending.
--   absent_keys: by instance, the text of a key to mark although it may have no history.
create or replace function cdc_internal.plan_erasure(
  family integer[], tested integer[], untested integer[], seeds bytea[], namesakes bytea[], unjudged bytea[], pending bytea[],
  absent_keys jsonb, includes_uncertain boolean, skips_uncertain boolean, is_for_real boolean
) returns table (instance integer, kind text, key_count bigint, change_count bigint, is_followed boolean, can_follow boolean,
                 examples bytea[], request xid8)
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off set work_mem = '64MB' as $$
#variable_conflict use_column
declare
  traced_lsn constant bytea := sys.fn_cdc_get_max_lsn();
  shape cdc_internal.shapes;
  terms record;
  absent text[];
  found_changes bytea[];
begin
  unjudged := unjudged || cdc_internal.never_judged(family, pending);
  perform cdc_internal.trace(family, seeds, namesakes, unjudged, includes_uncertain, '', '\xffff');
  perform cdc_internal.doubt_untested(target, tested) from unnest(untested) target;
  is_for_real := is_for_real and (skips_uncertain or not exists (select from pg_temp.doubts where not is_followed));

  for instance in select instance_id from pg_temp.members order by 1 loop
    shape := cdc_internal.shape_at(instance, '\xffff');
    continue when shape.version is null;
    terms := cdc_internal.keyed_changes(shape);
    absent := nullif(array(select jsonb_array_elements_text(nullif(absent_keys -> instance::text, 'null'))), '{}');
    execute format(
      $sql$with doomed as materialized (select * from (%s) stored join pg_temp.traced using (lsn, seqval))
           select (select count(*) from (select %2$s from doomed where num_nulls(%2$s) = 0 union select %3$s where $1 is not null) keys),
                  array(select distinct lsn || seqval from doomed)$sql$, terms.query, terms.key_names, terms.absent_key)
    into key_count, found_changes
    using absent;
    change_count := cardinality(found_changes);
    if is_for_real and key_count + change_count > 0 then
      request := pg_current_xact_id();
      with requested as (
        insert into cdc_internal.erasures (
          instance_id, changes, absent_key, key_version, db_user, request, family, traced_lsn, includes_uncertain, skips_uncertain)
        values (instance, found_changes, absent, shape.version, session_user, request,
                array(select instance_id from pg_temp.members), traced_lsn, includes_uncertain, skips_uncertain)
        returning erasure_id
      )
      select cdc_internal.announce('erasure', erasure_id::text) into terms from requested;
    end if;
    return next;

    -- Each doubt is told once, by the first instance that has its change.
    return query execute format(
      $sql$with told as (
             delete from pg_temp.doubts
             where (lsn, seqval) in (select start_lsn, seqval from cdc_history.changes_%s)
             returning *
           )
           select %1$s, kind, 0::bigint, count(*), is_followed, cdc_internal.can_follow(kind),
                  (array_agg(lsn || seqval order by lsn, seqval))[:3], null::xid8
           from told
           group by kind, is_followed
           order by kind$sql$, instance);
  end loop;
  perform cdc_internal.blank_claims_by_value() where request is not null;
  perform cdc_internal.end_trace();
end $$;

-- Erases an instance's traced changes, and says whether there was anything to do. It leaves for each
-- key a delete with an empty mask, and for a row that still exists an insert. That has no dropped
-- column, and is left out if a break may have changed the row since. A key gets neither if another
-- row's changes have it too, as they can from before it was the key.
create or replace function cdc_internal.erase_traced(shape cdc_internal.shapes, absent_key text[], commit_lsn bytea, inout numbered bigint,
                                                     out has_erased boolean)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  terms constant record := cdc_internal.keyed_changes(shape);
  mask_bits constant integer := (select max(ordinal) from unnest(shape.fields));
  has_doubt boolean;
begin
  execute (
    select format(
      $sql$with history as not materialized (%6$s), erased as (
             delete from cdc_history.changes_%1$s stored
             using (select history.* from history join pg_temp.traced using (lsn, seqval)) doomed
             where stored.ctid = place and stored.tableoid = segment
             returning %2$s, stored.*
           ), images as materialized (
             select distinct on (%2$s) *
             from (select * from erased where num_nulls(%2$s) = 0
                   union all
                   select %7$s, (null::cdc_history.changes_%1$s).* where $1 is not null) known
             order by %2$s, start_lsn desc nulls last, seqval desc, operation desc
           ), shared as materialized (
             select distinct %2$s
             from (select %2$s from images where $7 or start_lsn is null) marked
             join history using (%2$s)
             where lsn < $2 and not cdc.is_forgotten(update_mask)
               and not exists (select from pg_temp.traced where (traced.lsn, traced.seqval) = (history.lsn, history.seqval))
           ), latest as (
             select *, $3 + 2 * row_number() over (order by start_lsn, seqval, operation) as number,
                    exists (select from cdc_internal.breaks
                            where instance_id = %1$s and start_lsn between images.start_lsn and $2
                              and (operation <> 1 or ordinal is null or ordinal = any($6))) as is_doubtful
             from images
             where (%2$s) not in (select * from shared)
           ), markers as (
             insert into %8$s (start_lsn, seqval, operation, update_mask, %3$s)
             select $2, '\x0000'::bytea || int8send(number - 1), 1, $4, %4$s from latest
             union all
             select $2, '\x0000'::bytea || int8send(number), 2, $5, %5$s from latest where operation in (2, 4) and not is_doubtful
           ), refused_values as (
             update cdc_internal.breaks set value = null
             where instance_id = %1$s and value is not null and start_lsn in (select start_lsn from erased)
           )
           select coalesce(max(number), $3), exists (select from erased) or $1 is not null,
                  bool_or(is_doubtful) or exists (select from erased where num_nulls(%2$s) > 0)
                    or exists (select from shared) and exists (select from erased)
           from latest$sql$,
      shape.instance_id, terms.key_names,
      string_agg('c' || id, ', ' order by id),
      string_agg(case when is_key then 'k' || id else 'null::' || stored_type end, ', ' order by id),
      string_agg(case when is_present then 'c' || id else 'null::' || stored_type end, ', ' order by id),
      terms.query, terms.absent_key, cdc_internal.open_segment(shape.instance_id))
    from (select id, stored_type, ordinal = any(shape.key) and not is_superseded as is_key,
                 bool_or(attnum is not null) over (partition by ordinal) as is_present
          from unnest(shape.fields)) fields)
  into numbered, has_erased, has_doubt
  using absent_key, commit_lsn, numbered,
        decode(repeat('00', (mask_bits + 7) / 8), 'hex'),
        substr(bit_send(lpad(repeat('1', mask_bits), (mask_bits + 7) / 8 * 8, '0')::varbit::"bit"), 5),
        shape.key,
        (select key_columns is distinct from replace(terms.key_names, 'k', 'c') from pg_temp.members where instance_id = shape.instance_id);

  -- Readers cannot tell which rows are gone where there is no marker, nor trust a change from before
  -- a break: that may have altered the row, or brought a deleted one back.
  insert into cdc_internal.breaks (instance_id, start_lsn, kind, reason)
  select shape.instance_id, commit_lsn, 'forget', 'rows were forgotten'
  where has_doubt;
end $$;

-- Does all erasures of a request. The rows may have changed since it was made. If that has raised a
-- doubt, the request is dropped: erasing a part would lose the way to the rest.
create or replace function cdc_internal.date_erasure(reached bigint, commit_lsn bytea) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off set work_mem = '64MB' as $$
declare
  erasure cdc_internal.erasures;
  together bigint[];
  seeds bytea[];
  since bytea;
  shape cdc_internal.shapes;
  own cdc_internal.erasures;
  numbered bigint := 0;
  has_erased boolean;
begin
  select * into erasure from cdc_internal.erasures where erasure_id = reached and start_lsn is null;
  if not found then
    return;
  end if;
  together := array(
    select erasure_id from cdc_internal.erasures where erasure_id = reached or request = erasure.request and start_lsn is null);
  seeds := array(select distinct unnest(changes) from cdc_internal.erasures where erasure_id = any(together));
  foreach since in array array[erasure.traced_lsn, ''] loop
    continue when since is null;
    begin
      perform cdc_internal.trace(coalesce(erasure.family, array[erasure.instance_id]), seeds, '{}', '{}',
                                 erasure.includes_uncertain, since, commit_lsn);
    exception when lock_not_available then
      -- One of the instances has been postponed, so not all of the rows' changes can be reached.
      delete from cdc_internal.erasures where erasure_id = any(together);
      return;
    end;
    exit when since = ''
      or (select count(*) from pg_temp.traced) = cardinality(seeds) and not exists (select from pg_temp.doubts);
    perform cdc_internal.end_trace();
  end loop;

  if not erasure.skips_uncertain and exists (select from pg_temp.doubts where not is_followed) then
    delete from cdc_internal.erasures where erasure_id = any(together);
  else
    for shape in
      select known.* from pg_temp.members, cdc_internal.shape_at(members.instance_id, commit_lsn) known
      where known.version is not null
      order by known.instance_id
    loop
      select * into own from cdc_internal.erasures where erasure_id = any(together) and instance_id = shape.instance_id;
      -- No two markers share a seqval, or they would pass for one change.
      select * into numbered, has_erased
      from cdc_internal.erase_traced(shape, case when own.key_version = shape.version then own.absent_key end, commit_lsn, numbered);
      insert into cdc_internal.erasures (instance_id, changes, db_user, requested_at, request, start_lsn)
      select shape.instance_id, '{}', erasure.db_user, erasure.requested_at, erasure.request, commit_lsn
      where has_erased and own.erasure_id is null;
    end loop;
    update cdc_internal.erasures set start_lsn = commit_lsn, changes = '{}', absent_key = null where erasure_id = any(together);
    perform cdc_internal.blank_own_claims(), cdc_internal.blank_statements(array(select instance_id from pg_temp.members));
  end if;
  perform cdc_internal.end_trace();
end $$;

-- Says whether capture has done the request, if there was one, and then clears the copies that need
-- no trace. Those may be left from changes that have expired, so it is also called if nothing matched.
create or replace function cdc_internal.finish_erasure(family integer[], done xid8) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
begin
  if done is not null and not exists (select from cdc_internal.erasures where request = done and start_lsn is not null) then
    return false;
  end if;
  family := family || array(select instance_id from cdc_internal.erasures where request = done);
  perform cdc_internal.blank_statements(family);
  perform cdc_internal.resample_history(family);
  return true;
end $$;

-- Version 1 erased only the changes. It made no requests, so its erasures can be told, and are finished once.
with unfinished as (
  update cdc_internal.erasures set request = '0' where request is null and start_lsn is not null returning instance_id
)
select cdc_internal.blank_statements(array_agg(instance_id)), cdc_internal.resample_history(array_agg(instance_id))
from unfinished
having count(*) > 0;

create or replace view cdc.erasures with (security_barrier) as
select name as capture_instance, erasures.start_lsn, requested_at, db_user::text collate "default"
from cdc_internal.erasures
join cdc_internal.visible_instances using (instance_id);
