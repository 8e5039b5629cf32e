import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs statements in a local Flink. The first argument names a file for the last one's rows. */
public class Flink {
  private static final String[] ADDRESSES = {
    "jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host", "taskmanager.host",
    "rest.bind-address", "rest.address"
  };

  public static void main(String[] arguments) throws Exception {
    var settings = new Configuration();
    settings.setString("execution.runtime-mode", "batch");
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
      flink.executeSql(statement).collect().forEachRemaining(row -> rows.add(row.toString()));
    }
    Files.write(Path.of(arguments[0]), rows);
    System.exit(0);
  }
}
