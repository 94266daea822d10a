#include "proxy/core/ledger/ask_spec.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

enum { HEAP_OVERHEAD = 48 };

static bool same_label(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool ask_spec_is_of(const struct ask_spec *spec, const struct ask *ask)
{
    return resource_equal(spec->size, ask->capability) && same_label(spec->label, ask->label) &&
           spec->enforce_execution_type == ask->enforce_execution_type &&
           bytes_equal(spec->unknown, ask->unknown);
}

static size_t bytes_of(const struct ask *ask)
{
    const struct resource *size = ask->capability;
    size_t bytes = sizeof(struct ask_spec) + sizeof(*size) + size->raw.size + ask->unknown.size +
                   (ask->label ? strlen(ask->label) : 0) + HEAP_OVERHEAD;
    for (size_t i = 0; i < size->custom.count; i++) {
        const struct custom_resource *custom = &size->custom.items[i];
        bytes += sizeof(*custom) + strlen(custom->name) + strlen(custom->units) + 2;
    }
    return bytes;
}

bool ask_spec_follow(struct ask_spec **last, const struct ask *ask, size_t *total)
{
    if (*last != NULL && ask_spec_is_of(*last, ask) &&
        bytes_equal((*last)->size->raw, ask->capability->raw)) {
        return false;
    }
    struct ask_spec *spec = alloc_zeroed(1, sizeof(*spec));
    *spec = (struct ask_spec){
        .bytes = bytes_of(ask),
        .total = total,
        .size = resource_clone(ask->capability),
        .label = ask->label ? alloc_string(ask->label) : NULL,
        .enforce_execution_type = ask->enforce_execution_type,
        .unknown = bytes_clone(ask->unknown),
    };
    *total += spec->bytes;
    ask_spec_assign(last, spec);
    return true;
}

void ask_spec_assign(struct ask_spec **slot, struct ask_spec *spec)
{
    struct ask_spec *old = *slot;
    *slot = spec;
    if (spec != NULL) {
        spec->references++;
    }
    if (old != NULL && --old->references == 0) {
        *old->total -= old->bytes;
        free(old->size);
        free(old->label);
        bytes_free(&old->unknown);
        free(old);
    }
}

bool ask_spec_validates_alike(const struct ask_spec *a, const struct ask_spec *b)
{
    return a == b || (resource_equal(a->size, b->size) && same_label(a->label, b->label));
}
