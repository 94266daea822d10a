/* Where asks go when sub-clusters are full, and how often their RMs are called. */
#include "tests/unit/fixture.h"

enum { PATIENCE_BEATS = 3, PLENTY = 1000, TEN_MINUTES = 600 };

/* An RM that serves one key. Its headroom need not be true. */
struct pool {
    int32_t room;
    int32_t headroom;
    int32_t pending;
    int32_t granted;
    int32_t changes; /* how often it was told a new count */
    int32_t cores;   /* in its headroom, if not as many as `headroom` */
    int32_t calls;
    int32_t most_pending;
};

static struct fixture *fixture_begin_rebalancing(void)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    fixture->view.generation++;
    return fixture;
}

static void pool_serves(struct fixture *fixture, int subcluster, struct pool *pool)
{
    int32_t count = count_of(rm_hears(fixture, subcluster), "*");
    if (count != NO_ROW) {
        pool->changes += count != pool->pending;
        pool->pending = count;
        pool->most_pending = count > pool->most_pending ? count : pool->most_pending;
    }
    pool->calls++;
    struct allocate_response response = {
        .has_headroom = true,
        .headroom = {(int64_t)pool->headroom * 1024, pool->cores ? pool->cores : pool->headroom}};
    for (; pool->pending > 0 && pool->room > 0; pool->pending--, pool->room--) {
        *ARRAY_PUSH(check_arena(), response.allocated) =
            grant(fixture, subcluster, ++pool->granted);
    }
    response.cluster_nodes = 2;
    rm_replies(fixture, subcluster, response);
}

static void pools_serve(struct fixture *fixture, struct pool *pools)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
            pool_serves(fixture, s, &pools[s]);
        }
    }
}

/* The first heartbeat carries the request. Returns how many containers the AM receives. */
static size_t heartbeats(struct fixture *fixture, struct pool *pools, int count,
                         struct allocate_request request)
{
    enum { ROUNDS_OF_CALLS = 3 };
    size_t received = 0;
    for (int beat = 0; beat < count; beat++) {
        am_allocates(fixture, beat == 0 ? request : REQUEST(0));
        for (int round = 0; round < ROUNDS_OF_CALLS; round++) {
            pools_serve(fixture, pools);
            time_passes(fixture, 1);
        }
        received += am_hears(fixture).allocated.count;
    }
    return received;
}

static struct allocate_request any(int32_t containers)
{
    struct allocate_request request = {0};
    *ARRAY_PUSH(check_arena(), request.asks) = row("*", containers);
    return request;
}

/* Long enough for every RM to be called. */
static void rms_show_headroom(struct fixture *fixture, struct pool *pools)
{
    heartbeats(fixture, pools, 16, REQUEST(0));
}

static int32_t pending_in(const struct pool *pools)
{
    return pools[HOME].pending + pools[EAST].pending + pools[WEST].pending;
}

TEST(a_host_share_waits_twice_as_long_as_a_plain_one_and_then_moves)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool roomy = {.room = PLENTY, .headroom = PLENTY};
    struct pool pools[FIXTURE_RMS] = {[HOME] = roomy, [WEST] = roomy};
    struct allocate_request near = {.asks = ASKS(row("h1", 4), row("/r1", 4), row("*", 4))};

    CHECK_INT(heartbeats(fixture, pools, 2 * PATIENCE_BEATS, near), 0);
    CHECK_INT(pools[EAST].pending, 4);

    CHECK_INT(heartbeats(fixture, pools, PATIENCE_BEATS + 1, REQUEST(0)), 4);
    CHECK_INT(pools[EAST].pending, 0);
    fixture_end(fixture);
}

TEST(high_headroom_without_grants_neither_holds_nor_draws_a_share)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {
        [EAST] = {.headroom = PLENTY}, [WEST] = {.room = PLENTY, .headroom = 20}};

    CHECK_INT(heartbeats(fixture, pools, 4 * PATIENCE_BEATS, REQUEST(.asks = ASKS(row("*", 20)))),
              20);

    CHECK_INT(pools[HOME].pending + pools[EAST].pending, 0);
    CHECK_INT(pools[WEST].granted, 20);
    fixture_end(fixture);
}

