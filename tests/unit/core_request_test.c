/* Where the core sends each field of an allocate request, and what it does with refusals. */
#include <string.h>

#include "proxy/core/step/limits.h"
#include "tests/unit/fixture.h"

static void rms_refuse_every_ask(struct fixture *fixture)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        if (fixture->calling[s] && count_of(rm_hears(fixture, s), "*") > 0) {
            rm_throws(fixture, s, EXCEPTION_INVALID_LABEL, "no such label");
        }
    }
}

TEST(plain_asks_follow_the_weights)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 20))));

    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), 10);
    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 6);
    CHECK_INT(count_of(rm_hears(fixture, WEST), "*"), 4);
    fixture_end(fixture);
}

TEST(a_host_ask_goes_to_its_owner_with_all_that_it_carries)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = {.asks = ASKS(row("H2", 1), row("/r2", 1), row("*", 1))};
    for (size_t i = 0; i < request.asks.count; i++) {
        request.asks.items[i].allocation_request_id = 42;
        request.asks.items[i].enforce_execution_type = true;
    }
    request.asks.items[2].label = "gpu";

    am_allocates(fixture, request);

    struct allocate_request heard = rm_hears(fixture, WEST);
    CHECK_INT(heard.asks.count, 3);
    CHECK_INT(count_of(heard, "H2"), 1);
    CHECK_INT(count_of(heard, "/r2"), 1);
    for (size_t i = 0; i < heard.asks.count; i++) {
        const struct ask *ask = &heard.asks.items[i];
        CHECK_INT(ask->allocation_request_id, 42);
        CHECK(ask->enforce_execution_type);
        CHECK_STRING(ask->label, strcmp(ask->resource_name, "*") == 0 ? "gpu" : NULL);
    }
    CHECK_INT(rm_hears(fixture, HOME).asks.count + rm_hears(fixture, EAST).asks.count, 0);
    fixture_end(fixture);
}

TEST(a_cancel_reaches_every_rm_that_holds_a_share_and_is_said_once)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 100))));

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 0))));

    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_INT(count_of(rm_hears(fixture, s), "*"), 0);
    }
    rms_reply_empty(fixture);
    am_hears(fixture);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(rm_hears(fixture, HOME).asks.count, 0);
    fixture_end(fixture);
}

TEST(a_zero_row_of_an_old_size_does_not_cancel_the_new_ask)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10))));

    am_allocates(fixture, REQUEST(.asks = ASKS(sized_row("*", 20, 2048), row("*", 0))));

    struct allocate_request heard = rm_hears(fixture, HOME);
    CHECK_INT(count_of(heard, "*"), 10);
    CHECK_INT(heard.asks.items[heard.asks.count - 1].capability->memory_mb, 2048);
    rms_reply_empty(fixture);
    am_hears(fixture);
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 0))));
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), NO_ROW);
    fixture_end(fixture);
}

TEST(an_oversized_ask_is_refused_whole_and_its_zero_row_is_not)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct ask valid = row("*", 10);
    valid.priority = 2;

    am_allocates(fixture, REQUEST(.asks = ASKS(valid, sized_row("*", 1, FIXTURE_MAXIMUM_MB + 1))));
    am_catches(fixture, EXCEPTION_INVALID_RESOURCE);
    rms_reply_empty(fixture);
    am_allocates(fixture,
                 REQUEST(.asks = ASKS(sized_row("*", 0, FIXTURE_MAXIMUM_MB + 1), row("*", 20))));

    struct allocate_request heard = rm_hears(fixture, HOME);
    CHECK_INT(heard.asks.count, 1);
    CHECK_INT(heard.asks.items[0].priority, 1);
    CHECK_INT(heard.asks.items[0].containers, 10);
    fixture_end(fixture);
}

static void node_joins(struct fixture *fixture, int subcluster, int64_t memory_mb)
{
    struct node_report node = {
        .host = "new", .rack = "/r1", .capability = {memory_mb, 4}, .state = NODE_RUNNING};
    heartbeat_reaches(fixture, subcluster);
    rm_replies(fixture, subcluster, RESPONSE(.updated_nodes = LIST(struct node_report, node)));
    rms_reply_empty(fixture);
    am_hears(fixture);
}

