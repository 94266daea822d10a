#include "policies/constraints/tags.h"
#include "policies/inventory.h"
#include "proxy/core/status.h"
#include "proxy/core/step/limits.h"
#include "tests/unit/talk.h"

static const struct placement one_a_host = {
    .rule_count = 1,
    .rules = {{.kind = RULE_SPREAD, .scope = SCOPE_HOST, .required = true}},
};

static struct node_report node(const char *host, const char *rack)
{
    return (struct node_report){
        .host = host, .rack = rack, .capability = {8192, 8}, .state = NODE_RUNNING};
}

enum { ALL_RMS = (1 << TALK_RMS) - 1 };

static struct inventory *inventory_of(const struct talk *talk)
{
    return (struct inventory *)talk->view.inventory;
}

/* They list h0, h1 and h2, and in the striped rack e and w. */
static void rms_list_their_nodes(struct talk *talk, int64_t used_mb)
{
    node_report_array listings[TALK_RMS] = {
        [HOME] = LIST(struct node_report, node("h0", "/r0")),
        [EAST] = LIST(struct node_report, node("h1", "/r1"), node("e", "/striped")),
        [WEST] = LIST(struct node_report, node("h2", "/r2"), node("w", "/striped")),
    };
    for (int s = 0; s < TALK_RMS; s++) {
        for (size_t i = 0; i < listings[s].count; i++) {
            listings[s].items[i].used.memory_mb = used_mb;
        }
        inventory_put(inventory_of(talk), s, listings[s]);
    }
}

static void listings_age(struct talk *talk)
{
    for (int s = 0; s < TALK_RMS; s++) {
        inventory_age(inventory_of(talk), s);
    }
    talk->urgent = 0;
}

static struct talk *talk_begin_steered(const struct placement *placement)
{
    struct policy policy = talk_policy();
    policy.placement = placement;
    struct talk *talk = talk_begin_joined(policy);
    talk->view.inventory = inventory_create(&talk->view.hash_key);
    rms_list_their_nodes(talk, 0);
    return talk;
}

static void talk_end_steered(struct talk *talk)
{
    struct inventory *inventory = inventory_of(talk);
    talk_end(talk);
    inventory_destroy(inventory);
}

static struct ask strict(struct ask ask)
{
    ask.relax_locality = false;
    return ask;
}

static struct scheduling_request request_of(int32_t containers, string_array tags)
{
    return (struct scheduling_request){.priority = 1,
                                       .execution_type = EXECUTION_GUARANTEED,
                                       .containers = containers,
                                       .capability = {1024, 1},
                                       .tags = tags};
}

static struct allocate_response am_is_granted(struct talk *talk, int subcluster,
                                              container_array containers)
{
    rm_replies(talk, subcluster, RESPONSE(.allocated = containers));
    rms_have_no_news(talk);
    return am_hears(talk);
}

static struct key_status first_key(const struct talk *talk)
{
    struct keys_status status;
    status_of_keys(talk->application, talk->now, 1, check_arena(), &status);
    CHECK_INT(status.count, 1);
    return status.keys.items[0];
}

TEST(a_spread_rule_asks_for_each_host_once_and_the_rest_waits_unasked)
{
    struct talk *talk = talk_begin_steered(&one_a_host);

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 7))));

    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), 1);
    CHECK_INT(count_of(rm_hears(talk, EAST), "*"), 2);
    CHECK_INT(count_of(rm_hears(talk, EAST), "e"), 1);
    CHECK_INT(count_of(rm_hears(talk, WEST), "h2"), 1);
    CHECK_INT(first_key(talk).unplaced, 2);
    CHECK(first_key(talk).steered);
    talk_end_steered(talk);
}

/* EAST lists 20,000 hosts. The AM asks for one container under each of `keys` ids, and each is
 * `step_mb` larger than the last. */
