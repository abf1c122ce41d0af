create or replace function cdc_internal.require_intact_publication() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    'HS204', 'the publication hindsight must stay as Hindsight made it, or changes would go missing',
    'Use "hindsight disable" to take a table out of it, and "hindsight uninstall" to remove it.')
  where not exists (
    select from pg_publication publication
    where pubname = 'hindsight' and pubinsert and pubupdate and pubdelete and pubtruncate and not pubviaroot
      and coalesce(to_jsonb(publication) ->> 'pubgencols', 's') = 's'
      and not exists (select from pg_publication_namespace where pnpubid = publication.oid)
      and array(select case when prqual is null and prattrs is null then prrelid end
                from pg_publication_rel where prpubid = publication.oid order by 1)
        = array(select source::oid from cdc_internal.heads where source is not null
                union select 'cdc_internal.control'::regclass::oid order by 1))
$$;

create or replace function cdc_internal.require_unpublished_history() returns void
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.fail(
    'HS204', format('publication %I would send Hindsight''s history to its subscribers', name),
    'Publish FOR TABLES IN SCHEMA or FOR TABLE, and leave out the schema cdc_internal.')
  from cdc_internal.other_publications('cdc_internal.control'::regclass)
$$;

-- Without this, PostgreSQL 18 fails updates of a captured table that has a stored generated column.
create or replace function cdc_internal.publish_generated_columns() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  note constant bigint := cdc_internal.begin_own_ddl();
begin
  if cdc_internal.logs_generated_columns() then
    alter publication hindsight set (publish_generated_columns = stored);
  end if;
  perform cdc_internal.end_own_ddl(note);
end $$;

select cdc_internal.publish_generated_columns();
