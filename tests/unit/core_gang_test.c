#include "common/codec/codec.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/status.h"
#include "tests/unit/steered_fixture.h"

#define REQUESTS(...) LIST(struct scheduling_request, __VA_ARGS__)

enum { TIMEOUT_MS = 10000, HOST_MB = 8192, ALL_HOSTS = 5 };

static struct fixture *fixture_with_gang(int32_t size, bool soft)
{
    static struct placement placement;
    placement = (struct placement){.gang = {size, TIMEOUT_MS, soft}};
    return fixture_begin_steered(&placement);
}

static struct gang_status gang_of(const struct fixture *fixture)
{
    return status_of_gang(fixture->application, fixture->now, check_arena());
}

static int64_t pending_at(const struct fixture *fixture, int subcluster)
{
    struct application_status status;
    status_of_application(fixture->application, check_arena(), &status);
    return subcluster == NO_SUBCLUSTER ? status.pending : status.links.items[subcluster].pending;
}

static int64_t pending(const struct fixture *fixture)
{
    return pending_at(fixture, NO_SUBCLUSTER);
}

/* Home answers the heartbeat in flight with containers `first` to `last`. */
static struct allocate_response home_grants(struct fixture *fixture, int first, int last)
{
    container_array containers = {0};
    for (int sequence = first; sequence <= last; sequence++) {
        *ARRAY_PUSH(check_arena(), containers) = grant(fixture, HOME, sequence);
    }
    return am_is_granted(fixture, HOME, containers);
}

/* The AM asks for the whole gang, and home grants a part. */
static struct fixture *fixture_holding(int held, int32_t size, bool soft)
{
    struct fixture *fixture = fixture_with_gang(size, soft);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", size))));
    CHECK_INT(home_grants(fixture, 2, held + 1).allocated.count, 0);
    return fixture;
}

/* Returns the releases of the first heartbeat that has any for home, or 0 after `most`. */
static size_t heartbeats_until_release(struct fixture *fixture, int most)
{
    size_t released = 0;
    for (int i = 0; i < most && released == 0; i++) {
        am_allocates(fixture, REQUEST(0));
        released = rm_hears(fixture, HOME).releases.count;
        rms_reply_empty(fixture);
        CHECK_INT(am_hears(fixture).allocated.count, 0);
    }
    return released;
}

static void quiet_heartbeats(struct fixture *fixture, int64_t milliseconds)
{
    for (int64_t end = fixture->now + milliseconds; fixture->now < end;) {
        CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).allocated.count, 0);
    }
}

TEST(a_gang_reaches_the_am_in_one_reply_and_later_containers_as_they_come)
{
    struct fixture *fixture = fixture_with_gang(4, false);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 6))));
    CHECK_INT(pending(fixture), 4);

    CHECK_INT(home_grants(fixture, 2, 4).allocated.count, 0);
    CHECK_STRING(gang_of(fixture).message, "3 of 4 held, gives up in 10 s.");
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(home_grants(fixture, 5, 5).allocated.count, 4);

    CHECK(gang_of(fixture).state == NULL);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(pending(fixture), 2);
    int subcluster = pending_at(fixture, HOME) > 0 ? HOME : pending_at(fixture, EAST) ? EAST : WEST;
    CHECK_INT(am_is_granted(fixture, subcluster,
                            (container_array)LIST(struct container, grant(fixture, subcluster, 9)))
                  .allocated.count,
              1);
    fixture_end_steered(fixture);
}

TEST(a_gang_asks_for_nothing_until_all_of_it_has_room)
{
    struct fixture *fixture = fixture_with_gang(ALL_HOSTS + 1, false);
    rms_list_their_nodes(fixture, HOST_MB - 1024);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", ALL_HOSTS + 1))));
    quiet_heartbeats(fixture, 3 * TIMEOUT_MS);
    CHECK_INT(pending(fixture), 0);
    CHECK_CONTAINS(gang_of(fixture).message, "room for only 5 of the 6");

    rms_list_their_nodes(fixture, HOST_MB - 2048);
    listings_age(fixture);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(pending(fixture), ALL_HOSTS + 1);
    fixture_end_steered(fixture);
}

