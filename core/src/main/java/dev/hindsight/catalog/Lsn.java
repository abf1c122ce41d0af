package dev.hindsight.catalog;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A commit's place in history.
 *
 * @param epoch keeps the order when the log starts over; two bytes
 * @param position the end of the commit record in the write-ahead log; unsigned
 */
public record Lsn(int epoch, long position) implements Comparable<Lsn> {
  public static final int BYTES = 10;
  public static final Lsn LOWEST = new Lsn(0, 0);
  public static final Lsn HIGHEST = new Lsn(0xffff, -1);

  /** The record's own would have to be linked first, which a short command feels. */
  @Override
  public int hashCode() {
    return Long.hashCode(position);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Lsn lsn && epoch == lsn.epoch && position == lsn.position;
  }

  /** Reads the ten bytes that SQL shows. */
  public static Lsn of(byte[] bytes) {
    var buffer = ByteBuffer.wrap(bytes);
    return new Lsn(Short.toUnsignedInt(buffer.getShort()), buffer.getLong());
  }

  public byte[] bytes() {
    return ByteBuffer.allocate(BYTES).putShort((short) epoch).putLong(position).array();
  }

  /** The place just before this one, which need not be a commit's. */
  public Lsn previous() {
    return position == 0 ? new Lsn(epoch - 1, -1) : new Lsn(epoch, position - 1);
  }

  /** An SQL expression for it, for statements that take no parameters. */
  public String literal() {
    return "decode('" + HexFormat.of().formatHex(bytes()) + "', 'hex')";
  }

  @Override
  public int compareTo(Lsn other) {
    return epoch != other.epoch
        ? Integer.compare(epoch, other.epoch)
        : Long.compareUnsigned(position, other.position);
  }

  /** "0x" and twenty hex digits, which needs no quotes in a shell. */
  @Override
  public String toString() {
    return "0x" + HexFormat.of().formatHex(bytes());
  }
}
