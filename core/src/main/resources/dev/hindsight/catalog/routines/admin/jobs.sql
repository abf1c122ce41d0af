create or replace view cdc.cdc_jobs with (security_barrier) as
select job_type, maxtrans, maxscans, continuous, pollinginterval, retention, threshold,
       job_id, format('cdc.%s_%s', current_database(), job_type) as job_name, is_started, changed_at,
       (select oid from pg_catalog.pg_database where datname = current_database()) as database_id
from cdc_internal.jobs
where cdc_internal.require_operator();

-- What the capture job is to do. With nothing to capture it still streams, so the slot advances.
create or replace view cdc_internal.capture_orders as
select coalesce(is_started and continuous, false) or not exists (select from cdc_internal.instances) as streams,
       coalesce(maxtrans, 10000) as maxtrans,
       coalesce(pollinginterval, 0) as pollinginterval,
       case when job_id is null then 'dropped' when not is_started then 'stopped' else 'one-shot' end as reason
from (select) always
left join cdc_internal.jobs on job_type = 'capture';

-- Whether a "hindsight run" is connected, even if its capture job is not streaming.
create or replace function cdc_internal.is_hosted() returns boolean
language sql set search_path = pg_catalog, pg_temp as $$
  select pg_stat_clear_snapshot();
  select exists (select from cdc_internal.slot where active)
      or exists (select from pg_stat_activity where datname = current_database() and application_name = 'hindsight run');
$$;

-- Why nothing reads the slot and what to do about it, or no row if something does.
create or replace view cdc_internal.standstill as
select case when streams then 'no capture job is running'
            when reason = 'one-shot' then 'the capture job is not continuous'
            else 'the capture job was ' || reason end as cause,
       case when streams then 'Start a process that runs Hindsight''s jobs.'
            when reason = 'dropped' then 'Run: call sys.sp_cdc_add_job(''capture'');'
            else 'Run: call sys.sp_cdc_start_job();' end as fix,
       streams as is_wanted,
       case when streams then 'remedy:run_jobs' end as remedy
from cdc_internal.capture_orders
where not streams or not exists (select from cdc_internal.slot where active and not is_foreign);

create or replace function cdc_internal.warn_of_standstill() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  standstill cdc_internal.standstill;
begin
  for standstill in select * from cdc_internal.standstill loop
    raise warning '%, so the replication slot keeps all new WAL on disk', standstill.cause
      using hint = standstill.fix, constraint = coalesce(standstill.remedy, '');
  end loop;
end $$;

create or replace function cdc_internal.job_kind(typed text) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  perform cdc_internal.require_owner();
  perform cdc_internal.require_enabled();
  if not coalesce(cdc_internal.keyword(typed) in ('capture', 'cleanup'), false) then
    perform cdc_internal.fail('22992', format('unknown job_type %L', typed), 'Pass ''capture'' or ''cleanup''.');
  end if;
  return cdc_internal.keyword(typed);
end $$;

create or replace function cdc_internal.require_job(kind text) returns cdc.cdc_jobs
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  job cdc.cdc_jobs;
begin
  select * into job from cdc.cdc_jobs where job_type = kind;
  if not found then
    perform cdc_internal.fail(
      '22997', format('database %I has no %s job', current_database(), kind),
      format('Enabling the first table creates it; or run: call sys.sp_cdc_add_job(%L);', kind));
  end if;
  return job;
end $$;

-- Checks settings as they were passed, where null is "not given".
create or replace function cdc_internal.check_settings(
  kind text, maxtrans integer, maxscans integer, continuous boolean, pollinginterval bigint,
  retention bigint, threshold bigint
) returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(code, problem, fix)
  from (values
    (kind = 'capture' and num_nonnulls(retention, threshold) > 0,
     '22995', 'retention and threshold are not settings of the capture job', 'Pass job_type => ''cleanup''.'),
    (kind = 'cleanup' and num_nonnulls(maxtrans, maxscans, continuous, pollinginterval) > 0,
     '22996', 'the cleanup job has only retention and threshold', 'Pass the others with job_type => ''capture''.'),
    (maxtrans <= 0, '22991', format('maxtrans is %s', maxtrans), 'Pass a number of transactions above 0.'),
    (maxscans <= 0, '22970', format('maxscans is %s', maxscans), 'Pass a number of batches above 0.'),
    (pollinginterval not between 0 and 86399,
     '22990', format('pollinginterval is %s', pollinginterval), 'Pass 0 to 86399 seconds.'),
    (pollinginterval > 0 and not continuous,
     '22999', 'a capture that is not continuous has no pollinginterval', 'Leave it out, or pass 0.'),
    (retention not between 1 and 52594800,
     '22994', format('retention is %s', retention), 'Pass 1 to 52594800 minutes.'),
    (threshold <= 0, '22850', format('threshold is %s', threshold), 'Pass a number of rows above 0.')
  ) checks(applies, code, problem, fix)
  where applies
$$;

-- Adds the job with its defaults, unless it is there. The other kind's settings are 0. Cleanup gets
-- back the retention that it had when the last table was disabled.
create or replace function cdc_internal.create_job(kind text) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  former bigint;
begin
  delete from cdc_internal.standing_retentions where schema_name = '' and kind = 'cleanup' returning minutes into former;
  insert into cdc_internal.jobs (job_type, maxtrans, maxscans, continuous, retention, threshold)
  select *
  from (values ('capture', 10000, 10, true, 0, 0), ('cleanup', 0, 0, false, coalesce(former, 4320), 5000)) defaults(job_type)
  where job_type = kind
  on conflict do nothing;
  return found;
