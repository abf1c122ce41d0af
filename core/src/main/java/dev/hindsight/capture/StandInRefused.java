package dev.hindsight.capture;

import dev.hindsight.database.HindsightException;

/**
 * A reader has to wait for capture while no job is running, and its role may not capture in the
 * job's place. The hint says how the role gets that right, which few of a server's users should
 * have.
 */
public final class StandInRefused extends HindsightException {
  private static final long serialVersionUID = 1;

  StandInRefused(HindsightException refusal) {
    super(refusal.sqlState(), refusal.problem(), refusal.hint(), refusal.remedy(), refusal);
  }
}
