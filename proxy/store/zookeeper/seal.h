/* Seals an unmanaged AM's token with the federation secret, for one application and sub-cluster.
 * Whoever can read ZooKeeper learns nothing, and whoever can write it cannot move a token. */
#ifndef PROXY_STORE_ZOOKEEPER_SEAL_H
#define PROXY_STORE_ZOOKEEPER_SEAL_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/ids.h"

enum { SEAL_MIN_SECRET = 16 }; /* bytes */

struct seal_key {
    uint8_t bytes[32];
};

/* Fails if the secret is too short. */
bool seal_derive_key(struct seal_key *key, const char *secret, struct error *error);

struct bytes seal_close(struct arena *arena, const struct seal_key *key, struct application_id id,
                        const char *subcluster, struct bytes token);

/* False unless `sealed` was made with the same key, application and sub-cluster. */
bool seal_open(struct arena *arena, const struct seal_key *key, struct application_id id,
               const char *subcluster, struct bytes sealed, struct bytes *token);

#endif
