/* Stands in for the store in a build without ZooKeeper's client. */
#include "proxy/store/zookeeper/zookeeper.h"

bool zookeeper_store_is_built(const struct zookeeper_settings *settings, struct error *error)
{
    (void)settings;
    return error_set(error, "this amrmproxy was built without ZooKeeper; build it with that "
                            "client's library installed, or list the subclusters and use a "
                            "policy_file");
}

struct store *zookeeper_store_open(const struct store_options *options, struct error *error)
{
    zookeeper_store_is_built(&options->settings->zookeeper, error);
    return NULL;
}
