/* Judges whether an RM's queues have room for the unmanaged AMs that jobs at other sub-clusters
 * need there. No RM shows whether an unmanaged AM is activated, so this goes by the queues'
 * figures. */
#ifndef PROXY_CTL_CLIENT_QUEUE_LIMITS_H
#define PROXY_CTL_CLIENT_QUEUE_LIMITS_H

#include "common/codec/codec.h"
#include "proxy/config/settings/settings.h"

struct queue_finding {
    const char *message;
    const char *advice; /* NULL if all is well */
};

typedef ARRAY(struct queue_finding) queue_finding_array;

/* What an unmanaged AM counts as. No RM tells it, so it comes from this node's Hadoop files, or is
 * Hadoop's default. */
int64_t queue_limits_am_mb(const struct settings *settings);

/* One finding for each queue that is at a limit, or else one that says so. */
queue_finding_array queue_limits_judge(struct arena *arena, const struct queue_tree *tree,
                                       int64_t am_mb);

#endif
