/* Compares the sub-clusters' schedulers, in what a job that spreads over them would notice. */
#ifndef PROXY_CTL_CLIENT_DIFFERENCES_H
#define PROXY_CTL_CLIENT_DIFFERENCES_H

#include "common/yarn/client.h"

/* Each but the first is NULL if it is not known. */
struct scheduler_facts {
    const char *subcluster;
    const struct queue_tree *queues;
    const struct resource *maximum;
    const char *schedules_by;
};

struct difference {
    bool differ;
    const char *message;
    const char *advice; /* NULL if all are known, and alike */
};

struct difference differences_in_queues(struct arena *arena, const struct scheduler_facts *facts,
                                        size_t count);
struct difference differences_in_maxima(struct arena *arena, const struct scheduler_facts *facts,
                                        size_t count);
struct difference differences_in_calculators(struct arena *arena,
                                             const struct scheduler_facts *facts, size_t count);

#endif
