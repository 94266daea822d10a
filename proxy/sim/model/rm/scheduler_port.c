/* ApplicationMasterProtocol: register, allocate and finish. */
#include "proxy/sim/model/rm/state.h"

#include <string.h>

#include "common/codec/codec.h"

static struct outcome refuse_constraints(const struct call *call)
{
    return rm_exception(call->arena, EXCEPTION_YARN,
                        "Placement constraints are disabled, and this call needs them");
}

static struct outcome not_registered(const struct call *call,
                                     const struct rm_application *application)
{
    return rm_exception(call->arena, EXCEPTION_NOT_REGISTERED,
                        "%s has not registered since this ResourceManager started",
                        attempt_id_text(application->attempt).text);
}

static struct outcome respond(const struct call *call, struct rm_application *application,
                              const struct allocate_response *response)
{
    struct bytes encoded = codec_encode_allocate_response(call->arena, response);
    application->response_id = response->response_id;
    bytes_assign(&application->last_response, encoded);
    return (struct outcome){.result = encoded};
}

/* Registering renumbers the stored response and keeps its contents. */
static void reset_response_id(const struct call *call, struct rm_application *application)
{
    struct allocate_response last = {0};
    struct bytes stored = arena_bytes(call->arena, application->last_response);
    if (stored.size > 0 && codec_decode_allocate_response(call->arena, stored, &last)) {
        last.response_id = 0;
    }
    respond(call, application, &last);
}

static void transfer_containers(const struct call *call, struct rm_application *application,
                                struct register_response *response)
{
    names_clear(&application->tokened_hosts);
    for (const struct held_container *container = application->containers; container != NULL;
         container = container->hh.next) {
        if (!container->is_am) {
            *ARRAY_PUSH(call->arena, response->previous_containers) =
                containers_record(call, application, container);
            tokens_for_node(application, container->node->host, call->arena,
                            &response->previous_nm_tokens);
        }
    }
}

