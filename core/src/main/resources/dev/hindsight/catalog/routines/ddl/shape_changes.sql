-- The ways in which the statement that turned one shape into the other changed rows unseen.
-- Partitions are judged apart. Changing a column of an empty table still outdates its values in
-- history, if there are any: such a break is provisional.
-- A column that no statement was seen to alter may have been so for a while, with its changes missed.
create or replace function cdc_internal.breaks_between(
  previous cdc_internal.shapes, shape cdc_internal.shapes, is_unseen boolean
)
returns table (ordinal integer, kind text, reason text, is_provisional boolean, is_crossable boolean)
language plpgsql set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
  return query
    with columns as (
      select now.ordinal, now.name, old.id is null as is_new, old as old_field, now as new_field,
             (old.source_name, old.source_type, old.source_typmod) is distinct from (now.source_name, now.source_type, now.source_typmod)
               and (is_unseen or (select age(xmin) > 0 from pg_attribute where attrelid = shape.source and attnum = now.attnum)) as is_missed,
             coalesce(
               (select min(event) from cdc_internal.rewrites
                where leaf = any(shape.leaves || shape.source) and column_name = now.source_name
                  -- An undo adds a column with NULL in each row, even if its domain makes that a rewrite.
                  and not (old.id is null and now.id <= cardinality(previous.fields) and not now.is_generated)),
               case
                 when old.id is null then
                   case when exists (select from pg_attribute
                                     where attrelid = any(shape.leaves::oid[]) and attname = now.source_name and atthasmissing)
                        then 'was added with a default' end
                 when not old.layouts <@ now.layouts then 'has a composite type that changed'
                 when old.stored_type::regtype <> now.stored_type::regtype
                   and not array[old.stored_type::regtype, now.stored_type::regtype] <@ '{text,varchar}' then 'changed its type'
                 when old.is_generated and not now.is_generated and not cdc_internal.logs_generated_columns()
                   then 'is no longer generated, and its values so far were not logged'
               end) as event
      from unnest(shape.fields) now
      left join unnest(previous.fields) old on old.ordinal = now.ordinal and old.attnum is not null
      where now.attnum is not null and shape.source is not null
    )
    select null::integer, 'drop', 'the table was dropped', false, false where shape.source is null and not cdc_internal.was_saved(previous.source)
    union all
    select null, 'key', 'the key changed',
           (previous.key = '{}' or shape.key <> '{}' and exists (select from pg_index where indexrelid = previous.key_index))
             and not cdc_internal.may_hold_rows(shape.leaves),
           cdc_internal.has_saved_key(previous, shape)
    where shape.key <> previous.key
    union all
    select null, 'unseen', event, false, false from cdc_internal.rewrites where leaf = shape.source and column_name = ''
    union all
    select ordinal, 'exclusion', format('column %I took an excluded name', name), false, false
    from unnest(previous.fields)
    where shape.source is not null and attnum = any(shape.excluded_attnums)
    union all
    select ordinal, case when is_missed then 'unseen' when is_new then 'default' else 'rewrite' end,
           format('column %I %s', name,
                  case when is_missed then format('was %s while Hindsight''s event triggers were off',
                                                  case when is_new then 'added' else 'altered' end)
                       else event end),
           not cdc_internal.may_hold_rows(shape.leaves),
           case when is_missed or is_unseen then false
                when is_new then (cdc_internal.fill_of(shape, new_field)).is_known
                else cdc_internal.keeps_values(shape, old_field, new_field) end
    from columns
    where case when is_missed then true when event is not null then not is_new or cdc_internal.may_hold_rows(shape.leaves) end;
end $$;

-- Stores those breaks with the shape that has just been added, and warns of them.
create or replace function cdc_internal.record_breaks(previous cdc_internal.shapes, shape cdc_internal.shapes, is_unseen boolean)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  break cdc_internal.breaks;
begin
  for break in
    insert into cdc_internal.breaks (instance_id, version, ordinal, kind, reason, is_provisional, is_crossable)
    select shape.instance_id, shape.version + 1, * from cdc_internal.breaks_between(previous, shape, is_unseen)
    returning *
  loop
    perform cdc_internal.warn_of_break(shape, break);
  end loop;
