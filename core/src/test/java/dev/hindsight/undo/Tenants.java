package dev.hindsight.undo;

import static dev.hindsight.undo.Undos.captureAll;

import dev.hindsight.testing.TestDatabase;
import java.util.List;
import java.util.stream.Stream;

/** Orders, their lines and the lines' notes, of which only orders say whose they are. */
final class Tenants {
  private static final List<String> TABLES =
      List.of(
          "create table orders (id integer primary key, tenant_id integer, status text)",
          "create table lines (id integer primary key, order_id integer not null references orders on delete cascade, amount integer)",
          "create table notes (id integer primary key, line_id integer not null references lines on delete cascade, body text)",
          "insert into orders values (1, 1, 'new'), (2, 1, 'new'), (3, 2, 'new')",
          "insert into lines values (10, 1, 5), (20, 2, 5), (30, 3, 5)",
          "insert into notes values (100, 10, 'a'), (200, 20, 'b'), (300, 30, 'c')");

  private Tenants() {}

  static String[] tables(String... more) {
    return Stream.concat(TABLES.stream(), Stream.of(more)).toArray(String[]::new);
  }

  static void capture(TestDatabase db, String... more) {
    captureAll(db, tables(more));
  }

  static Request first(Selection selection) {
    return Request.of(selection, "orders").where("tenant_id = 1").withChildren();
  }

  static List<String> rowsOf(TestDatabase db, int tenant) {
    return db.rows(
        """
        select orders::text, lines::text, notes::text
        from orders left join lines on order_id = orders.id left join notes on line_id = lines.id
        where tenant_id = ? order by 1, 2, 3
        """,
        tenant);
  }
}
