/* A grant counts against the rows that it meets from its arrival to its delivery. That is its
 * reservation.
 */
#ifndef PROXY_CORE_LEDGER_GRANT_RESERVATION_H
#define PROXY_CORE_LEDGER_GRANT_RESERVATION_H

#include "proxy/core/ledger/demand.h"

/* The key that an RM granted this container for, or NULL. */
struct key *grant_reservation_find_key(const struct demand *demand,
                                       const struct container *container);

/* Counts a grant against its key's rows, by the RM's rule. False if it does not fit them. */
bool grant_reservation_take(struct demand *demand, struct key *key,
                            const struct container *container,
                            struct grant_reservation *reservation);

/* True for a host's row that no grant can meet, as the row of its rack is spent. */
bool grant_reservation_excludes_host(const struct row *row);

/* A grant does not name its rack. True if the key is strict, and the reservation has no rack's row.
 */
bool grant_reservation_lacks_rack(const struct grant_reservation *reservation);

/* True if, moreover, no listing has the host. Until one does, the grant must not be delivered. */
bool grant_reservation_awaits_listing(const struct grant_reservation *reservation,
                                      const struct container *container);

/* Each ends a reservation: the first needs the container again, the second no longer wants it. */
void grant_reservation_drop(struct demand *demand, struct grant_reservation *reservation);
void grant_reservation_deliver(struct demand *demand, struct grant_reservation *reservation);

#endif
