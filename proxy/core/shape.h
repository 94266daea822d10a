/* What a row asks for, apart from where and how many. Neighbouring rows mostly have the same shape,
 * so they share one by counted reference. */
#ifndef PROXY_CORE_SHAPE_H
#define PROXY_CORE_SHAPE_H

#include "common/yarn/master.h"

struct shape {
    size_t references;
    size_t bytes;  /* of memory */
    size_t *total; /* which has those bytes while it lives */
    struct resource *size;
    char *label; /* or NULL */
    bool enforce_execution_type;
    struct bytes unknown;
};

bool shape_is_of(const struct shape *shape, const struct ask *ask);

/* Makes `*last` the shape of `ask`, unless it is that already, and returns true if it was not. A
 * new shape counts in `*total`. */
bool shape_follow(struct shape **last, const struct ask *ask, size_t *total);

/* Drops the reference in `slot`, and takes one to `shape`. Either may be NULL. */
void shape_assign(struct shape **slot, struct shape *shape);

/* True if an RM that accepts one accepts the other. */
bool shape_validates_alike(const struct shape *a, const struct shape *b);

#endif
