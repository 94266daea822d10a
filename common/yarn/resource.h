/* An amount of memory, cores and custom resources such as GPUs. */
#ifndef COMMON_YARN_RESOURCE_H
#define COMMON_YARN_RESOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/arena.h"

struct custom_resource {
    const char *name;
    const char *units; /* "", "k", "Mi" and so on */
    int64_t value;
};

struct resource {
    int64_t memory_mb;
    int32_t vcores;
    ARRAY(struct custom_resource) custom; /* without memory-mb and vcores */
    struct bytes raw;
};

/* In all of these a custom resource that is left out counts as zero, and units are converted. */
bool resource_equal(const struct resource *a, const struct resource *b);
bool resource_is_negative(const struct resource *resource);

/* How many of `size` fit into `room`, at most INT32_MAX. */
int32_t resource_count_within(const struct resource *size, const struct resource *room);

/* The same for what `used` leaves of `capacity`. */
int32_t resource_count_beside(const struct resource *size, const struct resource *capacity,
                              const struct resource *used);

/* Adds `more` to `sum`, which grows in `arena` and borrows the names. */
void resource_add(struct arena *arena, struct resource *sum, const struct resource *more);

/* Takes `count` times `size` out of `room`, down to zero at most. */
void resource_take(struct resource *room, const struct resource *size, int32_t count);

/* A deep copy in one heap block, for free(). */
struct resource *resource_clone(const struct resource *resource);

/* As in "<memory:1024, vCores:1, yarn.io/gpu:2>". */
const char *resource_text(struct arena *arena, const struct resource *resource);

#endif
