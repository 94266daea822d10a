#include "policies/constraints/statements.h"
#include "policies/inventory.h"
#include "proxy/core/status.h"
#include "proxy/core/step/limits.h"
#include "tests/unit/steered_fixture.h"

static const struct placement one_a_host = {
    .rule_count = 1,
    .rules = {{.kind = RULE_SPREAD, .scope = SCOPE_HOST, .required = true}},
};

static struct key_status first_key(const struct fixture *fixture)
{
    struct keys_status status;
    status_of_keys(fixture->application, fixture->now, 1, check_arena(), &status);
    CHECK_INT(status.count, 1);
    return status.keys.items[0];
}

TEST(a_spread_rule_asks_for_each_host_once_and_the_rest_waits_unasked)
{
    struct fixture *fixture = fixture_begin_steered(&one_a_host);

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 7))));

    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), 1);
    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 2);
    CHECK_INT(count_of(rm_hears(fixture, EAST), "e"), 1);
    CHECK_INT(count_of(rm_hears(fixture, WEST), "h2"), 1);
    CHECK_INT(first_key(fixture).unplaced, 2);
    CHECK(first_key(fixture).steered);
    fixture_end_steered(fixture);
}

/* EAST lists 20,000 hosts. The AM asks for one container under each of `keys` ids, and each is
 * `step_mb` larger than the last. */
static struct fixture *fixture_on_many_hosts(const struct placement *placement, int keys,
                                             int step_mb)
{
    struct fixture *fixture = fixture_begin_steered(placement);
    node_report_array nodes = {0};
    for (int i = 0; i < 20000; i++) {
        *ARRAY_PUSH(check_arena(), nodes) = node(arena_format(check_arena(), "n%d", i), "/r1");
    }
    inventory_put((struct inventory *)fixture->view.inventory, EAST, nodes);
    struct allocate_request request = {0};
    for (int i = 0; i < keys; i++) {
        struct ask *ask = ARRAY_PUSH(check_arena(), request.asks);
        *ask = sized_row("*", 1, 1024 + i * step_mb);
        ask->allocation_request_id = i;
    }
    am_allocates(fixture, request);
    rms_reply_empty(fixture);
    am_hears(fixture);
    return fixture;
}

static size_t unplaced_keys(const struct fixture *fixture)
{
    struct keys_status status;
    status_of_keys(fixture->application, fixture->now, SIZE_MAX, check_arena(), &status);
    size_t unplaced = 0;
    for (size_t i = 0; i < status.keys.count; i++) {
        unplaced += status.keys.items[i].unplaced > 0;
    }
    return unplaced;
}

TEST(hundreds_of_like_asks_over_many_hosts_are_placed_in_one_heartbeat)
{
    struct fixture *fixture = fixture_on_many_hosts(&one_a_host, 300, 0);

    CHECK_INT(unplaced_keys(fixture), 0);
    fixture_end_steered(fixture);
}

/* A whole heartbeat, however many steps and calls to the RMs it takes. */
static void long_heartbeat(struct fixture *fixture, struct allocate_request request)
{
    am_allocates(fixture, request);
    for (int ms = 0; ms < 200; ms++) {
        rms_reply_empty(fixture);
        time_passes(fixture, 1);
    }
    am_hears(fixture);
}

static struct allocate_request many_keys(int first, int count, int32_t containers)
{
    struct allocate_request request = {0};
    for (int id = first; id < first + count; id++) {
        struct ask *ask = ARRAY_PUSH(check_arena(), request.asks);
        *ask = row("*", containers);
        ask->allocation_request_id = id;
    }
    return request;
}

static int64_t pending_of(const struct fixture *fixture)
{
    struct application_status status;
    status_of_application(fixture->application, check_arena(), &status);
    return status.pending;
}

static const struct placement packed = {.packing = PACKING_PACK};

TEST(very_many_placed_keys_take_turns_until_all_are_placed_and_are_cancelled_at_once)
{
    enum { KEYS = 8000 };
    struct fixture *fixture = fixture_begin_steered(&packed);

    long_heartbeat(fixture, many_keys(0, KEYS, 1));
    CHECK(pending_of(fixture) > 0 && pending_of(fixture) < KEYS / 4);
    for (int beat = 0; beat < 20 && pending_of(fixture) < KEYS; beat++) {
        long_heartbeat(fixture, REQUEST(0));
    }
    CHECK_INT(pending_of(fixture), KEYS);

    long_heartbeat(fixture, many_keys(0, KEYS, 0));
    CHECK_INT(pending_of(fixture), 0);
    fixture_end_steered(fixture);
}

