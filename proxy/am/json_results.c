/* The results of an AM's calls, written as the JSON server's replies. */
#include <inttypes.h>

#include "common/codec/codec.h"
#include "proxy/am/json_records.h"
#include "proxy/http/json_text.h"

struct writer {
    struct arena *arena;
    const struct am_service *service;
    const struct event *call;
};

/* A new JSON array of what `write` makes of each item of an ARRAY. */
#define EACH(write, array) JSON_ARRAY_OF(item, array, write(writer, item))

/* Adds the members of a size to `object`, and returns it. */
static json_t *with_size(const struct writer *writer, json_t *object, const struct resource *size)
{
    json_t *resources = json_object();
    for (size_t i = 0; i < size->custom.count; i++) {
        const struct custom_resource *custom = &size->custom.items[i];
        json_text_set(resources, custom->name,
                      custom->units[0] == '\0'
                          ? json_integer(custom->value)
                          : json_text(arena_format(writer->arena, "%" PRId64 "%s", custom->value,
                                                   custom->units)));
    }
    json_object_set_new(object, "memory_mb", json_integer(size->memory_mb));
    json_object_set_new(object, "vcores", json_integer(size->vcores));
    json_object_set_new(object, "resources", resources);
    return object;
}

static json_t *write_id(const struct writer *writer, const struct container_id *id)
{
    (void)writer;
    return json_string(container_id_text(*id).text);
}

static json_t *write_container(const struct writer *writer, const struct container *container)
{
    const struct am_service *service = writer->service;
    struct token token;
    codec_decode_token(writer->arena, container->token, &token);
    json_t *object =
        json_pack("{so so si so si ss? so}", "id", write_id(writer, &container->id),
                  "allocation_request_id", json_figure(container->allocation_request_id),
                  "priority", container->priority, "host", json_text(container->host), "port",
                  container->port, "met", service->level_met(service->context, container->id),
                  "token", json_token_as_record(writer->arena, &token));
    return with_size(writer, object, &container->resource);
}

static json_t *write_nm_token(const struct writer *writer, const struct nm_token *token)
{
    return json_pack("{so si so}", "host", json_text(token->host), "port", token->port, "token",
                     json_token_as_record(writer->arena, &token->token));
}

static json_t *write_completion(const struct writer *writer, const struct completion *completion)
{
    return json_pack("{so si so}", "id", write_id(writer, &completion->id), "exit_status",
                     completion->exit_status, "diagnostics", json_text(completion->diagnostics));
}

static json_t *write_node(const struct writer *writer, const struct node_report *node)
{
    json_t *object =
        json_pack("{so si so ss}", "host", json_text(node->host), "port", node->port, "rack",
                  json_text(node->rack), "state", yarn_node_state_name(node->state));
    return with_size(writer, object, &node->capability);
}

/* These two give NULL for a malformed record, which an array does not take. */
static json_t *write_rejection(const struct writer *writer, const struct bytes *encoded)
{
    struct scheduling_request request;
    const char *why;
    if (!codec_decode_rejection(writer->arena, *encoded, &request, &why)) {
        return NULL;
    }
    return json_pack("{so so}", "allocation_request_id", json_figure(request.allocation_request_id),
                     "reason", json_text(why));
}

static json_t *write_reclaim(const struct writer *writer, const struct bytes *encoded)
{
    struct ask ask;
    if (!codec_decode_preemption_ask(writer->arena, *encoded, &ask)) {
        return NULL;
    }
    return with_size(writer, json_pack("{si}", "count", ask.containers), ask.capability);
}

static json_t *write_preemption(const struct writer *writer, const struct preemption *preemption)
{
    return json_pack("{so so so}", "strict", EACH(write_id, preemption->strict), "negotiable",
                     EACH(write_id, preemption->negotiable), "instead",
                     EACH(write_reclaim, preemption->resources));
}

static json_t *write_register(const struct writer *writer, struct bytes result)
{
    struct register_response response;
    if (!codec_decode_register_response(writer->arena, result, &response)) {
        return NULL;
    }
    struct attempt_id attempt = writer->call->attempt;
    return json_pack("{ss si so so si so so}", "application",
                     application_id_text(attempt.application).text, "attempt", attempt.number,
                     "queue", json_text(response.queue), "maximum",
                     with_size(writer, json_object(), &response.maximum), "response_id", 0, "kept",
                     EACH(write_container, response.previous_containers), "nm_tokens",
                     EACH(write_nm_token, response.previous_nm_tokens));
}

static json_t *write_allocate(const struct writer *writer, struct bytes result)
{
    struct allocate_response response;
    if (!codec_decode_allocate_response(writer->arena, result, &response)) {
        return NULL;
    }
    bool rolled = response.amrm_token.identifier.size > 0;
    json_t *reply = json_pack(
        "{si so si so so?}", "response_id", response.response_id, "headroom",
        with_size(writer, json_object(), &response.headroom), "nodes", response.cluster_nodes,
        "preemption", write_preemption(writer, &response.preemption), "token",
        rolled ? json_token_as_bearer(writer->arena, &response.amrm_token) : NULL);
    json_object_set_new(reply, "granted", EACH(write_container, response.allocated));
    json_object_set_new(reply, "kept", EACH(write_container, response.previous_containers));
    json_object_set_new(reply, "nm_tokens", EACH(write_nm_token, response.nm_tokens));
    json_object_set_new(reply, "completed", EACH(write_completion, response.completed));
    json_object_set_new(reply, "rejected",
                        EACH(write_rejection, response.rejected_scheduling_requests));
    json_object_set_new(reply, "updated_nodes", EACH(write_node, response.updated_nodes));
    return reply;
}

static json_t *write_finish(const struct writer *writer, struct bytes result)
{
    struct finish_response response;
    return codec_decode_finish_response(writer->arena, result, &response)
               ? json_pack("{sb}", "finished", response.unregistered)
               : NULL;
}

json_t *json_results_write(struct arena *arena, const struct am_service *service,
                           const struct event *call, struct bytes result)
{
    static json_t *(*const writers[])(const struct writer *, struct bytes) = {
        [METHOD_REGISTER] = write_register,
        [METHOD_ALLOCATE] = write_allocate,
        [METHOD_FINISH] = write_finish,
    };
    return writers[call->method](&(struct writer){arena, service, call}, result);
}
