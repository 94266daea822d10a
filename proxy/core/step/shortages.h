/* What this node's applications have learnt by waiting: that a sub-cluster grants no container of
 * some size just now, though nothing that its RM reports says so. It spares the next ask that wait.
 */
#ifndef PROXY_CORE_STEP_SHORTAGES_H
#define PROXY_CORE_STEP_SHORTAGES_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_SHORTAGES = 64 };

/* A container's size, in a form that needs no memory of its own. */
struct ask_size {
    uint64_t kind; /* a hash of its label and its custom resources, or 0 without any */
    int64_t memory_mb;
    int32_t vcores;
};

struct shortage {
    int subcluster;
    uint64_t scope; /* a hash of the user and queue, or of the one application that it concerns */
    struct ask_size size; /* it holds for larger ones of that kind too */
    int64_t shown_mb;     /* the room that the sub-cluster showed at the time */
    int64_t until;
};

/* It starts as zeros. */
struct shortages {
    struct shortage items[MAX_SHORTAGES];
    int64_t until; /* the latest of theirs */
};

/* It takes the place of an equal one, or else of the one that ends first. */
void shortages_add(struct shortages *shortages, const struct shortage *shortage);

/* Until when an ask like `like` is known to wait in vain, or 0. A sub-cluster that shows more than
 * twice the room that it did is worth another try. */
int64_t shortages_until(const struct shortages *shortages, const struct shortage *like);

/* The sub-cluster has granted such a container. */
void shortages_lift(struct shortages *shortages, const struct shortage *like);

#endif