end $$;

-- A view is bound to a column, not to its name, so it stays with one that steps aside.
create or replace function cdc_internal.warn_of_bound_views(previous cdc_internal.shapes, shape cdc_internal.shapes)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  moved constant text := (
    select string_agg(quote_ident(old.name), ', ')
    from unnest(previous.fields) old
    join unnest(shape.fields) now using (id)
    where now.name like '\_\_$%' and now.name <> old.name);
  users constant text := case when moved is not null then cdc_internal.users_of(array[shape.instance_id], false) end;
begin
  if users is not null then
    raise warning '% will go on reading the former column %, which is null for values that it cannot hold', users, moved
      using hint = 'Once capture has passed this migration, recreate whatever uses that column.';
  end if;
end $$;

-- Compares an instance with the catalog, and records what differs as its next shape. It runs in the
-- migration's transaction and never touches the change table, which therefore cannot hold it up.
-- If it is unseen, no statement is running, and what differs was done earlier and cannot be refused.
create or replace function cdc_internal.reconcile(target integer, is_unseen boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  previous cdc_internal.shapes;
  shape cdc_internal.shapes;
  is_rewritten boolean;
begin
  perform cdc_internal.renew_sightings(target, is_unseen or not cdc_internal.has_event_triggers());
  loop
    previous := cdc_internal.head_of(target);
    if previous.source is null then
      return;
    elsif exists (select from pg_class where oid = previous.source) then
      perform cdc_internal.require_capturable(previous.source);
      perform cdc_internal.protect(cdc_internal.leaves_of(previous.source));
      perform cdc_internal.post_witnesses(previous.source, previous.watched);
      shape := cdc_internal.next_shape(previous, previous.source);
    else
      shape := previous;
      shape.source := null;
      shape.leaves := '{}';
      shape.watched := '{}';
    end if;
    is_rewritten := exists (select from cdc_internal.rewrites where leaf = any(shape.leaves || shape.source));
    if shape::text = previous::text and not is_rewritten then
      return;
    end if;
    -- Altering a type takes no lock on the table, and a writer's old spelling must commit before the break.
    if is_rewritten
      or exists (select from unnest(previous.fields) old join unnest(shape.fields) now using (id)
                 where not old.layouts <@ now.layouts)
    then
      perform cdc_internal.await_writers(shape.source);
    end if;
    shape.usurped_names := cdc_internal.usurped_names(previous, is_unseen);
    exit when cdc_internal.add_shape(shape);
  end loop;

  perform cdc_internal.follow_dropped_columns(previous, shape);
  perform cdc_internal.follow_partitions(previous, shape, is_unseen);
  perform cdc_internal.record_breaks(previous, shape, is_unseen);
  perform cdc_internal.follow_fills(previous, shape, is_unseen);
  perform cdc_internal.warn_of_bound_views(previous, shape);
  if not previous.leaves <@ shape.leaves then
    perform cdc_internal.release(array(select unnest(previous.leaves) except select unnest(shape.leaves)));
  end if;
end $$;

-- Hindsight's own DDL passes through states that its guards would refuse.
create or replace function cdc_internal.begin_own_ddl() returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note bigint;
begin
  insert into cdc_internal.own_ddl default values returning id into note;
  return note;
end $$;

create or replace function cdc_internal.end_own_ddl(note bigint) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  delete from cdc_internal.own_ddl where id = note;
end $$;

-- After an update of the routines, during which the event triggers were off.
create or replace function cdc_internal.refresh_instances() returns void
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.build(shape)
  from unnest(array(select shapes from cdc_internal.instances join cdc_internal.shapes using (instance_id)
                    where version = built_version)) shape;
  select cdc_internal.follow(array(select instance_id from cdc_internal.instances order by 1), null, null);
  select cdc_internal.mend_spares();
$$;