end $$;

create or replace function cdc_internal.set_job(
  kind text, new_maxtrans integer, new_maxscans integer, new_continuous boolean, new_interval bigint,
  new_retention bigint, new_threshold bigint
) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.check_settings(
    kind, new_maxtrans, new_maxscans, new_continuous, case when not new_continuous then 0 else new_interval end,
    new_retention, new_threshold);
  update cdc_internal.jobs
  set maxtrans = coalesce(new_maxtrans, maxtrans),
      maxscans = coalesce(new_maxscans, maxscans),
      continuous = coalesce(new_continuous, new_interval > 0 or continuous, false),
      pollinginterval = case when not new_continuous then 0 else coalesce(new_interval, pollinginterval) end,
      retention = coalesce(new_retention, retention),
      threshold = coalesce(new_threshold, threshold),
      changed_at = clock_timestamp()
  where job_type = kind;
$$;

-- Starts or stops the job, or with null removes it. Starting a one-shot capture job asks for a round.
create or replace function cdc_internal.switch_job(kind text, started boolean) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  delete from cdc_internal.rounds where kind = 'capture';
  delete from cdc_internal.jobs where job_type = kind and started is null;
  update cdc_internal.jobs set is_started = started, changed_at = clock_timestamp() where job_type = kind;
  insert into cdc_internal.rounds (maxtrans, maxscans)
  select maxtrans, maxscans from cdc_internal.jobs where job_type = kind and kind = 'capture' and started and not continuous;
$$;

-- For when nothing is left to capture.
create or replace function cdc_internal.drop_jobs() returns void
language sql set search_path = pg_catalog, pg_temp as $$
  insert into cdc_internal.standing_retentions select '', '', retention from cdc_internal.jobs where job_type = 'cleanup';
  delete from cdc_internal.thinned where lsn is not null;
  select cdc_internal.switch_job('capture', null), cdc_internal.switch_job('cleanup', null);
$$;

create or replace procedure sys.sp_cdc_add_job(
  job_type text,
  start_job boolean default true,
  maxtrans integer default null,
  maxscans integer default null,
  continuous boolean default null,
  pollinginterval bigint default null,
  retention bigint default null,
  threshold bigint default null
)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  kind constant text := cdc_internal.job_kind(job_type);
begin
  perform cdc_internal.check_settings(kind, maxtrans, maxscans, continuous, pollinginterval, retention, threshold);
  if not cdc_internal.create_job(kind) then
    perform cdc_internal.fail(
      '22836', format('database %I already has a %s job', current_database(), kind),
      'Change it with sys.sp_cdc_change_job.');
  end if;
  perform cdc_internal.set_job(kind, maxtrans, maxscans, continuous, pollinginterval, retention, threshold);
  perform cdc_internal.switch_job(kind, start_job is not false);
end $$;

create or replace procedure sys.sp_cdc_change_job(
  job_type text default 'capture',
  maxtrans integer default null,
  maxscans integer default null,
  continuous boolean default null,
  pollinginterval bigint default null,
  retention bigint default null,
  threshold bigint default null
)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  job constant cdc.cdc_jobs := cdc_internal.require_job(cdc_internal.job_kind(job_type));
begin
  perform cdc_internal.set_job(job.job_type, maxtrans, maxscans, continuous, pollinginterval, retention, threshold);
  perform cdc_internal.warn_of_standstill() where not continuous;
end $$;

create or replace procedure sys.sp_cdc_drop_job(job_type text)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  job constant cdc.cdc_jobs := cdc_internal.require_job(cdc_internal.job_kind(job_type));
begin
  perform cdc_internal.switch_job(job.job_type, null);
  perform cdc_internal.warn_of_standstill() where job.job_type = 'capture';
end $$;

-- The cleanup job is always running, and scripts start it to get a pass now, so that is no error.
create or replace procedure sys.sp_cdc_start_job(job_type text default 'capture')
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  job constant cdc.cdc_jobs := cdc_internal.require_job(cdc_internal.job_kind(job_type));
begin
  if job.is_started and job.continuous then
    perform cdc_internal.fail(
      'HS301', 'the capture job is already started',
      'Settings apply without a restart. If nothing is captured, start a process that runs Hindsight''s jobs.', 22022,
      'remedy:run_jobs');
  end if;
  perform cdc_internal.switch_job(job.job_type, true);
  if not cdc_internal.is_hosted() then
    raise warning 'no process hosts the jobs of this database' using hint = 'Start one.', constraint = 'remedy:run_jobs';
  end if;
end $$;

create or replace procedure sys.sp_cdc_stop_job(job_type text default 'capture')
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  job constant cdc.cdc_jobs := cdc_internal.require_job(cdc_internal.job_kind(job_type));
begin
  if not job.is_started then
    perform cdc_internal.fail(
      'HS302', format('the %s job is already stopped', job.job_type),
      format('To start it, run: call sys.sp_cdc_start_job(%L);', job.job_type), 22022);
  end if;
  perform cdc_internal.switch_job(job.job_type, false);
  perform cdc_internal.warn_of_standstill() where job.job_type = 'capture';
end $$;

create or replace function sys.sp_cdc_help_jobs()
returns table (job_id uuid, job_type text, job_name text, maxtrans integer, maxscans integer, continuous boolean,
               pollinginterval bigint, retention bigint, threshold bigint)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.require_owner(), cdc_internal.require_enabled();
  select job_id, job_type, job_name, maxtrans, maxscans, continuous, pollinginterval, retention, threshold
  from cdc.cdc_jobs
  order by job_type;
$$;
