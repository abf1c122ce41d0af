package dev.hindsight.benchmarks;

import dev.hindsight.database.HindsightException;
import io.debezium.engine.DebeziumEngine.ChangeConsumer;
import io.debezium.engine.DebeziumEngine.RecordCommitter;
import io.debezium.engine.RecordChangeEvent;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** Writes each batch of Debezium's events as change rows, in one JDBC batch and one commit. */
final class DebeziumWriter implements ChangeConsumer<RecordChangeEvent<SourceRecord>> {
  private static final int DELETE = 1;
  private static final int INSERT = 2;
  private static final int BEFORE = 3;
  private static final int AFTER = 4;

  /**
   * A fixed type for each parameter, NULL or not, lets the server keep the statement prepared.
   * Debezium gives times, JSON and UUIDs as strings, which go to the server unparsed.
   */
  private final int[] types;

  private final byte[] everyColumn;
  private final Connection connection;
  private final PreparedStatement insert;
  private long transactionId = -1;
  private byte[] startLsn = tenBytes(0);
  private long seqval;

  DebeziumWriter(Connection connection) throws SQLException {
    this.connection = connection;
    try (var statement = connection.createStatement();
        var none = statement.executeQuery("select * from orders limit 0")) {
      var columns = none.getMetaData();
      types = new int[columns.getColumnCount()];
      for (int i = 0; i < types.length; i++) {
        int type = columns.getColumnType(i + 1);
        types[i] = type == Types.TIMESTAMP ? Types.OTHER : type;
      }
    }
    everyColumn = mask((1 << types.length) - 1);
    connection.setAutoCommit(false);
    insert =
        connection.prepareStatement(
            "insert into debezium.changes values (?, ?, ?, ?%s)"
                .formatted(", ?".repeat(types.length)));
  }

  @Override
  public void handleBatch(
      List<RecordChangeEvent<SourceRecord>> events,
      RecordCommitter<RecordChangeEvent<SourceRecord>> committer)
      throws InterruptedException {
    if (events.isEmpty()) {
      return;
    }
    try {
      for (var event : events) {
        addChange((Struct) event.record().value());
      }
      insert.executeBatch();
      connection.commit();
    } catch (SQLException e) {
      throw HindsightException.from(e);
    }
    // The last offset covers those before it.
    committer.markProcessed(events.get(events.size() - 1));
    committer.markBatchFinished();
  }

  private void addChange(Struct change) throws SQLException {
    advance(change.getStruct("source"));
    switch (change.getString("op")) {
      case "c" -> addRow(INSERT, everyColumn, change.getStruct("after"));
      case "d" -> addRow(DELETE, everyColumn, change.getStruct("before"));
      case "u" -> {
        var before = change.getStruct("before");
        var after = change.getStruct("after");
        var mask = changedColumns(before, after);
        addRow(BEFORE, mask, before);
        addRow(AFTER, mask, after);
      }
      default -> throw new BenchmarkException("unexpected event: " + change);
    }
  }

  /**
   * An event lacks its commit's LSN. That of the transaction's first change sorts the same way, for
   * any one row, because only one session writes it.
   */
  private void advance(Struct source) {
    long id = source.getInt64("txId");
    if (id != transactionId) {
      transactionId = id;
      startLsn = tenBytes(source.getInt64("lsn"));
      seqval = 0;
    }
    seqval++;
  }

  private void addRow(int operation, byte[] mask, Struct image) throws SQLException {
    insert.setBytes(1, startLsn);
    insert.setBytes(2, tenBytes(seqval));
    insert.setInt(3, operation);
    insert.setBytes(4, mask);
    for (var field : image.schema().fields()) {
      insert.setObject(5 + field.index(), image.get(field), types[field.index()]);
    }
    insert.addBatch();
  }

  private byte[] changedColumns(Struct before, Struct after) {
    int bits = 0;
    for (var field : after.schema().fields()) {
      if (!Objects.equals(before.get(field), after.get(field))) {
        bits |= 1 << field.index();
      }
    }
    return mask(bits);
  }

  private byte[] mask(int bits) {
    return Arrays.copyOfRange(
        ByteBuffer.allocate(4).putInt(bits).array(), 4 - (types.length + 7) / 8, 4);
  }

  private static byte[] tenBytes(long value) {
    return ByteBuffer.allocate(10).putLong(2, value).array();
  }
}
