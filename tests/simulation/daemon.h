/* What the daemon does around the core: it keeps the records, the timer and the connections. */
#ifndef TESTS_SIMULATION_DAEMON_H
#define TESTS_SIMULATION_DAEMON_H

#include "tests/simulation/world.h"

struct daemon *daemon_create(struct world *world);
void daemon_destroy(struct daemon *daemon);

/* Happenings. */
void daemon_take_am_call(struct world *world, const struct message *message);
void daemon_take_rm_reply(struct world *world, const struct message *message);

/* Kills the daemon. A little later it starts again, with nothing but its records. */
void daemon_restart(struct world *world, const struct message *message);

/* True if it runs, and holds no application. */
bool daemon_is_idle(const struct daemon *daemon);

#endif
