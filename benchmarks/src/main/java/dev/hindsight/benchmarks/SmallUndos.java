package dev.hindsight.benchmarks;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;

/** Times undos of a few rows in two databases, which take turns. */
record SmallUndos(UndoSite site) {
  static final long SMALL_TABLE = 1000;
  private static final int FEW = 10;
  private static final int SAMPLES = 9;

  private record Side(UndoSite site, String database, long size, Session session) {
    static Side create(UndoSite site, String database, long size) throws IOException {
      return new Side(site, database, size, site.createWithJob(database, size));
    }

    double milliseconds(Mistake mistake, int sample, boolean isCommand) {
      long first = mistake == Mistake.INSERT ? size + 1 : 1 + size / SAMPLES * sample;
      long xid = mistake.make(session, site.source(), "orders", first, first + FEW - 1);
      return 1e3 * UndoSite.seconds(isCommand ? () -> byCommand(xid) : () -> fromJava(xid));
    }

    private void byCommand(long xid) {
      site.run(database, "undo", "--xid", Long.toString(xid), "--apply");
    }

    private void fromJava(long xid) {
      try (var hindsight =
          Hindsight.on(site.server().database(database), session, stage -> {}, wait -> {})) {
        var request = Request.of(new Selection.Transactions(List.of(xid), List.of()));
        if (hindsight.apply(request).plan().rowCount() != FEW) {
          throw new BenchmarkException("the undo did not write %s rows".formatted(FEW));
        }
      }
    }
  }

  /** Compares a small table with one of this size. */
  void inTablesOf(long size) throws IOException, InterruptedException {
    try (var ignored = site.cleanup().scope()) {
      var large = Side.create(site, "large", size);
      var small = Side.create(site, "small", SMALL_TABLE);
      site.server().checkpoint();
      awaitClassArchive(small);
      heading(
          "Table", Report.number(SMALL_TABLE) + " rows", Report.number((double) size) + " rows");
      for (var mistake : Mistake.values()) {
        compare(small, large, mistake, false);
      }
      compare(small, large, Mistake.UPDATE, true);
    }
  }

  /** Compares the command with another checkout's. */
  void against(UndoSite release) throws IOException, InterruptedException {
    try (var ignored = site.cleanup().scope()) {
      var former = Side.create(release, "former", SMALL_TABLE);
      var present = Side.create(site, "present", SMALL_TABLE);
      awaitClassArchive(present);
      heading("Command", "first release", "this checkout");
      compare(former, present, Mistake.UPDATE, true);
    }
  }

  /** The first undo has the archive made in the background, which would disturb the next ones. */
  private void awaitClassArchive(Side side) throws InterruptedException {
    var unused = side.milliseconds(Mistake.UPDATE, 0, true);
    var pending = site.checkout().resolve("app/target/class-archive/undo-apply.new");
    var deadline = Instant.now().plus(Duration.ofMinutes(1));
    while (Files.exists(pending) && Instant.now().isBefore(deadline)) {
      Thread.sleep(100);
    }
  }

  private static void heading(String subject, String one, String other) {
    System.out.printf("%n%s rows with the job running, median of %s, in ms%n", FEW, SAMPLES);
    System.out.printf(UndoBenchmark.ROW, subject, one, other, "ratio", "");
  }

  private static void compare(Side one, Side other, Mistake mistake, boolean isCommand) {
    var times = new double[2][SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
      times[0][sample] = one.milliseconds(mistake, sample, isCommand);
      times[1][sample] = other.milliseconds(mistake, sample, isCommand);
    }
    UndoBenchmark.print(
        mistake.name().toLowerCase(Locale.ROOT) + (isCommand ? ", command" : ", library"),
        times[0],
        times[1],
        "");
  }
}
