package dev.hindsight.database;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.captureItem;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.testing.Cluster;
import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A server that takes only TLS: from "postgres" with SCRAM, and from "ann" with a certificate. */
class TlsTest {
  @TempDir private static Path folder;
  private static Cluster cluster;
  private static TestDatabase db;

  private static void openssl(String arguments) throws Exception {
    var command = new ArrayList<>(List.of(Programs.find("openssl")));
    command.addAll(List.of(arguments.split(" ")));
    Programs.run(new ProcessBuilder(command).directory(folder.toFile()));
  }

  @BeforeAll
  static void start() throws Exception {
    var ec = "ec -pkeyopt ec_paramgen_curve:prime256v1";
    var request = "req -x509 -nodes -keyout %1$s.key -out %1$s.crt -subj /CN=%2$s -newkey %3$s";
    var signed = " -CA ca.crt -CAkey ca.key";
    openssl(request.formatted("ca", "ca", ec));
    openssl(request.formatted("stranger", "stranger", ec));
    openssl(request.formatted("server", "localhost", ec + signed));
    openssl(request.formatted("ec", "ann", ec + signed));
    openssl(request.formatted("rsa", "ann", "rsa:2048" + signed));
    openssl("pkey -in rsa.key -traditional -out old.key");
    openssl("pkey -in rsa.key -aes256 -passout pass:sesame -out locked.key");
    openssl(
        "pkcs12 -export -name user -in rsa.crt -inkey rsa.key -passout pass:sesame -out client.p12");
    cluster =
        new Cluster(
            Map.of(
                "ssl", "on",
                "ssl_ca_file", folder + "/ca.crt",
                "ssl_cert_file", folder + "/server.crt",
                "ssl_key_file", folder + "/server.key"));
    Files.writeString(
        cluster.data().resolve("pg_hba.conf"),
        "hostssl all ann 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n");
    cluster.crash();
    db = cluster.connect();
    captureItem(db, ITEM, "create role ann login replication in role hindsight_service");
  }

  @AfterAll
  static void stop() {
    if (cluster != null) {
      cluster.close();
    }
  }

  private static String url(String parameters) {
    return db.url() + "?" + parameters.replace("~", folder + "/");
  }

  @ParameterizedTest
  @CsvSource({
    "sslmode=prefer",
    "sslmode=allow",
    "sslmode=require&channel_binding=require&require_auth=scram-sha-256",
    "sslmode=require&sslrootcert=~ca.crt",
    "sslmode=verify-ca&sslrootcert=~ca.crt",
    "sslmode=verify-full&sslrootcert=~ca.crt&host=localhost&hostaddr=127.0.0.1",
    "user=ann&sslmode=require&sslcert=~rsa.crt&sslkey=~rsa.key",
    "user=ann&sslmode=require&sslcert=~ec.crt&sslkey=~ec.key",
    "user=ann&sslmode=require&sslkey=~client.p12&sslpassword=sesame"
  })
  void captures(String parameters) {
    var id = db.value("insert into item select count(*), ? from item returning id", parameters);
    try (var job = new CaptureJob(Database.of(url(parameters)))) {
      job.catchUp();
    }

    assertThat(db.value("select name from cdc.public_item_ct where id = ?", id))
        .isEqualTo(parameters);
  }

  @ParameterizedTest
  @CsvSource({
    "sslmode=disable, sslmode=require",
    "sslmode=require&sslrootcert=~stranger.crt, sslrootcert",
    "sslmode=verify-full&sslrootcert=~ca.crt, names this host",
    "sslmode=verify-full&sslrootcert=system&host=localhost, sslrootcert",
    "require_auth=md5, as require_auth demands",
    "user=ann&sslmode=require, certificate",
    "user=ann&sslcert=~rsa.crt&sslkey=~old.key, openssl pkey",
    "user=ann&sslcert=~rsa.crt&sslkey=~locked.key&sslpassword=sesame, openssl pkcs12",
    "user=ann&sslcert=~rsa.crt&sslkey=~missing.key, Check sslcert and sslkey"
  })
  void refuses(String parameters, String words) {
    assertThatThrownBy(() -> Database.of(url(parameters)).open().close())
        .isInstanceOf(HindsightException.class)
        .hasMessageContaining(words)
        .hasMessageNotContaining("sesame");
  }

  @Test
  void findsTheFilesInLibpqsFolder() throws Exception {
    var defaults = Files.createDirectory(folder.resolve(".postgresql"));
    Files.copy(folder.resolve("ec.crt"), defaults.resolve("postgresql.crt"));
    Files.copy(folder.resolve("ec.key"), defaults.resolve("postgresql.key"));
    Files.copy(folder.resolve("ca.crt"), defaults.resolve("root.crt"));

    try (var session =
        Database.resolve(url("user=ann&sslmode=verify-ca"), Map.of("HOME", folder.toString()))
            .open()) {
      assertThat(session.text("select client_dn from pg_stat_ssl where pid = pg_backend_pid()"))
          .contains("/CN=ann");
    }
  }

  @Test
  void takesThePasswordFromAPassfileByTheHostsName() throws Exception {
    db.execute("create role bob login password 'a:b\\c'");
    Files.writeString(
        folder.resolve("passwords"),
        "# *:*:*:*:no\n*:*:*:ann:no\ndb.invalid:*:postgres:bob:a\\:b\\\\c\n");
    var url =
        url("passfile=~passwords&host=db.invalid&hostaddr=127.0.0.1")
            .replaceFirst("//.*?@", "//bob@");

    try (var session = Database.of(url).open()) {
      assertThat(session.text("select current_user")).contains("bob");
    }
  }
}
