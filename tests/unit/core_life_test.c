/* The core from register to finish: response ids, unmanaged AMs and the allocate budget. */
#include "tests/unit/fixture.h"

static void am_allocates_with_id(struct fixture *fixture, int32_t id,
                                 struct allocate_request request)
{
    request.response_id = id;
    am_calls(fixture, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

static struct submission submission_to(struct fixture *fixture, int subcluster)
{
    struct submission submission;
    struct rm_call call = rm_is_called(fixture, subcluster, METHOD_SUBMIT);
    CHECK(codec_decode_submission(check_arena(), call.argument, &submission));
    return submission;
}

static void rm_unregisters(struct fixture *fixture, int subcluster, bool unregistered)
{
    rm_is_called(fixture, subcluster, METHOD_FINISH);
    rm_returns(
        fixture, subcluster,
        codec_encode_finish_response(check_arena(), &(struct finish_response){unregistered}));
}

static bool am_is_unregistered(struct fixture *fixture)
{
    struct finish_response response;
    CHECK(codec_decode_finish_response(check_arena(), am_gets_result(fixture), &response));
    return response.unregistered;
}

TEST(register_returns_what_home_said)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    fixture->registration.unknown = UNKNOWN_FIELD;

    struct register_response response = am_registers(fixture);

    CHECK_STRING(response.queue, "root.etl");
    CHECK_INT(response.maximum.memory_mb, FIXTURE_MAXIMUM_MB);
    CHECK_BYTES(response.unknown, UNKNOWN_FIELD);
    fixture_end(fixture);
}

TEST(a_token_that_home_refuses_reaches_no_other_rm)
{
    struct policy eager = fixture_policy();
    eager.start_at_register = true;
    struct fixture *fixture = fixture_begin(eager);

    am_calls(fixture, METHOD_REGISTER,
             codec_encode_register_request(check_arena(), &(struct register_request){0}));
    rm_throws(fixture, HOME, EXCEPTION_INVALID_TOKEN, "no such attempt");

    am_catches(fixture, EXCEPTION_INVALID_TOKEN);
    CHECK(!fixture->calling[EAST] && !fixture->calling[WEST]);
    fixture_end(fixture);
}

TEST(allocate_before_register_is_told_to_register)
{
    struct fixture *fixture = fixture_begin(fixture_policy());

    am_allocates(fixture, REQUEST(0));

    am_catches(fixture, EXCEPTION_NOT_REGISTERED);
    fixture_end(fixture);
}

TEST(the_am_and_each_rm_count_response_ids_apart)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).response_id, 1);

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_starts_unmanaged_am(fixture, EAST);

    CHECK_INT(rm_hears(fixture, HOME).response_id, 2);
    CHECK_INT(rm_hears(fixture, EAST).response_id, 0);
    time_passes(fixture, FIXTURE_BUDGET);
    CHECK_INT(am_hears(fixture).response_id, 2);
    fixture_end(fixture);
}

TEST(a_retried_allocate_gets_the_same_answer_and_changes_nothing)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    int32_t id = fixture->response_id;
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_replies(fixture, EAST,
               RESPONSE(.allocated = LIST(struct container, grant(fixture, EAST, 1))));
    rms_reply_empty(fixture);
    struct bytes first = am_gets_result(fixture);

    am_allocates_with_id(fixture, id, REQUEST(.asks = ASKS(row("*", 100))));

    CHECK_BYTES(am_gets_result(fixture), first);
    CHECK_INT(am_hears(fixture).allocated.count, 1);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), NO_ROW);
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count, 0);
    fixture_end(fixture);
}

TEST(a_retry_that_overlaps_its_call_is_served_once)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    am_allocates(fixture, REQUEST(0));

    am_allocates_with_id(fixture, 0, REQUEST(0));
    rms_reply_empty(fixture);
    time_passes(fixture, FIXTURE_BUDGET);

    CHECK_INT(am_hears(fixture).response_id, 1);
    fixture_end(fixture);
}

TEST(a_wrong_response_id_is_refused_with_the_expected_one)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(0));

    am_allocates_with_id(fixture, 5, REQUEST(0));

    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_INVALID_MASTER_REQUEST),
                   "expect responseId to be 1, but get 5");
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).response_id, 2);
    fixture_end(fixture);
}

TEST(a_lost_call_to_an_rm_is_retried_unchanged)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    struct bytes lost = rm_is_called(fixture, EAST, METHOD_ALLOCATE).argument;
    rm_throws(fixture, EAST, EXCEPTION_IO, "connection reset");
    rms_reply_empty(fixture);
    time_passes(fixture, FIXTURE_BUDGET);
    am_hears(fixture);

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 20))));

    CHECK_BYTES(rm_is_called(fixture, EAST, METHOD_ALLOCATE).argument, lost);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_is_submitted_in_the_image_of_its_application)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    fixture->report.tags = (string_array)LIST(const char *, "team-a", "nightly");
    fixture->report.name = "word count: 100%s";
    fixture->report.priority = 3;
    fixture->report.label = "gpu";
    am_registers(fixture);

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));

    struct submission submission = submission_to(fixture, EAST);
    CHECK_STRING(fixture->calls[EAST].user, "alice");
    CHECK(application_id_equal(submission.id, fixture->attempt.application));
    CHECK_STRING(submission.name, "UnmanagedAM-home: word count: 100%s");
    CHECK_STRING(submission.queue, "root.etl");
    CHECK_STRING(submission.type, "SPARK");
    CHECK_INT(submission.tags.count, 2);
    CHECK_STRING(submission.tags.items[0], "team-a");
    CHECK_STRING(submission.tags.items[1], "nightly");
    CHECK_INT(submission.priority, 3);
    CHECK_STRING(submission.label, "gpu");
    CHECK(submission.unmanaged && submission.keep_containers);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_has_the_whole_characters_of_the_first_256_bytes_of_the_name)
{
    for (int before = 251; before <= 257; before++) {
        const char *start = arena_format(check_arena(), "%0*d", before, 0);
        struct fixture *fixture = fixture_begin(fixture_policy());
        fixture->report.name = arena_format(check_arena(), "%s\U0001F418\u00E9", start);
        am_registers(fixture);

        am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));

        CHECK_STRING(submission_to(fixture, EAST).name,
                     arena_format(check_arena(), "UnmanagedAM-home: %.256s%s", start,
                                  before <= 252 ? "\U0001F418" : ""));
        fixture_end(fixture);
    }
}

