/* ApplicationClientProtocol: submit, watch and kill applications, and list the cluster. */
#include "proxy/sim/model/rm/state.h"

#include <string.h>

#include "common/codec/codec.h"

static struct outcome serve_new_application(const struct call *call)
{
    struct new_application response = {rm_new_application(call->rm),
                                       size_maximum(call->rm, call->arena)};
    return (struct outcome){.result = codec_encode_new_application(call->arena, &response)};
}

static struct outcome serve_submit(const struct call *call)
{
    struct submission submission;
    if (!codec_decode_submission(call->arena, call->argument, &submission)) {
        return rm_malformed(call);
    }
    if (!submission.unmanaged && !size_is_allowed(call->rm, &submission.resource)) {
        return rm_exception(call->arena, EXCEPTION_INVALID_RESOURCE, "An AM cannot have %s",
                            resource_text(call->arena, &submission.resource));
    }
    rm_submit(call->rm, &submission, call->caller->user, call->now);
    state_find_application(call->rm, submission.id)->calls[METHOD_SUBMIT]++;
    return (struct outcome){0};
}

static const char *printed_label(const char *label)
{
    if (label == NULL) {
        return "<Not set>";
    }
    return *label == '\0' ? "<DEFAULT_PARTITION>" : label;
}

static struct usage usage_of(const struct call *call, const struct rm_application *application)
{
    enum { MS_PER_SECOND = 1000 };
    struct usage usage = {0};
    for (const struct held_container *container = application->containers; container != NULL;
         container = container->hh.next) {
        int64_t seconds = (call->now - container->granted_at) / MS_PER_SECOND;
        usage.containers++;
        usage.memory_mb += container->size.of[TYPE_MEMORY];
        usage.vcores += (int32_t)container->size.of[TYPE_VCORES];
        usage.memory_seconds += seconds * container->size.of[TYPE_MEMORY];
        usage.vcore_seconds += seconds * container->size.of[TYPE_VCORES];
    }
    return usage;
}

static struct report report_of(const struct call *call, const struct rm_application *application)
{
    const struct submission *submission = &application->submission;
    const struct held_container *am = containers_find(application, application->am_container);
    struct report report = {
        .id = submission->id,
        .attempt = application->state == YARN_SUBMITTED ? 0 : application->attempt.number,
        .state = application->state,
        .final_status = application->final_status,
        .user = application->user,
        .queue = submission->queue,
        .name = submission->name,
        .type = submission->type,
        .host = am != NULL && application->registered ? am->node->host : "N/A",
        .diagnostics = application->diagnostics,
        .tracking_url = application->tracking_url,
        .tags = submission->tags,
        .priority = submission->priority,
        .label = printed_label(submission->label),
        .unmanaged = submission->unmanaged,
        .usage = usage_of(call, application),
    };
    const char *caller = call->caller->user;
    if (submission->unmanaged && application->launched && !application->registered &&
        caller != NULL && strcmp(caller, application->user) == 0) {
        report.amrm_token = tokens_for_am(call->rm, application, call->arena);
    }
    return report;
}

/* Any filter is taken for one on the states that are not final. */
static struct outcome serve_applications(const struct call *call)
{
    struct application_listing listing = {0};
    const struct rm_application *application;
    DL_FOREACH (call->rm->active, application) {
        if (state_is_live(application)) {
            *ARRAY_PUSH(call->arena, listing.applications) = report_of(call, application);
        }
    }
    return (struct outcome){.result = codec_encode_application_listing(call->arena, &listing)};
}

/* As with finish, only an unmanaged application is done with at the first call. */
static struct outcome kill_application(const struct call *call, const struct submission *submission)
{
    bool was_live = rm_kill(call->rm, submission->id);
    struct kill_response response = {!was_live || submission->unmanaged};
    return (struct outcome){.result = codec_encode_kill_response(call->arena, &response)};
}

static struct outcome not_found(const struct call *call, struct application_id id)
{
    return rm_exception(call->arena, EXCEPTION_APPLICATION_NOT_FOUND, "%s does not exist",
                        application_id_text(id).text);
}

