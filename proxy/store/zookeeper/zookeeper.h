/* The store that is Hadoop's ZooKeeper federation store. docs/zookeeper.md describes it. */
#ifndef PROXY_STORE_ZOOKEEPER_ZOOKEEPER_H
#define PROXY_STORE_ZOOKEEPER_ZOOKEEPER_H

#include "proxy/store/store.h"

/* False, with a message, in a build without ZooKeeper's client, or without the SASL that the
 * settings need. */
bool zookeeper_store_is_built(const struct zookeeper_settings *settings, struct error *error);

/* It does not wait for ZooKeeper. Its first snapshot is the one that the last run kept, or else
 * comes once ZooKeeper has answered. Fails with NULL if the address, the auth file or the secret
 * file is wrong, or if the build has no ZooKeeper. */
struct store *zookeeper_store_open(const struct store_options *options, struct error *error);

#endif