TEST(a_waiting_gang_asks_as_soon_as_a_listing_shows_room_and_not_at_the_next_heartbeat)
{
    struct fixture *fixture = fixture_with_gang(ALL_HOSTS, false);
    rms_list_their_nodes(fixture, HOST_MB);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", ALL_HOSTS))));
    rms_reply_empty(fixture);
    time_passes(fixture, 200);
    CHECK_INT(pending(fixture), 0);

    rms_list_their_nodes(fixture, HOST_MB - 1024);
    time_passes(fixture, 100);

    CHECK_INT(pending(fixture), ALL_HOSTS);
    CHECK(rm_hears(fixture, HOME).asks.count > 0);
    fixture_end_steered(fixture);
}

TEST(a_waiting_gang_starts_on_any_listing_unless_the_heartbeat_has_had_its_extra_call)
{
    for (int has_had_call = 0; has_had_call <= 1; has_had_call++) {
        struct fixture *fixture = fixture_with_gang(ALL_HOSTS, false);
        rms_list_their_nodes(fixture, HOST_MB);
        am_allocates(fixture, REQUEST(.asks = ASKS(row("*", ALL_HOSTS))));
        rms_reply_empty(fixture);
        rms_list_their_nodes(fixture, HOST_MB);
        time_passes(fixture, 100);
        if (has_had_call) {
            rm_schedule_late_rows(fixture->application);
        }

        rms_list_their_nodes(fixture, HOST_MB - 1024);
        time_passes(fixture, 100);

        CHECK_INT(pending(fixture), has_had_call ? 0 : ALL_HOSTS);
        fixture_end_steered(fixture);
    }
}

TEST(a_gang_leaves_a_host_that_others_have_filled_after_one_round_of_node_heartbeats)
{
    struct fixture *fixture = fixture_with_gang(ALL_HOSTS, false);
    rms_list_their_nodes(fixture, HOST_MB - 1024);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", ALL_HOSTS))));
    CHECK_INT(pending_at(fixture, HOME), 1);

    struct node_report full = node("h0", "/r0");
    full.used = full.capability;
    rms_list_their_nodes(fixture, 0);
    inventory_put(inventory_of(fixture), HOME, (node_report_array)LIST(struct node_report, full));
    quiet_heartbeats(fixture, 2 * FIXTURE_HEARTBEAT);

    CHECK_INT(pending_at(fixture, HOME), 0);
    CHECK_INT(pending(fixture), ALL_HOSTS);
    fixture_end_steered(fixture);
}

TEST(a_gang_does_not_start_on_an_aged_listing)
{
    struct fixture *fixture = fixture_with_gang(4, false);
    listings_age(fixture);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 4))));

    CHECK_STRING(gang_of(fixture).state, "waiting");
    CHECK_INT(fixture->urgent, ALL_RMS);
    fixture_end_steered(fixture);
}

TEST(a_gang_takes_one_subcluster_that_fits_it_and_others_if_that_grants_nothing)
{
    struct fixture *fixture = fixture_with_gang(12, false);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 12))));
    int64_t began_at = fixture->now;
    int chosen = pending_at(fixture, EAST) > 0 ? EAST : WEST;

    while (pending_at(fixture, chosen) == 12) {
        quiet_heartbeat(fixture, REQUEST(0));
    }
    CHECK_INT(fixture->now - began_at, 6000);
    CHECK_INT(pending(fixture), 12);
    fixture_end_steered(fixture);
}

TEST(a_gang_of_several_sizes_puts_its_largest_containers_first)
{
    struct fixture *fixture = fixture_with_gang(12, false);
    struct ask large = sized_row("*", 4, HOST_MB);
    large.priority = 2;

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 8), large)));

    CHECK_INT(pending(fixture), 12);
    struct keys_status status;
    status_of_keys(fixture->application, fixture->now, 2, check_arena(), &status);
    CHECK(strstr(status.keys.items[1].waiting_for, "no room") == NULL);
    fixture_end_steered(fixture);
}

