package rig;

import java.io.IOException;
import org.apache.hadoop.security.UserGroupInformation;

/** An object whose public methods the tests call through {@link Driver}. */
interface Actor {
  /** Whom its methods run as. */
  default UserGroupInformation user() throws IOException {
    return UserGroupInformation.getLoginUser();
  }

  /** Stops its clients. */
  default void close() {}
}
