/* Which ask a container met, and where it is: what rules are checked against, and operators shown.
 */
#ifndef PROXY_CORE_STATE_GRANT_SOURCE_H
#define PROXY_CORE_STATE_GRANT_SOURCE_H

#include "policies/placement/container_counts.h"
#include "proxy/core/ledger/key.h"
#include "proxy/core/step/view.h"

struct grant_source {
    struct container_place place;
    int64_t allocation_request_id; /* as the AM knows it */
    enum scope met;
};

/* The source of a container that is counted against `reservation`, which may be NULL. It borrows.
 */
struct grant_source grant_source_of(const struct view *view, int subcluster,
                                    const struct container *container,
                                    const struct grant_reservation *reservation);

/* Where it is, as known now: a container may be granted before any listing names its rack. */
struct container_place grant_source_place(const struct view *view,
                                          const struct grant_source *source);

/* A deep copy in one heap block, for free(). */
struct grant_source *grant_source_clone(const struct grant_source *source);

#endif
