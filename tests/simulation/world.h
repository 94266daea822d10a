/* One seeded run: a model AM, the real core and several model RMs, in virtual time.
 *
 * Everything that happens is a function on the agenda. To add a kind of fault, write such a
 * function and schedule it; to lose, delay or repeat a message, change what the agenda holds. */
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
    int daemon_life; /* the life of the daemon whose connection carries it */
};

typedef void happening(struct world *world, const struct message *message);

struct agenda_entry {
    int64_t at;
    happening *happen;
    struct message message;
    struct agenda_entry *next;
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
    struct model_am *am;
    enum method am_method; /* of its latest call */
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

/* The network. Each copies what it is given, and delivers it after a seeded delay. */
void world_send_to_rm(struct world *world, const struct rm_call *call, int daemon_life);
void world_send_to_am(struct world *world, const struct outcome *outcome);

#endif
