/* The core through faults that take an exact order of events, or a long time. */
#include "tests/unit/fixture.h"

#define NULL_POINTER "java.lang.NullPointerException"

enum { TEN_MINUTES = 600, CLEAN_UP_MS = 15000 };

/* A heartbeat that EAST answers with the exception. Returns what EAST was told. */
static struct allocate_request east_throws(struct fixture *fixture, struct allocate_request request,
                                           const char *exception)
{
    am_allocates(fixture, request);
    struct allocate_request heard = rm_hears(fixture, EAST);
    rm_throws(fixture, EAST, exception, "");
    rms_reply_empty(fixture);
    time_passes(fixture, FIXTURE_BUDGET);
    am_hears(fixture);
    return heard;
}

TEST(an_rm_that_breaks_down_in_a_call_keeps_its_share_and_is_told_it_again)
{
    const char *exceptions[] = {NULL_POINTER, YARN_EXCEPTIONS "YarnRuntimeException"};
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = {.asks = ASKS(row("*", 10))};

    for (size_t i = 0; i < 2 * COUNT_OF(exceptions); i++) {
        east_throws(fixture, i == 0 ? request : REQUEST(0), exceptions[i / 2]);
        am_allocates(fixture, REQUEST(0));

        CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 3);
        rms_reply_empty(fixture);
        am_hears(fixture);
    }
    fixture_end(fixture);
}

TEST(an_ask_that_breaks_an_rm_down_three_times_moves)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = {.asks = ASKS(row("*", 70))};
    for (int i = 0; i < 3; i++) {
        CHECK_INT(count_of(east_throws(fixture, i == 0 ? request : REQUEST(0), NULL_POINTER), "*"),
                  21);
    }

    am_allocates(fixture, REQUEST(0));

    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), 50);
    CHECK(count_of(rm_hears(fixture, EAST), "*") <= 0);
    fixture_end(fixture);
}

TEST(a_service_acl_that_shuts_the_am_out_of_home_reaches_the_am)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(0));
    rm_throws(fixture, HOME, EXCEPTION_AUTHORIZATION, "barred");
    rms_reply_empty(fixture);
    am_hears(fixture);

    am_allocates(fixture, REQUEST(0));

    am_catches(fixture, EXCEPTION_AUTHORIZATION);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_outlasts_an_rm_that_cannot_resolve_its_nodes_at_register)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    east_throws(fixture, REQUEST(0), EXCEPTION_NOT_REGISTERED);

    for (int i = 0; i < 4; i++) {
        rm_is_called(fixture, EAST, METHOD_REGISTER);
        rm_throws(fixture, EAST, "java.net.UnknownHostException", "h1");
    }

    rm_is_called(fixture, EAST, METHOD_REGISTER);
    fixture_end(fixture);
}

TEST(an_rm_that_expects_another_response_id_is_followed_and_its_last_grant_is_fetched)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_throws(fixture, EAST, EXCEPTION_INVALID_MASTER_REQUEST,
              arena_format(check_arena(), RESPONSE_ID_MESSAGE, "appattempt_1_0007_000001", 40, 2));
    rms_reply_empty(fixture);
    am_hears(fixture);

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(rm_hears(fixture, EAST).response_id, 39);
    rm_replies(fixture, EAST,
               RESPONSE(.allocated = LIST(struct container, grant(fixture, EAST, 1))));
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count, 1);
    quiet_heartbeat(fixture, REQUEST(0));
    am_allocates(fixture, REQUEST(0));

    CHECK_INT(rm_hears(fixture, EAST).response_id, 41);
    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 2);
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), NO_ROW);
    fixture_end(fixture);
}

