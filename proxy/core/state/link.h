/* One application's line to one RM: its one call in flight, back-off, and health. home.c and uam.c
 * decide what to call. */
#ifndef PROXY_CORE_STATE_LINK_H
#define PROXY_CORE_STATE_LINK_H

#include "common/yarn/master.h"
#include "proxy/core/step/dirty_records.h"
#include "proxy/core/step/step.h"

/* These numbers are in the journal. */
enum link_state {
    LINK_IDLE = 1,
    LINK_SUBMITTING = 2, /* an unmanaged AM */
    LINK_INQUIRING = 3,  /* reading the application's report */
    LINK_REGISTERING = 4,
    LINK_READY = 5,
    LINK_FINISHING = 6,
    LINK_KILLING = 7,
    LINK_CLOSED = 8, /* until the RM forgets the application: it takes an id only once */
};

/* A token that owns its bytes. */
struct kept_token {
    struct token token; /* an AMRM token, or absent */
    bool recorded;      /* its RM has been given the sealed copy; see uam_token.h */
};

/* What has changed at home and not yet for an unmanaged AM. These numbers are in the journal. */
enum { OUTDATED_QUEUE = 1, OUTDATED_PRIORITY = 2 };

/* What a secondary's client port has told of the application's queue. See secondary_queue.h. */
struct secondary_queue {
    int64_t read_at;    /* when the last reading ended, well or badly, or NEVER */
    bool known;         /* it ended well */
    bool counts_nodes;  /* the call for the number of nodes is to follow */
    const char *closed; /* why it would refuse a submission, such as "is stopped"; or NULL */
    int64_t full_since; /* at its default limit of applications, or 0 */
    int64_t available_mb;
    int64_t available_vcores;
    int64_t unserved_since; /* asks have waited there without a sign of headroom, or NEVER */
    bool inactive;          /* and that although the queue has room */
};

/* The free room of a sub-cluster's hosts, by its last node listing. */
struct drained_room {
    int64_t read_at;     /* or NEVER */
    uint64_t generation; /* of the view */
    int64_t drained_mb, drained_vcores;
    int64_t other_mb, other_vcores;
};

struct link {
    struct stored stored;
    int subcluster;
    enum link_state state;
    struct kept_token token; /* a secondary's; home is called with the attempt's */
    bool submitted;          /* the RM may have an unmanaged AM of ours */
    bool rejoin;             /* register again, to list the containers that a new attempt keeps */

    /* Updates of its queue and priority. */
    unsigned outdated;
    bool outdated_in_flight; /* home has changed again since the last one was sent */
    bool moved_last;
    int64_t update_at; /* when an update that has failed is tried again */

    /* From another node, or from before the journal was lost. */
    struct kept_token offered; /* from the store, until home has accepted the attempt */
    bool replay_taken;         /* home's last reply to our predecessor */
    bool containers_listed;    /* by home, for an adopted attempt */
    bool blacklist_unknown;    /* the RM may list names that we have not told it */
    bool taking_over;          /* the RM may have containers that we have not seen granted */

    /* The sequence of allocate calls. */
    int32_t response_id;
    uint64_t booked_hash;  /* of the last reply's warnings and answers to updates */
    int empty_calls;       /* to make before the RM's response id can be trusted */
    bool due;              /* a heartbeat has come since the last one was sent */
    struct bytes request;  /* the unanswered one, which is retried unchanged */
    bool carries_question; /* to home: does the application keep its containers? */
    bool carries_passthrough;
    bool carries_token;     /* in its tracking URL */
    bool names_overflow;    /* it had no room for all of the blacklist */
    int64_t resend_at;      /* when to say everything once more, or 0 */
    bool passthrough_alone; /* a call with passthrough items was refused, so they go without asks */

    /* The RM's last figures. */
    bool answered;
    bool tells_headroom; /* it has granted or shown some since the last registration */
    int64_t epoch;       /* of its last grant, or -1 */
    int32_t nodes;
    bool has_load;
    int32_t pending_containers;
    int32_t active_cores;
    bool ignores_cores; /* it schedules by memory alone */
    struct secondary_queue queue;
    struct drained_room room;

    /* The call in flight. */
    bool in_flight;
    bool disregard; /* it belongs to an attempt that has been replaced */
    enum method method;
    int64_t sent_at;

    /* Health. */
    int64_t next_call_at;
    int64_t silent_since; /* NEVER while no call awaits its answer */
    int failures;         /* since the last answered allocate */
    int exceptions;       /* those of them in which the RM threw an exception that is no verdict */
    int token_refusals;
    bool has_failed;          /* ever, so a call that we gave up on may still be on its way */
    bool registration_astray; /* and that call may be a registration */
    char *last_error;         /* NULL once it has answered an allocate */
    bool slow;
    bool down;
};

struct link *link_create(struct dirty_records *dirty, int subcluster);
void link_destroy(struct dirty_records *dirty, struct link *link);

/* Replaces the token with a copy of `token`, or with none if that is NULL. */
void kept_token_set(struct kept_token *kept, const struct token *token);

/* Enters a state, as a sign of progress. */
void link_enter(struct link *link, struct dirty_records *dirty, enum link_state state);

/* True if the sub-cluster will take no more asks of this application. */
bool link_is_lost(const struct link *link);

/* True if nothing of the application is left at the sub-cluster. */
bool link_is_gone(const struct link *link);

/* False while a call is in flight or the link backs off; then it asks for a step when that ends. */
bool link_may_call(const struct link *link, const struct step *step);

/* The call's `subcluster` is filled in. */
void link_call(struct link *link, const struct step *step, struct rm_call call);

/* Waits before the next call, the longer the more have failed. `random` is any random number. */
void link_back_off(struct link *link, const struct step *step, uint64_t random);

/* Backs off after a call that failed. An outcome without an exception is a result that could not be
 * read. */
void link_fail(struct link *link, const struct step *step, const struct outcome *outcome,
               uint64_t random);

/* Waits before asking again for something that is not ready, the longer the longer it has taken. */
void link_poll_later(struct link *link, const struct step *step);

/* Ends a call that does not count for or against the link's health. */
void link_end_side_call(struct link *link, const struct step *step, const struct outcome *outcome);

/* The RM has answered an allocate. */
void link_succeed(struct link *link, const struct step *step);

/* Declares the link down once it has failed or been silent for too long. */
void link_check_health(struct link *link, const struct step *step);

#endif