static struct talk *talk_on_many_hosts(const struct placement *placement, int keys, int step_mb)
{
    struct talk *talk = talk_begin_steered(placement);
    node_report_array nodes = {0};
    for (int i = 0; i < 20000; i++) {
        *ARRAY_PUSH(check_arena(), nodes) = node(arena_format(check_arena(), "n%d", i), "/r1");
    }
    inventory_put((struct inventory *)talk->view.inventory, EAST, nodes);
    struct allocate_request request = {0};
    for (int i = 0; i < keys; i++) {
        struct ask *ask = ARRAY_PUSH(check_arena(), request.asks);
        *ask = sized_row("*", 1, 1024 + i * step_mb);
        ask->allocation_request_id = i;
    }
    am_allocates(talk, request);
    rms_have_no_news(talk);
    am_hears(talk);
    return talk;
}

static size_t unplaced_keys(const struct talk *talk)
{
    struct keys_status status;
    status_of_keys(talk->application, talk->now, SIZE_MAX, check_arena(), &status);
    size_t unplaced = 0;
    for (size_t i = 0; i < status.keys.count; i++) {
        unplaced += status.keys.items[i].unplaced > 0;
    }
    return unplaced;
}

TEST(hundreds_of_like_asks_over_many_hosts_are_placed_in_one_heartbeat)
{
    struct talk *talk = talk_on_many_hosts(&one_a_host, 300, 0);

    CHECK_INT(unplaced_keys(talk), 0);
    talk_end_steered(talk);
}

/* A whole heartbeat, however many steps and calls to the RMs it takes. */
static void long_heartbeat(struct talk *talk, struct allocate_request request)
{
    am_allocates(talk, request);
    for (int ms = 0; ms < 200; ms++) {
        rms_have_no_news(talk);
        time_passes(talk, 1);
    }
    am_hears(talk);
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

static int64_t pending_of(const struct talk *talk)
{
    struct application_status status;
    status_of_application(talk->application, check_arena(), &status);
    return status.pending;
}

static const struct placement packed = {.packing = PACKING_PACK};

TEST(very_many_steered_keys_take_turns_until_all_are_placed_and_are_cancelled_at_once)
{
    enum { KEYS = 8000 };
    struct talk *talk = talk_begin_steered(&packed);

    long_heartbeat(talk, many_keys(0, KEYS, 1));
    CHECK(pending_of(talk) > 0 && pending_of(talk) < KEYS / 4);
    for (int beat = 0; beat < 20 && pending_of(talk) < KEYS; beat++) {
        long_heartbeat(talk, REQUEST(0));
    }
    CHECK_INT(pending_of(talk), KEYS);

    long_heartbeat(talk, many_keys(0, KEYS, 0));
    CHECK_INT(pending_of(talk), 0);
    talk_end_steered(talk);
}

TEST(a_steered_key_has_picks_for_only_so_many_containers_at_once)
{
    struct talk *talk = talk_begin_steered(&packed);

    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 1000000))));

    CHECK_INT(pending_of(talk), PICKS_AT_ONCE);
    talk_end_steered(talk);
}

TEST(a_plan_that_the_loop_has_no_time_for_reaches_the_rms_before_the_next_heartbeat)
{
    struct talk *talk = talk_begin_steered(&packed);
    talk->no_bulk_before = talk->now + TALK_HEARTBEAT + 20;

    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 1))));
    CHECK_INT(pending_of(talk), 0);
    time_passes(talk, 20);

    CHECK_INT(talk->calling[HOME] + talk->calling[EAST] + talk->calling[WEST], 1);
    CHECK_INT(pending_of(talk), 1);
    talk_end_steered(talk);
}

TEST(a_new_placement_waits_until_an_application_has_few_enough_rows_to_take_over)
{
    enum { KEYS = MAX_ROWS_TAKEN_OVER / 2 };
    struct talk *talk = talk_begin_steered(NULL);
    long_heartbeat(talk, many_keys(0, KEYS, 1));
    struct policy policy = talk_policy();
    policy.placement = &one_a_host;
    queues_destroy(talk->queues);
    talk->view.queues = talk->queues = queues_create();
    CHECK(queues_add(talk->queues, "*", &policy, &(struct error){0}));
    talk->view.generation++;

    long_heartbeat(talk, REQUEST(0));
    CHECK_INT(pending_of(talk), KEYS);
    long_heartbeat(talk, many_keys(100, KEYS, 0));
    long_heartbeat(talk, REQUEST(0));

    CHECK_INT(pending_of(talk), 5);
    talk_end_steered(talk);
}

