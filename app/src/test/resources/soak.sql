create table account (id integer primary key, balance integer not null, note varchar(40));
create table tally (n integer);
-- Rows are only ever added here, so a transaction that goes missing cannot cancel out.
create table receipt (id bigint generated always as identity primary key);

create schema soak;

-- Some of its values cannot be put out, so the server cannot send their rows.
create type soak.faulty;
create function soak.faulty_in(cstring) returns soak.faulty language internal immutable strict as 'int8in';
create function soak.faulty_out(soak.faulty) returns cstring language internal stable strict as 'timestamp_out';
create type soak.faulty (input = soak.faulty_in, output = soak.faulty_out, like = bigint);
create table junk (id bigint generated always as identity primary key, xid xid8 default pg_current_xact_id(), deep json, odd soak.faulty);

-- The other tables' rows on either side must be captured. The value would fail a dump, so it goes again.
create procedure soak.write_junk(is_sendable boolean) language plpgsql set max_stack_depth = '6MB' as $$
begin
  insert into receipt default values;
  if is_sendable then
    insert into junk (deep) values ((repeat('[', 25000) || repeat(']', 25000))::json);
  else
    insert into junk (odd) values ('-9000000000000000000');
    update junk set odd = '0' where xid = pg_current_xact_id();
  end if;
  insert into receipt default values;
end $$;

create sequence soak.migrations;
create sequence soak.failures minvalue -1000000000 increment -1 start -1;

create procedure soak.write(choice integer) language plpgsql as $$
declare
  extra name;
begin
  insert into receipt default values;
  insert into account values (choice % 200, 0, md5(choice::text))
  on conflict (id) do update set balance = account.balance + 1;
  case choice / 200 % 10
    when 0 then delete from account where id = choice % 199;
    when 1 then
      delete from account where id = 1000 + choice % 197;
      update account set id = 1000 + id where id = choice % 197;
    when 2 then
      insert into tally values (choice % 5), (choice % 5);
      insert into junk (deep) values ('[]');
    when 3 then delete from tally where n = choice % 5;
    when 4 then insert into receipt select from generate_series(1, case when choice % 40 = 0 then 2000 else 10 end);
    when 5 then rollback;
    when 6 then
      begin
        update account set balance = -1 where id = choice % 200;
        raise division_by_zero;
      exception when division_by_zero then
        null;
      end;
    else
      for extra in select attname from pg_attribute where attrelid = 'account'::regclass and attname like 'extra%' loop
        execute format('update account set %I = $1 where id = $1 %% 200', extra) using choice;
      end loop;
  end case;
  perform pg_sleep(0.025);
end $$;

-- A column is emptied before it goes, so a row's image never changes without a change row.
create procedure soak.migrate() language plpgsql as $$
declare
  step constant integer := nextval('soak.migrations');
  extra name;
begin
  lock table account;
  for extra in select attname from pg_attribute where attrelid = 'account'::regclass and attname like 'extra%' loop
    execute format('update account set %I = null where %1$I is not null', extra);
    execute format('alter table account drop %I', extra);
  end loop;
  execute format('alter table account add extra%s integer', step);
  if step % 10 = 2 then
    execute format('alter table account alter note type varchar(%s)', 40 + step);
  end if;
end $$;

create function soak.fail() returns trigger language plpgsql as $$
begin
  if nextval('soak.failures') >= 0 then
    raise disk_full;
  end if;
  return null;
end $$;

-- The replay: +1 for each new image and -1 for each old one, read once and before cleanup takes it.
create table soak.ledger (source text, image jsonb, weight integer);
-- The transactions that were a break, each with its table and kind.
create table soak.breaks (source text, kind text, xid xid8);
create table soak.cursor as select null::bytea as read_to;

create function soak.image(whole jsonb) returns jsonb
return (select jsonb_object_agg(key, value) from jsonb_each(jsonb_strip_nulls(whole)) where key !~ '^__');

create procedure soak.replay() language plpgsql as $$
declare
  after constant bytea := (select read_to from soak.cursor for update);
  newest constant bytea := sys.fn_cdc_get_max_lsn();
  source text;
begin
  -- Keeps capture from adding a column between the planning of a query function and its read.
  lock table cdc.public_account_ct in access share mode;
  foreach source in array '{account,tally,receipt}'::text[] loop
    execute format(
      $sql$insert into soak.ledger
           select %L, soak.image(to_jsonb(change)), case when __$operation in (2, 4) then 1 else -1 end
           from cdc.fn_cdc_get_all_changes_public_%1$s($1, $2, 'all update old') change$sql$, source)
    using coalesce(sys.fn_cdc_increment_lsn(after), sys.fn_cdc_get_min_lsn('public_' || source)), newest;
  end loop;
  insert into soak.ledger
  select 'junk', to_jsonb(id), 1 from cdc.public_junk_ct where __$start_lsn > coalesce(after, '') and __$start_lsn <= newest;
  insert into soak.breaks
  select capture_instance, kind, xid
  from cdc.breaks
  join cdc_internal.transactions using (start_lsn)
  where start_lsn > coalesce(after, '') and start_lsn <= newest;
  update soak.cursor set read_to = newest;
end $$;

-- When the latest undo began. Cleanup leaves what that needs.
create table soak.pin as select now() as since;

create procedure soak.clean_up() language plpgsql as $$
declare
  mark constant bytea := (
    select sys.fn_cdc_map_time_to_lsn('largest less than', least(sys.fn_cdc_map_lsn_to_time(read_to), since))
    from soak.cursor, soak.pin
    where read_to is not null);
  source text;
  target integer;
begin
  foreach source in array '{account,tally,receipt,junk}'::text[] loop
    continue when mark < sys.fn_cdc_get_min_lsn('public_' || source);
    call sys.sp_cdc_cleanup_change_table('public_' || source, mark, 500);
  end loop;
  -- So that the faults strike while segments are added and dropped.
  for target in select instance_id from cdc_internal.marks loop
    perform cdc_internal.add_segment(target) where (select count(*) from cdc_internal.segments_of(target)) < 6;
    commit;
  end loop;
end $$;

create view soak.verdict as
select coalesce(sum(-surplus) filter (where surplus < 0), 0) as lost,
       coalesce(sum(surplus) filter (where surplus > 0), 0) as repeated
from (
  select sum(weight) as surplus
  from (table soak.ledger
        union all select 'account', soak.image(to_jsonb(account)), -1 from account
        union all select 'tally', soak.image(to_jsonb(tally)), -1 from tally
        union all select 'receipt', soak.image(to_jsonb(receipt)), -1 from receipt
        union all select 'junk', to_jsonb(id), -1 from junk where odd is null) images
  group by source, image
) surpluses;

-- The breaks that no value called for, and the values that made none.
create view soak.wrong_breaks as
select *
from soak.breaks
full join (select 'public_junk' as source, case when odd is null then 'value' else 'row' end as kind, xid, id
           from junk where odd is not null or length(deep::text) > 2) due using (source, kind, xid)
where breaks.xid is null or id is null;
