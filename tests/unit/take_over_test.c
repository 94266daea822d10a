/* Unmanaged AMs change hands while calls fail, members change and daemons restart. */
#include "proxy/core/state/uam_token.h"
#include "tests/unit/talk.h"

static void am_calls_register(struct talk *talk)
{
    struct register_request request = {.tracking_url = "ui"};
    am_calls(talk, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
}

/* The AM's allocate has met a daemon that knows nothing of it. */
static struct talk *begin_without_journal(int32_t attempt, subcluster_set members)
{
    struct talk *talk = talk_begin(talk_policy());
    talk->view.members = talk->view.active = members;
    talk->attempt.number = talk->report.attempt = attempt;
    talk->response_id = 17;
    am_allocates(talk, REQUEST(0));
    am_catches(talk, EXCEPTION_NOT_REGISTERED);
    talk->response_id = 0;
    return talk;
}

/* Home has failed over meanwhile, so it takes the registration like a first one. */
static void am_registers_again(struct talk *talk)
{
    am_calls_register(talk);
    rm_is_called(talk, HOME, METHOD_REGISTER);
    rm_returns(talk, HOME, codec_encode_register_response(check_arena(), &talk->registration));
    rm_reports(talk, HOME, talk->report);
    rms_have_no_news(talk);
}

static void east_is_taken_over(struct talk *talk, container_array running)
{
    struct step step = {&talk->view, talk->attempt.application, .arena = check_arena()};
    struct link link = {.subcluster = EAST, .token.current = token_named("sealed")};
    struct report report = talk->report;
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    report.tracking_url = uam_token_add_to_url(&step, &link, "ui");
    rm_reports(talk, EAST, report);

    struct register_response response = talk->registration;
    response.previous_containers = running;
    rm_is_called(talk, EAST, METHOD_REGISTER);
    rm_returns(talk, EAST, codec_encode_register_response(check_arena(), &response));
    rm_replies(talk, EAST, RESPONSE(0));
}

TEST(a_daemon_whose_am_is_silent_asks_home_before_it_retries_at_a_secondary)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    am_allocates(talk, REQUEST(0));
    rm_replies(talk, HOME, RESPONSE(0));
    rm_replies(talk, WEST, RESPONSE(0));
    time_passes(talk, 5000);

    rm_throws(talk, EAST, EXCEPTION_IO, "the connection is lost");
    time_passes(talk, TALK_HEARTBEAT);

    CHECK(!talk->calling[EAST]);
    rm_reports(talk, HOME, talk->report);
    rm_is_called(talk, EAST, METHOD_ALLOCATE);
    talk_end(talk);
}

TEST(a_node_whose_attempt_is_over_leaves_a_restarted_secondary_to_the_next_attempt)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct report report = talk->report;
    report.attempt++;
    report.state = YARN_ACCEPTED;
    rm_reports(talk, HOME, report);

    rm_throws(talk, EAST, EXCEPTION_NOT_REGISTERED, "restarted");
    rm_reports(talk, HOME, report);

    CHECK(!talk->calling[EAST]);
    talk_end(talk);
}

TEST(a_sub_cluster_that_was_no_member_at_the_take_over_is_taken_over_when_it_returns)
{
    struct talk *talk = begin_without_journal(1, subcluster_bit(HOME));
    struct container running = grant(talk, EAST, 1);
    am_registers_again(talk);
    quiet_heartbeat(talk, REQUEST(.releases = LIST(struct container_id, running.id)));

    talk->view.members = talk->view.active |= subcluster_bit(EAST);
    talk->view.generation++;
    quiet_heartbeat(talk, REQUEST(0));
    east_is_taken_over(talk, (container_array)LIST(struct container, running));

    am_allocates(talk, REQUEST(0));
    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    talk_end(talk);
}

TEST(the_am_hears_of_the_end_of_a_container_that_it_released_before_the_journal_was_lost)
{
    struct talk *talk = begin_without_journal(1, subcluster_bit(HOME) | subcluster_bit(EAST));
    struct container_id ended = grant(talk, EAST, 1).id;
    am_registers_again(talk);
    east_is_taken_over(talk, (container_array){0});

    am_allocates(talk, REQUEST(.releases = LIST(struct container_id, ended)));
    rm_replies(talk, EAST, RESPONSE(.completed = LIST(struct completion, {.id = ended})));
    rms_have_no_news(talk);

    CHECK_INT(am_hears(talk).completed.count, 1);
    talk_end(talk);
}

TEST(a_daemon_that_crashes_before_the_am_has_registered_again_still_takes_over)
{
    struct talk *talk = begin_without_journal(1, subcluster_bit(HOME) | subcluster_bit(EAST));

    daemon_crashes(talk);
    am_registers_again(talk);

    rm_is_called(talk, EAST, METHOD_REPORT);
    talk_end(talk);
}

TEST(a_grant_whose_nm_token_went_to_a_stray_registration_is_not_passed_on)
{
    struct talk *talk = begin_without_journal(1, subcluster_bit(HOME) | subcluster_bit(EAST));
    struct container tokenless = grant(talk, EAST, 1);
    am_registers_again(talk);
    east_is_taken_over(talk, (container_array){0});

    am_allocates(talk, REQUEST(.asks = LIST(struct ask, row(tokenless.host, 1), row("*", 1))));
    struct allocate_response reply = {.response_id = rm_hears(talk, EAST).response_id + 1,
                                      .allocated = LIST(struct container, tokenless)};
    rm_returns(talk, EAST, codec_encode_allocate_response(check_arena(), &reply));
    rms_have_no_news(talk);
    time_passes(talk, TALK_BUDGET);

    CHECK_INT(am_hears(talk).allocated.count, 0);
    rm_is_called(talk, EAST, METHOD_REGISTER);
    talk_end(talk);
}
