-- What made a break. Programs branch on this, and the reason is only for people.
alter table cdc_internal.breaks add kind text;

-- Version 1 wrote a closed set of reasons. Names are quoted in them, so none can pass for another.
update cdc_internal.breaks
set kind = case
  when ordinal is not null then case
    when reason like '% had a value that its own type refuses' then 'value'
    when reason like '% took an excluded name' then 'exclusion'
    when reason like '% was added with a default' then 'default'
    else 'rewrite' end
  when reason = 'the key changed' then 'key'
  when reason = 'the table was truncated' then 'truncate'
  when reason = 'the table was dropped' then 'drop'
  when reason = 'a new table took the place of the dropped one' then 'replacement'
  when reason = 'rows were forgotten' then 'forget'
  when reason like 'partition %' or reason = 'a partition was dropped' then 'partition'
  when reason like 'changes after %' or reason = 'capture resumed after a gap' then 'gap'
  else 'unseen' end
where kind is null;

alter table cdc_internal.breaks alter kind set not null;

-- Version 1 counted an instance once for each shape that it had in a transaction.
update cdc_internal.transactions
set counts = array(
  select unnest(array[counts[place], sum(counts[place + 1]), sum(counts[place + 2]), sum(counts[place + 3])]::bigint[])
  from generate_series(1, cardinality(counts), 4) place
  group by counts[place]
  order by min(place))
where start_lsn in (select start_lsn from cdc_internal.shapes) and cardinality(counts) > 4;

update cdc_internal.undos set instances = array(select distinct unnest(instances)) where cardinality(instances) > 1;

-- The summary is worked out again from those counts.
truncate cdc_internal.activity, cdc_internal.activity_mark;

-- A job of version 1 fails its next batch for want of this, so it stores nothing in the old way.
drop function if exists cdc_internal.advance;
drop function if exists cdc_internal.record_break;
drop function if exists cdc_internal.breaks_between;
drop function if exists cdc_internal.log;

-- Which transactions an entry took back: those of a span, and those of a list. "stamps" has, for
-- each instance, the ordinals of the columns in which its triggers had the last word.
alter table cdc_internal.undos
  add undone_from bytea,
  add undone_to bytea,
  add undone bytea[] not null default '{}',
  add stamps jsonb not null default '{}';

update cdc_internal.undos redo
set undone = array[reversed.start_lsn]
from cdc_internal.undos reversed
where reversed.undo_id = redo.reverses and reversed.start_lsn is not null;

drop function if exists cdc_internal.begin_undo;
drop function if exists cdc_internal.code_of;
drop function if exists cdc_internal.undo_triggers;
drop function if exists cdc_internal.undo_columns;
drop function if exists cdc_internal.undo_uniques;
drop function if exists cdc_internal.undo_references;
drop function if exists cdc_internal.require_reversible;

-- The table was empty, so the break stands only if capture finds an earlier change.
alter table cdc_internal.breaks add is_provisional boolean not null default false;

alter table cdc_internal.shapes
  -- The columns that the log sends, captured or not, in order. Null in a shape of version 1.
  add logged_columns name[],
  -- The names that excluded columns took unseen since the previous shape.
  add usurped_names name[],
  -- By field id, for those stored as text: see cdc_internal.money_layout().
  add money_layouts jsonb;

-- How the objects behind an instance stood in the catalog when they were last looked at: its table,
-- the partitions, and the enums and composites of its columns.
create table cdc_internal.sightings (
  instance_id integer references cdc_internal.instances on delete cascade,
  object oid,
  -- See cdc_internal.storage_id().
  file oid,
  -- The transaction that put a table into the publication, or a partition under its parent.
  tie xid,
  -- Each column's number with the transaction that last altered it, and the traits of those whose
  -- default is not written out. For an enum, each label with its OID.
  parts text[] not null,
  -- Whatever else goes into a shape.
  outline text,
  primary key (instance_id, object)
);

drop function if exists cdc_internal.routes;
drop function if exists cdc_internal.reconcile;

-- Where the server's clock went back between two commits, or was seen to leap ahead.
create table cdc_internal.clock_jumps (
  -- The second of the two commits.
  start_lsn bytea primary key,
  before timestamptz not null,
  after timestamptz not null
);

