package dev.hindsight.capture;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.hindsight.catalog.Lsn;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.function.UnaryOperator;
import org.postgresql.PGConnection;

/** Frames change rows for COPY. Field bytes pass through as the stream of that format sent them. */
enum CopyFormat {
  BINARY("binary", "PGCOPY\n\377\r\n\0" + "\0".repeat(8), "\377\377") {
    @Override
    void startRow(CopyBuffer out, long seqval, int operation, byte[] mask, int fields) {
      out.putShort(4 + fields).putInt(Lsn.BYTES);
      out.leaveHole(Lsn.BYTES);
      out.putInt(Lsn.BYTES).putShort(0).putLong(seqval);
      out.putInt(Integer.BYTES).putInt(operation);
      out.putInt(mask.length).put(mask);
    }

    @Override
    void putField(CopyBuffer out, byte[] source, int offset, int length) {
      out.putCounted(source, offset, length);
    }

    @Override
    void putNull(CopyBuffer out) {
      out.putInt(-1);
    }

    @Override
    void endRow(CopyBuffer out) {}

    @Override
    byte[] encode(Lsn lsn) {
      return lsn.bytes();
    }
  },

  TEXT("text", "", "") {
    @Override
    void startRow(CopyBuffer out, long seqval, int operation, byte[] mask, int fields) {
      out.leaveHole(BYTEA.length() + 2 * Lsn.BYTES);
      var head =
          ("\t" + BYTEA + "0000" + HEX.toHexDigits(seqval) + "\t" + operation)
              + ("\t" + BYTEA + HEX.formatHex(mask));
      out.put(head.getBytes(US_ASCII));
    }

    /** In every server encoding, no part of a longer character looks like ASCII. */
    @Override
    void putField(CopyBuffer out, byte[] source, int offset, int length) {
      out.putByte('\t');
      int plainFrom = offset;
      int end = offset + length;
      for (int i = offset; i < end; i++) {
        char escape =
            switch (source[i]) {
              case '\\' -> '\\';
              case '\t' -> 't';
              case '\n' -> 'n';
              case '\r' -> 'r';
              default -> '\0';
            };
        if (escape != 0) {
          out.put(source, plainFrom, i - plainFrom);
          out.putByte('\\').putByte(escape);
          plainFrom = i + 1;
        }
      }
      out.put(source, plainFrom, end - plainFrom);
    }

    @Override
    void putNull(CopyBuffer out) {
      out.putByte('\t').putByte('\\').putByte('N');
    }

    @Override
    void endRow(CopyBuffer out) {
      out.putByte('\n');
    }

    @Override
    byte[] encode(Lsn lsn) {
      return (BYTEA + HEX.formatHex(lsn.bytes())).getBytes(US_ASCII);
    }
  };

  private static final String BYTEA = "\\\\x";
  private static final HexFormat HEX = HexFormat.of();

  private final String keyword;
  private final String header;
  private final String trailer;

  CopyFormat(String keyword, String header, String trailer) {
    this.keyword = keyword;
    this.header = header;
    this.trailer = trailer;
  }

  /** Writes the four leading columns, the first of them as a hole for the LSN. */
  abstract void startRow(CopyBuffer out, long seqval, int operation, byte[] mask, int fields);

  abstract void putField(CopyBuffer out, byte[] source, int offset, int length);

  abstract void putNull(CopyBuffer out);

  abstract void endRow(CopyBuffer out);

  /** What goes into the holes. */
  abstract byte[] encode(Lsn lsn);

  /** Copies the rows into a table, given with its column list, and returns how many they were. */
  long copy(PGConnection connection, String target, CopyBuffer rows, Lsn last) throws SQLException {
    return copy(connection, target, rows, last, sink -> sink);
  }

  /** The same, with the rows rewritten on their way. */
  long copy(
      PGConnection connection,
      String target,
      CopyBuffer rows,
      Lsn last,
      UnaryOperator<CopyBuffer.Sink> rewriter)
      throws SQLException {
    var copy =
        connection.getCopyAPI().copyIn("copy " + target + " from stdin (format " + keyword + ")");
    try {
      copy.writeToCopy(header.getBytes(ISO_8859_1), 0, header.length());
      rows.sendTo(rewriter.apply(copy::writeToCopy), encode(last));
      copy.writeToCopy(trailer.getBytes(ISO_8859_1), 0, trailer.length());
    } catch (RuntimeException | Error e) {
      // The driver lets nothing else use the connection, not even a rollback, until COPY ends.
      copy.cancelCopy();
      throw e;
    }
    return copy.endCopy();
  }
}
