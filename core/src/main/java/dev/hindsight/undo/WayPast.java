package dev.hindsight.undo;

import java.util.List;

/**
 * A way past the conflicts that block a plan: the same request with other options.
 *
 * @param effect what that does, in words
 * @param command the arguments that ask for it
 * @param takesChildren whether it adds the children
 * @param ignored the tables and columns that it leaves out as well
 */
public record WayPast(
    String effect,
    String command,
    OnConflict onConflict,
    boolean takesChildren,
    List<String> ignored,
    Certainty certainty) {

  /** How much is known of where it leads. */
  public enum Certainty {
    /** Its own preview has passed. */
    PREVIEWED,
    /** It is too large to preview on the side, and may meet conflicts of its own. */
    UNTRIED,
    /** It takes in what only triggers show, so it has to be applied without a plan's hash. */
    NEEDS_APPLY
  }

  /** Takes the request that was blocked. */
  public Request applyTo(Request request) {
    var other = request.onConflict(onConflict).ignoring(ignored.toArray(String[]::new));
    return takesChildren ? other.withChildren() : other;
  }

  /** Whether it does more than choose another mode. */
  boolean changesScope() {
    return takesChildren || !ignored.isEmpty();
  }

  boolean hasScopeOf(WayPast other) {
    return takesChildren == other.takesChildren && ignored.equals(other.ignored);
  }

  WayPast being(Certainty known, String moreEffect) {
    return new WayPast(effect + moreEffect, command, onConflict, takesChildren, ignored, known);
  }
}
