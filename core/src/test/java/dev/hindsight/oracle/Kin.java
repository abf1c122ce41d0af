package dev.hindsight.oracle;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The rows of a request that takes children along. It looks at the tables as each transaction left
 * them, from just before the first selected one until now, and sees who referred to whom. Here a
 * row lasts from its insert to its delete.
 */
final class Kin {
  private record Version(int life, Row row) {}

  /** Rows that may have been children of others. */
  private record Scene(List<Version> children, List<Version> parents) {}

  private final Ask ask;
  private final Map<Change, Integer> lifeOf = new HashMap<>();
  private final List<Scene> scenes = new ArrayList<>();
  private final Set<Integer> members = new HashSet<>();

  Kin(History history, List<Change> changes, Ask ask) {
    this.ask = ask;
    int first = Collections.min(ask.commits());
    var present = new HashMap<Integer, Version>();
    history.first.forEach((id, row) -> present.put(id, new Version(-id, row)));
    for (int commit = 1; commit < history.commits.size(); commit++) {
      int number = commit;
      var before = List.copyOf(present.values());
      var written =
          play(changes.stream().filter(each -> each.commit() == number).toList(), present);
      if (commit >= first) {
        observe(before, written, List.copyOf(present.values()), commit);
      }
    }
    if (ask.choice().when() != null) {
      members.retainAll(changes.stream().filter(this::isChosen).map(lifeOf::get).collect(toSet()));
    }
    for (int size = -1; size != members.size(); ) {
      size = members.size();
      for (var key : history.schema.rules(ForeignKey.class)) {
        scenes.forEach(scene -> adopt(key, scene));
      }
    }
  }

  boolean includes(Change change) {
    return members.contains(lifeOf.get(change));
  }

  private List<Version> play(List<Change> changes, Map<Integer, Version> present) {
    var written = new ArrayList<Version>();
    for (var change : changes) {
      int life = change.isInsert() ? change.index() : present.remove(change.row()).life();
      lifeOf.put(change, life);
      if (!change.isDelete()) {
        present.put(change.row(), new Version(life, change.after()));
        written.add(present.get(change.row()));
      }
    }
    return written;
  }

  private void observe(
      List<Version> before, List<Version> written, List<Version> after, int commit) {
    var all = new ArrayList<>(before);
    all.addAll(written);
    var lasting = new HashSet<Integer>();
    List.of(before, after).forEach(state -> state.forEach(each -> lasting.add(each.life())));
    scenes.add(new Scene(before, before));
    scenes.add(new Scene(after, after));
    scenes.add(
        new Scene(written.stream().filter(each -> !lasting.contains(each.life())).toList(), all));
    if (commit <= Collections.max(ask.commits())) {
      all.stream()
          .filter(each -> ask.names(each.row().table()))
          .filter(each -> ask.where() == null || ask.where().holds().test(each.row()))
          .forEach(each -> members.add(each.life()));
    }
  }

  private boolean isChosen(Change change) {
    var choice = ask.choice();
    return ask.commits().contains(change.commit())
        && (choice.concerns(change.table())
            ? choice.passes(change)
            : choice.when().holds().test(change));
  }

  private void adopt(ForeignKey key, Scene scene) {
    var values =
        scene.parents().stream()
            .filter(each -> each.row().table() == key.parent() && members.contains(each.life()))
            .map(each -> each.row().get(key.key()))
            .collect(toSet());
    scene.children().stream()
        .filter(each -> each.row().table() == key.child())
        .filter(each -> !ask.ignoredTables().contains(key.child()))
        .filter(each -> values.contains(each.row().get(key.column())))
        .forEach(each -> members.add(each.life()));
  }
}
