package dev.hindsight.undo;

import java.util.List;
import java.util.Map;

/**
 * A plan while it is in temporary tables.
 *
 * @param transactions holds the {@code lsn} of each that it undoes, in whole or in part
 * @param clashes each sheet's columns that conflict
 */
record Draft(
    Commits commits,
    Scope scope,
    List<Picks.Loaded> tables,
    Sheets sheets,
    Scratch.Table transactions,
    Conflicts conflicts,
    Map<Sheet, List<Column>> clashes,
    List<String> warnings) {}
