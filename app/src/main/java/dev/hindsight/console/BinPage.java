package dev.hindsight.console;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.history.Log;
import dev.hindsight.history.RecycleBin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What has been dropped or truncated, newest first.
 *
 * @param limit how much the bin saves, in words
 * @param older the next page, if there is one
 */
public record BinPage(List<Loss> losses, String limit, @Nullable Query older) implements PageModel {
  /** What one transaction destroyed. */
  public record Loss(Log.Entry transaction, List<RecycleBin.Item> items) {
    /** How many rows of the item's table the transaction deleted or, for a column, updated. */
    public long rows(RecycleBin.Item item) {
      return transaction.tables().stream()
          .filter(counts -> counts.instance().equals(item.instance()))
          .mapToLong(
              counts ->
                  item.kind() == RecycleBin.Kind.COLUMN
                      ? counts.updates() + counts.deletes()
                      : counts.deletes())
          .sum();
    }

    /** The preview that brings the item back. Other columns that went with it stay dropped. */
    public Query restore(RecycleBin.Item item) {
      var others =
          items.stream()
              .filter(other -> !other.equals(item) && other.instance().equals(item.instance()))
              .filter(other -> other.kind() == RecycleBin.Kind.COLUMN && !other.isBack())
              .map(other -> other.instance().source() + "." + other.name())
              .toList();
      return restoreAll()
          .with("table", item.instance().name())
          .withAll("ignore", item.kind() == RecycleBin.Kind.COLUMN ? others : List.of());
    }

    public Query restoreAll() {
      return Query.to("/undo").with("lsn", transaction.lsn());
    }
  }

  static PageModel load(Visit visit) {
    var query = visit.query;
    var before = query.has("before") ? visit.lsn(query.text("before")) : Lsn.HIGHEST;
    var items = RecycleBin.before(visit.session, visit.instances(), before, SIZE + 1);
    var commits = items.stream().map(RecycleBin.Item::lsn).distinct().toList();
    var losses = new ArrayList<Loss>();
    for (var lsn : commits.stream().limit(SIZE).toList()) {
      var own = items.stream().filter(item -> item.lsn().equals(lsn)).toList();
      Log.at(visit.session, own.stream().map(RecycleBin.Item::instance).distinct().toList(), lsn)
          .ifPresent(transaction -> losses.add(new Loss(transaction, own)));
    }
    return new BinPage(
        losses,
        RecycleBin.describe(visit.session),
        commits.size() > SIZE ? query.with("before", commits.get(SIZE - 1)) : null);
  }

  @Override
  public String template() {
    return "bin";
  }
}