TEST(the_words_that_hadoop_prints_for_no_label_are_not_submitted_as_one)
{
    const char *const printed[] = {"<Not set>", "<DEFAULT_PARTITION>"};
    for (size_t i = 0; i < COUNT_OF(printed); i++) {
        struct fixture *fixture = fixture_begin(fixture_policy());
        fixture->report.label = printed[i];
        am_registers(fixture);

        am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));

        const char *label = submission_to(fixture, EAST).label;
        CHECK_STRING(label ? label : "", "");
        fixture_end(fixture);
    }
}

TEST(an_unmanaged_am_starts_on_first_need_and_does_not_hold_up_the_am)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(0));
    CHECK(!fixture->calling[EAST] && !fixture->calling[WEST]);

    am_allocates(fixture, REQUEST(.asks = ASKS(row("h1", 2), row("/r1", 2), row("*", 2))));
    rms_reply_empty(fixture);

    am_hears(fixture);
    rm_starts_unmanaged_am(fixture, EAST);
    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 2);
    CHECK(!fixture->calling[WEST]);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_registers_only_once_its_token_shows)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_returns(fixture, EAST, (struct bytes){0});
    struct report report = fixture->report;
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    report.state = YARN_SUBMITTED;

    rm_reports(fixture, EAST, report);
    report.state = YARN_ACCEPTED;
    rm_reports(fixture, EAST, report);
    report.amrm_token = token_named("at last");
    rm_reports(fixture, EAST, report);

    CHECK_BYTES(rm_is_called(fixture, EAST, METHOD_REGISTER).token.identifier, BYTES("at last"));
    fixture_end(fixture);
}

TEST(a_policy_can_start_every_usable_unmanaged_am_at_register)
{
    struct policy eager = {.weights = {[HOME] = 1, [EAST] = 1}, .start_at_register = true};

    struct fixture *fixture = fixture_begin_registered(eager);

    CHECK(submission_to(fixture, EAST).unmanaged);
    CHECK(!fixture->calling[WEST]);
    fixture_end(fixture);
}

TEST(allocate_waits_for_a_slow_rm_no_longer_than_the_budget)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_replies(fixture, HOME,
               RESPONSE(.allocated = LIST(struct container, grant(fixture, HOME, 2))));
    rm_replies(fixture, EAST, RESPONSE(0));

    time_passes(fixture, FIXTURE_BUDGET - 1);
    CHECK(!fixture->answered);
    time_passes(fixture, 1);

    CHECK_INT(am_hears(fixture).allocated.count, 1);
    fixture_end(fixture);
}

TEST(an_rm_known_to_be_slow_is_not_waited_for_and_its_answer_rides_on_a_later_call)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    rm_replies(fixture, HOME, RESPONSE(0));
    rm_replies(fixture, EAST, RESPONSE(0));
    time_passes(fixture, FIXTURE_BUDGET);
    am_hears(fixture);

    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME, RESPONSE(0));
    rm_replies(fixture, EAST, RESPONSE(0));
    CHECK_INT(am_hears(fixture).allocated.count, 0);
    rm_replies(fixture, WEST,
               RESPONSE(.allocated = LIST(struct container, grant(fixture, WEST, 1))));

    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).allocated.count, 1);
    fixture_end(fixture);
}

TEST(finish_reaches_every_rm_and_is_repeated_until_home_has_unregistered)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_finishes(fixture, FINAL_FAILED);
    rm_unregisters(fixture, HOME, false);
    for (int s = EAST; s <= WEST; s++) {
        struct finish_request request;
        struct rm_call call = rm_is_called(fixture, s, METHOD_FINISH);
        CHECK(codec_decode_finish_request(check_arena(), call.argument, &request));
        CHECK_INT(request.status, FINAL_FAILED);
        rm_unregisters(fixture, s, true);
    }
    CHECK(!am_is_unregistered(fixture));
    am_finishes(fixture, FINAL_FAILED);
    rm_unregisters(fixture, HOME, true);

    CHECK(am_is_unregistered(fixture));
    fixture_end(fixture);
}

TEST(a_silent_secondary_does_not_hold_up_finish)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_finishes(fixture, FINAL_SUCCEEDED);
    rm_unregisters(fixture, HOME, true);
    rm_unregisters(fixture, EAST, true);
    time_passes(fixture, 5 * FIXTURE_HEARTBEAT);

    CHECK(am_is_unregistered(fixture));
    CHECK(!fixture->ended);
    fixture_end(fixture);
}

TEST(a_silent_am_makes_the_core_watch_home_and_not_heartbeat)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    for (int poll = 0; poll < 3; poll++) {
        time_passes(fixture, 10 * FIXTURE_HEARTBEAT);
        rm_reports(fixture, HOME, fixture->report);
    }

    CHECK(!fixture->ended);
    fixture_end(fixture);
}
