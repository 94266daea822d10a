/* What the parts of the checker share. */
#ifndef TESTS_SIMULATION_CHECKS_STATE_H
#define TESTS_SIMULATION_CHECKS_STATE_H

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "tests/simulation/checks.h"
#include "tests/simulation/job.h"
#include "tests/simulation/trace.h"

/* One of the AM's rows. */
struct allowance {
    struct ask row; /* its count is less what the AM has received since it sent it */
    int32_t told[MAX_RMS];
    subcluster_set
        abandoned;    /* the RMs whose count is from a daemon that the present one never knew */
    int64_t moved_at; /* when an RM was last told another count */
    int64_t rested_at;
    bool rejection_owed;
    int64_t gang_asked_at; /* of a request that is a gang by itself and has had nothing; or 0 */
};

/* One of the application's containers. */
struct resident {
    const struct node *node;
    int32_t priority;
};
typedef ARRAY(struct resident) resident_array;

/* The history of one container that an RM has reported. */
struct container_history {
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
    bool end_reported;
    bool completion_delivered;
    bool unaccounted;    /* only a lost journal knew that the AM never got it */
    bool end_may_repeat; /* or that the AM has heard of its end */
    int warnings;        /* of its preemption, which the RM has given and the AM not had */
    int warnings_owed;   /* those of them that the AM must get */
    int warned_in;       /* the reply that had the last of them */
    int64_t updated_at;
    int64_t granted_at; /* when a reply first had it */
    int64_t ended_at;   /* when one had its end, or its RM restarted without it; or 0 */
    bool update_open;   /* the AM has asked for one, and had no answer */
    int spare_answers;  /* to an earlier attempt's updates, or repeated for a lost journal */
};

struct node_tokens {
    int reported;
    int delivered;
    int reply; /* as in a history */
    bool overwritten;
};

/* From one daemon to one RM. */
struct line {
    bool busy;
    int64_t called_at;
    enum method method;
    struct bytes unanswered; /* the last allocate, until the RM itself has answered it; owned */
    int64_t failed_at;       /* when the last call failed on its way, or 0 */
    int credit;              /* the allocate calls that have been paid for */
    bool may_hear_moves;     /* in one more call since the AM's last */
};

/* The calls of one daemon. */
struct caller {
    struct line lines[MAX_RMS];
    bool am_is_waiting;
    enum method am_method;
    int64_t am_called_at;
};

/* The application at one RM. */
struct standing {
    int64_t sound_at;     /* when the core must have got over the last trouble */
    bool shows_room;      /* its last reply does */
    int64_t room_told_at; /* when the core last heard of headroom there */
    int64_t unfit_since;  /* asks have waited there without room since then, or 0 */
    int64_t heard_at;     /* when the running daemon sent the last allocate that was answered */
    int registrations;
    int64_t registered_at;
    int replies;
    bool tokens_repeat; /* the RM has had cause to issue a node's token again */
    bool has_rolled;
};

/* The present attempt's gang. */
struct gang_history {
    int64_t asked_at;       /* when the AM first asked for anything, or 0 */
    int64_t restarted_at;   /* when its daemon last did, or the queue's gang was edited */
    int64_t awake_at;       /* when the AM last called again after a silence */
    int64_t roomless_since; /* or 0 */
    int64_t left_over;      /* containers that it has kept, or that a lost journal has left */
    bool has_containers;
    bool lost_journal;
    bool was_short; /* it has asked for less than a gang while it had such containers */
    bool was_soft;
    check_set came_through; /* the faults that have struck while it held containers */

    /* Since the AM first made its present call, whose answer may be repeated later. */
    bool call_is_open;
    int64_t called_at;
    struct gang_terms weakest;
    int64_t heard_at[MAX_RMS];
    bool drained[MAX_NODES]; /* all the time */
};

struct checks {
    struct gang_history gang;
    int64_t hosts_back_at; /* until then some host is drained or lost */
    ARRAY(struct allowance) allowances;
    ARRAY(struct container_history) histories;
    struct node_tokens tokens[MAX_NODES];
    struct standing rms[MAX_RMS];
    struct caller callers[DAEMONS];
    bool between_attempts;  /* the core has yet to hear from the new one */
    bool registration_lost; /* home's answer to the present attempt's */

    bool has_moved; /* to another node */
    int64_t moved_at;
    bool skipped_attempt;  /* one that no daemon heard from, and that may have run anywhere */
    int64_t registered_at; /* the present attempt, or NEVER */
    bool rules_are_off;
    bool lost_journal;
    int64_t journal_lost_at;
    bool lost_node;
    bool may_be_orphaned;