-- Runs of replicated commits of which it is only known that they happened here in [earliest, latest).
create table cdc_internal.undated (
  first_lsn bytea primary key,
  last_lsn bytea not null,
  earliest timestamptz not null,
  latest timestamptz not null
);

drop function if exists cdc_internal.raise_low_water;

-- The ordinals of the columns that choose a partition, with 0 for any that is not captured.
-- Null if version 1 saw the table dropped. The upgrade gives partitioned tables a new shape.
alter table cdc_internal.shapes add partitioning integer[];
update cdc_internal.shapes set partitioning = '{}' where source is not null;

-- The erasures that one command asks for are done together, or not at all.
alter table cdc_internal.erasures
  add request xid8,
  -- The instances in which the rows may have changes.
  add family integer[],
  -- The rows were followed through everything up to this commit.
  add traced_lsn bytea,
  -- What becomes of changes that may or may not be theirs.
  add includes_uncertain boolean not null default false,
  add skips_uncertain boolean not null default true;

drop function if exists cdc_internal.erasure_query;
drop function if exists cdc_internal.size_of_erasure;
drop function if exists cdc_internal.request_erasure;

create schema cdc_history;
comment on schema cdc_history is 'Hindsight: the stored changes; read them through the schema cdc';

do $$
declare
  storage regclass;
begin
  execute format('alter schema cdc_history owner to %s',
                 (select nspowner::regrole from pg_namespace where nspname = 'cdc_internal'));
  for storage in
    select oid from pg_class where relnamespace = 'cdc_internal'::regnamespace and relname ~ '^changes_\d+$'
  loop
    execute format('alter table %s set schema cdc_history', storage);
  end loop;
end $$;

-- The instances whose change tables lack changes from this commit on: see capture/postponed_tables.sql.
create table cdc_internal.postponements (
  instance_id integer primary key references cdc_internal.instances on delete cascade,
  start_lsn bytea not null,
  since timestamptz not null default clock_timestamp(),
  -- The virtual ids of the transactions that had the change table open at the last attempt.
  holders text[] not null,
  -- Why that attempt failed, unless it was for a lock.
  failure text
);

-- Change rows that are captured, and not yet in their change table. A value's place is its field's id.
create table cdc_internal.staged (
  instance_id integer references cdc_internal.instances on delete cascade,
  start_lsn bytea,
  seqval bytea,
  operation integer,
  update_mask bytea not null,
  cells text[] not null,
  primary key (instance_id, start_lsn, seqval, operation)
);

-- A sample would keep values that have been forgotten.
alter table cdc_internal.staged alter cells set statistics 0;

-- The error for which a value or a change could not be stored.
alter table cdc_internal.breaks add sql_state text;

drop function if exists cdc_internal.is_accepted;

-- Errors and findings gain a remedy.
drop function if exists
  cdc_internal.fail, cdc_internal.objection, cdc_internal.check_server, cdc_internal.check_capture,
  cdc_internal.check_tables, cdc_internal.findings, cdc_internal.checkup;

-- The spare publications: see capture/publications.sql. Instance 0 stands for the control table.
create table cdc_internal.spares (
  instance_id integer primary key,
  -- The row of pg_publication_rel as it was made, and where that OID holds: see cdc_internal.home().
  member oid not null,
  home text not null,
  -- It has all changes of the transactions that commit after this.
  made_at pg_lsn not null
);

-- The table still lacks what protect() would give it, because nobody with the rights has come by.
alter table cdc_internal.protected add is_pending boolean not null default false;

alter table cdc_internal.ddl add is_unseen boolean not null default false;

-- Statements on users' tables that the installer may not run. They last until the end of a migration.
create table cdc_internal.chores (
  id bigint generated always as identity primary key,
  member oid not null,
  statement text not null
);

-- Two places in the log, for those who wait for capture: see capture/waiting.sql.
create unlogged sequence cdc_internal.stored_heartbeat minvalue 0 start 0;
create unlogged sequence cdc_internal.changed_until minvalue 0 start 0;

-- The number of the lock on which readers wait for the next batch: see capture/bell.sql.
create unlogged sequence cdc_internal.bell minvalue 0 start 0;

drop function if exists cdc_internal.column_versions;

-- The release whose SQL this is, and which programs can work with it: see catalog/Release.java.
alter table cdc_internal.installation
  add release text not null default '',
  add compatibility integer not null default 0;

