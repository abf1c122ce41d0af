package dev.hindsight.console;

import dev.hindsight.database.HindsightException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Works out a page on a thread of its own, so that the request need not wait for it. */
public final class Task {
  private static final Logger LOG = LoggerFactory.getLogger(Task.class);

  /** What was asked, which the page's links go on from. */
  final Query query;

  private final String id;
  private final boolean isAction;
  private final CompletableFuture<PageModel> result = new CompletableFuture<>();
  private final long started = System.nanoTime();
  private volatile long wanted = started;
  private volatile String stage = "Reading history";
  private volatile Notices notices = Notices.NONE;
  private @Nullable Visit running;
  private boolean isCancelled;
  private @Nullable PageModel shownFindings;

  /** An action changes something, so it goes on if nobody waits for it. */
  Task(String id, boolean isAction, Person person, Query query, Function<Visit, PageModel> work) {
    this.id = id;
    this.query = query;
    this.isAction = isAction;
    var thread = new Thread(() -> result.complete(run(person, work)), "hindsight-console");
    thread.setDaemon(true);
    thread.start();
  }

  private PageModel run(Person person, Function<Visit, PageModel> work) {
    boolean hasBegun = false;
    try (var visit = new Visit(person, query, next -> stage = next)) {
      try {
        if (!enter(visit)) {
          return ProblemPage.cancelled(isAction);
        }
        notices = read(Notices::meanwhile, visit);
        hasBegun = true;
        return work.apply(visit);
      } finally {
        notices = read(Notices::of, visit);
        enter(null);
      }
    } catch (HindsightException e) {
      if (!enter(null)) {
        return ProblemPage.cancelled(isAction);
      }
      return isAction ? ProblemPage.ofAction(e, hasBegun, query) : ProblemPage.of(e);
    } catch (RuntimeException | OutOfMemoryError e) {
      LOG.error("The console failed at {}", query.path(), e);
      return new ProblemPage(
          500, "Something went wrong", "The console failed.", "Its log has the cause.", null);
    }
  }

  /** A page that is ready, or says why it is not, stands without them if the connection is lost. */
  private static Notices read(Function<Visit, Notices> reader, Visit visit) {
    try {
      return reader.apply(visit);
    } catch (HindsightException e) {
      LOG.debug("No notices for {}", visit.query.path(), e);
      return Notices.NONE;
    }
  }

  /** Says whether it may go on. A visit is left before its connection can serve another. */
  private synchronized boolean enter(@Nullable Visit visit) {
    running = visit;
    return !isCancelled;
  }

  synchronized void cancel() {
    isCancelled = true;
    if (running != null) {
      running.abandon();
      running = null;
    }
    var unused =
        result.thenAccept(
            page -> {
              if (page instanceof Reply reply) {
                reply.discard();
              }
            });
  }

  /** What it has found so far, which then counts as shown. */
  public synchronized @Nullable PageModel findings() {
    shownFindings = running == null ? null : running.findings();
    return shownFindings;
  }

  synchronized boolean hasNewFindings() {
    return running != null && !Objects.equals(running.findings(), shownFindings);
  }

  public boolean makesFile() {
    return query.path().endsWith("/download");
  }

  /** The page, or null if it is not ready in time. */
  @Nullable PageModel await(Duration patience) {
    wanted = System.nanoTime();
    return result.copy().completeOnTimeout(null, patience.toMillis(), TimeUnit.MILLISECONDS).join();
  }

  Notices notices() {
    return notices;
  }

  boolean isDone() {
    return result.isDone();
  }

  Duration unwantedFor() {
    return Duration.ofNanos(System.nanoTime() - wanted);
  }

  public String id() {
    return id;
  }

  public boolean isAction() {
    return isAction;
  }

  public String stage() {
    return stage;
  }

  public long seconds() {
    return Duration.ofNanos(System.nanoTime() - started).toSeconds();
  }
}
