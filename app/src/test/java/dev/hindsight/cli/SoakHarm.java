package dev.hindsight.cli;

import dev.hindsight.embedded.Binaries;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.io.IOException;

/** What ordinary roles do in the soak that must hold up no other table. */
final class SoakHarm {
  private final String owner;
  private final String stranger;

  /** Gives the database and its tables to a role that is no superuser. */
  SoakHarm(TestDatabase db) {
    owner = db.createRole("");
    stranger = db.createRole("");
    db.execute("alter database %s owner to %s".formatted(db.name(), owner));
    for (var table : db.rows("select tablename from pg_tables where schemaname = 'public'")) {
      db.execute("alter table %s owner to %s".formatted(table, owner));
    }
  }

  /** Returns a session that keeps a change table open, which needs a new column by then. */
  Client holdChangeTable(TestDatabase db) {
    var reader = db.connect(stranger);
    reader.execute("begin", "lock table cdc.public_account_ct in access share mode");
    db.execute("call soak.migrate()");
    return reader;
  }

  /** Without a pg_dump for this server, it takes that name, and reads what that would. */
  void dump(TestDatabase db) throws IOException, InterruptedException {
    try (var client = db.connect(owner)) {
      // A migration between pg_dump's snapshot and its locks fails it, with or without Hindsight.
      client.execute("begin", "lock table account in access share mode");
      var programs = Binaries.installed().orElse(null);
      if (programs != null) {
        Programs.run(
            new ProcessBuilder(
                    programs.resolve("pg_dump").toString(),
                    "-N",
                    "soak",
                    "-f",
                    "/dev/null",
                    db.url(owner))
                .redirectErrorStream(true));
        return;
      }
      client.execute("set application_name = 'pg_dump'");
      for (var table :
          client.rows(
              "select schemaname || '.' || tablename from pg_tables where schemaname ~ '^(public|cdc)'")) {
        client.execute("select count(stored) from " + table + " stored");
      }
    }
  }
}
