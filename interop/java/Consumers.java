import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.paimon.table.FileStoreTable;

/** Java's streaming reader under a consumer, and its expiry. Requests are like those of Paimon. */
final class Consumers {
  private final Paimon paimon;

  private Consumers(String warehouse) {
    paimon = new Paimon(warehouse, false);
  }

  public static void main(String[] arguments) throws Exception {
    var consumers = new Consumers(arguments[0]);
    Requests.serve(Map.of("consume", consumers::consume, "expire", consumers::expire));
  }

  /** Returns the kinds and rows from the "consumer-id" option's place on, and then moves it. */
  private Object consume(JsonNode request) throws Exception {
    var table = paimon.table(request);
    var builder = table.newReadBuilder();
    var scan = builder.newStreamScan();
    var rows = new ArrayList<>();
    long latest = table.latestSnapshot().orElseThrow().id();
    for (int round = 0; !Objects.equals(scan.checkpoint(), latest + 1); round++) {
      if (round > latest + 1) {
        throw new IllegalStateException("the reader is stuck at snapshot " + scan.checkpoint());
      }
      var reader = builder.newRead().createReader(scan.plan());
      reader.forEachRemaining(
          row ->
              rows.add(
                  List.of(row.getRowKind().shortString(), Spelling.spell(row, table.rowType()))));
    }
    scan.notifyCheckpointComplete(scan.checkpoint());
    return rows;
  }

  /** Expires snapshots and then changelogs by the table's options, as a commit does. */
  private Object expire(JsonNode request) throws Exception {
    var table = (FileStoreTable) paimon.table(request);
    var config = table.coreOptions().expireConfig();
    table.newExpireSnapshots().config(config).expire();
    table.newExpireChangelog().config(config).expire();
    return null;
  }
}
