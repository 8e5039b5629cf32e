import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.*;
import org.apache.paimon.append.AppendCompactCoordinator;
import org.apache.paimon.append.dataevolution.DataEvolutionCompactCoordinator;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.codegen.CodeGenUtils;
import org.apache.paimon.crosspartition.GlobalIndexAssigner;
import org.apache.paimon.crosspartition.IndexBootstrap;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.*;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.*;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.shade.org.roaringbitmap.longlong.Roaring64Bitmap;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.*;

/**
 * The changes that Flink and Spark make to a table, in every bucket mode, through the classes that
 * they use. Requests are like those of Paimon.
 */
final class Histories {
  private static final String USER = "histories";

  private final FileStoreTable table;
  private final JsonNode request;

  private Histories(Paimon paimon, JsonNode request) throws Exception {
    this.table = (FileStoreTable) paimon.table(request);
    this.request = request;
  }

  public static void main(String[] arguments) throws Exception {
    var paimon = new Paimon(arguments[0], false);
    var operations = new HashMap<String, Requests.Operation>();
    operations.put("create", paimon::create);
    operations.put("read", paimon::read);
    operations.put("alter", request -> alter(paimon, request));
    operations.put("sketch", Histories::sketch);
    operations.put("members", Histories::members);
    operations.put("write", request -> new Histories(paimon, request).write());
    operations.put("compact", request -> new Histories(paimon, request).compact());
    operations.put("delete", request -> new Histories(paimon, request).delete());
    operations.put("update", request -> new Histories(paimon, request).update());
    operations.put("fields", request -> new Histories(paimon, request).fields());
    operations.put("describe", request -> new Histories(paimon, request).describe());
    Requests.serve(operations);
  }

  /** Applies "change", the JSON of a SchemaChange. */
  private static Object alter(Paimon paimon, JsonNode request) throws Exception {
    var change = JsonSerdeUtil.fromJson(request.get("change").toString(), SchemaChange.class);
    paimon.catalog.alterTable(Identifier.fromString(request.get("table").asText()), change, false);
    return null;
  }

  /** Returns the input of the aggregate "function" that stands for a set of "numbers". */
  private static Object sketch(JsonNode request) throws Exception {
    int[] numbers = Requests.JSON.convertValue(request.get("numbers"), int[].class);
    byte[] bytes =
        switch (request.get("function").asText()) {
          case "rbm32" -> RoaringBitmap32.bitmapOf(numbers).serialize();
          case "rbm64" ->
              RoaringBitmap64.bitmapOf(Arrays.stream(numbers).mapToLong(n -> n * 99_991L).toArray())
                  .serialize();
          case "hll_sketch" -> HllSketchUtil.sketchOf(numbers);
          default -> ThetaSketch.sketchOf(numbers);
        };
    return HexFormat.of().formatHex(bytes);
  }

  /** Returns the numbers in a "bitmap" of rbm64. */
  private static Object members(JsonNode request) throws Exception {
    var bitmap = new Roaring64Bitmap();
    bitmap.deserialize(ByteBuffer.wrap(HexFormat.of().parseHex(request.get("bitmap").asText())));
    return bitmap.toArray();
  }

  /**
   * Commits "rows" of the given "kinds"; with "overwrite", in place of their partitions. A table
   * that postpones bucketing takes them into real buckets if their number is in "buckets".
   */
  private Object write() throws Exception {
    var rows = rows(table.rowType());
    Table target = table;
    if (request.has("buckets")) {
      long snapshot = table.snapshotManager().latestSnapshotId();
      int buckets = request.get("buckets").asInt();
      target = PostponeUtils.tableForPostponeRewrite(table, buckets, snapshot);
    }
    var builder = target.newBatchWriteBuilder();
    if (request.path("overwrite").asBoolean()) {
      builder.withOverwrite();
    }
    Paimon.commit(
        builder,
        write -> {
          switch (table.bucketMode()) {
            case HASH_DYNAMIC -> writeDynamic(write, rows);
            case KEY_DYNAMIC -> writeAcrossPartitions(write, rows);
            default -> {
              for (InternalRow row : rows) {
                write.write(row);
              }
            }
          }
        });
    return null;
  }

  private List<InternalRow> rows(RowType type) {
    var rows = new ArrayList<InternalRow>();
    for (JsonNode values : request.get("rows")) {
      var row = (InternalRow) Spelling.parse(values, type);
      row.setRowKind(RowKind.fromShortString(request.path("kinds").path(rows.size()).asText("+I")));
      rows.add(row);
    }
    return rows;
  }

