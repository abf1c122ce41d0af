package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * The versions that have a text in any column, dropped ones included. A value that history lacks is
 * stored as NULL, which has no text, so it does not keep the version's other values from counting.
 */
final class VersionsByText extends Versions {
  private final Session session;
  private final Instance instance;
  private final TextSearch.Text text;

  VersionsByText(Session session, Instance instance, TextSearch.Text text) {
    super(session, instance);
    this.session = session;
    this.instance = instance;
    this.text = text;
  }

  @Override
  String inHistory(String key) {
    return """
        select "__$start_lsn" || "__$seqval" as place, %s::text[] as key
        from %s
        where %s and not cdc.is_forgotten("__$update_mask")
        """
        .formatted(key, instance.changeTable(), isIn(fields.stream().map(Field::stored).toList()));
  }

  @Override
  Optional<String> inTable(String wanted) {
    var sources = fields.stream().map(Field::source).filter(Objects::nonNull).toList();
    return hasTable()
        ? Optional.of(
            "select %s as \"__$wanted\" from %s where %s"
                .formatted(wanted, instance.source(), isIn(sources)))
        : Optional.empty();
  }

  /** It asks only for what history has. */
  @Override
  boolean areIncomplete() {
    return false;
  }

  /** The condition that one of these expressions has the text. */
  String isIn(List<String> values) {
    return Filter.anyHas(session, values, text.typed(), text.isWhole());
  }
}
