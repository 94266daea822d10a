#include "tests/unit/fixture.h"

#include "proxy/core/invariants.h"

#include <endian.h>

enum { EPOCH_SPACING = 1000, LONGEST_BACK_OFF = 8000 };

/* A larger one would take too long to check at every step. */
enum { SMALL_APPLICATION_BYTES = 1024 * 1024 };

static const char *const subcluster_ids[FIXTURE_RMS] = {"home", "east", "west"};
static const char *const hosts[FIXTURE_RMS] = {"h0", "h1", "h2"};
static const struct seal_key seal_key = {"the same on every node"};
static const char *const racks[FIXTURE_RMS] = {"/r0", "/r1", "/r2"};

struct policy fixture_policy(void)
{
    return (struct policy){.kind = POLICY_LOCALITY_MULTICAST, .weights = {0.5, 0.3, 0.2}};
}

static void describe_federation(struct fixture *fixture, const struct policy *policy)
{
    struct error error;
    fixture->queues = queues_create();
    CHECK(queues_add(fixture->queues, "*", policy, &error));
    fixture->topology = topology_create(&fixture->view.hash_key);
    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_INT(subcluster_number(&fixture->names, subcluster_ids[s], &error), s);
        topology_put_host(fixture->topology, hosts[s], racks[s], s);
    }
    topology_put_host(fixture->topology, "e", "/striped", EAST);
    topology_put_host(fixture->topology, "w", "/striped", WEST);
    fixture->view = (struct view){
        .generation = 1,
        .subclusters = &fixture->names,
        .home = HOME,
        .members = subcluster_bit(FIXTURE_RMS) - 1,
        .active = subcluster_bit(FIXTURE_RMS) - 1,
        .queues = fixture->queues,
        .topology = fixture->topology,
        .shortages = &fixture->shortages,
        .seal_key = &seal_key,
        .timing = {.allocate_budget = FIXTURE_BUDGET, .rm_timeout = 60000},
    };
}

struct fixture *fixture_begin(struct policy policy)
{
    struct fixture *fixture = arena_alloc(check_arena(), 1, sizeof(*fixture));
    describe_federation(fixture, &policy);
    fixture->attempt = (struct attempt_id){{1700000000000, 7}, 1};
    fixture->application = application_create(&fixture->view, fixture->attempt.application, 1);
    fixture->wake_at = NEVER;
    fixture->registration = (struct register_response){
        .maximum = {.memory_mb = FIXTURE_MAXIMUM_MB, .vcores = 4},
        .queue = "root.etl",
    };
    fixture->report = (struct report){
        .id = fixture->attempt.application,
        .attempt = 1,
        .state = YARN_RUNNING,
        .user = "alice",
        .queue = "root.etl",
        .name = "nightly",
        .type = "SPARK",
    };
    return fixture;
}

struct fixture *fixture_begin_registered(struct policy policy)
{
    struct fixture *fixture = fixture_begin(policy);
    am_registers(fixture);
    return fixture;
}

struct fixture *fixture_begin_joined(struct policy policy)
{
    policy.start_at_register = true;
    struct fixture *fixture = fixture_begin_registered(policy);
    rm_starts_unmanaged_am(fixture, EAST);
    rm_starts_unmanaged_am(fixture, WEST);
    rms_reply_empty(fixture);
    quiet_heartbeat(fixture, REQUEST(0));
    return fixture;
}

void fixture_end(struct fixture *fixture)
{
    application_destroy(fixture->application);
    queues_destroy(fixture->queues);
    topology_destroy(fixture->topology);
    subcluster_names_free(&fixture->names);
}

static const char *keep_text(const char *text)
{
    return text ? arena_string(check_arena(), text) : NULL;
}

static void keep_call(struct fixture *fixture, struct rm_call call)
{
    CHECK(!fixture->calling[call.subcluster]);
    call.argument = arena_bytes(check_arena(), call.argument);
    call.token.identifier = arena_bytes(check_arena(), call.token.identifier);
    call.token.password = arena_bytes(check_arena(), call.token.password);
    call.user = keep_text(call.user);
    fixture->calling[call.subcluster] = true;
    fixture->calls[call.subcluster] = call;
}

static void answer_routine_call(struct fixture *fixture, int subcluster, const struct event *cause);

