/* A grant counts against the rows that it meets from its arrival to its delivery. That is its hold.
 */
#ifndef PROXY_CORE_HOLD_H
#define PROXY_CORE_HOLD_H

#include "proxy/core/demand.h"

/* The key that an RM granted this container for, or NULL. */
struct key *hold_find_key(const struct demand *demand, const struct container *container);

/* Counts a grant against its key's rows, by the RM's rule. False if it does not fit them. */
bool hold_take(struct demand *demand, struct key *key, const struct container *container,
               struct hold *hold);

/* True for a host's row that no grant can meet, as the row of its rack is spent. */
bool hold_bars_host(const struct row *row);

/* A grant does not name its rack. True if the key is strict, and the hold has no rack's row. */
bool hold_lacks_rack(const struct hold *hold);

/* True if, moreover, no listing has the host. Until one does, the grant must not be delivered. */
bool hold_awaits_listing(const struct hold *hold, const struct container *container);

/* Each ends a hold: the first needs the container again, the second no longer wants it. */
void hold_drop(struct demand *demand, struct hold *hold);
void hold_deliver(struct demand *demand, struct hold *hold);

#endif