TEST(a_placed_key_has_picks_for_only_so_many_containers_at_once)
{
    struct fixture *fixture = fixture_begin_steered(&packed);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 1000000))));

    CHECK_INT(pending_of(fixture), PICKS_AT_ONCE);
    fixture_end_steered(fixture);
}

TEST(a_plan_that_the_loop_has_no_time_for_reaches_the_rms_before_the_next_heartbeat)
{
    struct fixture *fixture = fixture_begin_steered(&packed);
    fixture->no_bulk_before = fixture->now + FIXTURE_HEARTBEAT + 20;

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 1))));
    CHECK_INT(pending_of(fixture), 0);
    time_passes(fixture, 20);

    CHECK_INT(fixture->calling[HOME] + fixture->calling[EAST] + fixture->calling[WEST], 1);
    CHECK_INT(pending_of(fixture), 1);
    fixture_end_steered(fixture);
}

TEST(a_new_placement_waits_until_an_application_has_few_enough_rows_to_take_over)
{
    enum { KEYS = MAX_ROWS_TAKEN_OVER / 2 };
    struct fixture *fixture = fixture_begin_steered(NULL);
    long_heartbeat(fixture, many_keys(0, KEYS, 1));
    struct policy policy = fixture_policy();
    policy.placement = &one_a_host;
    queues_destroy(fixture->queues);
    fixture->view.queues = fixture->queues = queues_create();
    CHECK(queues_add(fixture->queues, "*", &policy, &(struct error){0}));
    fixture->view.generation++;

    long_heartbeat(fixture, REQUEST(0));
    CHECK_INT(pending_of(fixture), KEYS);
    long_heartbeat(fixture, many_keys(100, KEYS, 0));
    long_heartbeat(fixture, REQUEST(0));

    CHECK_INT(pending_of(fixture), 5);
    fixture_end_steered(fixture);
}

TEST(an_attempt_is_told_to_come_again_until_the_many_placed_keys_of_the_last_are_cancelled)
{
    struct fixture *fixture = fixture_begin_steered(&packed);
    long_heartbeat(fixture, many_keys(0, 10000, 1));
    struct bytes request =
        codec_encode_register_request(check_arena(), &(struct register_request){0});
    fixture->attempt.number = fixture->report.attempt = 2;

    am_calls(fixture, METHOD_REGISTER, request);
    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_RETRIABLE), "are being cancelled");
    time_passes(fixture, 1);
    daemon_crashes(fixture);
    time_passes(fixture, 100);
    am_calls(fixture, METHOD_REGISTER, request);

    struct application_status status;
    status_of_application(fixture->application, check_arena(), &status);
    CHECK_INT(status.attempt, 2);
    CHECK_INT(status.wanted + status.pending, 0);
    fixture_end_steered(fixture);
}

TEST(unlike_asks_over_many_hosts_take_turns_and_hopeless_ones_starve_none)
{
    static const struct placement only_priority_2 = {
        .packing = PACKING_SPREAD,
        .rule_count = 1,
        .rules = {{.kind = RULE_GATHER,
                   .role = {.has_priority = true, .priority = 1},
                   .counted = {.tag = "absent"},
                   .required = true}},
    };
    struct fixture *fixture = fixture_on_many_hosts(&only_priority_2, 4, 1);
    struct ask last = row("*", 1);
    last.priority = 2;

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(last)));
    CHECK_INT(unplaced_keys(fixture), 5);
    for (int beat = 0; beat < 4; beat++) {
        quiet_heartbeat(fixture, REQUEST(0));
    }

    CHECK_INT(unplaced_keys(fixture), 4);
    fixture_end_steered(fixture);
}

TEST(a_grant_that_would_break_a_required_rule_is_released_unseen)
{
    struct fixture *fixture = fixture_begin_steered(&one_a_host);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 5))));

    struct allocate_response heard = am_is_granted(
        fixture, EAST,
        (container_array)LIST(struct container, grant(fixture, EAST, 1), grant(fixture, EAST, 2)));

    CHECK_INT(heard.allocated.count, 1);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    fixture_end_steered(fixture);
}

TEST(a_preferred_rule_gives_way_after_its_delay)
{
    struct placement placement = one_a_host;
    placement.rules[0].required = false;
    placement.rules[0].delay_ms = (int64_t)3 * FIXTURE_HEARTBEAT;
    struct fixture *fixture = fixture_begin_steered(&placement);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 20))));
    CHECK_INT(first_key(fixture).unplaced, 15);

    for (int beat = 0; beat < 3; beat++) {
        quiet_heartbeat(fixture, REQUEST(0));
    }

    CHECK_INT(first_key(fixture).unplaced, 0);
    CHECK_INT(first_key(fixture).shares.items[HOME].pending, 10);
    fixture_end_steered(fixture);
}

