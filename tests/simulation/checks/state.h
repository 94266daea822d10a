/* What the parts of the checker share. */
#ifndef TESTS_SIMULATION_CHECKS_STATE_H
#define TESTS_SIMULATION_CHECKS_STATE_H

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "tests/simulation/checks.h"
#include "tests/simulation/trace.h"

/* One of the AM's rows. */
struct allowance {
    struct ask row; /* its count is less what the AM has received since it sent it */
    int32_t told[MAX_RMS];
    int64_t moved_at; /* when an RM was last told another count */
    int64_t rested_at;
};

/* One of the application's containers. */
struct resident {
    const struct node *node;
    int32_t priority;
};
typedef ARRAY(struct resident) resident_array;

/* The story of one container that an RM has reported. */
struct story {
    struct container_id id;
    int subcluster;
    struct resident place;
    bool inherited;   /* from an earlier attempt */
    bool forgotten;   /* by a restart without recovery, so its id may come again */
    bool delivered;   /* to the present attempt */
    int reply;        /* which of its RM's replies last told of it */
    bool overwritten; /* that reply, by the answer to a stray call */
    bool launched;    /* by this attempt or an earlier one, or at least tried */
    bool launch_failed;
    bool released; /* by the AM */
    bool completion_delivered;
};

struct node_tokens {
    int reported;
    int delivered;
    int reply; /* as in a story */
    bool overwritten;
};

struct line {
    bool busy;
    int64_t called_at;
    enum method method;
    struct bytes unanswered; /* the last allocate, until the RM itself has answered it */
    int64_t failed_at;       /* when the last call failed on its way, or 0 */
    int credit;              /* the allocate calls that have been paid for */
    int64_t sound_at;        /* when the core must have got over the last trouble */
    int64_t room_told_at;    /* when the core last heard of headroom there */
    int registrations;
    int64_t registered_at;
    int replies;
    bool tokens_repeat; /* the RM has had cause to issue a node's token again */
};

struct checks {
    ARRAY(struct allowance) allowances;
    ARRAY(struct story) stories;
    struct node_tokens tokens[MAX_NODES];
    struct line lines[MAX_RMS];
    bool between_attempts;  /* the core has yet to hear from the new one */
    bool registration_lost; /* home's answer to the present attempt's */

    bool am_is_waiting;
    int64_t am_called_at;

    int64_t grants;     /* by all RMs */
    int64_t excused_at; /* when the counts were last exact, or had a reason not to be */
    int64_t stirred_at; /* when asks last had a reason to move */
    int64_t served_at;  /* when the AM last got a container, or none could be expected */
    int64_t withdrawn;  /* containers that the AM asked for, and then no longer wanted */
    int64_t deliveries;
    int64_t delivered_at;
};

static inline struct rm_status status_at(const struct world *world, int subcluster)
{
    return rm_status(world->rms[subcluster], world->attempt.application);
}

/* asks.c. A row that the AM never sent allows nothing; its address holds until the next call. */
struct allowance *asks_allowance(struct world *world, int32_t priority, int64_t request_id,
                                 const char *name);
void asks_stir(struct world *world);
void asks_check_sent(struct world *world, const struct rm_call *call);
void asks_check(struct world *world);
void asks_check_settled(struct world *world);

/* containers.c */
void containers_note_request(struct world *world, struct bytes argument);
void containers_check_answer(struct world *world, const struct message *answer);
void containers_check_settled(struct world *world);
bool containers_am_holds(struct world *world, int subcluster, struct container_id id);

/* Adds the AM's containers that have ended at an RM that cannot be reached, and so cannot say so.
 */
void containers_add_unreported(struct world *world, resident_array *residents);

/* placement.c */
void placement_check_grant(struct world *world, const struct container *container);
void placement_check_rules(struct world *world);
void placement_check_settled(struct world *world);
bool placement_could_serve(struct world *world, subcluster_set among);
bool placement_is_blocked(struct world *world, subcluster_set usable);

/* weights.c */
void weights_check(struct world *world);

/* calls.c */
void calls_check_step(struct world *world, const struct event *event, const struct update *update);
void calls_pay(struct world *world);

#endif
