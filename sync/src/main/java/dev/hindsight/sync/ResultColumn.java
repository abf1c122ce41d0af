package dev.hindsight.sync;

import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A column of a query's result.
 *
 * @param type as {@code format_type} writes it, or text where no file has such a type
 */
record ResultColumn(String name, String type) {
  static List<ResultColumn> of(Session session, String query) {
    return session.stream(
        "select * from (%s) result limit 0".formatted(query),
        0,
        rows -> {
          var metadata = rows.getMetaData();
          var columns = new ArrayList<ResultColumn>();
          for (int i = 1; i <= metadata.getColumnCount(); i++) {
            var name = metadata.getColumnTypeName(i);
            boolean isList = metadata.getColumnType(i) == Types.ARRAY && hasCommas(session, name);
            var type =
                type(
                    isList ? name.substring(1) : name,
                    metadata.getPrecision(i),
                    metadata.getScale(i));
            columns.add(new ResultColumn(metadata.getColumnLabel(i), isList ? type + "[]" : type));
          }
          return columns;
        });
  }

  /** Whether it is an array with commas between its elements, as those of box are not. */
  private static boolean hasCommas(Session session, String driverName) {
    return session.test(
        """
        select exists (
          select from pg_catalog.pg_type
          where oid = pg_catalog.to_regtype(?) and typdelim = ',' and typoutput = 'pg_catalog.array_out'::regproc)
        """,
        driverName.startsWith("\"") ? driverName : CommonSql.name(driverName));
  }

  private static String type(String driverName, int precision, int scale) {
    return switch (driverName) {
      case "bool" -> "boolean";
      case "int2", "smallserial" -> "smallint";
      case "int4", "serial" -> "integer";
      case "int8", "bigserial" -> "bigint";
      case "float4" -> "real";
      case "float8" -> "double precision";
      case "numeric" -> precision == 0 ? "numeric" : "numeric(%s,%s)".formatted(precision, scale);
      case "time", "timestamp" -> driverName + " without time zone";
      case "timestamptz" -> "timestamp with time zone";
      case "date", "uuid", "bytea", "json", "jsonb" -> driverName;
      default -> "text";
    };
  }

  /**
   * Pins the settings that could make a value's text inexact, and returns the query with its times
   * in UTC. The session's zone stays, as a user's condition may depend on it.
   *
   * @param hasLists whether the times in arrays are wanted in UTC too
   */
  static String exactly(
      Session session, String query, List<ResultColumn> columns, boolean hasLists) {
    session.script(
        "set transaction read only; set local jit = off;" + OutputSettings.HEX.forTransaction());
    var places = IntStream.range(0, columns.size()).boxed().toList();
    return "select %s from (%s) result(%s)"
        .formatted(
            CommonSql.list(places, i -> inUtc("v" + i, columns.get(i).type(), hasLists)),
            query,
            CommonSql.list(places, i -> "v" + i));
  }

  private static String inUtc(String value, String type, boolean hasLists) {
    if (type.equals("timestamp with time zone")) {
      return value + " at time zone 'UTC'";
    }
    // An array that is no list keeps its shape, and is refused for that.
    return hasLists && type.equals("timestamp with time zone[]")
        ? """
          case when pg_catalog.array_ndims(%1$s) = 1 and pg_catalog.array_lower(%1$s, 1) = 1
               then array(select pg_catalog.unnest(%1$s) at time zone 'UTC')::text else %1$s::text end\
          """
            .formatted(value)
        : value;
  }
}