TEST(an_ask_past_every_known_maximum_goes_to_the_rm_that_a_larger_node_has_joined)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request large =
        REQUEST(.asks = ASKS(sized_row("*", 3, FIXTURE_MAXIMUM_MB + 1)));
    node_joins(fixture, WEST, FIXTURE_MAXIMUM_MB);
    am_allocates(fixture, large);
    am_catches(fixture, EXCEPTION_INVALID_RESOURCE);
    rms_reply_empty(fixture);

    node_joins(fixture, EAST, FIXTURE_MAXIMUM_MB + 1024);
    am_allocates(fixture, large);

    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 3);
    CHECK(!fixture->calling[WEST]);
    fixture_end(fixture);
}

TEST(a_larger_node_is_remembered_across_a_restart_and_its_rm_has_the_last_word)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    node_joins(fixture, EAST, FIXTURE_MAXIMUM_MB + 1024);
    daemon_restarts(fixture);
    for (int beat = 0; beat < 3; beat++) {
        quiet_heartbeat(fixture, REQUEST(0));
    }

    am_allocates(fixture, REQUEST(.asks = ASKS(sized_row("*", 3, FIXTURE_MAXIMUM_MB + 1))));
    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 3);
    rm_throws(fixture, EAST, EXCEPTION_INVALID_RESOURCE, "the queue allows less");
    rms_reply_empty(fixture);

    CHECK_STRING(am_catches(fixture, EXCEPTION_INVALID_RESOURCE), "the queue allows less");
    fixture_end(fixture);
}

TEST(a_share_moves_before_a_new_unmanaged_am_with_too_small_a_maximum_asks_for_it)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    am_allocates(fixture, REQUEST(.asks = ASKS(sized_row("*", 70, 4096))));

    fixture->registration.maximum.memory_mb = 2048;
    rm_starts_unmanaged_am(fixture, EAST);
    fixture->registration.maximum.memory_mb = FIXTURE_MAXIMUM_MB;
    rm_starts_unmanaged_am(fixture, WEST);

    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), NO_ROW);
    CHECK_INT(count_of(rm_hears(fixture, WEST), "*"), 20);
    fixture_end(fixture);
}

TEST(a_cancel_of_one_execution_type_is_followed_by_the_count_of_the_other)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct ask opportunistic = row("*", 20);
    opportunistic.execution_type = EXECUTION_OPPORTUNISTIC;
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10), opportunistic)));
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 0))));

    am_allocates(fixture, REQUEST(0));

    struct allocate_request heard = rm_hears(fixture, HOME);
    CHECK_INT(count_of(heard, "*"), 10);
    CHECK_INT(heard.asks.items[0].execution_type, EXECUTION_OPPORTUNISTIC);
    fixture_end(fixture);
}

TEST(a_key_that_one_rm_refuses_moves_and_that_calls_releases_go_again)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container held = am_obtains(fixture, EAST, 1);
    struct ask ask = row("*", 70);
    ask.priority = 2;
    am_allocates(fixture,
                 REQUEST(.asks = ASKS(ask), .releases = LIST(struct container_id, held.id)));
    rm_replies(fixture, HOME, RESPONSE(0));
    rm_replies(fixture, WEST, RESPONSE(0));

    rm_throws(fixture, EAST, EXCEPTION_INVALID_RESOURCE, "too large for this queue");
    am_hears(fixture);
    am_allocates(fixture, REQUEST(0));

    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), 50);
    CHECK_INT(count_of(rm_hears(fixture, WEST), "*"), 20);
    CHECK(count_of(rm_hears(fixture, EAST), "*") <= 0);
    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    fixture_end(fixture);
}

