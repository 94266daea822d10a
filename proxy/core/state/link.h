/* One application's line to one RM. It has four small state machines: the life of the application
 * at that RM, the call in flight, the RM's health, and a takeover from another daemon. */
#ifndef PROXY_CORE_STATE_LINK_H
#define PROXY_CORE_STATE_LINK_H

#include "common/yarn/master.h"
#include "proxy/core/step/dirty_records.h"
#include "proxy/core/step/step.h"

/* Home goes from IDLE over REGISTERING and READING_REPORT to READY. An unmanaged AM goes from IDLE
 * over SUBMITTING, READING_REPORT and REGISTERING to READY, and over FINISHING or KILLING to
 * CLOSED. After a fault, READING_REPORT finds out where it stands. These numbers are in the
 * journal. */
enum link_state {
    LINK_IDLE = 1,
    LINK_SUBMITTING = 2,
    LINK_READING_REPORT = 3,
    LINK_REGISTERING = 4,
    LINK_READY = 5,
    LINK_FINISHING = 6,
    LINK_KILLING = 7,
    LINK_CLOSED = 8, /* until the RM forgets the application: it takes an id only once */
};

enum call_state {
    CALL_NONE,
    CALL_IN_FLIGHT,
    CALL_ABANDONED, /* in flight for an attempt that has been replaced, so its reply is ignored */
};

/* A call that has timed out, or whose daemon has died, may still reach the RM. */
enum stray_call { STRAY_NONE, STRAY_CALL, STRAY_REGISTRATION };

struct link_call {
    enum call_state state;
    enum method method; /* of the latest call */
    int64_t sent_at;
    int64_t next_at; /* the back-off */
    enum stray_call stray;
};

enum health_state {
    HEALTH_PROMPT,
    HEALTH_SLOW, /* the AM's calls do not wait for it */
    HEALTH_DOWN, /* and its asks move to the others */
};

struct link_health {
    enum health_state state;
    int failures;         /* since the last answered allocate */
    int64_t silent_since; /* NEVER while no call awaits its answer */
    char *last_error;     /* NULL once it has answered an allocate */
};

/* Another node has spoken to the RM for the application, or this one before it lost its journal.
 * Until the takeover ends, the RM may have containers that this daemon has not seen granted. */
enum takeover_state {
    TAKEOVER_NONE,
    TAKEOVER_BEGUN,
    TAKEOVER_REPLAYED, /* the RM has repeated its last reply to the other daemon */
};

struct link_takeover {
    enum takeover_state state;
    bool must_rejoin;       /* register again, to list the containers that a new attempt keeps */
    bool blacklist_unknown; /* the RM may list names that this daemon has not told it */
};

/* What an allocate carries besides rows, releases and blacklist entries. */
enum { CARRIES_KEEP_QUESTION = 1, CARRIES_PASSTHROUGH = 2, CARRIES_TOKEN = 4 };

/* The sequence of allocate calls. rm_allocate.c owns it. */
struct link_allocate {
    int32_t response_id;
    int empty_calls;      /* to make before the RM's response id can be trusted */
    int exceptions;       /* in a row, of those that are no verdict on the call */
    struct bytes request; /* the unanswered one, which is retried unchanged */
    unsigned carries;
    uint64_t booked_hash;   /* of the last reply's warnings and answers to updates */
    int64_t resend_at;      /* when to say everything once more, or 0 */
    bool answered;          /* the RM has answered one in this sequence */
    bool blacklist_behind;  /* the last call had no room for all of the blacklist */
    bool passthrough_alone; /* a call with updates was refused, so they go without asks */
};

/* When it is next worth an allocate. rm_schedule.c owns it. */
struct link_poll {
    int64_t sent_at;    /* of the last one */
    int64_t news_at;    /* when a reply last had anything for the AM */
    bool owes_one_more; /* the last call or its reply had something, which may have a sequel */
};

/* An unmanaged AM's token. uam_token.c owns it. Home is called with the attempt's. */
struct link_token {
    struct token current;
    struct token offered; /* from the store, until home has accepted the attempt */
    bool recorded;        /* the RM has been given the sealed copy */
    int refusals;         /* in a row */
};

/* What has changed at home and not yet for an unmanaged AM. These numbers are in the journal. */
enum { OUTDATED_QUEUE = 1, OUTDATED_PRIORITY = 2 };