TEST(an_rm_that_grants_despite_zero_headroom_draws_the_stalled_shares)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {[WEST] = {.room = PLENTY}};

    CHECK_INT(heartbeats(fixture, pools, 5 * PATIENCE_BEATS, REQUEST(.asks = ASKS(row("*", 100)))),
              100);

    CHECK_INT(pools[WEST].granted, 100);
    fixture_end(fixture);
}

TEST(asks_rest_but_for_rare_probes_while_every_subcluster_is_full)
{
    const int32_t counts[] = {1, 2, 30};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        struct fixture *fixture = fixture_begin_rebalancing();
        int32_t count = counts[i / 2];
        struct pool pools[FIXTURE_RMS] = {[EAST] = {.headroom = i % 2 ? PLENTY : 0}};
        heartbeats(fixture, pools, 10 * PATIENCE_BEATS, REQUEST(.asks = ASKS(row("*", count))));
        int32_t changes = pools[HOME].changes + pools[EAST].changes + pools[WEST].changes;

        heartbeats(fixture, pools, TEN_MINUTES, REQUEST(0));

        /* An RM that holds no share is tried every two minutes, which changes a few counts. */
        changes = pools[HOME].changes + pools[EAST].changes + pools[WEST].changes - changes;
        if (changes > (count < FIXTURE_RMS ? 60 : 0)) {
            FAIL("an ask for %d changed %d times, in case %zu", count, changes, i);
        }
        CHECK(pending_in(pools) > count && pending_in(pools) <= 3 * count);
        for (int s = 0; s < FIXTURE_RMS; s++) {
            CHECK(pools[s].most_pending <= count);
        }
        fixture_end(fixture);
    }
}

TEST(a_lone_ask_finds_room_that_appears_at_any_rm_of_a_full_federation)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        struct fixture *fixture = fixture_begin_rebalancing();
        struct pool pools[FIXTURE_RMS] = {0};
        heartbeats(fixture, pools, TEN_MINUTES, REQUEST(.asks = ASKS(row("*", 1))));

        pools[s].room = pools[s].headroom = 1;

        CHECK_INT(heartbeats(fixture, pools, 3 * PATIENCE_BEATS, REQUEST(0)), 1);
        fixture_end(fixture);
    }
}

TEST(with_rebalancing_off_a_share_waits_at_a_full_rm)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct pool pools[FIXTURE_RMS] = {[WEST] = {.room = PLENTY, .headroom = PLENTY}};

    CHECK_INT(heartbeats(fixture, pools, TEN_MINUTES, REQUEST(.asks = ASKS(row("*", 10)))), 2);

    CHECK_INT(pools[HOME].pending, 5);
    CHECK_INT(pools[EAST].pending, 3);
    fixture_end(fixture);
}

static const struct pool roomy_pool = {.room = PLENTY, .headroom = PLENTY};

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

static int beats_for_ten(struct fixture *fixture, struct pool *pools)
{
    int beats = 1;
    for (size_t got = heartbeats(fixture, pools, 1, any(10)); got < 10 && beats < 20; beats++) {
        got += heartbeats(fixture, pools, 1, REQUEST(0));
    }
    return beats;
}

