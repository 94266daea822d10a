#include "tests/unit/talk.h"

#include "proxy/core/invariants.h"

#include <endian.h>

enum { EPOCH_SPACING = 1000, LONGEST_BACK_OFF = 8000 };

/* A larger one would take too long to check at every step. */
enum { SMALL_APPLICATION_BYTES = 1024 * 1024 };

static const char *const subcluster_ids[TALK_RMS] = {"home", "east", "west"};
static const char *const hosts[TALK_RMS] = {"h0", "h1", "h2"};
static const struct seal_key seal_key = {"the same on every node"};
static const char *const racks[TALK_RMS] = {"/r0", "/r1", "/r2"};

struct policy talk_policy(void)
{
    return (struct policy){.kind = POLICY_LOCALITY_MULTICAST, .weights = {0.5, 0.3, 0.2}};
}

static void describe_federation(struct talk *talk, const struct policy *policy)
{
    struct error error;
    talk->queues = queues_create();
    CHECK(queues_add(talk->queues, "*", policy, &error));
    talk->topology = topology_create(&talk->view.hash_key);
    for (int s = 0; s < TALK_RMS; s++) {
        CHECK_INT(subcluster_number(&talk->names, subcluster_ids[s], &error), s);
        topology_put_host(talk->topology, hosts[s], racks[s], s);
    }
    topology_put_host(talk->topology, "e", "/striped", EAST);
    topology_put_host(talk->topology, "w", "/striped", WEST);
    talk->view = (struct view){
        .generation = 1,
        .subclusters = &talk->names,
        .home = HOME,
        .members = subcluster_bit(TALK_RMS) - 1,
        .active = subcluster_bit(TALK_RMS) - 1,
        .queues = talk->queues,
        .topology = talk->topology,
        .seal_key = &seal_key,
        .timing = {.allocate_budget = TALK_BUDGET, .rm_timeout = 60000},
    };
}

struct talk *talk_begin(struct policy policy)
{
    struct talk *talk = arena_alloc(check_arena(), 1, sizeof(*talk));
    describe_federation(talk, &policy);
    talk->attempt = (struct attempt_id){{1700000000000, 7}, 1};
    talk->application = application_create(&talk->view, talk->attempt.application, 1);
    talk->wake_at = NEVER;
    talk->registration = (struct register_response){
        .maximum = {.memory_mb = TALK_MAXIMUM_MB, .vcores = 4},
        .queue = "root.etl",
    };
    talk->report = (struct report){
        .id = talk->attempt.application,
        .attempt = 1,
        .state = YARN_RUNNING,
        .user = "alice",
        .queue = "root.etl",
        .name = "nightly",
        .type = "SPARK",
    };
    return talk;
}

struct talk *talk_begin_registered(struct policy policy)
{
    struct talk *talk = talk_begin(policy);
    am_registers(talk);
    return talk;
}

struct talk *talk_begin_joined(struct policy policy)
{
    policy.start_at_register = true;
    struct talk *talk = talk_begin_registered(policy);
    rm_starts_unmanaged_am(talk, EAST);
    rm_starts_unmanaged_am(talk, WEST);
    rms_have_no_news(talk);
    quiet_heartbeat(talk, REQUEST(0));
    return talk;
}

void talk_end(struct talk *talk)
{
    application_destroy(talk->application);
    queues_destroy(talk->queues);
    topology_destroy(talk->topology);
    subcluster_names_free(&talk->names);
}

static const char *keep_text(const char *text)
{
    return text ? arena_string(check_arena(), text) : NULL;
}

static void keep_call(struct talk *talk, struct rm_call call)
{
    CHECK(!talk->calling[call.subcluster]);
    call.argument = arena_bytes(check_arena(), call.argument);
    call.token.identifier = arena_bytes(check_arena(), call.token.identifier);
    call.token.password = arena_bytes(check_arena(), call.token.password);
    call.user = keep_text(call.user);
    talk->calling[call.subcluster] = true;
    talk->calls[call.subcluster] = call;
}

static void answer_routine_call(struct talk *talk, int subcluster, const struct event *cause);

static void step(struct talk *talk, struct event event)
{
    CHECK(!talk->ended);
    event.budget = talk->budget;
    event.no_bulk_before = talk->no_bulk_before;
    struct update update;
    application_step(talk->application, &event, talk->now, check_arena(), &update);
    if (application_memory(talk->application) < SMALL_APPLICATION_BYTES) {
        invariants_assert(talk->application);
    }
    for (size_t i = 0; i < update.records.count; i++) {
        struct record record = update.records.items[i];
        record.value = arena_bytes(check_arena(), record.value);
        *ARRAY_PUSH(check_arena(), talk->journal) = record;
    }
    for (size_t i = 0; i < update.calls.count; i++) {
        keep_call(talk, update.calls.items[i]);
    }
    talk->urgent |= update.inventory_urgent;
    talk->tokens_forgotten |= update.forget_tokens;
    if (update.refused || update.answered) {
        struct outcome answer = update.refused ? update.refusal : update.answer;
        talk->answered = true;
        talk->answer = (struct outcome){.result = arena_bytes(check_arena(), answer.result),
                                        .exception = keep_text(answer.exception),
                                        .message = keep_text(answer.message)};
    }
    talk->ended = update.ended;
    talk->wake_at = update.ended ? NEVER : update.wake_at;
    for (int s = 0; s < TALK_RMS && !talk->ended; s++) {
        answer_routine_call(talk, s, &event);
    }
}

