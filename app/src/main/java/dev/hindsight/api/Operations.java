package dev.hindsight.api;

import io.javalin.http.HandlerType;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says which operation is at which address. */
final class Operations {
  static final List<Operation> ALL =
      List.of(
          list("/transactions", Transactions::list, "table", "from", "to", "actor", "min_rows"),
          get("/transactions/{lsn}", Transactions::one, List.of()),
          list(
              "/transactions/{lsn}/changes",
              Transactions::changes,
              "table",
              "capture_instance",
              "where"),
          list("/history", Rows::history, "table", "capture_instance", "key"),
          list("/history/search", Rows::search, "table", "capture_instance", "where"),
          list("/as-of", Rows::asOf, "table", "capture_instance", "at", "where"),
          list("/journal", JournalEntries::list),
          preview(Reversal.UNDO),
          apply(Reversal.UNDO),
          preview(Reversal.REWIND),
          apply(Reversal.REWIND),
          preview(Reversal.REDO),
          apply(Reversal.REDO));

  private Operations() {}

  private static Operation list(
      String path, Function<Call, Map<String, @Nullable Object>> work, String... names) {
    return get(path, work, Stream.concat(Stream.of(names), Stream.of("limit", "cursor")).toList());
  }

  private static Operation get(
      String path, Function<Call, Map<String, @Nullable Object>> work, List<String> names) {
    return new Operation(
        HandlerType.GET,
        path,
        names,
        call -> {
          var answer = work.apply(call);
          answer.put("warnings", call.warnings);
          return Json.write(answer);
        });
  }

  private static Operation preview(Reversal kind) {
    return new Operation(HandlerType.POST, kind.path() + "/preview", kind.names(), kind::preview);
  }

  private static Operation apply(Reversal kind) {
    return new Operation(
        HandlerType.POST,
        kind.path() + "/apply",
        Stream.concat(kind.names().stream(), Stream.of("plan")).toList(),
        kind::apply);
  }
}
