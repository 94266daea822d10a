/* Stands in for the store in a build without ZooKeeper's client. */
#include "proxy/store/zookeeper/zookeeper.h"

struct store *zookeeper_store_open(const struct store_options *options, struct error *error)
{
    (void)options;
    error_set(error, "this amrmproxy was built without ZooKeeper; build it with that client's "
                     "library installed, or list the subclusters and use a policy_file");
    return NULL;
}
