package dev.hindsight.console;

import dev.hindsight.access.Login;
import dev.hindsight.database.Database;
import java.time.Clock;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Someone who has signed in, with their tasks and the plans that they were shown. */
final class Person extends Login {
  private static final int KEPT_PREVIEWS = 50;

  final String csrf = Guard.newToken();
  final Tasks tasks = new Tasks(this);

  /** What Settings has yet to tell them. */
  final AtomicReference<SettingsPage.News> news = new AtomicReference<>(SettingsPage.News.NONE);

  private final Map<String, Preview> previews = new LinkedHashMap<>();

  Person(Database server, String role, String password, String wantedZone, Clock utc) {
    super(
        server.worded(PageWording.INSTANCE), role, password, "hindsight console", wantedZone, utc);
  }

  /** Keeps a preview, and returns the ticket by which it can be applied. */
  synchronized String keep(Preview preview) {
    var ticket = Guard.newToken();
    previews.put(ticket, preview);
    if (previews.size() > KEPT_PREVIEWS) {
      previews.remove(previews.keySet().iterator().next());
    }
    return ticket;
  }

  synchronized @Nullable Preview preview(String ticket) {
    return previews.get(ticket);
  }

  @Override
  public void close() {
    tasks.cancelAll();
    super.close();
  }
}
