/* The container numbers that an attempt has been granted, kept as ranges since each RM counts up.
 * RMs with the same epoch hand out the same numbers, and an AM must never see one twice. */
#ifndef PROXY_CORE_STATE_ID_RANGES_H
#define PROXY_CORE_STATE_ID_RANGES_H

#include "common/base/pointers.h"
#include "proxy/core/step/dirty_records.h"

struct id_range {
    struct stored stored;
    int64_t first, last;
};

struct id_ranges {
    struct dirty_records *dirty;
    struct pointers ranges; /* in order */
};

bool id_ranges_have(const struct id_ranges *ids, int64_t number);

/* False if the number is there already. */
bool id_ranges_add(struct id_ranges *ids, int64_t number);

/* Adds a range that overlaps no other. */
struct id_range *id_ranges_insert(struct id_ranges *ids, int64_t first, int64_t last);

void id_ranges_clear(struct id_ranges *ids);

#endif
