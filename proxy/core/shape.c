#include "proxy/core/shape.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

enum { HEAP_OVERHEAD = 48 };

static bool same_label(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool shape_is_of(const struct shape *shape, const struct ask *ask)
{
    return resource_equal(shape->size, ask->capability) && same_label(shape->label, ask->label) &&
           shape->enforce_execution_type == ask->enforce_execution_type &&
           bytes_equal(shape->unknown, ask->unknown);
}

static size_t bytes_of(const struct ask *ask)
{
    const struct resource *size = ask->capability;
    size_t bytes = sizeof(struct shape) + sizeof(*size) + size->raw.size + ask->unknown.size +
                   (ask->label ? strlen(ask->label) : 0) + HEAP_OVERHEAD;
    for (size_t i = 0; i < size->custom.count; i++) {
        const struct custom_resource *custom = &size->custom.items[i];
        bytes += sizeof(*custom) + strlen(custom->name) + strlen(custom->units) + 2;
    }
    return bytes;
}

bool shape_follow(struct shape **last, const struct ask *ask, size_t *total)
{
    if (*last != NULL && shape_is_of(*last, ask) &&
        bytes_equal((*last)->size->raw, ask->capability->raw)) {
        return false;
    }
    struct shape *shape = alloc_zeroed(1, sizeof(*shape));
    *shape = (struct shape){
        .bytes = bytes_of(ask),
        .total = total,
        .size = resource_clone(ask->capability),
        .label = ask->label ? alloc_string(ask->label) : NULL,
        .enforce_execution_type = ask->enforce_execution_type,
        .unknown = bytes_clone(ask->unknown),
    };
    *total += shape->bytes;
    shape_assign(last, shape);
    return true;
}

void shape_assign(struct shape **slot, struct shape *shape)
{
    struct shape *old = *slot;
    *slot = shape;
    if (shape != NULL) {
        shape->references++;
    }
    if (old != NULL && --old->references == 0) {
        *old->total -= old->bytes;
        free(old->size);
        free(old->label);
        bytes_free(&old->unknown);
        free(old);
    }
}

bool shape_validates_alike(const struct shape *a, const struct shape *b)
{
    return a == b || (resource_equal(a->size, b->size) && same_label(a->label, b->label));
}
