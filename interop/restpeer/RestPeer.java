import java.io.OutputStream;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.Map;
import okhttp3.mockwebserver.MockWebServer;
import org.apache.paimon.options.Options;
import org.apache.paimon.rest.RESTCatalogServer;
import org.apache.paimon.rest.auth.AuthProviderFactory;
import org.apache.paimon.rest.responses.ConfigResponse;

/**
 * Runs Paimon's own test server on loopback until standard input ends, and prints its port. The
 * arguments are the warehouse's directory, and then the login that it expects, as key=value.
 */
public class RestPeer {
    public static void main(String[] args) throws Exception {
        Options login = new Options();
        login.set("uri", "http://127.0.0.1");
        for (int i = 1; i < args.length; i++) {
            String[] option = args[i].split("=", 2);
            login.set(option[0], option[1]);
        }
        ConfigResponse config = new ConfigResponse(new HashMap<>(Map.of("prefix", "paimon")), new HashMap<>());
        RESTCatalogServer catalog =
                new RESTCatalogServer(args[0], AuthProviderFactory.createAuthProvider(login), config, "lake");
        // Its own start() takes no address.
        Field field = RESTCatalogServer.class.getDeclaredField("server");
        field.setAccessible(true);
        MockWebServer server = (MockWebServer) field.get(catalog);
        server.start(InetAddress.getByName("127.0.0.1"), 0);
        System.out.println(server.getPort());
        System.in.transferTo(OutputStream.nullOutputStream());
        System.exit(0);
    }
}
