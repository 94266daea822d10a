#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/sim/model/rm.h"
#include "tests/unit/check.h"

/* An RM with hosts a and b in /one and c in /two, of 4 GB each, and one registered AM. */
struct bench {
    struct rm *rm;
    struct application_id id;
    struct rm_caller caller;
    int32_t response_id;
    int64_t now;
};

static struct outcome call(struct bench *bench, enum method method, struct bytes argument)
{
    return rm_call(bench->rm, &bench->caller, method, argument, bench->now, check_arena());
}

static void tick(struct bench *bench, int times)
{
    for (int i = 0; i < times; i++) {
        rm_tick(bench->rm, ++bench->now);
    }
}

static struct outcome try_register(struct bench *bench)
{
    return call(bench, METHOD_REGISTER,
                codec_encode_register_request(check_arena(), &(struct register_request){0}));
}

static struct register_response enrol(struct bench *bench)
{
    bench->caller.token = rm_am_token(bench->rm, bench->id, check_arena());
    struct outcome outcome = try_register(bench);
    struct register_response response;
    CHECK_STRING(outcome.message, NULL);
    CHECK(codec_decode_register_response(check_arena(), outcome.result, &response));
    bench->response_id = 0;
    return response;
}

static struct bench submitted_under(struct rm_config config, struct submission submission)
{
    config.epoch = 7;
    config.max_finished = 1;
    struct bench bench = {.rm = rm_create(&config), .caller.user = "alice"};
    struct rm_node_spec nodes[] = {
        {"a", .rack = "/one"}, {"b", .rack = "/one"}, {"c", "/two", .customs = {{{RM_GPU, 2}}}}};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        nodes[i].memory_mb = 4096;
        nodes[i].vcores = 4;
        rm_add_node(bench.rm, &nodes[i]);
    }
    bench.id = submission.id = rm_new_application(bench.rm);
    rm_submit(bench.rm, &submission, "alice", 0);
    tick(&bench, 1);
    return bench;
}

static struct bench submitted(struct submission submission)
{
    return submitted_under(rm_default_config(), submission);
}

static struct bench running(bool unmanaged)
{
    struct bench bench =
        submitted((struct submission){.unmanaged = unmanaged, .keep_containers = true});
    enrol(&bench);
    return bench;
}

static void add_row(struct allocate_request *request, const char *name, int32_t count, bool relax,
                    int64_t memory_mb)
{
    struct resource *size = arena_alloc(check_arena(), 1, sizeof(*size));
    *size = (struct resource){.memory_mb = memory_mb, .vcores = 1};
    *ARRAY_PUSH(check_arena(), request->asks) = (struct ask){
        .execution_type = EXECUTION_GUARANTEED,
        .resource_name = name,
        .capability = size,
        .containers = count,
        .relax_locality = relax,
    };
}