/* Most tests are not about these calls: a secondary's figures, home's containers, and the report
 * that home is asked for now and then after it has answered a heartbeat. */
static void answer_routine_call(struct talk *talk, int subcluster, const struct event *cause)
{
    enum method method = talk->calls[subcluster].method;
    if (!talk->calling[subcluster] || talk->answers_all_calls) {
        return;
    }
    if (method == METHOD_QUEUE_INFO || method == METHOD_CLUSTER_METRICS ||
        (method == METHOD_CONTAINERS && subcluster == HOME)) {
        rm_returns(talk, subcluster, (struct bytes){0});
    } else if (method == METHOD_REPORT && subcluster == HOME && cause->kind == EVENT_RM_REPLY &&
               cause->subcluster == HOME && talk->home_took_allocate) {
        rm_reports(talk, HOME, talk->report);
    }
}

static size_t serial_of(const struct record *record)
{
    uint64_t serial;
    memcpy(&serial, record->key.data, sizeof(serial));
    return be64toh(serial);
}

void daemon_crashes(struct talk *talk)
{
    ARRAY(struct record) latest = {0};
    for (size_t i = 0; i < talk->journal.count; i++) {
        const struct record *record = &talk->journal.items[i];
        while (latest.count <= serial_of(record)) {
            ARRAY_PUSH(check_arena(), latest)->deleted = true;
        }
        latest.items[serial_of(record)] = *record;
    }
    talk->journal.count = 0;
    for (size_t i = 0; i < latest.count; i++) {
        if (!latest.items[i].deleted) {
            *ARRAY_PUSH(check_arena(), talk->journal) = latest.items[i];
        }
    }
    struct error error;
    application_destroy(talk->application);
    talk->application = application_restore(&talk->view, talk->attempt.application, 1,
                                            talk->journal.items, talk->journal.count, &error);
    CHECK(talk->application != NULL);
    memset(talk->calling, 0, sizeof(talk->calling));
    step(talk, (struct event){.kind = EVENT_TIMER});
}

void time_passes(struct talk *talk, int64_t milliseconds)
{
    int64_t until = talk->now + milliseconds;
    while (talk->wake_at <= until) {
        talk->now = talk->wake_at > talk->now ? talk->wake_at : talk->now;
        step(talk, (struct event){.kind = EVENT_TIMER});
        CHECK(talk->wake_at > talk->now);
    }
    talk->now = until;
}

