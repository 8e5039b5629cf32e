import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.apache.paimon.PagedList;
import org.apache.paimon.catalog.*;
import org.apache.paimon.options.Options;
import org.apache.paimon.rest.RESTCatalog;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.utils.JsonSerdeUtil;
import org.apache.paimon.view.*;

/** Java Paimon on a REST catalog. After "connect" it takes Paimon.java's requests, and "call". */
final class RestClient {
  private static final ObjectMapper PAIMON_JSON = JsonSerdeUtil.OBJECT_MAPPER_INSTANCE;
  private static Paimon paimon;

  public static void main(String[] arguments) throws Exception {
    Requests.serve(
        Map.of(
            "connect", RestClient::connect,
            "call", RestClient::call,
            "create", request -> paimon.create(request),
            "write", request -> paimon.write(request),
            "compact", request -> paimon.compact(request),
            "read", request -> paimon.read(request)));
  }

  private static Object connect(JsonNode request) {
    var options = new Options();
    request.get("options").properties().forEach(o -> options.set(o.getKey(), o.getValue().asText()));
    paimon = new Paimon(new RESTCatalog(CatalogContext.create(options)));
    return null;
  }

  /** Calls the "method" of Catalog with "arguments" in Paimon's JSON; a name is db.table. */
  private static Object call(JsonNode request) throws Exception {
    JsonNode given = request.get("arguments");
    Method method =
        Arrays.stream(Catalog.class.getMethods())
            .filter(m -> m.getName().equals(request.get("method").asText()))
            .filter(m -> m.getParameterCount() == given.size())
            .filter(m -> !Arrays.asList(m.getParameterTypes()).contains(SchemaChange.class))
            .findFirst()
            .orElseThrow();
    var arguments = new Object[given.size()];
    for (int i = 0; i < arguments.length; i++) {
      var type = method.getGenericParameterTypes()[i];
      String json = given.get(i).toString();
      if (type == Identifier.class) {
        arguments[i] = Identifier.fromString(given.get(i).asText());
      } else if (type == View.class) {
        var s = PAIMON_JSON.readValue(json, ViewSchema.class);
        var name = (Identifier) arguments[0];
        arguments[i] = new ViewImpl(name, s.fields(), s.query(), s.dialects(), s.comment(), s.options());
      } else {
        arguments[i] = PAIMON_JSON.readValue(json, PAIMON_JSON.constructType(type));
      }
    }
    try {
      Object result = plain(method.invoke(paimon.catalog, arguments));
      return Requests.JSON.readTree(PAIMON_JSON.writeValueAsString(result));
    } catch (InvocationTargetException e) {
      throw (Exception) e.getCause();
    }
  }

  private static Object plain(Object result) {
    if (result instanceof Optional<?> optional) {
      return optional.orElse(null);
    } else if (result instanceof Database database) {
      return database.options();
    } else if (result instanceof View view) {
      return Map.of("query", view.query(), "dialects", view.dialects(), "options", view.options());
    } else if (result instanceof PagedList<?> page) {
      return Arrays.asList(page.getElements(), page.getNextPageToken());
    }
    return result;
  }
}
