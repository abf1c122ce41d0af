-- A caller that may repeat a request gives it a key. The answer is kept with the undo's entry of the
-- journal, so it commits with the writes and goes with the entry.

-- What this user was answered under that key, or null. If another transaction has asked for the same,
-- it waits for that one's end, however long: the caller holds nothing yet that others could need.
create or replace function cdc_internal.await_receipt(key text) returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = 0 as $$
begin
  perform pg_advisory_xact_lock(hashtextextended(format('hindsight receipt %I %s', session_user, key), 0));
  return (select receipt from cdc_internal.undos where db_user = session_user and receipt_key = key);
end $$;

-- Only the transaction that made an entry can add to it.
create or replace function cdc_internal.keep_receipt(entry bigint, key text, answer text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update cdc_internal.undos set receipt_key = key, receipt = answer where undo_id = entry and xid = pg_current_xact_id()
$$;
