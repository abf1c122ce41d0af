package dev.hindsight.undo;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.history.Moment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Which transactions to reverse. */
public sealed interface Selection {
  /** The command and the options that say the same. */
  List<String> words();

  /** Whether it is for an undo, and not for a rewind or a redo. */
  default boolean isUndo() {
    return this instanceof Transactions || this instanceof Between;
  }

  /** Single transactions, by id or by the LSN of their commit. */
  record Transactions(List<Long> xids, List<Lsn> lsns) implements Selection {
    @Override
    public List<String> words() {
      var words = new ArrayList<>(List.of("undo"));
      xids.forEach(xid -> words.addAll(List.of("--xid", xid.toString())));
      lsns.forEach(lsn -> words.addAll(List.of("--lsn", lsn.toString())));
      return words;
    }
  }

  /** Those after one moment, up to and including another, or with null up to now. */
  record Between(Moment from, @Nullable Moment to) implements Selection {
    @Override
    public List<String> words() {
      return List.of("undo", "--from", from.text(), "--to", to == null ? "now" : to.text());
    }
  }

  /** Everything after a moment. */
  record Since(Moment moment) implements Selection {
    @Override
    public List<String> words() {
      return List.of("rewind", "--to", moment.text());
    }
  }

  /** A transaction and everything after it. */
  record SinceBefore(long xid) implements Selection {
    @Override
    public List<String> words() {
      return List.of("rewind", "--before-xid", Long.toString(xid));
    }
  }

  /** An entry of the journal, or with null the latest undo or rewind that still stands. */
  record Redo(@Nullable Long undoId) implements Selection {
    @Override
    public List<String> words() {
      return undoId == null ? List.of("redo") : List.of("redo", undoId.toString());
    }
  }
}
