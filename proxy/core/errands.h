/* The parts of an allocate call that go to one RM as they are: container updates to the owner, and
 * the tracking URL and unknown fields to home. An errand that awaits an answer
 * is kept until it comes, and is sent again to an RM that has restarted. */
#ifndef PROXY_CORE_ERRANDS_H
#define PROXY_CORE_ERRANDS_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "policies/subclusters.h"
#include "proxy/core/changes.h"

/* These numbers are in the journal. */
enum errand_kind { ERRAND_EXTRAS = 1, ERRAND_UPDATE = 2 };

enum errand_state { ERRAND_QUEUED, ERRAND_FLYING, ERRAND_SENT };

/* What an answer is matched by. */
struct errand_id {
    int64_t number;    /* the container's */
    int32_t qualifier; /* the container's attempt */
    int16_t subcluster;
    int16_t kind;
};

struct errand {
    struct stored stored;
    UT_hash_handle hh;
    struct errand *prev, *next; /* in `unsent` */
    struct errand_id id;
    enum errand_state state;
    bool is_new;       /* no RM can have had it before */
    struct bytes part; /* an encoded allocate request */
};

struct errands {
    const struct hash_key *hash_key;
    struct changes *changes;
    struct errand *table;
    struct errand *unsent; /* queued or flying */
    size_t bytes;
    subcluster_set overflowing; /* the RMs whose last call had no room for all that was queued */
};

void errands_free(struct errands *errands);

/* Queues an errand. It replaces one of the same id. */
struct errand *errands_put(struct errands *errands, struct errand_id id, struct bytes part);
void errands_mark_sent(struct errands *errands, struct errand *errand);

/* What errands_add_update would add to `bytes`. The sub-cluster may be NO_SUBCLUSTER. */
size_t errands_growth_by_update(const struct errands *errands, int subcluster,
                                const struct container_update *update);

/* One that is there already is not sent again. */
void errands_add_update(struct errands *errands, struct arena *arena, int subcluster,
                        const struct container_update *update);

void errands_drop_update(struct errands *errands, int subcluster, struct container_id container);

/* Queues what `request` has for home alone. */
void errands_add_for_home(struct errands *errands, struct arena *arena, int home,
                          const struct allocate_request *request);

/* Each takes an RM's word that a container has ended, has been updated, or cannot be. The last
 * returns false for an error that comes only of the RM getting an update again. */
void errands_take_completion(struct errands *errands, int subcluster,
                             struct container_id container);
void errands_take_updated(struct errands *errands, struct arena *arena, int subcluster,
                          const struct updated_container *updated);
bool errands_take_error(struct errands *errands, struct arena *arena, int subcluster,
                        const struct update_error *error);

/* Moves one RM's queued errands into a call, up to MAX_ROWS_PER_CALL. True if there are any. */
bool errands_compose(struct errands *errands, int subcluster, struct arena *arena,
                     struct allocate_request *request);
void errands_land(struct errands *errands, int subcluster, bool taken);
void errands_restate(struct errands *errands, int subcluster);

/* Drops one RM's errands: those of its unanswered call, or all. */
void errands_drop(struct errands *errands, int subcluster, bool only_flying);

#endif
