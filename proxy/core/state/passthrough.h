/* The parts of an allocate call that go to one RM as they are: container updates to the owner, and
 * the tracking URL and unknown fields to home. An item that awaits an answer
 * is kept until it comes, and is sent again to an RM that has restarted. */
#ifndef PROXY_CORE_STATE_PASSTHROUGH_H
#define PROXY_CORE_STATE_PASSTHROUGH_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "policies/subclusters.h"
#include "proxy/core/step/dirty_records.h"

/* These numbers are in the journal. */
enum passthrough_kind { PASSTHROUGH_EXTRAS = 1, PASSTHROUGH_UPDATE = 2 };

enum passthrough_state { PASSTHROUGH_QUEUED, PASSTHROUGH_IN_FLIGHT, PASSTHROUGH_SENT };

/* What an answer is matched by. */
struct passthrough_id {
    int64_t number;    /* the container's */
    int32_t qualifier; /* the container's attempt */
    int16_t subcluster;
    int16_t kind;
};

struct passthrough_item {
    struct stored stored;
    UT_hash_handle hh;
    struct passthrough_item *prev, *next; /* in `unsent` */
    struct passthrough_id id;
    enum passthrough_state state;
    bool is_new;       /* no RM can have had it before */
    struct bytes part; /* an encoded allocate request */
};

struct passthrough {
    const struct hash_key *hash_key;
    struct dirty_records *dirty;
    struct passthrough_item *table;
    struct passthrough_item *unsent; /* queued or in flight */
    size_t bytes;
    subcluster_set overflowing; /* the RMs whose last call had no room for all that was queued */
};

void passthrough_free(struct passthrough *passthrough);

/* Queues an item. It replaces one of the same id. */
struct passthrough_item *passthrough_put(struct passthrough *passthrough, struct passthrough_id id,
                                         struct bytes part);
void passthrough_mark_sent(struct passthrough *passthrough, struct passthrough_item *item);

/* What passthrough_add_update would add to `bytes`. The sub-cluster may be NO_SUBCLUSTER. */
size_t passthrough_growth_by_update(const struct passthrough *passthrough, int subcluster,
                                    const struct container_update *update);

/* One that is there already is not sent again. */
void passthrough_add_update(struct passthrough *passthrough, struct arena *arena, int subcluster,
                            const struct container_update *update);

void passthrough_drop_update(struct passthrough *passthrough, int subcluster,
                             struct container_id container);

/* Queues what `request` has for home alone. */
void passthrough_add_for_home(struct passthrough *passthrough, struct arena *arena, int home,
                              const struct allocate_request *request);

/* Each takes an RM's word that a container has ended, has been updated, or cannot be. The last
 * returns false for an error that comes only of the RM getting an update again. */
void passthrough_take_completion(struct passthrough *passthrough, int subcluster,
                                 struct container_id container);
void passthrough_take_updated(struct passthrough *passthrough, struct arena *arena, int subcluster,
                              const struct updated_container *updated);
bool passthrough_take_error(struct passthrough *passthrough, struct arena *arena, int subcluster,
                            const struct update_error *error);

/* Moves one RM's queued items into a call, up to MAX_ROWS_PER_CALL. True if there are any. */
bool passthrough_compose(struct passthrough *passthrough, int subcluster, struct arena *arena,
                         struct allocate_request *request);
void passthrough_end_call(struct passthrough *passthrough, int subcluster, bool taken);
void passthrough_resend(struct passthrough *passthrough, int subcluster);

/* Drops one RM's items: those of its unanswered call, or all. */
void passthrough_drop(struct passthrough *passthrough, int subcluster, bool only_in_flight);

#endif
