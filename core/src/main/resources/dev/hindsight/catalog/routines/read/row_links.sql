-- Which changes of one instance were made to the same row, where one key does not tell.
--
-- Each image in the change table is an "end": a row arrives at those values (step 1) or departs
-- from them (step -1). Ends that may be one row's get the same "bond" in pg_temp.links. A "cut" is a
-- migration after which rows are known by something else: another key, or other values in it. Without
-- a key, a row is known by all of its values. An end is "loose" if it has no partner between the cuts.

-- Stands for the table as it is now, after every commit.
create or replace function cdc_internal.present_lsn() returns bytea
language sql immutable parallel safe
return '\xfffffffffffffffffffe'::bytea;

create or replace function cdc_internal.shape_at(target integer, lsn bytea) returns cdc_internal.shapes
language sql stable set search_path = pg_catalog, pg_temp as $$
  select * from cdc_internal.shapes where instance_id = target and start_lsn <= lsn order by version desc limit 1
$$;

-- Each commit that changed a column's values unseen: it was 'dropped', 'added' with values, or 'rewritten'.
create or replace function cdc_internal.column_events(target integer)
returns table (start_lsn bytea, ordinal integer, event text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select start_lsn, ordinal, case kind when 'rewrite' then 'rewritten' else 'added' end
  from cdc_internal.breaks
  where instance_id = target and ordinal is not null and kind <> 'value' and start_lsn is not null
  union all
  select start_lsn, lost.ordinal, 'dropped'
  from (select start_lsn, fields, lag(fields) over (order by version) as former
        from cdc_internal.shapes where instance_id = target and start_lsn is not null) shapes,
       lateral (select ordinal from unnest(former) where attnum is not null
                except select ordinal from unnest(fields) where attnum is not null) lost
$$;

create or replace function cdc_internal.cuts(target integer) returns setof bytea
language sql stable set search_path = pg_catalog, pg_temp as $$
  select start_lsn
  from (select start_lsn, key <> lag(key) over (order by version) as is_new
        from cdc_internal.shapes where instance_id = target and start_lsn is not null) shapes
  where is_new
  union
  select start_lsn
  from cdc_internal.column_events(target), cdc_internal.key_at(target, start_lsn) key
  where key = '{}' or ordinal = any(key)
$$;

-- After this commit, a key has meant what it means now.
create or replace function cdc_internal.key_since(target integer) returns bytea
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select coalesce((select cut from cdc_internal.cuts(target) cut order by 1 desc limit 1), '')
$$;

-- An expression for a stored row of these columns, which reads the same in all of their types.
create or replace function cdc_internal.row_of(fields cdc_internal.field[], ordinals integer[]) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select format('row(%s)', string_agg(value, ', ' order by ordinal))
  from (select ordinal,
               case count(*) when 1 then min('c' || id)
                             else format('coalesce(%s)', string_agg(format('c%s::text collate "C"', id), ', ')) end as value
        from unnest(fields)
        where ordinal = any(ordinals)
        group by ordinal) columns
$$;

-- How the instance's rows can be followed before a commit; no row if it has no changes. Without a
-- commit, they are followed into the table as it is now.
--   key_columns: set if one key holds throughout, in one type.
--   blind_spots: the breaks in which rows may have changed in any way.
--   identity: what a row is known by between two cuts.
--   lasting: the columns that go on across the cuts. Rewritten ones count unless a whole key is untouched.
--   is_decisive: whether those tell rows apart as well as history does elsewhere.
--   untouched: if any of them was rewritten, the columns that were not.
--   unkeyed: the untouched columns outside any key.
create or replace function cdc_internal.linking_terms(target integer, up_to bytea)
returns table (key_columns text, cuts bytea[], blind_spots bytea[], identity text, is_keyed text, lasting text,
               is_decisive boolean, untouched text, unkeyed text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  oldest bytea;
  newest bytea;
  shape cdc_internal.shapes;
  everything integer[];
begin
  execute format('select (select start_lsn from cdc_history.changes_%s order by 1 limit 1), '
                 '(select start_lsn from cdc_history.changes_%1$s where start_lsn < $1 order by 1 desc limit 1)', target)
  into oldest, newest using up_to;
  if up_to is null then
    newest := cdc_internal.present_lsn();
    oldest := coalesce(oldest, newest);
  elsif newest is null then
    return;
  end if;
  shape := cdc_internal.shape_at(target, newest);
  everything := array(select distinct ordinal from unnest(shape.fields));
  cuts := array(select cut from cdc_internal.cuts(target) cut where cut between oldest and newest order by 1);
  blind_spots := array(
    select distinct start_lsn from cdc_internal.breaks
    where instance_id = target and ordinal is null and kind not in ('key', 'truncate', 'drop', 'forget')
      and start_lsn between oldest and newest
    order by 1);
  key_columns := (
    select string_agg('c' || id, ', ') from unnest(shape.fields) field
    where ordinal = any(shape.key) and not is_superseded and cuts = '{}'
    having bool_and(id <= cardinality((coalesce(cdc_internal.shape_at(target, sys.fn_cdc_decrement_lsn(oldest)),
                                                (select shapes from cdc_internal.shapes where instance_id = target and version = 1))).fields)));

  with eras as (
    select era, cdc_internal.key_at(target, coalesce(cuts[era], oldest)) as key from generate_series(0, cardinality(cuts)) era
  ), events as materialized (
    select * from cdc_internal.column_events(target) where start_lsn between oldest and newest
  ), columns as (
    select place, exists (select from eras where place = any(key)) as is_key,
           not exists (select from events where ordinal = place) as is_untouched,
           not exists (select from events where ordinal = place and event <> 'rewritten') as goes_on
    from unnest(everything) place
  ), sets as (
    select coalesce(array_agg(place) filter (where goes_on), '{}') as goes,
           coalesce(array_agg(place) filter (where is_untouched), '{}') as stays,
           array_agg(place) filter (where is_untouched and not is_key) as others
    from columns
  ), chosen as (
    select *, case when has_key then stays else goes end as lasts
    from sets, lateral (select exists (select from eras where key <> '{}' and key <@ stays)) kept(has_key)
  )
  select (select format('case width_bucket(start_lsn, %L::bytea[]) %s end', cuts, string_agg(format(
                   'when %s then %s::text', era, cdc_internal.row_of(shape.fields, coalesce(nullif(key, '{}'), everything))), ' '))
          from eras),
         (select format('(%L::boolean[])[width_bucket(start_lsn, %L::bytea[]) + 1]', array_agg(key <> '{}' order by era), cuts)
          from eras),
         cdc_internal.row_of(shape.fields, lasts),
         has_key or lasts <> '{}' and not exists (select from events where event = 'dropped'),
         case when not lasts <@ stays then cdc_internal.row_of(shape.fields, stays) end,
         cdc_internal.row_of(shape.fields, others)
  into identity, is_keyed, lasting, is_decisive, untouched, unkeyed
  from chosen;
  return next;
end $$;

-- A place in history that sorts, and is the same for all changes between two of the commits. A change
-- within one of them may have come before or after the migration, so it has a stage of its own.
create or replace function cdc_internal.stage(lsn bytea, seqval bytea, commits bytea[]) returns bytea
language sql immutable parallel safe
return case when commits[width_bucket(lsn, commits)] = lsn then lsn || seqval
            else coalesce(commits[width_bucket(lsn, commits)] || '\xff'::bytea, ''::bytea) end;

-- Wraps a query for ends, and splits those that are alike into episodes. An episode lasts while some
-- row has those values. If two rows have them at once, nothing says which of them departs first.
create or replace function cdc_internal.episodes(ends text, likeness text, sequence text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select format(
    $sql$select *, case step when 1 then episode = episodes else floor < 0 and episode = 0 end as is_loose
         from (
           select *, count(*) filter (where depth = floor) over (alike rows between unbounded preceding and 1 preceding) as episode,
                  count(*) filter (where depth = floor) over (partition by %2$s) as episodes,
                  case step when 1 then lead(depth) over alike = floor else depth = floor and lag(step) over alike = 1 end
                    is true as is_pair
           from (
             select *, least(0, min(depth) over (partition by %2$s)) as floor, count(*) over (partition by %2$s) as alike
             from (select *, sum(step) over (partition by %2$s order by %3$s rows unbounded preceding) as depth from (%1$s) ends) counted
           ) floored
           window alike as (partition by %2$s order by %3$s)
         ) numbered$sql$, ends, likeness, sequence)
$$;

-- A query for the links between some changes, which are a relation with the columns of the instance's
-- storage. It yields kind, bond, lsn, seqval, step, is_certain and stage. All ends of a certain bond go
-- together. In any other, an arrival may be the same row as a departure at a later stage.
create or replace function cdc_internal.links_query(target integer, up_to bytea, changes text) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  terms record;
  hash constant text := 'hashtextextended((%s)::text collate "C", ' || target || ')';
  has_loose_ends boolean;
begin
  select * into terms from cdc_internal.linking_terms(target, up_to);
  has_loose_ends := terms.cuts <> '{}' or terms.blind_spots <> '{}';
  return format(
    $sql$with ends as %3$s materialized (%1$s), loose as materialized (%2$s)
         select kind, bond, lsn, seqval, step, is_certain, case when not is_certain then encode(stage, 'hex') end as stage
         from (
           select case when is_keyed then 'key' else 'twin' end,
                  case when is_keyed then identity else hashint8extended(identity, episode) end,
                  lsn, seqval, step, is_keyed or is_pair, lsn || seqval
           from ends where alike > 1 and (operation <> 3 or not is_keyed)
           union all
           select 'migration', hashint8extended(lasting, -1 - episode), lsn, seqval, step, is_pair and %7$L::boolean, stage
           from loose where alike > 1 and %5$L::bytea[] <> '{}'
           union all
           select %8$L, hashint8extended(untouched, 1 << 30), lsn, seqval, step, false, stage
           from loose where not is_pair and untouched is not null
           union all
           select case when is_keyed then 'lookalike' else 'break' end, case when is_keyed then ~unkeyed else %4$s end,
                  lsn, seqval, step, false, cdc_internal.stage(lsn, seqval, %6$L::bytea[])
           from loose where not is_pair and %6$L::bytea[] <> '{}' and (unkeyed is not null or not is_keyed)
         ) links(kind, bond, lsn, seqval, step, is_certain, stage)$sql$,
    cdc_internal.episodes(
      format(
        $sql$select start_lsn as lsn, seqval, operation, 1 - 2 * (operation %% 2) as step, %s as is_keyed,
                    hashtextextended(%s collate "C", hashtextextended(encode(cdc_internal.stage(start_lsn, seqval, %L::bytea[]), 'hex'), %s))
                      as identity,
                    %s::bigint as lasting, %s::bigint as untouched, %s::bigint as unkeyed
             from %s
             where not cdc.is_forgotten(update_mask)$sql$,
        terms.is_keyed, terms.identity, terms.cuts, target,
        case when has_loose_ends then format(hash, terms.lasting) else 'null' end,
        case when terms.cuts <> '{}' and terms.untouched is not null then format(hash, terms.untouched) else 'null' end,
        case when terms.blind_spots <> '{}' then format('case when not %s is null then %s end', terms.unkeyed, format(hash, terms.unkeyed))
             else 'null' end,
        changes),
      'identity', 'lsn, seqval, operation'),
    cdc_internal.episodes(
      format('select lsn, seqval, step, is_keyed, lasting, untouched, unkeyed, cdc_internal.stage(lsn, seqval, %L::bytea[]) as stage '
             'from ends where is_loose and %L', terms.cuts, has_loose_ends),
      'lasting', 'stage, step'),
    case when has_loose_ends then '' else 'not' end,
    target, terms.cuts, terms.blind_spots, terms.is_decisive, case terms.untouched when 'row()' then 'break' else 'migration' end);
end $$;

-- Fills pg_temp.links from the instance's changes that meet the condition.
create or replace function cdc_internal.link_rows(target integer, up_to bytea, condition text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format(
    'insert into pg_temp.links (instance_id, kind, bond, lsn, seqval, step, is_certain, stage) select %s, * from (%s) links',
    target,
    cdc_internal.links_query(target, up_to, format(
      '(select * from cdc_history.changes_%s where (%s) and start_lsn < %L) stored', target, condition, up_to)));
end $$;

-- For a reader: links_query over a relation named "versions", which may end with rows of the table.
-- Null if one key has held throughout, so that it tells the rows apart.
create or replace function cdc_internal.version_links(target integer) returns text
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.links_query(target, null, 'versions') from cdc_internal.linking_terms(target, null) where key_columns is null
$$;
