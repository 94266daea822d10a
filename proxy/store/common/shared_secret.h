/* The federation's secret, as a store holds it: {"hex": a random value}. Whoever can write to the
 * store may make the record first, so the daemons' password goes into the secret too. It does no
 * I/O. */
#ifndef PROXY_STORE_COMMON_SHARED_SECRET_H
#define PROXY_STORE_COMMON_SHARED_SECRET_H

#include "common/base/arena.h"
#include "common/base/error.h"

#define OWN_SECRET "secret"

/* A new record. */
struct bytes shared_secret_invent(struct arena *arena);

/* The secret of a record and a key such as "user:password". Fails with NULL. */
const char *shared_secret_open(struct arena *arena, struct bytes record, const char *key,
                               struct error *error);

#endif
