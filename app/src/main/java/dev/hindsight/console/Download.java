package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import io.javalin.http.Context;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/**
 * A file of rows. It is complete before any of it is sent, so that a failure can be told in words
 * and a slow client holds no lock in the database. Meanwhile it is a temporary file that only this
 * process can open.
 */
final class Download implements Reply {
  private static final long MOST_BYTES = 1L << 30;

  private final String name;
  private final FileFormat format;
  private final FileChannel file;

  /** Writes the query's rows. The name has no extension. */
  Download(Session session, String query, String name, FileFormat format) {
    this.name = name + "." + format.extension;
    this.format = format;
    try {
      file =
          FileChannel.open(
              Files.createTempFile("hindsight", ".download"),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw noRoom(e);
    }
    try {
      var out = new BufferedOutputStream(new Limited(), 1 << 16);
      format.write(session, query, out);
      out.flush();
    } catch (IOException | UncheckedIOException e) {
      discard();
      throw noRoom(e);
    } catch (RuntimeException e) {
      discard();
      throw e;
    }
  }

  private final class Limited extends OutputStream {
    private final OutputStream out = Channels.newOutputStream(file);

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      if (file.position() + length > MOST_BYTES) {
        throw new HindsightException(
            SqlState.LIMIT_EXCEEDED,
            "a download cannot be larger than " + Words.bytes(MOST_BYTES),
            "Export it in a terminal, or choose fewer rows.",
            Remedy.FILTER_ROWS);
      }
      out.write(bytes, offset, length);
    }
  }

  private static HindsightException noRoom(Exception cause) {
    return new HindsightException(
        SqlState.IO_ERROR,
        "the console cannot write the file to its temporary directory",
        "Free some space there, or choose fewer rows.",
        Remedy.FILTER_ROWS,
        cause);
  }

  /** Only once. */
  @Override
  public void send(Context request) {
    var safe = name.replaceAll("[^\\p{L}\\p{N}._-]+", "_");
    try (file) {
      request
          .contentType(format.contentType)
          .header("Content-Length", Long.toString(file.size()))
          .header(
              "Content-Disposition",
              "attachment; filename=\"%s\"; filename*=UTF-8''%s"
                  .formatted(safe.replaceAll("[^\\w.-]", "_"), URLEncoder.encode(safe, UTF_8)));
      Channels.newInputStream(file.position(0)).transferTo(request.outputStream());
    } catch (IOException e) {
      // The browser has stopped reading, and knows by the length that the file is incomplete.
    }
  }

  @Override
  public void discard() {
    try {
      file.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
