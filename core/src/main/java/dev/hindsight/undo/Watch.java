package dev.hindsight.undo;

import java.util.ArrayList;
import java.util.List;

/**
 * Keeps an undo right while the application's triggers write too.
 *
 * <p>All rows are locked and checked first, so whatever differs later is the work of this
 * transaction. What a trigger wrote before the undo got to it is left. What the undo wrote already
 * counts all rows in, so a trigger that adds to it afterwards is taken back. Both are reported.
 */
final class Watch {
  private final Scratch scratch;
  private final Sheets sheets;
  private final Scratch.Table written;
  private final Scratch.Table stamps;
  final Writer writer;
  private boolean hasFired;

  Watch(Scratch scratch, Sheets sheets) {
    this.scratch = scratch;
    this.sheets = sheets;
    written = scratch.create("select null::oid as leaf, null::tid as place where false");
    stamps = scratch.create("select null::bigint as id, null::varbit as cells where false");
    writer = new Writer(scratch, written);
    sheets.all().forEach(sheet -> Writer.lock(sheet, "true", true));
    // A deferred trigger that writes to another of the tables has to get there first, too.
    sheets.all().stream()
        .flatMap(sheet -> sheet.source.triggers().stream())
        .filter(trigger -> trigger.constraint() != null)
        .filter(
            trigger ->
                sheets.all().stream()
                    .anyMatch(other -> trigger.writes(other.source.instance().alias())))
        .forEach(
            trigger ->
                scratch.session.script("set constraints " + trigger.constraint() + " immediate"));
  }

  void write(List<Batch> batches, String rows) {
    if (hasFired) {
      batches.stream()
          .filter(batch -> batch.size() > 0)
          .forEach(batch -> yieldToTriggers(batch, batch.action().rows + " and " + rows));
    }
    writer.write(batches, rows);
    hasFired |= batches.stream().anyMatch(batch -> !batch.sheet().source.triggers().isEmpty());
  }

  private void yieldToTriggers(Batch batch, String rows) {
    var sheet = batch.sheet();
    var mask = sheet.mask;
    if (batch.action() == Action.INSERT && sheet.source.isKeyless()) {
      return;
    }
    long altered =
        sheet.edit(
            """
            with altered as (insert into %s %s returning id as altered_id, cells::bit(%s))
            update %s set had = true, has = true, changed = case when %s then %s else changed & ~cells end
            from altered
            where id = altered_id
            """
                .formatted(
                    stamps,
                    batch.action() == Action.INSERT ? inserted(sheet, rows) : altered(batch, rows),
                    mask.width(),
                    sheet.table,
                    Mask.hasExistence("cells"),
                    mask.none()));
    if (altered > 0) {
      sheet.dropIdle();
    }
  }

  /** Rows that a trigger has deleted, and cells of updates that it has written. */
  private static String altered(Batch batch, String rows) {
    var sheet = batch.sheet();
    var finder = new Finder(sheet);
    var compared =
        batch.action() == Action.UPDATE
            ? sheet.compared().stream().filter(Column::isLogged).toList()
            : List.<Column>of();
    return """
        select id, coalesce(cells, %1$s)
        from (select id from %2$s where %3$s) plan
        left join (select p.id, p.changed & %4$s as cells from %5$s live join %6$s on %7$s) found using (id)
        where coalesce(cells, %1$s) <> %8$s
        """
        .formatted(
            sheet.mask.existence(),
            sheet.table,
            rows,
            sheet.mask.where(compared, column -> "not " + finder.holds(column)),
            sheet.source.from(),
            finder.rows(rows, rows),
            finder.matches(),
            sheet.mask.none());
  }

  /** Rows that a trigger has inserted. A visible row whose writer is in progress is our own. */
  private static String inserted(Sheet sheet, String rows) {
    var finder = new Finder(sheet);
    return """
        select p.id, %s
        from %s join %s live on %s
        where not exists (select from %s holder where holder.has and %s)
          and case when age(live.xmin) <= 0
                   then pg_xact_status((pg_current_xact_id()::text::bigint - age(live.xmin))::text::xid8) = 'in progress' end
        """
        .formatted(
            sheet.mask.existence(),
            finder.rows(rows, rows),
            sheet.source.from(),
            finder.hasKey(column -> "p." + column.before()),
            sheet.table,
            finder.hasKey(column -> "holder." + column.after()));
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
    return rewrites;
  }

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