  private void writeDynamic(BatchTableWrite write, List<InternalRow> rows) throws Exception {
    var keys = new RowPartitionKeyExtractor(table.schema());
    var index = table.store().newIndexFileHandler();
    long bucketRows = table.coreOptions().dynamicBucketTargetRowNum();
    var assigner =
        new HashBucketAssigner(table.snapshotManager(), USER, index, 1, 1, 0, bucketRows, -1);
    for (InternalRow row : rows) {
      write.write(
          row, assigner.assign(keys.partition(row), keys.trimmedPrimaryKey(row).hashCode()));
    }
  }

  private void writeAcrossPartitions(BatchTableWrite write, List<InternalRow> rows)
      throws Exception {
    var folder = Files.createTempDirectory("paimon");
    try (var io = IOManager.create(folder.toString());
        var assigner = new GlobalIndexAssigner(table)) {
      assigner.open(
          0,
          null,
          io,
          1,
          0,
          (row, bucket) -> {
            try {
              write.write(row, bucket);
            } catch (Exception e) {
              throw new IllegalStateException(e);
            }
          });
      try (var keys = new IndexBootstrap(table).bootstrap(1, 0).toCloseableIterator()) {
        while (keys.hasNext()) {
          assigner.bootstrapKey(keys.next());
        }
      }
      assigner.endBoostrap(false);
      for (InternalRow row : rows) {
        assigner.processInput(row);
      }
    } finally {
      Files.delete(folder);
    }
  }

  /** Compacts every bucket, in "full" or as far as Paimon's strategy wants. */
  private Object compact() throws Exception {
    var messages = new ArrayList<CommitMessage>();
    if (table.coreOptions().dataEvolutionEnabled()) {
      var snapshot = table.snapshotManager().latestSnapshot();
      for (var task : new DataEvolutionCompactCoordinator(table, false, false, snapshot).plan()) {
        messages.add(task.doCompact(table, USER));
      }
    } else if (table.bucketMode() == BucketMode.BUCKET_UNAWARE) {
      var write = (BaseAppendFileStoreWrite) table.store().newWrite(USER);
      if (table.coreOptions().rowTrackingEnabled()) {
        write.withWriteType(SpecialFields.rowTypeWithRowTracking(table.rowType()));
      }
      for (var task : new AppendCompactCoordinator(table, false).run()) {
        messages.add(task.doCompact(table, write));
      }
      write.close();
    } else {
      Paimon.commit(
          table,
          write -> {
            for (var bucket : buckets().keySet()) {
              write.compact(bucket.partition, bucket.number, request.get("full").asBoolean());
            }
          });
    }
    return commit(messages);
  }

  /** Marks a "share" of an append table's rows, chosen by "seed", in deletion vectors. */
  private Object delete() throws Exception {
    var random = new Random(request.get("seed").asLong());
    var index = table.store().newIndexFileHandler();
    var snapshot = table.snapshotManager().latestSnapshot();
    var messages = new ArrayList<CommitMessage>();
    for (var files : buckets().entrySet()) {
      Bucket bucket = files.getKey();
      BaseAppendDeleteFileMaintainer vectors =
          table.bucketMode() == BucketMode.BUCKET_UNAWARE
              ? BaseAppendDeleteFileMaintainer.forUnawareAppend(index, snapshot, bucket.partition)
              : BaseAppendDeleteFileMaintainer.forBucketedAppend(
                  index, snapshot, bucket.partition, bucket.number);
      for (DataFileMeta file : anchors(files.getValue())) {
        DeletionVector vector =
            table.coreOptions().deletionVectorBitmap64()
                ? new Bitmap64DeletionVector()
                : new BitmapDeletionVector();
        for (long position = 0; position < file.rowCount(); position++) {
          if (random.nextDouble() < request.get("share").asDouble()) {
            vector.delete(position);
          }
        }
        if (!vector.isEmpty()) {
          vectors.notifyNewDeletionVector(file.fileName(), vector);
        }
      }
      var added = new ArrayList<IndexFileMeta>();
      var removed = new ArrayList<IndexFileMeta>();
      for (var entry : vectors.persist()) {
        (entry.kind() == FileKind.ADD ? added : removed).add(entry.indexFile());
      }
      messages.add(
          new CommitMessageImpl(
              bucket.partition,
              bucket.number,
              table.coreOptions().bucket(),
              new DataIncrement(List.of(), List.of(), List.of(), added, removed),
              CompactIncrement.emptyIncrement()));
    }
    return commit(messages);
  }

