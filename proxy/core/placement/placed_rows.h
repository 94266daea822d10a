/* Sets the ledger's rows for a placed key. Only the rows that differ are changed. */
#ifndef PROXY_CORE_PLACEMENT_PLACED_ROWS_H
#define PROXY_CORE_PLACEMENT_PLACED_ROWS_H

#include "policies/placement/picker.h"
#include "proxy/core/ledger/demand.h"

/* To strict asks for the picked hosts; with no picks, to nothing. */
void placed_rows_set_to_picks(struct demand *asked, const struct key *stated, pick_array picks,
                              struct arena *arena);

/* To the AM's own rows, all relaxed if the key may go anywhere by its ladder. */
void placed_rows_set_as_stated(struct demand *asked, const struct key *stated, struct arena *arena);

#endif
