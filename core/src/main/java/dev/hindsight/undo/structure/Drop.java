package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.schema.CapturedTable;
import java.util.List;

/**
 * The latest drop of one table or partition.
 *
 * @param id that of its definition
 * @param name the one that it had then
 * @param isPartition whether its rows were, for some instance, only a part of the table
 * @param member the table that it came back as, or 0
 * @param undone the first selected commit that dropped it or brought it back
 * @param captors the instances that captured its rows
 * @param losses what else the statement dropped, in words
 */
record Drop(
    long id,
    String name,
    boolean isPartition,
    long member,
    Lsn undone,
    List<CapturedTable> captors,
    List<String> losses) {

  static List<CapturedTable> captorsOf(List<Drop> drops) {
    return drops.stream().flatMap(drop -> drop.captors().stream()).distinct().toList();
  }

  static List<Integer> instancesOf(List<Drop> drops) {
    return captorsOf(drops).stream().map(table -> table.instance().id()).toList();
  }
}