TEST(a_stall_spares_the_next_application_its_wait_until_it_is_old)
{
    struct fixture *first = fixture_begin_rebalancing();
    struct fixture *second = fixture_begin_rebalancing();
    second->view.shortages = first->view.shortages;
    struct pool fragmented = {.headroom = PLENTY};
    struct pool pools[FIXTURE_RMS] = {roomy_pool, fragmented, roomy_pool};
    struct pool others[FIXTURE_RMS] = {roomy_pool, fragmented, roomy_pool};

    CHECK(beats_for_ten(first, pools) > PATIENCE_BEATS);
    CHECK_INT(beats_for_ten(second, others), 1);
    CHECK_INT(others[EAST].most_pending, 0);

    others[EAST] = roomy_pool;
    heartbeats(second, others, 12 * PATIENCE_BEATS, REQUEST(0));
    CHECK_INT(beats_for_ten(second, others), 1);
    CHECK_INT(others[EAST].granted, 3);
    fixture_end(first);
    fixture_end(second);
}

TEST(a_waiting_key_is_met_at_once_wherever_room_appears)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        struct fixture *fixture = fixture_begin_rebalancing();
        struct pool pools[FIXTURE_RMS] = {0};
        heartbeats(fixture, pools, 3 * PATIENCE_BEATS, any(6));

        pools[s].room = 5;

        CHECK_INT(heartbeats(fixture, pools, 1, REQUEST(0)), 5);
        pools[HOME].room = pools[EAST].room = pools[WEST].room = PLENTY;
        CHECK_INT(heartbeats(fixture, pools, PATIENCE_BEATS, REQUEST(0)), 1);
        CHECK_INT(pending_in(pools), 0);
        fixture_end(fixture);
    }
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

TEST(a_secondary_without_asks_is_called_rarely_and_one_with_containers_in_time_for_a_warning)
{
    enum { HALF_THE_TIME_TO_A_KILL_MS = 7500, MINUTE = 60 };
    struct fixture *fixture = fixture_begin_rebalancing();
    am_obtains(fixture, EAST, 1);
    struct pool pools[FIXTURE_RMS] = {0};
    heartbeats(fixture, pools, MINUTE, REQUEST(0));
    pools[HOME].calls = pools[EAST].calls = pools[WEST].calls = 0;

    int64_t called_at = fixture->now;
    for (int beat = 0; beat < MINUTE; beat++) {
        int32_t before = pools[EAST].calls;
        heartbeats(fixture, pools, 1, REQUEST(0));
        CHECK(fixture->now - called_at <= HALF_THE_TIME_TO_A_KILL_MS);
        called_at = pools[EAST].calls > before ? fixture->now : called_at;
    }

    CHECK_INT(pools[HOME].calls, MINUTE);
    CHECK(pools[EAST].calls <= MINUTE / 6);
    CHECK(pools[WEST].calls >= MINUTE / 15 && pools[WEST].calls <= MINUTE / 10);
    fixture_end(fixture);
}

TEST(a_completion_anywhere_makes_every_rm_with_containers_due)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct completion ended = {.id = am_obtains(fixture, HOME, 1).id};
    am_obtains(fixture, EAST, 1);
    struct pool pools[FIXTURE_RMS] = {0};
    heartbeats(fixture, pools, 60, REQUEST(0));
    heartbeat_reaches(fixture, EAST);
    rm_replies(fixture, HOME, RESPONSE(.completed = LIST(struct completion, ended)));
    rms_reply_empty(fixture);
    am_hears(fixture);

    am_allocates(fixture, REQUEST(0));

    CHECK(fixture->calling[EAST]);
    fixture_end(fixture);
}

TEST(no_secondary_goes_uncalled_for_more_than_a_third_of_the_am_expiry)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    fixture->view.timing.am_expiry = 9000;
    struct pool pools[FIXTURE_RMS] = {0};

    heartbeats(fixture, pools, 30, REQUEST(0));

    CHECK(pools[WEST].calls >= 10);
    fixture_end(fixture);
}

