/* The roll-overs of an RM's key. Hadoop's are a day apart, and every client that lives has taken
 * the new token long before the old one stops working. To fit many into minutes, a roll-over here
 * ends, and the next begins, as soon as they all have. */
#ifndef TESTS_SIMULATION_KEYS_H
#define TESTS_SIMULATION_KEYS_H

#include "tests/simulation/world.h"

/* Starts a roll-over now, in the time that the RM itself allows for it. */
void keys_roll(struct world *world, int subcluster);

/* Goes on with the site's `rolls_due`, while faults last. */
void keys_tend(struct world *world, int subcluster);

/* Whether the AM's token stands for the newest that home has issued. */
bool keys_am_is_current(struct job *job);

#endif
