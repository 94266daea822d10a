/* Sets the ledger's rows for a steered key. Only the rows that differ are changed. */
#ifndef PROXY_CORE_REWRITE_H
#define PROXY_CORE_REWRITE_H

#include "policies/picker.h"
#include "proxy/core/demand.h"

/* To strict asks for the picked hosts; with no picks, to nothing. */
void rewrite_as_picks(struct demand *asked, const struct key *wished, pick_array picks,
                      struct arena *arena);

/* To the AM's own rows, all relaxed if the key may go anywhere by its ladder. */
void rewrite_as_wished(struct demand *asked, const struct key *wished, struct arena *arena);

#endif