    int64_t grants;     /* by all RMs */
    int64_t excused_at; /* when the counts were last exact, or had a reason not to be */
    int inexact_beats;  /* the AM's heartbeats since then */
    int64_t stirred_at; /* when asks last had a reason to move */
    int64_t served_at;  /* when the AM last got a container, or none could be expected */
    int64_t withdrawn;  /* containers that the AM asked for, and then no longer wanted */
    int64_t deliveries;
    int64_t delivered_at;
};

static inline struct rm_status status_at(const struct job *job, int subcluster)
{
    return rm_status(job->world->rms[subcluster], job->attempt.application);
}

/* asks.c. A row that the AM never sent allows nothing; its address holds until the next call. */
struct allowance *asks_allowance(struct job *job, int32_t priority, int64_t request_id,
                                 const char *name);
void asks_abandon(struct job *job);
int32_t asks_count_at(struct job *job, const struct ask *any, int subcluster, const char *name);
int64_t asks_bound(const struct job *job, const struct ask *any, int64_t wanted);
int64_t asks_pending_at(struct job *job, int subcluster);
void asks_stir(struct job *job);
void asks_check_sent(struct job *job, int daemon, const struct rm_call *call);
void asks_note_grant(struct job *job, int subcluster);
void asks_note_reply(struct job *job);
void asks_check(struct job *job);
void asks_check_settled(struct job *job);

/* containers.c */
void containers_note_request(struct job *job, const struct allocate_request *request);
void containers_note_reply(const struct message *reply,
                           const struct allocate_response *passthrough);
void containers_check_answer(struct job *job, const struct allocate_response *passthrough);
void containers_note_lost_journal(struct job *job);
void containers_note_unreported(struct job *job, int subcluster);
void containers_check_settled(struct job *job);
bool containers_am_holds(struct job *job, int subcluster, struct container_id id);
bool containers_are_unaccounted(struct job *job, struct container_id id);
bool containers_inheritance_is_lost(const struct job *job, int subcluster);
bool containers_lives(struct job *job, const struct container_history *history);

/* The latest history of that id at the sub-cluster, and the one that the AM knows by it; or NULL.
 */
struct container_history *containers_history_at(struct checks *checks, int subcluster,
                                                struct container_id id);
struct container_history *containers_known_history(struct checks *checks, struct container_id id);

/* Those that run, and those whose end a daemon need not have heard of or may have to remember. */
size_t containers_count_unfinished(struct job *job);

/* Adds the AM's containers that have ended at an RM that cannot be reached, and so cannot say so.
 */
void containers_add_unreported(struct job *job, resident_array *residents);

/* gangs.c. It hears of a request before containers.c does, and of an answer after. */
void gangs_note_request(struct job *job, const struct allocate_request *request);
void gangs_note_view(struct job *job);
void gangs_note_restart(struct job *job);
void gangs_note_lost_journal(struct job *job);
void gangs_note_new_attempt(struct job *job);
void gangs_check_answer(struct job *job, const struct allocate_response *response);
void gangs_check_settled(struct job *job);

/* True while the AM waits for its first containers. The scenario makes sure that they can be had.
 */
bool gangs_is_awaited(const struct job *job);

/* True while the RMs need not be asked for all that the AM wants. */
bool gangs_may_withhold_asks(struct job *job);

/* passthrough.c */
void passthrough_note_request(struct job *job, const struct allocate_request *request);
void passthrough_note_reply(const struct message *reply,
                            const struct allocate_response *passthrough);
void passthrough_check_answer(struct job *job, const struct allocate_response *passthrough);
void passthrough_check_settled(struct job *job);

/* placement.c */
void placement_check_grant(struct job *job, const struct container *container);
void placement_check_rules(struct job *job);
void placement_check_settled(struct job *job);
bool placement_gather_is_to_begin(struct job *job);
bool placement_could_serve(struct job *job, subcluster_set among);
bool placement_is_blocked(struct job *job, subcluster_set usable);

/* What is wrong with the RMs' counts for a placed job, or NULL. */
const char *placement_inexact_picks(struct job *job, subcluster_set usable);

/* room.c */
void room_check(struct job *job);

/* weights.c */
void weights_check(struct job *job);

/* calls.c */
void calls_check_step(struct job *job, struct caller *caller, const struct event *event,
                      const struct update *update);
void calls_pay(struct caller *caller);

#endif
