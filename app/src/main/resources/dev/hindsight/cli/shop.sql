create table customers (
  id integer generated always as identity primary key,
  name text not null,
  email text not null unique,
  city text not null
);

create table products (
  id integer generated always as identity primary key,
  name text not null,
  category text not null,
  price numeric(8, 2) not null,
  stock integer not null
);

create table orders (
  id integer generated always as identity primary key,
  customer_id integer not null references customers,
  status text not null default 'placed',
  total numeric(10, 2) not null
);

create table order_lines (
  order_id integer references orders on delete cascade,
  line integer,
  product_id integer not null references products,
  quantity integer not null,
  primary key (order_id, line)
);

create table reviews (
  id integer generated always as identity primary key,
  product_id integer not null references products,
  stars integer not null
);

create table coupons (
  code text primary key,
  percent integer not null check (percent between 1 and 50),
  expires date not null
);

create schema shop;

create function shop.any_of(variadic choices text[]) returns text
language sql return choices[1 + floor(random() * cardinality(choices))];

create procedure shop.register() language sql as $$
  insert into customers (name, email, city)
  select 'Customer ' || number, format('customer%s@example.com', number),
         shop.any_of('Lisbon', 'Oslo', 'Osaka', 'Nairobi', 'Toronto', 'Kraków', 'Lima')
  from (select count(*) + 1 from customers) next(number)
$$;

select setseed(0.42);

insert into products (name, category, price, stock)
select shop.any_of('Oak', 'Linen', 'Copper', 'Slate', 'Wool', 'Walnut') || ' '
         || shop.any_of('lamp', 'stool', 'tray', 'shelf', 'basket', 'clock', 'vase'),
       shop.any_of('kitchen', 'garden', 'office', 'living'), floor(8 + random() * 180) + 0.90, 200 + random() * 300
from generate_series(1, 640);

insert into coupons
select upper(season) || percent, percent, current_date + 3 * percent
from unnest('{spring,summer,autumn,winter,welcome}'::text[]) season, generate_series(5, 40, 5) percent;

do $$ begin for n in 1..80 loop call shop.register(); end loop; end $$;

-- One transaction of an ordinary day.
create procedure shop.trade() language plpgsql as $$
declare
  dice constant double precision := random();
  placed integer;
begin
  if dice < 0.5 then
    perform cdc.set_context('checkout');
    insert into orders (customer_id, total) values (1 + floor(random() * 80), 20 + random() * 400) returning id into placed;
    insert into order_lines
    select placed, line, 1 + floor(random() * 640), 1 + floor(random() * 3) from generate_series(1, 1 + (random() * 2)::integer) line;
    update products set stock = stock - quantity from order_lines where order_id = placed and id = product_id;
  elsif dice < 0.85 then
    perform cdc.set_context('warehouse');
    update orders set status = 'shipped' where id = (select min(id) from orders where status = 'placed');
  elsif dice < 0.93 then
    perform cdc.set_context('signup');
    call shop.register();
  else
    perform cdc.set_context('support', jsonb_build_object('ticket', 4000 + floor(random() * 900)));
    delete from orders where id = (select max(id) from orders where status = 'placed');
  end if;
end $$;

-- The buggy release, until it is rolled back: saving a phone number also blanks the city.
create procedure shop.edit_profile(customer integer) language plpgsql as $$
begin
  perform cdc.set_context('profile-v2.8');
  update customers set phone = '555-01' || to_char(customer, 'FM00'), city = '' where id = customer;
end $$;

create procedure shop.open() language plpgsql as $$
begin
  for n in 1..2400 loop
    case n
      when 500 then
        perform cdc.set_context('supplier-import');
        insert into products (name, category, price, stock)
        select 'Outdoor ' || name, 'garden', price + 10, 50 from products where id <= 120;
      when 900 then
        alter table customers add column phone text;
      when 1250 then
        perform cdc.set_context('archiver');
        delete from orders where id <= 45;
      when 1900 then
        -- The mistake: 10% off was meant, and for the garden only.
        perform cdc.set_context('pricing-script', '{"campaign": "garden sale"}');
        update products set price = price * 0.1;
      when 2100 then
        perform cdc.set_context('support', '{"ticket": 4907}');
        update products set price = 49.90 where id in (3, 17);
      when 2250 then
        -- Meant for staging.
        perform cdc.set_context('deploy', '{"migration": "042_drop_coupons"}');
        drop table coupons;
      else
        if n between 1400 and 1700 and n % 5 = 0 then
          call shop.edit_profile(n / 5 % 80 + 1);
        else
          call shop.trade();
        end if;
    end case;
    commit;
  end loop;
end $$;

-- Spreads the commits over the last six hours, in their order and with busier stretches.
create function shop.past_times() returns table (start_lsn bytea, commit_time timestamptz) language plpgsql as $$
#variable_conflict use_column
begin
  return query
  with gaps as (
    select start_lsn, -ln(1 - random()) * (1.4 + sin(row_number() over (order by start_lsn) / 130.0)) as gap
    from cdc.lsn_time_mapping
  )
  select start_lsn, now() - sum(gap) over (order by start_lsn desc) / sum(gap) over () * interval '6 hours' from gaps;
end $$;

create procedure shop.go_on() language plpgsql as $$
begin
  call cdc.acknowledge('warehouse', sys.fn_cdc_get_max_lsn(), 'public_orders');
  call shop.trade();
end $$;
