-- Whether a transaction is of the actor who was typed, in lower case: by a name, as "who" shows it, or if
-- "is_part" by some of a name. It has no subquery, so that it is inlined.
create or replace function cdc_internal.is_actor(
  typed text, is_part boolean, actor text, db_user text, db_roles text[], application_name text
) returns boolean
language sql stable parallel safe
return typed = any(lower((db_roles || actor || db_user)::text)::text[])
    or is_part and strpos(lower(array_to_string(db_roles || actor || db_user, chr(10))), typed) > 0
    or strpos(typed, ' ') > 0 and typed in (
         lower(cdc_internal.who(actor, db_user, db_roles, application_name)), lower(cdc_internal.who(actor, null, null, null)),
         lower(cdc_internal.who(null, db_user, db_roles, application_name)), lower(cdc_internal.who(null, db_user, db_roles, null)));

-- The newest transactions in (after_lsn, up_to] that changed or altered any of the instances.
-- Where a table has two instances, its rows and its statements count once. Given a few commits,
-- it looks at no others.
create or replace function cdc_internal.log(
  instances text[], after_lsn bytea, up_to bytea, by_actor text, min_rows bigint, most bigint, commits bytea[] default null,
  is_part boolean default false
) returns table (
  start_lsn bytea, xid xid8, commit_time timestamptz, actor text, details jsonb, db_user text, db_roles text[],
  application_name text, changes jsonb, events text[], row_count bigint
)
language sql stable set search_path = pg_catalog, pg_temp set jit = off set max_parallel_workers_per_gather = 0 as $$
  with sources as materialized (
    -- Before "whole_from", a table has only such transactions as were kept for the sake of another.
    select instance_id, name, source_table, least(start_lsn, (select coalesce(cdc_internal.thinned_until() || '\x00'::bytea, ''))) as whole_from
    from cdc_internal.visible_instances
    where name = any(instances)
  ), bounds as materialized (
    select coalesce((select lsn from cdc_internal.activity_mark), '') as mark,
           coalesce((select start_lsn from cdc_internal.jumps where is_back and start_lsn < '\xffffffffffffffffffff'
                     order by 1 desc limit 1), '') as era
  ), search as materialized (
    select array(select instance_id from sources) as ids, lower(btrim(by_actor)) as actor, era,
           coalesce((select commit_time from cdc_internal.commits where start_lsn between era and after_lsn
                     order by start_lsn desc limit 1),
                    '-infinity') as earliest,
           (select commit_time from cdc_internal.commits where start_lsn <= up_to order by start_lsn desc limit 1) as latest
    from bounds
  ), writes as (
    -- The stretches that may hold a match, newest first: what is not summarized yet, then what the
    -- summary does not rule out, then all from before the clock last went back, where its order is not
    -- that of the commits. They are read in this order, and only until there are enough.
    select found.*
    from (
      (select distinct lsn, lsn from unnest(commits) lsn order by 1 desc)
      union all
      select mark || '\x00'::bytea, up_to from bounds where commits is null
      union all
      select seconds.first_lsn, seconds.last_lsn
      from search,
           cdc_internal.periods_to_search(3600, earliest - interval '1 hour', latest, ids, actor, min_rows) hours,
           cdc_internal.periods_to_search(
             60, greatest(hours.period, earliest - interval '1 minute'), least(hours.period + interval '59 minutes', latest),
             ids, actor, min_rows) minutes,
           cdc_internal.periods_to_search(
             1, greatest(minutes.period, earliest - interval '1 second'), least(minutes.period + interval '59 seconds', latest),
             ids, actor, min_rows) seconds
      where commits is null and seconds.last_lsn > after_lsn and seconds.first_lsn between era and up_to
      union all
      select '', least(mark, sys.fn_cdc_decrement_lsn(era)) from bounds where commits is null and era <> ''
      offset 0
    ) stretches(first_lsn, last_lsn)
    cross join lateral (
      select *
      from cdc.transactions
      cross join lateral (
        select sum(size)::bigint
        from (select max((counts ->> 'inserts')::bigint + (counts ->> 'updates')::bigint + (counts ->> 'deletes')::bigint)
              from jsonb_each(changes) entry(name, counts)
              join sources using (name)
              where whole_from <= start_lsn
              group by source_table) tables(size)
      ) counted(own_rows)
      where start_lsn > after_lsn and start_lsn <= up_to and start_lsn between first_lsn and last_lsn
        and row_count >= coalesce(min_rows, 0)
        and changes ?| instances
        and (by_actor is null or cdc_internal.is_actor(lower(btrim(by_actor)), is_part, actor, db_user, db_roles, application_name))
        and own_rows >= coalesce(min_rows, 0)
      order by start_lsn desc
      limit most
    ) found
    limit most
  ), others as (
    select start_lsn, xid, commit_time, actor, details, db_user, db_roles, application_name, array_agg(text order by place) as events
    from (
      select start_lsn, xid, commit_time, actor, details, db_user, db_roles, application_name, text, min(place) as place
      from cdc_internal.events
      where capture_instance = any(instances) and start_lsn > after_lsn and start_lsn <= up_to
        and (commits is null or start_lsn = any(commits))
      group by 1, 2, 3, 4, 5, 6, 7, 8, 9
    ) distinct_events
    group by 1, 2, 3, 4, 5, 6, 7, 8
  )
  select start_lsn, coalesce(writes.xid, others.xid), coalesce(writes.commit_time, others.commit_time),
         coalesce(writes.actor, others.actor), coalesce(writes.details, others.details),
         coalesce(writes.db_user, others.db_user), coalesce(writes.db_roles, others.db_roles),
         coalesce(writes.application_name, others.application_name), coalesce(changes, '{}'), coalesce(events, '{}'), coalesce(own_rows, 0)
  from writes
  full join others using (start_lsn)
  where writes.xid is not null
     or min_rows is null
        and (by_actor is null or cdc_internal.is_actor(
          lower(btrim(by_actor)), is_part, others.actor, others.db_user, others.db_roles, others.application_name))
  order by 1 desc
  limit most
