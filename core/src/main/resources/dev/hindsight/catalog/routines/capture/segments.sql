-- A busy table's history is kept in several tables, its segments, so that each can be dropped whole when
-- it has expired: see admin/segment_expiry.sql. The first is cdc_history.changes_<id>. The others are
-- changes_<id>_<number> and inherit from it, so a query of the first reads them all. New rows go into the
-- one with the highest number, the open one. No answer depends on which segment has a row.

-- Below this many bytes, a segment of their own would cost readers more than deleting the rows costs.
create or replace function cdc_internal.least_segment() returns bigint
language sql stable parallel safe
return 16 * 1024 * 1024;

-- The first has the number 0.
create or replace function cdc_internal.segments_of(target integer) returns table (segment regclass, number integer)
language plpgsql stable parallel safe rows 2 set search_path = pg_catalog, pg_temp as $$
declare
  root constant regclass := cdc_internal.stored_relation('changes_' || target);
begin
  return query
    select root, 0 where root is not null
    union all
    select oid::regclass, split_part(relname, '_', 3)::integer
    from pg_inherits join pg_class on oid = inhrelid
    where inhparent = root;
end $$;

create or replace function cdc_internal.open_segment(target integer) returns regclass
language sql stable set search_path = pg_catalog, pg_temp as $$
  select segment from cdc_internal.segments_of(target) order by number desc limit 1
$$;

-- For the instances that have more than one.
create or replace function cdc_internal.open_segments() returns table (instance_id integer, segment text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select id, cdc_internal.open_segment(id)::text
  from (select split_part(relname, '_', 2)::integer from pg_class
        where relname >= 'changes_' and relname < 'changet' and relnamespace = 'cdc_history'::regnamespace and relhassubclass) roots(id)
$$;

create or replace function cdc_internal.history_size(target integer) returns bigint
language sql set search_path = pg_catalog, pg_temp as $$
  select sum(pg_total_relation_size(segment))::bigint from cdc_internal.segments_of(target)
$$;

-- Gives a later segment the indexes of the first.
create or replace function cdc_internal.index_segment(instance cdc_internal.instances, segment regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp set default_tablespace = '' as $$
declare
  index record;
begin
  perform set_config('default_tablespace', coalesce(instance.tablespace_name, ''), true);
  for index in
    select relname || suffix as name, uniqueness,
           substring(pg_get_indexdef(cdc_internal.stored_relation('changes_' || instance.instance_id || suffix)) from ' USING .*') as wanted,
           substring(pg_get_indexdef(cdc_internal.stored_relation(relname || suffix)) from ' USING .*') as present
    from pg_class, (values ('_pkey', 'unique'), ('_row_key', '')) indexes(suffix, uniqueness)
    where oid = segment
  loop
    continue when index.wanted is not distinct from index.present;
    if index.present is not null then
      execute format('drop index cdc_history.%I', index.name);
    end if;
    if index.wanted is not null then
      execute format('create %s index %I on %s %s', index.uniqueness, index.name, segment, index.wanted);
    end if;
  end loop;
end $$;

create or replace function cdc_internal.next_segment(target integer) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('cdc_history.changes_%s_%s', target, max(number) + 1) from cdc_internal.segments_of(target)
$$;

-- The next segment's table, with no index, and not yet part of the history. Nobody else can add one meanwhile.
create or replace function cdc_internal.create_segment(instance cdc_internal.instances) returns regclass
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  root constant text := 'cdc_history.changes_' || instance.instance_id;
  segment text;
begin
  execute format('lock table only %s in access share mode', root);
  segment := cdc_internal.next_segment(instance.instance_id);
  execute format('create table %s (like %s including constraints) %s', segment, root,
                 'tablespace ' || quote_ident(instance.tablespace_name));
  perform cdc_internal.make_private(segment::regclass);
  execute format('grant insert on %s to hindsight_service', segment);
  return segment;
end $$;

-- Whether a dump is running, or a standby reports a snapshot of some age: replaying an exclusive lock
-- could cancel its query.
create or replace function cdc_internal.is_backup_in_the_way() returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.is_being_dumped() or exists (
    select from (select xmin from pg_replication_slots union all select backend_xmin from pg_stat_replication) standbys(oldest)
    where age(oldest) >= (select age(xid::xid) from cdc_internal.transactions
                          where commit_time < now() - interval '30 seconds'
                          order by commit_time desc limit 1))
$$;

-- A transaction that has the history open could go on with a plan that lacks a new segment, and miss its
-- rows. So segments are added under an exclusive lock, for which readers queue no longer than this.
create or replace function cdc_internal.lock_segment(segment regclass) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp set lock_timeout = '200ms' as $$
begin
  if cdc_internal.is_backup_in_the_way() then
    return false;
  end if;
  execute format('lock table only %s in access exclusive mode', segment);
  return true;
exception when lock_not_available or deadlock_detected then
  return false;
end $$;

-- Makes it the open segment. The caller has locked the first.
create or replace function cdc_internal.attach_segment(target integer, segment regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  root constant regclass := cdc_internal.stored_relation('changes_' || target);
begin
  execute format('alter table %s inherit %s', segment, root);
  perform cdc_internal.regrant(array(
    select cdc_internal.regrants(segment, cdc_internal.select_holders(relacl, relowner), '{}') from pg_class where oid = root));
end $$;

-- Closes the open segment, unless somebody is reading the history.
create or replace function cdc_internal.add_segment(target integer) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  instance cdc_internal.instances;
  segment regclass;
  note bigint;
begin
  if not cdc_internal.lock_segment(('cdc_history.changes_' || target)::regclass) then
    return false;
  end if;
  select * into strict instance from cdc_internal.instances where instance_id = target;
  note := cdc_internal.begin_own_ddl();
  segment := cdc_internal.create_segment(instance);
  perform cdc_internal.index_segment(instance, segment);
  perform cdc_internal.attach_segment(target, segment);
  perform cdc_internal.end_own_ddl(note);
  return true;
end $$;

-- Dropping a table hides its rows from older snapshots too. Cleanup waits for all that it knows of, but a
-- standby need not report its own. This compares the catalog as the snapshot sees it with what is there.
create or replace function cdc_internal.require_segments(target integer) returns void
language plpgsql stable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
  if exists (select from cdc_internal.segments_of(target) join pg_class on oid = segment
             where pg_relation_filenode(oid) is distinct from relfilenode)
  then
    perform cdc_internal.fail('40001', 'history that this transaction could read has been cleaned up since it began',
                              'Run the transaction again.');
  end if;
end $$;
