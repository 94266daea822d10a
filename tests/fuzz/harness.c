#include "tests/fuzz/harness.h"

#include "common/codec/codec.h"
#include "proxy/admin/applications.h"
#include "proxy/am/json_records.h"
#include "proxy/config/policy/policy_file.h"
#include "tests/fuzz/fuzz.h"

enum { SETTLING_ROUNDS = 6, MAX_TIMERS_IN_A_WAIT = 20 };

static const struct attempt_id first_attempt = {{.cluster_timestamp = 5, .number = 7}, 1};
static const struct seal_key seal_key = {"the same on every node"};
static const struct resource host_size = {.memory_mb = 8192, .vcores = 8};

static const char policies[] =
    "{\"tiers\": [{\"name\": \"fixed\", \"hosts\": [\"h*\"]},"
    "             {\"name\": \"elastic\", \"hosts\": [\"vm*\"], \"elastic\": true}],"
    " \"queues\": {"
    "  \"*\": {\"alpha\": 0.5, \"start_at_register\": true,"
    "          \"choices\": {\"local\": {\"policy\": \"home\"}}},"
    "  \"f\": {\"policy\": \"fill\", \"order\": [\"sc1\", \"sc0\", \"sc2\"]},"
    "  \"b\": {\"policy\": \"broadcast\"}, \"r\": {\"policy\": \"reject\"},"
    "  \"p\": {\"placement\": {\"tiers\": [\"fixed\", \"elastic\"], \"packing\": \"pack\"}}}}";

static void add_subcluster(struct harness *harness, int s)
{
    struct arena *arena = harness->arena;
    struct error error;
    FUZZ_ASSERT(subcluster_number(&harness->names, arena_format(arena, "sc%d", s), &error) == s);
    node_report_array nodes = {0};
    for (int elastic = 0; elastic <= 1; elastic++) {
        struct node_report node = {.host = arena_format(arena, "%s%d", elastic ? "vm" : "h", s),
                                   .rack = arena_format(arena, "/r%d", s),
                                   .capability = host_size,
                                   .state = NODE_RUNNING};
        topology_put_host(harness->topology, node.host, node.rack, s);
        *ARRAY_PUSH(arena, nodes) = node;
    }
    inventory_put(harness->inventory, s, nodes);
}

static struct token amrm_token(const char *identifier)
{
    return (struct token){bytes_of_string(identifier), bytes_of_string("pw"), AMRM_TOKEN_KIND, ""};
}

struct harness *harness_open(struct arena *arena)
{
    struct harness *harness = arena_alloc(arena, 1, sizeof(*harness));
    harness->arena = arena;
    harness->topology = topology_create(&harness->view.hash_key);
    harness->inventory = inventory_create(&harness->view.hash_key);
    for (int s = 0; s < HARNESS_RMS; s++) {
        add_subcluster(harness, s);
    }
    struct error error;
    struct policy_file file;
    struct policy_scope scope = {&harness->names, ~(subcluster_set)0};
    policy_file_read(bytes_of_string(policies), "harness", scope, &file, &error);
    harness->queues = policy_file_take_queues(&file);
    FUZZ_ASSERT(harness->queues != NULL);
    harness->view = (struct view){
        .generation = 1,
        .subclusters = &harness->names,
        .members = subcluster_bit(HARNESS_RMS) - 1,
        .active = subcluster_bit(HARNESS_RMS) - 1,
        .queues = harness->queues,
        .topology = harness->topology,
        .inventory = harness->inventory,
        .shortages = &harness->shortages,
        .seal_key = &seal_key,
        .timing = {.allocate_budget = 50, .rm_timeout = 10000, .rebalance_after = 3000},
    };
    harness->am_call =
        (struct event){.kind = EVENT_AM_CALL, .attempt = first_attempt, .token = amrm_token("am")};
    harness->report = (struct report){.id = first_attempt.application,
                                      .state = YARN_RUNNING,
                                      .user = "alice",
                                      .queue = "root.etl",
                                      .name = "nightly"};
    harness->application = application_create(&harness->view, first_attempt.application, 1);
    harness->wake_at = NEVER;
    return harness;
}

static void store(struct harness *harness, struct record record)
{
    for (size_t i = 0; i < harness->journal.count; i++) {
        if (bytes_equal(harness->journal.items[i].key, record.key)) {
            harness->journal.items[i] = harness->journal.items[--harness->journal.count];
            break;
        }
    }
    if (!record.deleted) {
        record.key = arena_bytes(harness->arena, record.key);
        record.value = arena_bytes(harness->arena, record.value);
        *ARRAY_PUSH(harness->arena, harness->journal) = record;
    }
}

static void send_call(struct harness *harness, struct arena *arena, const struct rm_call *call)
{
    int s = call->subcluster;
    FUZZ_ASSERT(s >= 0 && s < harness->names.count);
    if (s >= HARNESS_RMS) {
        return; /* only the records name it, so nobody answers */
    }
    FUZZ_ASSERT(!harness->calls[s].in_flight);
    harness->calls[s].in_flight = true;
    harness->calls[s].method = call->method;
    if (call->method == METHOD_ALLOCATE) {
        struct allocate_request request;
        FUZZ_ASSERT(codec_decode_allocate_request(arena, call->argument, &request));
        harness->calls[s].response_id = response_id_next(request.response_id);
    }
}

static const char *no_level(void *context, struct container_id container)
{
    (void)context;
    (void)container;
    return NULL;
}

