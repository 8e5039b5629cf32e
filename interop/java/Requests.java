import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;

/**
 * The protocol between Python and a Java program: one JSON request a line on standard input, which
 * names its "operation", and one reply a line on standard output, with a "result" or an "error".
 */
final class Requests {
  static final ObjectMapper JSON =
      JsonMapper.builder()
          // Prints the shortest number that round-trips, as Python does.
          .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .build();

  interface Operation {
    Object run(JsonNode request) throws Exception;
  }

  static void serve(Map<String, Operation> operations) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      Map<String, Object> reply;
      try {
        JsonNode request = JSON.readTree(line);
        Object result = operations.get(request.get("operation").asText()).run(request);
        reply = Collections.singletonMap("result", result);
      } catch (Exception e) {
        var trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        reply = Map.of("error", trace.toString());
      }
      System.out.println(JSON.writeValueAsString(reply));
    }
  }
}
