/* How room is counted, and where asks go when a sub-cluster is known to lack it. */
#include "tests/unit/pools.h"

TEST(a_subcluster_that_has_shown_no_room_gets_no_share_until_it_shows_some)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    rms_show_headroom(fixture, pools);
    pools[EAST] = (struct pool){0};
    rms_show_headroom(fixture, pools);

    CHECK_INT(heartbeats(fixture, pools, 2, any(70)), 70);
    CHECK_INT(pools[EAST].most_pending, 0);

    heartbeats(fixture, pools, 3, REQUEST(0));
    pools[EAST] = roomy_pool;
    CHECK_INT(heartbeats(fixture, pools, 2, any(10)), 10);
    CHECK_INT(pools[EAST].granted, 3);
    fixture_end(fixture);
}

TEST(what_a_subcluster_has_no_room_for_moves_before_the_next_heartbeat)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    rms_show_headroom(fixture, pools);
    pools[EAST] = (struct pool){.room = 5};

    CHECK_INT(heartbeats(fixture, pools, 2, any(100)), 100);

    CHECK_INT(pools[EAST].granted, 5);
    fixture_end(fixture);
}

TEST(room_is_counted_in_cores_too)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, {.headroom = PLENTY, .cores = 3}, roomy_pool};
    struct ask wide = row("*", 10);
    wide.capability = &(struct resource){.memory_mb = 1024, .vcores = 4};
    rms_show_headroom(fixture, pools);

    CHECK_INT(heartbeats(fixture, pools, 2, REQUEST(.asks = ASKS(wide))), 10);

    CHECK_INT(pools[EAST].most_pending, 0);
    fixture_end(fixture);
}

TEST(a_headroom_of_one_smallest_container_does_not_count_as_full)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, {.headroom = 1}, {.headroom = 3}};
    rms_show_headroom(fixture, pools);

    heartbeats(fixture, pools, 1, REQUEST(.asks = ASKS(sized_row("*", 8, 4096))));

    CHECK_INT(pools[EAST].most_pending, 3);
    CHECK_INT(pools[WEST].most_pending, 0);
    fixture_end(fixture);
}

TEST(a_wholly_blacklisted_subcluster_gets_no_share)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    struct allocate_request request = any(10);
    *ARRAY_PUSH(check_arena(), request.blacklist_additions) = "h1";
    *ARRAY_PUSH(check_arena(), request.blacklist_additions) = "e";
    *ARRAY_PUSH(check_arena(), request.blacklist_additions) = "w";
    rms_show_headroom(fixture, pools);

    CHECK_INT(heartbeats(fixture, pools, 2, request), 10);

    CHECK_INT(pools[EAST].most_pending, 0);
    CHECK(pools[WEST].granted > 0);
    fixture_end(fixture);
}

TEST(fill_asks_an_idle_first_subcluster_for_its_headroom_before_it_splits)
{
    struct policy fill = {.kind = POLICY_FILL, .ranks = {[EAST] = 1, [WEST] = 2}};
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    queues_destroy(fixture->queues);
    fixture->view.queues = fixture->queues = queues_create();
    CHECK(queues_add(fixture->queues, "*", &fill, &(struct error){0}));
    fixture->view.generation++;
    struct pool pools[FIXTURE_RMS] = {roomy_pool, {.headroom = 2}, roomy_pool};
    heartbeats(fixture, pools, 5, REQUEST(0));
    pools[EAST] = roomy_pool;

    CHECK_INT(heartbeats(fixture, pools, 2, any(10)), 10);

    CHECK_INT(pools[EAST].granted, 10);
    fixture_end(fixture);
}

static struct resource with_gpus(int64_t memory_mb, int64_t gpus)
{
    struct resource resource = {.memory_mb = memory_mb, .vcores = (int32_t)(memory_mb / 1024)};
    *ARRAY_PUSH(check_arena(), resource.custom) = (struct custom_resource){"yarn.io/gpu", "", gpus};
    return resource;
}

/* Two nodes of 64 GiB. The second has no memory left, so its free GPUs are of no use. */
static void rm_lists_free_gpus(struct inventory *inventory, int subcluster, int64_t gpus)
{
    struct node_report free = {.host = arena_format(check_arena(), "free%d", subcluster),
                               .rack = "/r",
                               .state = NODE_RUNNING,
                               .capability = with_gpus(65536, 16),
                               .used = with_gpus(0, 16 - gpus)};
    struct node_report busy = free;
    busy.host = arena_format(check_arena(), "busy%d", subcluster);
    busy.used = with_gpus(65536, 0);
    inventory_put(inventory, subcluster, (node_report_array)LIST(struct node_report, free, busy));
}

