package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Session;
import dev.hindsight.testing.TestDatabase;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Installed.class)
class SyncCommandTest {
  @TempDir Path folder;

  /** Each row's values joined by "|", from the file or with none from memory. */
  static List<String> duckRows(String file, String sql) throws SQLException {
    try (var session = new Session(DriverManager.getConnection("jdbc:duckdb:" + file))) {
      return session.listPlain(
          sql,
          row -> {
            var text = new StringJoiner("|");
            for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
              text.add(String.valueOf(row.getString(i)));
            }
            return text.toString();
          });
    }
  }

  @Test
  void keepsGoingPastATableAndEndsWithOne(TestDatabase db) throws Exception {
    db.execute(
        "create table bad (id integer primary key, n numeric); insert into bad values (1, 0.125)",
        "create table good (id integer primary key, n numeric); insert into good values (1, 0.5)",
        "create table other (id integer)");
    Run.ok(db, "enable", "bad", "good");
    var file = folder.resolve("w.duckdb").toString();

    var run =
        Run.of(db.url(), "sync", "--target", file, "--keep-going", "--decimal", "DECIMAL(9, 2)");
    assertThat(run.status()).isOne();
    assertThat(run.out()).contains("public.good: loaded 1 row", "except for public.bad.");
    assertThat(run.err()).contains("public.other", "error: cannot sync public.bad", "--decimal.");
    assertThat(Run.ok(db, "sync", "--target", file, "--exclude", "Bad, other").err())
        .doesNotContain("public.other");
    assertThat(duckRows(file, "select sum(n) from public.good")).containsExactly("0.50");

    Run.of(db.url(), "sync", "--target", file, "--decimal", "40,2").assertFailed(2, "38,9");
    Run.of(db.url(), "sync", "bda", "--target", file, "--follow").assertFailed(1, "bda");
    Run.of(db.url(), "changes", "good", "--types", "Text").assertFailed(2, "only for Parquet");
  }

  @Test
  void saysWhatItDidOrWhyItCouldNot(TestDatabase db) throws Exception {
    db.execute("create table item (id integer primary key); insert into item values (1), (2)");
    Run.ok(db, "enable", "item");
    var file = folder.resolve("w.duckdb").toString();

    assertThat(
            Run.ok(
                    db,
                    "sync",
                    "ITEM",
                    "--target",
                    " DuckDB:" + file,
                    "--mode",
                    "Soft Delete",
                    "--target-schema",
                    " Kept ")
                .lines())
        .first()
        .isEqualTo("kept.item: loaded 2 rows");
    db.execute("delete from item where id = 1");
    assertThat(Run.ok(db, "sync", "--target", file, "--target-schema", "kept").out())
        .contains("kept.item: applied 1 change\n");
    assertThat(duckRows(file, "select id from kept.item where _deleted_at is not null"))
        .containsExactly("1");

    int closedPort;
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      closedPort = socket.getLocalPort();
    }
    var nowhere =
        "postgresql://etl:%s@127.0.0.1:%s/w".formatted(TestDatabase.ROLE_PASSWORD, closedPort);
    Run.of(db.url(), "sync", "--target", nowhere).assertFailed(1, "cannot open the target etl@");
    Run.of(db.url(), "sync", "--target", nowhere.replace("postgresql", "mysql"))
        .assertFailed(2, "warehouse.duckdb");
    Run.of(db.url(), "sync", "--target", folder.resolve("no/w.duckdb").toString())
        .assertFailed(1, "cannot open the target", "directory");
    var notes = Files.writeString(folder.resolve("notes.db"), "Not a database. ".repeat(1000));
    Run.of(db.url(), "sync", "--target", notes.toString()).assertFailed(1, "Name a DuckDB file");
    Run.of(db.url(), "sync", "--target", file, "--mode", "scd").assertFailed(2, "soft-delete");
    assertThat(notes).hasSize(16_000);
    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("w.duckdb", "notes.db");
    assertThat(db.value("select count(*) from cdc.consumers")).isEqualTo("1");
  }
}
