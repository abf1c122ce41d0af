package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Hindsight as a user runs it: through the launcher, with default settings. */
final class HindsightContender implements Contender {
  private static final ChangeTable CHANGES = new ChangeTable("cdc.public_orders_ct");

  private final Launcher launcher;
  private final Cleanup cleanup;

  HindsightContender(Server server, Path checkout, Cleanup cleanup) {
    this.launcher = new Launcher(checkout, server.sourceUrl(), "");
    this.cleanup = cleanup;
  }

  /** The command that creates the slot creates the change table too. */
  @Override
  public void createTarget() {}

  @Override
  public void createSlot() throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      cleanup.open(() -> launcher.start("enable", "public.orders")).awaitSuccess(Launcher.LIMIT);
    }
  }

  @Override
  public String slotPrefix() {
    return "hindsight_";
  }

  @Override
  public Running start() throws IOException {
    return launcher.start("run");
  }

  @Override
  public String targetDatabase() {
    return Server.SOURCE_DATABASE;
  }

  @Override
  public String target() {
    return CHANGES.view();
  }

  /** A table of changes needs an index for their order and one for the key. */
  @Override
  public boolean mayBeDone(Session session, Backlog backlog) {
    return session.test(
            "select coalesce(substr(sys.fn_cdc_get_max_lsn(), 3) > int8send(?), false)",
            backlog.beforeLastCommit())
        && session.test(
            """
            select not exists (
              select from pg_class
              where case when relnamespace = to_regnamespace('cdc_history') and relkind = 'r'
                    then (select count(*) < 2 from pg_index where indrelid = oid and indisvalid)
                         and pg_relation_size(oid) > 0 end)
            """);
  }

  /** Stores a later position, before which all changes can expire. */
  @Override
  public void finish(Session session) {
    session.script("call sys.sp_cdc_scan()");
  }

  @Override
  public void verify(Session source, Backlog backlog) {
    CHANGES.verify(source, backlog);
  }

  @Override
  public Optional<ChangeTable> changeTable() {
    return Optional.of(CHANGES);
  }
}
