/* One seeded run: model AMs, the real core on two nodes and several model RMs, in virtual time.
 *
 * What happens is a function on the agenda, a daemon's timer, or the heartbeat of an RM's nodes.
 * rounds.c directs the run, faults.c lists what goes wrong, and network.c loses and delays the
 * messages. */
#ifndef TESTS_SIMULATION_WORLD_H
#define TESTS_SIMULATION_WORLD_H

#include "proxy/core/application.h"
#include "tests/simulation/coverage.h"
#include "tests/simulation/scenario.h"

enum { DAEMONS = 2 };

struct world;

/* One application, and its present AM. */
struct job {
    struct world *world;
    int number; /* its place in the world */
    const struct job_traits *traits;
    struct checks *checks;

    struct attempt_id attempt;
    int daemon; /* of the AM's node */
    struct model_am *am;
    struct am_call call;           /* its latest */
    struct token first_token;      /* in its tokens file */
    struct token token;            /* the newest that it has been given */
    struct token connection_token; /* absent while it has no connection */
    int rolls_on_connection;
    int quiet_heartbeats;
    bool is_resuming; /* its journal is lost, and it has yet to be registered again */
    int64_t answers_lossy_until;
    int64_t silent_until;
    int64_t ending_at; /* when it began to end, or NEVER */
};

/* A call or its outcome on its way, or just whom something happens to. */
struct message {
    struct job *job;
    int daemon;
    int subcluster;
    enum method method;
    struct bytes argument;
    struct rm_caller caller;
    struct outcome outcome;
    bool shows_room; /* the outcome is a reply with headroom */
    int serial;      /* of the daemon's call, or the number of the AM's attempt */
    int rm_life;     /* of the RM that the call was sent to */
    int64_t sent_at;
    enum fault fault;
    struct container_id container;
    int node;
};

typedef void happening(struct world *world, const struct message *message);

/* The state of one sub-cluster and of the lines to it. */
struct site {
    int life;      /* rises when its RM restarts */
    int rolls_due; /* of its key */
    bool rolling;
    int64_t tick_at;
    int64_t full_until;
    int64_t lossy_until;
    int64_t cut_until;
    int64_t frozen_until;
    int64_t down_until;
    int64_t refuses_until;
};

struct world {
    struct scenario scenario;
    struct rng rng;
    bool tracing;
    struct arena arena;   /* for the whole run */
    struct arena scratch; /* for one happening */

    int64_t now;
    struct agenda_entry *agenda; /* in the order of time, then of scheduling */

    struct rm *rms[MAX_RMS];
    struct site sites[MAX_RMS];
    struct policy policy;
    subcluster_set members;
    subcluster_set drained;
    bool draining[MAX_NODES];
    struct placement placement; /* the queue's, as it has been edited */
    int64_t faults_end_at;

    struct job jobs[MAX_JOBS];
    struct daemon *daemons[DAEMONS];

    int round;          /* counts from 0 */
    int64_t lull_until; /* all is slow until the next round */
    int64_t settled_at; /* since when the AMs have had all that they can get, or NEVER */
    bool over;
    const char *failure; /* the first one */
    check_set in_force;
};

#define FOR_EACH_JOB(item, of)                                                                     \
    for (struct job *item = (of)->jobs; item < (of)->jobs + (of)->scenario.job_count; item++)

/* Runs a seed. Returns false, with what went wrong, if a check failed. */
bool world_run(uint64_t seed, bool tracing, check_set *in_force, struct error *error);

/* It keeps a copy of the message's bytes and texts. */
void world_schedule(struct world *world, int64_t delay, happening *happen,
                    const struct message *message);

/* Ends the run after the current happening. */
void world_fail(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Other tenants leave room for only so many more containers, until then. */
void world_crowd(struct world *world, int subcluster, int room, int64_t until);

/* Notes that the check was in force, if it was. */
static inline void world_count(struct world *world, enum check check, bool in_force)
{
    world->in_force |= (check_set)in_force << check;
}

#endif
