import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.apache.arrow.flight.*;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.types.RowType;

/** Java Paimon's reader and writer, on every core, behind the protocol of peer_server.py. */
final class PaimonPeer extends NoOpFlightProducer {
  private static final int CORES = Runtime.getRuntime().availableProcessors();
  // The default splits are too large to keep every core busy.
  private static final Map<String, String> READ_OPTIONS =
      Map.of("source.split.target-size", "16mb");

  /** Takes the rows that one thread reads. */
  interface Rows extends AutoCloseable {
    void accept(InternalRow row) throws Exception;
  }

  private final BufferAllocator allocator = new RootAllocator();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Paimon paimon;

  private PaimonPeer(String warehouse) {
    paimon = new Paimon(warehouse, true);
  }

  public static void main(String[] arguments) throws Exception {
    var peer = new PaimonPeer(arguments[0]);
    var location = Location.forGrpcInsecure("127.0.0.1", 0);
    var server = FlightServer.builder(peer.allocator, location, peer).build().start();
    System.out.println("grpc://127.0.0.1:" + server.getPort());
    server.awaitTermination();
  }

  @Override
  public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
    var pressure = new BackpressureStrategy.CallbackBackpressureStrategy();
    pressure.register(listener);
    // gRPC reports readiness only once this call has returned.
    threads.execute(() -> stream(ticket, listener, pressure));
  }

  private void stream(Ticket ticket, ServerStreamListener listener, BackpressureStrategy pressure) {
    try {
      var query = new Query(ticket.getBytes());
      try (var wire = VectorSchemaRoot.create(ArrowRows.schema(query.type()), allocator)) {
        listener.setUseZeroCopy(true);
        listener.start(wire);
        query.read(
            batch -> {
              synchronized (wire) {
                pressure.waitForListener(0);
                try (var buffers = new VectorUnloader(batch).getRecordBatch()) {
                  new VectorLoader(wire).load(buffers);
                }
                listener.putNext();
              }
            });
        listener.completed();
      }
    } catch (Exception e) {
      listener.error(CallStatus.INTERNAL.withDescription(e.toString()).toRuntimeException());
    }
  }

  @Override
  public void doAction(CallContext context, Action action, StreamListener<Result> listener) {
    try {
      var rows = new LongAdder();
      long start = System.nanoTime();
      var query = new Query(action.getBody());
      if (query.parts.hasNonNull("target")) {
        query.insert();
      } else {
        query.read(batch -> rows.add(batch.getRowCount()));
      }
      var reply = List.of((System.nanoTime() - start) / 1e9, rows.sum());
      listener.onNext(new Result(Requests.JSON.writeValueAsBytes(reply)));
      listener.onCompleted();
    } catch (Exception e) {
      listener.onError(CallStatus.INTERNAL.withDescription(e.toString()).toRuntimeException());
    }
  }

  /** A Query of cases.py. */
  private final class Query {
    final JsonNode parts;
    final boolean grouped;
    final ReadBuilder builder;

    Query(byte[] json) throws Exception {
      parts = Requests.JSON.readTree(json);
      grouped = parts.get("grouped").asBoolean();
      Table table = paimon.table("bench." + parts.get("table").asText(), READ_OPTIONS);
      RowType type = table.rowType();
      builder = table.newReadBuilder();
      if (grouped) {
        builder.withReadType(type.project(Groups.INPUT));
      }
      if (parts.hasNonNull("column")) {
        int column = type.getFieldIndex(parts.get("column").asText());
        Object low = Spelling.parse(parts.get("low"), type.getTypeAt(column));
        Object high = Spelling.parse(parts.get("high"), type.getTypeAt(column));
        var where = new PredicateBuilder(type);
        var filter = low.equals(high) ? where.equal(column, low) : where.between(column, low, high);
        if (parts.hasNonNull("partition")) {
          int partition = parts.get("partition").asInt();
          filter =
              PredicateBuilder.and(filter, where.equal(type.getFieldIndex("l_partkey"), partition));
        }
        builder.withFilter(filter);
      }
    }

    RowType type() {
      return grouped ? Groups.OUTPUT : builder.readType();
    }

    void read(Consumer<VectorSchemaRoot> send) throws Exception {
      if (!grouped) {
        scan(false, thread -> new ArrowRows(type(), allocator, send));
        return;
      }
      var groups = new Groups();
      scan(false, thread -> groups.share());
      try (var out = new ArrowRows(type(), allocator, send)) {
        groups.emit(out::accept);
      }
    }

    /** A bucket has one writer, so for a key table each thread reads all and keeps its buckets. */
    void insert() throws Exception {
      Table target = paimon.table(parts.get("target").asText(), Map.of("write-only", "true"));
      boolean keyed = !target.primaryKeys().isEmpty();
      var writes = target.newBatchWriteBuilder();
      var messages = Collections.synchronizedList(new ArrayList<CommitMessage>());
      scan(
          keyed,
          thread ->
              new Rows() {
                final BatchTableWrite write = writes.newWrite();

                @Override
                public void accept(InternalRow row) throws Exception {
                  if (!keyed || write.getBucket(row) % CORES == thread) {
                    write.write(row);
                  }
                }

                @Override
                public void close() throws Exception {
                  messages.addAll(write.prepareCommit());
                  write.close();
                }
              });
      try (var commit = writes.newCommit()) {
        commit.commit(messages);
      }
    }

    /** Reads on every core; the threads share out the splits, unless each is to read them all. */
    private void scan(boolean eachReadsAll, IntFunction<Rows> sinks) throws Exception {
      var shared = new ConcurrentLinkedQueue<>(builder.newScan().plan().splits());
      var tasks = new ArrayList<Callable<Void>>();
      for (int i = 0; i < CORES; i++) {
        int thread = i;
        Queue<Split> splits = eachReadsAll ? new ArrayDeque<>(shared) : shared;
        tasks.add(() -> drain(splits, sinks.apply(thread)));
      }
      for (Future<Void> task : threads.invokeAll(tasks)) {
        task.get();
      }
    }

    private Void drain(Queue<Split> splits, Rows sink) throws Exception {
      try (sink) {
        for (Split split; (split = splits.poll()) != null; ) {
          try (var reader = builder.newRead().executeFilter().createReader(split)) {
            for (var batch = reader.readBatch(); batch != null; batch = reader.readBatch()) {
              for (InternalRow row; (row = batch.next()) != null; ) {
                sink.accept(row);
              }
              batch.releaseBatch();
            }
          }
        }
      }
      return null;
    }
  }
}
