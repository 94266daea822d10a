/* Where the core sends each field of an allocate request, and what it does with refusals. */
#include <string.h>

#include "proxy/core/step/limits.h"
#include "tests/unit/talk.h"

static void rms_refuse_every_ask(struct talk *talk)
{
    for (int s = 0; s < TALK_RMS; s++) {
        if (talk->calling[s] && count_of(rm_hears(talk, s), "*") > 0) {
            rm_throws(talk, s, EXCEPTION_INVALID_LABEL, "no such label");
        }
    }
}

TEST(plain_asks_follow_the_weights)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 20))));

    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), 10);
    CHECK_INT(count_of(rm_hears(talk, EAST), "*"), 6);
    CHECK_INT(count_of(rm_hears(talk, WEST), "*"), 4);
    talk_end(talk);
}

TEST(a_host_ask_goes_to_its_owner_with_all_that_it_carries)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request request = {.asks = ASKS(row("H2", 1), row("/r2", 1), row("*", 1))};
    for (size_t i = 0; i < request.asks.count; i++) {
        request.asks.items[i].allocation_request_id = 42;
        request.asks.items[i].enforce_execution_type = true;
    }
    request.asks.items[2].label = "gpu";

    am_allocates(talk, request);

    struct allocate_request heard = rm_hears(talk, WEST);
    CHECK_INT(heard.asks.count, 3);
    CHECK_INT(count_of(heard, "H2"), 1);
    CHECK_INT(count_of(heard, "/r2"), 1);
    for (size_t i = 0; i < heard.asks.count; i++) {
        const struct ask *ask = &heard.asks.items[i];
        CHECK_INT(ask->allocation_request_id, 42);
        CHECK(ask->enforce_execution_type);
        CHECK_STRING(ask->label, strcmp(ask->resource_name, "*") == 0 ? "gpu" : NULL);
    }
    CHECK_INT(rm_hears(talk, HOME).asks.count + rm_hears(talk, EAST).asks.count, 0);
    talk_end(talk);
}

TEST(a_cancel_reaches_every_rm_that_holds_a_share_and_is_said_once)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 100))));

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 0))));

    for (int s = 0; s < TALK_RMS; s++) {
        CHECK_INT(count_of(rm_hears(talk, s), "*"), 0);
    }
    rms_have_no_news(talk);
    am_hears(talk);
    am_allocates(talk, REQUEST(0));
    CHECK_INT(rm_hears(talk, HOME).asks.count, 0);
    talk_end(talk);
}

TEST(a_zero_row_of_an_old_size_does_not_cancel_the_new_ask)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 10))));

    am_allocates(talk, REQUEST(.asks = ASKS(sized_row("*", 20, 2048), row("*", 0))));

    struct allocate_request heard = rm_hears(talk, HOME);
    CHECK_INT(count_of(heard, "*"), 10);
    CHECK_INT(heard.asks.items[heard.asks.count - 1].capability->memory_mb, 2048);
    rms_have_no_news(talk);
    am_hears(talk);
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 0))));
    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), NO_ROW);
    talk_end(talk);
}

TEST(an_oversized_ask_is_refused_whole_and_its_zero_row_is_not)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct ask valid = row("*", 10);
    valid.priority = 2;

    am_allocates(talk, REQUEST(.asks = ASKS(valid, sized_row("*", 1, TALK_MAXIMUM_MB + 1))));
    am_catches(talk, EXCEPTION_INVALID_RESOURCE);
    rms_have_no_news(talk);
    am_allocates(talk, REQUEST(.asks = ASKS(sized_row("*", 0, TALK_MAXIMUM_MB + 1), row("*", 20))));

    struct allocate_request heard = rm_hears(talk, HOME);
    CHECK_INT(heard.asks.count, 1);
    CHECK_INT(heard.asks.items[0].priority, 1);
    CHECK_INT(heard.asks.items[0].containers, 10);
    talk_end(talk);
}

