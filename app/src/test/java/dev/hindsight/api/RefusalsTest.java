package dev.hindsight.api;

import static dev.hindsight.api.Program.json;
import static dev.hindsight.api.Program.send;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.console.Site;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Postgres.class)
class RefusalsTest {
  private static final String PREVIEW = "/undo/preview";

  @Test
  void aBadRequestGetsAProblemThatNamesItsCause(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "grant all on item to public");
    var api = new Program(site.url(), db.createRole(""));
    var lsn = site.commit("insert into item values (1, 'lamp', 5)");

    refuseBodies(api);
    refuseFields(api, lsn);
    refuseAddresses(api, lsn);
    refuseOtherSites(api, lsn);
    refusePasswords(db, site, api);

    assertThat(db.value("select name from item")).isEqualTo("lamp");
    var description = HttpRequest.newBuilder(URI.create(site.url() + "/api/v1/openapi.yaml"));
    assertThat(Program.HTTP.sendAsync(description.build(), BodyHandlers.ofString()).join().body())
        .isEqualTo(Description.TEXT);
  }

  private static void refuseBodies(Program api) {
    for (var body :
        List.of("", "{'lsns': [", "{lsns: 1}", "{} {}", "{'to': 1, 'to': 2}", "[".repeat(5000))) {
      api.post(PREVIEW, json(body)).refused(400, "22032", "the body is not valid JSON");
    }
    api.post(PREVIEW, "[]").refused(400, "22023", "not a JSON object");
    api.post(PREVIEW, " ".repeat(2_000_000)).refused(413, "54000", "larger than 256 KiB");
    var unsized = BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(new byte[300_000]));
    send(api.posting(PREVIEW, "").POST(unsized)).refused(413, "54000", "larger than");
    send(api.posting(PREVIEW, "{}").setHeader("Content-Type", "text/plain"))
        .refused(415, "0A000", "Content-Type: application/json");
  }

  private static void refuseFields(Program api, String lsn) {
    Map.ofEntries(
            Map.entry("'tabels': ['item']", "no field 'tabels'"),
            Map.entry("'tables': []", "'tables' is empty"),
            Map.entry("'actor': null", "'actor' is empty or null"),
            Map.entry("'actor': 'a\\u0000'", "cannot store"),
            Map.entry("'from': '1h ago'", "selection is unclear"),
            Map.entry("'on_conflict': 'force'", "one of abort, skip, overwrite, cascade"),
            Map.entry("'where': 'id = 1'", "not text or SQL"),
            Map.entry("'where': [{'column': 'id', 'val': 1}]", "no field 'where[0].val'"),
            Map.entry("'where': [{'column': 'id', 'value': null}]", "use the op 'null'"),
            Map.entry("'where': [{'column': 'id or true', 'value': 1}]", "id, name, price"),
            Map.entry("'when': {'after': []}", "no field 'when.after'"))
        .forEach(
            (field, words) ->
                api.post(PREVIEW, json("{'lsns': ['%s'], %s}", lsn, json(field)))
                    .refused(400, "22023", json(words)));
    api.post(PREVIEW + "?tables=item", "{}").refused(400, "22023", "no parameter \"tables\"");
    api.post("/rewind/preview", json("{'only': 'delete'}")).refused(400, "22023", "\"only\"");
    api.post("/undo/apply", json("{'lsns': ['%s']}", lsn)).refused(400, "22023", "is missing");
    api.post(PREVIEW, json("{'xids': [1]}")).refused(400, "22023", "GET /api/v1/transactions");
  }

  private static void refuseAddresses(Program api, String lsn) {
    api.get("/transactions", "tabel", "item").refused(400, "22023", "no parameter \"tabel\"");
    api.get("/transactions", "actor", "a", "actor", "b").refused(400, "22023", "Give it once");
    api.get("/transactions?actor=%FF").refused(400, "22023", "cannot be decoded");
    api.get("/transactions", "limit", "1001").refused(400, "22023", "1 to 1000");
    api.get("/journal", "cursor", "7").refused(400, "22023", "not one of this list");
    api.get("/history", "table", "item").refused(400, "22023", "\"key\" is missing");
    api.get("/history", "table", "item", "key", json("{'id': 'x'}"))
        .refused(400, "22P02", "integer");
    api.get("/as-of", "table", "nothing", "at", lsn).refused(404, "22931", "nothing");
    api.get("/transactions/0x00010000000000000001").refused(404, "42704", "no transaction");
    api.get("/undos").refused(404, "42704", "openapi.yaml");
    api.get(PREVIEW).refused(405, "0A000", "Use POST");
  }

  /** As a browser would send them, with a password that it has kept. */
  private static void refuseOtherSites(Program api, String lsn) {
    var apply = api.preview("undo", "{'lsns': ['%s']}", lsn).get("apply");
    send(api.posting("/undo/apply", apply).header("Origin", "http://other.example"))
        .refused(403, "42501", "another site");
    var guessing = new Program(api.site(), api.role(), "guess");
    for (var from : List.of("cross-site", "same-site")) {
      send(api.to("/journal").header("Sec-Fetch-Site", from)).refused(403, "42501", "another");
      send(guessing.to("/journal").header("Sec-Fetch-Site", from)).refused(403, "42501", "site");
    }
    send(api.to("/journal").header("Sec-Fetch-Site", "none")).ok();
  }

  private static void refusePasswords(TestDatabase db, Site site, Program api) {
    send(api.to("/journal").setHeader("Authorization", "Basic !"))
        .refused(401, "28000", "Basic authentication");
    var wrong = new Program(site.url(), api.role(), "not-the-password");
    for (int i = 0; i < 5; i++) {
      var problem = wrong.get("/journal").refused(401, "28P01", "password is wrong");
      assertThat(problem.toString()).doesNotContain(wrong.password());
    }
    api.get("/journal").refused(429, "53300", "Too many wrong passwords");
    assertThat(site.signIn(api.role())).contains("Too many wrong passwords");
    site.skipped = Duration.ofMinutes(2);
    api.get("/journal").ok();

    db.execute("alter role %s password 'new: pässword'".formatted(api.role()));
    site.skipped = Duration.ofMinutes(2).plusSeconds(6);
    api.get("/journal").refused(401, "28P01", "password is wrong");
    new Program(site.url(), api.role(), "new: pässword").get("/journal").ok();

    site.skipped = Duration.ofHours(1);
    db.await("not exists (select from pg_stat_activity where usename = ?)", api.role());
  }
}