static struct outcome serve_register(const struct call *call, struct rm_application *application)
{
    const struct submission *submission = &application->submission;
    struct register_request request;
    if (!codec_decode_register_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    if (application->registered && !(submission->unmanaged && submission->keep_containers)) {
        return rm_exception(call->arena, EXCEPTION_INVALID_MASTER_REQUEST,
                            ALREADY_REGISTERED_MESSAGE, application_id_text(submission->id).text);
    }
    if (request.placement_constraints.count > 0) {
        return refuse_constraints(call);
    }
    if (!application->registered) {
        lifecycle_set_tracking_url(application, request.tracking_url);
    }
    application->registered = true;
    application->state = YARN_RUNNING;
    reset_response_id(call, application);

    struct register_response response = {
        .maximum = size_maximum(call->rm, call->arena),
        .queue = submission->queue,
        .unknown = codec_encode_scheduler_resources(call->arena, !call->rm->config.dominant)};
    if (submission->keep_containers) {
        transfer_containers(call, application, &response);
    }
    return (struct outcome){.result = codec_encode_register_response(call->arena, &response)};
}

static struct outcome validate(const struct call *call, const struct rm_application *application,
                               const struct allocate_request *request)
{
    if (request->scheduling_requests.count > 0) {
        return refuse_constraints(call);
    }
    for (size_t i = 0; i < request->asks.count; i++) {
        struct outcome outcome = requests_validate(call, application, &request->asks.items[i]);
        if (outcome.exception != NULL) {
            return outcome;
        }
    }
    for (size_t i = 0; i < request->blacklist_additions.count; i++) {
        if (strcmp(request->blacklist_additions.items[i], RESOURCE_ANY) == 0) {
            return rm_exception(call->arena, EXCEPTION_INVALID_BLACKLIST,
                                "ANY cannot be blacklisted");
        }
    }
    for (size_t i = 0; i < request->releases.count; i++) {
        struct container_id id = request->releases.items[i];
        if (!application->submission.keep_containers &&
            !attempt_id_equal(id.attempt, application->attempt)) {
            return rm_exception(call->arena, EXCEPTION_INVALID_RELEASE, "%s does not belong to %s",
                                container_id_text(id).text,
                                attempt_id_text(application->attempt).text);
        }
    }
    return (struct outcome){0};
}

static void apply(const struct call *call, struct rm_application *application,
                  const struct allocate_request *request, struct allocate_response *response)
{
    lifecycle_set_tracking_url(application, request->tracking_url);
    for (size_t i = 0; i < request->updates.count; i++) {
        updates_request(call, application, &request->updates.items[i], response);
    }
    for (size_t i = 0; i < request->releases.count; i++) {
        struct held_container *container = containers_find(application, request->releases.items[i]);
        if (container != NULL && !container->is_am) {
            application->released++;
            containers_end(application, container, EXIT_STATUS_ABORTED,
                           "Container released by application");
        }
    }
    for (size_t i = 0; i < request->asks.count; i++) {
        requests_store(call->rm, application, &request->asks.items[i]);
    }
    for (size_t i = 0; i < request->blacklist_additions.count; i++) {
        names_add(&application->blacklist, request->blacklist_additions.items[i]);
    }
    for (size_t i = 0; i < request->blacklist_removals.count; i++) {
        names_remove(&application->blacklist, request->blacklist_removals.items[i]);
    }
}

/* The default calculator keeps only the memory, with one core beside it. */
static struct size headroom(const struct rm *rm)
{
    struct size room = nodes_available(rm);
    return rm->config.dominant ? room
                               : (struct size){{room.of[TYPE_MEMORY], room.of[TYPE_MEMORY] > 0}};
}

static void describe_cluster(const struct call *call, struct rm_application *application,
                             struct allocate_response *response)
{
    response->cluster_nodes = call->rm->running_nodes;
    response->has_priority = true;
    response->priority = application->submission.priority;
    response->has_headroom = true;
    if (application->headroom_known) {
        response->headroom = size_resource(call->rm, headroom(call->rm), call->arena);
    }
    for (const struct name *host = application->changed_hosts; host != NULL; host = host->hh.next) {
        *ARRAY_PUSH(call->arena, response->updated_nodes) =
            nodes_report(call->rm, nodes_find(call->rm, host->text), call->arena);
    }
    names_clear(&application->changed_hosts);
}

static struct outcome serve_allocate(const struct call *call, struct rm_application *application,
                                     int32_t key_id)
{
    struct allocate_request request;
    if (!codec_decode_allocate_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    if (!application->registered) {
        return not_registered(call, application);
    }
    if (response_id_next(request.response_id) == application->response_id) {
        return (struct outcome){.result = arena_bytes(call->arena, application->last_response)};
    }
    if (request.response_id != application->response_id) {
        return rm_exception(call->arena, EXCEPTION_INVALID_MASTER_REQUEST, RESPONSE_ID_MESSAGE,
                            attempt_id_text(application->attempt).text, application->response_id,
                            request.response_id);
    }
    struct outcome verdict = validate(call, application, &request);
    if (verdict.exception != NULL) {
        return verdict;
    }

    /* Completions come first: Hadoop learns of a release by an event, mostly too late for the
     * response to the same call. */
    struct allocate_response response = {.response_id = response_id_next(request.response_id)};
    containers_deliver_completions(call, application, &response);
    if (state_is_live(application)) {
        apply(call, application, &request, &response);
    }
    containers_deliver_grants(call, application, &response);
    updates_deliver(call, application, &response);
    containers_deliver_warnings(call, application, &response);
    describe_cluster(call, application, &response);
    struct rm *rm = call->rm;
    if (rm->newest_key_id != rm->key_id && rm->newest_key_id != key_id) {
        application->key_id = rm->newest_key_id;
        response.amrm_token = tokens_for_am(rm, application, call->arena);
    }
    rm->new_response =
        memcpy(arena_alloc(call->arena, 1, sizeof(response)), &response, sizeof(response));
    return respond(call, application, &response);
}

static struct outcome finished(const struct call *call, bool unregistered)
{
    struct finish_response response = {unregistered};
    return (struct outcome){.result = codec_encode_finish_response(call->arena, &response)};
}

/* A managed AM must ask twice, since the first answer leaves before the state is stored. */
static struct outcome serve_finish(const struct call *call, struct rm_application *application)
{
    struct finish_request request;
    if (!codec_decode_finish_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    if (!application->registered) {
        return not_registered(call, application);
    }
    lifecycle_finish(call->rm, application, request.status, call->now);
    return finished(call, application->submission.unmanaged);
}

static struct outcome authenticate(const struct call *call, struct amrm_identifier *caller)
{
    const struct token *token = &call->caller->token;
    if (call->caller->connected) {
        return codec_decode_amrm_identifier(call->arena, token->identifier, caller)
                   ? (struct outcome){0}
                   : rm_malformed(call);
    }
    if (token->identifier.size == 0) {
        return rm_exception(call->arena, EXCEPTION_ACCESS_CONTROL, "This port needs a token");
    }
    struct outcome password = tokens_password(call->rm, token->identifier, caller, call->arena);
    if (password.exception == NULL && !bytes_equal(password.result, token->password)) {
        return rm_exception(call->arena, EXCEPTION_SASL, "The token's password is wrong");
    }
    return password;
}

struct outcome scheduler_port_serve(const struct call *call)
{
    struct amrm_identifier caller = {0};
    struct outcome verdict = authenticate(call, &caller);
    if (verdict.exception != NULL) {
        return verdict;
    }
    struct rm_application *application =
        state_find_application(call->rm, caller.attempt.application);
    if (application != NULL) {
        application->calls[call->method]++;
        if (call->method == METHOD_FINISH && !state_is_live(application)) {
            return finished(call, true);
        }
    }
    application = state_find_attempt(call->rm, caller.attempt);
    if (application == NULL) {
        return rm_exception(call->arena,
                            call->method == METHOD_ALLOCATE ? EXCEPTION_ATTEMPT_NOT_FOUND
                                                            : EXCEPTION_INVALID_MASTER_REQUEST,
                            "Application attempt %s does not exist",
                            attempt_id_text(caller.attempt).text);
    }
    if (state_is_live(application)) {
        application->expires_at = call->now + call->rm->config.am_expiry;
    }
    if (caller.key_id > application->used_key_id) {
        application->used_key_id = caller.key_id;
    }
    switch (call->method) {
    case METHOD_REGISTER:
        return serve_register(call, application);
    case METHOD_ALLOCATE:
        return serve_allocate(call, application, caller.key_id);
    default:
        return serve_finish(call, application);
    }
}