static void step(struct fixture *fixture, struct event event)
{
    CHECK(!fixture->ended);
    event.budget = fixture->budget;
    event.no_bulk_before = fixture->no_bulk_before;
    struct update update;
    application_step(fixture->application, &event, fixture->now, check_arena(), &update);
    if (application_memory(fixture->application) < SMALL_APPLICATION_BYTES) {
        invariants_assert(fixture->application);
    }
    for (size_t i = 0; i < update.records.count; i++) {
        struct record record = update.records.items[i];
        record.value = arena_bytes(check_arena(), record.value);
        *ARRAY_PUSH(check_arena(), fixture->journal) = record;
    }
    for (size_t i = 0; i < update.calls.count; i++) {
        keep_call(fixture, update.calls.items[i]);
    }
    fixture->urgent |= update.inventory_urgent;
    fixture->tokens_forgotten |= update.forget_tokens;
    if (update.refused || update.answered) {
        struct outcome answer = update.refused ? update.refusal : update.answer;
        fixture->answered = true;
        fixture->answer = (struct outcome){.result = arena_bytes(check_arena(), answer.result),
                                           .exception = keep_text(answer.exception),
                                           .message = keep_text(answer.message)};
    }
    fixture->ended = update.ended;
    fixture->wake_at = update.ended ? NEVER : update.wake_at;
    for (int s = 0; s < FIXTURE_RMS && !fixture->ended; s++) {
        answer_routine_call(fixture, s, &event);
    }
}

/* Most tests are not about these calls: a secondary's figures, home's containers, and the report
 * that home is asked for now and then after it has answered a heartbeat. */
static void answer_routine_call(struct fixture *fixture, int subcluster, const struct event *cause)
{
    enum method method = fixture->calls[subcluster].method;
    if (!fixture->calling[subcluster] || fixture->answers_all_calls) {
        return;
    }
    if (method == METHOD_QUEUE_INFO || method == METHOD_CLUSTER_METRICS ||
        (method == METHOD_CONTAINERS && subcluster == HOME)) {
        rm_returns(fixture, subcluster, (struct bytes){0});
    } else if (method == METHOD_REPORT && subcluster == HOME && cause->kind == EVENT_RM_REPLY &&
               cause->subcluster == HOME && fixture->home_took_allocate) {
        rm_reports(fixture, HOME, fixture->report);
    }
}

static size_t serial_of(const struct record *record)
{
    uint64_t serial;
    memcpy(&serial, record->key.data, sizeof(serial));
    return be64toh(serial);
}

void daemon_crashes(struct fixture *fixture)
{
    ARRAY(struct record) latest = {0};
    for (size_t i = 0; i < fixture->journal.count; i++) {
        const struct record *record = &fixture->journal.items[i];
        while (latest.count <= serial_of(record)) {
            ARRAY_PUSH(check_arena(), latest)->deleted = true;
        }
        latest.items[serial_of(record)] = *record;
    }
    fixture->journal.count = 0;
    for (size_t i = 0; i < latest.count; i++) {
        if (!latest.items[i].deleted) {
            *ARRAY_PUSH(check_arena(), fixture->journal) = latest.items[i];
        }
    }
    struct error error;
    application_destroy(fixture->application);
    fixture->application =
        application_restore(&fixture->view, fixture->attempt.application, 1, fixture->journal.items,
                            fixture->journal.count, &error);
    CHECK(fixture->application != NULL);
    memset(fixture->calling, 0, sizeof(fixture->calling));
    step(fixture, (struct event){.kind = EVENT_TIMER});
}

void time_passes(struct fixture *fixture, int64_t milliseconds)
{
    int64_t until = fixture->now + milliseconds;
    while (fixture->wake_at <= until) {
        fixture->now = fixture->wake_at > fixture->now ? fixture->wake_at : fixture->now;
        step(fixture, (struct event){.kind = EVENT_TIMER});
        CHECK(fixture->wake_at > fixture->now);
    }
    fixture->now = until;
}

void daemon_restarts(struct fixture *fixture)
{
    struct event timer = {.kind = EVENT_TIMER};
    struct update update;
    struct error error;
    application_store_all(fixture->application);
    application_step(fixture->application, &timer, fixture->now, check_arena(), &update);
    struct application *restored =
        application_restore(&fixture->view, fixture->attempt.application, 1, update.records.items,
                            update.records.count, &error);
    CHECK(restored != NULL);
    application_destroy(fixture->application);
    fixture->application = restored;
    for (int s = 0; s < FIXTURE_RMS; s++) {
        fixture->calling[s] = false;
    }
    step(fixture, timer);
}

