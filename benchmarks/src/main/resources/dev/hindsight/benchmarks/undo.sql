-- A twin that logs as much as the captured table does.
create table twin (like orders including all);
alter table twin replica identity full;

-- A bad release: each row gets a wrong change and a right one, in a transaction of its own.
create procedure blank_notes(target regclass, transactions integer)
language plpgsql as $$
begin
  for n in 1..transactions loop
    set local synchronous_commit = off;
    execute format('update %s set note = %L, revision = revision + 1 where id = $1', target, '') using order_key(n);
    commit;
  end loop;
end $$;