drop function if exists cdc_internal.users_of;

-- What ADD COLUMN gave the rows: see ddl/fills.sql. A column that version 1 saw added has no row.
create table cdc_internal.fills (
  instance_id integer references cdc_internal.instances on delete cascade,
  ordinal integer,
  -- The shape that added the column.
  version integer not null,
  is_known boolean not null,
  -- As text of the type that the column has now.
  value text,
  primary key (instance_id, ordinal)
);

-- The seqval of the last change that the shape's transaction made before it. It counts once the shape is adopted.
alter table cdc_internal.shapes add start_seqval bytea;

-- One column can have a note of each sort, as when an unseen rewrite came before a plain cast.
alter table cdc_internal.rewrites
  add is_understood boolean not null default false,
  add fill text,
  drop constraint rewrites_pkey,
  add primary key (leaf, column_name, is_understood);

drop function if exists cdc_internal.adopt_shape;

-- History knows what the break did, so undo and as-of go back across it. Those who follow the changes still reload.
alter table cdc_internal.breaks add is_crossable boolean not null default false;

drop function if exists cdc_internal.obstacles;

-- The recycle bin: the most bytes that one statement may save, and whether a drop that it cannot save fails.
alter table cdc_internal.installation
  add bin_limit bigint not null default 268435456,
  add bin_refuses_drops boolean not null default false;

create sequence cdc_internal.save_ids;

-- Rows that a TRUNCATE or a drop has copied into cdc_history.saved_<save_id>: see bin/saving.sql.
create table cdc_internal.saves (
  save_id bigint,
  instance_id integer references cdc_internal.instances on delete cascade,
  -- The shape in which they were saved.
  version integer not null,
  leaf oid not null,
  row_count bigint not null,
  xid xid8 not null default pg_current_xact_id(),
  is_announced boolean not null default false,
  -- The columns that became null. Null if the rows were deleted.
  nulled name[],
  -- By ordinal, where the columns' sequences stood before a TRUNCATE.
  positions jsonb,
  -- Null until capture has moved the rows into the change table.
  start_lsn bytea,
  primary key (save_id, instance_id)
);

create index saves_by_instance on cdc_internal.saves (instance_id, start_lsn);
create index saves_waiting on cdc_internal.saves (save_id) where start_lsn is null;

-- Always empty: see cdc_internal.peek().
create table cdc_internal.peeks (
  id integer primary key
);

create table cdc_internal.peek_queries (
  id integer primary key references cdc_internal.peeks on delete cascade,
  query text not null
);

-- One statement of those that build a table again: see bin/pieces.sql.
create type cdc_internal.piece as (
  stage integer,
  kind text,
  -- For people: the name of what it makes or alters.
  label text,
  -- That object in the catalog, and the table's columns that it belongs to or uses.
  class oid,
  object oid,
  attnums smallint[],
  statement text,
  detail jsonb
);

-- The tables and partitions that the running statement may drop. They last until it ends.
create table cdc_internal.drafts (
  id bigint generated always as identity primary key,
  member oid not null,
  name text not null,
  owner name not null,
  -- From the table itself upwards.
  ancestors oid[] not null,
  leaves oid[] not null,
  pieces cdc_internal.piece[] not null
);

-- A dropped table or partition whose rows were saved, once for each instance that captured it.
create table cdc_internal.definitions (
  instance_id integer references cdc_internal.instances on delete cascade,
  definition_id bigint,
  -- The shape that came with the drop, and so its commit.
  version integer not null,
  xid xid8 not null default pg_current_xact_id(),
  -- The first definition of this table, if it has been dropped and brought back before.
  origin bigint not null,
  name text not null,
  owner name not null,
  -- Whether it was the instance's table, and not a partition of that.
  is_source boolean not null,
  -- Where the OIDs hold: see cdc_internal.home().
  home text not null,
  pieces cdc_internal.piece[] not null,
  -- The prerequisites that the same transaction dropped.
  gone_along oid[] not null default '{}',
  -- What else the statement dropped, in words.
  losses text[] not null,
  -- The undo that brings it back, the shape that came with that, and the new table.
  returning_xid xid8,
  returned_version integer,
  member regclass,
  primary key (instance_id, definition_id)
);