struct ask sized_row(const char *name, int32_t containers, int64_t memory_mb)
{
    struct resource *size = arena_alloc(check_arena(), 1, sizeof(*size));
    *size = (struct resource){.memory_mb = memory_mb, .vcores = 1};
    return (struct ask){
        .priority = 1,
        .execution_type = EXECUTION_GUARANTEED,
        .resource_name = name,
        .capability = size,
        .containers = containers,
        .relax_locality = true,
    };
}

struct ask row(const char *name, int32_t containers)
{
    return sized_row(name, containers, 1024);
}

struct token token_named(const char *name)
{
    return (struct token){bytes_of_string(name), BYTES("password"), AMRM_TOKEN_KIND, ""};
}

struct container grant(const struct fixture *fixture, int subcluster, int sequence)
{
    int64_t epoch = (int64_t)subcluster * EPOCH_SPACING;
    return (struct container){
        .id = {fixture->attempt, epoch << CONTAINER_SEQUENCE_BITS | sequence},
        .host = hosts[subcluster],
        .port = 8041,
        .resource = {.memory_mb = 1024, .vcores = 1},
        .priority = 1,
        .execution_type = EXECUTION_GUARANTEED,
        .token = bytes_of_string("token"),
    };
}

int32_t count_of(struct allocate_request request, const char *name)
{
    int32_t count = NO_ROW;
    for (size_t i = 0; i < request.asks.count; i++) {
        if (strcmp(request.asks.items[i].resource_name, name) == 0) {
            count = request.asks.items[i].containers;
        }
    }
    return count;
}

void am_calls(struct fixture *fixture, enum method method, struct bytes argument)
{
    fixture->answered = false;
    step(fixture, (struct event){.kind = EVENT_AM_CALL,
                                 .method = method,
                                 .argument = argument,
                                 .attempt = fixture->attempt,
                                 .stored_application = fixture->stored_application,
                                 .token = token_named(subcluster_ids[HOME])});
}

static void rm_takes_register(struct fixture *fixture, int subcluster)
{
    struct rm_call call = rm_is_called(fixture, subcluster, METHOD_REGISTER);
    CHECK_BYTES(call.token.identifier, bytes_of_string(subcluster_ids[subcluster]));
    rm_returns(fixture, subcluster,
               codec_encode_register_response(check_arena(), &fixture->registration));
}

