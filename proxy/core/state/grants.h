/* The application's containers: who owns each, whether the AM knows of it, and its release. */
#ifndef PROXY_CORE_STATE_GRANTS_H
#define PROXY_CORE_STATE_GRANTS_H

#include "proxy/core/state/grant_source.h"

/* These numbers are in the journal. */
enum grant_state {
    GRANT_UNDELIVERED = 1,
    GRANT_DELIVERED = 2,
    GRANT_SURPLUS = 3,   /* released unseen, so never launched */
    GRANT_INHERITED = 4, /* an earlier attempt's, which the present one may yet be given */
    GRANT_DISOWNED = 5,  /* released unseen, but it may be running */
    GRANT_ENDED = 6,     /* an earlier attempt's, kept so that its completion is told only once */

    /* A resumed AM has released it, and no RM has shown it yet. It is booked at home until then. */
    GRANT_UNLISTED = 7,
};

enum release_state { RELEASE_NONE, RELEASE_QUEUED, RELEASE_IN_FLIGHT, RELEASE_SENT };

struct grant_id {
    int64_t number;
    int32_t attempt;
    int32_t subcluster;
};

struct grant {
    struct stored stored;
    UT_hash_handle hh;
    struct grant *prev, *next; /* in `undelivered` or `releasing` */
    struct grant_id id;
    enum grant_state state;
    enum release_state release;
    struct container *container;          /* while undelivered: `raw`, and what the ledger reads */
    struct grant_reservation reservation; /* while undelivered */
    struct grant_source *source;          /* owned; NULL if the RM has not shown us the container */
};

struct grants {
    struct dirty_records *dirty;
    struct grant *table;
    int32_t counts[MAX_SUBCLUSTERS]; /* of the table, by sub-cluster */
    struct grant *undelivered;
    struct grant *releasing; /* queued or in flight */
};

/* True for a container that runs or may come to, in a known place. A release counts once the RM has
 * it: an RM that has lost the container in a restart will never report its end. */
static inline bool grant_is_placed(const struct grant *grant)
{
    return grant->source != NULL && grant->state != GRANT_SURPLUS && grant->state != GRANT_ENDED &&
           grant->release != RELEASE_SENT;
}

void grants_free(struct grants *grants);

struct grant *grants_find(const struct grants *grants, int subcluster, struct container_id id);

/* The container that the AM means by this id, or NULL. */
struct grant *grants_find_delivered(const struct grants *grants, subcluster_set among,
                                    struct container_id id);

/* For any state but GRANT_UNDELIVERED. */
struct grant *grants_add(struct grants *grants, int subcluster, struct container_id id,
                         enum grant_state state);
struct grant *grants_add_undelivered(struct grants *grants, int subcluster,
                                     const struct container *container,
                                     struct grant_reservation reservation);

/* An undelivered grant must have ended its reservation. The two unseen states imply a release. */
void grants_set_state(struct grants *grants, struct grant *grant, enum grant_state state);
void grants_release(struct grants *grants, struct grant *grant);
void grants_remove(struct grants *grants, struct grant *grant);

struct container_id grants_container_id(const struct grant *grant, struct application_id id);

/* The RMs that have releases to hear. */
subcluster_set grants_releasing_at(const struct grants *grants);

/* Moves one RM's queued releases into a call. */
void grants_compose(struct grants *grants, int subcluster, struct application_id id,
                    struct arena *arena, struct allocate_request *request);

/* Ends the flight of that call's releases: they are sent if the RM took it, else queued again. */
void grants_end_call(struct grants *grants, int subcluster, bool taken);

/* Queues every release whose container has not completed. */
void grants_resend(struct grants *grants, int subcluster);

#endif
