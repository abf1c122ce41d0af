package dev.hindsight.benchmarks;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Tables of one shape, with column types and values from a seed, and three rounds of writes to
 * them. Each round inserts half as many rows as a table began with, updates as many and deletes a
 * tenth.
 */
final class Dataset {
  static final int ROUNDS = 3;

  /** Values as expressions of a number. None holds a line break, so a row is a line of CSV. */
  private static final List<String> VALUES =
      List.of(
          "(#)::integer",
          "(# * 1000003)::bigint",
          "(# / 100.0)::numeric(12, 2)",
          "(# / 7.0)::double precision",
          "'Größe, \"' || md5((#)::text) || '\"'",
          "timestamptz '2025-01-01 00:00+00' + # * interval '1.5 s'",
          "date '2000-01-01' + (# % 9000)::integer",
          "# % 2 = 0",
          "md5((#)::text)::uuid",
          "jsonb_build_object('n', #, 'tags', array['a', 'b'])",
          "array[#, 1, 2]",
          "decode(md5((#)::text), 'hex')");

  private static final String LARGE_VALUE =
      "(select string_agg(md5(# || '.' || part), '') from generate_series(1, 875) part)";

  private final Shape shape;
  private final int rows;
  private final long seed;
  private final List<String> tables;
  private final List<String> values = new ArrayList<>();
  private final String key;

  Dataset(Shape shape, int tables, int rows, long seed) {
    this.shape = shape;
    this.rows = rows;
    this.seed = seed;
    this.tables = IntStream.rangeClosed(1, tables).mapToObj(number -> "t" + number).toList();
    var random = new SplittableRandom(seed + shape.name().hashCode());
    key = shape == Shape.UUID ? "md5(n || '.%s')::uuid".formatted(seed) : "n::bigint";
    while (values.size() < shape.columns - 2) {
      var number = "abs(hashint8extended(n, %s) %% 1000000)".formatted(random.nextInt());
      var value =
          shape == Shape.LARGE && values.size() == 1
              ? LARGE_VALUE
              : "case when # % 10 > 0 then " + VALUES.get(random.nextInt(VALUES.size())) + " end";
      values.add(value.replace("#", number));
    }
  }

  /** Many tables grow in number, and a single one in rows. */
  Dataset times(int factor) {
    return shape == Shape.TABLES
        ? new Dataset(shape, tables.size() * factor, rows, seed)
        : new Dataset(shape, tables.size(), rows * factor, seed);
  }

  @Override
  public String toString() {
    return "%s change rows in %s transactions%s"
        .formatted(
            Report.number((double) changeRows() * tables.size()),
            Report.number((double) transactions()),
            tables.size() > 1 ? " and " + tables.size() + " tables" : "");
  }

  List<String> tables() {
    return tables;
  }

  /** How many each table begins with. */
  int rows() {
    return rows;
  }

  /** In each table after all rounds, with both images of an update. */
  long changeRows() {
    return ROUNDS * (rows / 2L + rows + rows / 10);
  }

  long netChanges() {
    return ROUNDS * (rows / 2L) + rows;
  }

  long transactions() {
    long each = 2L * chunks(rows / 2) + chunks(rows / 10);
    return ROUNDS * each * tables.size();
  }

  /** The key of a row that every round updates. */
  String busiestKey(Session session) {
    return session
        .text("select %s from (select %s as n) one".formatted(key, rows / 2 + 1))
        .orElseThrow();
  }

  void create(Session session) {
    for (var table : tables) {
      session.script(
          "create table %s as %s; alter table %1$s add primary key (id)"
              .formatted(table, select("1", Integer.toString(rows))));
    }
  }

  void write(Session session, int round) {
    int half = rows / 2;
    int tenth = rows / 10;
    var keys = "id = any(array(select %s from generate_series(low, high) n))".formatted(key);
    // The first value becomes another row's, and the others are left alone.
    var changed = "(select %s from (select low + version + 1 as n) other)".formatted(values.get(0));
    for (var table : tables) {
      inChunks(
          session,
          rows + round * half,
          half,
          "insert into %s %s".formatted(table, select("low", "high")));
      inChunks(
          session,
          half - round * tenth,
          half,
          "update %s set version = version + 1, c1 = %s where %s".formatted(table, changed, keys));
      inChunks(session, round * tenth, tenth, "delete from %s where %s".formatted(table, keys));
    }
  }

  /** Of all rows of all tables. */
  Digest digest(Session session) {
    return Digest.of(session, each("select '%1$s', * from %1$s"));
  }

  /** A query that reads the same in PostgreSQL and DuckDB, and differs if a change was missed. */
  String summary() {
    return "select concat_ws(' ', count(*), sum(version), count(c1)) from (%s) every_row"
        .formatted(each("select version, c1 from public.%s"));
  }

  private String each(String query) {
    return tables.stream().map(query::formatted).collect(joining(" union all "));
  }

  private int chunks(int count) {
    return 1 + (count - 1) / shape.transactionRows;
  }

  private void inChunks(Session session, int after, int count, String statement) {
    session.script(
        """
        do $$
        declare
          high integer;
        begin
          set enable_seqscan = off;
          for low in %1$s + 1 .. %2$s by %3$s loop
            high := least(low + %3$s - 1, %2$s);
            %4$s;
            commit;
          end loop;
          reset enable_seqscan;
        end $$
        """
            .formatted(after, after + count, Math.min(count, shape.transactionRows), statement));
  }

  private String select(String first, String last) {
    return "select %s as id, 0 as version, %s from generate_series(%s, %s) n"
        .formatted(
            key,
            IntStream.range(0, values.size())
                .mapToObj(i -> "%s as c%s".formatted(values.get(i), i + 1))
                .collect(joining(", ")),
            first,
            last);
  }
}