  /** Returns the files that vectors belong to: under data evolution, one for a range of rows. */
  private List<DataFileMeta> anchors(List<DataFileMeta> files) {
    if (!table.coreOptions().dataEvolutionEnabled()) {
      return files;
    }
    var ranges = new TreeMap<Long, List<DataFileMeta>>();
    for (DataFileMeta file : files) {
      ranges.computeIfAbsent(file.firstRowId(), id -> new ArrayList<>()).add(file);
    }
    return ranges.values().stream()
        .map(range -> DataEvolutionUtils.retrieveAnchorFile(range, file -> file))
        .toList();
  }

  /** Rewrites "columns" in one range of row ids, chosen by "seed", with "rows" over and over. */
  private Object update() throws Exception {
    var ranges = anchors(buckets().values().iterator().next());
    DataFileMeta range = ranges.get(request.get("seed").asInt() % ranges.size());
    RowType type =
        table.rowType().project(Requests.JSON.convertValue(request.get("columns"), String[].class));
    var rows = rows(type);
    try (var write = table.newBatchWriteBuilder().newWrite().withWriteType(type)) {
      for (int i = 0; i < range.rowCount(); i++) {
        write.write(rows.get(i % rows.size()));
      }
      var messages = write.prepareCommit();
      for (var message : messages) {
        var files = ((CommitMessageImpl) message).newFilesIncrement().newFiles();
        files.replaceAll(file -> file.assignFirstRowId(range.firstRowId()));
      }
      return commit(messages);
    }
  }

  private Object commit(List<CommitMessage> messages) throws Exception {
    try (var commit = table.newBatchWriteBuilder().newCommit()) {
      commit.commit(messages);
    }
    return null;
  }

  private record Bucket(BinaryRow partition, int number) {}

  /** Returns the files of each real bucket, at every level. */
  private Map<Bucket, List<DataFileMeta>> buckets() {
    var buckets = new LinkedHashMap<Bucket, List<DataFileMeta>>();
    for (ManifestEntry entry : table.store().newScan().onlyReadRealBuckets().plan().files()) {
      var bucket = new Bucket(entry.partition(), entry.bucket());
      buckets.computeIfAbsent(bucket, b -> new ArrayList<>()).add(entry.file());
    }
    return buckets;
  }

  private Object fields() throws Exception {
    return Requests.JSON.readTree(table.schema().toString()).get("fields");
  }

  /** Returns the latest "snapshot" and the "traits" of the files that a read sees. */
  private Object describe() throws Exception {
    var traits = new TreeSet<String>();
    var bucketCounts = new HashSet<Integer>();
    for (var split : table.newReadBuilder().newScan().plan().splits()) {
      if (split instanceof DataSplit data) {
        addTraits(data, traits);
        bucketCounts.add(data.totalBuckets());
      }
    }
    if (bucketCounts.size() > 1) {
      traits.add("several bucket counts");
    }
    return Map.of(
        "snapshot", Objects.requireNonNullElse(table.snapshotManager().latestSnapshotId(), 0L),
        "traits", traits);
  }

  private void addTraits(DataSplit split, Set<String> traits) {
    var levels = new HashSet<Integer>();
    var rowIds = new HashSet<Long>();
    for (DataFileMeta file : split.dataFiles()) {
      traits.add(file.fileFormat());
      if (file.level() > 0 && !levels.add(file.level())) {
        traits.add("level of several files");
      }
      if (file.firstRowId() != null && !rowIds.add(file.firstRowId())) {
        traits.add("updated columns");
      }
      if (file.deleteRowCount().orElse(0L) > 0) {
        traits.add("retractions");
      }
      if (file.schemaId() != table.schema().id()) {
        traits.add("old schema");
      }
    }
    if (split.deletionFiles().orElse(List.of()).stream().anyMatch(Objects::nonNull)) {
      traits.add("deletion vectors");
    }
    if (!table.primaryKeys().isEmpty() && !split.rawConvertible()) {
      var keys = table.schema().logicalTrimmedPrimaryKeysType().getFieldTypes();
      var order = CodeGenUtils.newRecordComparator(keys);
      var sections = new IntervalPartition(split.dataFiles(), order).partition();
      if (sections.stream().anyMatch(runs -> runs.size() > 1)) {
        traits.add("overlapping runs");
      }
    }
  }
}
