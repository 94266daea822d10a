/* The lines from the daemon to the RMs and to the AM. Each function copies what it is given, and
 * delivers it after a seeded delay, unless a fault interferes. */
#ifndef TESTS_SIMULATION_NETWORK_H
#define TESTS_SIMULATION_NETWORK_H

#include "tests/simulation/world.h"

/* The daemon hears of it under `serial` at least once: a reply, a broken connection or a timeout.
 * A call that has failed in that way may still reach the RM. */
void network_send_to_rm(struct job *job, int daemon, const struct rm_call *call, int serial);

void network_send_to_am(struct world *world, const struct message *call,
                        const struct outcome *outcome);

extern const struct outcome network_broken;

#endif