-- The tables and partitions that a running statement is expected to drop, or to drop columns of: see bin/drops.sql.
create table cdc_internal.doomed (
  id bigint generated always as identity primary key,
  xid xid8 not null default pg_current_xact_id(),
  -- Tells the statement from one that an event trigger runs meanwhile.
  depth integer not null,
  member oid not null,
  lineage oid[] not null,
  is_leaf boolean not null,
  -- Null if the whole table goes.
  columns name[],
  attnums smallint[] not null,
  save_id bigint,
  -- Why its rows cannot be saved.
  code text,
  cause text,
  fix text,
  is_gone boolean not null default false,
  -- For columns, on the topmost table: their definition, and what else went with them.
  pieces cdc_internal.piece[],
  losses text[]
);

-- Only each session's last value counts: see bin/running_statement.sql.
create unlogged sequence cdc_internal.script_place minvalue 0;

-- Columns whose values were saved when they were dropped: see bin/dropped_columns.sql.
create table cdc_internal.dropped_columns (
  instance_id integer references cdc_internal.instances on delete cascade,
  -- The first shape without it, and the one in which an undo brought it back.
  version integer,
  returned_version integer,
  -- The transaction that did the later of the two.
  xid xid8 not null default pg_current_xact_id(),
  ordinal integer,
  name name not null,
  -- The name by which the pieces know the table, and where their OIDs hold.
  table_name text not null,
  home text not null,
  -- How widely the table could be read.
  readers text[] not null,
  has_row_security boolean not null,
  pieces cdc_internal.piece[] not null,
  losses text[] not null,
  primary key (instance_id, version, ordinal)
);

-- The partitions of each instance, at every level: see ddl/partition_bounds.sql.
create table cdc_internal.partitions (
  instance_id integer references cdc_internal.instances on delete cascade,
  member regclass,
  parent regclass not null,
  name text not null,
  -- A checksum of all that the bounds depend on.
  basis text not null,
  bounds jsonb,
  -- The transaction and the statement that found it empty as they began to detach it concurrently.
  empty_in xid,
  empty_at timestamptz,
  primary key (instance_id, member)
);

-- Which rows a partition's break covers. The text of the as-of function depends on these, so only a
-- migration removes them, and not cleanup: two migrations would else both set out to rewrite it.
create table cdc_internal.break_bounds (
  break_id bigint primary key,
  instance_id integer not null references cdc_internal.instances on delete cascade,
  bounds jsonb not null
);

-- The schemas whose tables are all captured, also those that come later: see rules/coverage.sql.
create table cdc_internal.rules (
  schema_name name primary key,
  -- Patterns, as they were typed.
  excluded_tables text[] not null,
  -- In lower case.
  excluded_columns text[] not null,
  records_users boolean not null
);

-- The tables that someone disabled, which a rule therefore leaves alone.
create table cdc_internal.opt_outs (
  schema_name name,
  table_name name,
  -- The table that last had the name, and where that OID holds: see cdc_internal.home().
  source oid not null,
  home text not null,
  primary key (schema_name, table_name)
);

-- What is known of tables that a rule has yet to capture.
create table cdc_internal.candidates (
  source oid,
  home text,
  -- It was there when the rule was made, so nobody expects its rows in history.
  is_original boolean not null default false,
  -- What it inherits from the instances that captured its rows or its name before.
  gate name,
  excluded_names text[] not null default '{}',
  excluded_spellings text[] not null default '{}',
  -- Why the last attempt failed. With an outline, no other is made while the table's columns match that.
  problem text,
  fix text,
  outline text,
  primary key (source, home)
);

-- How an instance last lost its table while there was a rule.
create table cdc_internal.departures (
  instance_id integer primary key references cdc_internal.instances on delete cascade,
  -- The last shape that had the table.
  version integer not null,
  -- The roles that could read it, or null for all.
  readers name[],
  -- Why the instance let it go. Null if it was dropped.
  reason text
);

alter table cdc_internal.instances
  -- Without a primary key, a unique index may become its key unasked: see ddl/keys.sql.
  add picks_key boolean not null default false,
  -- Only a rule enabled it, and nobody named its table.
  add is_ruled boolean not null default false,
  -- Names that are excluded in any letter case, in lower case.
  add excluded_spellings text[] not null default '{}',
  -- Its table was created empty by the statement that enabled it, so no earlier change is missing.
  add starts_with_table boolean not null default false;