TEST(an_attempt_is_told_to_come_again_until_the_many_steered_keys_of_the_last_are_cancelled)
{
    struct talk *talk = talk_begin_steered(&packed);
    long_heartbeat(talk, many_keys(0, 10000, 1));
    struct bytes request =
        codec_encode_register_request(check_arena(), &(struct register_request){0});
    talk->attempt.number = talk->report.attempt = 2;

    am_calls(talk, METHOD_REGISTER, request);
    CHECK_CONTAINS(am_catches(talk, EXCEPTION_RETRIABLE), "are being cancelled");
    time_passes(talk, 1);
    daemon_crashes(talk);
    time_passes(talk, 100);
    am_calls(talk, METHOD_REGISTER, request);

    struct application_status status;
    status_of_application(talk->application, check_arena(), &status);
    CHECK_INT(status.attempt, 2);
    CHECK_INT(status.wanted + status.pending, 0);
    talk_end_steered(talk);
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
    struct talk *talk = talk_on_many_hosts(&only_priority_2, 4, 1);
    struct ask last = row("*", 1);
    last.priority = 2;

    quiet_heartbeat(talk, REQUEST(.asks = ASKS(last)));
    CHECK_INT(unplaced_keys(talk), 5);
    for (int beat = 0; beat < 4; beat++) {
        quiet_heartbeat(talk, REQUEST(0));
    }

    CHECK_INT(unplaced_keys(talk), 4);
    talk_end_steered(talk);
}

TEST(a_grant_that_would_break_a_required_rule_is_released_unseen)
{
    struct talk *talk = talk_begin_steered(&one_a_host);
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 5))));

    struct allocate_response heard = am_is_granted(
        talk, EAST,
        (container_array)LIST(struct container, grant(talk, EAST, 1), grant(talk, EAST, 2)));

    CHECK_INT(heard.allocated.count, 1);
    am_allocates(talk, REQUEST(0));
    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    talk_end_steered(talk);
}

TEST(a_preferred_rule_gives_way_after_its_delay)
{
    struct placement placement = one_a_host;
    placement.rules[0].required = false;
    placement.rules[0].delay_ms = (int64_t)3 * TALK_HEARTBEAT;
    struct talk *talk = talk_begin_steered(&placement);
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 20))));
    CHECK_INT(first_key(talk).unplaced, 15);

    for (int beat = 0; beat < 3; beat++) {
        quiet_heartbeat(talk, REQUEST(0));
    }

    CHECK_INT(first_key(talk).unplaced, 0);
    CHECK_INT(first_key(talk).shares.items[HOME].pending, 10);
    talk_end_steered(talk);
}

TEST(a_strict_ask_climbs_its_ladder_to_the_rack_and_the_grant_says_so)
{
    struct placement placement = {0};
    placement.widens[SCOPE_RACK] = true;
    placement.widen_after_ms[SCOPE_RACK] = (int64_t)2 * TALK_HEARTBEAT;
    struct talk *talk = talk_begin_steered(&placement);
    quiet_heartbeat(
        talk, REQUEST(.asks = ASKS(row("e", 1), strict(row("/striped", 1)), strict(row("*", 1)))));
    CHECK_INT(first_key(talk).reach, SCOPE_HOST);

    for (int beat = 0; beat < 10 && first_key(talk).shares.items[WEST].pending == 0; beat++) {
        quiet_heartbeat(talk, REQUEST(0));
    }
    am_allocates(talk, REQUEST(0));
    struct container neighbour = grant(talk, WEST, 1);
    neighbour.host = "w";

    CHECK_INT(am_is_granted(talk, WEST, (container_array)LIST(struct container, neighbour))
                  .allocated.count,
              1);
    CHECK_STRING(status_level_met(talk->application, neighbour.id), "rack");
    talk_end_steered(talk);
}

