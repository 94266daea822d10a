/* The ledger's state in words: why a key waits, and why it waits where it does. */
#ifndef PROXY_CORE_WAIT_REASONS_H
#define PROXY_CORE_WAIT_REASONS_H

#include "proxy/core/state/state.h"

/* Each returns a sentence, in `arena` or static. */
const char *wait_reasons_for_share(const struct application *application, const struct key *key,
                                   int subcluster, bool steered, struct arena *arena);

/* `stated` is the key as the AM stated it, and `key` the ledger's, which differs if it is placed.
 */
const char *wait_reasons_for_key(const struct application *application, const struct key *stated,
                                 const struct key *key, struct arena *arena);

/* The common mistakes in a key's rows, as the AM stated them. */
string_array wait_reasons_hints(const struct key *key, struct arena *arena);

#endif
