import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.arrow.flight.*;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.sink.FixedBucketRowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;

/**
 * Java Paimon behind the protocol of lookup_peers.py. Given a folder after the warehouse, it asks a
 * LocalTableQuery, which copies each data file into a lookup file there and never looks for a newer
 * snapshot. Otherwise it plans and reads with a filter.
 */
final class LookupPeer extends NoOpFlightProducer {
  private static final Map<String, String> OPTIONS =
      Map.of("lookup.cache-max-memory-size", "3gb", "lookup.cache-spill-compression", "none");
  // The result's only field has the number and the type of a BytesValue's.
  private static final byte[] PREPARED =
      Any.newBuilder()
          .setTypeUrl(
              "type.googleapis.com/arrow.flight.protocol.sql.ActionCreatePreparedStatementResult")
          .setValue(BytesValue.of(ByteString.copyFromUtf8("lookup")).toByteString())
          .build()
          .toByteArray();

  private final BufferAllocator allocator = new RootAllocator();
  private final FileStoreTable table;
  private final Schema schema;
  private final FixedBucketRowKeyExtractor buckets;
  private LocalTableQuery local;
  private volatile long key;

  private LookupPeer(String[] arguments) throws Exception {
    table = (FileStoreTable) new Paimon(arguments[0], true).table("bench.keyed", OPTIONS);
    schema = ArrowRows.schema(table.rowType());
    buckets = new FixedBucketRowKeyExtractor(table.schema());
    if (arguments.length > 1) {
      local = table.newLocalTableQuery().withIOManager(IOManager.create(arguments[1]));
      for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
        local.refreshFiles(split.partition(), split.bucket(), List.of(), split.dataFiles());
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    var peer = new LookupPeer(arguments);
    var location = Location.forGrpcInsecure("127.0.0.1", 0);
    var server = FlightServer.builder(peer.allocator, location, peer).build().start();
    System.out.println("grpc://127.0.0.1:" + server.getPort());
    server.awaitTermination();
  }

  @Override
  public void doAction(CallContext context, Action action, StreamListener<Result> listener) {
    if (action.getType().equals("CreatePreparedStatement")) {
      listener.onNext(new Result(PREPARED));
    }
    listener.onCompleted();
  }

  @Override
  public Runnable acceptPut(CallContext context, FlightStream in, StreamListener<PutResult> out) {
    return () -> {
      while (in.next()) {
        key = ((BigIntVector) in.getRoot().getVector(0)).get(0);
      }
      out.onCompleted();
    };
  }

  @Override
  public FlightInfo getFlightInfo(CallContext context, FlightDescriptor descriptor) {
    var command = new String(descriptor.getCommand(), StandardCharsets.ISO_8859_1);
    if (!command.contains("CommandPreparedStatementQuery")) {
      throw CallStatus.UNIMPLEMENTED.toRuntimeException();
    }
    var endpoint = new FlightEndpoint(new Ticket(new byte[1]));
    return new FlightInfo(schema, descriptor, List.of(endpoint), -1, -1);
  }

  @Override
  public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
    try (var rows = new ArrowRows(schema, 1, allocator, batch -> send(batch, listener))) {
      if (local != null) {
        var row = GenericRow.of(key);
        buckets.setRecord(row); // the key is the first column
        rows.accept(local.lookup(BinaryRow.EMPTY_ROW, buckets.bucket(), row));
      } else {
        var filter = new PredicateBuilder(table.rowType()).equal(0, key);
        var builder = table.newReadBuilder().withFilter(filter);
        var plan = builder.newScan().plan();
        builder.newRead().executeFilter().createReader(plan).forEachRemaining(rows::accept);
      }
      listener.completed();
    } catch (Exception e) {
      listener.error(CallStatus.INTERNAL.withDescription(e.toString()).toRuntimeException());
    }
  }

  private static void send(VectorSchemaRoot batch, ServerStreamListener listener) {
    listener.start(batch);
    listener.putNext();
  }
}
