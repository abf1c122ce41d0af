package dev.hindsight.undo;

import java.util.List;
import java.util.stream.Stream;

/** A sheet's rows of one action, which one INSERT, UPDATE or DELETE writes. */
record Batch(Sheet sheet, Action action) {
  static List<Batch> of(Sheet sheet) {
    return Stream.of(Action.values()).map(action -> new Batch(sheet, action)).toList();
  }

  long size() {
    return sheet.totals().of(action);
  }
}
