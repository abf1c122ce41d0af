create schema cdc;
create schema sys;
create schema cdc_internal;

comment on schema cdc is 'Hindsight: change tables, their query functions and metadata';
comment on schema sys is 'Hindsight: procedures and functions named as in SQL Server';
comment on schema cdc_internal is 'Hindsight: private, and different in every release';

-- Every table has a key, so that a publication of all tables cannot make its updates fail.

create table cdc_internal.installation (
  singleton boolean primary key default true check (singleton),
  schema_version integer not null,
  routines_hash text not null,
  -- How far back from the newest commit cleanup waits for consumers.
  consumer_ceiling interval not null default '7 days'
);

-- One row for each unbroken stretch of log. The database is enabled while one is open.
create table cdc_internal.epochs (
  epoch integer primary key check (epoch between 1 and 65535),
  id uuid not null default gen_random_uuid(),
  is_open boolean not null default true,
  -- Everything that committed at or before this point is stored. It ends a closed epoch.
  position pg_lsn not null,
  last_commit_time timestamptz,
  opened_at timestamptz not null default now(),
  -- Whose log the position is in: see cdc_internal.home(). The timeline is null until a job has run.
  home text not null,
  timeline bigint
);

create unique index epochs_one_open on cdc_internal.epochs (is_open) where is_open;

-- The epochs that end in a gap. It is apart from them so that pausing never waits for a batch.
create table cdc_internal.outages (
  epoch integer primary key,
  cause text not null,
  is_paused boolean not null
);

-- Published. Rows are deleted at once: capture meets them in the log, in commit order.
-- Text reads the same in the binary and the text stream.
create table cdc_internal.control (
  kind text not null,
  subject text not null,
  id bigint generated always as identity primary key
);

create table cdc_internal.instances (
  instance_id integer generated always as identity primary key,
  name text not null unique,
  change_table regclass,
  -- The shape that the change table has.
  built_version integer not null default 1,
  -- How many fields stand before __$command_id. A view can only grow at its end.
  initial_fields integer not null default 0,
  -- Null means whenever the table has a key.
  wants_net_changes boolean,
  -- Roles and indexes are not kept as reg* values: a restore reads those before they exist.
  gate name,
  chosen_index name,
  follows_columns boolean not null,
  excluded_names text[] not null,
  tablespace_name name,
  partition_switch boolean not null,
  records_users boolean not null default false,
  create_date timestamptz not null default now()
);

-- Where each history starts, once capture has reached its enabling. It is apart from the instance
-- so that cleanup and capture never update the same row.
create table cdc_internal.marks (
  instance_id integer primary key references cdc_internal.instances on delete cascade,
  start_lsn bytea not null,
  -- A reader whose position is before this has missed something.
  lost_lsn bytea not null
);

create table cdc_internal.consumers (
  name text primary key,
  owner name not null
);

-- Up to which commit each consumer has read each of its instances.
create table cdc_internal.positions (
  consumer text references cdc_internal.consumers on delete cascade,
  instance_name text,
  lsn bytea,
  acknowledged_at timestamptz,
  primary key (consumer, instance_name)
);

-- Requests to forget rows.
create table cdc_internal.erasures (
  erasure_id bigint generated always as identity primary key,
  instance_id integer not null references cdc_internal.instances on delete cascade,
  -- The LSN and seqval of each change that met the condition, until capture has erased them.
  changes bytea[] not null,
  -- Until then also a key that no row of the table has, as text, and the shape in which it is one.
  absent_key text[],
  key_version integer,
  db_user name not null,
  requested_at timestamptz not null default now(),
  -- Null until then.
  start_lsn bytea
);

-- Changes after this LSN were stored long after they committed. Their retention counts from then.
create table cdc_internal.latecomers (
  stored_at timestamptz primary key,
  after_lsn bytea not null
);

-- One source column in one type. Its values are in the column c<id> of changes_<instance_id>.
create type cdc_internal.field as (
  id integer,
  -- The place in the update mask, which all the types of one column share.
  ordinal integer,
  name name,
  -- Whether a later field holds this column in another type.
  is_superseded boolean,
  -- Null once nothing more is written to this field.
  attnum smallint,
  source_name name,
  source_type regtype,
  source_typmod integer,
  type_name text,
  stored_type text,
  collate_clause text,
  is_generated boolean,
  -- The attributes of each composite that the values' text depends on.
  layouts text[]
);

-- What an instance captures. A migration adds a version in its own transaction and announces it;
-- capture adopts it when it gets there, so it never asks the live catalog about the past.
create table cdc_internal.shapes (
  instance_id integer references cdc_internal.instances on delete cascade,
  version integer,
  -- Null until adopted.
  start_lsn bytea,
  -- Null once the table is dropped.
  source regclass,
  source_schema name not null,
  source_name name not null,
  source_owner name not null,
  -- The tables that hold the rows: the source, or its leaf partitions.
  leaves regclass[] not null,
  fields cdc_internal.field[] not null,
  excluded_attnums smallint[] not null,
  excluded_columns name[] not null,
  key_index oid,
  key_name name,
  -- Ordinals; empty without a usable key.
  key integer[] not null,
  needs_text boolean not null,
  -- DDL on any of these objects may change the shape.
  watched oid[] not null,
  -- Where the OIDs and column numbers hold: see cdc_internal.home().
  home text not null,
  primary key (instance_id, version)
);

