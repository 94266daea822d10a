/* The guarantees, checked from the messages and from the models' own state. Nothing here looks into
 * the core or calls a policy. A check that fails calls world_fail. */
#ifndef TESTS_SIMULATION_CHECKS_H
#define TESTS_SIMULATION_CHECKS_H

#include "tests/simulation/world.h"

/* In the world's arena. */
struct checks *checks_create(struct world *world);

/* What the checks must be told of. */
void checks_step(struct world *world, const struct event *event, const struct update *update);
void checks_rm_answered(struct world *world, const struct message *reply);
void checks_am_answered(struct world *world, const struct outcome *outcome);
void checks_connections_lost(struct world *world);

/* True if the AM wants nothing more that a usable sub-cluster could serve. */
bool checks_demand_is_met(struct world *world);

/* What must hold once the demand has been met for a while. */
void checks_settled(struct world *world);

/* Something of the application that is still there, or NULL. */
const char *checks_leftover(struct world *world);

#endif