static void node_joins(struct talk *talk, int subcluster, int64_t memory_mb)
{
    struct node_report node = {
        .host = "new", .rack = "/r1", .capability = {memory_mb, 4}, .state = NODE_RUNNING};
    am_allocates(talk, REQUEST(0));
    rm_replies(talk, subcluster, RESPONSE(.updated_nodes = LIST(struct node_report, node)));
    rms_have_no_news(talk);
    am_hears(talk);
}

TEST(an_ask_past_every_known_maximum_goes_to_the_rm_that_a_larger_node_has_joined)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request large = REQUEST(.asks = ASKS(sized_row("*", 3, TALK_MAXIMUM_MB + 1)));
    node_joins(talk, WEST, TALK_MAXIMUM_MB);
    am_allocates(talk, large);
    am_catches(talk, EXCEPTION_INVALID_RESOURCE);
    rms_have_no_news(talk);

    node_joins(talk, EAST, TALK_MAXIMUM_MB + 1024);
    am_allocates(talk, large);

    CHECK_INT(count_of(rm_hears(talk, EAST), "*"), 3);
    CHECK_INT(count_of(rm_hears(talk, WEST), "*"), NO_ROW);
    talk_end(talk);
}

TEST(a_larger_node_is_remembered_across_a_restart_and_its_rm_has_the_last_word)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    node_joins(talk, EAST, TALK_MAXIMUM_MB + 1024);
    daemon_restarts(talk);
    for (int beat = 0; beat < 3; beat++) {
        quiet_heartbeat(talk, REQUEST(0));
    }

    am_allocates(talk, REQUEST(.asks = ASKS(sized_row("*", 3, TALK_MAXIMUM_MB + 1))));
    CHECK_INT(count_of(rm_hears(talk, EAST), "*"), 3);
    rm_throws(talk, EAST, EXCEPTION_INVALID_RESOURCE, "the queue allows less");
    rms_have_no_news(talk);

    CHECK_STRING(am_catches(talk, EXCEPTION_INVALID_RESOURCE), "the queue allows less");
    talk_end(talk);
}

TEST(a_share_moves_before_a_new_unmanaged_am_with_too_small_a_maximum_asks_for_it)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    am_allocates(talk, REQUEST(.asks = ASKS(sized_row("*", 70, 4096))));

    talk->registration.maximum.memory_mb = 2048;
    rm_starts_unmanaged_am(talk, EAST);
    talk->registration.maximum.memory_mb = TALK_MAXIMUM_MB;
    rm_starts_unmanaged_am(talk, WEST);

    CHECK_INT(count_of(rm_hears(talk, EAST), "*"), NO_ROW);
    CHECK_INT(count_of(rm_hears(talk, WEST), "*"), 20);
    talk_end(talk);
}

TEST(a_cancel_of_one_execution_type_is_followed_by_the_count_of_the_other)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct ask opportunistic = row("*", 20);
    opportunistic.execution_type = EXECUTION_OPPORTUNISTIC;
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 10), opportunistic)));
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 0))));

    am_allocates(talk, REQUEST(0));

    struct allocate_request heard = rm_hears(talk, HOME);
    CHECK_INT(count_of(heard, "*"), 10);
    CHECK_INT(heard.asks.items[0].execution_type, EXECUTION_OPPORTUNISTIC);
    talk_end(talk);
}

TEST(a_key_that_one_rm_refuses_moves_and_that_calls_releases_go_again)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container held = am_obtains(talk, EAST, 1);
    struct ask ask = row("*", 70);
    ask.priority = 2;
    am_allocates(talk, REQUEST(.asks = ASKS(ask), .releases = LIST(struct container_id, held.id)));
    rm_replies(talk, HOME, RESPONSE(0));
    rm_replies(talk, WEST, RESPONSE(0));

    rm_throws(talk, EAST, EXCEPTION_INVALID_RESOURCE, "too large for this queue");
    am_hears(talk);
    am_allocates(talk, REQUEST(0));

    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), 50);
    CHECK_INT(count_of(rm_hears(talk, WEST), "*"), 20);
    CHECK(count_of(rm_hears(talk, EAST), "*") <= 0);
    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    talk_end(talk);
}

