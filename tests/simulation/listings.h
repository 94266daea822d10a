/* What the daemon knows of the nodes: the machine list, and the listings that it fetches from the
 * RMs for as long as the core wants them. */
#ifndef TESTS_SIMULATION_LISTINGS_H
#define TESTS_SIMULATION_LISTINGS_H

#include "proxy/core/step/event.h"
#include "tests/simulation/world.h"

/* A zeroed one holds nothing. */
struct listings {
    struct topology *topology;
    struct inventory *inventory;
    int64_t wanted_until[MAX_RMS];
    int64_t listed_at[MAX_RMS];
    subcluster_set urgent;
};

/* Goes back to the machine list alone, as a new daemon does, and points the view at it. */
void listings_reset(struct listings *listings, const struct scenario *scenario, struct view *view);
void listings_free(struct listings *listings);

void listings_want(struct listings *listings, const struct update *update, int64_t now);

/* Fetches the sub-cluster's listing if it is due and to be had, and else lets it age or expire.
 * Returns false once it is no longer wanted. */
bool listings_tend(struct listings *listings, struct world *world, int subcluster,
                   struct view *view);

#endif
