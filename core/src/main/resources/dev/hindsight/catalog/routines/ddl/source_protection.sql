create or replace view cdc_internal.truncate_guards as
select oid as trigger_id, tgrelid::regclass as leaf, tgname as name, tgenabled = 'A' as is_armed
from pg_catalog.pg_trigger
where tgfoid = 'cdc_internal.refuse_truncate()'::regprocedure;

-- Makes the tables log whole old rows and save them before a TRUNCATE, and refuses DDL that undid either.
create or replace function cdc_internal.protect(leaves regclass[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  target record;
  is_done boolean;
begin
  for target in
    select pg_class.oid::regclass as leaf, relreplident, protected.leaf is null as is_new, protected.is_pending, guard.name as guard,
           guard.is_armed
    from pg_class
    left join cdc_internal.protected on protected.leaf = pg_class.oid
    left join cdc_internal.truncate_guards guard on guard.leaf = pg_class.oid
    where pg_class.oid = any(leaves::oid[])
      and (protected.is_pending is not false or relreplident <> 'f' or guard.is_armed is not true)
  loop
    if target.is_new then
      insert into cdc_internal.protected
      select target.leaf, target.relreplident, indexrelid, relname
      from (select) always
      left join pg_index on indrelid = target.leaf and indisreplident
      left join pg_class on pg_class.oid = indexrelid;
    end if;
    if target.is_new or target.is_pending then
      perform cdc_internal.as_owner(target.leaf, format(
        'create or replace trigger hindsight_refuse_truncate before truncate on %s execute function cdc_internal.refuse_truncate()',
        target.leaf))
      where target.guard is null;
    elsif target.relreplident <> 'f' then
      perform cdc_internal.fail(
        'HS203', format('cannot lower the replica identity of %s: capture needs its whole old rows', target.leaf),
        'Leave it FULL, or disable capture of the table first.');
    elsif target.guard is null then
      perform cdc_internal.fail(
        'HS203', format('cannot drop the trigger that guards %s against TRUNCATE', target.leaf),
        'Disabling capture of the table removes it.');
    end if;
    -- DISABLE TRIGGER ALL is common in data loads, so it succeeds and just spares this trigger.
    is_done := case
      when target.is_armed and target.relreplident = 'f' then true
      else cdc_internal.as_owner(target.leaf, format(
        'alter table %s enable always trigger %I%s', target.leaf, coalesce(target.guard, 'hindsight_refuse_truncate'),
        case when target.relreplident <> 'f' then ', replica identity full' end)) end;
    update cdc_internal.protected set is_pending = not is_done where leaf = target.leaf and is_pending = is_done;
  end loop;
end $$;

-- Puts back what protect changed, on those of the tables that no instance captures any more.
create or replace function cdc_internal.release(former_leaves regclass[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  target cdc_internal.protected;
  guard name;
  identity text;
begin
  for target in
    delete from cdc_internal.protected
    where leaf::oid = any(former_leaves::oid[]) and leaf not in (select unnest(leaves) from cdc_internal.heads)
    returning *
  loop
    continue when not exists (select from pg_class where oid = target.leaf);
    perform cdc_internal.lock_as_owner(target.leaf, 'access exclusive');
    for guard in select name from cdc_internal.truncate_guards where leaf = target.leaf loop
      perform cdc_internal.as_owner(target.leaf, format('drop trigger %I on %s', guard, target.leaf));
    end loop;
    continue when target.previous_identity = 'f';

    identity := coalesce(
      (select format('using index %I', relname)
       from pg_index
       join pg_class on pg_class.oid = indexrelid
       where indrelid = target.leaf and (relname = target.previous_index_name or indexrelid = target.previous_index)
         and not exists (select from cdc_internal.key_obstacle(indexrelid))
       order by relname = target.previous_index_name desc
       limit 1),
      case target.previous_identity when 'n' then 'nothing' else 'default' end);
    if exists (
      select from cdc_internal.other_publications(target.leaf)
      where sends_old_rows and (has_row_filter or identity = 'nothing' or identity = 'default' and not exists (
        select from pg_index where indrelid = target.leaf and indisprimary and indimmediate)))
    then
      raise warning '% keeps replica identity full, because another publication may need it', target.leaf;
    else
      perform cdc_internal.as_owner(target.leaf, format('alter table %s replica identity %s', target.leaf, identity));
    end if;
  end loop;
end $$;
