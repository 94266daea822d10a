/* When an RM is called, and what it is told again. */
#include "tests/unit/pools.h"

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

TEST(an_rm_that_is_slow_to_tell_of_its_queues_still_gets_its_unmanaged_am)
{
    enum { SLOW_MS = 2500, MOST_CALLS = 6 };
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    time_passes(fixture, SLOW_MS);
    fixture->answers_all_calls = true;
    quiet_heartbeat(fixture, any(10));
    struct bytes root =
        codec_encode_queue_request(check_arena(), &(struct queue_request){.queue = "root"});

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