TEST(a_gang_keeps_to_a_spread_rule_and_is_refused_if_the_rule_never_lets_it_fit)
{
    struct placement placement = {
        .rule_count = 1,
        .rules = {{.kind = RULE_SPREAD, .scope = SCOPE_HOST, .required = true}},
        .gang = {ALL_HOSTS + 1, TIMEOUT_MS, false}};
    struct fixture *fixture = fixture_begin_steered(&placement);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", ALL_HOSTS + 1))));
    CHECK_CONTAINS(gang_of(fixture).message, "is refused in 10 s");
    quiet_heartbeats(fixture, TIMEOUT_MS - FIXTURE_HEARTBEAT);
    am_allocates(fixture, REQUEST(0));
    rms_reply_empty(fixture);

    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_INVALID_RESOURCE), "would hold only 5");
    CHECK_INT(pending(fixture), 0);
    fixture_end_steered(fixture);
}

TEST(a_gang_is_not_refused_while_a_subcluster_that_it_needs_has_left_the_federation)
{
    struct fixture *fixture = fixture_with_gang(30, false);
    fixture->view.members = fixture->view.active = ALL_RMS & ~subcluster_bit(WEST);
    fixture->view.generation++;

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 30))));

    CHECK_CONTAINS(gang_of(fixture).message, "room for only 24 of the 30");
    fixture_end_steered(fixture);
}

TEST(a_gang_that_is_larger_than_the_asks_fails_the_calls_until_they_grow)
{
    struct fixture *fixture = fixture_with_gang(4, false);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 3))));
    quiet_heartbeats(fixture, TIMEOUT_MS - FIXTURE_HEARTBEAT);

    am_allocates(fixture, REQUEST(0));
    rms_reply_empty(fixture);
    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_INVALID_RESOURCE), "asks for only 3");

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 4))));
    CHECK_INT(home_grants(fixture, 2, 5).allocated.count, 4);
    fixture_end_steered(fixture);
}

TEST(a_gang_gives_back_at_its_timeout_and_pauses_longer_each_time)
{
    struct fixture *fixture = fixture_holding(3, 4, false);
    int64_t began_at = fixture->now;

    CHECK_INT(heartbeats_until_release(fixture, 20), 3);
    CHECK_INT(fixture->now - began_at, TIMEOUT_MS + FIXTURE_HEARTBEAT);
    CHECK_INT(pending(fixture), 0);
    int64_t first_pause = gang_of(fixture).seconds_left;
    while (gang_of(fixture).tries < 4) {
        quiet_heartbeat(fixture, REQUEST(0));
    }

    CHECK_STRING(gang_of(fixture).state, "paused");
    CHECK(gang_of(fixture).seconds_left > 2 * first_pause);
    fixture_end_steered(fixture);
}

TEST(a_grant_that_comes_during_the_pause_is_released)
{
    struct fixture *fixture = fixture_holding(3, 4, false);
    CHECK_INT(heartbeats_until_release(fixture, 20), 3);

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(home_grants(fixture, 9, 9).allocated.count, 0);

    struct grants_status status;
    status_of_grants(fixture->application, 1, check_arena(), &status);
    CHECK_INT(status.grants.count, 0);
    fixture_end_steered(fixture);
}

TEST(a_gang_gives_back_early_once_the_room_for_the_rest_is_gone)
{
    struct fixture *fixture = fixture_holding(3, 4, false);
    rms_list_their_nodes(fixture, HOST_MB);

    CHECK_INT(heartbeats_until_release(fixture, 5), 3);
    fixture_end_steered(fixture);
}

/* Every RM shows one container's headroom, as a queue does that has passed its guaranteed share. */
static void heartbeat_with_little_headroom(struct fixture *fixture, struct allocate_request request)
{
    am_allocates(fixture, request);
    for (int s = 0; s < FIXTURE_RMS; s++) {
        if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
            rm_replies(fixture, s, RESPONSE(.has_headroom = true, .headroom = {1024, 1}));
        }
    }
    am_hears(fixture);
}

/* Returns how long the state lasts. */
static int64_t stay_with_little_headroom(struct fixture *fixture, const char *state)
{
    int64_t began_at = fixture->now;
    CHECK_STRING(gang_of(fixture).state, state);
    while (strcmp(gang_of(fixture).state, state) == 0) {
        CHECK(fixture->now - began_at < 10 * TIMEOUT_MS);
        heartbeat_with_little_headroom(fixture, REQUEST(0));
    }
    return fixture->now - began_at;
}

