/* Sets the ledger's rows for a placed key. Only the rows that differ are changed. A key without a
 * label gets the default of the queue at home, if that is known. */
#ifndef PROXY_CORE_PLACEMENT_PLACED_ROWS_H
#define PROXY_CORE_PLACEMENT_PLACED_ROWS_H

#include "policies/placement/picker.h"
#include "proxy/core/ledger/ledger.h"

/* To strict asks for the picked hosts; with no picks, to nothing. */
void placed_rows_set_to_picks(struct ledger *ledger, const struct key *stated, pick_array picks,
                              struct arena *arena);

/* To the AM's own rows, all relaxed if the key may go anywhere by its ladder. */
void placed_rows_set_as_stated(struct ledger *ledger, const struct key *stated,
                               struct arena *arena);

#endif
