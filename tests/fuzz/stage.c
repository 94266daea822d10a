#include "tests/fuzz/stage.h"

#include "common/codec/codec.h"
#include "proxy/admin/applications.h"
#include "proxy/am/json_results.h"
#include "proxy/config/policy_file.h"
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

static void add_subcluster(struct stage *stage, int s)
{
    struct arena *arena = stage->arena;
    struct error error;
    FUZZ_ASSERT(subcluster_number(&stage->names, arena_format(arena, "sc%d", s), &error) == s);
    node_report_array nodes = {0};
    for (int elastic = 0; elastic <= 1; elastic++) {
        struct node_report node = {.host = arena_format(arena, "%s%d", elastic ? "vm" : "h", s),
                                   .rack = arena_format(arena, "/r%d", s),
                                   .capability = host_size,
                                   .state = NODE_RUNNING};
        topology_put_host(stage->topology, node.host, node.rack, s);
        *ARRAY_PUSH(arena, nodes) = node;
    }
    inventory_put(stage->inventory, s, nodes);
}

static struct token amrm_token(const char *identifier)
{
    return (struct token){bytes_of_string(identifier), bytes_of_string("pw"), AMRM_TOKEN_KIND, ""};
}

struct stage *stage_open(struct arena *arena)
{
    struct stage *stage = arena_alloc(arena, 1, sizeof(*stage));
    stage->arena = arena;
    stage->topology = topology_create(&stage->view.hash_key);
    stage->inventory = inventory_create(&stage->view.hash_key);
    for (int s = 0; s < STAGE_RMS; s++) {
        add_subcluster(stage, s);
    }
    struct error error;
    struct policy_file file;
    struct policy_scope scope = {&stage->names, ~(subcluster_set)0};
    policy_file_read(bytes_of_string(policies), "stage", scope, &file, &error);
    stage->queues = policy_file_take_queues(&file);
    FUZZ_ASSERT(stage->queues != NULL);
    stage->view = (struct view){
        .generation = 1,
        .subclusters = &stage->names,
        .members = subcluster_bit(STAGE_RMS) - 1,
        .active = subcluster_bit(STAGE_RMS) - 1,
        .queues = stage->queues,
        .topology = stage->topology,
        .inventory = stage->inventory,
        .seal_key = &seal_key,
        .timing = {.allocate_budget = 50, .rm_timeout = 10000, .rebalance_after = 3000},
    };
    stage->am_call =
        (struct event){.kind = EVENT_AM_CALL, .attempt = first_attempt, .token = amrm_token("am")};
    stage->report = (struct report){.id = first_attempt.application,
                                    .state = YARN_RUNNING,
                                    .user = "alice",
                                    .queue = "root.etl",
                                    .name = "nightly"};
    stage->application = application_create(&stage->view, first_attempt.application, 1);
    stage->wake_at = NEVER;
    return stage;
}

static void store(struct stage *stage, struct record record)
{
    for (size_t i = 0; i < stage->journal.count; i++) {
        if (bytes_equal(stage->journal.items[i].key, record.key)) {
            stage->journal.items[i] = stage->journal.items[--stage->journal.count];
            break;
        }
    }
    if (!record.deleted) {
        record.key = arena_bytes(stage->arena, record.key);
        record.value = arena_bytes(stage->arena, record.value);
        *ARRAY_PUSH(stage->arena, stage->journal) = record;
    }
}

static void send_call(struct stage *stage, struct arena *arena, const struct rm_call *call)
{
    int s = call->subcluster;
    FUZZ_ASSERT(s >= 0 && s < stage->names.count);
    if (s >= STAGE_RMS) {
        return; /* only the records name it, so nobody answers */
    }
    FUZZ_ASSERT(!stage->calls[s].in_flight);
    stage->calls[s].in_flight = true;
    stage->calls[s].method = call->method;
    if (call->method == METHOD_ALLOCATE) {
        struct allocate_request request;
        FUZZ_ASSERT(codec_decode_allocate_request(arena, call->argument, &request));
        stage->calls[s].response_id = response_id_next(request.response_id);
    }
}

static const char *no_level(void *context, struct container_id container)
{
    (void)context;
    (void)container;
    return NULL;
}

static void answer(struct stage *stage, struct arena *arena, struct bytes result)
{
    if (stage->am_call.method == METHOD_ALLOCATE) {
        struct allocate_response response;
        bool sound = codec_decode_allocate_response(arena, result, &response);
        FUZZ_ASSERT(sound || stage->tampered);
        stage->response_id = sound ? response.response_id : stage->response_id;
    } else if (stage->am_call.method == METHOD_REGISTER) {
        stage->response_id = 0;
    }
    struct am_service service = {.level_met = no_level};
    json_decref(json_results_write(arena, &service, &stage->am_call, result));
}

