-- Writes inserts and updates in about the given shares, and otherwise deletes. Only the oldest row
-- is ever deleted, so the live rows' numbers are one range and every statement changes exactly one
-- row. The last change is an insert: whoever has that row has the whole backlog.
create procedure write_backlog(
  changes integer,
  transaction_rows integer,
  insert_share double precision,
  update_share double precision,
  seconds_apart double precision,
  seed double precision,
  inout inserts integer default 0,
  inout updates integer default 0,
  inout deletes integer default 0,
  inout before_last_commit bigint default 0)
language plpgsql as $$
declare
  started constant timestamptz := clock_timestamp();
  draw double precision;
begin
  perform setseed(seed);
  for change in 1..changes loop
    draw := random();
    if draw < insert_share or inserts = deletes or change = changes then
      inserts := inserts + 1;
      insert into orders select * from made_orders(inserts, inserts);
    elsif draw < insert_share + update_share then
      updates := updates + 1;
      perform amend_order(
        order_key(deletes + 1 + floor(random() * (inserts - deletes))::bigint),
        timestamptz '2025-01-01 00:00:00+00' + change * interval '1.234567 seconds');
    else
      deletes := deletes + 1;
      delete from orders where id = order_key(deletes);
    end if;
    if change = changes then
      before_last_commit := pg_current_wal_insert_lsn() - '0/0';
    end if;
    if change % transaction_rows = 0 then
      commit;
      if seconds_apart > 0 then
        perform pg_sleep_until(started + change * seconds_apart * interval '1 second');
      end if;
    end if;
  end loop;
end $$;
