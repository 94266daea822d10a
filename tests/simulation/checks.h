/* The guarantees, checked from the messages and from the models' own state. Nothing here looks into
 * the core or calls a policy. A check that fails calls world_fail. */
#ifndef TESTS_SIMULATION_CHECKS_H
#define TESTS_SIMULATION_CHECKS_H

#include "tests/simulation/world.h"

/* In the world's arena. */
struct checks *checks_create(struct world *world);

/* What the checks must be told of. */
void checks_step(struct world *world, const struct event *event, const struct update *update);
void checks_rm_answered(struct world *world, const struct message *reply); /* but not replayed */
void checks_am_answered(struct world *world, const struct message *answer);
void checks_launch_failed(struct world *world, struct container_id id);
void checks_connections_lost(struct world *world);
void checks_rm_restarted(struct world *world, int subcluster, bool recovered);
void checks_attempt_failed(struct world *world);
void checks_view_changed(struct world *world);

/* The sub-cluster cannot be relied on until then. */
void checks_trouble(struct world *world, int subcluster, int64_t until);

/* True if the AM wants nothing more that a usable sub-cluster could serve. */
bool checks_demand_is_met(struct world *world);

/* What must hold once the demand has been met for a while. */
void checks_settled(struct world *world);

/* Something of the application that is still there, or NULL. */
const char *checks_leftover(struct world *world);

#endif
