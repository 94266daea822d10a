/* Seeded choices, the same on every machine. */
#ifndef PROXY_SIM_MODEL_DICE_H
#define PROXY_SIM_MODEL_DICE_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"

struct dice {
    unsigned short state[3];
};

/* The seed is hashed, so that neighbouring seeds give unrelated rolls. */
static inline struct dice dice_seeded(uint64_t seed)
{
    uint64_t mixed = hash_of(&(struct hash_key){0}, &seed, sizeof(seed));
    struct dice dice;
    memcpy(dice.state, &mixed, sizeof(dice.state));
    return dice;
}

/* From `low` to `high`, both included. */
static inline int dice_roll(struct dice *dice, int low, int high)
{
    return low + (int)(erand48(dice->state) * (high - low + 1));
}

static inline bool dice_chance(struct dice *dice, int percent)
{
    return dice_roll(dice, 1, 100) <= percent;
}

#endif
