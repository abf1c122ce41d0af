-- The role is shared by the databases of a server. It owns nothing and cannot log in.
do $$
begin
  if to_regrole('hindsight_service') is null then
    create role hindsight_service nologin;
  end if;
exception when duplicate_object or unique_violation then
  null;
end $$;

select cdc_internal.revoke_all('schema', nspname, nspacl, nspowner)
from pg_namespace
where nspname in ('cdc', 'sys', 'cdc_internal', 'cdc_history');

select cdc_internal.make_private(oid)
from pg_class
where relnamespace = 'cdc_internal'::regnamespace and relkind in ('r', 'v', 'S');

select cdc_internal.revoke_all('routine', oid::regprocedure::text, proacl, proowner)
from pg_proc
where pronamespace = 'cdc_internal'::regnamespace and prosecdef;

-- A routine with the caller's rights can do nothing that the caller cannot.
do $$
declare
  target text;
begin
  for target in
    select oid::regprocedure from pg_proc
    where pronamespace in ('cdc_internal'::regnamespace, 'sys'::regnamespace) and not prosecdef
      and proowner = (select nspowner from pg_namespace where oid = pronamespace)
  loop
    execute format('grant execute on routine %s to public', target);
  end loop;
  for target in select identity from cdc_internal.public_views() identity loop
    perform cdc_internal.make_private(target::regclass);
    execute format('grant select on %s to public', target);
  end loop;
end $$;

grant usage on schema cdc, sys to public;
-- Where hindsight_service is missing, pg_restore loses all the privileges of each object that names
-- it, which leaves a routine open to everyone. Naming it here keeps their schema closed in that case.
grant usage on schema cdc_internal to public, hindsight_service;
-- Readers go through the gated views. See admin/backups.sql for what the owner may select here.
grant usage on schema cdc_history to pg_database_owner, hindsight_service;

grant select on
  cdc_internal.installation, cdc_internal.progress, cdc_internal.slot, cdc_internal.visible_instances,
  cdc_internal.standstill, cdc_internal.commits, cdc_internal.events, cdc_internal.lineage_of_log,
  cdc_internal.visible_activity, cdc_internal.recent_activity, cdc_internal.activity_mark, cdc_internal.reversals,
  cdc_internal.jumps, cdc_internal.undated, cdc_internal.lapses, cdc_internal.bounded_breaks
to public;

grant execute on routine
  cdc.record_users, cdc.create_consumer, cdc.unread, cdc.acknowledge, cdc.drop_consumer, cdc.set_consumer_ceiling,
  cdc_internal.find_consumer, cdc_internal.add_position, cdc_internal.consumed
to public;

grant execute on function cdc_internal.await_receipt, cdc_internal.keep_receipt to public;

grant select on cdc_internal.rounds, cdc_internal.capture_orders to pg_database_owner, hindsight_service;

grant execute on function
  cdc_internal.terms_of_reading, cdc.set_context, cdc_internal.key_at, cdc_internal.net_key, cdc_internal.heartbeat,
  cdc_internal.lag, cdc_internal.sign_changes, cdc_internal.record_undo, cdc_internal.added_at, cdc_internal.columns_at,
  cdc_internal.partitioning_of, cdc_internal.refuse_truncate, cdc.is_forgotten
to public;

grant execute on function
  cdc_internal.lock_catalog, cdc_internal.open_epoch, cdc_internal.close_epoch, cdc_internal.drop_slot,
  cdc_internal.orphan, cdc_internal.enable_table, cdc_internal.require_unused, cdc_internal.disable_instance,
  cdc_internal.create_job, cdc_internal.set_job, cdc_internal.switch_job, cdc_internal.request_round,
  cdc_internal.set_recording, cdc_internal.note_outage, cdc_internal.prepare_to_resume, cdc_internal.bridge_gap,
  cdc_internal.set_ceiling, cdc_internal.last_change, cdc_internal.plan_erasure, cdc_internal.finish_erasure,
  cdc_internal.key_since, cdc_internal.check_backups
to pg_database_owner;

grant execute on function
  cdc_internal.finish_round, cdc_internal.raise_marks, cdc_internal.expire, cdc_internal.delete_expired,
  cdc_internal.record_error, cdc_internal.summarize_activity
to pg_database_owner, hindsight_service;

grant execute on function cdc_internal.findings to pg_database_owner, hindsight_service, pg_monitor;

