/* Where each sub-cluster's RMs are, and which of them last answered. All applications share it, so
 * one of them finds a new active RM for all. */
#ifndef PROXY_RM_DIRECTORY_H
#define PROXY_RM_DIRECTORY_H

#include <stddef.h>

#include "common/net/address.h"
#include "policies/subclusters.h"

struct rm_address {
    struct address scheduler;
    struct address client;
};

struct rm_group {
    struct rm_address *rms;
    size_t count;
    size_t active;     /* the one to try first */
    unsigned revision; /* rises when `rms` is replaced, which voids every index into it */
    size_t announced;  /* the one that the log last named */

    /* Of the calls of all applications, and of the daemon's own. */
    int64_t answered_at; /* on the loop's clock */
    bool unreachable;    /* the last one to end found no active RM */
};

/* A zeroed struct is empty. */
struct directory {
    struct rm_group groups[MAX_SUBCLUSTERS];
};

/* Replaces the sub-cluster's RMs with 1 or more, unless they are the same. Calls may be in flight.
 */
void directory_set(struct directory *directory, int subcluster, const struct rm_address *rms,
                   size_t count);

void directory_free(struct directory *directory);

#endif
