-- A routine's body is parsed under its caller's settings, so one with a backslash in it pins how
-- that is read. Those that derive shapes also pin how a type's name is spelled, as they compare it.
do $$
declare
  target regprocedure;
begin
  for target in
    select oid from pg_proc
    where pronamespace in ('cdc_internal'::regnamespace, 'sys'::regnamespace)
      and proowner = (select nspowner from pg_namespace where oid = pronamespace)
      and proconfig is not null and strpos(prosrc, chr(92)) > 0
  loop
    execute format('alter routine %s set standard_conforming_strings = on', target);
  end loop;
end $$;

alter function cdc_internal.next_shape set quote_all_identifiers = off;

-- These write or read values as text, and must spell them as the capture job does: see database/OutputSettings.java.
do $$
declare
  target text;
begin
  foreach target in array '{save_rows, store_saved, missing_value, literal_value}'::text[] loop
    execute format(
      $alter$alter function cdc_internal.%I set extra_float_digits = 3 set bytea_output = 'hex' set timezone = 'UTC'
             set datestyle = 'ISO, MDY' set intervalstyle = 'postgres' set lc_monetary = 'C'$alter$, target);
  end loop;
end $$;