TEST(scheduling_requests_that_share_an_id_each_get_their_own_tags_back)
{
    struct talk *talk = talk_begin_steered(NULL);
    struct scheduling_request first =
        request_of(1, (string_array)LIST(const char *, "amrmproxy:host=h0"));
    struct scheduling_request second =
        request_of(1, (string_array)LIST(const char *, "amrmproxy:host=h1"));

    am_allocates(talk,
                 REQUEST(.scheduling_requests = LIST(struct scheduling_request, first, second)));
    struct allocate_request east = rm_hears(talk, EAST);
    CHECK_INT(east.scheduling_requests.count, 0);
    CHECK_INT(count_of(east, "/r1"), 1);
    struct container container = grant(talk, EAST, 1);
    container.allocation_request_id = east.asks.items[0].allocation_request_id;
    struct allocate_response heard =
        am_is_granted(talk, EAST, (container_array)LIST(struct container, container));

    CHECK(container.allocation_request_id != 0);
    CHECK_INT(heard.allocated.count, 1);
    CHECK_INT(heard.allocated.items[0].allocation_request_id, 0);
    CHECK_STRING(heard.allocated.items[0].tags.items[0], "amrmproxy:host=h1");
    CHECK_INT(first_key(talk).shares.items[HOME].pending, 1);
    talk_end_steered(talk);
}

TEST(cancelling_an_id_takes_back_every_request_that_has_it_also_after_a_restart)
{
    struct talk *talk = talk_begin_steered(NULL);
    struct scheduling_request other = request_of(4, (string_array)LIST(const char *, "web"));
    other.allocation_request_id = 7;
    quiet_heartbeat(talk, REQUEST(.scheduling_requests = LIST(
                                      struct scheduling_request,
                                      request_of(1, (string_array)LIST(const char *, "db")), other,
                                      request_of(2, (string_array)LIST(const char *, "cache")))));
    daemon_restarts(talk);

    am_allocates(
        talk, REQUEST(.scheduling_requests = LIST(
                          struct scheduling_request,
                          request_of(0, (string_array)LIST(const char *, TAG_PREFIX "cancel")))));

    CHECK_INT(first_key(talk).any.allocation_request_id, 7);
    talk_end_steered(talk);
}

TEST(a_request_that_cannot_be_read_comes_back_rejected_with_the_reason_on_record)
{
    struct talk *talk = talk_begin_steered(NULL);
    struct scheduling_request request =
        request_of(1, (string_array)LIST(const char *, "amrmproxy:spread=planet"));

    struct allocate_response heard = quiet_heartbeat(
        talk, REQUEST(.scheduling_requests = LIST(struct scheduling_request, request)));

    struct grants_status status;
    status_of_grants(talk->application, 1, check_arena(), &status);
    CHECK_INT(heard.rejected_scheduling_requests.count, 1);
    CHECK_INT(status.rejections.count, 1);
    CHECK_CONTAINS(status.rejections.items[0], "planet");
    talk_end_steered(talk);
}

TEST(the_rows_of_a_request_that_was_met_elsewhere_are_withdrawn)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("e", 1), row("/striped", 1), row("*", 1))));
    am_allocates(talk, REQUEST(0));
    struct container elsewhere = grant(talk, EAST, 1);
    am_is_granted(talk, EAST, (container_array)LIST(struct container, elsewhere));

    am_allocates(talk, REQUEST(0));

    CHECK_INT(count_of(rm_hears(talk, EAST), "e"), 0);
    CHECK_INT(count_of(rm_hears(talk, EAST), "/striped"), 0);
    CHECK_STRING(status_level_met(talk->application, elsewhere.id), "subcluster");
    talk_end(talk);
}

TEST(hints_name_a_relaxed_default_rack_and_an_unknown_strict_host)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    quiet_heartbeat(
        talk, REQUEST(.asks = ASKS(row("typo", 1), row("/default-rack", 1), strict(row("*", 1)))));

    string_array hints = first_key(talk).hints;
    CHECK_INT(hints.count, 2);
    CHECK_CONTAINS(hints.items[0], "/default-rack");
    CHECK_CONTAINS(hints.items[1], "typo");
    talk_end(talk);
}

