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

-- The same rows for the same ids, whenever it is called.
create function made_orders(first_id bigint, last_id bigint) returns setof orders
language sql stable as $$
  select id, (id * 7919 % 100000)::integer, (1 + id % 20)::smallint, 1, (id * 31 % 1000000 / 100.0)::numeric(12, 2), 'placed',
         case when id % 5 > 0 then 'Leave at door ' || md5(id::text) end,
         timestamptz '2025-01-01 00:00:00+00' + id * interval '1.234567 seconds', id % 2 = 0, md5(id::text)::uuid
  from generate_series(first_id, last_id) id
$$;

-- Writes about 60% inserts, 30% updates and 10% deletes. Only the oldest row is ever deleted, so
-- the live ids are one range and every statement changes exactly one row. The last change is an
-- insert: whoever has the row whose id is the number of inserts has the whole backlog.
create procedure write_backlog(
  changes integer,
  transaction_rows integer,
  seed double precision,
  inout inserts integer default 0,
  inout updates integer default 0,
  inout deletes integer default 0)
language plpgsql as $$
declare
  draw double precision;
  target bigint;
  moment timestamptz;
begin
  perform setseed(seed);
  for change in 1..changes loop
    draw := random();
    moment := timestamptz '2025-01-01 00:00:00+00' + change * interval '1.234567 seconds';
    if draw < 0.6 or inserts = deletes or change = changes then
      inserts := inserts + 1;
      insert into orders
      values (
        inserts,
        random() * 100000,
        1 + random() * 20,
        1,
        random() * 10000,
        'placed',
        case when random() < 0.8 then 'Leave at door ' || md5(random()::text) end,
        moment,
        random() < 0.5,
        md5(random()::text)::uuid);
    elsif draw < 0.9 then
      updates := updates + 1;
      target := deletes + 1 + floor(random() * (inserts - deletes));
      update orders
      set revision = revision + 1,
          amount = case when random() < 0.5 then amount + 1.25 else amount end,
          status = (array['placed', 'packed', 'shipped'])[1 + floor(random() * 3)],
          note = case when random() < 0.9 then note end,
          updated_at = moment,
          paid = paid or random() < 0.5
      where id = target;
    else
      deletes := deletes + 1;
      delete from orders
      where id = deletes;
    end if;
    if change % transaction_rows = 0 then
      commit;
    end if;
  end loop;
end $$;
