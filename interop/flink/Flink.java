import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs statements in a local Flink. The first argument names a file for the last one's rows. With
 * the property "stream.rows" they run in streaming mode, each until it has given so many rows.
 */
public class Flink {
  private static final String[] ADDRESSES = {
    "jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host", "taskmanager.host",
    "rest.bind-address", "rest.address"
  };

  public static void main(String[] arguments) throws Exception {
    var settings = new Configuration();
    Integer limit = Integer.getInteger("stream.rows");
    settings.setString("execution.runtime-mode", limit == null ? "batch" : "streaming");
    settings.setString("parallelism.default", "1");
    settings.setString("table.dml-sync", "true");
    settings.setString("web.submit.enable", "false");
    settings.setString("web.cancel.enable", "false");
    for (var key : ADDRESSES) {
      settings.setString(key, "127.0.0.1");
    }
    var flink = TableEnvironment.create(settings);
    var rows = new ArrayList<String>();
    for (var statement : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      rows.clear();
      var result = flink.executeSql(statement).collect();
      while ((limit == null || rows.size() < limit) && result.hasNext()) {
        rows.add(result.next().toString());
      }
    }
    Files.write(Path.of(arguments[0]), rows);
    System.exit(0);
  }
}
