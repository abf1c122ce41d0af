package dev.hindsight.undo;

import java.util.ArrayList;
import java.util.List;

/**
 * Keeps an undo right while the application's triggers write too.
 *
 * <p>All rows are locked and checked first, so whatever differs later is the work of this
 * transaction. If the plan is whole, history's values agree with each other, and they win over what
 * another table's triggers make of them. If it is partial, only the triggers can know a total, and
 * what they wrote first is left. Either way it is reported.
 */
final class Watch {
  /** A visible row whose writer is still in progress is our own. */
  private static final String IS_OURS =
      "case when age(live.xmin) <= 0 then"
          + " pg_xact_status((pg_current_xact_id()::text::bigint - age(live.xmin))::text::xid8) = 'in progress' end";

  private final Scratch scratch;
  private final Sheets sheets;
  private final boolean isWhole;
  private final Activity activity;
  private final Scratch.Table written;
  private final Scratch.Table stamps;
  final Writer writer;
  private boolean hasFired;

  Watch(Scratch scratch, Sheets sheets, boolean isWhole) {
    this.scratch = scratch;
    this.sheets = sheets;
    this.isWhole = isWhole;
    activity = new Activity(scratch);
    written = scratch.create("select null::oid as leaf, null::tid as place where false");
    stamps = scratch.create("select null::bigint as id, null::varbit as cells where false");
    writer = new Writer(scratch, written);
    sheets.all().forEach(sheet -> Writer.lock(sheet, "true", true));
    // A deferred trigger that writes to another of the tables has to get there first, too.
    sheets.all().stream()
        .flatMap(sheet -> sheet.source.triggers().stream())
        .filter(trigger -> trigger.constraint() != null)
        .filter(trigger -> sheets.all().stream().anyMatch(other -> trigger.writes(other.source)))
        .forEach(
            trigger ->
                scratch.session.script("set constraints " + trigger.constraint() + " immediate"));
  }

  void write(List<Batch> batches, String rows) {
    for (var batch : batches) {
      if (hasFired && batch.size() > 0) {
        var some = batch.action().rows + " and " + rows;
        if (batch.action() == Action.INSERT) {
          evictNewChildren(batch.sheet());
          adoptInserted(batch.sheet(), some);
        } else {
          yieldToTriggers(batch, some);
        }
      }
    }
    writer.write(batches, rows);
    hasFired |= batches.stream().anyMatch(batch -> !batch.sheet().source.triggers().isEmpty());
  }

  /**
   * A trigger takes a restored parent for a new one, and may give it children in place of its own.
   */
  private void evictNewChildren(Sheet sheet) {
    for (var reference : sheet.source.references()) {
      var terms = reference.child().terms();
      for (var parent : sheets.moving(reference.parent(), Action.INSERT)) {
        if (reference.child().includes(sheet.source)
            && parent.source.writes(sheet.source)
            && activity.hasOnlyGrown(sheet.source)) {
          scratch.session.update(
              """
              delete from %s live
              where (live.tableoid, live.ctid) in (select leaf, place from (%s) child where %s except table %s) and %s
              """
                  .formatted(
                      sheet.source.from(),
                      terms.query("tableoid as leaf, ctid as place, ", sheet.source.from()),
                      terms.in(
                          "child", parent.wanted(reference.parent().terms(), Action.INSERT.rows)),
                      written,
                      IS_OURS));
        }
      }
    }
  }

  /** A row that a trigger has inserted with the key of one to restore is updated, or else left. */
  private void adoptInserted(Sheet sheet, String rows) {
    if (sheet.source.isKeyless()) {
      return;
    }
    var finder = new Finder(sheet);
    var rest =
        sheet.source.columns(
            column -> isWhole && column.keyPlace() == 0 && !column.isAlwaysIdentity());
    alter(
        sheet,
        """
        select p.id, %s as cells, %s as remaining
        from %s join %s live on %s
        where not exists (select from %s holder where holder.has and %s) and %s
        """
            .formatted(
                sheet.mask.existence(),
                sheet.mask.of(rest),
                finder.rows(rows, rows),
                sheet.source.from(),
                finder.hasKey(column -> "p." + column.before()),
                sheet.table,
                finder.hasKey(column -> "holder." + column.after()),
                IS_OURS),
        Sql.list(sheet.source.identity(), column -> column.after() + " = " + column.before()));
  }