struct register_response am_registers(struct fixture *fixture)
{
    struct register_request request = {.host = "am-host", .port = 4040, .tracking_url = "ui"};
    am_calls(fixture, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
    rm_takes_register(fixture, HOME);
    rm_reports(fixture, HOME, fixture->report);
    rm_replies(fixture, HOME,
               RESPONSE(.has_headroom = true, .headroom = {4096, 4}, .cluster_nodes = 1));
    struct register_response response;
    CHECK(codec_decode_register_response(check_arena(), am_gets_result(fixture), &response));
    return response;
}

void am_allocates(struct fixture *fixture, struct allocate_request request)
{
    time_passes(fixture, FIXTURE_HEARTBEAT);
    request.response_id = fixture->response_id;
    am_calls(fixture, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

void am_finishes(struct fixture *fixture, enum final_status status)
{
    struct finish_request request = {status, .diagnostics = "done", .tracking_url = "history"};
    am_calls(fixture, METHOD_FINISH, codec_encode_finish_request(check_arena(), &request));
}

struct bytes am_gets_result(struct fixture *fixture)
{
    CHECK(fixture->answered);
    if (fixture->answer.exception != NULL) {
        FAIL("the AM gets %s: %s", fixture->answer.exception, fixture->answer.message);
    }
    return fixture->answer.result;
}

struct allocate_response am_hears(struct fixture *fixture)
{
    struct allocate_response response;
    CHECK(codec_decode_allocate_response(check_arena(), am_gets_result(fixture), &response));
    fixture->response_id = response.response_id;
    return response;
}

const char *am_catches(struct fixture *fixture, const char *exception)
{
    CHECK(fixture->answered);
    CHECK_STRING(fixture->answer.exception, exception);
    return fixture->answer.message;
}

struct rm_call rm_is_called(struct fixture *fixture, int subcluster, enum method method)
{
    int64_t deadline = fixture->now + LONGEST_BACK_OFF;
    while (!fixture->calling[subcluster] && fixture->wake_at <= deadline) {
        time_passes(fixture, fixture->wake_at - fixture->now);
    }
    if (!fixture->calling[subcluster]) {
        FAIL("%s gets no %s", subcluster_ids[subcluster], method_name(method));
    }
    CHECK_STRING(method_name(fixture->calls[subcluster].method), method_name(method));
    return fixture->calls[subcluster];
}

struct allocate_request rm_hears(struct fixture *fixture, int subcluster)
{
    struct rm_call call = rm_is_called(fixture, subcluster, METHOD_ALLOCATE);
    struct allocate_request request;
    CHECK(codec_decode_allocate_request(check_arena(), call.argument, &request));
    return request;
}

static void end_call(struct fixture *fixture, int subcluster, struct outcome outcome)
{
    CHECK(fixture->calling[subcluster]);
    fixture->calling[subcluster] = false;
    fixture->home_took_allocate =
        fixture->calls[subcluster].method == METHOD_ALLOCATE && !outcome.exception;
    step(fixture,
         (struct event){.kind = EVENT_RM_REPLY, .subcluster = subcluster, .outcome = outcome});
}

void rm_returns(struct fixture *fixture, int subcluster, struct bytes result)
{
    end_call(fixture, subcluster, (struct outcome){.result = result});
}

void rm_throws(struct fixture *fixture, int subcluster, const char *exception, const char *message)
{
    end_call(fixture, subcluster, (struct outcome){.exception = exception, .message = message});
}

void rm_replies(struct fixture *fixture, int subcluster, struct allocate_response response)
{
    bool names_tokens = response.nm_tokens.count > 0;
    for (size_t i = 0; i < response.allocated.count && !names_tokens; i++) {
        const struct container *container = &response.allocated.items[i];
        *ARRAY_PUSH(check_arena(), response.nm_tokens) =
            (struct nm_token){.host = container->host,
                              .port = container->port,
                              .token = token_named(container->host)};
    }
    response.response_id = response_id_next(rm_hears(fixture, subcluster).response_id);
    rm_returns(fixture, subcluster, codec_encode_allocate_response(check_arena(), &response));
}

void rm_reports(struct fixture *fixture, int subcluster, struct report report)
{
    rm_is_called(fixture, subcluster, METHOD_REPORT);
    rm_returns(fixture, subcluster, codec_encode_report(check_arena(), &report));
}

void rm_starts_unmanaged_am(struct fixture *fixture, int subcluster)
{
    rm_is_called(fixture, subcluster, METHOD_SUBMIT);
    rm_returns(fixture, subcluster, (struct bytes){0});
    struct report report = fixture->report;
    report.state = YARN_ACCEPTED;
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    report.amrm_token = token_named(subcluster_ids[subcluster]);
    rm_reports(fixture, subcluster, report);
    rm_takes_register(fixture, subcluster);
}

void rms_reply_empty(struct fixture *fixture)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
            rm_replies(fixture, s, RESPONSE(0));
        }
    }
}

struct allocate_response quiet_heartbeat(struct fixture *fixture, struct allocate_request request)
{
    am_allocates(fixture, request);
    rms_reply_empty(fixture);
    return am_hears(fixture);
}

void heartbeat_reaches(struct fixture *fixture, int subcluster)
{
    enum { MOST_BEATS = 20 };
    am_allocates(fixture, REQUEST(0));
    for (int beat = 0; beat < MOST_BEATS && !fixture->calling[subcluster]; beat++) {
        rms_reply_empty(fixture);
        am_hears(fixture);
        am_allocates(fixture, REQUEST(0));
    }
}

struct container am_obtains(struct fixture *fixture, int subcluster, int sequence)
{
    struct container container = grant(fixture, subcluster, sequence);
    const char *host = hosts[subcluster];
    const char *rack = racks[subcluster];
    am_allocates(fixture, REQUEST(.asks = ASKS(row(host, 1), row(rack, 1), row("*", 1))));
    rm_replies(fixture, subcluster, RESPONSE(.allocated = LIST(struct container, container)));
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count, 1);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row(host, 0), row(rack, 0), row("*", 0))));
    return container;
}
