import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.sql.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** One connection of the Flight SQL JDBC driver, to the URL that the argument gives. */
final class Jdbc {
  private final Connection connection;

  private Jdbc(Connection connection) {
    this.connection = connection;
  }

  public static void main(String[] arguments) throws Exception {
    try (Connection connection = DriverManager.getConnection(arguments[0])) {
      var jdbc = new Jdbc(connection);
      Requests.serve(
          Map.of(
              "execute", jdbc::execute,
              "query", jdbc::query,
              "batch", jdbc::batch,
              "metadata", jdbc::metadata));
    }
  }

  /** Runs "sql" as a plain statement; returns its result set or its update count. */
  private Object execute(JsonNode request) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      boolean hasRows = statement.execute(request.get("sql").asText());
      return hasRows ? spell(statement.getResultSet()) : statement.getUpdateCount();
    }
  }

  /** Prepares "sql" once, and returns a result set for each list in "parameters". */
  private Object query(JsonNode request) throws SQLException {
    try (var statement = connection.prepareStatement(request.get("sql").asText())) {
      var results = new ArrayList<>();
      for (JsonNode parameters : request.get("parameters")) {
        bind(statement, parameters);
        results.add(spell(statement.executeQuery()));
      }
      return results;
    }
  }

  /** Runs "sql" as one batch of the lists in "parameters"; returns the rows changed. */
  private Object batch(JsonNode request) throws SQLException {
    try (var statement = connection.prepareStatement(request.get("sql").asText())) {
      for (JsonNode parameters : request.get("parameters")) {
        bind(statement, parameters);
        statement.addBatch();
      }
      return Arrays.stream(statement.executeBatch()).sum();
    }
  }

  /** Calls a "method" of DatabaseMetaData with "arguments". */
  private Object metadata(JsonNode request) throws Exception {
    JsonNode given = request.path("arguments");
    for (var method : DatabaseMetaData.class.getMethods()) {
      Class<?>[] types = method.getParameterTypes();
      if (method.getName().equals(request.get("method").asText()) && types.length == given.size()) {
        var arguments = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
          arguments[i] = Requests.JSON.treeToValue(given.get(i), types[i]);
        }
        return spell(method.invoke(connection.getMetaData(), arguments));
      }
    }
    throw new NoSuchMethodException(request.get("method").asText());
  }

  /** A parameter is null, or a pair of a setter's name and the value's text. */
  private static void bind(PreparedStatement statement, JsonNode parameters) throws SQLException {
    for (int i = 1; i <= parameters.size(); i++) {
      JsonNode parameter = parameters.get(i - 1);
      String text = parameter.path(1).asText();
      switch (parameter.path(0).asText("Null")) {
        case "Null" -> statement.setNull(i, Types.NULL);
        case "Boolean" -> statement.setBoolean(i, Boolean.parseBoolean(text));
        case "Int" -> statement.setInt(i, Integer.parseInt(text));
        case "Long" -> statement.setLong(i, Long.parseLong(text));
        case "Double" -> statement.setDouble(i, Double.parseDouble(text));
        case "BigDecimal" -> statement.setBigDecimal(i, new BigDecimal(text));
        case "String" -> statement.setString(i, text);
        case "Bytes" -> statement.setBytes(i, HexFormat.of().parseHex(text));
        case "Date" -> statement.setDate(i, Date.valueOf(text));
        case "Timestamp" -> statement.setTimestamp(i, Timestamp.valueOf(text));
        default -> throw new IllegalArgumentException("no setter for " + parameter);
      }
    }
  }

  /** A result set becomes its "columns" and "rows"; what JSON lacks becomes Java's text for it. */
  static Object spell(Object value) throws SQLException {
    if (value instanceof ResultSet results) {
      try (results) {
        return Map.of("columns", columns(results.getMetaData()), "rows", rows(results));
      }
    }
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    }
    if (value instanceof Array array) {
      return array.getArray();
    }
    boolean plain = value == null || value instanceof Number || value instanceof Boolean;
    return plain ? value : value.toString();
  }

  private static List<Object> columns(ResultSetMetaData metadata) throws SQLException {
    var columns = new ArrayList<>();
    for (int i = 1; i <= metadata.getColumnCount(); i++) {
      columns.add(
          Map.of(
              "name", metadata.getColumnLabel(i),
              "type", JDBCType.valueOf(metadata.getColumnType(i)).getName(),
              "precision", metadata.getPrecision(i),
              "scale", metadata.getScale(i)));
    }
    return columns;
  }

  private static List<Object> rows(ResultSet results) throws SQLException {
    var rows = new ArrayList<>();
    while (results.next()) {
      var row = new Object[results.getMetaData().getColumnCount()];
      for (int i = 0; i < row.length; i++) {
        // The driver's getObject does not implement this type.
        boolean zoned = results.getMetaData().getColumnType(i + 1) == Types.TIMESTAMP_WITH_TIMEZONE;
        row[i] = spell(zoned ? results.getTimestamp(i + 1) : results.getObject(i + 1));
      }
      rows.add(row);
    }
    return rows;
  }
}