grant execute on function
  cdc_internal.open_capture, cdc_internal.routes, cdc_internal.advance_position, cdc_internal.adopt_shape,
  cdc_internal.drop_needless_breaks, cdc_internal.record_break, cdc_internal.record_scan, cdc_internal.note_empty_scan,
  cdc_internal.date_ddl, cdc_internal.date_undo, cdc_internal.notice_detaching,
  cdc_internal.notice_unseen_ddl, cdc_internal.usurped_fields, cdc_internal.instances_above,
  cdc_internal.record_jump, cdc_internal.note_silence,
  cdc_internal.local_commit_times, cdc_internal.record_undated, cdc_internal.narrow_undated,
  cdc_internal.open_staging, cdc_internal.store_staged, cdc_internal.date_erasure
to hindsight_service;

grant insert on cdc_internal.transactions to hindsight_service;

grant select on cdc_internal.postponed, cdc_internal.unstored, cdc_internal.waits to public;

grant execute on function cdc_internal.postponed_from, cdc_internal.obstacle_to_storing, cdc_internal.capture_waits to public;

grant execute on function
  cdc_internal.postponed_instances, cdc_internal.resume_postponed, cdc_internal.record_lost_change,
  cdc_internal.usable_spares
to hindsight_service;

grant execute on function cdc_internal.mend_spares to pg_database_owner;

grant insert on cdc_internal.staged to hindsight_service;

-- For the role that runs a migration, when it does the installer's chores.
grant execute on function cdc_internal.begin_chores, cdc_internal.finish_chores to public;

grant select on cdc_internal.visible_fills to public;
grant execute on function cdc_internal.has_kept_key, cdc_internal.key_lapses to public;

grant select on cdc_internal.event_triggers to public;
grant execute on function cdc_internal.blind_spots to public;
grant execute on function cdc_internal.try_to_drop_slot_as_installer to pg_database_owner;

grant execute on function cdc.wait_for_capture, cdc.log, cdc.row_history to public;
grant select on cdc_internal.stored_heartbeat, cdc_internal.changed_until to public;
grant execute on function cdc_internal.plan_bulk_load, cdc_internal.begin_bulk_load, cdc_internal.end_bulk_load
to hindsight_service;
grant execute on function cdc_internal.note_heartbeat to hindsight_service;

grant select on cdc_internal.bell to public;
grant execute on function cdc_internal.ring_bell to hindsight_service;
grant execute on function
  cdc.wait_for_changes(text, interval), cdc.wait_for_changes(text, double precision), cdc.wait_for_changes(text, text),
  cdc_internal.unread_instances, cdc_internal.pass_quiet, cdc_internal.lock_position
to public;

grant execute on function cdc_internal.shape_versions, cdc_internal.unseen_commits to public;

grant execute on routine cdc.set_recycle_bin, cdc_internal.has_own_saves to public;
grant select on cdc_internal.saved_deletes to public;
grant execute on function cdc_internal.configure_bin to pg_database_owner;
grant execute on function cdc_internal.store_saved, cdc_internal.close_saves, cdc_internal.sweep_saves to hindsight_service;

grant select on cdc_internal.dropped_tables, cdc_internal.dropped_references, cdc_internal.visible_generations to public;
grant execute on function
  cdc_internal.dropping_xid, cdc_internal.begin_return, cdc_internal.continue_capture, cdc_internal.unreturned,
  cdc_internal.has_kept, cdc_internal.absent_since
to public;

grant select on cdc_internal.column_drops to public;
grant execute on function cdc_internal.column_state to public;

grant execute on routine cdc.enable_schema, cdc.disable_schema, cdc_internal.setbacks, cdc_internal.is_new_reader,
  cdc_internal.is_whole
to public;
grant execute on function
  cdc_internal.set_rule, cdc_internal.enable_by_rule, cdc_internal.end_rule, cdc_internal.confirm_by_name
to pg_database_owner;
grant execute on function cdc_internal.set_key, cdc_internal.tell_keys to pg_database_owner;
grant execute on function cdc_internal.tend_rules to hindsight_service;

grant execute on function cdc_internal.version_links to public;
grant execute on function cdc_internal.account_for_undo, cdc_internal.disabled_count to public;

grant select on cdc_internal.instance_retentions to public;
grant execute on routine
  cdc.set_retention(text, text, interval), cdc.set_schema_retention(text, interval),
  cdc.set_retention(text, text, text), cdc.set_schema_retention(text, text),
  cdc_internal.rule_retention, cdc_internal.thinned_until,
  cdc_internal.has_expired, cdc_internal.thinned_between
to public;
grant execute on function cdc_internal.change_retention to pg_database_owner;
grant execute on function cdc_internal.thin_out, cdc_internal.tend_segments, cdc_internal.awaiting_drop
to pg_database_owner, hindsight_service;