/* uam_updates.c owns it. */
struct link_updates {
    unsigned outdated;
    bool changed_again; /* since the last update was sent */
    bool moved_last;
    int64_t retry_at;
};

/* What a secondary's client port has told of the queue. queue_watch.c owns it. */
struct secondary_queue {
    int64_t read_at;        /* when the last reading ended, well or badly, or NEVER */
    bool known;             /* it ended well */
    bool reads_root;        /* the call for the root queue is to follow */
    bool counts_nodes;      /* the call for the number of nodes is to follow */
    const char *closed;     /* why it would refuse a submission, such as "is stopped"; or NULL */
    int64_t at_limit_since; /* its default limit of applications, or 0 */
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

/* What the RM has last said of itself. cluster_figures.c owns it. */
struct link_figures {
    int64_t epoch; /* of its last grant, or -1 */
    int32_t nodes;
    int32_t pending_containers;
    int32_t active_cores;
    bool has_load;       /* it tells those two */
    bool tells_headroom; /* it has granted or shown some since the last registration */
    struct drained_room room;
};

struct link {
    struct stored stored;
    struct dirty_records *dirty;
    int subcluster;
    enum link_state state;
    bool submitted; /* the RM may have an unmanaged AM of ours; uam.c owns it */
    struct link_call call;
    struct link_health health;
    struct link_takeover takeover;
    struct link_allocate allocate;
    struct link_poll poll;
    struct link_token token;
    struct link_updates updates;
    struct secondary_queue queue;
    struct link_figures figures;
};

struct link *link_create(struct dirty_records *dirty, int subcluster);
void link_destroy(struct link *link);

/* Its record has to be stored again. */
void link_mark_dirty(struct link *link);

/* Entering a state counts as a sign of life from the RM. */
void link_enter(struct link *link, enum link_state state);

/* True if the sub-cluster will take no more asks of this application. */
static inline bool link_is_lost(const struct link *link)
{
    return link->state >= LINK_FINISHING;
}

/* True if nothing of the application is left at the sub-cluster. */
static inline bool link_is_gone(const struct link *link)
{
    return link->state == LINK_IDLE || link->state == LINK_CLOSED;
}

static inline bool link_is_calling(const struct link *link)
{
    return link->call.state != CALL_NONE;
}

static inline bool link_is_down(const struct link *link)
{
    return link->health.state == HEALTH_DOWN;
}

static inline bool link_is_taking_over(const struct link *link)
{
    return link->takeover.state != TAKEOVER_NONE;
}

/* False while a call is in flight or the link backs off; then it asks for a step when that ends. */
bool link_may_call(const struct link *link, const struct step *step);

/* The call's `subcluster` is filled in. */
void link_call(struct link *link, const struct step *step, struct rm_call call);
void link_abandon_call(struct link *link);

/* Returns false if the call was abandoned. */
bool link_end_call(struct link *link);

void link_set_stray(struct link *link, enum stray_call stray);
void link_wait_until(struct link *link, int64_t time);

/* Waits before the next call, the longer the more have failed. `random` is any random number. */
void link_back_off(struct link *link, const struct step *step, uint64_t random);
void link_reset_back_off(struct link *link);

/* Waits before asking again for something that is not ready, the longer the longer it has taken. */
void link_poll_later(struct link *link, const struct step *step);

/* Backs off after a call that failed. An outcome without an exception is a result that could not be
 * read. */
void link_fail(struct link *link, const struct step *step, const struct outcome *outcome,
               uint64_t random);

/* The RM has answered a call, which ends its silence and says no more of its health. */
void link_note_answer(struct link *link);

/* The same for a call that may have failed. Then it is not repeated at once. */
void link_end_side_call(struct link *link, const struct step *step, const struct outcome *outcome);

/* The RM has answered an allocate. */
void link_succeed(struct link *link, const struct step *step);

/* Makes the health no better than `state`. */
void link_lower_health(struct link *link, enum health_state state);

/* Keeps a copy of `text`, which may be NULL, for operators. */
void link_set_error(struct link *link, const char *text);

/* Declares the link down once it has failed or been silent for too long. */
void link_check_health(struct link *link, const struct step *step);

/* A takeover begins with an unknown blacklist. */
void link_set_takeover(struct link *link, enum takeover_state state);
void link_set_rejoin(struct link *link, bool must_rejoin);
void link_set_blacklist_unknown(struct link *link, bool unknown);

#endif
