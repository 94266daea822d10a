/* Gives the jobs of a scenario gangs. A hard gang can always be had once the faults stop, so the
 * daemon must neither refuse it nor let it wait for ever. */
#ifndef TESTS_SIMULATION_GANG_SCENARIO_H
#define TESTS_SIMULATION_GANG_SCENARIO_H

#include "tests/simulation/scenario.h"

/* Changes a scenario that is otherwise complete. */
void gang_scenario_draw(struct scenario *scenario, struct rng *rng, struct arena *arena);

#endif
