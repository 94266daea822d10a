package rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.ha.protocolPB.HAServiceProtocolClientSideTranslatorPB;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.ReplaceLabelsOnNodeRequest;

/**
 * Hosts Hadoop's stock clients for the Python tests, so that they share one JVM.
 *
 * <p>Each line of standard input calls a public method of a named object, and gets one line back:
 *
 * <pre>
 * {"object": "am-1", "method": "allocate", "arguments": []}
 * {"result": ...}   or   {"exception": "class name", "message": "..."}
 * </pre>
 *
 * The object "driver" makes the others. The JVM ends with its input.
 */
public final class Driver implements Actor {
  private static final Gson GSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .serializeNulls()
          .create();

  private final Map<String, Actor> actors = new HashMap<>(Map.of("driver", this));

  public static void main(String[] args) throws IOException {
    Driver driver = new Driver();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      System.out.println(GSON.toJson(driver.answer(GSON.fromJson(line, JsonObject.class))));
    }
    System.exit(0);
  }

  public void openClient(String name, Map<String, String> settings) throws IOException {
    actors.put(name, new Client(configuration(settings)));
  }

  /** A null file makes an AM that has no token. */
  public void openMaster(String name, Map<String, String> settings, String tokensFile)
      throws Exception {
    actors.put(name, new Master(configuration(settings), tokensFile));
  }

  public void openAsyncMaster(String name, Map<String, String> settings, String tokensFile)
      throws IOException {
    actors.put(name, new AsyncMaster(configuration(settings), tokensFile));
  }

  public void openStore(String name, Map<String, String> settings) throws Exception {
    actors.put(name, new Store(configuration(settings)));
  }

  public void openStockProxy(String name, Map<String, String> settings) {
    actors.put(name, new StockProxy(configuration(settings)));
  }

  /** Makes a standby ResourceManager the active one, as an operator would. */
  public void activate(String adminAddress) throws IOException {
    try (HAServiceProtocolClientSideTranslatorPB admin =
        new HAServiceProtocolClientSideTranslatorPB(
            NetUtils.createSocketAddr(adminAddress), new YarnConfiguration())) {
      admin.transitionToActive(new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER));
    }
  }

  /** Makes a node label known to a ResourceManager and gives it to a host. */
  public void label(String adminAddress, String host, String label) throws Exception {
    ResourceManagerAdministrationProtocol admin = administration(adminAddress);
    admin.addToClusterNodeLabels(
        AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance(label))));
    admin.replaceLabelsOnNode(
        ReplaceLabelsOnNodeRequest.newInstance(Map.of(NodeId.newInstance(host, 0), Set.of(label))));
  }

  /** Has a ResourceManager read its scheduler's file again. */
  public void refreshQueues(String adminAddress) throws Exception {
    administration(adminAddress).refreshQueues(RefreshQueuesRequest.newInstance());
  }

  public void discard(String name) {
    actors.remove(name).close();
  }

  public void copyWithWrongPassword(String from, String to) throws IOException {
    TokensFiles.copyWithWrongPassword(from, to);
  }

  public void copyForUnknownApplication(String from, String to) throws IOException {
    TokensFiles.copyForUnknownApplication(from, to);
  }

  private static ResourceManagerAdministrationProtocol administration(String address)
      throws IOException {
    return ClientRMProxy.createRMProxy(
        configuration(Map.of(YarnConfiguration.RM_ADMIN_ADDRESS, address)),
        ResourceManagerAdministrationProtocol.class);
  }

  private static YarnConfiguration configuration(Map<String, String> settings) {
    YarnConfiguration conf = new YarnConfiguration();
    settings.forEach(conf::set);
    return conf;
  }

  private Map<String, Object> answer(JsonObject call) {
    try {
      return Collections.singletonMap("result", invoke(call));
    } catch (Throwable thrown) {
      thrown.printStackTrace();
      return Map.of(
          "exception", thrown.getClass().getName(), "message", String.valueOf(thrown.getMessage()));
    }
  }

  private Object invoke(JsonObject call) throws Throwable {
    Actor actor = actors.get(call.get("object").getAsString());
    String name = call.get("method").getAsString();
    Method method =
        Arrays.stream(actor.getClass().getMethods())
            .filter(candidate -> candidate.getName().equals(name))
            .findFirst()
            .orElseThrow(() -> new NoSuchMethodException(name));
    JsonArray given = call.getAsJsonArray("arguments");
    Object[] arguments = new Object[method.getParameterCount()];
    Arrays.setAll(
        arguments, i -> GSON.fromJson(given.get(i), method.getGenericParameterTypes()[i]));
    try {
      return actor.user().doAs((PrivilegedExceptionAction<?>) () -> method.invoke(actor, arguments));
    } catch (UndeclaredThrowableException e) {
      throw e.getCause() instanceof InvocationTargetException ? e.getCause().getCause() : e;
    }
  }
}