TEST(a_gpu_ask_waits_for_the_listings_and_goes_where_gpus_are_free)
{
    struct policy policy = fixture_policy();
    policy.start_at_register = true;
    struct fixture *fixture = fixture_begin(policy);
    fixture->registration.maximum = with_gpus(FIXTURE_MAXIMUM_MB, 8);
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    am_registers(fixture);
    rm_starts_unmanaged_am(fixture, EAST);
    rm_starts_unmanaged_am(fixture, WEST);
    rms_reply_empty(fixture);
    struct inventory *inventory = inventory_create(&fixture->view.hash_key);
    fixture->view.inventory = inventory;
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    struct resource size = with_gpus(1024, 1);
    struct ask ask = row("*", 16);
    ask.capability = &size;

    heartbeats(fixture, pools, 1, REQUEST(.asks = ASKS(ask)));
    CHECK_INT(fixture->urgent, fixture->view.members);
    rm_lists_free_gpus(inventory, HOME, 0);
    rm_lists_free_gpus(inventory, EAST, 2);
    rm_lists_free_gpus(inventory, WEST, 15);
    time_passes(fixture, FIXTURE_BUDGET);
    pools_serve(fixture, pools);

    CHECK_INT(pools[HOME].granted, 0);
    CHECK_INT(pools[EAST].granted, 2);
    CHECK_INT(pools[WEST].granted, 14);
    fixture_end(fixture);
    inventory_destroy(inventory);
}

TEST(the_share_of_a_full_home_goes_by_weight_to_rms_that_have_yet_to_show_headroom)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool};
    rms_show_headroom(fixture, pools);
    pools[HOME] = (struct pool){0};

    heartbeats(fixture, pools, 1, any(100));

    CHECK_INT(pools[HOME].pending, 0);
    CHECK_INT(pools[EAST].pending, 60);
    CHECK_INT(pools[WEST].pending, 40);
    fixture_end(fixture);
}

TEST(an_old_headroom_of_zero_is_tested_and_keeps_nobody_waiting)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    rms_show_headroom(fixture, pools);
    pools[EAST] = (struct pool){0};
    heartbeats(fixture, pools, 20 * PATIENCE_BEATS, REQUEST(0));

    CHECK_INT(heartbeats(fixture, pools, 2, any(70)), 70);

    CHECK_INT(pools[EAST].most_pending, 1);
    fixture_end(fixture);
}

TEST(a_subcluster_that_only_seems_wholly_blacklisted_serves_an_ask_that_waits)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {[EAST] = roomy_pool};
    struct allocate_request request = any(30);
    *ARRAY_PUSH(check_arena(), request.blacklist_additions) = "e";
    topology_put_host(fixture->topology, "gone", "/r1", EAST);
    *ARRAY_PUSH(check_arena(), request.blacklist_additions) = "gone";
    rms_show_headroom(fixture, pools);

    CHECK_INT(heartbeats(fixture, pools, 3 * PATIENCE_BEATS, request), 30);
    fixture_end(fixture);
}

TEST(a_share_leaves_a_subcluster_that_fills_up_however_long_a_stall_may_take)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    fixture->view.timing.rebalance_after = (int64_t)TEN_MINUTES * FIXTURE_HEARTBEAT;
    struct pool roomy = {.room = PLENTY, .headroom = PLENTY};
    struct pool pools[FIXTURE_RMS] = {[HOME] = roomy, [EAST] = {.headroom = 9}, [WEST] = roomy};
    CHECK_INT(heartbeats(fixture, pools, 2, any(10)), 7);

    pools[EAST].headroom = 0;

    CHECK_INT(heartbeats(fixture, pools, 3, REQUEST(0)), 3);
    fixture_end(fixture);
}

TEST(a_share_leaves_a_secondary_that_other_queues_have_filled_after_one_heartbeat)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {roomy_pool, {0}, roomy_pool};
    heartbeats(fixture, pools, 2, REQUEST(0));
    fixture->answers_all_calls = true;
    CHECK_INT(heartbeats(fixture, pools, 2, any(10)), 7);

    for (int64_t available_mb = 65536; available_mb >= 0; available_mb -= 65536) {
        rm_is_called(fixture, EAST, METHOD_QUEUE_INFO);
        struct queue_info info = {.name = "q", .available_mb = available_mb};
        rm_returns(fixture, EAST, codec_encode_queue_info(check_arena(), &info));
    }

    time_passes(fixture, FIXTURE_HEARTBEAT / 2);
    pools_serve(fixture, pools);
    CHECK_INT(pools[EAST].pending, 0);
    CHECK_INT(pools[HOME].granted + pools[WEST].granted, 10);
    fixture_end(fixture);
}
