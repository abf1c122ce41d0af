package dev.hindsight.sync;

import dev.hindsight.database.Advice;
import dev.hindsight.database.CopyStream;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Moves a query's rows into a DuckDB table, by way of a CSV file of bounded size. */
final class DuckLoad {
  static final String UNFIT_VALUE = "22000";
  private static final Pattern UNFIT = Pattern.compile("Invalid Input Error: unfit (\\d+): (.*)");
  private static final int CHUNK_BYTES = 30 << 20;
  private static final int BUFFER_BYTES = 1 << 16;

  private final Session session;
  private final Path file;
  private final String table;
  private final List<TargetColumn> fields;
  private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
  private long chunkBytes;
  private int longestRow = BUFFER_BYTES;

  DuckLoad(Session session, Path file, String table, List<TargetColumn> fields) {
    this.session = session;
    this.file = file;
    this.table = table;
    this.fields = fields;
  }

  long run(Session source, String query, LongConsumer progress) {
    // With every value quoted and NULL spelled out, no row is a blank line.
    long rows =
        CopyStream.read(
            source,
            query,
            "format csv, force_quote *, null 'N'",
            new RowCounter(this::add, progress));
    try {
      if (chunkBytes > 0) {
        insert();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return rows;
  }

  private void add(byte[] row) throws IOException {
    buffer.writeBytes(row);
    chunkBytes += row.length;
    longestRow = Math.max(longestRow, row.length);
    if (chunkBytes >= CHUNK_BYTES) {
      insert();
    } else if (buffer.size() >= BUFFER_BYTES) {
      flush();
    }
  }

  private void flush() throws IOException {
    Files.write(file, buffer.toByteArray(), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    buffer.reset();
  }

  private void insert() throws IOException {
    flush();
    var places = IntStream.range(0, fields.size()).boxed().toList();
    // One reader, as parallel ones have to guess where a row starts among quoted line breaks.
    var sql =
        """
        insert into %s (%s)
        select %s
        from read_csv(%s, columns = {%s}, auto_detect = false, header = false, delim = ',', quote = '"',
                      escape = '"', new_line = '\\n', nullstr = 'N', allow_quoted_nulls = false,
                      hive_partitioning = false, parallel = false, max_line_size = %s, buffer_size = %s)
        """
            .formatted(
                table,
                CommonSql.list(fields, TargetColumn::quoted),
                CommonSql.list(places, this::value),
                DuckWarehouse.literal(file),
                CommonSql.list(places, place -> "v" + place + ": 'VARCHAR'"),
                longestRow + 16L,
                longestRow + Math.min(chunkBytes + BUFFER_BYTES, 8L << 20));
    try {
      session.script(sql);
    } catch (HindsightException e) {
      throw explain(e);
    }
    Files.delete(file);
    chunkBytes = 0;
  }

  private String value(int place) {
    var text = "v" + place;
    var type = fields.get(place).type();
    return DuckTypes.holdsEveryValue(type)
        ? DuckTypes.parse(text, type)
        : "case when %1$s is not null then coalesce(try(%2$s), error('unfit %3$s: ' || left(%1$s, 80))) end"
            .formatted(text, DuckTypes.parse(text, type), place);
  }

  private HindsightException explain(HindsightException failure) {
    var found = UNFIT.matcher(failure.problem());
    if (!found.find()) {
      return failure;
    }
    var field = fields.get(Integer.parseInt(found.group(1)));
    var alternative = DuckTypes.alternativeTo(field.type());
    return new HindsightException(
        UNFIT_VALUE,
        "column %s, of type %s, cannot hold the value %s"
            .formatted(field.name(), field.type(), found.group(2)),
        alternative.map(Advice::text).orElse(null),
        alternative.map(Advice::remedy).orElse(null),
        failure);
  }
}
