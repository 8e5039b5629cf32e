import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The benchmark's JDBC client; see Requests for the protocol. */
final class JdbcClient {
  public static void main(String[] arguments) throws Exception {
    try (Connection connection = DriverManager.getConnection(arguments[0]);
        Statement statement = connection.createStatement()) {
      // Loads the driver's classes, which is a part of starting up.
      statement.executeQuery("SELECT 1").close();
      Requests.serve(
          Map.of(
              "time", request -> time(statement, request),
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
