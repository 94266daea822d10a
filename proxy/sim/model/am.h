/* A model ApplicationMaster, free of I/O: it says which call to make next, and takes the outcome.
 * It asks as Hadoop's AMRMClient does: only changed rows are sent, rows are restated after a grant,
 * a count that falls to zero is sent as a zero row, and a lost call is retried unchanged. */
#ifndef PROXY_SIM_MODEL_AM_H
#define PROXY_SIM_MODEL_AM_H

#include "common/yarn/master.h"
#include "common/yarn/rpc.h"

enum am_style {
    AM_PLAIN,         /* everything at once, anywhere */
    AM_ONE_AT_A_TIME, /* the next ask follows the last grant */
    AM_REQUEST_IDS,   /* everything at once, each container under a request id of its own */
    AM_MAPREDUCE,     /* maps on three hosts each, then reducers, and a few retried maps */
    AM_SPARK,         /* grows, shrinks and shifts its locality before it settles */
    AM_STRICT_HOSTS,
    AM_STRICT_RACKS,
    AM_STYLE_COUNT,
};

/* As in "one-at-a-time". */
const char *am_style_name(enum am_style style);

struct am_host {
    const char *name;
    const char *rack;
};

struct am_job {
    enum am_style style;
    int32_t containers; /* how many tasks it has to run */
    int64_t memory_mb;  /* of each; all take one core */

    /* The hosts that it may name, and whose racks it knows. They outlive the AM. The first three
     * styles need none. */
    const struct am_host *hosts;
    size_t host_count;
    size_t unnamed_count; /* it never names the last so many, and only knows their racks */

    bool late;                /* handles grants a heartbeat after they came, as a callback would */
    bool blacklists;          /* blacklists a host for a few heartbeats, now and then */
    bool lenient;             /* runs a strict task wherever it is granted, as under a ladder */
    bool releases_unlaunched; /* gives back a container that a node refuses */
    int32_t task_heartbeats;  /* releases a container after so many; 0 keeps it to the end */
    bool heeds_preemption;    /* gives back a container that it is warned of, and asks again */
    int32_t updates;          /* makes up to so many of each container, one after the other */

    /* If set, one of the first three styles asks by SchedulingRequests with these tags and this
     * constraint. It outlives the AM. */
    const struct scheduling_request *request;
    uint64_t seed;
};

enum am_state {
    AM_ASKING,    /* it has tasks without a container, or changes to send */
    AM_SATISFIED, /* every task has had its container; it heartbeats until model_am_finish */
    AM_FINISHED,
    AM_FAILED,
};

/* A container that reached the AM. */
struct am_grant {
    struct container_id id;
    const char *host;
    bool used; /* false if no task could take it, so that it went straight back */
};

/* It holds until the next call on the AM. */
struct am_status {
    enum am_state state;
    const char *failure; /* set in AM_FAILED */
    int32_t waiting;     /* tasks that have been asked for and have no container */
    int32_t served;      /* tasks that have, or have had, their container */
    const struct am_grant *grants;
    size_t grant_count;
    const struct ask *rows; /* what it wants now, zero rows included */
    size_t row_count;
};

struct am_call {
    enum method method;
    struct bytes argument;
    const struct allocate_request *request; /* the same decoded, if it is an allocate */
};

struct model_am;

struct model_am *model_am_create(const struct am_job *job);
void model_am_destroy(struct model_am *am);

/* The call to make now; the caller sets the pace. Its argument holds until the next call on the AM.
 * Returns false once the AM has finished or failed. */
bool model_am_next(struct model_am *am, struct am_call *call);

/* Takes the end of that call. After a transient failure the next call is the same again. Returns
 * an allocate's response, which borrows from the outcome and holds until the next new call; or
 * NULL. */
const struct allocate_response *model_am_take(struct model_am *am, const struct outcome *outcome);

/* A node has refused to start this container, so its task asks again. */
void model_am_fail_launch(struct model_am *am, struct container_id id);

/* The job grows by so many tasks. */
void model_am_add_tasks(struct model_am *am, int32_t count);

/* Makes the AM unregister, in place of its next new heartbeat. */
void model_am_finish(struct model_am *am);

struct am_status model_am_status(const struct model_am *am);

#endif
