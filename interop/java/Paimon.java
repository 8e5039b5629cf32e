import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.JsonSerdeUtil;

/**
 * Java Paimon on the warehouse that the argument names. Each request has a "table" (db.name) and
 * may have "options" that apply to it alone. Values are spelled as in Spelling.
 */
final class Paimon {
  final Catalog catalog;

  Paimon(Catalog catalog) {
    this.catalog = catalog;
  }

  Paimon(String warehouse, boolean cache) {
    var options = new Options();
    options.set("warehouse", warehouse);
    options.set("cache-enabled", String.valueOf(cache));
    // By default only small manifests are cached.
    options.set("cache.manifest.max-memory", "2gb");
    catalog = CatalogFactory.createCatalog(CatalogContext.create(options));
  }

  public static void main(String[] arguments) throws Exception {
    // No cache, since other processes write the same tables.
    var paimon = new Paimon(arguments[0], false);
    Requests.serve(
        Map.of(
            "create", paimon::create,
            "write", paimon::write,
            "compact", paimon::compact,
            "read", paimon::read,
            "siblings", paimon::siblings));
  }

  Table table(String name, Map<String, String> options) throws Exception {
    return catalog.getTable(Identifier.fromString(name)).copy(options);
  }

  Table table(JsonNode request) throws Exception {
    var options = new HashMap<String, String>();
    for (var option : request.path("options").properties()) {
      options.put(option.getKey(), option.getValue().asText());
    }
    return table(request.get("table").asText(), options);
  }

  /** Creates a table from "schema", the text of Paimon's own JSON for one. */
  Object create(JsonNode request) throws Exception {
    var name = Identifier.fromString(request.get("table").asText());
    catalog.createDatabase(name.getDatabaseName(), true);
    Schema schema = JsonSerdeUtil.fromJson(request.get("schema").asText(), Schema.class);
    catalog.createTable(name, schema, false);
    return null;
  }

  /** Lists the tables of the database of "table". */
  private Object siblings(JsonNode request) throws Exception {
    var name = Identifier.fromString(request.get("table").asText());
    return catalog.listTables(name.getDatabaseName());
  }

  /** Commits "rows"; "kinds", if present, gives each row's +I, -U, +U or -D. */
  Object write(JsonNode request) throws Exception {
    Table table = table(request);
    JsonNode rows = request.get("rows");
    commit(
        table,
        write -> {
          for (int i = 0; i < rows.size(); i++) {
            var row = (InternalRow) Spelling.parse(rows.get(i), table.rowType());
            row.setRowKind(RowKind.fromShortString(request.path("kinds").path(i).asText("+I")));
            write.write(row);
          }
        });
    return null;
  }

  /** Compacts every bucket in full. */
  Object compact(JsonNode request) throws Exception {
    Table table = table(request);
    commit(
        table,
        write -> {
          for (Split split : table.newReadBuilder().newScan().plan().splits()) {
            write.compact(((DataSplit) split).partition(), ((DataSplit) split).bucket(), true);
          }
        });
    return null;
  }

  /** Returns the rows; "equal" maps columns to values that they must have, and prunes by them. */
  Object read(JsonNode request) throws Exception {
    Table table = table(request);
    RowType type = table.rowType();
    var builder = table.newReadBuilder();
    for (var condition : request.path("equal").properties()) {
      int column = type.getFieldIndex(condition.getKey());
      Object value = Spelling.parse(condition.getValue(), type.getTypeAt(column));
      builder.withFilter(new PredicateBuilder(type).equal(column, value));
    }
    var rows = new ArrayList<>();
    var reader = builder.newRead().executeFilter().createReader(builder.newScan().plan());
    reader.forEachRemaining(row -> rows.add(Spelling.spell(row, type)));
    return rows;
  }

  interface Change {
    void apply(BatchTableWrite write) throws Exception;
  }

  static void commit(Table table, Change change) throws Exception {
    commit(table.newBatchWriteBuilder(), change);
  }

  static void commit(BatchWriteBuilder builder, Change change) throws Exception {
    var spill = Files.createTempDirectory("paimon");
    try (var io = IOManager.create(spill.toString());
        var write = builder.newWrite();
        var commit = builder.newCommit()) {
      write.withIOManager(io);
      change.apply(write);
      commit.commit(write.prepareCommit());
    } finally {
      Files.delete(spill);
    }
  }
}