-- Where rows changed without row events.
create table cdc_internal.breaks (
  break_id bigint generated always as identity primary key,
  instance_id integer not null references cdc_internal.instances on delete cascade,
  -- The shape that came with the break, if a migration made it.
  version integer,
  -- Null until capture reaches it.
  start_lsn bytea,
  -- Null if whole rows are affected.
  ordinal integer,
  reason text not null,
  -- The text of a value that its own type refused.
  value text
);

create index breaks_by_lsn on cdc_internal.breaks (instance_id, start_lsn);

create table cdc_internal.ddl (
  ddl_id bigint generated always as identity primary key,
  instance_id integer not null references cdc_internal.instances on delete cascade,
  source oid not null,
  changes_type boolean not null,
  command text not null,
  -- Both null until capture reaches it.
  start_lsn bytea,
  commit_time timestamptz
);

create index ddl_by_instance on cdc_internal.ddl (instance_id);

create table cdc_internal.transactions (
  start_lsn bytea not null,
  xid xid8 not null,
  commit_time timestamptz not null,
  -- These two are null on a marker: a transaction that changed no captured row.
  first_change pg_lsn,
  -- Four numbers for each instance: its id, inserts, updates, deletes.
  counts bigint[],
  -- JSON: what the application claimed, and an array of what the opt-in trigger saw.
  claim text,
  witness text,
  primary key (start_lsn) with (fillfactor = 100, deduplicate_items = off)
);

create index transactions_by_time on cdc_internal.transactions (commit_time, start_lsn)
  with (fillfactor = 100, deduplicate_items = off);

-- A summary of the transactions, so that neither a chart nor a search has to read them all. A row
-- covers what committed in the grain's number of seconds after the start of its period.
create table cdc_internal.activity (
  grain integer check (grain in (1, 60, 3600)),
  period timestamptz,
  -- Splits a busy second into stretches that are quick to read. Empty in the longer grains.
  block bytea,
  instance_id integer references cdc_internal.instances on delete cascade,
  inserts bigint not null,
  updates bigint not null,
  deletes bigint not null,
  -- The most rows that one transaction changed.
  largest bigint not null,
  largest_lsn bytea not null,
  -- These two are null in the longer grains.
  first_lsn bytea,
  last_lsn bytea,
  -- Actors, users and roles in lower case, or null if there were too many.
  actors text[],
  primary key (grain, period, block, instance_id)
);

-- Up to which commit the summary is complete.
create table cdc_internal.activity_mark (
  singleton boolean primary key default true check (singleton),
  lsn bytea not null
);

-- The journal of undos, rewinds and redos. It expires with the transactions.
create table cdc_internal.undos (
  undo_id bigint generated always as identity primary key,
  action text not null check (action in ('undo', 'rewind', 'redo')),
  command text not null,
  instances integer[] not null,
  -- The entry that a redo takes back.
  reverses bigint,
  db_user name not null,
  db_role name not null,
  applied_at timestamptz not null default clock_timestamp(),
  xid xid8 not null default pg_current_xact_id(),
  -- Null until capture reaches it.
  start_lsn bytea
);

create table cdc_internal.jobs (
  job_type text primary key,
  job_id uuid not null default gen_random_uuid(),
  is_started boolean not null default true,
  maxtrans integer not null,
  maxscans integer not null,
  continuous boolean not null,
  pollinginterval bigint not null default 0,
  retention bigint not null,
  threshold bigint not null,
  changed_at timestamptz not null default clock_timestamp()
);

-- Requests that a capture job which is not streaming catch up once.
create table cdc_internal.rounds (
  round_id bigint generated always as identity primary key,
  maxtrans integer not null,
  -- Null for as many batches as it takes.
  maxscans integer
);

create unlogged table cdc_internal.scans (
  place integer primary key,
  session_id integer not null,
  start_time timestamptz not null,
  end_time timestamptz not null,
  error_count integer not null,
  start_lsn bytea,
  end_lsn bytea,
  tran_count bigint not null,
  last_commit_lsn bytea,
  last_commit_time timestamptz,
  log_record_count bigint not null,
  schema_change_count integer not null,
  command_count bigint not null,
  first_begin_cdc_lsn bytea,
  last_commit_cdc_lsn bytea,
  last_commit_cdc_time timestamptz,
  empty_scan_count integer not null,
  latency integer not null
);

create unlogged sequence cdc_internal.empty_scan_count minvalue 0 start 0;
create unlogged sequence cdc_internal.empty_scan_time minvalue 0 start 0;

create table cdc_internal.errors (
  error_id bigint generated always as identity primary key,
  session_id integer not null,
  entry_time timestamptz not null,
  sql_state text not null,
  message text not null,
  start_lsn bytea
);

-- What enabling changed on each table, so that disabling can put it back.
create table cdc_internal.protected (
  leaf regclass primary key,
  previous_identity "char" not null,
  previous_index oid,
  previous_index_name name,
  -- Whether an unfinished DETACH CONCURRENTLY has been recorded as a break.
  is_detaching boolean not null default false
);

-- Notes that a transaction leaves for its own event triggers, and deletes before it ends.
-- Unlike a setting, they cannot be forged.
create table cdc_internal.own_ddl (
  id bigint generated always as identity primary key
);

create table cdc_internal.drops (
  id bigint generated always as identity primary key,
  source oid
);

create table cdc_internal.rewrites (
  leaf regclass,
  column_name name,
  event text not null,
  primary key (leaf, column_name)
);

create publication hindsight for table cdc_internal.control;
