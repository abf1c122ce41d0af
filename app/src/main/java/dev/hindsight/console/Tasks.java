package dev.hindsight.console;

import dev.hindsight.access.Login;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One person's tasks. A page's is kept until it has been shown, and an action's for longer. */
final class Tasks {
  private static final int KEPT_ACTIONS = 100;
  private static final Duration ABANDONED = Duration.ofSeconds(10);

  private final Person person;
  private final Map<String, Task> pages = new LinkedHashMap<>();
  private final Map<String, Task> actions = new LinkedHashMap<>();

  Tasks(Person person) {
    this.person = person;
  }

  /** The task that is at work on this address, or a new one. */
  synchronized Task page(Query query, Function<Visit, PageModel> work) {
    var task = pages.get(query.toString());
    if (task == null) {
      makeRoom();
      task = new Task(Guard.newToken(), false, person, query, work);
      pages.put(query.toString(), task);
    }
    return task;
  }

  /** False if it is an action's, or has been shown already. */
  synchronized boolean shown(Task task) {
    return pages.values().remove(task);
  }

  /** Starts an action, unless one with this id has been: a form that is sent twice acts once. */
  synchronized Task act(String id, Query form, Function<Visit, PageModel> work) {
    var task = actions.get(id);
    if (task == null) {
      makeRoom();
      task = new Task(id, true, person, form, work);
      actions.put(id, task);
      if (actions.size() > KEPT_ACTIONS) {
        actions.values().stream()
            .filter(Task::isDone)
            .findFirst()
            .ifPresent(actions.values()::remove);
      }
    }
    return task;
  }

  /** The page that was asked for first gives way, since its visitor has most likely moved on. */
  private void makeRoom() {
    if (all().filter(task -> !task.isDone()).count() < Login.MOST_RUNNING) {
      return;
    }
    var oldest =
        pages.values().stream()
            .filter(task -> !task.isDone())
            .findFirst()
            .orElseThrow(
                () ->
                    new HindsightException(
                        SqlState.LIMIT_EXCEEDED,
                        "you have %s actions under way".formatted(Login.MOST_RUNNING),
                        "Try again when one has ended."));
    oldest.cancel();
  }

  synchronized @Nullable Task find(String id) {
    return all().filter(task -> task.id().equals(id)).findFirst().orElse(null);
  }

  synchronized void dropAbandoned() {
    var abandoned =
        pages.values().stream()
            .filter(task -> task.unwantedFor().compareTo(ABANDONED) > 0)
            .toList();
    abandoned.forEach(Task::cancel);
    pages.values().removeAll(abandoned);
  }

  synchronized boolean isActing() {
    return !actions.values().stream().allMatch(Task::isDone);
  }

  synchronized void cancelAll() {
    all().forEach(Task::cancel);
  }

  private Stream<Task> all() {
    return Stream.concat(pages.values().stream(), actions.values().stream());
  }
}
