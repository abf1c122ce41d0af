create table accounts (id integer primary key, name text);

-- Small transactions of twenty actors. One in a thousand also updates the first row.
create procedure write_small(transactions integer, size integer) language plpgsql as $$
begin
  for n in 1..transactions loop
    perform cdc.set_context('user' || n % 20);
    insert into events (account, amount, note) select n % 100000, n % 10000, md5(n::text) from generate_series(1, size);
    if n % 1000 = 1 then
      update events set amount = amount + 1 where id = 1;
    end if;
    commit;
  end loop;
end $$;

-- Spreads the commits over two days, which is how a history of this size comes about.
create procedure backdate() language plpgsql as $$
begin
  create temporary table spread on commit drop as
  select *, now() - interval '2 days' * (1 - percent_rank() over (order by start_lsn)) as moved from cdc_internal.transactions;
  update spread set commit_time = moved;
  alter table spread drop moved;
  truncate cdc_internal.transactions;
  insert into cdc_internal.transactions select * from spread order by start_lsn;
end $$;
