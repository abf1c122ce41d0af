-- Another table for what source.sql does, with the same functions.
create table orders (
  id uuid primary key,
  tenant_id integer not null,
  customer_id uuid not null,
  reference varchar(20) not null,
  status text not null,
  revision integer not null,
  is_gift boolean,
  currency varchar(3) not null,
  amount numeric(14, 2) not null,
  discount numeric(14, 2),
  tax_rate real,
  email text not null,
  phone text,
  street text not null,
  city text not null,
  latitude double precision,
  longitude double precision,
  priority smallint,
  coupon_id bigint,
  details jsonb,
  note text,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  shipped_at timestamptz,
  cancelled_at timestamptz
);

alter table orders replica identity full;

create function order_key(n bigint) returns uuid language sql immutable return lpad(to_hex(n), 32, '0')::uuid;

create function made_orders(first_row bigint, last_row bigint) returns setof orders
language sql stable as $$
  select order_key(n), (n % 40)::integer, md5('customer' || n % 50000)::uuid, ('R-' || n * 7919)::varchar(20), 'placed', 1,
         case when n % 3 = 0 then n % 2 = 0 end, (array['EUR', 'USD', 'JPY'])[1 + n % 3]::varchar(3),
         (n * 31 % 1000000 / 100.0)::numeric(14, 2), (case when n % 7 = 0 then n % 20 end)::numeric(14, 2),
         (case when n % 4 > 0 then 0.19 end)::real, left(md5(n::text), 12) || '@example.com',
         case when n % 2 = 0 then '+1 555 ' || n * 13 % 10000000 end, n % 300 || ' Harbour Street', 'Town ' || n % 900,
         case when n % 5 = 0 then n % 18000 / 200.0::float8 end, case when n % 5 = 0 then n % 36000 / 200.0::float8 end,
         (case when n % 10 = 0 then 1 end)::smallint, case when n % 7 = 0 then n % 1000 end,
         case when n % 10 > 0 then jsonb_build_object(
           'channel', 'web', 'session', md5('session' || n),
           'lines', jsonb_build_array(jsonb_build_object('sku', 'A' || n % 5000, 'quantity', 1 + n % 4))) end,
         case when n % 6 = 0 then 'Leave at door ' || md5(n::text) end, moment, moment, null::timestamptz, null::timestamptz
  from generate_series(first_row, last_row) n,
       lateral (select timestamptz '2025-01-01 00:00:00+00' + n * interval '1.234567 seconds') at(moment)
$$;

create function amend_order(target uuid, moment timestamptz) returns void
language plpgsql as $$
begin
  update orders
  set revision = revision + 1,
      status = (array['placed', 'packed', 'shipped'])[1 + floor(random() * 3)],
      details = case when random() < 0.3 then details || jsonb_build_object('attempt', revision) else details end,
      phone = case when random() < 0.95 then phone end,
      shipped_at = case when random() < 0.4 then moment else shipped_at end,
      updated_at = moment
  where id = target;
end $$;
