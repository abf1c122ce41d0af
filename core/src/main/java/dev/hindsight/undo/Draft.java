package dev.hindsight.undo;

import java.util.List;
import java.util.Map;

/**
 * A plan while it is in temporary tables.
 *
 * @param transactions holds the {@code lsn} of each that it undoes, in whole or in part
 * @param clashes each sheet's columns that conflict
 * @param isWhole whether it also undoes every change that could have fired a trigger for its rows
 */
record Draft(
    Commits commits,
    Counts counts,
    Scope scope,
    List<Picks.Loaded> tables,
    Sheets sheets,
    Scratch.Table transactions,
    Conflicts conflicts,
    Map<Sheet, List<Column>> clashes,
    boolean isWhole,
    List<String> warnings) {}
