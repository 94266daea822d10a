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
    double am_share;     /* of the default partition; 0 if the scheduler has none */
    int64_t maximum_mb;  /* of the same */
};

struct queue_tree {
    ARRAY(struct leaf_queue) leaves;
    ARRAY(struct report) applications; /* those in the queues that the caller may see */
};

struct bytes codec_encode_queue_tree_request(struct arena *arena);
bool codec_decode_queue_tree(struct arena *arena, struct bytes encoded, struct queue_tree *out);

#endif