  /** Drops the rows that a trigger has deleted, and the cells that it has written well enough. */
  private void yieldToTriggers(Batch batch, String rows) {
    var sheet = batch.sheet();
    var mask = sheet.mask;
    var finder = new Finder(sheet);
    var compared =
        sheet.compared().stream()
            .filter(column -> batch.action() == Action.UPDATE && column.isLogged())
            .toList();
    alter(
        sheet,
        """
        select id, coalesce(moved, %1$s) as cells, coalesce(changed & ~(moved & accepted), %2$s) as remaining
        from (select id, changed from %3$s where %4$s) plan
        left join (select p.id, p.changed & %5$s as moved, %6$s as accepted from %7$s live join %8$s on %9$s) found using (id)
        where coalesce(moved, %1$s) <> %2$s
        """
            .formatted(
                mask.existence(),
                mask.none(),
                sheet.table,
                rows,
                mask.where(compared, column -> "not " + finder.holds(column)),
                mask.where(
                    compared,
                    column ->
                        isWhole ? column.same(column.live(), "p." + column.before()) : "true"),
                sheet.source.from(),
                finder.rows(rows, rows),
                finder.matches()),
        "had = true");
  }

  /**
   * Notes the {@code cells} of the query's rows, and makes them updates of the {@code remaining}.
   */
  private void alter(Sheet sheet, String query, String assignments) {
    long altered =
        sheet.edit(
            """
            with altered as materialized (%s), noted as (insert into %s select id, cells from altered)
            update %s plan set has = true, changed = remaining, %s from altered where plan.id = altered.id
            """
                .formatted(query, stamps, sheet.table, assignments));
    if (altered > 0) {
      sheet.dropIdle();
    }
  }

  /** To be called after the last write, once deferred triggers have run. */
  List<Outcome.Rewrite> finish() {
    sheets.all().forEach(this::settle);
    var rewrites = new ArrayList<Outcome.Rewrite>();
    for (var sheet : sheets.all()) {
      var differences = scratch.create(new Finder(sheet).differences());
      if (!sheet.source.isKeyless()) {
        Applier.requireNone(
            sheet, "select * from %s where %s".formatted(differences, Mask.hasExistence("cells")));
      }
      scratch.session.update(
          "insert into %s select id, cells from %s".formatted(stamps, differences));
      rewrites.addAll(
          scratch.session.listPlain(
              """
              select name, count(distinct id)
              from %s, (values (0, null), %s) columns(place, name)
              where case when id / %s = %s then get_bit(cells::bit(%s), place) = 1 end
              group by place, name
              order by place desc
              """
                  .formatted(
                      stamps,
                      Sql.list(
                          sheet.source.columns(),
                          column ->
                              "(%s, %s)"
                                  .formatted(column.bit(), scratch.session.literal(column.name()))),
                      Sheet.IDS,
                      sheet.source.instance().id(),
                      sheet.mask.width()),
              row -> new Outcome.Rewrite(sheet.source.name(), row.getString(1), row.getLong(2))));
    }
    rewrites.addAll(activity.outside(sheets));
    return rewrites;
  }

  /**
   * What the undo wrote counts all rows in, so a trigger that added to it afterwards is taken back.
   */
  private void settle(Sheet sheet) {
    if (sheet.source.isKeyless() || sheet.totals().all() == sheet.totals().of(Action.DELETE)) {
      return;
    }
    var settable =
        sheet.source.columns(column -> !column.isAlwaysIdentity() && column.keyPlace() == 0);
    var again =
        sheet.draft(
            """
            select id, lsn, true as had, true as has, cells & %s as changed, %s
            from (%s) differences
            join %s using (id)
            where %s and not exists (select from %s own where own.leaf = differences.leaf and own.place = differences.place)
            """
                .formatted(
                    sheet.mask.of(settable),
                    Sql.list(
                        sheet.source.columns(),
                        column -> "%s, %1$s as %s".formatted(column.before(), column.after())),
                    new Finder(sheet).differences(),
                    sheet.table,
                    sheet.mask.overlaps("cells", settable),
                    written));
    writer.write(List.of(new Batch(again, Action.UPDATE)), "true");
  }
}
