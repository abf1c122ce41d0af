package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Clock;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** When something is wrong, a page says what, in its own terms. */
@Tag("slow")
@ExtendWith(Postgres.class)
class TroublePagesTest {
  private static final String[] FOREIGN = {
    "Hikari",
    "PGUSER",
    "URL",
    "jdbc",
    "PSQL",
    "--",
    "cdc.undos",
    "type casts",
    "REPLICATION",
    "replication;"
  };

  private static void assertSays(String page, String... words) {
    assertThat(page.replaceFirst("(?s).*<main", "")).contains(words).doesNotContain(FOREIGN);
  }

  @Test
  void everyPageSaysThatCaptureHasStoppedAndSinceWhen(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "grant all on item to public");
    var lsn = site.commit("insert into item values (1, 'lamp', 5)");
    var reader = site.visitor("");
    site.jobs.close();
    db.await("not (select active from cdc_internal.slot)");
    db.execute("update item set price = 6");

    for (var address :
        List.of(
            "/",
            "/transactions",
            "/transaction?lsn=" + lsn,
            "/row?table=item&key=1",
            "/as-of?table=item&at=now",
            "/as-of?table=item&at=" + lsn,
            "/migrations",
            "/undo",
            "/undo?lsn=" + lsn,
            "/undo/plan?lsn=" + lsn,
            "/search?q=lamp",
            "/bin",
            "/journal",
            "/settings")) {
      var page = reader.get(address).body();
      assertThat(page)
          .as(address)
          .containsPattern("Capture has stopped: history lacks the changes since\\s+<time>20")
          .doesNotContain("up to now", "hindsight_service");
      assertSays(page, "hindsight run");
    }

    try (var holder = Database.of(db.url()).open()) {
      holder.transaction(
          () -> {
            holder.script("lock table item");
            reader.start("/search?q=tray");
            db.await(
                "exists (select from pg_locks where relation = 'item'::regclass and not granted)");
            assertThat(reader.start("/search?q=tray").body())
                .contains("id=\"stage\"", "Capture has stopped");
          });
    }
  }

  @Test
  void missingRightsAreNamed(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key, doc json)",
            "grant all on item to public");
    var lsn = site.commit("insert into item values (1, '{}')");
    var visitor = site.visitor("");
    var database = db.value("select current_database()");

    var group = db.createRole("");
    db.execute("alter role %s nologin".formatted(group));
    assertSays(site.signIn(group), "does not let role", "LOGIN");
    for (var page : List.of("/transaction?lsn=", "/as-of?at=", "/undo?lsn=")) {
      var address = page + lsn + "&table=item&col=doc&val=%7B%7D&op=";
      assertSays(visitor.get(address + "eq").body(), "doc has the type json", "contains");
      visitor.page(address + "contains");
    }
    assertSays(visitor.get("/undo?ignore=nothing&lsn=" + lsn).body(), "nothing");

    var confirmation = visitor.confirmation("/undo?lsn=" + lsn);
    db.execute("revoke temporary on database %s from public".formatted(database));
    assertSays(visitor.get("/undo?lsn=" + lsn).body(), "TEMPORARY");
    assertSays(visitor.post(confirmation).body(), "TEMPORARY", "Nothing was changed");

    db.execute("revoke select on item from public");
    for (var page : List.of("/row?key=1", "/as-of?at=now", "/transactions?", "/undo?lsn=" + lsn)) {
      assertSays(visitor.get(page + "&table=public_item").body(), "may have lost SELECT");
    }
    db.execute("revoke connect on database %s from public".formatted(database));
    assertSays(site.signIn(visitor.role), "CONNECT");
  }

  @Test
  void aLostDatabaseAtTheConfirmationSaysWhetherAnythingWasWritten(TestDatabase db)
      throws Exception {
    var site =
        new Site(
            db,
            Site.ITEM,
            "create function stall() returns trigger language plpgsql as 'begin perform pg_sleep(600); return old; end'",
            "create trigger stall before delete on item for each row execute function stall()");
    var address = "/undo?lsn=" + site.commit("insert into item values (1, 'lamp', 5)");
    var visitor = site.visitor("superuser");
    var first = visitor.confirmation(address);
    var second = visitor.confirmation(address);
    var sessions = "from pg_stat_activity where usename = '%s'".formatted(visitor.role);

    var waiting = visitor.send(first);
    db.await("exists (select " + sessions + " and wait_event = 'PgSleep')");
    db.execute(
        "alter role %s nologin".formatted(visitor.role),
        "select pg_terminate_backend(pid) " + sessions);
    assertSays(
        visitor.get(waiting.uri().getPath()).body(),
        "The database does not answer",
        "the Journal lists it if it was applied");

    assertSays(visitor.get("/journal").body(), "Go back");
    assertSays(visitor.post(second).body(), "Nothing was changed", "Preview it again");
    assertThat(db.rows("table item")).hasSize(1);
  }

  @Test
  void metricsHaveNamesOnlyForThisMachineOrForWhoeverMayKnowThem(TestDatabase db) throws Exception {
    var site = new Site(db, Site.ITEM);
    db.execute("call cdc.create_consumer('reports', 'public_item')");
    var forwarded =
        HttpRequest.newBuilder(URI.create(site.url() + "/metrics"))
            .header("X-Forwarded-For", "192.0.2.1")
            .build();

    assertThat(new Visitor(site.url()).page("/metrics")).contains("public.item", "reports");
    assertThat(
            HttpClient.newHttpClient().send(forwarded, HttpResponse.BodyHandlers.ofString()).body())
        .contains("\nhindsight_breaks 0", "\nhindsight_consumer_lag_seconds ", "capture_running 1")
        .doesNotContain("item", "reports");

    try (var proxied =
        new Console(
            Database.of(db.url()),
            Address.parse("0"),
            URI.create("http://console.example"),
            Clock.systemUTC())) {
      var visitor = new Visitor(proxied.url());
      assertThat(visitor.page("/metrics")).doesNotContain("item", "reports");
      visitor.signIn(db.createRole(""), TestDatabase.ROLE_PASSWORD);
      assertThat(visitor.page("/metrics")).doesNotContain("item", "reports");
      db.execute("grant select on item to " + visitor.role);
      assertThat(visitor.page("/metrics")).contains("public.item", "reports");
    }
  }
}
