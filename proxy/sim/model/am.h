/* A model ApplicationMaster, free of I/O: it says which call to make next, and takes the outcome.
 * It asks as Hadoop's AMRMClient does: only changed rows are sent, rows are restated after a grant,
 * a count that falls to zero is sent as a zero row, and a lost call is retried unchanged. */
#ifndef PROXY_SIM_MODEL_AM_H
#define PROXY_SIM_MODEL_AM_H

#include "common/yarn/rpc.h"
#include "proxy/sim/model/am_job.h"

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
