-- The tables that each dropped table referred to, for its readers, while it has not come back.
-- An OID may have changed since with a restore, and a name with a migration.
create or replace view cdc_internal.dropped_references with (security_barrier) as
select definitions.name, definitions.xid, shapes.start_lsn as dropped_lsn, piece.detail ->> 'parent' as parent,
       case when definitions.home = (select home from cdc_internal.progress) then (piece.detail ->> 'parent_id')::oid end as parent_id
from cdc_internal.definitions
join cdc_internal.shapes using (instance_id, version)
cross join lateral unnest(pieces) piece
where is_source and member is null and returned_version is null
  and piece.kind = 'foreign key' and piece.detail ->> 'table' = definitions.name
  and cdc_internal.is_reader(instance_id);
