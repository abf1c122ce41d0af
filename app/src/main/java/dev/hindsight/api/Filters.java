package dev.hindsight.api;

import dev.hindsight.history.Filter;
import dev.hindsight.history.Filter.Operator;
import java.util.List;

/** Reads a list such as {@code [{"column": "id", "op": "eq", "value": 7}]}. */
final class Filters {
  private Filters() {}

  /** None if it is left out. */
  static List<Filter> read(Fields fields, String name) {
    return fields.objects(name).stream().map(Filters::one).toList();
  }

  private static Filter one(Fields filter) {
    filter.only("field", List.of("column", "op", "value"));
    var operator = filter.has("op") ? filter.choice("op", Operator.class) : Operator.EQ;
    boolean takesValue = operator != Operator.NULL && operator != Operator.NOT_NULL;
    if (!takesValue && filter.has("value")) {
      throw filter.fault("value", "has no use with " + Fields.spelling(operator), "Leave it out.");
    }
    if (filter.has("value") && filter.values().get("value") == null) {
      throw filter.fault("value", "is null", "To find NULL, use the op \"null\" with no value.");
    }
    if (operator == Operator.CONTAINS && filter.value("value").isEmpty()) {
      throw filter.fault(
          "value", "is empty, which every text contains", "Give the text to look for.");
    }
    return new Filter(filter.value("column"), operator, takesValue ? filter.value("value") : "");
  }
}
