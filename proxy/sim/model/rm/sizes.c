/* The sizes that an RM accepts, what it rounds them to, and how it compares them. */
#include "proxy/sim/model/rm/state.h"

#include <string.h>

static const char *name_of(const struct rm *rm, int type)
{
    return type == TYPE_MEMORY   ? RM_MEMORY
           : type == TYPE_VCORES ? RM_VCORES
                                 : rm->config.maximum_customs.items[type - TYPE_CUSTOM].name;
}

int size_type(const struct rm *rm, const char *name)
{
    int type = 0;
    while (type < TYPE_COUNT &&
           (name_of(rm, type) == NULL || strcmp(name_of(rm, type), name) != 0)) {
        type++;
    }
    return type;
}

static struct size size_with(const struct rm *rm, int64_t memory_mb, int32_t vcores,
                             const struct rm_customs *customs)
{
    struct size size = {{memory_mb, vcores}};
    for (const struct rm_custom *custom = customs->items; custom < customs->items + RM_MAX_CUSTOM;
         custom++) {
        int type = custom->name ? size_type(rm, custom->name) : TYPE_COUNT;
        if (type < TYPE_COUNT) {
            size.of[type] = custom->amount;
        }
    }
    return size;
}

struct size size_of_node(const struct rm *rm, const struct rm_node_spec *spec)
{
    return size_with(rm, spec->memory_mb, spec->vcores, &spec->customs);
}

static struct size largest(const struct rm *rm)
{
    const struct rm_config *config = &rm->config;
    return size_with(rm, config->maximum_mb, config->maximum_vcores, &config->maximum_customs);
}

static struct size as_asked(const struct rm *rm, const struct resource *resource)
{
    struct size size = {{resource->memory_mb, resource->vcores}};
    for (int type = TYPE_CUSTOM; type < TYPE_COUNT; type++) {
        /* Counting in ones converts the ask's units. */
        struct custom_resource one = {name_of(rm, type), "", 1};
        struct resource unit = {.custom = {.items = &one, .count = 1}};
        size.of[type] = one.name ? resource_count_within(&unit, resource) : 0;
    }
    return size;
}

static bool fits_in(struct size size, struct size room, int types)
{
    bool fits = true;
    for (int type = 0; type < types; type++) {
        fits &= size.of[type] <= room.of[type];
    }
    return fits;
}

bool size_fits_in(const struct rm *rm, struct size size, struct size room)
{
    return fits_in(size, room, rm->config.dominant ? TYPE_COUNT : TYPE_MEMORY + 1);
}

bool size_is_allowed(const struct rm *rm, const struct resource *resource)
{
    return !resource_is_negative(resource) &&
           fits_in(as_asked(rm, resource), largest(rm), TYPE_COUNT);
}

struct size size_normalised(const struct rm *rm, const struct resource *resource)
{
    int64_t step = rm->config.minimum_mb;
    int64_t steps = resource->memory_mb > 0 ? (resource->memory_mb - 1) / step + 1 : 1;
    struct size size = as_asked(rm, resource);
    size.of[TYPE_MEMORY] =
        steps > rm->config.maximum_mb / step ? rm->config.maximum_mb : steps * step;
    size.of[TYPE_VCORES] = rm->config.dominant && resource->vcores > 1 ? resource->vcores : 1;
    return size;
}

struct size size_plus(struct size a, struct size b)
{
    for (int type = 0; type < TYPE_COUNT; type++) {
        a.of[type] += b.of[type];
    }
    return a;
}

struct size size_minus(struct size a, struct size b)
{
    for (int type = 0; type < TYPE_COUNT; type++) {
        a.of[type] -= b.of[type];
    }
    return a;
}

struct resource size_resource(const struct rm *rm, struct size size, struct arena *arena)
{
    struct resource resource = {.memory_mb = size.of[TYPE_MEMORY],
                                .vcores = (int32_t)size.of[TYPE_VCORES]};
    for (int type = TYPE_CUSTOM; type < TYPE_COUNT; type++) {
        if (name_of(rm, type) != NULL) {
            *ARRAY_PUSH(arena, resource.custom) =
                (struct custom_resource){name_of(rm, type), "", size.of[type]};
        }
    }
    return resource;
}

struct resource size_maximum(const struct rm *rm, struct arena *arena)
{
    return size_resource(rm, largest(rm), arena);
}
