package dev.hindsight.console;

import dev.hindsight.catalog.Status;
import dev.hindsight.database.Advice;
import dev.hindsight.database.Remedy;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What stands above a page, since it limits what the page can tell.
 *
 * @param backlog null unless capture is behind
 * @param lapses which of the page's tables are not captured now, in words
 */
public record Notices(@Nullable Backlog backlog, List<String> lapses) {
  static final Notices NONE = new Notices(null, List.of());

  /** Changes after that time may be missing from history. */
  public record Backlog(Status status, Instant since) {
    /** Why, and what to do. */
    public String cause() {
      if (status.gap() != null) {
        return Words.sentence(status.gap())
            + " "
            + PageWording.INSTANCE.of(new Advice("Accept the gap and go on.", Remedy.RESUME));
      }
      return status.standstill() == null
          ? "The job is running; the Overview says if something holds it up."
          : Words.sentence(PageWording.INSTANCE.of(status.standstill()));
    }
  }

  static Notices of(Visit visit) {
    return new Notices(backlog(visit), visit.lapses());
  }

  /** What can be said before the page is worked out, for as long as its progress stands in. */
  static Notices meanwhile(Visit visit) {
    return new Notices(backlog(visit), List.of());
  }

  private static @Nullable Backlog backlog(Visit visit) {
    var status = Status.of(visit.session).filter(Status::isBehind).orElse(null);
    return status == null
        ? null
        : new Backlog(
            status,
            visit
                .now()
                .minusMillis(Math.round(1000 * status.behindSeconds()))
                .truncatedTo(ChronoUnit.SECONDS));
  }
}
