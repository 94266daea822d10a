/* All that one application holds. Only the files of the core see it. */
#ifndef PROXY_CORE_STATE_STATE_H
#define PROXY_CORE_STATE_STATE_H

#include "common/codec/codec.h"
#include "policies/constraints/constraints.h"
#include "proxy/core/ledger/growth.h"
#include "proxy/core/ledger/ledger.h"
#include "proxy/core/state/am_tokens.h"
#include "proxy/core/state/blacklist.h"
#include "proxy/core/state/grants.h"
#include "proxy/core/state/id_ranges.h"
#include "proxy/core/state/link.h"
#include "proxy/core/state/nm_tokens.h"
#include "proxy/core/state/passthrough.h"
#include "proxy/core/state/pending_response.h"

/* These numbers are in the journal. */
enum phase {
    PHASE_UNREGISTERED = 1,
    PHASE_REGISTERING = 2,
    PHASE_RUNNING = 3,
    PHASE_RETIRED = 4, /* the attempt is over, and another may follow */
    PHASE_ENDING = 5,  /* the application is over, and its unmanaged AMs are being ended */
};

/* An exception that owns its strings. Both are NULL if there is none. */
struct kept_exception {
    char *exception;
    char *message;
};

/* See refusals.h. */
struct refusals {
    struct kept_exception of_rm;  /* the last with which an RM refused an ask */
    struct kept_exception for_am; /* while a key is impossible */
    bool is_new;                  /* an RM has refused an ask in this step */
    int64_t retry_at;             /* or 0 */
    int64_t retry_interval;
};

struct attempt {
    struct stored stored;
    int32_t number;
    enum phase phase;
    struct am_tokens tokens;
    struct bytes register_request;
    struct bytes register_response; /* empty until home has accepted the attempt */
    struct bytes finish_request;    /* the AM's, or ours if the application ended without one */
    struct bytes report;            /* home's; it names the user and the queue */
    struct bytes submission_rest;   /* the submission's fields that no report shows */
    bool tokens_in_store;           /* in the federation's store, which is to forget them */
    char *tracking_url;             /* the AM's latest, or NULL for that of its register call */
    char *user;
    char *queue;
    int32_t priority;

    /* It was registered before we knew of it, so home may hold containers that we do not know. */
    bool adopted;

    /* And its AM has been running, so the containers at the secondaries are its own too. */
    bool resumed;

    /* Home has yet to tell whether it keeps the containers of earlier attempts. */
    bool undecided;

    /* A later attempt has run on another node, which may or may not have taken the unmanaged AMs.
     * They hear nothing from here until the application ends, or an attempt returns. */
    bool handed_over;

    struct kept_exception raised; /* for the AM's next allocate */
};

/* The last answer to allocate, for an AM that did not get it. */
struct reply {
    struct stored stored;
    int32_t response_id;
    struct bytes encoded;
    bool outdated; /* later answers, all empty, may have been given and not stored */
};

/* How far a deferred allocate has come. Its rows are all checked before the first is applied. */
struct slicing {
    struct slice_cursor cursor;
    struct growth growth;
    size_t reserved;    /* the memory that the application may hold once it is applied */
    bool awaits_maxima; /* an ask is too large for the RMs that are known so far */
    bool admitted;
};

/* The AM's call that has no answer yet. */
struct waiting_call {
    bool active;
    enum method method;
    int64_t deadline;
    bool changed_state;
    struct bytes deferred;   /* an allocate that takes more than one step */
    uint8_t *deferred_block; /* the heap block that has it */
    struct slicing slicing;
    subcluster_set awaited; /* the RMs whose answer to this heartbeat is worth waiting for */
};

/* The placed keys; see placed_demand.h. */
struct placed_demand {
    struct demand demand;
    struct placement *placement;    /* the queue's and the tags'; NULL if they say nothing */
    char *fault;                    /* what is wrong with the tags, or NULL */
    bool postponed;                 /* there is a placement, but too many rows to take over */
    struct pointers rejections;     /* the last few, as sentences */
    subcluster_set listings_wanted; /* by the last plan */
    subcluster_set listings_urgent; /* in this step */
    uint64_t urgent_since;          /* the inventory's edition then, until the next plan; else 0 */
    bool plan_is_late;              /* its heartbeat has gone out without it */
    bool plan_due;                  /* a heartbeat is about to go out */
    size_t resume_at; /* the key, by its place, that the last plan put off first; else 0 */
    struct container_counts *counts; /* made on need, for one step */