static void step(struct stage *stage, const struct event *event)
{
    if (stage->application == NULL) {
        return;
    }
    struct arena arena = {0};
    struct update update;
    application_step(stage->application, event, stage->now, &arena, &update);
    for (size_t i = 0; i < update.records.count; i++) {
        store(stage, update.records.items[i]);
    }
    for (size_t i = 0; i < update.calls.count; i++) {
        send_call(stage, &arena, &update.calls.items[i]);
    }
    if (event->kind == EVENT_AM_CALL && !update.refused) {
        stage->am_call.method = event->method;
    }
    if (update.answered && update.answer.exception == NULL) {
        answer(stage, &arena, update.answer.result);
    }
    stage->wake_at = update.ended ? NEVER : update.wake_at;
    if (update.ended) {
        application_destroy(stage->application);
        stage->application = NULL;
    }
    arena_free(&arena);
}

void stage_close(struct stage *stage)
{
    step(stage, &(struct event){.kind = EVENT_TIMER});
    struct application *application = stage->application;
    if (application != NULL) {
        json_decref(applications_detail(application, &stage->view, stage->now, stage->arena));
        json_decref(applications_preview(application, &stage->view, stage->queues, stage->arena));
        application_destroy(application);
    }
    queues_destroy(stage->queues);
    inventory_destroy(stage->inventory);
    topology_destroy(stage->topology);
    subcluster_names_free(&stage->names);
}

/* The core must copy what it keeps, so what it is lent is freed after the step. */
void stage_am_calls(struct stage *stage, enum method method, struct bytes argument)
{
    struct event event = stage->am_call;
    event.method = method;
    event.argument = bytes_clone(argument);
    step(stage, &event);
    bytes_free(&event.argument);
}

void stage_rm_replies(struct stage *stage, int subcluster, struct outcome outcome)
{
    if (stage->calls[subcluster].in_flight) {
        stage->calls[subcluster].in_flight = false;
        outcome.result = bytes_clone(outcome.result);
        step(stage,
             &(struct event){.kind = EVENT_RM_REPLY, .subcluster = subcluster, .outcome = outcome});
        bytes_free(&outcome.result);
    }
}

struct bytes stage_plain_result(const struct stage *stage, int subcluster)
{
    struct arena *arena = stage->arena;
    struct report report = stage->report;
    report.attempt = stage->am_call.attempt.number;
    if (subcluster != stage->view.home) {
        report.attempt = 1;
        report.state = YARN_ACCEPTED;
        report.name = "UnmanagedAM-sc0";
        report.unmanaged = true;
        report.amrm_token = amrm_token("unmanaged");
    }
    switch (stage->calls[subcluster].method) {
    case METHOD_REGISTER:
        return codec_encode_register_response(
            arena, &(struct register_response){.maximum = host_size, .queue = report.queue});
    case METHOD_ALLOCATE:
        return codec_encode_allocate_response(
            arena,
            &(struct allocate_response){.response_id = stage->calls[subcluster].response_id});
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

void stage_settle(struct stage *stage)
{
    for (int turn = 0; turn < SETTLING_ROUNDS * STAGE_RMS; turn++) {
        int s = turn % STAGE_RMS;
        if (stage->calls[s].in_flight) {
            stage_rm_replies(stage, s, (struct outcome){.result = stage_plain_result(stage, s)});
        }
    }
}

void stage_wait(struct stage *stage, int64_t milliseconds)
{
    int64_t until = stage->now + milliseconds;
    for (int timers = 0; timers < MAX_TIMERS_IN_A_WAIT && stage->wake_at <= until; timers++) {
        stage->now = stage->wake_at > stage->now ? stage->wake_at : stage->now;
        step(stage, &(struct event){.kind = EVENT_TIMER});
        FUZZ_ASSERT(stage->wake_at > stage->now);
    }
    stage->now = until;
}

bool stage_crash(struct stage *stage)
{
    if (stage->application == NULL || stage->journal.count == 0) {
        return true;
    }
    application_destroy(stage->application);
    for (int s = 0; s < STAGE_RMS; s++) {
        stage->calls[s].in_flight = false;
    }
    struct error error = {0};
    stage->application = application_restore(&stage->view, first_attempt.application, 1,
                                             stage->journal.items, stage->journal.count, &error);
    bool restored = stage->application != NULL;
    fuzz_verdict(restored, &error);
    stage->wake_at = NEVER;
    step(stage, &(struct event){.kind = EVENT_TIMER});
    return restored;
}
