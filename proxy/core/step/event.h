/* What goes into a step of an application, and what comes out of it. */
#ifndef PROXY_CORE_STEP_EVENT_H
#define PROXY_CORE_STEP_EVENT_H

#include "common/base/arena.h"
#include "common/base/log.h"
#include "common/yarn/rpc.h"
#include "common/yarn/token.h"
#include "policies/subclusters.h"

#define NEVER INT64_MAX

enum event_kind {
    EVENT_AM_CALL,  /* an AM has called */
    EVENT_RM_REPLY, /* the call to a sub-cluster has ended, well or badly */
    EVENT_TIMER,    /* the time in wake_at has come; harmless at any other time */
};

/* The token of the unmanaged AM at a sub-cluster. */
struct shared_token {
    int subcluster;
    struct token token;
};
typedef ARRAY(struct shared_token) shared_token_array;

/* What the federation's store holds of an application. Any part may be missing. Tokens are there
 * only from a daemon that does not record them at the RMs. */
struct stored_application {
    struct bytes submission; /* its ApplicationSubmissionContext */
    shared_token_array tokens;
};

/* In bytes. A `total` of 0 sets no limit. */
struct memory_budget {
    size_t total;
    size_t used_by_others;
};

/* The core copies what it keeps, but for `block`. */
struct event {
    enum event_kind kind;
    struct memory_budget budget;
    int64_t no_bulk_before; /* see step_take_bulk */

    /* EVENT_AM_CALL. The caller has proved that it holds `token`, which is one of `attempt`. */
    enum method method;
    struct bytes argument;
    uint8_t **block; /* NULL, or the heap block that has the argument; the core may take it */
    struct attempt_id attempt;
    struct token token;
    struct bytes real_password; /* the one that home knows, if `token` is a substitute; or empty */
    struct stored_application
        stored_application; /* with a register that application_awaits_register */

    /* EVENT_RM_REPLY */
    int subcluster;
    struct outcome outcome;
};

/* A call for a sub-cluster's RM. There is at most one in flight for an application and sub-cluster,
 * and each must end in exactly one EVENT_RM_REPLY. The transport never sends it twice, except to
 * find the active RM among a sub-cluster's addresses; the core backs off and retries. */
struct rm_call {
    int subcluster;
    enum method method;
    struct bytes argument;
    struct token token; /* for a method of the scheduler port */
    const char *user;   /* for the others: whom to act for, or NULL for the daemon itself */
};

/* An application's stored state is a set of records, each named by its key: a number from 1 up
 * that no other record of the application has, as 8 big-endian bytes. */
struct record {
    int kind;
    struct bytes key;
    struct bytes value;
    bool deleted;
};

/* One line for the log. `event` is a fixed name such as "uam_started". */
struct notice {
    enum log_level level;
    const char *event;
    const char *text;
};

/* A host that an RM has shown to be its own. */
struct seen_host {
    const char *host;
    const char *rack; /* or NULL */
    int subcluster;
};

/* What a step has seen of the topology, and what the application needs of it. */
struct topology_hints {
    ARRAY(struct seen_host) seen_hosts;
    ARRAY(const char *) unknown_names; /* in the AM's call */
    bool wants_locations;              /* asks wait for hosts or racks */
    bool wants_strict;                 /* some will take no other place */
    bool wants_unknown;                /* the view lacks some of those */
    bool wants_node_lists; /* asks wait, and labels or drains decide where they may go */
};

enum refusal_kind {
    REFUSAL_OF_ASK,     /* no RM takes it */
    REFUSAL_OF_REQUEST, /* a SchedulingRequest comes back as rejected */
    REFUSAL_OF_CALL,    /* the daemon refuses a whole allocate */
    REFUSAL_KIND_COUNT,
};

/* What a step did, for the metrics. The first three count containers. */
struct tally {
    int64_t granted; /* by the RM that replied */
    int64_t surplus; /* released because the AM's rows do not ask for them */
    int64_t moved;   /* pending, away from a stalled sub-cluster */
    int64_t refused[REFUSAL_KIND_COUNT];
    int64_t lost_uams; /* at the RM that replied */
    int64_t gang_timeouts;
    int64_t given_back; /* containers that a gang held */
};

/* Carry it out in the order of the members: above all, commit the records, whole and in order,
 * before a call or the answer leaves. It holds until the arena is reset or the next step. */
struct update {
    ARRAY(struct record) records;
    bool forget_tokens; /* no node needs the application's tokens in the store again */
    ARRAY(struct rm_call) calls;

    /* The answer to an EVENT_AM_CALL that was turned away at once. A call that was waiting before
     * goes on waiting. */
    bool refused;
    struct outcome refusal;

    /* The answer to the waiting call. An EVENT_AM_CALL that is not refused becomes the waiting
     * call; one that was waiting until then gets no answer, so close its connection. */
    bool answered;
    struct outcome answer;

    ARRAY(struct notice) notices;
    struct topology_hints topology_hints;
    subcluster_set inventory_wanted; /* the listings to keep current for the next seconds */
    subcluster_set inventory_urgent; /* those of them to renew as soon as may be */
    struct tally tally;
    int bulk;        /* how many pieces of bulk work it has done */
    int64_t wake_at; /* replaces the last one; NEVER for no timer */
    bool ended;      /* delete all its records, drop its calls in flight, and destroy it */
};

#endif
