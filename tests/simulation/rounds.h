/* The rounds of a run. In a round the faults strike, the jobs are served, and all settles. A run of
 * a month has several, with a lull of days after each. Then the applications end, and must leave
 * nothing behind. */
#ifndef TESTS_SIMULATION_ROUNDS_H
#define TESTS_SIMULATION_ROUNDS_H

#include "tests/simulation/world.h"

void rounds_begin(struct world *world);

#endif