-- Where a rule continued a history: the roles that could read the earlier table, or null for all.
alter table cdc_internal.breaks add readers name[];
create index breaks_with_readers on cdc_internal.breaks (instance_id) where readers is not null;

drop function if exists cdc_internal.plan_enabling, cdc_internal.free_name;

-- The answer to an apply that may be sent again, and the key by which its user asks for it.
alter table cdc_internal.undos
  add receipt_key text check (length(receipt_key) <= 100),
  add receipt text check (octet_length(receipt) <= 4000000);
create unique index undos_by_receipt on cdc_internal.undos (db_user, receipt_key) where receipt_key is not null;

-- The saved rows that have no table of their own, with their values as text: see bin/saving.sql.
create table cdc_internal.saved_rows (
  save_id bigint,
  number bigint,
  -- Either one row, or many as an array of two dimensions.
  cells text[],
  bundle text[],
  primary key (save_id, number)
);

-- A sample would keep values that have been forgotten. Compressing a bundle would take longer than making it.
alter table cdc_internal.saved_rows
  alter cells set statistics 0, alter bundle set statistics 0, alter bundle set storage external;

-- The columns that those cells hold. Null if the save has its own table.
alter table cdc_internal.saves add cell_names name[];

-- The size of the rows that have a value in a doomed column, if they have been measured.
alter table cdc_internal.doomed add bytes bigint;

-- Where an instance took up a table that continues its history, or that a rule saw created: see bin/generations.sql.
create table cdc_internal.generations (
  instance_id integer references cdc_internal.instances on delete cascade,
  -- The first shape with that table.
  version integer,
  was_empty boolean not null,
  -- The same statement created the table.
  is_created boolean not null default false,
  primary key (instance_id, version)
);

-- Enabling a table, and each migration of one that is not captured, asks whether it or its name ever was.
create index shapes_by_source on cdc_internal.shapes (source);
create index shapes_by_name on cdc_internal.shapes (source_name);

-- What an entry of the journal did: see undo/journal_words.sql. All are null in an entry of version 1.
alter table cdc_internal.undos
  -- How many transactions it took back, and how many of those only because they depended on the others.
  add transaction_count bigint,
  add dependent_count bigint,
  -- Six numbers for each instance: its id, inserts, updates, deletes, and conflicts skipped and overwritten.
  add counts bigint[],
  -- What it brought back or dropped, in words.
  add structure text[],
  -- The ways in which it left changes of those transactions standing.
  add limits text[],
  -- What it did to the tables that have been disabled since, in words, and until when it stays for their sake.
  add disabled text[],
  add kept_until timestamptz;

-- The database whose slot the epoch was captured through. A copy made with TEMPLATE has the same home, and no slot.
alter table cdc_internal.epochs add database oid;
update cdc_internal.epochs set database = (select oid from pg_database where datname = current_database()) where is_open;

-- The instances that keep their history for another time than the cleanup job's: see admin/retention.sql.
create table cdc_internal.retentions (
  instance_id integer primary key references cdc_internal.instances on delete cascade,
  minutes bigint not null,
  -- It was set for this table, and not for its schema.
  is_named boolean not null
);

-- What instances that are yet to come will get: that of a disabled table, with an empty table name
-- that of a schema's rule, and with both names empty that of the cleanup job while there is none.
create table cdc_internal.standing_retentions (
  schema_name name,
  table_name name,
  minutes bigint not null,
  primary key (schema_name, table_name)
);

-- Up to where the transactions that an instance no longer needs have been looked at: see admin/thinning.sql.
-- Neither of these two refers to the instance, whose row a migration may hold for long.
create table cdc_internal.sweeps (
  instance_id integer primary key,
  lsn bytea not null
);

-- The last transaction of an instance, or for 0 the last marker, that was deleted while older ones stayed.
create table cdc_internal.thinned (
  instance_id integer primary key,
  lsn bytea not null
);

-- The segments that lie before the start of their history, and wait to be dropped: see admin/segment_expiry.sql.
-- A row's xmin says which snapshots could still read that segment.
create table cdc_internal.expired_segments (
  name name primary key,
  instance_id integer not null,
  first_lsn bytea not null,
  last_lsn bytea not null,
  expired_at timestamptz not null
);
drop function if exists cdc_internal.delete_expired;
