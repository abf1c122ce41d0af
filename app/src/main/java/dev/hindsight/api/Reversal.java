package dev.hindsight.api;

import dev.hindsight.undo.ConflictException;
import dev.hindsight.undo.Receipt;
import dev.hindsight.undo.Selection;
import java.util.List;
import java.util.stream.Stream;

/** Previews and applies an undo, a rewind or a redo. */
enum Reversal {
  UNDO("lsns", "xids", "from", "to", "actor", "columns", "only", "when"),
  REWIND("to", "before_xid"),
  REDO("undo_id");

  private static final List<String> SHARED_NAMES =
      List.of(
          "tables",
          "schemas",
          "where",
          "with_children",
          "on_conflict",
          "ignore",
          "set",
          "set_default");

  @SuppressWarnings("ImmutableEnumChecker") // The list is.
  private final List<String> ownNames;

  Reversal(String... ownNames) {
    this.ownNames = List.of(ownNames);
  }

  String path() {
    return "/" + Fields.spelling(this);
  }

  List<String> names() {
    return Stream.concat(ownNames.stream(), SHARED_NAMES.stream()).toList();
  }

  String preview(Call call) {
    var request = Requests.read(call, this);
    var plan = call.hindsight.preview(request);
    var asked = pinned(call.fields, request.selection());
    var apply = asked.with("plan", PlanName.issue(plan.hash(), this, asked).text());
    return Json.write(
        Plans.describe(plan, asked, call.warnings, plan.isBlocked() ? null : apply.values()));
  }

  /** The same request, in words that will not mean later moments by the time it is applied. */
  private static Fields pinned(Fields fields, Selection selection) {
    if (selection instanceof Selection.Between window && window.to() != null) {
      return fields.with("from", window.from().text()).with("to", window.to().text());
    }
    return selection instanceof Selection.Since since
        ? fields.with("to", since.moment().text())
        : fields;
  }

  String apply(Call call) {
    var plan = PlanName.read(this, call.fields);
    try {
      return call.hindsight.applyOnce(
          () -> Requests.read(call, this),
          plan.hash(),
          new Receipt(plan.text(), outcome -> Json.write(Plans.describe(outcome))));
    } catch (ConflictException e) {
      var asked = call.fields.without("plan");
      throw new Problem(e, Plans.describe(e.plan(), asked, call.warnings, null));
    }
  }
}
