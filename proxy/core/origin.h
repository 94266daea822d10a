/* Which ask a container met, and where it is: what rules are checked against, and operators shown.
 */
#ifndef PROXY_CORE_ORIGIN_H
#define PROXY_CORE_ORIGIN_H

#include "policies/census.h"
#include "proxy/core/key.h"
#include "proxy/core/view.h"

struct origin {
    struct occupant place;
    int64_t allocation_request_id; /* as the AM knows it */
    enum scope met;
};

/* The origin of a container that is counted against `hold`, which may be NULL. It borrows. */
struct origin origin_of(const struct view *view, int subcluster, const struct container *container,
                        const struct hold *hold);

/* Where it is, as known now: a container may be granted before any listing names its rack. */
struct occupant origin_place(const struct view *view, const struct origin *origin);

/* A deep copy in one heap block, for free(). */
struct origin *origin_clone(const struct origin *origin);

#endif
