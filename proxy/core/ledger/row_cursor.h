/* A visit to every row of a demand, spread over as many steps as its size takes. A key's hosts and
 * racks come before its ANY. The rows of most applications fit in one batch. */
#ifndef PROXY_CORE_LEDGER_ROW_CURSOR_H
#define PROXY_CORE_LEDGER_ROW_CURSOR_H

#include "proxy/core/ledger/key.h"

/* A zeroed one is at rest. */
struct row_cursor {
    struct row *next; /* NULL at the end of a round */
    bool again;       /* it was asked for under way, so another round follows */
};

/* Every row of these keys will be visited from now on, but for those that are made later. */
void row_cursor_start(struct row_cursor *cursor, struct key *keys);

/* The next row, or NULL if there is none or the batch is over. `spent` is 0 at its start. */
struct row *row_cursor_take(struct row_cursor *cursor, struct key *keys, int *spent);

/* Call it before a row is taken from its key, and before an ANY's key is taken from `keys`. */
void row_cursor_pass_over(struct row_cursor *cursor, const struct row *row);

bool row_cursor_is_under_way(const struct row_cursor *cursor);

#endif