/* Returns true if the call fails. */
static bool beat_among_refusing_rms(struct talk *talk, struct allocate_request request)
{
    am_allocates(talk, request);
    for (int round = 0; round < 2 * TALK_RMS; round++) {
        rms_refuse_every_ask(talk);
        for (int s = 0; s < TALK_RMS; s++) {
            if (talk->calling[s] && count_of(rm_hears(talk, s), "*") <= 0) {
                rm_replies(talk, s, RESPONSE(0));
            }
        }
    }
    time_passes(talk, TALK_BUDGET);
    if (talk->answer.exception == NULL) {
        am_hears(talk);
        return false;
    }
    CHECK_CONTAINS(am_catches(talk, EXCEPTION_INVALID_LABEL), "no such label");
    return true;
}

TEST(a_key_that_every_rm_refuses_fails_each_call_until_it_is_withdrawn_or_changed)
{
    const struct ask ways_out[] = {row("*", 0), sized_row("*", 1, 2048)};
    for (size_t i = 0; i < COUNT_OF(ways_out); i++) {
        struct talk *talk = talk_begin_joined(talk_policy());
        beat_among_refusing_rms(talk, REQUEST(.asks = ASKS(row("*", 1))));

        for (int heartbeat = 0; heartbeat < 100; heartbeat++) {
            CHECK(beat_among_refusing_rms(talk, REQUEST(0)));
        }

        quiet_heartbeat(talk, REQUEST(.asks = ASKS(ways_out[i])));
        talk_end(talk);
    }
}

TEST(calls_succeed_again_once_an_rm_takes_what_all_had_refused)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    CHECK(beat_among_refusing_rms(talk, REQUEST(.asks = ASKS(row("*", 10)))));

    time_passes(talk, 5 * TALK_HEARTBEAT);
    am_allocates(talk, REQUEST(0));

    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), 5);
    rms_have_no_news(talk);
    am_hears(talk);
    talk_end(talk);
}

TEST(a_passing_yarn_exception_of_the_only_rm_costs_no_ask)
{
    struct talk *talk = talk_begin_registered((struct policy){.kind = POLICY_HOME});
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));

    rm_throws(talk, HOME, EXCEPTION_YARN, "the scheduler is busy");
    am_hears(talk);

    am_allocates(talk, REQUEST(0));
    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), 10);
    rms_have_no_news(talk);
    am_hears(talk);
    talk_end(talk);
}

TEST(the_reject_policy_refuses_asks_by_the_queues_name_and_allows_heartbeats)
{
    struct talk *talk = talk_begin_registered((struct policy){.kind = POLICY_REJECT});
    quiet_heartbeat(talk, REQUEST(0));

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 1))));

    CHECK(talk->answered && talk->answer.exception != NULL);
    CHECK(!outcome_is_transient(&talk->answer));
    CHECK_CONTAINS(talk->answer.message, "root.etl");
    am_allocates(talk, REQUEST(0));
    CHECK_INT(rm_hears(talk, HOME).asks.count, 0);
    talk_end(talk);
}

TEST(releases_and_updates_go_to_the_rm_that_granted_the_container)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container east = am_obtains(talk, EAST, 1);
    struct container west = am_obtains(talk, WEST, 1);
    struct container_update bigger = {.id = west.id, .capability = {2048, 1}};

    am_allocates(talk, REQUEST(.releases = LIST(struct container_id, east.id),
                               .updates = LIST(struct container_update, bigger)));

    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    CHECK_INT(rm_hears(talk, EAST).releases.items[0].number, east.id.number);
    CHECK_INT(rm_hears(talk, WEST).updates.count, 1);
    CHECK_INT(rm_hears(talk, WEST).updates.items[0].capability.memory_mb, 2048);
    CHECK_INT(rm_hears(talk, HOME).releases.count + rm_hears(talk, WEST).releases.count, 0);
    CHECK_INT(rm_hears(talk, HOME).updates.count + rm_hears(talk, EAST).updates.count, 0);
    talk_end(talk);
}

