#include "proxy/core/state/id_ranges.h"

#include <stdlib.h>

#include "common/base/alloc.h"

static struct id_range *range_at(const struct id_ranges *ids, size_t index)
{
    return index < ids->ranges.count ? ids->ranges.items[index] : NULL;
}

/* The index of the first range that begins after `number`. */
static size_t index_after(const struct id_ranges *ids, int64_t number)
{
    size_t low = 0;
    size_t high = ids->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (range_at(ids, middle)->first <= number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct id_range *id_ranges_insert(struct id_ranges *ids, int64_t first, int64_t last)
{
    struct id_range *range = alloc_zeroed(1, sizeof(*range));
    range->first = first;
    range->last = last;
    dirty_records_add(ids->dirty, &range->stored, RECORD_ID_RANGE);
    pointers_insert(&ids->ranges, index_after(ids, first), range);
    return range;
}

bool id_ranges_have(const struct id_ranges *ids, int64_t number)
{
    size_t index = index_after(ids, number);
    return index > 0 && number <= range_at(ids, index - 1)->last;
}

bool id_ranges_add(struct id_ranges *ids, int64_t number)
{
    size_t index = index_after(ids, number);
    struct id_range *before = index ? range_at(ids, index - 1) : NULL;
    if (before != NULL && number <= before->last) {
        return false;
    }
    if (before == NULL || before->last != number - 1) {
        before = id_ranges_insert(ids, number, number);
        index++;
    }
    before->last = number;
    struct id_range *after = range_at(ids, index);
    if (after != NULL && after->first - 1 == number) {
        before->last = after->last;
        pointers_remove(&ids->ranges, index);
        dirty_records_delete(ids->dirty, &after->stored);
        free(after);
    }
    dirty_records_mark(ids->dirty, &before->stored);
    return true;
}

void id_ranges_clear(struct id_ranges *ids)
{
    for (size_t i = 0; i < ids->ranges.count; i++) {
        struct id_range *range = ids->ranges.items[i];
        dirty_records_delete(ids->dirty, &range->stored);
        free(range);
    }
    pointers_free(&ids->ranges);
}