void daemon_restarts(struct talk *talk)
{
    struct event timer = {.kind = EVENT_TIMER};
    struct update update;
    struct error error;
    application_store_all(talk->application);
    application_step(talk->application, &timer, talk->now, check_arena(), &update);
    struct application *restored =
        application_restore(&talk->view, talk->attempt.application, 1, update.records.items,
                            update.records.count, &error);
    CHECK(restored != NULL);
    application_destroy(talk->application);
    talk->application = restored;
    for (int s = 0; s < TALK_RMS; s++) {
        talk->calling[s] = false;
    }
    step(talk, timer);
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

struct container grant(const struct talk *talk, int subcluster, int sequence)
{
    int64_t epoch = (int64_t)subcluster * EPOCH_SPACING;
    return (struct container){
        .id = {talk->attempt, epoch << CONTAINER_SEQUENCE_BITS | sequence},
        .host = hosts[subcluster],
        .port = 8041,
        .resource = {.memory_mb = 1024, .vcores = 1},
        .priority = 1,
        .execution_type = EXECUTION_GUARANTEED,
        .token = token_named("container"),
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

void am_calls(struct talk *talk, enum method method, struct bytes argument)
{
    talk->answered = false;
    step(talk, (struct event){.kind = EVENT_AM_CALL,
                              .method = method,
                              .argument = argument,
                              .attempt = talk->attempt,
                              .stored_application = talk->stored_application,
                              .token = token_named(subcluster_ids[HOME])});
}

static void rm_takes_register(struct talk *talk, int subcluster)
{
    struct rm_call call = rm_is_called(talk, subcluster, METHOD_REGISTER);
    CHECK_BYTES(call.token.identifier, bytes_of_string(subcluster_ids[subcluster]));
    rm_returns(talk, subcluster,
               codec_encode_register_response(check_arena(), &talk->registration));
}

struct register_response am_registers(struct talk *talk)
{
    struct register_request request = {.host = "am-host", .port = 4040, .tracking_url = "ui"};
    am_calls(talk, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
    rm_takes_register(talk, HOME);
    rm_reports(talk, HOME, talk->report);
    rm_replies(talk, HOME,
               RESPONSE(.has_headroom = true, .headroom.memory_mb = 4096, .cluster_nodes = 1));
    struct register_response response;
    CHECK(codec_decode_register_response(check_arena(), am_gets_result(talk), &response));
    return response;
}

void am_allocates(struct talk *talk, struct allocate_request request)
{
    time_passes(talk, TALK_HEARTBEAT);
    request.response_id = talk->response_id;
    am_calls(talk, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

void am_finishes(struct talk *talk, enum final_status status)
{
    struct finish_request request = {status, .diagnostics = "done", .tracking_url = "history"};
    am_calls(talk, METHOD_FINISH, codec_encode_finish_request(check_arena(), &request));
}

struct bytes am_gets_result(struct talk *talk)
{
    CHECK(talk->answered);
    if (talk->answer.exception != NULL) {
        FAIL("the AM gets %s: %s", talk->answer.exception, talk->answer.message);
    }
    return talk->answer.result;
}

struct allocate_response am_hears(struct talk *talk)
{
    struct allocate_response response;
    CHECK(codec_decode_allocate_response(check_arena(), am_gets_result(talk), &response));
    talk->response_id = response.response_id;
    return response;
}

const char *am_catches(struct talk *talk, const char *exception)
{
    CHECK(talk->answered);
    CHECK_STRING(talk->answer.exception, exception);
    return talk->answer.message;
}

struct rm_call rm_is_called(struct talk *talk, int subcluster, enum method method)
{
    int64_t deadline = talk->now + LONGEST_BACK_OFF;
    while (!talk->calling[subcluster] && talk->wake_at <= deadline) {
        time_passes(talk, talk->wake_at - talk->now);
    }
    if (!talk->calling[subcluster]) {
        FAIL("%s gets no %s", subcluster_ids[subcluster], method_name(method));
    }
    CHECK_STRING(method_name(talk->calls[subcluster].method), method_name(method));
    return talk->calls[subcluster];
}

struct allocate_request rm_hears(struct talk *talk, int subcluster)
{
    struct rm_call call = rm_is_called(talk, subcluster, METHOD_ALLOCATE);
    struct allocate_request request;
    CHECK(codec_decode_allocate_request(check_arena(), call.argument, &request));
    return request;
}

static void end_call(struct talk *talk, int subcluster, struct outcome outcome)
{
    CHECK(talk->calling[subcluster]);
    talk->calling[subcluster] = false;
    talk->home_took_allocate =
        talk->calls[subcluster].method == METHOD_ALLOCATE && !outcome.exception;
    step(talk,
         (struct event){.kind = EVENT_RM_REPLY, .subcluster = subcluster, .outcome = outcome});
}

void rm_returns(struct talk *talk, int subcluster, struct bytes result)
{
    end_call(talk, subcluster, (struct outcome){.result = result});
}

void rm_throws(struct talk *talk, int subcluster, const char *exception, const char *message)
{
    end_call(talk, subcluster, (struct outcome){.exception = exception, .message = message});
}

void rm_replies(struct talk *talk, int subcluster, struct allocate_response response)
{
    bool names_tokens = response.nm_tokens.count > 0;
    for (size_t i = 0; i < response.allocated.count && !names_tokens; i++) {
        const struct container *container = &response.allocated.items[i];
        *ARRAY_PUSH(check_arena(), response.nm_tokens) =
            (struct nm_token){.host = container->host,
                              .port = container->port,
                              .token = token_named(container->host)};
    }
    response.response_id = response_id_next(rm_hears(talk, subcluster).response_id);
    rm_returns(talk, subcluster, codec_encode_allocate_response(check_arena(), &response));
}

void rm_reports(struct talk *talk, int subcluster, struct report report)
{
    rm_is_called(talk, subcluster, METHOD_REPORT);
    rm_returns(talk, subcluster, codec_encode_report(check_arena(), &report));
}

void rm_starts_unmanaged_am(struct talk *talk, int subcluster)
{
    rm_is_called(talk, subcluster, METHOD_SUBMIT);
    rm_returns(talk, subcluster, (struct bytes){0});
    struct report report = talk->report;
    report.state = YARN_ACCEPTED;
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    report.amrm_token = token_named(subcluster_ids[subcluster]);
    rm_reports(talk, subcluster, report);
    rm_takes_register(talk, subcluster);
}

void rms_have_no_news(struct talk *talk)
{
    for (int s = 0; s < TALK_RMS; s++) {
        if (talk->calling[s] && talk->calls[s].method == METHOD_ALLOCATE) {
            rm_replies(talk, s, RESPONSE(0));
        }
    }
}

struct allocate_response quiet_heartbeat(struct talk *talk, struct allocate_request request)
{
    am_allocates(talk, request);
    rms_have_no_news(talk);
    return am_hears(talk);
}

struct container am_obtains(struct talk *talk, int subcluster, int sequence)
{
    struct container container = grant(talk, subcluster, sequence);
    const char *host = hosts[subcluster];
    const char *rack = racks[subcluster];
    am_allocates(talk, REQUEST(.asks = ASKS(row(host, 1), row(rack, 1), row("*", 1))));
    rm_replies(talk, subcluster, RESPONSE(.allocated = LIST(struct container, container)));
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).allocated.count, 1);
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row(host, 0), row(rack, 0), row("*", 0))));
    return container;
}