    /* The constraints of that attempt's register call, read on first need. */
    int32_t registered_by;
    struct registered_constraints registered;
    struct arena registered_arena;
};

struct application {
    const struct view *view;
    struct application_id id;
    uint64_t random;
    uint64_t generation; /* of the view, when it was last followed */
    struct dirty_records dirty;
    struct memory_budget budget; /* as of this step */
    bool must_store;             /* the next step returns its records even if nothing else leaves */
    bool restored;               /* from records, and not stepped since */

    struct attempt attempt;
    struct reply reply;
    struct waiting_call waiting;
    float progress;
    struct bytes collector_info;
    int64_t am_heard_at; /* NEVER until the first step */
    int64_t am_pause;    /* between the last answer and the AM's latest call */
    int64_t review_at;   /* when to read home's report although the AM is calling */
    int64_t review_interval;
    int64_t figures_by; /* until when register waits for the secondaries' figures */
    int64_t watch_at;   /* when to read home's report, if the AM stays silent */
    bool suspect;       /* home has refused a call, so its report is read at once */
    int64_t vouched_at; /* when the AM or home last showed that the attempt lives */
    int64_t doubted_at; /* since when another node may have the unmanaged AMs, or NEVER */
    int64_t ending_since;
    bool am_finished; /* home has taken the AM's finish */
    bool fresh_polls; /* an RM has answered since the last look for stalled shares */

    struct link *links[MAX_SUBCLUSTERS];
    subcluster_set linked;
    subcluster_set needed; /* the secondaries to start although they have no share */
    subcluster_set followed_lost, followed_down;
    char *tagged_choice;         /* the name that its tag gives, on offer or not; or NULL */
    struct policy policy_copy;   /* the view's policies may be replaced between two steps */
    const char *policy_choice;   /* the name of the choice that a tag selects, or NULL */
    const struct policy *policy; /* NULL until the queue is known */

    struct ledger ledger;
    struct placed_demand placed;
    struct grants grants;
    subcluster_set racks_unknown; /* the RMs whose listings a strict ask's grant may wait for */
    struct id_ranges granted_ids;
    struct nm_tokens nm_tokens;
    struct pending_response pending;
    struct blacklist blacklist;
    struct passthrough passthrough;
    struct refusals refusals;
    bool clash_reported;
};

/* Replaces it with a copy of `outcome`'s, or with none if that is NULL. */
void kept_exception_set(struct kept_exception *kept, const struct outcome *outcome);

/* The link to a sub-cluster, made idle if it is new. */
struct link *state_link(struct application *application, int subcluster);

bool state_is_home(const struct application *application, const struct link *link);

/* Those that have a link. */
subcluster_set state_secondaries(const struct application *application);

uint64_t state_random(struct application *application);

/* The AM's register call as an RM is to hear it: with its latest tracking URL, and without its
 * placement constraints, which are ours to keep. It is in `arena`. */
struct register_request state_registration(const struct application *application,
                                           struct arena *arena);

/* Notes a change at home, as one of OUTDATED_*, for every unmanaged AM. */
void state_outdate_uams(struct application *application, unsigned what);

/* Another node may have taken the unmanaged AMs. They hear nothing more until home has told. */
void state_doubt(struct application *application, const struct step *step);

/* Keeps an exception for the AM's next allocate. An earlier one that waits there comes first. */
void state_raise(struct application *application, const struct outcome *outcome);

/* Frees what is kept of the waiting call's content. */
void state_drop_deferred(struct application *application);

/* Answers the waiting call. */
void state_answer(struct application *application, const struct step *step, struct outcome answer);

/* Whether the ledger holds some of a call's rows, and not yet all. */
bool state_is_half_applied(const struct application *application);

bool state_is_waiting(const struct application *application, enum method method);

#endif
