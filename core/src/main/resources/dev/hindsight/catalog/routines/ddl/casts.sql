-- Tells a change of type that kept every value from any other. That takes two things: the statement
-- did nothing but cast the column, and the new type holds all values of the old one.

-- Whether a cast between two stored types never fails, loses nothing and obeys no setting.
create or replace function cdc_internal.is_widening(old_type text, new_type text) returns boolean
language sql immutable set search_path = pg_catalog, pg_temp as $$
  with types as (
    select part[1] as name, part[2]::integer as size, coalesce(part[3]::integer, 0) as scale, part[4] as brackets, side
    from unnest(array[old_type, new_type]) with ordinality given(type, side),
         regexp_match(type, '^([a-z ]+)(?:\((\d+)(?:,(-?\d+))?\))?(\[\]|)$') part
  ), sized as (
    -- How many digits a number can have before its point.
    select *, case name when 'smallint' then 5 when 'integer' then 10 when 'bigint' then 19 when 'numeric' then size - scale end as digits,
           name in ('smallint', 'integer', 'bigint') as is_whole, name in ('text', 'character varying') as is_string
    from types
  )
  select old_type = new_type or cdc_internal.is_roomier(old_type, new_type) or exists (
    select from sized old, sized new
    where (old.side, new.side) = (1, 2) and old.brackets = new.brackets and case
      when new.is_whole then old.is_whole and old.digits <= new.digits
      when new.name = 'numeric' then (old.is_whole or old.name = 'numeric')
        and (new.size is null or old.digits <= new.digits and old.scale <= new.scale)
      when new.name = 'real' then old.name = 'smallint'
      when new.name = 'double precision' then old.name in ('smallint', 'integer', 'real')
      when new.is_string and new.size is null then old.is_string or old.is_whole or old.name in ('numeric', 'uuid')
      when new.is_string then
        new.size >= case when old.is_string then old.size when old.is_whole then old.digits + 1 when old.name = 'uuid' then 36 end
      end)
$$;

-- The same for the types that a column had in its table. Many types are stored as text, but of those
-- only an enum is sure to be cast to that very text. A superuser can define other casts.
create or replace function cdc_internal.is_lossless(old cdc_internal.field, new cdc_internal.field) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select cdc_internal.is_widening(old.stored_type, new.stored_type) and not old.is_generated and not new.is_generated
     and (old.source_type = new.source_type and old.source_typmod = new.source_typmod and old.layouts = new.layouts
          or cdc_internal.is_plain_type(later.base)
             and (cdc_internal.is_plain_type(earlier.base) or exists (select from pg_type where oid = earlier.base and typtype = 'e')))
     and not exists (select from pg_cast
                     where oid >= 16384 and castsource in (select oid from cdc_internal.type_parts(old.source_type))
                       and casttarget in (select oid from cdc_internal.type_parts(new.source_type)))
  from cdc_internal.strip_domains(old.source_type, -1) earlier, cdc_internal.strip_domains(new.source_type, -1) later
$$;

-- Whether a name, as a statement spells it, is a reference to the column. Unquoted, "user" is not.
create or replace function cdc_internal.spells_column(word text, column_name name) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select word = '"' || replace(column_name, '"', '""') || '"'
      or lower(word collate "C") = column_name::text
         and not exists (select from pg_get_keywords() keyword where keyword.word = column_name::text and catcode in ('R', 'T'))
$$;

-- Whether the type in a USING clause is the one that the column is given: it is spelled alike, or is a
-- built-in name of that type which no user's type can have hidden.
create or replace function cdc_internal.spells_type(used text, declared text, new_type oid) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select used = declared
      or strpos(used, '"') = 0 and replace(word, ' ', '') = replace(lower(declared collate "C"), ' ', '')
      or case when word = any('{int,int4,integer,int8,bigint,numeric,decimal,float8,text,varchar}')
              then to_regtype(word) = (cdc_internal.strip_domains(new_type, -1)).base
                   and not exists (select from pg_type where typname = word::name and oid >= 16384)
              else false end
  from lower(used collate "C") word
