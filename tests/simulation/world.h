/* One seeded run: a model AM, the real core and several model RMs, in virtual time.
 *
 * Everything that happens is a function on the agenda. faults.c lists what goes wrong, and
 * network.c loses and delays the messages. */
#ifndef TESTS_SIMULATION_WORLD_H
#define TESTS_SIMULATION_WORLD_H

#include "proxy/core/application.h"
#include "tests/simulation/scenario.h"

struct world;

/* A call or its outcome on its way, or just the sub-cluster that something happens to. What it
 * points to is in the world's arena. */
struct message {
    int subcluster;
    enum method method;
    struct bytes argument;
    struct rm_caller caller;
    struct outcome outcome;
    int serial;  /* of the daemon's call, or the number of the AM's attempt */
    int rm_life; /* of the RM that the call was sent to */
    int64_t sent_at;
    enum fault fault;
};

typedef void happening(struct world *world, const struct message *message);

struct agenda_entry {
    int64_t at;
    happening *happen;
    struct message message;
    struct agenda_entry *next;
};

/* The state of one sub-cluster and of the line to it. */
struct site {
    int life; /* rises when its RM restarts */
    bool rolled;
    int64_t full_until;
    int64_t lossy_until;
    int64_t cut_until;
    int64_t frozen_until;
    int64_t down_until;
    int64_t refuses_until;
};

struct world {
    struct scenario scenario;
    struct dice dice;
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
    int64_t answers_lossy_until;
    int64_t faults_end_at;

    struct model_am *am;
    enum method am_method; /* of the latest call that the daemon took */
    struct attempt_id attempt;
    struct token am_token;
    struct daemon *daemon;
    struct checks *checks;

    int64_t settled_at; /* since when the AM has had all that it can get, or NEVER */
    int64_t ending_at;  /* when the application began to end, or NEVER */
    bool over;
    const char *failure; /* the first one */
};

/* Runs a seed. Returns false, with what went wrong, if a check failed. */
bool world_run(uint64_t seed, bool tracing, struct error *error);

void world_schedule(struct world *world, int64_t delay, happening *happen, struct message message);

/* Ends the run after the current happening. */
void world_fail(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Other tenants leave room for only so many more containers, until then. */
void world_crowd(struct world *world, int subcluster, int room, int64_t until);

/* Replaces the AM with that of home's present attempt, which makes its first call after `delay`. */
void world_start_attempt(struct world *world, int delay);

void world_am_takes_outcome(struct world *world, const struct message *answer);

#endif
