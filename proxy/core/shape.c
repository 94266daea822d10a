#include "proxy/core/shape.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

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

struct shape *shape_of(const struct ask *ask, struct shape *likely)
{
    if (likely != NULL && shape_is_of(likely, ask)) {
        likely->references++;
        return likely;
    }
    struct shape *shape = alloc_zeroed(1, sizeof(*shape));
    *shape = (struct shape){
        .references = 1,
        .size = resource_clone(ask->capability),
        .label = ask->label ? alloc_string(ask->label) : NULL,
        .enforce_execution_type = ask->enforce_execution_type,
        .unknown = bytes_clone(ask->unknown),
    };
    return shape;
}

void shape_assign(struct shape **slot, struct shape *shape)
{
    struct shape *old = *slot;
    *slot = shape;
    if (shape != NULL) {
        shape->references++;
    }
    if (old != NULL && --old->references == 0) {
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
