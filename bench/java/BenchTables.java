import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;

/** Writes the tables of java_data.py; see Requests for the protocol. */
final class BenchTables {
  public static void main(String[] arguments) throws Exception {
    var paimon = new Paimon(arguments[0], false);
    Requests.serve(
        Map.of(
            "create", paimon::create,
            "copy", request -> copy(paimon, request),
            "multiply", request -> multiply((FileStoreTable) paimon.table(request), request)));
  }

  /** Commits the rows of the table "source". */
  private static Object copy(Paimon paimon, JsonNode request) throws Exception {
    var source = paimon.table(request.get("source").asText(), Map.of()).newReadBuilder();
    Paimon.commit(
        paimon.table(request),
        write -> {
          try (var rows =
              source.newRead().createReader(source.newScan().plan()).toCloseableIterator()) {
            while (rows.hasNext()) {
              write.write(rows.next());
            }
          }
        });
    return null;
  }

  /**
   * Makes "commits" commits. Each lists every present file again, under a name that no file has and
   * with the bounds of the first column higher by another "step".
   */
  private static Object multiply(FileStoreTable table, JsonNode request) throws Exception {
    var entries = table.store().newScan().plan().files();
    for (int i = 1; i <= request.get("commits").asInt(); i++) {
      var messages = new ArrayList<CommitMessage>();
      for (var entry : entries) {
        var file = shifted(entry.file(), i * request.get("step").asLong());
        messages.add(
            new CommitMessageImpl(
                entry.partition(),
                entry.bucket(),
                entry.totalBuckets(),
                new DataIncrement(List.of(file), List.of(), List.of()),
                CompactIncrement.emptyIncrement()));
      }
      try (var commit = table.newBatchWriteBuilder().newCommit()) {
        commit.commit(messages);
      }
    }
    return null;
  }

  private static DataFileMeta shifted(DataFileMeta file, long shift) {
    SimpleStats stats = file.valueStats();
    BinaryRow min = stats.minValues().copy();
    BinaryRow max = stats.maxValues().copy();
    min.setLong(0, min.getLong(0) + shift);
    max.setLong(0, max.getLong(0) + shift);
    return DataFileMeta.forAppend(
        file.fileName().replace(".parquet", "-" + shift + ".parquet"),
        file.fileSize(),
        file.rowCount(),
        new SimpleStats(min, max, stats.nullCounts()),
        file.minSequenceNumber() + shift,
        file.maxSequenceNumber() + shift,
        file.schemaId(),
        List.of(),
        null,
        FileSource.APPEND,
        file.valueStatsCols(),
        null,
        null,
        null);
  }
}
