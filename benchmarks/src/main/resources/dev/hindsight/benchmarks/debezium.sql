create publication debezium for table orders;

create schema debezium;

-- The columns of Hindsight's view of the changes, indexed by their order and by key.
create table debezium.changes (
  start_lsn bytea not null,
  seqval bytea not null,
  operation integer not null,
  update_mask bytea not null,
  like orders,
  primary key (start_lsn, seqval, operation) with (fillfactor = 100, deduplicate_items = off)
);

create index on debezium.changes (id);

create view debezium.orders_ct ("__$start_lsn", "__$seqval", "__$operation", "__$update_mask") as
select *
from debezium.changes;