TEST(a_strict_ask_climbs_its_ladder_to_the_rack_and_the_grant_says_so)
{
    struct placement placement = {0};
    placement.widens[SCOPE_RACK] = true;
    placement.widen_after_ms[SCOPE_RACK] = (int64_t)2 * FIXTURE_HEARTBEAT;
    struct fixture *fixture = fixture_begin_steered(&placement);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("e", 1), strict(row("/striped", 1)),
                                                  strict(row("*", 1)))));
    CHECK_INT(first_key(fixture).reach, SCOPE_HOST);

    for (int beat = 0; beat < 10 && first_key(fixture).shares.items[WEST].pending == 0; beat++) {
        quiet_heartbeat(fixture, REQUEST(0));
    }
    am_allocates(fixture, REQUEST(0));
    struct container neighbour = grant(fixture, WEST, 1);
    neighbour.host = "w";

    CHECK_INT(am_is_granted(fixture, WEST, (container_array)LIST(struct container, neighbour))
                  .allocated.count,
              1);
    CHECK_STRING(status_level_met(fixture->application, neighbour.id), "rack");
    fixture_end_steered(fixture);
}

TEST(scheduling_requests_that_share_an_id_each_get_their_own_tags_back)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    struct scheduling_request first =
        request_of(1, (string_array)LIST(const char *, "amrmproxy:host=h0"));
    struct scheduling_request second =
        request_of(1, (string_array)LIST(const char *, "amrmproxy:host=h1"));

    am_allocates(fixture,
                 REQUEST(.scheduling_requests = LIST(struct scheduling_request, first, second)));
    struct allocate_request east = rm_hears(fixture, EAST);
    CHECK_INT(east.scheduling_requests.count, 0);
    CHECK_INT(count_of(east, "/r1"), 1);
    struct container container = grant(fixture, EAST, 1);
    container.allocation_request_id = east.asks.items[0].allocation_request_id;
    struct allocate_response heard =
        am_is_granted(fixture, EAST, (container_array)LIST(struct container, container));

    CHECK(container.allocation_request_id != 0);
    CHECK_INT(heard.allocated.count, 1);
    CHECK_INT(heard.allocated.items[0].allocation_request_id, 0);
    CHECK_STRING(heard.allocated.items[0].tags.items[0], "amrmproxy:host=h1");
    CHECK_INT(first_key(fixture).shares.items[HOME].pending, 1);
    fixture_end_steered(fixture);
}

TEST(cancelling_an_id_takes_back_every_request_that_has_it_also_after_a_restart)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    struct scheduling_request other = request_of(4, (string_array)LIST(const char *, "web"));
    other.allocation_request_id = 7;
    quiet_heartbeat(fixture,
                    REQUEST(.scheduling_requests =
                                LIST(struct scheduling_request,
                                     request_of(1, (string_array)LIST(const char *, "db")), other,
                                     request_of(2, (string_array)LIST(const char *, "cache")))));
    daemon_restarts(fixture);

    am_allocates(
        fixture,
        REQUEST(.scheduling_requests =
                    LIST(struct scheduling_request,
                         request_of(0, (string_array)LIST(const char *, TAG_PREFIX "cancel")))));

    CHECK_INT(first_key(fixture).any.allocation_request_id, 7);
    fixture_end_steered(fixture);
}

TEST(a_request_that_cannot_be_read_comes_back_rejected_with_the_reason_on_record)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    struct scheduling_request request =
        request_of(1, (string_array)LIST(const char *, "amrmproxy:spread=planet"));

    struct allocate_response heard = quiet_heartbeat(
        fixture, REQUEST(.scheduling_requests = LIST(struct scheduling_request, request)));

    struct grants_status status;
    status_of_grants(fixture->application, 1, check_arena(), &status);
    CHECK_INT(heard.rejected_scheduling_requests.count, 1);
    CHECK_INT(status.rejections.count, 1);
    CHECK_CONTAINS(status.rejections.items[0], "planet");
    fixture_end_steered(fixture);
}

TEST(the_rows_of_a_request_that_was_met_elsewhere_are_withdrawn)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("e", 1), row("/striped", 1), row("*", 1))));
    am_allocates(fixture, REQUEST(0));
    struct container elsewhere = grant(fixture, EAST, 1);
    am_is_granted(fixture, EAST, (container_array)LIST(struct container, elsewhere));

    am_allocates(fixture, REQUEST(0));

    CHECK_INT(count_of(rm_hears(fixture, EAST), "e"), 0);
    CHECK_INT(count_of(rm_hears(fixture, EAST), "/striped"), 0);
    CHECK_STRING(status_level_met(fixture->application, elsewhere.id), "subcluster");
    fixture_end(fixture);
}

