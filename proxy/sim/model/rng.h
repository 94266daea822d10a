/* Seeded choices, the same on every machine. */
#ifndef PROXY_SIM_MODEL_RNG_H
#define PROXY_SIM_MODEL_RNG_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"

struct rng {
    unsigned short state[3];
};

/* The seed is hashed, so that neighbouring seeds give unrelated rolls. */
static inline struct rng rng_seeded(uint64_t seed)
{
    uint64_t mixed = hash_of(&(struct hash_key){0}, &seed, sizeof(seed));
    struct rng rng;
    memcpy(rng.state, &mixed, sizeof(rng.state));
    return rng;
}

/* From `low` to `high`, both included. */
static inline int rng_below(struct rng *rng, int low, int high)
{
    return low + (int)(erand48(rng->state) * (high - low + 1));
}

static inline bool rng_chance(struct rng *rng, int percent)
{
    return rng_below(rng, 1, 100) <= percent;
}

#endif