TEST(a_gang_tries_beyond_the_headroom_at_once_and_waits_longer_after_each_failed_try)
{
    struct fixture *fixture = fixture_with_gang(8, false);
    for (int i = 0; i < 20; i++) {
        heartbeat_with_little_headroom(fixture, REQUEST(0));
    }

    heartbeat_with_little_headroom(fixture, REQUEST(.asks = ASKS(row("*", 8))));
    CHECK_INT(pending(fixture), 8);

    const int64_t waits_ms[] = {4000, TIMEOUT_MS, TIMEOUT_MS};
    for (int i = 0; i < 3; i++) {
        am_allocates(fixture, REQUEST(0));
        home_grants(fixture, 2 + i, 2 + i);
        int64_t tried_ms = stay_with_little_headroom(fixture, "forming");
        CHECK(tried_ms > 6000 && tried_ms < TIMEOUT_MS);
        stay_with_little_headroom(fixture, "paused");
        CHECK_CONTAINS(gang_of(fixture).message, "limits leave too little");
        CHECK_INT(pending(fixture), 0);
        CHECK_INT(stay_with_little_headroom(fixture, "waiting"), waits_ms[i]);
    }
    fixture_end_steered(fixture);
}

TEST(a_gang_that_has_passed_the_headroom_gives_back_early_at_the_queues_maximum)
{
    struct fixture *fixture = fixture_with_gang(8, false);
    for (int i = 0; i < 20; i++) {
        heartbeat_with_little_headroom(fixture, REQUEST(0));
    }
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 8))));
    home_grants(fixture, 2, 3);
    CHECK_INT(gang_of(fixture).held, 2);

    CHECK(stay_with_little_headroom(fixture, "forming") < TIMEOUT_MS);
    fixture_end_steered(fixture);
}

TEST(a_soft_gang_is_delivered_as_it_is_at_its_timeout)
{
    struct fixture *fixture = fixture_holding(3, 4, true);
    quiet_heartbeats(fixture, TIMEOUT_MS - FIXTURE_HEARTBEAT);

    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).allocated.count, 3);
    CHECK_INT(pending(fixture), 1);
    fixture_end_steered(fixture);
}

TEST(a_held_container_that_ends_is_replaced_and_the_am_never_hears_of_it)
{
    struct fixture *fixture = fixture_holding(3, 4, false);

    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME,
               RESPONSE(.allocated = LIST(struct container, grant(fixture, HOME, 5)),
                        .completed = LIST(struct completion, {.id = grant(fixture, HOME, 2).id})));
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count + am_hears(fixture).completed.count, 0);

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(pending(fixture), 1);
    CHECK_INT(home_grants(fixture, 6, 6).allocated.count, 4);
    fixture_end_steered(fixture);
}

TEST(a_held_container_on_a_host_that_is_blacklisted_since_is_given_back)
{
    struct fixture *fixture = fixture_holding(3, 4, false);

    am_allocates(fixture, REQUEST(.blacklist_additions = LIST(const char *, "h0")));

    CHECK_INT(rm_hears(fixture, HOME).releases.count, 3);
    CHECK_INT(gang_of(fixture).held, 0);
    fixture_end_steered(fixture);
}

TEST(a_silent_ams_gang_is_given_back_well_before_the_containers_expire)
{
    struct fixture *fixture = fixture_holding(3, 4, false);
    fixture->view.timing.container_expiry = 5000;
    quiet_heartbeat(fixture, REQUEST(0));

    time_passes(fixture, 3000 - FIXTURE_HEARTBEAT);

    CHECK_STRING(gang_of(fixture).state, "paused");
    CHECK_INT(heartbeats_until_release(fixture, 1), 3);
    fixture_end_steered(fixture);
}

TEST(a_restart_keeps_what_a_gang_holds_and_its_deadline)
{
    struct fixture *fixture = fixture_holding(3, 4, false);
    quiet_heartbeats(fixture, 3 * FIXTURE_HEARTBEAT);

    daemon_restarts(fixture);
    rms_reply_empty(fixture);
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).allocated.count, 0);

    CHECK_STRING(gang_of(fixture).message, "3 of 4 held, gives up in 6 s.");
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(home_grants(fixture, 5, 5).allocated.count, 4);
    fixture_end_steered(fixture);
}