static struct outcome try_allocate(struct bench *bench, struct allocate_request request)
{
    request.response_id = bench->response_id;
    return call(bench, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

static struct allocate_response allocate(struct bench *bench, struct allocate_request request)
{
    struct outcome outcome = try_allocate(bench, request);
    struct allocate_response response;
    CHECK_STRING(outcome.message, NULL);
    CHECK(codec_decode_allocate_response(check_arena(), outcome.result, &response));
    bench->response_id = response.response_id;
    return response;
}

static struct allocate_response heartbeat(struct bench *bench)
{
    return allocate(bench, (struct allocate_request){0});
}

static struct allocate_response ask_and_wait(struct bench *bench, struct allocate_request request)
{
    allocate(bench, request);
    tick(bench, 10);
    return heartbeat(bench);
}

static struct allocate_response obtain(struct bench *bench, int32_t count)
{
    struct allocate_request request = {0};
    add_row(&request, "*", count, true, 1024);
    struct allocate_response response = ask_and_wait(bench, request);
    CHECK_INT(response.allocated.count, count);
    return response;
}

static struct report report_of(struct bench *bench)
{
    struct application_request request = {.id = bench->id};
    struct outcome outcome =
        call(bench, METHOD_REPORT, codec_encode_application_request(check_arena(), &request));
    struct report report;
    CHECK(codec_decode_report(check_arena(), outcome.result, &report));
    return report;
}

static struct bench with_gpus(void)
{
    struct rm_config config = rm_default_config();
    config.dominant = true;
    config.maximum_customs = (struct rm_customs){{{RM_GPU, 2}}};
    struct bench bench = submitted_under(config, (struct submission){.unmanaged = true});
    CHECK(!enrol(&bench).ignores_cores);
    return bench;
}

static struct allocate_request five_of(int32_t vcores, int32_t gpus)
{
    struct resource *size = arena_alloc(check_arena(), 1, sizeof(*size));
    *size = (struct resource){.memory_mb = 1024, .vcores = vcores};
    *ARRAY_PUSH(check_arena(), size->custom) = (struct custom_resource){RM_GPU, "", gpus};
    struct allocate_request request = {0};
    add_row(&request, "*", 5, true, 1024);
    request.asks.items[0].capability = size;
    return request;
}

TEST(the_default_calculator_schedules_and_reports_memory_alone)
{
    struct bench bench = submitted((struct submission){.unmanaged = true});
    CHECK(enrol(&bench).ignores_cores);
    struct allocate_response response = ask_and_wait(&bench, five_of(3, 1));
    CHECK_INT(response.allocated.count, 5);
    CHECK_STRING(resource_text(check_arena(), &response.headroom), "<memory:7168, vCores:1>");
    rm_destroy(bench.rm);
}

TEST(the_dominant_calculator_schedules_by_cores)
{
    struct bench bench = with_gpus();
    struct allocate_response response = ask_and_wait(&bench, five_of(3, 0));
    CHECK_INT(response.allocated.count, 3);
    CHECK_INT(response.headroom.vcores, 3);
    rm_destroy(bench.rm);
}

TEST(only_free_gpus_are_granted_and_a_listing_shows_their_use)
{
    struct bench bench = with_gpus();
    CHECK(try_allocate(&bench, five_of(1, 3)).exception != NULL);
    CHECK(rm_fill(bench.rm, NULL, RM_GPU, 1));
    struct allocate_response response = ask_and_wait(&bench, five_of(1, 1));
    CHECK_INT(response.allocated.count, 1);
    CHECK_STRING(response.allocated.items[0].host, "c");

    struct node_listing listing;
    CHECK(codec_decode_node_listing(
        check_arena(), call(&bench, METHOD_NODES, (struct bytes){0}).result, &listing));
    CHECK_STRING(resource_text(check_arena(), &listing.nodes.items[2].used),
                 "<memory:1024, vCores:1, yarn.io/gpu:2>");
    CHECK_STRING(resource_text(check_arena(), &listing.nodes.items[2].capability),
                 "<memory:4096, vCores:4, yarn.io/gpu:2>");
    rm_destroy(bench.rm);
}

TEST(a_grant_is_rounded_up_and_carries_the_epoch)
{
    struct bench bench = running(true);
    struct allocate_request request = {0};
    add_row(&request, "*", 1, true, 1025);
    struct allocate_response response = ask_and_wait(&bench, request);
    CHECK_INT(response.allocated.count, 1);
    CHECK_INT(response.allocated.items[0].resource.memory_mb, 2048);
    CHECK_INT(container_id_epoch(response.allocated.items[0].id), 7);
    rm_destroy(bench.rm);
}

TEST(a_strict_host_ask_waits_for_its_host)
{
    struct bench bench = running(true);
    struct allocate_request request = {0};
    add_row(&request, "b", 1, true, 1024);
    add_row(&request, "/one", 1, false, 1024);
    add_row(&request, "*", 1, false, 1024);
    rm_fill(bench.rm, "b", RM_MEMORY, 0);
    CHECK_INT(ask_and_wait(&bench, request).allocated.count, 0);

    rm_unfill(bench.rm, "b");
    tick(&bench, 1);
    CHECK_STRING(heartbeat(&bench).allocated.items[0].host, "b");
    rm_destroy(bench.rm);
}

TEST(a_relaxed_ask_takes_its_rack_after_a_delay_and_lowers_only_broader_rows)
{
    struct bench bench = running(true);
    struct allocate_request request = {0};
    add_row(&request, "b", 3, true, 1024);
    add_row(&request, "/one", 3, true, 1024);
    add_row(&request, "*", 3, true, 1024);
    rm_fill(bench.rm, "b", RM_MEMORY, 0);
    rm_fill(bench.rm, "c", RM_MEMORY, 0);
    allocate(&bench, request);
    tick(&bench, 2);
    CHECK_INT(rm_status(bench.rm, bench.id).granted, 0);

    while (rm_status(bench.rm, bench.id).granted == 0 && bench.now < 10) {
        tick(&bench, 1);
    }
    CHECK_INT(rm_row_count(bench.rm, bench.id, 0, 0, "b"), 3);
    CHECK_INT(rm_row_count(bench.rm, bench.id, 0, 0, "*"), 2);
    rm_destroy(bench.rm);
}

TEST(a_blacklisted_rack_grants_nothing_and_an_nm_token_comes_once)
{
    struct bench bench = running(true);
    struct allocate_request request = {0};
    *ARRAY_PUSH(check_arena(), request.blacklist_additions) = "/one";
    allocate(&bench, request);
    struct allocate_response first = obtain(&bench, 2);
    CHECK_INT(first.nm_tokens.count, 1);
    CHECK_STRING(first.nm_tokens.items[0].host, "c");
    CHECK_INT(obtain(&bench, 1).nm_tokens.count, 0);
    rm_destroy(bench.rm);
}

TEST(one_oversized_row_refuses_the_releases_of_its_call)
{
    struct bench bench = running(true);
    struct allocate_request request = {0};
    struct container_id held = obtain(&bench, 1).allocated.items[0].id;
    *ARRAY_PUSH(check_arena(), request.releases) = held;
    add_row(&request, "*", 0, true, 8193);
    CHECK_STRING(try_allocate(&bench, request).exception, EXCEPTION_INVALID_RESOURCE);
    CHECK_INT(rm_status(bench.rm, bench.id).containers, 1);

    request.asks.count = 0;
    allocate(&bench, request);
    CHECK_INT(heartbeat(&bench).completed.items[0].exit_status, EXIT_STATUS_ABORTED);
    CHECK_INT(heartbeat(&bench).completed.count, 0);
    rm_destroy(bench.rm);
}

TEST(headroom_is_zero_until_the_rm_has_tried_to_place_something)
{
    struct bench bench = running(true);
    CHECK_INT(heartbeat(&bench).headroom.memory_mb, 0);
    CHECK_INT(obtain(&bench, 1).headroom.memory_mb, 11 * 1024);
    rm_destroy(bench.rm);
}

TEST(the_last_response_is_replayed_and_an_older_one_refused)
{
    struct bench bench = running(true);
    obtain(&bench, 2);
    bench.response_id--;
    CHECK_INT(heartbeat(&bench).allocated.count, 2);
    bench.response_id = 0;
    CHECK_CONTAINS(try_allocate(&bench, (struct allocate_request){0}).message,
                   RESPONSE_ID_MARKER "2");
    rm_destroy(bench.rm);
}

TEST(a_container_grows_only_when_its_node_has_room)
{
    struct bench bench = running(true);
    struct container_update update = {.id = obtain(&bench, 1).allocated.items[0].id,
                                      .capability = {.memory_mb = 2048, .vcores = 1}};
    struct allocate_request request = {.updates = {&update, 1, 1}};
    rm_fill(bench.rm, NULL, RM_MEMORY, 0);
    CHECK_INT(ask_and_wait(&bench, request).updated_containers.count, 0);

    rm_unfill(bench.rm, NULL);
    tick(&bench, 1);
    CHECK_INT(heartbeat(&bench).updated_containers.items[0].container.resource.memory_mb, 2048);
    CHECK_STRING(allocate(&bench, request).update_errors.items[0].reason,
                 "INCORRECT_CONTAINER_VERSION_ERROR");
    rm_destroy(bench.rm);
}

TEST(an_unmanaged_token_is_shown_only_to_the_owner_and_only_before_register)
{
    struct bench bench = submitted((struct submission){.unmanaged = true});
    bench.caller.user = "bob";
    CHECK_INT(report_of(&bench).amrm_token.identifier.size, 0);
    bench.caller.user = "alice";
    CHECK(report_of(&bench).amrm_token.identifier.size > 0);
    enrol(&bench);
    CHECK_INT(report_of(&bench).amrm_token.identifier.size, 0);
    rm_destroy(bench.rm);
}

TEST(only_an_unmanaged_am_may_register_again)
{
    struct bench unmanaged = running(true);
    obtain(&unmanaged, 2);
    CHECK_INT(enrol(&unmanaged).previous_containers.count, 2);
    rm_destroy(unmanaged.rm);

    struct bench managed = running(false);
    CHECK_CONTAINS(try_register(&managed).message, ALREADY_REGISTERED_MARKER);
    rm_destroy(managed.rm);
}

TEST(a_new_attempt_keeps_launched_containers_and_the_last_one_fails_the_application)
{
    struct bench bench = running(false);
    rm_launch_container(bench.rm, obtain(&bench, 2).allocated.items[0].id);
    rm_fail_attempt(bench.rm, bench.id, bench.now);
    CHECK_STRING(try_register(&bench).exception, EXCEPTION_INVALID_TOKEN);
    CHECK_INT(enrol(&bench).previous_containers.count, 1);

    rm_tick(bench.rm, bench.now + rm_default_config().am_expiry);
    CHECK_INT(report_of(&bench).state, YARN_FAILED);
    CHECK_INT(rm_totals(bench.rm).available_mb, 12 * 1024);
    rm_destroy(bench.rm);
}

TEST(an_old_token_is_replaced_and_then_stops_working)
{
    struct bench bench = running(true);
    rm_roll_key(bench.rm, bench.now);
    struct token rolled = heartbeat(&bench).amrm_token;
    rm_activate_key(bench.rm);
    CHECK_STRING(try_register(&bench).exception, EXCEPTION_INVALID_TOKEN);
    bench.caller.token = rolled;
    CHECK_INT(heartbeat(&bench).amrm_token.identifier.size, 0);
    rm_destroy(bench.rm);
}

TEST(a_restart_keeps_launched_containers_and_repeats_the_last_completions)
{
    struct bench bench = running(true);
    container_array held = obtain(&bench, 3).allocated;
    rm_launch_container(bench.rm, held.items[0].id);
    rm_complete_container(bench.rm, held.items[1].id, 0, bench.now);
    CHECK_INT(heartbeat(&bench).completed.count, 1);

    rm_restart(bench.rm, true, bench.now);
    CHECK_STRING(try_allocate(&bench, (struct allocate_request){0}).exception,
                 EXCEPTION_NOT_REGISTERED);
    CHECK_INT(enrol(&bench).previous_containers.count, 1);
    CHECK_INT(heartbeat(&bench).completed.count, 1);
    CHECK_INT(container_id_epoch(obtain(&bench, 1).allocated.items[0].id), 8);

    rm_restart(bench.rm, false, bench.now);
    CHECK(!rm_status(bench.rm, bench.id).known);
    rm_destroy(bench.rm);
}

TEST(a_preempted_container_is_warned_of_once_and_then_ends)
{
    struct bench bench = running(false);
    struct container_id id = obtain(&bench, 1).allocated.items[0].id;

    CHECK(rm_warn_of_preemption(bench.rm, id));
    CHECK_INT(heartbeat(&bench).preemption.negotiable.count, 1);
    CHECK_INT(heartbeat(&bench).preemption.negotiable.count, 0);
    CHECK(rm_preempt(bench.rm, id));

    struct allocate_response response = heartbeat(&bench);
    CHECK_INT(response.completed.count, 1);
    CHECK_INT(response.completed.items[0].exit_status, EXIT_STATUS_PREEMPTED);
    rm_destroy(bench.rm);
}

TEST(a_lost_node_is_reported_with_its_containers)
{
    struct bench bench = running(true);
    rm_lose_node(bench.rm, obtain(&bench, 1).allocated.items[0].host, bench.now);
    struct allocate_response response = heartbeat(&bench);
    CHECK_INT(response.completed.count, 1);
    CHECK_INT(response.updated_nodes.items[0].state, NODE_LOST);
    CHECK_INT(response.cluster_nodes, 2);
    rm_destroy(bench.rm);
}

TEST(ended_applications_are_forgotten_past_the_cap)
{
    struct bench bench = running(true);
    struct submission later = {.id = rm_new_application(bench.rm)};
    rm_submit(bench.rm, &later, "alice", bench.now);
    rm_kill(bench.rm, bench.id);
    rm_kill(bench.rm, later.id);
    tick(&bench, 1);
    CHECK(!rm_status(bench.rm, bench.id).known);
    CHECK_INT(rm_status(bench.rm, later.id).state, YARN_KILLED);
    rm_destroy(bench.rm);
}