TEST(an_update_of_an_unknown_container_ends_in_an_update_error)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container_update update = {.id = grant(talk, HOME, 99).id, .capability = {2048, 1}};

    struct allocate_response heard =
        quiet_heartbeat(talk, REQUEST(.updates = LIST(struct container_update, update)));

    CHECK_INT(heard.update_errors.count, 1);
    CHECK_STRING(heard.update_errors.items[0].reason, "INVALID_CONTAINER_ID");
    talk_end(talk);
}

TEST(refused_calls_stop_fetching_news_once_the_mailbox_is_full)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request bad = REQUEST(.asks = ASKS(sized_row("*", 1, TALK_MAXIMUM_MB + 1)));
    static const uint8_t field_of_16_mib[] = {0xfa, 0x3e, 0x80, 0x80, 0x80, 0x08};
    struct bytes news = {.size = sizeof(field_of_16_mib) + (16 << 20)};
    news.data =
        memcpy(arena_alloc(check_arena(), news.size, 1), field_of_16_mib, sizeof(field_of_16_mib));
    am_allocates(talk, bad);
    am_catches(talk, EXCEPTION_INVALID_RESOURCE);
    rm_replies(talk, HOME, RESPONSE(.unknown = news));
    rms_have_no_news(talk);

    am_allocates(talk, bad);

    am_catches(talk, EXCEPTION_INVALID_RESOURCE);
    CHECK(!talk->calling[HOME]);
    CHECK_BYTES(quiet_heartbeat(talk, REQUEST(0)).unknown, news);
    talk_end(talk);
}

TEST(blacklisted_hosts_and_racks_go_to_their_owners)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, REQUEST(.blacklist_additions = LIST(const char *, "h1", "/striped")));

    CHECK_INT(rm_hears(talk, HOME).blacklist_additions.count, 0);
    CHECK_INT(rm_hears(talk, EAST).blacklist_additions.count, 2);
    CHECK_INT(rm_hears(talk, WEST).blacklist_additions.count, 1);
    CHECK_STRING(rm_hears(talk, WEST).blacklist_additions.items[0], "/striped");
    rms_have_no_news(talk);
    am_hears(talk);
    am_allocates(talk, REQUEST(.blacklist_removals = LIST(const char *, "h1")));
    CHECK_INT(rm_hears(talk, EAST).blacklist_removals.count, 1);
    CHECK_STRING(rm_hears(talk, EAST).blacklist_removals.items[0], "h1");
    CHECK_INT(rm_hears(talk, WEST).blacklist_removals.count, 0);
    talk_end(talk);
}

TEST(a_blacklisted_name_that_the_machine_list_lacks_goes_to_every_rm)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, REQUEST(.blacklist_additions = LIST(const char *, "stranger")));

    for (int s = 0; s < TALK_RMS; s++) {
        CHECK_INT(rm_hears(talk, s).blacklist_additions.count, 1);
    }
    talk_end(talk);
}

TEST(a_blacklist_starts_no_unmanaged_am_and_reaches_one_that_starts_later)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    quiet_heartbeat(talk, REQUEST(.blacklist_additions = LIST(const char *, "h1")));
    CHECK(!talk->calling[EAST]);

    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_starts_unmanaged_am(talk, EAST);

    CHECK_INT(rm_hears(talk, EAST).blacklist_additions.count, 1);
    talk_end(talk);
}

TEST(an_rm_that_is_slow_to_start_hears_the_blacklist_as_it_is_by_then)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    quiet_heartbeat(talk, REQUEST(.blacklist_additions = LIST(const char *, "kept", "lifted")));
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_starts_unmanaged_am(talk, EAST);
    CHECK_INT(rm_hears(talk, EAST).blacklist_additions.count, 2);
    rm_replies(talk, EAST, (struct allocate_response){0});

    am_allocates(talk, REQUEST(.blacklist_additions = LIST(const char *, "new"),
                               .blacklist_removals = LIST(const char *, "lifted")));
    rm_starts_unmanaged_am(talk, WEST);

    CHECK_INT(rm_hears(talk, WEST).blacklist_additions.count, 2);
    CHECK_STRING(rm_hears(talk, WEST).blacklist_additions.items[0], "new");
    CHECK_STRING(rm_hears(talk, WEST).blacklist_additions.items[1], "kept");
    CHECK_INT(rm_hears(talk, WEST).blacklist_removals.count, 0);
    talk_end(talk);
}

