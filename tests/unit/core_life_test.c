/* The core from register to finish: response ids, unmanaged AMs and the allocate budget. */
#include "tests/unit/talk.h"

static void am_allocates_with_id(struct talk *talk, int32_t id, struct allocate_request request)
{
    request.response_id = id;
    am_calls(talk, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

static struct submission submission_to(struct talk *talk, int subcluster)
{
    struct submission submission;
    struct rm_call call = rm_is_called(talk, subcluster, METHOD_SUBMIT);
    CHECK(codec_decode_submission(check_arena(), call.argument, &submission));
    return submission;
}

static void rm_unregisters(struct talk *talk, int subcluster, bool unregistered)
{
    rm_is_called(talk, subcluster, METHOD_FINISH);
    rm_returns(
        talk, subcluster,
        codec_encode_finish_response(check_arena(), &(struct finish_response){unregistered}));
}

static bool am_is_unregistered(struct talk *talk)
{
    struct finish_response response;
    CHECK(codec_decode_finish_response(check_arena(), am_gets_result(talk), &response));
    return response.unregistered;
}

TEST(register_returns_what_home_said)
{
    struct talk *talk = talk_begin(talk_policy());
    talk->registration.unknown = UNKNOWN_FIELD;

    struct register_response response = am_registers(talk);

    CHECK_STRING(response.queue, "root.etl");
    CHECK_INT(response.maximum.memory_mb, TALK_MAXIMUM_MB);
    CHECK_BYTES(response.unknown, UNKNOWN_FIELD);
    talk_end(talk);
}

TEST(a_token_that_home_refuses_reaches_no_other_rm)
{
    struct policy eager = talk_policy();
    eager.start_at_register = true;
    struct talk *talk = talk_begin(eager);

    am_calls(talk, METHOD_REGISTER,
             codec_encode_register_request(check_arena(), &(struct register_request){0}));
    rm_throws(talk, HOME, EXCEPTION_INVALID_TOKEN, "no such attempt");

    am_catches(talk, EXCEPTION_INVALID_TOKEN);
    CHECK(!talk->calling[EAST] && !talk->calling[WEST]);
    talk_end(talk);
}

TEST(allocate_before_register_is_told_to_register)
{
    struct talk *talk = talk_begin(talk_policy());

    am_allocates(talk, REQUEST(0));

    am_catches(talk, EXCEPTION_NOT_REGISTERED);
    talk_end(talk);
}

TEST(the_am_and_each_rm_count_response_ids_apart)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).response_id, 1);

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_starts_unmanaged_am(talk, EAST);

    CHECK_INT(rm_hears(talk, HOME).response_id, 2);
    CHECK_INT(rm_hears(talk, EAST).response_id, 0);
    time_passes(talk, TALK_BUDGET);
    CHECK_INT(am_hears(talk).response_id, 2);
    talk_end(talk);
}

TEST(a_retried_allocate_gets_the_same_answer_and_changes_nothing)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    int32_t id = talk->response_id;
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_replies(talk, EAST, RESPONSE(.allocated = LIST(struct container, grant(talk, EAST, 1))));
    rms_have_no_news(talk);
    struct bytes first = am_gets_result(talk);

    am_allocates_with_id(talk, id, REQUEST(.asks = ASKS(row("*", 100))));

    CHECK_BYTES(am_gets_result(talk), first);
    CHECK_INT(am_hears(talk).allocated.count, 1);
    am_allocates(talk, REQUEST(0));
    CHECK_INT(count_of(rm_hears(talk, HOME), "*"), NO_ROW);
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).allocated.count, 0);
    talk_end(talk);
}

TEST(a_retry_that_overlaps_its_call_is_served_once)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    am_allocates(talk, REQUEST(0));

    am_allocates_with_id(talk, 0, REQUEST(0));
    rms_have_no_news(talk);
    time_passes(talk, TALK_BUDGET);

    CHECK_INT(am_hears(talk).response_id, 1);
    talk_end(talk);
}

TEST(a_wrong_response_id_is_refused_with_the_expected_one)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    quiet_heartbeat(talk, REQUEST(0));

    am_allocates_with_id(talk, 5, REQUEST(0));

    CHECK_CONTAINS(am_catches(talk, EXCEPTION_INVALID_MASTER_REQUEST),
                   "expect responseId to be 1, but get 5");
    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).response_id, 2);
    talk_end(talk);
}

TEST(a_lost_call_to_an_rm_is_retried_unchanged)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));
    struct bytes lost = rm_is_called(talk, EAST, METHOD_ALLOCATE).argument;
    rm_throws(talk, EAST, EXCEPTION_IO, "connection reset");
    rms_have_no_news(talk);
    time_passes(talk, TALK_BUDGET);
    am_hears(talk);

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 20))));

    CHECK_BYTES(rm_is_called(talk, EAST, METHOD_ALLOCATE).argument, lost);
    talk_end(talk);
}

TEST(an_unmanaged_am_is_submitted_in_the_image_of_its_application)
{
    struct talk *talk = talk_begin(talk_policy());
    talk->report.tags = (string_array)LIST(const char *, "team-a", "nightly");
    talk->report.priority = 3;
    talk->report.label = "gpu";
    am_registers(talk);

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));

    struct submission submission = submission_to(talk, EAST);
    CHECK_STRING(talk->calls[EAST].user, "alice");
    CHECK(application_id_equal(submission.id, talk->attempt.application));
    CHECK_STRING(submission.name, "UnmanagedAM-home");
    CHECK_STRING(submission.queue, "root.etl");
    CHECK_STRING(submission.type, "SPARK");
    CHECK_INT(submission.tags.count, 2);
    CHECK_STRING(submission.tags.items[0], "team-a");
    CHECK_STRING(submission.tags.items[1], "nightly");
    CHECK_INT(submission.priority, 3);
    CHECK_STRING(submission.label, "gpu");
    CHECK(submission.unmanaged && submission.keep_containers);
    talk_end(talk);
}

