package amrmproxy;

import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.nodemanager.ContainerStateTransitionListener;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerEvent;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerEventType;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerImpl;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerState;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs in the NodeManager, and gives each AM a token that only amrmproxy accepts. The real token
 * goes into the container's private folder, where the daemon reads it.
 *
 * <p>It acts only while the redirect is on, and not for exempt users, since an AM that is not led
 * to the daemon could do nothing with a substitute. It runs on the NodeManager's one dispatcher
 * thread, so it waits for nobody and lets nothing be thrown.
 */
public final class SubstituteTokenListener implements ContainerStateTransitionListener {
  private static final Logger LOG = LoggerFactory.getLogger(SubstituteTokenListener.class);

  /** The RM puts its token under this alias. A job can add tokens of its own under others. */
  private static final Text ALIAS = new Text();

  private static final String HMAC = "HmacSHA256";
  private static final String LABEL = "amrmproxy substitute token";

  private Context context;

  @Override
  public void init(Context nodeContext) {
    context = nodeContext;
  }

  @Override
  public void preTransition(ContainerImpl container, ContainerState before, ContainerEvent event) {
    try {
      if (before == ContainerState.NEW
          && event.getType() == ContainerEventType.INIT_CONTAINER
          && container.getContainerTokenIdentifier().getContainerType()
              == ContainerType.APPLICATION_MASTER
          && !container.isRecovering()
          && isRedirected(container)) {
        swap(container);
      }
    } catch (Throwable failure) {
      // Anything that escaped would stop the NodeManager.
      LOG.error("amrmproxy cannot swap the token of {}", event.getContainerID(), failure);
    }
  }

  @Override
  public void postTransition(
      ContainerImpl container, ContainerState before, ContainerState after, ContainerEvent event) {}

  /** The file exists while the redirect is on, and has an exempt user on each line. */
  private boolean isRedirected(ContainerImpl container) throws IOException {
    String file =
        context.getConf().getTrimmed("amrmproxy.redirect.file", "/run/amrmproxy-redirect/on");
    try {
      return !Files.readAllLines(Paths.get(file)).contains(localUserOf(container));
    } catch (NoSuchFileException off) {
      return false;
    }
  }

  /** The rules go by the user of the AM's process, who need not be the job's. */
  private String localUserOf(ContainerImpl container) {
    if (!(context.getContainerExecutor() instanceof LinuxContainerExecutor)) {
      return System.getProperty("user.name");
    }
    Configuration conf = context.getConf();
    if (UserGroupInformation.isSecurityEnabled()
        || !conf.getBoolean(YarnConfiguration.NM_NONSECURE_MODE_LIMIT_USERS, true)) {
      return container.getUser();
    }
    return conf.get(
        YarnConfiguration.NM_NONSECURE_MODE_LOCAL_USER_KEY,
        YarnConfiguration.DEFAULT_NM_NONSECURE_MODE_LOCAL_USER);
  }

  private void swap(ContainerImpl container) throws GeneralSecurityException {
    Credentials credentials = container.getCredentials();
    Token<? extends TokenIdentifier> real = credentials.getToken(ALIAS);
    if (real == null || !AMRMTokenIdentifier.KIND_NAME.equals(real.getKind())) {
      return;
    }
    credentials.addToken(ALIAS, substituteFor(real));
    try {
      keep(container.getContainerId(), real);
    } catch (IOException failure) {
      // This status does not count as one of the application's failed attempts.
      container.sendKillEvent(
          ContainerExitStatus.DISKS_FAILED, "amrmproxy cannot keep the AM's token: " + failure);
    }
  }

  /** The same real token always gives the same substitute, from which it cannot be worked out. */
  private static Token<TokenIdentifier> substituteFor(Token<? extends TokenIdentifier> real)
      throws GeneralSecurityException {
    Mac mac = Mac.getInstance(HMAC);
    mac.init(new SecretKeySpec(real.getPassword(), HMAC));
    mac.update(LABEL.getBytes(StandardCharsets.UTF_8));
    byte[] password = mac.doFinal(real.getIdentifier());
    return new Token<>(real.getIdentifier(), password, real.getKind(), real.getService());
  }

  /** The NodeManager deletes the folder with the container. */
  private void keep(ContainerId id, Token<? extends TokenIdentifier> real) throws IOException {
    String name =
        String.format(
            "nmPrivate/%s/%s/%s.amrmproxy",
            id.getApplicationAttemptId().getApplicationId(), id, id);
    Path file =
        Paths.get(context.getLocalDirsHandler().getLocalPathForWrite(name).toUri().getPath());
    Credentials kept = new Credentials();
    kept.addToken(ALIAS, real);

    // A temporary file has mode 0600, and the daemon never sees half of it.
    Path draft = Files.createTempFile(file.getParent(), "amrmproxy", ".tmp");
    try (DataOutputStream out = new DataOutputStream(Files.newOutputStream(draft))) {
      kept.writeTokenStorageToStream(out);
    }
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
  }
}