TEST(a_restart_does_not_make_a_second_gang_of_later_asks)
{
    struct fixture *fixture = fixture_with_gang(2, false);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 2))));
    struct allocate_response first = home_grants(fixture, 2, 3);
    CHECK_INT(first.allocated.count, 2);
    quiet_heartbeat(fixture,
                    REQUEST(.releases = LIST(struct container_id, first.allocated.items[0].id,
                                             first.allocated.items[1].id)));

    daemon_restarts(fixture);
    rms_reply_empty(fixture);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 1))));

    CHECK_INT(pending(fixture), 1);
    fixture_end_steered(fixture);
}

static struct scheduling_request part_of_gang(int64_t id, int32_t containers, const char *tag)
{
    string_array tags = {0};
    *ARRAY_PUSH(check_arena(), tags) = tag;
    struct scheduling_request request = request_of(containers, tags);
    request.allocation_request_id = id;
    return request;
}

static struct allocate_response home_grants_for(struct fixture *fixture, int64_t id, int sequence)
{
    struct container container = grant(fixture, HOME, sequence);
    container.allocation_request_id = id;
    return am_is_granted(fixture, HOME, (container_array)LIST(struct container, container));
}

TEST(small_requests_share_a_gang_through_a_restart_and_a_replacement_passes_alone)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    am_allocates(fixture,
                 REQUEST(.scheduling_requests = REQUESTS(part_of_gang(1, 1, "amrmproxy:gang=2"),
                                                         part_of_gang(2, 1, "amrmproxy:gang=2"))));
    CHECK_INT(home_grants_for(fixture, 1, 2).allocated.count, 0);
    daemon_restarts(fixture);
    rms_reply_empty(fixture);

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(home_grants_for(fixture, 2, 3).allocated.count, 2);

    am_allocates(fixture,
                 REQUEST(.scheduling_requests = REQUESTS(part_of_gang(2, 1, "amrmproxy:gang=2"))));
    CHECK_INT(pending(fixture), 1);
    CHECK(gang_of(fixture).state == NULL);
    fixture_end_steered(fixture);
}

TEST(a_replacement_passes_alone_after_a_gang_of_another_size_and_a_restart)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    am_allocates(fixture,
                 REQUEST(.scheduling_requests = REQUESTS(part_of_gang(0, 2, "amrmproxy:gang=2"))));
    CHECK_INT(home_grants(fixture, 2, 3).allocated.count, 2);
    am_allocates(fixture,
                 REQUEST(.scheduling_requests = REQUESTS(part_of_gang(1, 1, "amrmproxy:gang=1"))));
    CHECK_INT(home_grants_for(fixture, 1, 4).allocated.count, 1);
    daemon_restarts(fixture);
    rms_reply_empty(fixture);

    am_allocates(fixture,
                 REQUEST(.scheduling_requests = REQUESTS(part_of_gang(0, 1, "amrmproxy:gang=2"))));

    CHECK_INT(pending(fixture), 1);
    fixture_end_steered(fixture);
}

static struct fixture *fixture_of_one_rm(void)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    fixture->view.members = fixture->view.active = subcluster_bit(HOME);
    return fixture;
}

static bool short_request_waits(struct fixture *fixture)
{
    quiet_heartbeat(
        fixture, REQUEST(.scheduling_requests = REQUESTS(part_of_gang(0, 1, "amrmproxy:gang=2"))));
    return gang_of(fixture).state != NULL;
}

TEST(a_short_request_passes_in_an_attempt_that_has_kept_containers)
{
    struct fixture *fixture = fixture_of_one_rm();
    struct container kept = grant(fixture, HOME, 5);
    fixture->attempt.number = fixture->report.attempt = 2;
    am_registers(fixture);
    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME, RESPONSE(.previous_containers = LIST(struct container, kept)));
    am_hears(fixture);

    CHECK(!short_request_waits(fixture));
    fixture_end(fixture);
}

