package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One drop of a column whose values were saved, and what has become of the column.
 *
 * @param version the first shape without the column
 * @param name its name now, or else when it was last dropped
 * @param stored its name in the change table, quoted
 * @param composite the name of its type, if that has attributes
 * @param root the table that a statement has to alter: its own, or the topmost above it
 * @param undone the first selected commit that dropped it or brought it back, or else this drop's
 * @param isTakenBack whether an undo of the drop stands
 * @param isAddSelected whether the column only came with the selected transactions
 * @param heir the ordinal of a column that has its name now: 0 if there is none, and -1 if that is
 *     not captured or is older than the drop
 */
record ColumnDrop(
    CapturedTable table,
    int version,
    int ordinal,
    String name,
    String quoted,
    String stored,
    String storedType,
    @Nullable String composite,
    String root,
    Lsn droppedAt,
    @Nullable Lsn returnedAt,
    Lsn undone,
    boolean isDropSelected,
    boolean isReturnSelected,
    boolean isTakenBack,
    boolean isAddSelected,
    boolean isLive,
    int heir,
    boolean wasKey,
    boolean isGenerated,
    boolean isRequired,
    boolean hasDefault,
    List<String> losses) {

  private static final String QUERY =
      """
      select instance_id, version, dropped.ordinal, field.source_name, pg_catalog.quote_ident(field.source_name) as quoted,
             pg_catalog.quote_ident(field.name) as stored, field.stored_type, root.identity, dropped_lsn, returned_lsn,
             {isDropSelected} as is_drop_selected, coalesce({isReturnSelected}, false) as is_return_selected,
             coalesce((pg_catalog.array_agg(case when {isDropSelected} then dropped_lsn else returned_lsn end)
                         filter (where {isDropSelected} or {isReturnSelected}) over events)[1], dropped_lsn) as undone_lsn,
             exists (select from cdc_internal.reversals entry join cdc.undos using (start_lsn)
                     where entry.instance_id = dropped.instance_id and reversed_by is null
                       and (dropped_lsn between undone_from and undone_to or dropped_lsn = any(undone))) as is_taken_back,
             coalesce({isAddSelected}, false) as is_add_selected, field.attnum is not null as is_live,
             coalesce((select coalesce((select max(heir.ordinal) from pg_catalog.unnest(fields) heir
                                        where heir.attnum = now.attnum and heir.ordinal > last_ordinal), -1)
                       from pg_catalog.pg_attribute now where attrelid = source and attname = field.source_name), 0) as heir,
             was_key, field.is_generated, traits.*, losses, case when cardinality(field.layouts) > 0 then field.type_name end as composite
      from cdc_internal.column_drops dropped
      join cdc_internal.visible_instances using (instance_id)
      join pg_catalog.unnest(fields) field on field.ordinal = dropped.ordinal and not field.is_superseded
      cross join pg_catalog.pg_identify_object('pg_catalog.pg_class'::regclass, coalesce(pg_catalog.pg_partition_root(source), source), 0) root
      cross join cdc_internal.added_at(instance_id, dropped.ordinal) added_lsn
      cross join lateral (
        select count(*) filter (where kind = 'not null' and stage < 50) > 0 as is_required, count(*) filter (where kind = 'default') > 0 as has_default
        from pg_catalog.unnest(pieces) where detail ->> 'partition' is null) traits
      where coalesce(returned_lsn, dropped_lsn) >= {first} and source is not null
      window events as (partition by instance_id, dropped.ordinal order by version)
      order by instance_id, version, dropped.ordinal
      """;

  /** Those from the first selected transaction on, oldest first, in tables that exist. */
  static List<ColumnDrop> since(Session session, Commits commits, List<CapturedTable> tables) {
    return session.listPlain(
        Template.of(QUERY)
            .with("isDropSelected", commits.contains("dropped_lsn"))
            .with("isReturnSelected", commits.contains("returned_lsn"))
            .with("isAddSelected", commits.contains("added_lsn"))
            .with("first", commits.first().literal())
            .fill(),
        row -> {
          int instance = row.getInt("instance_id");
          var returned = row.getBytes("returned_lsn");
          return new ColumnDrop(
              tables.stream()
                  .filter(table -> table.instance().id() == instance)
                  .findFirst()
                  .orElseThrow(),
              row.getInt("version"),
              row.getInt("ordinal"),
              row.getString("source_name"),
              row.getString("quoted"),
              row.getString("stored"),
              row.getString("stored_type"),
              row.getString("composite"),
              row.getString("identity"),
              Lsn.of(row.getBytes("dropped_lsn")),
              returned == null ? null : Lsn.of(returned),
              Lsn.of(row.getBytes("undone_lsn")),
              row.getBoolean("is_drop_selected"),
              row.getBoolean("is_return_selected"),
              row.getBoolean("is_taken_back"),
              row.getBoolean("is_add_selected"),
              row.getBoolean("is_live"),
              row.getInt("heir"),
              row.getBoolean("was_key"),
              row.getBoolean("is_generated"),
              row.getBoolean("is_required"),
              row.getBoolean("has_default"),
              Sql.strings(row, "losses"));
        });
  }

  int instance() {
    return table.instance().id();
  }

  /** For people. */
  String label() {
    return "column %s of %s".formatted(quoted, table.name());
  }

  /** The condition that a row of the change table has its bit set. */
  static String isChanged(int ordinal) {
    return "sys.fn_cdc_is_bit_set(%s, \"__$update_mask\")".formatted(ordinal);
  }

  /** Whether the selected transactions changed more in the table than these columns of it. */
  static boolean hasOtherChanges(Session session, Commits commits, List<ColumnDrop> drops) {
    var keys = drops.stream().filter(ColumnDrop::wasKey).toList();
    return session.test(
        Template.of(
                """
                select exists (
                  select from {changes}
                  where {isSelected} and case
                    when "__$operation" in (1, 2) then "__$start_lsn" <> all (array[{keyDrops}]::bytea[])
                    else pg_catalog.bit_count("__$update_mask") > {ownBits} end)
                """)
            .with("changes", drops.get(0).table().instance().changeTable())
            .with("isSelected", commits.contains("\"__$start_lsn\""))
            .with("keyDrops", Sql.list(keys, drop -> drop.droppedAt().literal()))
            .with(
                "ownBits",
                String.join(
                    " + ",
                    drops.stream().map(drop -> isChanged(drop.ordinal()) + "::integer").toList()))
            .fill());
  }

  void requireNoWiderReading(Session session) {
    session.execute(
        "select cdc_internal.require_no_wider_column(?, ?, ?)", instance(), version, ordinal);
  }

  /** As {@code cdc_internal.column_state} has it. */
  boolean is(Session session, String state) {
    return session.test("select cdc_internal.column_state(?, ?) = ?", instance(), ordinal, state);
  }
}
