/* Where asks go that have waited in vain. */
#include "tests/unit/pools.h"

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
