/* Changes to the size or execution type of a container that the AM holds. */
#include "proxy/sim/model/rm/state.h"

static bool is_resize(int32_t type)
{
    return type == UPDATE_INCREASE || type == UPDATE_DECREASE;
}

static bool is_in_range(const struct rm *rm, const struct held_container *container,
                        const struct container_update *update)
{
    if (!is_resize(update->type)) {
        return true;
    }
    struct size size = size_normalised(rm, &update->capability);
    return size_is_allowed(rm, &update->capability) &&
           (update->type == UPDATE_INCREASE ? size_fits_in(rm, container->size, size)
                                            : size_fits_in(rm, size, container->size));
}

/* The reasons are constants of the protocol. */
static const char *refusal(const struct rm *rm, const struct held_container *container,
                           const struct container_update *update)
{
    if (container == NULL) {
        return "INVALID_CONTAINER_ID";
    }
    if (update->version != container->version) {
        return "INCORRECT_CONTAINER_VERSION_ERROR";
    }
    if (container->update == UPDATE_DONE) {
        return "UPDATE_OUTSTANDING_ERROR";
    }
    return is_in_range(rm, container, update) ? NULL : "RESOURCE_OUTSIDE_ALLOWED_RANGE";
}

void updates_request(const struct call *call, struct rm_application *application,
                     const struct container_update *update, struct allocate_response *response)
{
    struct held_container *container = containers_find(application, update->id);
    const char *reason = refusal(call->rm, container, update);
    if (reason != NULL) {
        *ARRAY_PUSH(call->arena, response->update_errors) = (struct update_error){
            .reason = reason,
            .update = *update,
            .current_version = container ? container->version : -1,
        };
        return;
    }
    application->updates += container->update == UPDATE_NONE;
    container->update = update->type == UPDATE_INCREASE ? UPDATE_WAITING : UPDATE_DONE;
    container->update_type = update->type;
    container->update_size = size_normalised(call->rm, &update->capability);
    if (update->type == UPDATE_DECREASE) {
        containers_resize(container, container->update_size);
    } else if (!is_resize(update->type)) {
        container->execution_type =
            update->type == UPDATE_DEMOTE ? EXECUTION_OPPORTUNISTIC : EXECUTION_GUARANTEED;
    }
}

void updates_grow(const struct rm *rm, struct rm_application *application)
{
    for (struct held_container *container = application->containers;
         container != NULL && application->updates > 0; container = container->hh.next) {
        struct size more = size_minus(container->update_size, container->size);
        if (container->update == UPDATE_WAITING && nodes_have_room(rm, container->node, more)) {
            containers_resize(container, container->update_size);
            container->update = UPDATE_DONE;
        }
    }
}

void updates_deliver(const struct call *call, struct rm_application *application,
                     struct allocate_response *response)
{
    for (struct held_container *container = application->containers;
         container != NULL && application->updates > 0; container = container->hh.next) {
        if (container->update == UPDATE_DONE) {
            containers_cancel_update(application, container);
            container->version++;
            *ARRAY_PUSH(call->arena, response->updated_containers) = (struct updated_container){
                .type = container->update_type,
                .container = containers_record(call, application, container),
            };
        }
    }
}
