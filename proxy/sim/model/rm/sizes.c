/* The sizes that an RM accepts, and what it rounds them to. */
#include "proxy/sim/model/rm/state.h"

bool size_is_allowed(const struct rm *rm, const struct resource *resource)
{
    return !resource_is_negative(resource) && resource->memory_mb <= rm->config.maximum_mb &&
           resource->vcores <= rm->config.maximum_vcores;
}

struct size size_normalised(const struct rm *rm, const struct resource *resource)
{
    int64_t step = rm->config.minimum_mb;
    int64_t steps = resource->memory_mb > 0 ? (resource->memory_mb - 1) / step + 1 : 1;
    return (struct size){
        .memory_mb = steps > rm->config.maximum_mb / step ? rm->config.maximum_mb : steps * step,
        .vcores = rm->config.count_vcores && resource->vcores > 1 ? resource->vcores : 1,
    };
}

struct resource size_resource(struct size size)
{
    return (struct resource){.memory_mb = size.memory_mb, .vcores = size.vcores};
}

struct resource size_maximum(const struct rm *rm)
{
    return size_resource((struct size){rm->config.maximum_mb, rm->config.maximum_vcores});
}
