-- A lean audit trail that can answer what a change table can: in what order, and to which row.
create table audit (
  id bigint generated always as identity (cache 100) primary key,
  xid xid8 not null,
  changed_at timestamptz not null,
  operation "char" not null,
  row_id bigint not null,
  old_row jsonb,
  new_row jsonb
);

create index on audit (row_id);

create function audit() returns trigger language plpgsql as $$
begin
  insert into audit (xid, changed_at, operation, row_id, old_row, new_row)
  values (pg_current_xact_id(), now(), tg_op::"char", coalesce(new.id, old.id), to_jsonb(old), to_jsonb(new));
  return null;
end $$;

create trigger audit after insert or update or delete on orders for each row execute function audit();
