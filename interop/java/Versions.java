import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.consumer.Consumer;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.JsonSerdeUtil;

/** Tags, branches, consumers, watermarks, expiry and rollback. Requests are like those of Paimon. */
final class Versions {
  private interface Change {
    void apply(FileStoreTable table, JsonNode request) throws Exception;
  }

  private final Paimon paimon;

  private Versions(String warehouse) {
    paimon = new Paimon(warehouse, false);
  }

  public static void main(String[] arguments) throws Exception {
    Requests.serve(new Versions(arguments[0]).operations());
  }

  private Map<String, Requests.Operation> operations() {
    return Map.of(
        "columns", this::columns,
        "tag", change(Versions::tag),
        "branch", change(Versions::branch),
        "consumer", change(Versions::consumer),
        "watermark", change(Versions::watermark),
        "expire", change(Versions::expire),
        "rollback", change((table, request) -> table.rollbackTo(request.get("snapshot").asLong())),
        "alter", change((table, request) -> alter(request)),
        "drop", change((table, request) -> paimon.catalog.dropTable(name(request), false)));
  }

  private Requests.Operation change(Change change) {
    return request -> {
      change.apply((FileStoreTable) paimon.table(request), request);
      return null;
    };
  }

  private static Identifier name(JsonNode request) {
    return Identifier.fromString(request.get("table").asText());
  }

  /** Returns each column's name and type. */
  private Object columns(JsonNode request) throws Exception {
    return paimon.table(request).rowType().getFields().stream()
        .map(field -> List.of(field.name(), field.type().asSQLString()))
        .toList();
  }

  /** Tags "snapshot" as "tag", to be kept for "millis" if that is present. */
  private static void tag(FileStoreTable table, JsonNode request) {
    Duration kept = request.has("millis") ? Duration.ofMillis(request.get("millis").asLong()) : null;
    table.createTag(request.get("tag").asText(), request.get("snapshot").asLong(), kept);
  }

  /** Creates "branch" from "tag", or else empty. */
  private static void branch(FileStoreTable table, JsonNode request) {
    if (request.has("tag")) {
      table.createBranch(request.get("branch").asText(), request.get("tag").asText());
    } else {
      table.createBranch(request.get("branch").asText());
    }
  }

  private static void consumer(FileStoreTable table, JsonNode request) {
    var next = new Consumer(request.get("snapshot").asLong());
    table.consumerManager().resetConsumer(request.get("consumer").asText(), next);
  }

  /** Commits "watermark" and no rows. */
  private static void watermark(FileStoreTable table, JsonNode request) throws Exception {
    try (var commit = table.newCommit("versions").ignoreEmptyCommit(false)) {
      long watermark = request.get("watermark").asLong();
      commit.commit(new ManifestCommittable(watermark, watermark));
    }
  }

  /** Expires all but the newest "keep" snapshots. */
  private static void expire(FileStoreTable table, JsonNode request) {
    int keep = request.get("keep").asInt();
    var config = ExpireConfig.builder().snapshotRetainMin(keep).snapshotRetainMax(keep).build();
    table.newExpireSnapshots().config(config).expire();
  }

  /** Applies "change", the JSON of a SchemaChange. */
  private void alter(JsonNode request) throws Exception {
    var change = JsonSerdeUtil.fromJson(request.get("change").toString(), SchemaChange.class);
    paimon.catalog.alterTable(name(request), change, false);
  }
}
