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

/* The same, in the middle of one of its next updates. */
void daemon_doom(struct world *world, const struct message *message);

/* Breaks the connection of the AM's waiting call. The core is not told. */
void daemon_hang_up(struct world *world, const struct message *message);

/* Takes over the world's policy and members. */
void daemon_change_view(struct world *world);

/* True if it runs, and holds no application. */
bool daemon_is_idle(const struct daemon *daemon);

#endif
