/* Seals an unmanaged AM's token with the federation secret, for one application and sub-cluster.
 * Whoever reads the result learns nothing, and it opens for no other application or sub-cluster. */
#ifndef COMMON_YARN_SEAL_H
#define COMMON_YARN_SEAL_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/ids.h"

enum { SEAL_MIN_SECRET = 16 }; /* bytes */

struct seal_key {
    uint8_t bytes[32];
};

/* Fails if the secret is too short. */
bool seal_derive_key(struct seal_key *key, const char *secret, struct error *error);

/* The same arguments give the same result. */
struct bytes seal_close(struct arena *arena, const struct seal_key *key, struct application_id id,
                        const char *subcluster, struct bytes token);

/* False unless `sealed` was made with the same key, application and sub-cluster. */
bool seal_open(struct arena *arena, const struct seal_key *key, struct application_id id,
               const char *subcluster, struct bytes sealed, struct bytes *token);

#endif