$$;

-- A transaction's counts and events, for people.
create or replace function cdc_internal.summarize(changes jsonb, events text[]) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array_to_string(events || array(
    select distinct format('%s: %s', coalesce(source_table, key), concat_ws(', ',
             nullif(value ->> 'inserts', '0') || ' inserted',
             nullif(value ->> 'updates', '0') || ' updated',
             nullif(value ->> 'deletes', '0') || ' deleted'))
    from jsonb_each(changes) entry
    left join lateral (select source_table from cdc_internal.visible_instances where name = entry.key offset 0) instance on true
    order by 1), '; ')
$$;

-- True. It tells the caller when a list has grown as long as it may.
create or replace function cdc_internal.note_full_list(length bigint, most bigint) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if length = most then
    raise notice 'these are the newest %, and there may be older ones', most
      using hint = 'Raise max_count, or pass null for all.';
  end if;
  return true;
end $$;

-- It cannot pin its search path, since it finds the tables on the caller's. So it names no operator,
-- and no function without its schema. The later statements see what the first has waited for.
create or replace function cdc.log(
  tables text[] default null, after timestamptz default null, up_to timestamptz default null, actor text default null,
  min_rows bigint default null, max_count bigint default 50, after_lsn bytea default null, up_to_lsn bytea default null,
  wait boolean default true
) returns table (
  start_lsn bytea, commit_time timestamptz, xid xid8, who text, what text, row_count bigint, changes jsonb, events text[],
  actor text, details jsonb, db_user text, db_roles text[], application_name text
)
language sql as $$
  select cdc_internal.begin_reading(cdc_internal.readable_instances(tables, pg_catalog.current_schemas(false)), wait);
  select cdc_internal.warn_of_thinned(cdc_internal.readable_instances(tables, pg_catalog.current_schemas(false)), since)
  from coalesce(greatest(after_lsn, cdc_internal.last_commit_at(after)), case when after is not null then ''::pg_catalog.bytea end,
                least(up_to_lsn, cdc_internal.last_commit_at(up_to))) since
  where since is not null;

  select start_lsn, commit_time, xid, cdc_internal.who(entry.actor, db_user, db_roles, application_name),
         cdc_internal.summarize(changes, events), row_count, changes, events,
         entry.actor, details, db_user, db_roles, application_name
  from cdc_internal.log(
    cdc_internal.readable_instances(tables, pg_catalog.current_schemas(false)),
    coalesce(greatest(cdc_internal.require_lsn(after_lsn), cdc_internal.last_commit_at(after)), ''),
    least(sys.fn_cdc_get_max_lsn(), cdc_internal.require_lsn(up_to_lsn),
          case when up_to is not null then coalesce(cdc_internal.last_commit_at(up_to), '') end),
    log.actor, min_rows, max_count) with ordinality entry
  where cdc_internal.note_full_list(ordinality, max_count);
$$;
