create table orders (
  id bigint primary key,
  customer_id integer not null,
  quantity smallint not null,
  revision integer not null,
  amount numeric(12, 2) not null,
  status text not null,
  note text,
  updated_at timestamptz not null,
  paid boolean not null,
  token uuid not null
);

alter table orders replica identity full;

-- The key of the nth row. A benchmark may replace it.
create function order_key(n bigint) returns bigint language sql immutable return n;

-- The same rows for the same numbers, whenever it is called.
create function made_orders(first_row bigint, last_row bigint) returns setof orders
language sql stable as $$
  select order_key(n), (n * 7919 % 100000)::integer, (1 + n % 20)::smallint, 1, (n * 31 % 1000000 / 100.0)::numeric(12, 2), 'placed',
         case when n % 5 > 0 then 'Leave at door ' || md5(n::text) end,
         timestamptz '2025-01-01 00:00:00+00' + n * interval '1.234567 seconds', n % 2 = 0, md5(n::text)::uuid
  from generate_series(first_row, last_row) n
$$;

create function amend_order(target bigint, moment timestamptz) returns void
language plpgsql as $$
begin
  update orders
  set revision = revision + 1,
      amount = case when random() < 0.5 then amount + 1.25 else amount end,
      status = (array['placed', 'packed', 'shipped'])[1 + floor(random() * 3)],
      note = case when random() < 0.9 then note end,
      updated_at = moment,
      paid = paid or random() < 0.5
  where id = target;
end $$;
