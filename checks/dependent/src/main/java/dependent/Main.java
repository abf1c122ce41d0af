package dependent;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Database;
import org.jspecify.annotations.NullMarked;

/** Captures one insert in the database at the given URL, and prints it. */
@NullMarked
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    try (var hindsight = Hindsight.open(arguments[0]);
        var session = Database.of(arguments[0]).open()) {
      session.execute("create table orders (id integer primary key)");
      hindsight.enable("orders");
      session.execute("insert into orders values (7)");
      hindsight.changes(
          "orders",
          null,
          hindsight.awaitCapture(),
          change -> System.out.println(change.operation() + " " + change.getInt("id")));
    }
  }
}