TEST(a_short_request_passes_after_a_lost_journal_but_not_after_a_lost_answer_to_register)
{
    for (int lost_journal = 0; lost_journal <= 1; lost_journal++) {
        struct fixture *fixture = fixture_of_one_rm();
        if (lost_journal) {
            am_allocates(fixture, REQUEST(0));
            am_catches(fixture, EXCEPTION_NOT_REGISTERED);
        }
        struct register_request request = {.host = "am-host", .tracking_url = ""};
        am_calls(fixture, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
        rm_throws(fixture, HOME, EXCEPTION_INVALID_MASTER_REQUEST, ALREADY_REGISTERED_MARKER);
        struct new_application answer = {.maximum = fixture->registration.maximum};
        rm_returns(fixture, HOME, codec_encode_new_application(check_arena(), &answer));
        rm_reports(fixture, HOME, fixture->report);
        rm_replies(fixture, HOME, RESPONSE(0));
        am_gets_result(fixture);
        daemon_restarts(fixture);
        rms_reply_empty(fixture);

        CHECK(short_request_waits(fixture) == !lost_journal);
        fixture_end(fixture);
    }
}

TEST(the_gangs_of_two_requests_take_turns_and_hold_up_no_other_request)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    am_allocates(fixture,
                 REQUEST(.scheduling_requests = REQUESTS(part_of_gang(1, 2, "amrmproxy:gang=2"),
                                                         part_of_gang(2, 2, "amrmproxy:gang=2"),
                                                         part_of_gang(3, 1, "plain"))));
    CHECK_INT(pending(fixture), 3);
    CHECK_INT(home_grants_for(fixture, 1, 2).allocated.count, 0);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(home_grants_for(fixture, 2, 3).allocated.count, 0);

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(home_grants_for(fixture, 1, 4).allocated.count, 2);
    quiet_heartbeat(fixture, REQUEST(0));

    CHECK_STRING(gang_of(fixture).message, "0 of 2 held, gives up in 60 s.");
    fixture_end_steered(fixture);
}

TEST(a_request_whose_gang_can_never_fit_is_rejected)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    quiet_heartbeat(fixture, REQUEST(.scheduling_requests = REQUESTS(
                                         part_of_gang(1, 41, "amrmproxy:gang=41:timeout=1s"))));

    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).rejected_scheduling_requests.count, 1);
    CHECK(gang_of(fixture).state == NULL);
    fixture_end_steered(fixture);
}

TEST(a_gathered_gang_of_several_keys_takes_the_rack_that_holds_all_of_it)
{
    struct placement placement = {
        .rule_count = 1,
        .rules = {{.kind = RULE_GATHER, .scope = SCOPE_RACK, .required = true}},
        .gang = {12, TIMEOUT_MS, false}};
    struct fixture *fixture = fixture_begin_steered(&placement);
    struct ask workers = row("*", 10);
    workers.priority = 2;

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 2), workers)));

    CHECK_INT(pending(fixture), 12);
    CHECK_INT(pending_at(fixture, HOME), 0);
    fixture_end_steered(fixture);
}

TEST(a_gang_fits_if_its_first_key_must_run_beside_a_later_one)
{
    struct placement placement = {.rule_count = 1,
                                  .rules = {{.kind = RULE_GATHER,
                                             .scope = SCOPE_HOST,
                                             .role = {.has_priority = true, .priority = 1},
                                             .counted = {.has_priority = true, .priority = 2},
                                             .required = true}},
                                  .gang = {3, TIMEOUT_MS, false}};
    struct fixture *fixture = fixture_begin_steered(&placement);
    struct ask server = row("*", 1);
    server.priority = 2;

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 2), server)));

    CHECK_STRING(gang_of(fixture).state, "forming");
    fixture_end_steered(fixture);
}

TEST(a_gang_is_not_refused_for_the_applications_own_containers)
{
    struct placement placement = {
        .rule_count = 1, .rules = {{.kind = RULE_SPREAD, .scope = SCOPE_HOST, .required = true}}};
    struct fixture *fixture = fixture_begin_steered(&placement);
    am_allocates(fixture, REQUEST(.scheduling_requests = REQUESTS(part_of_gang(1, 1, "plain"))));
    CHECK_INT(home_grants_for(fixture, 1, 2).allocated.count, 1);

    quiet_heartbeat(fixture, REQUEST(.scheduling_requests = REQUESTS(part_of_gang(
                                         2, ALL_HOSTS, "amrmproxy:gang=5:timeout=1s"))));
    quiet_heartbeats(fixture, TIMEOUT_MS);

    CHECK_STRING(gang_of(fixture).state, "waiting");
    fixture_end_steered(fixture);
}