static struct outcome serve_report_or_kill(const struct call *call)
{
    struct application_request request;
    if (!codec_decode_application_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    struct rm_application *application = state_find_application(call->rm, request.id);
    if (application == NULL) {
        return not_found(call, request.id);
    }
    application->calls[call->method]++;
    if (call->method == METHOD_KILL) {
        return kill_application(call, &application->submission);
    }
    struct report report = report_of(call, application);
    return (struct outcome){.result = codec_encode_report(call->arena, &report)};
}

/* Only the current attempt, once launched, has a report. */
static struct outcome serve_attempt_report(const struct call *call)
{
    struct attempt_report report;
    if (!codec_decode_attempt_request(call->arena, call->argument, &report.id)) {
        return rm_malformed(call);
    }
    struct rm_application *application = state_find_attempt(call->rm, report.id);
    if (application == NULL) {
        return rm_exception(call->arena, EXCEPTION_ATTEMPT_NOT_FOUND, "%s does not exist",
                            attempt_id_text(report.id).text);
    }
    application->calls[call->method]++;
    report.state = application->registered ? YARN_ATTEMPT_RUNNING : YARN_ATTEMPT_LAUNCHED;
    return (struct outcome){.result = codec_encode_attempt_report(call->arena, &report)};
}

/* Any filter is taken for the usual one, RUNNING. */
static struct outcome serve_nodes(const struct call *call)
{
    struct node_listing listing = {0};
    for (const struct node *node = call->rm->nodes; node != NULL; node = node->hh.next) {
        if (!node->lost || call->argument.size == 0) {
            *ARRAY_PUSH(call->arena, listing.nodes) = nodes_report(call->rm, node, call->arena);
        }
    }
    return (struct outcome){.result = codec_encode_node_listing(call->arena, &listing)};
}

static struct leaf_queue *leaf_of(struct arena *arena, struct queue_tree *tree, const char *queue)
{
    bool is_path = strncmp(queue, "root.", strlen("root.")) == 0;
    const char *path = is_path ? queue : arena_format(arena, "root.%s", queue);
    for (size_t i = 0; i < tree->leaves.count; i++) {
        if (strcmp(tree->leaves.items[i].path, path) == 0) {
            return &tree->leaves.items[i];
        }
    }
    struct leaf_queue *leaf = ARRAY_PUSH(arena, tree->leaves);
    *leaf = (struct leaf_queue){.name = strrchr(path, '.') + 1, .path = path};
    return leaf;
}

/* The default queue, and those that have an application. */
static struct outcome serve_queue_tree(const struct call *call)
{
    struct queue_tree tree = {0};
    leaf_of(call->arena, &tree, "default");
    const struct rm_application *application;
    DL_FOREACH (call->rm->active, application) {
        struct leaf_queue *leaf = leaf_of(call->arena, &tree, application->submission.queue);
        struct usage usage = usage_of(call, application);
        leaf->applications += state_is_live(application);
        leaf->used.containers += usage.containers;
        leaf->used.memory_mb += usage.memory_mb;
        leaf->used.vcores += usage.vcores;
        const struct request *request;
        DL_FOREACH (application->waiting, request) {
            const struct row *any = request->any;
            leaf->pending.containers += any->count;
            leaf->pending.memory_mb += any->count * any->size.of[TYPE_MEMORY];
            leaf->pending.vcores += any->count * any->size.of[TYPE_VCORES];
        }
    }
    return (struct outcome){.result = codec_encode_queue_tree(call->arena, &tree)};
}

/* All queues share the whole cluster, so each by itself has the root's figures. */
static struct outcome serve_queue_info(const struct call *call)
{
    struct queue_request request;
    if (!codec_decode_queue_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    if (request.with_descendants) {
        return serve_queue_tree(call);
    }
    struct rm_totals totals = rm_totals(call->rm);
    struct queue_info info = {
        .name = "root",
        .allocated_containers = totals.containers,
        .pending_containers = totals.pending,
        .available_mb = totals.available_mb,
        .available_vcores = (int32_t)nodes_available(call->rm).of[TYPE_VCORES],
    };
    return (struct outcome){.result = codec_encode_queue_info(call->arena, &info)};
}

static struct outcome serve_cluster_metrics(const struct call *call)
{
    struct cluster_metrics metrics = {call->rm->running_nodes};
    return (struct outcome){.result = codec_encode_cluster_metrics(call->arena, &metrics)};
}

static struct outcome serve_containers(const struct call *call)
{
    struct attempt_id attempt;
    if (!codec_decode_attempt_request(call->arena, call->argument, &attempt)) {
        return rm_malformed(call);
    }
    const struct rm_application *application =
        state_find_application(call->rm, attempt.application);
    if (application == NULL) {
        return not_found(call, attempt.application);
    }
    struct container_reports listing = {0};
    for (const struct held_container *held = application->containers; held != NULL;
         held = held->hh.next) {
        struct container container = containers_record(call, application, held);
        *ARRAY_PUSH(call->arena, listing.reports) = (struct container_report){
            container,
            arena_format(call->arena, "http://%s:8042/node/containerlogs/%s/%s", container.host,
                         container_id_text(container.id).text, application->user)};
    }
    return (struct outcome){.result = codec_encode_container_reports(call->arena, &listing)};
}

static struct outcome serve_move(const struct call *call)
{
    struct move_request request;
    if (!codec_decode_move_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    struct rm_application *application = state_find_application(call->rm, request.id);
    if (application == NULL) {
        return not_found(call, request.id);
    }
    application->submission.queue = arena_string(&application->arena, request.queue);
    return (struct outcome){0};
}

static struct outcome serve_update_priority(const struct call *call)
{
    struct priority_request request;
    if (!codec_decode_priority_request(call->arena, call->argument, &request)) {
        return rm_malformed(call);
    }
    struct rm_application *application = state_find_application(call->rm, request.id);
    if (application == NULL) {
        return not_found(call, request.id);
    }
    application->submission.priority = request.priority;
    return (struct outcome){0};
}

struct outcome client_port_serve(const struct call *call)
{
    static struct outcome (*const methods[METHOD_COUNT])(const struct call *) = {
        [METHOD_NEW_APPLICATION] = serve_new_application,
        [METHOD_SUBMIT] = serve_submit,
        [METHOD_REPORT] = serve_report_or_kill,
        [METHOD_KILL] = serve_report_or_kill,
        [METHOD_NODES] = serve_nodes,
        [METHOD_QUEUE_INFO] = serve_queue_info,
        [METHOD_ATTEMPT_REPORT] = serve_attempt_report,
        [METHOD_CLUSTER_METRICS] = serve_cluster_metrics,
        [METHOD_CONTAINERS] = serve_containers,
        [METHOD_MOVE] = serve_move,
        [METHOD_UPDATE_PRIORITY] = serve_update_priority,
        [METHOD_APPLICATIONS] = serve_applications,
    };
    return methods[call->method](call);
}