/* Returns true if the call fails. */
static bool beat_among_refusing_rms(struct fixture *fixture, struct allocate_request request)
{
    am_allocates(fixture, request);
    for (int round = 0; round < 2 * FIXTURE_RMS; round++) {
        rms_refuse_every_ask(fixture);
        for (int s = 0; s < FIXTURE_RMS; s++) {
            if (fixture->calling[s] && count_of(rm_hears(fixture, s), "*") <= 0) {
                rm_replies(fixture, s, RESPONSE(0));
            }
        }
    }
    time_passes(fixture, FIXTURE_BUDGET);
    if (fixture->answer.exception == NULL) {
        am_hears(fixture);
        return false;
    }
    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_INVALID_LABEL), "no such label");
    return true;
}

TEST(a_key_that_every_rm_refuses_fails_each_call_until_it_is_withdrawn_or_changed)
{
    const struct ask ways_out[] = {row("*", 0), sized_row("*", 1, 2048)};
    for (size_t i = 0; i < COUNT_OF(ways_out); i++) {
        struct fixture *fixture = fixture_begin_joined(fixture_policy());
        beat_among_refusing_rms(fixture, REQUEST(.asks = ASKS(row("*", 1))));

        for (int heartbeat = 0; heartbeat < 100; heartbeat++) {
            CHECK(beat_among_refusing_rms(fixture, REQUEST(0)));
        }

        quiet_heartbeat(fixture, REQUEST(.asks = ASKS(ways_out[i])));
        fixture_end(fixture);
    }
}

TEST(calls_succeed_again_once_an_rm_takes_what_all_had_refused)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    CHECK(beat_among_refusing_rms(fixture, REQUEST(.asks = ASKS(row("*", 10)))));

    time_passes(fixture, 5 * FIXTURE_HEARTBEAT);
    am_allocates(fixture, REQUEST(0));

    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), 5);
    rms_reply_empty(fixture);
    am_hears(fixture);
    fixture_end(fixture);
}

TEST(a_passing_yarn_exception_of_the_only_rm_costs_no_ask)
{
    struct fixture *fixture = fixture_begin_registered((struct policy){.kind = POLICY_HOME});
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));

    rm_throws(fixture, HOME, EXCEPTION_YARN, "the scheduler is busy");
    am_hears(fixture);

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), 10);
    rms_reply_empty(fixture);
    am_hears(fixture);
    fixture_end(fixture);
}

TEST(the_reject_policy_refuses_asks_by_the_queues_name_and_allows_heartbeats)
{
    struct fixture *fixture = fixture_begin_registered((struct policy){.kind = POLICY_REJECT});
    quiet_heartbeat(fixture, REQUEST(0));

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 1))));

    CHECK(fixture->answered && fixture->answer.exception != NULL);
    CHECK(!outcome_is_transient(&fixture->answer));
    CHECK_CONTAINS(fixture->answer.message, "root.etl");
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(rm_hears(fixture, HOME).asks.count, 0);
    fixture_end(fixture);
}

TEST(releases_and_updates_go_to_the_rm_that_granted_the_container)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container east = am_obtains(fixture, EAST, 1);
    struct container west = am_obtains(fixture, WEST, 1);
    struct container_update bigger = {.id = west.id, .capability = {2048, 1}};

    am_allocates(fixture, REQUEST(.releases = LIST(struct container_id, east.id),
                                  .updates = LIST(struct container_update, bigger)));

    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    CHECK_INT(rm_hears(fixture, EAST).releases.items[0].number, east.id.number);
    CHECK_INT(rm_hears(fixture, WEST).updates.count, 1);
    CHECK_INT(rm_hears(fixture, WEST).updates.items[0].capability.memory_mb, 2048);
    CHECK_INT(rm_hears(fixture, HOME).releases.count + rm_hears(fixture, WEST).releases.count, 0);
    CHECK_INT(rm_hears(fixture, HOME).updates.count + rm_hears(fixture, EAST).updates.count, 0);
    fixture_end(fixture);
}

TEST(an_update_of_an_unknown_container_ends_in_an_update_error)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container_update update = {.id = grant(fixture, HOME, 99).id, .capability = {2048, 1}};

    struct allocate_response heard =
        quiet_heartbeat(fixture, REQUEST(.updates = LIST(struct container_update, update)));

    CHECK_INT(heard.update_errors.count, 1);
    CHECK_STRING(heard.update_errors.items[0].reason, "INVALID_CONTAINER_ID");
    fixture_end(fixture);
}