TEST(a_gang_learns_from_a_grant_how_its_size_is_rounded)
{
    struct fixture *fixture = fixture_with_gang(25, false);
    am_allocates(fixture, REQUEST(.asks = ASKS(sized_row("*", 25, 1408))));
    struct container rounded = grant(fixture, HOME, 2);
    rounded.resource.memory_mb = 2048;
    rounded.raw = (struct bytes){0};
    am_is_granted(fixture, HOME, (container_array)LIST(struct container, rounded));

    CHECK_INT(heartbeats_until_release(fixture, 5), 1);
    quiet_heartbeats(fixture, 3 * FIXTURE_HEARTBEAT);

    CHECK_CONTAINS(gang_of(fixture).message, "would hold only 20");
    fixture->urgent = 0;
    quiet_heartbeat(fixture, REQUEST(0));
    CHECK_INT(fixture->urgent, 0);
    fixture_end_steered(fixture);
}

TEST(a_hard_request_makes_the_gang_that_it_shares_hard)
{
    struct fixture *fixture = fixture_begin_steered(NULL);

    quiet_heartbeat(fixture, REQUEST(.scheduling_requests =
                                         REQUESTS(part_of_gang(1, 1, "amrmproxy:gang=2:soft"),
                                                  part_of_gang(2, 1, "amrmproxy:gang=2"))));

    CHECK(!gang_of(fixture).terms.soft);
    fixture_end_steered(fixture);
}

TEST(a_second_gang_whose_count_is_lowered_gives_its_part_back)
{
    struct fixture *fixture = fixture_begin_steered(NULL);
    const char *tag = "amrmproxy:gang=2";
    am_allocates(fixture, REQUEST(.scheduling_requests = REQUESTS(part_of_gang(0, 2, tag))));
    CHECK_INT(home_grants(fixture, 2, 3).allocated.count, 2);
    am_allocates(fixture, REQUEST(.scheduling_requests = REQUESTS(part_of_gang(1, 2, tag))));
    CHECK_INT(home_grants_for(fixture, 1, 4).allocated.count, 0);

    struct allocate_response reply =
        quiet_heartbeat(fixture, REQUEST(.scheduling_requests = REQUESTS(part_of_gang(1, 1, tag))));

    CHECK_INT(reply.allocated.count, 0);
    CHECK_CONTAINS(gang_of(fixture).message, "asks for only 1");
    fixture_end_steered(fixture);
}

TEST(a_gang_holds_on_when_another_of_the_jobs_tags_becomes_wrong)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    struct tier all = {.name = "all", .subclusters = ALL_RMS};
    CHECK(queues_add_tier(fixture->queues, &all, &(struct error){0}));
    fixture->report.tags =
        (string_array)LIST(const char *, "amrmproxy:tiers=all", "amrmproxy:gang=4");
    fixture->view.inventory = inventory_create(&fixture->view.hash_key);
    rms_list_their_nodes(fixture, 0);
    am_registers(fixture);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 4))));
    CHECK_INT(home_grants(fixture, 2, 4).allocated.count, 0);

    struct queues *without_tiers = queues_create();
    CHECK(queues_add(without_tiers, "*", queues_find(fixture->queues, "*"), &(struct error){0}));
    queues_destroy(fixture->queues);
    fixture->view.queues = fixture->queues = without_tiers;
    fixture->view.generation++;

    quiet_heartbeats(fixture, 2 * TIMEOUT_MS);
    CHECK_STRING(gang_of(fixture).state, "waiting");
    fixture_end_steered(fixture);
}

TEST(a_gang_among_very_many_keys_takes_only_the_first_of_them)
{
    enum { KEYS = 40000, SIZE = 4 };
    struct fixture *fixture = fixture_with_gang(SIZE, false);
    struct allocate_request request = {0};
    for (int id = 0; id < KEYS; id++) {
        struct ask *ask = ARRAY_PUSH(check_arena(), request.asks);
        *ask = row("*", 1);
        ask->allocation_request_id = id;
    }
    am_allocates(fixture, request);
    time_passes(fixture, FIXTURE_HEARTBEAT);
    rms_reply_empty(fixture);
    am_hears(fixture);
    quiet_heartbeat(fixture, REQUEST(0));

    CHECK_INT(gang_of(fixture).asked, MAX_GANG_SIZE);
    CHECK_INT(pending(fixture), SIZE);
    fixture_end_steered(fixture);
}
