/* What a node's daemon does around the core: it keeps each application's records, timer and
 * connections. */
#ifndef TESTS_SIMULATION_DAEMON_H
#define TESTS_SIMULATION_DAEMON_H

#include "tests/simulation/world.h"

struct daemon *daemon_create(struct world *world, int number);
void daemon_destroy(struct daemon *daemon);

/* The handshake: false if the daemon runs, and does not know the token of the AM's connection. */
bool daemon_takes_token(const struct daemon *daemon, const struct job *job);

/* Takes the job's `call`. */
void daemon_take_am_call(struct daemon *daemon, struct job *job);

/* A happening. */
void daemon_take_rm_reply(struct world *world, const struct message *message);

/* When its next timer is due, or NEVER; and that timer. */
int64_t daemon_wake_at(const struct daemon *daemon);
void daemon_wake(struct daemon *daemon);

/* Kills the daemon. A little later it starts again, with nothing but its records. */
void daemon_restart(struct daemon *daemon);

/* The same, in the middle of one of its next updates. */
void daemon_doom(struct daemon *daemon);

/* As daemon_restart, but it starts with nothing at all. */
void daemon_lose_journal(struct daemon *daemon);

/* Breaks the connection of the AM's waiting call. The core is not told. */
void daemon_hang_up(struct daemon *daemon, struct job *job);

/* Takes over the world's policy and members. */
void daemon_change_view(struct daemon *daemon);

/* True if it runs, and does not hold the application. */
bool daemon_is_rid_of(const struct daemon *daemon, const struct job *job);

size_t daemon_record_count(const struct daemon *daemon, const struct job *job);

#endif
