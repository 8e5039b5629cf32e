import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.InvocationTargetException;
import java.math.BigDecimal;
import java.sql.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** One connection of the Flight SQL JDBC driver, at first to the URL that the argument gives. */
final class Jdbc {
  private Connection connection;
  private Statement started;
  private Future<Object> outcome;
  private ResultSet opened;

  private Jdbc(Connection connection) {
    this.connection = connection;
  }

  public static void main(String[] arguments) throws Exception {
    var jdbc = new Jdbc(DriverManager.getConnection(arguments[0]));
    Requests.serve(
        Map.ofEntries(
            Map.entry("connect", jdbc::connect),
            Map.entry("open", jdbc::open),
            Map.entry("next", jdbc::next),
            Map.entry("execute", jdbc::execute),
            Map.entry("query", jdbc::query),
            Map.entry("update", jdbc::update),
            Map.entry("batch", jdbc::batch),
            Map.entry("get", jdbc::get),
            Map.entry("start", jdbc::start),
            Map.entry("cancel", jdbc::cancel),
            Map.entry("metadata", jdbc::metadata),
            Map.entry("allMetadata", jdbc::allMetadata)));
    jdbc.connection.close();
  }

  /** Replaces the connection by one to "url". */
  private Object connect(JsonNode request) throws SQLException {
    Connection previous = connection;
    connection = DriverManager.getConnection(request.get("url").asText());
    previous.close();
    return null;
  }

  /** Runs "sql" as a plain statement, within any "timeout"; returns its result set or count. */
  private Object execute(JsonNode request) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setQueryTimeout(request.path("timeout").asInt());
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

  /** Prepares "sql" once, and returns the rows changed for each list in "parameters". */
  private Object update(JsonNode request) throws SQLException {
    try (var statement = connection.prepareStatement(request.get("sql").asText())) {
      var counts = new ArrayList<>();
      for (JsonNode parameters : request.get("parameters")) {
        bind(statement, parameters);
        counts.add(statement.executeUpdate());
      }
      return counts;
    }
  }

  /** Returns the rows of "sql", each column read by the ResultSet method that "getters" names. */
  private Object get(JsonNode request) throws Exception {
    try (var statement = connection.createStatement();
        var results = statement.executeQuery(request.get("sql").asText())) {
      var rows = new ArrayList<>();
      while (results.next()) {
        var row = new ArrayList<>();
        for (JsonNode name : request.get("getters")) {
          int column = row.size() + 1;
          Object value =
              name.asText().equals("UtcTimestamp")
                  ? results.getTimestamp(column, utc())
                  : ResultSet.class
                      .getMethod("get" + name.asText(), int.class)
                      .invoke(results, column);
          row.add(results.wasNull() ? null : spell(value));
        }
        rows.add(row);
      }
      return rows;
    }
  }

  /** Starts to read the query "sql" on another thread. */
  private Object start(JsonNode request) throws SQLException {
    started = connection.createStatement();
    String sql = request.get("sql").asText();
    outcome = ForkJoinPool.commonPool().submit(() -> spell(started.executeQuery(sql)));
    return null;
  }

  /** Closes the result that was open, and opens that of any "sql". */
  private Object open(JsonNode request) throws SQLException {
    if (opened != null) {
      opened.getStatement().close();
      opened = null;
    }
    if (request.has("sql")) {
      Statement statement = connection.createStatement();
      statement.setQueryTimeout(60);
      opened = statement.executeQuery(request.get("sql").asText());
    }
    return null;
  }

  /** Waits for the next row of the open result. */
  private Object next(JsonNode request) throws SQLException {
    return opened.next() ? row(opened) : null;
  }

  /** Cancels the started query, and gives its outcome. */
  private Object cancel(JsonNode request) throws Exception {
    started.cancel();
    return outcome.get(1, TimeUnit.MINUTES);
  }

  /** Calls every method of DatabaseMetaData, and returns their "values" and "errors" by name. */
  private Object allMetadata(JsonNode request) throws Exception {
    var values = new TreeMap<String, Object>();
    var errors = new TreeMap<String, String>();
    Map<Class<?>, Object> samples =
        Map.of(int.class, ResultSet.TYPE_FORWARD_ONLY, boolean.class, true);
    for (var method : DatabaseMetaData.class.getDeclaredMethods()) {
      Object[] arguments = Arrays.stream(method.getParameterTypes()).map(samples::get).toArray();
      if (method.getName().matches("get(Primary|Imported|Exported)Keys|getCrossReference")) {
        for (int i = 2; i < arguments.length; i += 3) {
          arguments[i - 1] = request.get("database").asText();
          arguments[i] = request.get("table").asText();
        }
      } else if (method.getName().equals("supportsTransactionIsolationLevel")) {
        arguments[0] = Connection.TRANSACTION_SERIALIZABLE;
      }
      String name = method.getName() + (arguments.length > 0 ? "/" + arguments.length : "");
      try {
        values.put(name, spell(method.invoke(connection.getMetaData(), arguments)));
      } catch (InvocationTargetException e) {
        errors.put(name, e.getCause().toString());
      }
    }
    return Map.of("values", values, "errors", errors);
  }

  private static Calendar utc() {
    return Calendar.getInstance(TimeZone.getTimeZone("UTC"));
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
        case "Byte" -> statement.setByte(i, Byte.parseByte(text));
        case "Short" -> statement.setShort(i, Short.parseShort(text));
        case "Float" -> statement.setFloat(i, Float.parseFloat(text));
        case "Int" -> statement.setInt(i, Integer.parseInt(text));
        case "Long" -> statement.setLong(i, Long.parseLong(text));
        case "Double" -> statement.setDouble(i, Double.parseDouble(text));
        case "BigDecimal" -> statement.setBigDecimal(i, new BigDecimal(text));
        case "String" -> statement.setString(i, text);
        case "Bytes" -> statement.setBytes(i, HexFormat.of().parseHex(text));
        case "Date" -> statement.setDate(i, Date.valueOf(text));
        case "Timestamp" -> statement.setTimestamp(i, Timestamp.valueOf(text));
        case "UtcTimestamp" -> statement.setTimestamp(i, Timestamp.valueOf(text), utc());
        case "Time" -> statement.setTime(i, Time.valueOf(text));
        case "Array" -> {
          Object[] elements = Requests.JSON.convertValue(parameter.get(1), Integer[].class);
          statement.setArray(i, statement.getConnection().createArrayOf("INTEGER", elements));
        }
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
              "code", metadata.getColumnType(i),
              "precision", metadata.getPrecision(i),
              "scale", metadata.getScale(i)));
    }
    return columns;
  }

  private static List<Object> rows(ResultSet results) throws SQLException {
    var rows = new ArrayList<>();
    while (results.next()) {
      rows.add(row(results));
    }
    return rows;
  }

  private static Object[] row(ResultSet results) throws SQLException {
    var row = new Object[results.getMetaData().getColumnCount()];
    for (int i = 0; i < row.length; i++) {
      // The driver's getObject does not implement this type.
      boolean zoned = results.getMetaData().getColumnType(i + 1) == Types.TIMESTAMP_WITH_TIMEZONE;
      row[i] = spell(zoned ? results.getTimestamp(i + 1) : results.getObject(i + 1));
    }
    return row;
  }
}