static void answer(struct harness *harness, struct arena *arena, struct bytes result)
{
    if (harness->am_call.method == METHOD_ALLOCATE) {
        struct allocate_response response;
        bool sound = codec_decode_allocate_response(arena, result, &response);
        FUZZ_ASSERT(sound || harness->tampered);
        harness->response_id = sound ? response.response_id : harness->response_id;
    } else if (harness->am_call.method == METHOD_REGISTER) {
        harness->response_id = 0;
    }
    struct am_service service = {.level_met = no_level};
    json_decref(json_results_write(arena, &service, &harness->am_call, result));
}

static void step(struct harness *harness, const struct event *event)
{
    if (harness->application == NULL) {
        return;
    }
    struct arena arena = {0};
    struct update update;
    application_step(harness->application, event, harness->now, &arena, &update);
    for (size_t i = 0; i < update.records.count; i++) {
        store(harness, update.records.items[i]);
    }
    for (size_t i = 0; i < update.calls.count; i++) {
        send_call(harness, &arena, &update.calls.items[i]);
    }
    if (event->kind == EVENT_AM_CALL && !update.refused) {
        harness->am_call.method = event->method;
    }
    if (update.answered && update.answer.exception == NULL) {
        answer(harness, &arena, update.answer.result);
    }
    harness->wake_at = update.ended ? NEVER : update.wake_at;
    if (update.ended) {
        application_destroy(harness->application);
        harness->application = NULL;
    }
    arena_free(&arena);
}

void harness_close(struct harness *harness)
{
    step(harness, &(struct event){.kind = EVENT_TIMER});
    struct application *application = harness->application;
    if (application != NULL) {
        json_decref(applications_detail(application, &harness->view, harness->now, harness->arena));
        json_decref(
            applications_preview(application, &harness->view, harness->queues, harness->arena));
        application_destroy(application);
    }
    queues_destroy(harness->queues);
    inventory_destroy(harness->inventory);
    topology_destroy(harness->topology);
    subcluster_names_free(&harness->names);
}

/* The core must copy what it keeps, so what it is lent is freed after the step. */
void harness_am_calls(struct harness *harness, enum method method, struct bytes argument)
{
    struct event event = harness->am_call;
    event.method = method;
    event.argument = bytes_clone(argument);
    step(harness, &event);
    bytes_free(&event.argument);
}

void harness_rm_replies(struct harness *harness, int subcluster, struct outcome outcome)
{
    if (harness->calls[subcluster].in_flight) {
        harness->calls[subcluster].in_flight = false;
        outcome.result = bytes_clone(outcome.result);
        step(harness,
             &(struct event){.kind = EVENT_RM_REPLY, .subcluster = subcluster, .outcome = outcome});
        bytes_free(&outcome.result);
    }
}

struct bytes harness_plain_result(const struct harness *harness, int subcluster)
{
    struct arena *arena = harness->arena;
    struct report report = harness->report;
    report.attempt = harness->am_call.attempt.number;
    if (subcluster != harness->view.home) {
        report.attempt = 1;
        report.state = YARN_ACCEPTED;
        report.name = "UnmanagedAM-sc0";
        report.unmanaged = true;
        report.amrm_token = amrm_token("unmanaged");
    }
    switch (harness->calls[subcluster].method) {
    case METHOD_REGISTER:
        return codec_encode_register_response(
            arena, &(struct register_response){.maximum = host_size, .queue = report.queue});
    case METHOD_ALLOCATE:
        return codec_encode_allocate_response(
            arena,
            &(struct allocate_response){.response_id = harness->calls[subcluster].response_id});
    case METHOD_FINISH:
        return codec_encode_finish_response(arena, &(struct finish_response){true});
    case METHOD_REPORT:
        return codec_encode_report(arena, &report);
    case METHOD_KILL:
        return codec_encode_kill_response(arena, &(struct kill_response){true});
    default:
        return (struct bytes){0};
    }
}

void harness_settle(struct harness *harness)
{
    for (int turn = 0; turn < SETTLING_ROUNDS * HARNESS_RMS; turn++) {
        int s = turn % HARNESS_RMS;
        if (harness->calls[s].in_flight) {
            harness_rm_replies(harness, s,
                               (struct outcome){.result = harness_plain_result(harness, s)});
        }
    }
}

void harness_wait(struct harness *harness, int64_t milliseconds)
{
    int64_t until = harness->now + milliseconds;
    for (int timers = 0; timers < MAX_TIMERS_IN_A_WAIT && harness->wake_at <= until; timers++) {
        harness->now = harness->wake_at > harness->now ? harness->wake_at : harness->now;
        step(harness, &(struct event){.kind = EVENT_TIMER});
        FUZZ_ASSERT(harness->wake_at > harness->now);
    }
    harness->now = until;
}

bool harness_crash(struct harness *harness)
{
    if (harness->application == NULL || harness->journal.count == 0) {
        return true;
    }
    application_destroy(harness->application);
    for (int s = 0; s < HARNESS_RMS; s++) {
        harness->calls[s].in_flight = false;
    }
    struct error error = {0};
    harness->application =
        application_restore(&harness->view, first_attempt.application, 1, harness->journal.items,
                            harness->journal.count, &error);
    bool restored = harness->application != NULL;
    fuzz_verdict(restored, &error);
    harness->wake_at = NEVER;
    step(harness, &(struct event){.kind = EVENT_TIMER});
    return restored;
}
