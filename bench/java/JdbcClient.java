import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.zip.CRC32;

/** The benchmark's JDBC client; see Requests for the protocol. */
final class JdbcClient {
  private static final Map<String, PreparedStatement> PREPARED = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    try (Connection connection = DriverManager.getConnection(arguments[0]);
        Statement statement = connection.createStatement()) {
      // Loads the driver's classes, which is a part of starting up.
      statement.executeQuery("SELECT 1").close();
      Requests.serve(
          Map.of(
              "time", request -> time(statement, request),
              "prepared", request -> prepared(connection, request),
              "checksums", request -> checksums(statement, request),
              "export", request -> export(statement, request)));
    }
  }

  /** Gets every value of "sql"; returns the seconds and the rows. */
  private static Object time(Statement statement, JsonNode request) throws Exception {
    long start = System.nanoTime();
    long rows = 0;
    if (statement.execute(request.get("sql").asText())) {
      try (ResultSet results = statement.getResultSet()) {
        int columns = results.getMetaData().getColumnCount();
        for (; results.next(); rows++) {
          for (int i = 1; i <= columns; i++) {
            results.getObject(i);
          }
        }
      }
    }
    return List.of((System.nanoTime() - start) / 1e9, rows);
  }

  /** Runs "sql", which it prepares once, for "key" if any; returns the seconds and the rows. */
  private static Object prepared(Connection connection, JsonNode request) throws Exception {
    long start = System.nanoTime();
    String sql = request.get("sql").asText();
    if (!PREPARED.containsKey(sql)) {
      PREPARED.put(sql, connection.prepareStatement(sql));
    }
    PreparedStatement statement = PREPARED.get(sql);
    if (request.hasNonNull("key")) {
      statement.setLong(1, request.get("key").asLong());
    }
    var rows = new ArrayList<Object[]>();
    try (ResultSet results = statement.executeQuery()) {
      while (results.next()) {
        var row = new Object[results.getMetaData().getColumnCount()];
        for (int i = 0; i < row.length; i++) {
          row[i] = results.getObject(i + 1);
        }
        rows.add(row);
      }
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    rows.forEach(row -> Arrays.setAll(row, i -> Objects.toString(row[i], null)));
    return List.of(seconds, rows);
  }

  /** Returns each row of "sql", which has an id and bytes, with their CRC-32 for the bytes. */
  private static Object checksums(Statement statement, JsonNode request) throws Exception {
    var rows = new ArrayList<List<Long>>();
    try (ResultSet results = statement.executeQuery(request.get("sql").asText())) {
      while (results.next()) {
        var checksum = new CRC32();
        checksum.update(results.getBytes(2));
        rows.add(List.of(results.getLong(1), checksum.getValue()));
      }
    }
    return rows;
  }

  /** Writes the result of "sql" to "path" as CSV. The benchmark's values need no quotes. */
  private static Object export(Statement statement, JsonNode request) throws Exception {
    try (ResultSet results = statement.executeQuery(request.get("sql").asText());
        var out = Files.newBufferedWriter(Path.of(request.get("path").asText()))) {
      int columns = results.getMetaData().getColumnCount();
      for (int i = 1; i <= columns; i++) {
        out.append(results.getMetaData().getColumnLabel(i)).append(i < columns ? ',' : '\n');
      }
      while (results.next()) {
        for (int i = 1; i <= columns; i++) {
          out.append(Objects.toString(results.getObject(i), "")).append(i < columns ? ',' : '\n');
        }
      }
    }
    return null;
  }
}