TEST(refused_calls_stop_allocating_once_the_pending_response_is_full)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request bad = REQUEST(.asks = ASKS(sized_row("*", 1, FIXTURE_MAXIMUM_MB + 1)));
    static const uint8_t field_of_16_mib[] = {0xfa, 0x3e, 0x80, 0x80, 0x80, 0x08};
    struct bytes reported = {.size = sizeof(field_of_16_mib) + (16 << 20)};
    reported.data = memcpy(arena_alloc(check_arena(), reported.size, 1), field_of_16_mib,
                           sizeof(field_of_16_mib));
    am_allocates(fixture, bad);
    am_catches(fixture, EXCEPTION_INVALID_RESOURCE);
    rm_replies(fixture, HOME, RESPONSE(.unknown = reported));
    rms_reply_empty(fixture);

    am_allocates(fixture, bad);

    am_catches(fixture, EXCEPTION_INVALID_RESOURCE);
    CHECK(!fixture->calling[HOME]);
    CHECK_BYTES(quiet_heartbeat(fixture, REQUEST(0)).unknown, reported);
    fixture_end(fixture);
}

TEST(blacklisted_hosts_and_racks_go_to_their_owners)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, REQUEST(.blacklist_additions = LIST(const char *, "h1", "/striped")));

    CHECK_INT(rm_hears(fixture, HOME).blacklist_additions.count, 0);
    CHECK_INT(rm_hears(fixture, EAST).blacklist_additions.count, 2);
    CHECK_INT(rm_hears(fixture, WEST).blacklist_additions.count, 1);
    CHECK_STRING(rm_hears(fixture, WEST).blacklist_additions.items[0], "/striped");
    rms_reply_empty(fixture);
    am_hears(fixture);
    am_allocates(fixture, REQUEST(.blacklist_removals = LIST(const char *, "h1")));
    CHECK_INT(rm_hears(fixture, EAST).blacklist_removals.count, 1);
    CHECK_STRING(rm_hears(fixture, EAST).blacklist_removals.items[0], "h1");
    CHECK(!fixture->calling[WEST]);
    fixture_end(fixture);
}

TEST(a_blacklisted_name_that_the_machine_list_lacks_goes_to_every_rm)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, REQUEST(.blacklist_additions = LIST(const char *, "stranger")));

    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_INT(rm_hears(fixture, s).blacklist_additions.count, 1);
    }
    fixture_end(fixture);
}

TEST(a_blacklist_starts_no_unmanaged_am_and_reaches_one_that_starts_later)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.blacklist_additions = LIST(const char *, "h1")));
    CHECK(!fixture->calling[EAST]);

    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_starts_unmanaged_am(fixture, EAST);

    CHECK_INT(rm_hears(fixture, EAST).blacklist_additions.count, 1);
    fixture_end(fixture);
}

TEST(an_rm_that_is_slow_to_start_hears_the_blacklist_as_it_is_by_then)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.blacklist_additions = LIST(const char *, "kept", "lifted")));
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_starts_unmanaged_am(fixture, EAST);
    CHECK_INT(rm_hears(fixture, EAST).blacklist_additions.count, 2);
    rm_replies(fixture, EAST, (struct allocate_response){0});

    am_allocates(fixture, REQUEST(.blacklist_additions = LIST(const char *, "new"),
                                  .blacklist_removals = LIST(const char *, "lifted")));
    rm_starts_unmanaged_am(fixture, WEST);

    CHECK_INT(rm_hears(fixture, WEST).blacklist_additions.count, 2);
    CHECK_STRING(rm_hears(fixture, WEST).blacklist_additions.items[0], "new");
    CHECK_STRING(rm_hears(fixture, WEST).blacklist_additions.items[1], "kept");
    CHECK_INT(rm_hears(fixture, WEST).blacklist_removals.count, 0);
    fixture_end(fixture);
}

