/* A getQueueInfo for all of an RM's queues, with their limits on applications. */
#ifndef COMMON_CODEC_QUEUE_TREE_H
#define COMMON_CODEC_QUEUE_TREE_H

#include "common/base/arena.h"
#include "common/yarn/client.h"

struct leaf_queue {
    const char *name;
    const char *path; /* the name, if the RM gives none */
    int64_t applications;
    int64_t max_running; /* 0 if the RM shows no such limit */

    /* Of the default partition; 0 if the scheduler has none. */
    float guaranteed_share; /* of the whole cluster */
    double am_share;
    int64_t maximum_mb;
};

struct queue_tree {
    ARRAY(struct leaf_queue) leaves;
    ARRAY(struct report) applications; /* those in the queues that the caller may see */
};

struct bytes codec_encode_queue_tree_request(struct arena *arena);
bool codec_decode_queue_tree(struct arena *arena, struct bytes encoded, struct queue_tree *out);

/* The limits in the answer for one queue. */
bool codec_decode_leaf_queue(struct arena *arena, struct bytes encoded, struct leaf_queue *out);

#endif