TEST(a_killed_application_whose_am_died_in_silence_is_ended_everywhere_within_15_seconds)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_obtains(fixture, EAST, 1);
    int64_t killed_at = fixture->now;
    fixture->report.state = YARN_KILLED;

    rm_reports(fixture, HOME, fixture->report);

    rm_is_called(fixture, EAST, METHOD_FINISH);
    rm_is_called(fixture, WEST, METHOD_FINISH);
    CHECK(fixture->now - killed_at < CLEAN_UP_MS);
    fixture_end(fixture);
}

TEST(between_attempts_the_unmanaged_ams_are_kept_alive_and_home_hears_no_heartbeat)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    int64_t end = fixture->now + (int64_t)2 * TEN_MINUTES * FIXTURE_HEARTBEAT;

    while (fixture->now < end) {
        /* The AM hangs, and half way through home gives up on it. */
        if (end - fixture->now < (int64_t)TEN_MINUTES * FIXTURE_HEARTBEAT) {
            fixture->report.attempt = 2;
            fixture->report.state = YARN_ACCEPTED;
        }
        rm_reports(fixture, HOME, fixture->report);
        rms_reply_empty(fixture);
    }

    time_passes(fixture, (int64_t)60 * FIXTURE_HEARTBEAT);
    rm_reports(fixture, HOME, fixture->report);
    CHECK(rm_hears(fixture, EAST).response_id > 2 * TEN_MINUTES / 60);
    fixture_end(fixture);
}

/* Takes the next attempt up to its first allocate at home, which releases one earlier container. */
static void next_attempt_asks_home(struct fixture *fixture)
{
    struct register_request request = {.host = "am-host", .tracking_url = "ui"};
    fixture->report.attempt = ++fixture->attempt.number;
    am_calls(fixture, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
    rms_reply_empty(fixture);
    rm_is_called(fixture, HOME, METHOD_REGISTER);
    rm_returns(fixture, HOME,
               codec_encode_register_response(check_arena(), &fixture->registration));
    rm_reports(fixture, HOME, fixture->report);
    struct allocate_request question = rm_hears(fixture, HOME);
    CHECK_INT(question.releases.count, 1);
    CHECK_INT(question.releases.items[0].attempt.number, fixture->attempt.number - 1);
    CHECK_INT(question.releases.items[0].number, 0);
}

static size_t containers_inherited(struct fixture *fixture)
{
    struct register_response response;
    CHECK(codec_decode_register_response(check_arena(), am_gets_result(fixture), &response));
    return response.previous_containers.count;
}

TEST(a_new_attempt_keeps_remote_containers_if_home_takes_an_earlier_attempts_release)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct register_response listing = fixture->registration;
    struct container running = am_obtains(fixture, EAST, 1);
    next_attempt_asks_home(fixture);

    rm_replies(fixture, HOME, RESPONSE(0));
    rm_is_called(fixture, WEST, METHOD_REGISTER);
    rm_returns(fixture, WEST, codec_encode_register_response(check_arena(), &listing));
    listing.previous_containers = (container_array)LIST(struct container, running);
    rm_is_called(fixture, EAST, METHOD_REGISTER);
    rm_returns(fixture, EAST, codec_encode_register_response(check_arena(), &listing));

    CHECK_INT(containers_inherited(fixture), 1);
    fixture_end(fixture);
}

TEST(a_new_attempt_releases_remote_containers_if_home_refuses_an_earlier_attempts_release)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container running = am_obtains(fixture, EAST, 1);
    next_attempt_asks_home(fixture);

    rm_throws(fixture, HOME, EXCEPTION_INVALID_RELEASE, "it is another attempt's");
    CHECK_INT(rm_hears(fixture, HOME).releases.count, 0);
    rms_reply_empty(fixture);

    CHECK_INT(containers_inherited(fixture), 0);
    fixture->response_id = 0;
    am_allocates(fixture, REQUEST(0));
    struct allocate_request request = rm_hears(fixture, EAST);
    CHECK_INT(request.releases.count, 1);
    CHECK_INT(request.releases.items[0].number, running.id.number);
    fixture_end(fixture);
}
