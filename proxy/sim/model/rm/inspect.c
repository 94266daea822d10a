/* What checkers may see of the RM. Nothing here changes it. */
#include "proxy/sim/model/rm/state.h"

#include <string.h>

struct rm_status rm_status(const struct rm *rm, struct application_id id)
{
    const struct rm_application *application = state_find_application(rm, id);
    if (application == NULL) {
        return (struct rm_status){0};
    }
    bool has_am = containers_find(application, application->am_container) != NULL;
    struct rm_status status = {
        .known = true,
        .live = state_is_live(application),
        .state = application->state,
        .final_status = application->final_status,
        .attempt = application->attempt,
        .unmanaged = application->submission.unmanaged,
        .launched = application->launched,
        .registered = application->registered,
        .has_old_key = application->launched && application->used_key_id != rm->newest_key_id,
        .has_old_url = application->registered && application->url_key_id != rm->newest_key_id,
        .response_id = application->response_id,
        .user = application->user,
        .queue = application->submission.queue,
        .name = application->submission.name,
        .am_container = application->am_container,
        .pending = application->pending,
        .containers = (int64_t)HASH_COUNT(application->containers) - has_am,
        .granted = application->granted,
        .released = application->released,
    };
    memcpy(status.calls, application->calls, sizeof(status.calls));
    return status;
}

struct rm_totals rm_totals(const struct rm *rm)
{
    struct rm_totals totals = {
        .epoch = rm->epoch,
        .nodes = rm->running_nodes,
        .available_mb = nodes_available(rm).of[TYPE_MEMORY],
    };
    const struct rm_application *application;
    DL_FOREACH (rm->active, application) {
        if (state_is_live(application)) {
            totals.applications++;
            totals.unmanaged += application->submission.unmanaged;
            totals.pending += application->pending;
            totals.containers += HASH_COUNT(application->containers);
        }
    }
    memcpy(totals.calls, rm->calls, sizeof(totals.calls));
    return totals;
}

const struct allocate_response *rm_new_response(const struct rm *rm)
{
    return rm->new_response;
}

int32_t rm_row_count(const struct rm *rm, struct application_id id, int32_t priority,
                     int64_t allocation_request_id, const char *resource_name)
{
    const struct rm_application *application = state_find_application(rm, id);
    struct request_key key = {priority, allocation_request_id};
    const struct request *request = application ? requests_find(application, key) : NULL;
    const struct row *row = request ? requests_row(request, resource_name) : NULL;
    return row ? row->count : 0;
}

static struct ask ask_of(const struct rm *rm, const struct request *request, const struct row *row,
                         struct arena *arena)
{
    struct resource *capability = arena_alloc(arena, 1, sizeof(*capability));
    *capability = size_resource(rm, row->size, arena);
    return (struct ask){
        .priority = (int32_t)request->key.priority,
        .allocation_request_id = request->key.id,
        .execution_type = EXECUTION_GUARANTEED,
        .resource_name = row->name,
        .capability = capability,
        .containers = row->count,
        .relax_locality = row->relax_locality,
        .label = request->label,
    };
}

rm_row_array rm_rows(const struct rm *rm, struct application_id id, struct arena *arena)
{
    rm_row_array rows = {0};
    const struct rm_application *application = state_find_application(rm, id);
    for (const struct request *request = application ? application->requests : NULL;
         request != NULL; request = request->hh.next) {
        for (const struct row *row = request->rows; row != NULL; row = row->hh.next) {
            *ARRAY_PUSH(arena, rows) = ask_of(rm, request, row, arena);
        }
    }
    return rows;
}

rm_container_array rm_containers(const struct rm *rm, struct application_id id, struct arena *arena)
{
    rm_container_array containers = {0};
    const struct rm_application *application = state_find_application(rm, id);
    for (const struct held_container *held = application ? application->containers : NULL;
         held != NULL; held = held->hh.next) {
        if (!held->is_am) {
            *ARRAY_PUSH(arena, containers) = (struct rm_container){
                .id = containers_id(application, held),
                .host = held->node->host,
                .rack = held->node->rack,
                .priority = (int32_t)held->request.priority,
                .allocation_request_id = held->request.id,
                .memory_mb = held->size.of[TYPE_MEMORY],
                .vcores = (int32_t)held->size.of[TYPE_VCORES],
                .delivered = held->delivered,
                .launched = held->launched,
            };
        }
    }
    return containers;
}

string_array rm_blacklist(const struct rm *rm, struct application_id id, struct arena *arena)
{
    string_array names = {0};
    const struct rm_application *application = state_find_application(rm, id);
    for (const struct name *name = application ? application->blacklist : NULL; name != NULL;
         name = name->hh.next) {
        *ARRAY_PUSH(arena, names) = name->text;
    }
    return names;
}

rm_application_array rm_live_applications(const struct rm *rm, struct arena *arena)
{
    rm_application_array ids = {0};
    const struct rm_application *application;
    DL_FOREACH (rm->active, application) {
        if (state_is_live(application)) {
            *ARRAY_PUSH(arena, ids) = application->submission.id;
        }
    }
    return ids;
}

struct token rm_am_token(const struct rm *rm, struct application_id id, struct arena *arena)
{
    const struct rm_application *application = state_find_application(rm, id);
    if (application == NULL || !application->launched) {
        return (struct token){0};
    }
    return tokens_for_am(rm, application, arena);
}
