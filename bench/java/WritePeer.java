import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.flight.*;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.*;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.*;

/** Java Paimon's writer behind the protocol of write_peers.py. It compacts only on request. */
final class WritePeer extends NoOpFlightProducer {
  private static final int CORES = Runtime.getRuntime().availableProcessors();
  private static final Map<String, String> OPTIONS = Map.of("write-only", "true");
  private static final Pattern INSERT =
      Pattern.compile("INSERT INTO (\\S+) VALUES \\((\\d+), '([^']*)', ([\\d.]+)\\)");
  private static final Pattern COMPACT = Pattern.compile("CALL sys.compact\\(table => '(.+)'\\)");

  private record Statement(String table, GenericRow row, CompletableFuture<Void> committed) {}

  private final BufferAllocator allocator = new RootAllocator();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final BlockingQueue<Statement> waiting = new LinkedBlockingQueue<>();
  private final Paimon paimon;

  private WritePeer(String warehouse) {
    paimon = new Paimon(warehouse, true);
  }

  public static void main(String[] arguments) throws Exception {
    var peer = new WritePeer(arguments[0]);
    var location = Location.forGrpcInsecure("127.0.0.1", 0);
    var server = FlightServer.builder(peer.allocator, location, peer).build().start();
    System.out.println("grpc://127.0.0.1:" + server.getPort());
    peer.commitStatements();
  }

  @Override
  public Runnable acceptPut(CallContext context, FlightStream in, StreamListener<PutResult> out) {
    return () -> {
      try {
        load(paimon.table(String.join(".", in.getDescriptor().getPath()), OPTIONS), in);
        out.onCompleted();
      } catch (Exception e) {
        out.onError(CallStatus.INTERNAL.withDescription(e.toString()).toRuntimeException());
      }
    };
  }

  /** Writes on every core. A bucket has one writer, so each sees all the batches of a key table. */
  private void load(Table table, FlightStream in) throws Exception {
    boolean keyed = !table.primaryKeys().isEmpty();
    var builder = table.newBatchWriteBuilder();
    var schema = in.getSchema();
    var queues = new ArrayList<BlockingQueue<Optional<ArrowRecordBatch>>>();
    var tasks = new ArrayList<Future<List<CommitMessage>>>();
    for (int i = 0; i < CORES; i++) {
      int share = keyed ? i : -1;
      var queue = new LinkedBlockingQueue<Optional<ArrowRecordBatch>>();
      queues.add(queue);
      tasks.add(threads.submit(() -> write(builder, schema, queue, share)));
    }
    for (int batch = 0; in.next(); batch++) {
      for (var queue : keyed ? queues : List.of(queues.get(batch % CORES))) {
        queue.add(Optional.of(new VectorUnloader(in.getRoot()).getRecordBatch()));
      }
    }
    queues.forEach(queue -> queue.add(Optional.empty()));
    commit(builder, tasks);
  }

  /** Compacts each bucket fully, as many at once as there are cores. */
  private void compact(String name) throws Exception {
    var table = paimon.table(name, Map.of("write-only", "false", "read.batch-size", "8192"));
    var builder = table.newBatchWriteBuilder();
    var tasks = new ArrayList<Future<List<CommitMessage>>>();
    var workers = Executors.newFixedThreadPool(CORES);
    for (var bucket : ((FileStoreTable) table).newSnapshotReader().bucketEntries()) {
      tasks.add(
          workers.submit(
              () -> {
                try (var write = builder.newWrite()) {
                  write.compact(bucket.partition(), bucket.bucket(), true);
                  return write.prepareCommit();
                }
              }));
    }
    workers.shutdown();
    commit(builder, tasks);
  }

  private static void commit(BatchWriteBuilder builder, List<Future<List<CommitMessage>>> tasks)
      throws Exception {
    var messages = new ArrayList<CommitMessage>();
    for (var task : tasks) {
      messages.addAll(task.get());
    }
    try (var commit = builder.newCommit()) {
      commit.commit(messages);
    }
  }

  private List<CommitMessage> write(
      BatchWriteBuilder builder,
      Schema schema,
      BlockingQueue<Optional<ArrowRecordBatch>> queue,
      int share)
      throws Exception {
    try (var write = builder.newWrite();
        var batch = VectorSchemaRoot.create(schema, allocator)) {
      var vectors = batch.getFieldVectors().toArray(FieldVector[]::new);
      var row = new GenericRow(vectors.length);
      for (Optional<ArrowRecordBatch> next; (next = queue.take()).isPresent(); ) {
        try (var buffers = next.get()) {
          new VectorLoader(batch).load(buffers);
        }
        for (int at = 0; at < batch.getRowCount(); at++) {
          row.setField(0, value(vectors[0], at)); // the key
          if (share < 0 || write.getBucket(row) % CORES == share) {
            for (int i = 1; i < vectors.length; i++) {
              row.setField(i, value(vectors[i], at));
            }
            write.write(row);
          }
        }
      }
      return write.prepareCommit();
    }
  }

  /** Knows only the benchmark's types. */
  private static Object value(FieldVector vector, int at) {
    if (vector.isNull(at)) {
      return null;
    } else if (vector instanceof VarCharVector v) {
      return BinaryString.fromBytes(v.get(at));
    } else if (vector instanceof DecimalVector v) {
      long unscaled = v.getDataBuffer().getLong(16L * at);
      return Decimal.fromUnscaledLong(unscaled, v.getPrecision(), v.getScale());
    } else if (vector instanceof TimeStampMicroVector v) {
      return Timestamp.fromMicros(v.get(at));
    }
    return vector.getObject(at);
  }

  @Override
  public FlightInfo getFlightInfo(CallContext context, FlightDescriptor descriptor) {
    String text = new String(descriptor.getCommand(), StandardCharsets.UTF_8);
    Matcher call = COMPACT.matcher(text);
    try {
      if (call.matches()) {
        compact(call.group(1));
      } else {
        insert(text);
      }
    } catch (Exception e) {
      throw CallStatus.INTERNAL.withDescription(e.toString()).toRuntimeException();
    }
    return new FlightInfo(new Schema(List.of()), descriptor, List.of(), -1, 1);
  }

  private void insert(String text) {
    Matcher parts = INSERT.matcher(text);
    if (!parts.matches()) {
      throw new IllegalArgumentException(text);
    }
    var row =
        GenericRow.of(
            Long.parseLong(parts.group(2)),
            BinaryString.fromString(parts.group(3)),
            Double.parseDouble(parts.group(4)));
    var statement = new Statement(parts.group(1), row, new CompletableFuture<>());
    waiting.add(statement);
    statement.committed.join();
  }

  /** Keeps one streaming writer open, for the table of the first statement. A failure ends all. */
  private void commitStatements() {
    try {
      var group = new ArrayList<>(List.of(waiting.take()));
      String name = group.get(0).table;
      var builder = paimon.table(name, OPTIONS).newStreamWriteBuilder();
      var write = builder.newWrite();
      var commit = builder.newCommit();
      for (long id = 0; ; id++) {
        if (name.endsWith("_grouped")) {
          waiting.drainTo(group);
        }
        for (Statement statement : group) {
          write.write(statement.row);
        }
        commit.commit(id, write.prepareCommit(false, id));
        group.forEach(statement -> statement.committed.complete(null));
        group = new ArrayList<>(List.of(waiting.take()));
      }
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }
}
