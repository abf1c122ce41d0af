-- The same rows for the same ids, whenever it is called.
create function made_orders(first_id bigint, last_id bigint) returns setof orders
language sql stable as $$
  select id, (id * 7919 % 100000)::integer, (1 + id % 20)::smallint, 1, (id * 31 % 1000000 / 100.0)::numeric(12, 2), 'placed',
         case when id % 5 > 0 then 'Leave at door ' || md5(id::text) end,
         timestamptz '2025-01-01 00:00:00+00' + id * interval '1.234567 seconds', id % 2 = 0, md5(id::text)::uuid
  from generate_series(first_id, last_id) id
$$;

-- A twin that logs as much as the captured table does.
create table twin (like orders including all);
alter table twin replica identity full;