TEST(progress_goes_to_every_rm)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, REQUEST(.progress = 0.25F));

    for (int s = 0; s < TALK_RMS; s++) {
        CHECK_NEAR(rm_hears(talk, s).progress, 0.25, 0);
    }
    talk_end(talk);
}

TEST(the_tracking_url_and_unknown_fields_go_home)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, REQUEST(.tracking_url = "new-ui", .unknown = UNKNOWN_FIELD));

    struct allocate_request home = rm_hears(talk, HOME);
    CHECK_STRING(home.tracking_url, "new-ui");
    CHECK_BYTES(home.unknown, UNKNOWN_FIELD);
    CHECK_INT(rm_hears(talk, EAST).unknown.size, 0);
    talk_end(talk);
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
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, large_request());

    CHECK(!talk->calling[HOME]);
    CHECK_STRING(rm_hears(talk, HOME).tracking_url, "new-ui");
    for (size_t heard = 0; heard < MANY_ROWS;) {
        struct allocate_request call = rm_hears(talk, HOME);
        heard += call.asks.count;
        CHECK(call.asks.count > 0 && call.asks.count <= MAX_ROWS_PER_CALL);
        CHECK_INT(count_of(call, "*") != NO_ROW, heard == MANY_ROWS);
        rm_replies(talk, HOME, RESPONSE(0));
    }
    CHECK(!talk->calling[HOME]);
    talk_end(talk);
}

TEST(an_rm_hears_the_any_row_though_hosts_are_restated_faster_than_it_answers)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    bool heard = false;

    for (int calls = 0; calls < 2 * MANY_ROWS / MAX_ROWS_PER_CALL; calls++) {
        am_allocates(talk, large_request());
        time_passes(talk, TALK_HEARTBEAT);
        am_hears(talk);
        heard |= count_of(rm_hears(talk, HOME), "*") > 0;
        rm_replies(talk, HOME, RESPONSE(0));
    }

    CHECK(heard);
    talk_end(talk);
}

TEST(a_large_call_that_is_retried_again_and_again_goes_on_from_where_it_was)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request request = large_request();
    request.response_id = talk->response_id;
    struct bytes argument = codec_encode_allocate_request(check_arena(), &request);

    for (int tries = 0; tries < 100 && !talk->calling[HOME]; tries++) {
        am_calls(talk, METHOD_ALLOCATE, argument);
        time_passes(talk, 1);
    }

    CHECK(talk->calling[HOME]);
    CHECK_STRING(rm_hears(talk, HOME).tracking_url, "new-ui");
    talk_end(talk);
}

TEST(a_large_call_whose_last_row_is_bad_changes_nothing)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request request = large_request();
    *ARRAY_PUSH(check_arena(), request.asks) = sized_row("h1", 1, TALK_MAXIMUM_MB + 1);

    am_allocates(talk, request);

    struct allocate_request home = rm_hears(talk, HOME);
    am_catches(talk, EXCEPTION_INVALID_RESOURCE);
    CHECK_INT(home.asks.count, 0);
    CHECK(home.tracking_url == NULL);
    talk_end(talk);
}

TEST(a_large_call_that_is_cut_short_is_refused)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request request = large_request();
    struct bytes argument = codec_encode_allocate_request(check_arena(), &request);
    argument.size -= 1;

    am_calls(talk, METHOD_ALLOCATE, argument);

    CHECK(strstr(am_catches(talk, EXCEPTION_YARN), "malformed") != NULL);
    talk_end(talk);
}
