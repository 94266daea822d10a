#include "common/yarn/resource.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/alloc.h"

/* Scales count in the smallest unit, because a binary float holds no decimal fraction exactly. */
#define ONE 1e12L

static long double scale_of(const char *units)
{
    static const struct {
        const char *name;
        long double scale;
    } known[] = {
        {"p", 1},
        {"n", 1e3L},
        {"u", 1e6L},
        {"m", 1e9L},
        {"k", 1e3L * ONE},
        {"M", 1e6L * ONE},
        {"G", 1e9L * ONE},
        {"T", 1e12L * ONE},
        {"P", 1e15L * ONE},
        {"Ki", 0x1p10L * ONE},
        {"Mi", 0x1p20L * ONE},
        {"Gi", 0x1p30L * ONE},
        {"Ti", 0x1p40L * ONE},
        {"Pi", 0x1p50L * ONE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(units, known[i].name) == 0) {
            return known[i].scale;
        }
    }
    return ONE;
}

static struct custom_resource *find(const struct resource *resource, const char *name)
{
    for (size_t i = 0; i < resource->custom.count; i++) {
        if (strcmp(resource->custom.items[i].name, name) == 0) {
            return &resource->custom.items[i];
        }
    }
    return NULL;
}

static long double amount_of(const struct custom_resource *custom)
{
    return custom ? (long double)custom->value * scale_of(custom->units) : 0;
}

static bool customs_are_in(const struct resource *a, const struct resource *b)
{
    for (size_t i = 0; i < a->custom.count; i++) {
        if (amount_of(&a->custom.items[i]) != amount_of(find(b, a->custom.items[i].name))) {
            return false;
        }
    }
    return true;
}

bool resource_equal(const struct resource *a, const struct resource *b)
{
    return a->memory_mb == b->memory_mb && a->vcores == b->vcores && customs_are_in(a, b) &&
           customs_are_in(b, a);
}

bool resource_is_negative(const struct resource *resource)
{
    bool negative = resource->memory_mb < 0 || resource->vcores < 0;
    for (size_t i = 0; i < resource->custom.count; i++) {
        negative |= resource->custom.items[i].value < 0;
    }
    return negative;
}

static int32_t limit_count(int32_t count, long double size, long double room)
{
    if (size <= 0 || room >= size * count) {
        return count;
    }
    return room <= 0 ? 0 : (int32_t)(room / size);
}

/* The same in integers, which are many times faster. */
static int32_t limit_count_whole(int32_t count, int64_t size, int64_t room)
{
    return size <= 0 ? count : (int32_t)MIN(count, MAX(room, 0) / size);
}

int32_t resource_count_beside(const struct resource *size, const struct resource *capacity,
                              const struct resource *used)
{
    int32_t count = limit_count_whole(INT32_MAX, size->memory_mb,
                                      MAX(capacity->memory_mb, 0) - MAX(used->memory_mb, 0));
    count = limit_count_whole(count, size->vcores, (int64_t)capacity->vcores - used->vcores);
    for (size_t i = 0; i < size->custom.count; i++) {
        const struct custom_resource *custom = &size->custom.items[i];
        count = limit_count(count, amount_of(custom),
                            amount_of(find(capacity, custom->name)) -
                                amount_of(find(used, custom->name)));
    }
    return count;
}

int32_t resource_count_within(const struct resource *size, const struct resource *room)
{
    return resource_count_beside(size, room, &(struct resource){0});
}

/* An RM reports an unlimited resource as the largest value, so sums must not wrap. */
static int64_t saturated(long double sum, int64_t limit)
{
    if (sum >= (long double)limit) {
        return limit;
    }
    return sum <= 0 ? 0 : (int64_t)sum;
}

void resource_add(struct arena *arena, struct resource *sum, const struct resource *more)
{
    sum->raw = (struct bytes){0};
    sum->memory_mb = saturated((long double)sum->memory_mb + more->memory_mb, INT64_MAX);
    sum->vcores = (int32_t)saturated((long double)sum->vcores + more->vcores, INT32_MAX);
    for (size_t i = 0; i < more->custom.count; i++) {
        const struct custom_resource *addend = &more->custom.items[i];
        struct custom_resource *total = find(sum, addend->name);
        if (total == NULL) {
            *ARRAY_PUSH(arena, sum->custom) = *addend;
        } else {
            long double factor = scale_of(addend->units) / scale_of(total->units);
            total->value = saturated(total->value + addend->value * factor, INT64_MAX);
        }
    }
}

void resource_take(struct resource *room, const struct resource *size, int32_t count)
{
    long double times = count;
    room->raw = (struct bytes){0};
    room->memory_mb = saturated(room->memory_mb - times * size->memory_mb, INT64_MAX);
    room->vcores = (int32_t)saturated(room->vcores - times * size->vcores, INT32_MAX);
    for (size_t i = 0; i < room->custom.count; i++) {
        struct custom_resource *left = &room->custom.items[i];
        long double each = amount_of(find(size, left->name)) / scale_of(left->units);
        left->value = saturated(left->value - times * each, INT64_MAX);
    }
}

static void *place(char **next, const void *data, size_t size)
{
    void *start = *next;
    *next += size;
    return size ? memcpy(start, data, size) : start;
}

struct resource *resource_clone(const struct resource *resource)
{
    const struct custom_resource *custom = resource->custom.items;
    size_t count = resource->custom.count;
    size_t size = sizeof(*resource) + count * sizeof(*custom) + resource->raw.size;
    for (size_t i = 0; i < count; i++) {
        size += strlen(custom[i].name) + strlen(custom[i].units) + 2;
    }
    char *next = alloc_resize(NULL, size, 1);
    struct resource *copy = place(&next, resource, sizeof(*resource));
    copy->custom.items = place(&next, custom, count * sizeof(*custom));
    copy->custom.capacity = count;
    copy->raw.data = place(&next, resource->raw.data, resource->raw.size);
    for (size_t i = 0; i < count; i++) {
        copy->custom.items[i].name = place(&next, custom[i].name, strlen(custom[i].name) + 1);
        copy->custom.items[i].units = place(&next, custom[i].units, strlen(custom[i].units) + 1);
    }
    return copy;
}

const char *resource_text(struct arena *arena, const struct resource *resource)
{
    const char *text = arena_format(arena, "<memory:%" PRId64 ", vCores:%d", resource->memory_mb,
                                    resource->vcores);
    for (size_t i = 0; i < resource->custom.count; i++) {
        const struct custom_resource *custom = &resource->custom.items[i];
        text = arena_format(arena, "%s, %s:%" PRId64 "%s", text, custom->name, custom->value,
                            custom->units);
    }
    return arena_format(arena, "%s>", text);
}
