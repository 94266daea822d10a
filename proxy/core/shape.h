/* What a row asks for, apart from where and how many. The rows of a key mostly have the same shape,
 * so they share one by counted reference. */
#ifndef PROXY_CORE_SHAPE_H
#define PROXY_CORE_SHAPE_H

#include "common/yarn/master.h"

struct shape {
    size_t references;
    struct resource *size;
    char *label; /* or NULL */
    bool enforce_execution_type;
    struct bytes unknown;
};

bool shape_is_of(const struct shape *shape, const struct ask *ask);

/* A reference to the shape of `ask`: to `likely` if that is it, else to a new one. */
struct shape *shape_of(const struct ask *ask, struct shape *likely);

/* Drops the reference in `slot`, and takes one to `shape`. Either may be NULL. */
void shape_assign(struct shape **slot, struct shape *shape);

/* True if an RM that accepts one accepts the other. */
bool shape_validates_alike(const struct shape *a, const struct shape *b);

#endif