TEST(hints_name_a_relaxed_default_rack_and_an_unknown_strict_host)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("typo", 1), row("/default-rack", 1),
                                                  strict(row("*", 1)))));

    string_array hints = first_key(fixture).hints;
    CHECK_INT(hints.count, 2);
    CHECK_CONTAINS(hints.items[0], "/default-rack");
    CHECK_CONTAINS(hints.items[1], "typo");
    fixture_end(fixture);
}

TEST(a_new_ask_waits_for_listings_that_are_newer_than_itself_however_slow_the_am)
{
    struct fixture *fixture = fixture_begin_steered(&one_a_host);
    listings_age(fixture);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 5))));
    CHECK_INT(first_key(fixture).unplaced, 5);
    CHECK_INT(fixture->urgent, ALL_RMS);

    rms_list_their_nodes(fixture, 0);
    listings_age(fixture);
    quiet_heartbeat(fixture, REQUEST(0));
    CHECK_INT(first_key(fixture).unplaced, 0);
    fixture_end_steered(fixture);
}

/* Two picks wait on full hosts, and the listings have aged since. */
static struct fixture *fixture_begin_waiting_for_room(void)
{
    struct fixture *fixture = fixture_begin_steered(&one_a_host);
    rms_list_their_nodes(fixture, FIXTURE_MAXIMUM_MB);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 2))));
    listings_age(fixture);
    return fixture;
}

TEST(picks_that_wait_on_full_hosts_need_no_new_listing)
{
    struct fixture *fixture = fixture_begin_waiting_for_room();

    for (int beat = 0; beat < 10; beat++) {
        quiet_heartbeat(fixture, REQUEST(0));
        CHECK_INT(first_key(fixture).unplaced, 0);
    }

    CHECK_INT(fixture->urgent, 0);
    fixture_end_steered(fixture);
}

TEST(a_larger_count_waits_for_new_listings_and_the_earlier_picks_stand)
{
    struct fixture *fixture = fixture_begin_waiting_for_room();

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 3))));

    CHECK_INT(first_key(fixture).unplaced, 1);
    CHECK_INT(fixture->urgent, ALL_RMS);
    fixture_end_steered(fixture);
}

TEST(a_sign_of_room_or_of_other_nodes_has_that_listing_renewed)
{
    const struct allocate_response signs[] = {
        {.cluster_nodes = 9},
        {.updated_nodes = LIST(struct node_report, node("h1", "/r1"))},
        {.completed = LIST(struct completion, {.diagnostics = ""})},
        {.has_headroom = true, .headroom.memory_mb = 2048},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        struct fixture *fixture = fixture_begin_waiting_for_room();
        am_allocates(fixture, REQUEST(0));
        rm_replies(fixture, EAST, RESPONSE(.has_headroom = true));
        rms_reply_empty(fixture);
        am_hears(fixture);
        CHECK_INT(fixture->urgent, 0);

        am_allocates(fixture, REQUEST(0));
        rm_replies(fixture, EAST, signs[i]);

        CHECK_INT(fixture->urgent, subcluster_bit(EAST));
        fixture_end_steered(fixture);
    }
}

TEST(a_pick_that_had_room_and_is_not_granted_has_its_listing_renewed)
{
    struct fixture *fixture = fixture_begin_steered(&one_a_host);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 5))));
    listings_age(fixture);

    quiet_heartbeat(fixture, REQUEST(0));
    CHECK_INT(fixture->urgent, 0);
    for (int beat = 0; beat < 3; beat++) {
        quiet_heartbeat(fixture, REQUEST(0));
    }

    CHECK_INT(fixture->urgent, ALL_RMS);
    fixture_end_steered(fixture);
}

TEST(a_ladder_does_not_believe_an_aged_listing_that_its_host_is_lost)
{
    struct placement placement = {0};
    placement.widens[SCOPE_RACK] = true;
    placement.widen_after_ms[SCOPE_RACK] = (int64_t)100 * FIXTURE_HEARTBEAT;
    struct fixture *fixture = fixture_begin_steered(&placement);
    node_report_array without_e = LIST(struct node_report, node("h1", "/r1"));
    inventory_put(inventory_of(fixture), EAST, without_e);
    listings_age(fixture);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("e", 1), strict(row("/striped", 1)),
                                                  strict(row("*", 1)))));
    CHECK_INT(first_key(fixture).reach, SCOPE_HOST);

    inventory_put(inventory_of(fixture), EAST, without_e);
    inventory_put(inventory_of(fixture), HOME, (node_report_array){0});
    inventory_put(inventory_of(fixture), WEST, (node_report_array){0});
    quiet_heartbeat(fixture, REQUEST(0));
    CHECK_INT(first_key(fixture).reach, SCOPE_RACK);
    fixture_end_steered(fixture);
}