TEST(progress_goes_to_every_rm)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, REQUEST(.progress = 0.25F));

    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_NEAR(rm_hears(fixture, s).progress, 0.25, 0);
    }
    fixture_end(fixture);
}

TEST(the_tracking_url_and_unknown_fields_go_home)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, REQUEST(.tracking_url = "new-ui", .unknown = UNKNOWN_FIELD));

    struct allocate_request home = rm_hears(fixture, HOME);
    CHECK_STRING(home.tracking_url, "new-ui");
    CHECK_BYTES(home.unknown, UNKNOWN_FIELD);
    CHECK_INT(rm_hears(fixture, EAST).unknown.size, 0);
    fixture_end(fixture);
}

/* ---- Calls too large for one step ---- */

enum { MANY_ROWS = 5000 };

/* An ANY row and then rows of unknown hosts, which go to every RM. */
static struct allocate_request large_request(void)
{
    struct allocate_request request = {.tracking_url = "new-ui"};
    *ARRAY_PUSH(check_arena(), request.asks) = row("*", 100);
    for (int i = 1; i < MANY_ROWS; i++) {
        *ARRAY_PUSH(check_arena(), request.asks) = row(arena_format(check_arena(), "n%d", i), 1);
    }
    return request;
}

TEST(a_large_call_reaches_an_rm_in_bounded_calls_with_its_any_row_last)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, large_request());

    CHECK(!fixture->calling[HOME]);
    CHECK_STRING(rm_hears(fixture, HOME).tracking_url, "new-ui");
    for (size_t heard = 0; heard < MANY_ROWS;) {
        struct allocate_request call = rm_hears(fixture, HOME);
        heard += call.asks.count;
        CHECK(call.asks.count > 0 && call.asks.count <= MAX_ROWS_PER_CALL);
        CHECK_INT(count_of(call, "*") != NO_ROW, heard == MANY_ROWS);
        rm_replies(fixture, HOME, RESPONSE(0));
    }
    CHECK(!fixture->calling[HOME]);
    fixture_end(fixture);
}

TEST(an_rm_hears_the_any_row_though_hosts_are_restated_faster_than_it_answers)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    bool heard = false;

    for (int calls = 0; calls < 2 * MANY_ROWS / MAX_ROWS_PER_CALL; calls++) {
        am_allocates(fixture, large_request());
        time_passes(fixture, FIXTURE_HEARTBEAT);
        am_hears(fixture);
        heard |= count_of(rm_hears(fixture, HOME), "*") > 0;
        rm_replies(fixture, HOME, RESPONSE(0));
    }

    CHECK(heard);
    fixture_end(fixture);
}

TEST(a_large_call_that_is_retried_again_and_again_goes_on_from_where_it_was)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = large_request();
    request.response_id = fixture->response_id;
    struct bytes argument = codec_encode_allocate_request(check_arena(), &request);

    for (int tries = 0; tries < 100 && !fixture->calling[HOME]; tries++) {
        am_calls(fixture, METHOD_ALLOCATE, argument);
        time_passes(fixture, 1);
    }

    CHECK(fixture->calling[HOME]);
    CHECK_STRING(rm_hears(fixture, HOME).tracking_url, "new-ui");
    fixture_end(fixture);
}

TEST(a_large_call_whose_last_row_is_bad_changes_nothing)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = large_request();
    *ARRAY_PUSH(check_arena(), request.asks) = sized_row("h1", 1, FIXTURE_MAXIMUM_MB + 1);

    am_allocates(fixture, request);

    struct allocate_request home = rm_hears(fixture, HOME);
    am_catches(fixture, EXCEPTION_INVALID_RESOURCE);
    CHECK_INT(home.asks.count, 0);
    CHECK(home.tracking_url == NULL);
    fixture_end(fixture);
}

TEST(a_large_call_that_is_cut_short_is_refused)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = large_request();
    struct bytes argument = codec_encode_allocate_request(check_arena(), &request);
    argument.size -= 1;

    am_calls(fixture, METHOD_ALLOCATE, argument);

    CHECK(strstr(am_catches(fixture, EXCEPTION_YARN), "malformed") != NULL);
    fixture_end(fixture);
}
