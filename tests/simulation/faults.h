/* What goes wrong in a run. The scenario says which kinds of fault there are; each strikes a few
 * times, at seeded moments and places. The network and the daemon read what is set here. */
#ifndef TESTS_SIMULATION_FAULTS_H
#define TESTS_SIMULATION_FAULTS_H

#include "tests/simulation/world.h"

/* Lets the scenario's faults strike from now on. All are over after `duration`. */
void faults_unleash(struct world *world, int duration);

/* As in "partition". */
const char *faults_name(enum fault fault);

#endif
