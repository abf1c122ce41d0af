package dev.hindsight.api;

import dev.hindsight.access.Login;
import dev.hindsight.access.RoleSession;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.history.Column;
import dev.hindsight.history.Moment;
import org.jspecify.annotations.Nullable;

/**
 * All that an operation has to work with: what was asked, and the rights of the role that asked.
 */
final class Call extends RoleSession {
  final Login login;
  final Fields fields;

  Call(Login login, Fields fields) {
    super(login, login.database.open(), stage -> {});
    this.login = login;
    this.fields = fields;
  }

  /** The one that the parameters "table" and "capture_instance" name. */
  Instance instance() {
    var table = Table.parse(session, fields.text("table"));
    var instance = Instance.choose(session, table, fields.optionalText("capture_instance"));
    instance.requireReadable(session);
    return instance;
  }

  /** How many values one of its rows has. */
  int width(Instance instance) {
    return Column.of(session, instance).size();
  }

  /** Null if it is left out. */
  @Nullable Moment start(String name) {
    return fields.has(name) ? readMoment(fields.text(name)) : null;
  }

  /** Null if it is left out, or has not passed yet. */
  @Nullable Moment end(String name) {
    if (!fields.has(name) || Moment.isNow(fields.text(name))) {
      return null;
    }
    var moment = readMoment(fields.text(name));
    return moment instanceof Moment.At at && at.time().isAfter(login.clock.instant())
        ? null
        : moment;
  }

  /** One that means the same whenever its text is read again. */
  Moment past(String name) {
    var typed = fields.text(name);
    return Moment.isNow(typed) ? hindsight.awaitCapture() : readPastMoment(typed);
  }
}