TEST(the_words_that_hadoop_prints_for_no_label_are_not_submitted_as_one)
{
    const char *const printed[] = {"<Not set>", "<DEFAULT_PARTITION>"};
    for (size_t i = 0; i < COUNT_OF(printed); i++) {
        struct talk *talk = talk_begin(talk_policy());
        talk->report.label = printed[i];
        am_registers(talk);

        am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));

        const char *label = submission_to(talk, EAST).label;
        CHECK_STRING(label ? label : "", "");
        talk_end(talk);
    }
}

TEST(an_unmanaged_am_starts_on_first_need_and_does_not_hold_up_the_am)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    quiet_heartbeat(talk, REQUEST(0));
    CHECK(!talk->calling[EAST] && !talk->calling[WEST]);

    am_allocates(talk, REQUEST(.asks = ASKS(row("h1", 2), row("/r1", 2), row("*", 2))));
    rms_have_no_news(talk);

    am_hears(talk);
    rm_starts_unmanaged_am(talk, EAST);
    CHECK_INT(count_of(rm_hears(talk, EAST), "*"), 2);
    CHECK(!talk->calling[WEST]);
    talk_end(talk);
}

TEST(an_unmanaged_am_registers_only_once_its_token_shows)
{
    struct talk *talk = talk_begin_registered(talk_policy());
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_returns(talk, EAST, (struct bytes){0});
    struct report report = talk->report;
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    report.state = YARN_SUBMITTED;

    rm_reports(talk, EAST, report);
    report.state = YARN_ACCEPTED;
    rm_reports(talk, EAST, report);
    report.amrm_token = token_named("at last");
    rm_reports(talk, EAST, report);

    CHECK_BYTES(rm_is_called(talk, EAST, METHOD_REGISTER).token.identifier, BYTES("at last"));
    talk_end(talk);
}

TEST(a_policy_can_start_every_usable_unmanaged_am_at_register)
{
    struct policy eager = {.weights = {[HOME] = 1, [EAST] = 1}, .start_at_register = true};

    struct talk *talk = talk_begin_registered(eager);

    CHECK(submission_to(talk, EAST).unmanaged);
    CHECK(!talk->calling[WEST]);
    talk_end(talk);
}

TEST(allocate_waits_for_a_slow_rm_no_longer_than_the_budget)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_replies(talk, HOME, RESPONSE(.allocated = LIST(struct container, grant(talk, HOME, 2))));
    rm_replies(talk, EAST, RESPONSE(0));

    time_passes(talk, TALK_BUDGET - 1);
    CHECK(!talk->answered);
    time_passes(talk, 1);

    CHECK_INT(am_hears(talk).allocated.count, 1);
    talk_end(talk);
}

TEST(an_rm_known_to_be_slow_is_not_waited_for_and_its_answer_rides_on_a_later_call)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));
    rm_replies(talk, HOME, RESPONSE(0));
    rm_replies(talk, EAST, RESPONSE(0));
    time_passes(talk, TALK_BUDGET);
    am_hears(talk);

    am_allocates(talk, REQUEST(0));
    rm_replies(talk, HOME, RESPONSE(0));
    rm_replies(talk, EAST, RESPONSE(0));
    CHECK_INT(am_hears(talk).allocated.count, 0);
    rm_replies(talk, WEST, RESPONSE(.allocated = LIST(struct container, grant(talk, WEST, 1))));

    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).allocated.count, 1);
    talk_end(talk);
}

TEST(finish_reaches_every_rm_and_is_repeated_until_home_has_unregistered)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_finishes(talk, FINAL_FAILED);
    rm_unregisters(talk, HOME, false);
    for (int s = EAST; s <= WEST; s++) {
        struct finish_request request;
        struct rm_call call = rm_is_called(talk, s, METHOD_FINISH);
        CHECK(codec_decode_finish_request(check_arena(), call.argument, &request));
        CHECK_INT(request.status, FINAL_FAILED);
        rm_unregisters(talk, s, true);
    }
    CHECK(!am_is_unregistered(talk));
    am_finishes(talk, FINAL_FAILED);
    rm_unregisters(talk, HOME, true);

    CHECK(am_is_unregistered(talk));
    talk_end(talk);
}

TEST(a_silent_secondary_does_not_hold_up_finish)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_finishes(talk, FINAL_SUCCEEDED);
    rm_unregisters(talk, HOME, true);
    rm_unregisters(talk, EAST, true);
    time_passes(talk, 5 * TALK_HEARTBEAT);

    CHECK(am_is_unregistered(talk));
    CHECK(!talk->ended);
    talk_end(talk);
}

TEST(a_silent_am_makes_the_core_watch_home_and_not_heartbeat)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    for (int poll = 0; poll < 3; poll++) {
        time_passes(talk, 10 * TALK_HEARTBEAT);
        rm_reports(talk, HOME, talk->report);
    }

    CHECK(!talk->ended);
    talk_end(talk);
}
