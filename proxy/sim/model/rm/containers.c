/* An application's containers, from the grant to the delivery of the completion. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"

struct held_container *containers_add(const struct rm *rm, struct rm_application *application,
                                      struct node *node, struct size size)
{
    struct held_container *container = alloc_zeroed(1, sizeof(*container));
    container->key.attempt = application->attempt.number;
    container->key.number =
        (int64_t)((uint64_t)rm->epoch << CONTAINER_SEQUENCE_BITS) | ++application->sequence;
    container->node = node;
    container->granted_at = rm->ticked_at;
    container->execution_type = EXECUTION_GUARANTEED;
    containers_resize(container, size);
    node->containers++;
    HASH_ADD(hh, application->containers, key, sizeof(container->key), container);
    DL_APPEND(application->undelivered, container);
    application->headroom_known = true;
    return container;
}

struct held_container *containers_find(const struct rm_application *application,
                                       struct container_id id)
{
    struct held_key key = {id.attempt.number, id.number};
    struct held_container *container = NULL;
    if (application != NULL &&
        application_id_equal(application->attempt.application, id.attempt.application)) {
        HASH_FIND(hh, application->containers, &key, sizeof(key), container);
    }
    return container;
}

struct container_id containers_id(const struct rm_application *application,
                                  const struct held_container *container)
{
    return (struct container_id){
        .attempt = {application->attempt.application, (int32_t)container->key.attempt},
        .number = container->key.number,
    };
}

struct container containers_record(const struct call *call,
                                   const struct rm_application *application,
                                   const struct held_container *container)
{
    struct container_id id = containers_id(application, container);
    struct token token = tokens_opaque("ContainerToken", container_id_text(id).text,
                                       container->node->host, call->arena);
    return (struct container){
        .id = id,
        .host = container->node->host,
        .port = NODE_PORT,
        .resource = size_resource(call->rm, container->size, call->arena),
        .priority = (int32_t)container->request.priority,
        .allocation_request_id = container->request.id,
        .execution_type = container->execution_type,
        .version = container->version,
        .token = codec_encode_token(call->arena, &token),
    };
}

void containers_resize(struct held_container *container, struct size size)
{
    container->node->used = size_plus(container->node->used, size_minus(size, container->size));
    container->size = size;
}

void containers_mark_delivered(struct rm_application *application, struct held_container *container)
{
    DL_DELETE(application->undelivered, container);
    container->delivered = true;
}

void containers_cancel_update(struct rm_application *application, struct held_container *container)
{
    application->updates -= container->update != UPDATE_NONE;
    container->update = UPDATE_NONE;
}

void containers_drop(struct rm_application *application, struct held_container *container)
{
    if (!container->delivered) {
        containers_mark_delivered(application, container);
    }
    containers_cancel_update(application, container);
    containers_resize(container, (struct size){0});
    container->node->containers--;
    HASH_DEL(application->containers, container);
    free(container);
}

void containers_end(struct rm_application *application, struct held_container *container,
                    int32_t exit_status, const char *diagnostics)
{
    struct ended_container *ended = alloc_zeroed(1, sizeof(*ended));
    ended->id = containers_id(application, container);
    ended->exit_status = exit_status;
    ended->diagnostics = diagnostics;
    ended->launched = container->launched;
    DL_APPEND(application->ended, ended);
    containers_drop(application, container);
}

void containers_expire(const struct rm *rm, struct rm_application *application, int64_t now)
{
    struct held_container *container, *next;
    HASH_ITER (hh, application->containers, container, next) {
        if (container->delivered && !container->launched &&
            now >= container->delivered_at + rm->config.container_expiry) {
            containers_end(application, container, EXIT_STATUS_ABORTED, "It was never launched");
        }
    }
}

void containers_clear(struct rm_application *application, bool keep_launched)
{
    struct held_container *container, *next;
    HASH_ITER (hh, application->containers, container, next) {
        if (keep_launched && container->launched) {
            containers_cancel_update(application, container);
            container->warning_due = false;
        } else {
            containers_drop(application, container);
        }
    }
    /* A node repeats a completion until it hears that the AM has come back for more. */
    struct ended_container *ended, *next_ended;
    DL_FOREACH_SAFE (application->ended, ended, next_ended) {
        ended->delivered = false;
        if (!keep_launched || !ended->launched) {
            DL_DELETE(application->ended, ended);
            free(ended);
        }
    }
}

void containers_deliver_grants(const struct call *call, struct rm_application *application,
                               struct allocate_response *response)
{
    while (application->undelivered != NULL) {
        struct held_container *container = application->undelivered;
        containers_mark_delivered(application, container);
        container->delivered_at = call->now;
        container->launched = call->rm->config.launch_on_delivery;
        *ARRAY_PUSH(call->arena, response->allocated) =
            containers_record(call, application, container);
        tokens_for_node(application, container->node->host, call->arena, &response->nm_tokens);
    }
}

void containers_deliver_completions(const struct call *call, struct rm_application *application,
                                    struct allocate_response *response)
{
    struct ended_container *ended, *next;
    DL_FOREACH_SAFE (application->ended, ended, next) {
        if (ended->delivered) {
            DL_DELETE(application->ended, ended);
            free(ended);
        } else {
            ended->delivered = true;
            *ARRAY_PUSH(call->arena, response->completed) = (struct completion){
                .id = ended->id,
                .exit_status = ended->exit_status,
                .diagnostics = ended->diagnostics,
            };
        }
    }
}

void containers_deliver_warnings(const struct call *call, struct rm_application *application,
                                 struct allocate_response *response)
{
    for (struct held_container *container = application->containers;
         container != NULL && application->warnings_due; container = container->hh.next) {
        if (container->warning_due) {
            container->warning_due = false;
            *ARRAY_PUSH(call->arena, response->preemption.negotiable) =
                containers_id(application, container);
        }
    }
    application->warnings_due = false;
}