TEST(an_am_in_a_tight_loop_does_not_set_the_rate_of_the_secondaries)
{
    enum { CALLS = 1000 };
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct pool pools[FIXTURE_RMS] = {0};
    heartbeats(fixture, pools, 1, any(10));

    for (int call = 0; call < CALLS; call++) {
        time_passes(fixture, 1);
        struct allocate_request request = {.response_id = fixture->response_id};
        am_calls(fixture, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
        pools_serve(fixture, pools);
        am_hears(fixture);
    }

    CHECK_INT(pools[HOME].calls, 1 + CALLS);
    CHECK(pools[EAST].calls >= 10 && pools[EAST].calls <= 12);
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

static struct fixture *fixture_begin_small_jobs(int32_t containers)
{
    struct policy policy = fixture_policy();
    policy.small_job_containers = containers;
    struct fixture *fixture = fixture_begin_joined(policy);
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    return fixture;
}

static int subclusters_used(const struct pool *pools)
{
    return (pools[HOME].granted > 0) + (pools[EAST].granted > 0) + (pools[WEST].granted > 0);
}

TEST(a_small_job_stays_in_one_subcluster_until_it_grows)
{
    struct fixture *fixture = fixture_begin_small_jobs(20);
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};

    CHECK_INT(heartbeats(fixture, pools, 2, any(12)), 12);
    CHECK_INT(heartbeats(fixture, pools, 2, any(8)), 8);
    CHECK_INT(subclusters_used(pools), 1);

    CHECK_INT(heartbeats(fixture, pools, 2, any(80)), 80);
    CHECK_INT(subclusters_used(pools), 3);
    fixture_end(fixture);
}

TEST(a_small_job_takes_one_more_subcluster_when_its_own_is_full)
{
    struct fixture *fixture = fixture_begin_small_jobs(20);
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    heartbeats(fixture, pools, 2, any(1));
    for (int s = 0; s < FIXTURE_RMS; s++) {
        pools[s].room = pools[s].granted > 0 ? 0 : PLENTY;
    }

    CHECK_INT(heartbeats(fixture, pools, 2 * PATIENCE_BEATS, any(12)), 12);

    CHECK_INT(subclusters_used(pools), 2);
    fixture_end(fixture);
}

TEST(a_strict_ask_tries_its_other_host_though_that_rm_shows_no_room)
{
    for (int s = EAST; s <= WEST; s++) {
        struct fixture *fixture = fixture_begin_rebalancing();
        struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
        rms_show_headroom(fixture, pools);
        pools[EAST] = pools[WEST] = (struct pool){0};
        rms_show_headroom(fixture, pools);
        pools[s].room = 1;
        struct allocate_request request = {.asks = ASKS(row("/r1", 1), row("/r2", 1), row("*", 1))};
        request.asks.items[2].relax_locality = false;

        heartbeats(fixture, pools, 3 * PATIENCE_BEATS, request);

        CHECK_INT(pools[s].granted, 1);
        fixture_end(fixture);
    }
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

/* It never has the room on one node, and counts a reservation for each pending container as used.
 */
static void reserve(struct pool *pool)
{
    pool->headroom = pool->pending > 0 ? 2 : 10;
}

TEST(a_large_ask_keeps_its_reservations)
{
    struct fixture *fixture = fixture_begin_rebalancing();
    struct pool pools[FIXTURE_RMS] = {{.headroom = 10}, {.headroom = 10}, {.headroom = 10}};
    rms_show_headroom(fixture, pools);
    heartbeats(fixture, pools, 1, REQUEST(.asks = ASKS(sized_row("*", 1, 8192))));

    for (int beat = 0; beat < TEN_MINUTES; beat++) {
        for (int s = 0; s < FIXTURE_RMS; s++) {
            reserve(&pools[s]);
            pools[s].changes = beat == 4 * PATIENCE_BEATS ? 0 : pools[s].changes;
        }
        heartbeats(fixture, pools, 1, REQUEST(0));
    }

    CHECK_INT(pools[HOME].changes + pools[EAST].changes + pools[WEST].changes, 0);
    CHECK(pending_in(pools) > 0);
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

TEST(a_stall_steers_no_other_user)
{
    struct fixture *first = fixture_begin_rebalancing();
    struct policy policy = fixture_policy();
    policy.start_at_register = true;
    struct fixture *second = fixture_begin(policy);
    second->report.user = "somebody-else";
    second->view.timing = first->view.timing;
    second->view.shortages = first->view.shortages;
    am_registers(second);
    rm_starts_unmanaged_am(second, EAST);
    rm_starts_unmanaged_am(second, WEST);
    rms_reply_empty(second);
    struct pool pools[FIXTURE_RMS] = {roomy_pool, {.headroom = PLENTY}, roomy_pool};
    struct pool others[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    beats_for_ten(first, pools);

    beats_for_ten(second, others);

    CHECK_INT(others[EAST].granted, 3);
    fixture_end(first);
    fixture_end(second);
}

TEST(an_rm_that_is_slow_to_tell_of_its_queues_still_gets_its_unmanaged_am)
{
    enum { SLOW_MS = 2500, MOST_CALLS = 6 };
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    time_passes(fixture, SLOW_MS);
    fixture->answers_all_calls = true;
    quiet_heartbeat(fixture, any(10));
    struct bytes root = codec_encode_queue_request(check_arena(), &(struct queue_request){"root"});

    for (int call = 0; call < MOST_CALLS && fixture->calls[EAST].method != METHOD_SUBMIT; call++) {
        time_passes(fixture, SLOW_MS);
        quiet_heartbeat(fixture, REQUEST(0));
        bool is_root = bytes_equal(fixture->calls[EAST].argument, root);
        struct queue_info info = {.name = "q", .available_mb = is_root ? 65536 : 0};
        rm_returns(fixture, EAST, codec_encode_queue_info(check_arena(), &info));
    }

    CHECK_STRING(method_name(fixture->calls[EAST].method), method_name(METHOD_SUBMIT));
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

TEST(keys_that_are_met_cost_no_further_row_and_are_forgotten)
{
    enum { KEYS = 400, LESS_THAN_A_KEY = 200 };
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    size_t halfway = 0;

    for (int id = 0; id < 2 * KEYS; id++) {
        struct ask ask = row("*", 1);
        ask.allocation_request_id = id;
        am_allocates(fixture, REQUEST(.asks = ASKS(ask)));
        int s = HOME;
        while (!fixture->calling[s] || rm_hears(fixture, s).asks.count == 0) {
            CHECK(++s < FIXTURE_RMS);
        }
        CHECK_INT(rm_hears(fixture, s).asks.count, 1);
        rms_reply_empty(fixture);
        am_hears(fixture);

        struct container container = grant(fixture, s, id + 1);
        container.allocation_request_id = id;
        struct completion ended = {.id = container.id};
        am_allocates(fixture, REQUEST(0));
        rm_replies(fixture, s, RESPONSE(.allocated = LIST(struct container, container)));
        rms_reply_empty(fixture);
        CHECK_INT(am_hears(fixture).allocated.count, 1);
        am_allocates(fixture, REQUEST(0));
        rm_replies(fixture, s, RESPONSE(.completed = LIST(struct completion, ended)));
        rms_reply_empty(fixture);
        am_hears(fixture);
        halfway = id == KEYS ? application_memory(fixture->application) : halfway;
    }

    CHECK(application_memory(fixture->application) < halfway + (size_t)KEYS * LESS_THAN_A_KEY);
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

TEST(an_rm_with_one_count_for_both_execution_types_is_told_the_other_after_a_grant)
{
    struct policy home_only = fixture_policy();
    home_only.kind = POLICY_HOME;
    struct fixture *fixture = fixture_begin_registered(home_only);
    struct ask opportunistic = row("*", 1);
    opportunistic.execution_type = EXECUTION_OPPORTUNISTIC;
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 1), opportunistic)));
    struct pool pools[FIXTURE_RMS] = {{.room = PLENTY, .headroom = PLENTY, .pending = 1}};

    CHECK_INT(heartbeats(fixture, pools, 6, REQUEST(0)), 2);
    fixture_end(fixture);
}