$$;

-- Whether the text, which follows a column's name and has no comments, is the whole of a clause that only casts it:
--   TYPE t [COLLATE c] [USING n | n::t | CAST(n AS t)], where n and the expression may be in brackets.
create or replace function cdc_internal.is_cast_clause(clause text, column_name name, new_type oid) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  word constant text := '(?:"(?:[^"\n]|"")+"|(?:[a-z_]|[^[:ascii:]])(?:[a-z0-9_]|[^[:ascii:]])*)';
  qualified constant text := format('%s(?:\.%1$s)?', word);
  type constant text := qualified || '(?:\s+varying|\s+precision)?(?:\s*\(\s*\d+\s*(?:,\s*\d+\s*)?\))?(?:\s*\[\])*';
  expression constant text := format(
    '(?:(?:%1$s|\(\s*%1$s\s*\))(?:\s*::\s*%2$s)?|cast\s*\(\s*%1$s\s+as\s+%2$s\s*\))', word, type);
  -- In a routine's context, a statement ends with a double quote and a line break.
  parts constant text[] := regexp_match(clause collate "C", format(
    '^"?\s*(?:set\s+data\s+)?type\s+(%s)(?:\s+collate\s+%s)?(?:\s+using\M\s*(%s|\(\s*%3$s\s*\)))?\s*(?:[,;]|$|"\n)',
    type, qualified, expression), 'i');
  used constant text[] := regexp_match(parts[2] collate "C", format(
    '^[(\s]*(?:cast\s*\(\s*)?(%s)(?:[\s)]*(?:::|\sas\s)\s*(%s))?[\s)]*$', word, type), 'i');
begin
  return parts is not null and (parts[2] is null or coalesce(
    cdc_internal.spells_column(used[1], column_name) and (used[2] is null or cdc_internal.spells_type(used[2], parts[1], new_type)),
    false));
end $$;

-- True only if the text casts the column and does nothing else to its values. The text is not parsed,
-- so every place that could recompute a column of this name has to be such a clause: also in
-- another statement, a string or a comment. Then the one that is running is among them.
create or replace function cdc_internal.only_casts(statement text, column_name name, new_type oid) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  reach constant integer := 1000;
  pattern constant text := format('[^a-z0-9_](%s)%s', cdc_internal.name_pattern(column_name), cdc_internal.recomputing_pattern());
  place integer := 1;
  clause text;
  is_cast boolean := false;
begin
  -- A name can hide behind escapes, be cut short, or be folded by the locale of a one-byte encoding.
  if statement is null or length(statement) > 1000000 or statement collate "C" ~* 'u&"' or octet_length(column_name::text) >= 60
    or column_name::text !~ '^[[:ascii:]]*$' and getdatabaseencoding() <> 'UTF8'
  then
    return false;
  end if;
  loop
    place := regexp_instr(statement collate "C", pattern, place, 1, 0, 'i', 1);
    exit when place = 0;
    clause := substr(statement, place + length(replace(column_name, '"', '""')), reach);
    clause := regexp_replace(clause || case when length(clause) = reach then E'\n!' else '' end,
                             '--[^\n\r]*|/\*(?:[^*/]|\*(?!/)|/(?!\*))*\*/', ' ', 'g');
    -- It was only followed by a comment.
    continue when clause collate "C" ~* '^"?\s*([,;)]|(?!type\M|set\M)[a-z])';
    is_cast := cdc_internal.is_cast_clause(clause, column_name, new_type);
    exit when not is_cast;
  end loop;
  return is_cast;
end $$;

-- Whether the running statement took a column from one field to the other, and kept all of its values.
create or replace function cdc_internal.keeps_values(shape cdc_internal.shapes, old cdc_internal.field, new cdc_internal.field)
returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(bool_and(is_understood) and cdc_internal.is_lossless(old, new), false)
  from cdc_internal.rewrites
  where leaf = any(shape.leaves || shape.source) and column_name = new.source_name
$$;