TEST(a_new_ask_waits_for_listings_that_are_newer_than_itself_however_slow_the_am)
{
    struct talk *talk = talk_begin_steered(&one_a_host);
    listings_age(talk);

    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 5))));
    CHECK_INT(first_key(talk).unplaced, 5);
    CHECK_INT(talk->urgent, ALL_RMS);

    rms_list_their_nodes(talk, 0);
    listings_age(talk);
    quiet_heartbeat(talk, REQUEST(0));
    CHECK_INT(first_key(talk).unplaced, 0);
    talk_end_steered(talk);
}

/* Two picks wait on full hosts, and the listings have aged since. */
static struct talk *talk_begin_waiting_for_room(void)
{
    struct talk *talk = talk_begin_steered(&one_a_host);
    rms_list_their_nodes(talk, TALK_MAXIMUM_MB);
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 2))));
    listings_age(talk);
    return talk;
}

TEST(picks_that_wait_on_full_hosts_need_no_new_listing)
{
    struct talk *talk = talk_begin_waiting_for_room();

    for (int beat = 0; beat < 10; beat++) {
        quiet_heartbeat(talk, REQUEST(0));
        CHECK_INT(first_key(talk).unplaced, 0);
    }

    CHECK_INT(talk->urgent, 0);
    talk_end_steered(talk);
}

TEST(a_larger_count_waits_for_new_listings_and_the_earlier_picks_stand)
{
    struct talk *talk = talk_begin_waiting_for_room();

    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 3))));

    CHECK_INT(first_key(talk).unplaced, 1);
    CHECK_INT(talk->urgent, ALL_RMS);
    talk_end_steered(talk);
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
        struct talk *talk = talk_begin_waiting_for_room();
        am_allocates(talk, REQUEST(0));
        rm_replies(talk, EAST, RESPONSE(.has_headroom = true));
        rms_have_no_news(talk);
        am_hears(talk);
        CHECK_INT(talk->urgent, 0);

        am_allocates(talk, REQUEST(0));
        rm_replies(talk, EAST, signs[i]);

        CHECK_INT(talk->urgent, subcluster_bit(EAST));
        talk_end_steered(talk);
    }
}

TEST(a_pick_that_had_room_and_is_not_granted_has_its_listing_renewed)
{
    struct talk *talk = talk_begin_steered(&one_a_host);
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 5))));
    listings_age(talk);

    quiet_heartbeat(talk, REQUEST(0));
    CHECK_INT(talk->urgent, 0);
    for (int beat = 0; beat < 3; beat++) {
        quiet_heartbeat(talk, REQUEST(0));
    }

    CHECK_INT(talk->urgent, ALL_RMS);
    talk_end_steered(talk);
}

TEST(a_ladder_does_not_believe_an_aged_listing_that_its_host_is_lost)
{
    struct placement placement = {0};
    placement.widens[SCOPE_RACK] = true;
    placement.widen_after_ms[SCOPE_RACK] = (int64_t)100 * TALK_HEARTBEAT;
    struct talk *talk = talk_begin_steered(&placement);
    node_report_array without_e = LIST(struct node_report, node("h1", "/r1"));
    inventory_put(inventory_of(talk), EAST, without_e);
    listings_age(talk);

    quiet_heartbeat(
        talk, REQUEST(.asks = ASKS(row("e", 1), strict(row("/striped", 1)), strict(row("*", 1)))));
    CHECK_INT(first_key(talk).reach, SCOPE_HOST);

    inventory_put(inventory_of(talk), EAST, without_e);
    inventory_put(inventory_of(talk), HOME, (node_report_array){0});
    inventory_put(inventory_of(talk), WEST, (node_report_array){0});
    quiet_heartbeat(talk, REQUEST(0));
    CHECK_INT(first_key(talk).reach, SCOPE_RACK);
    talk_end_steered(talk);
}
