/* Unmanaged AMs change hands while calls fail, members change and daemons restart. */
#include "proxy/core/state/uam_token.h"
#include "tests/unit/fixture.h"

static void am_calls_register(struct fixture *fixture)
{
    struct register_request request = {.tracking_url = "ui"};
    am_calls(fixture, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
}

/* The AM's allocate has met a daemon that knows nothing of it. */
static struct fixture *begin_without_journal(int32_t attempt, subcluster_set members)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    fixture->view.members = fixture->view.active = members;
    fixture->attempt.number = fixture->report.attempt = attempt;
    fixture->response_id = 17;
    am_allocates(fixture, REQUEST(0));
    am_catches(fixture, EXCEPTION_NOT_REGISTERED);
    fixture->response_id = 0;
    return fixture;
}

/* Home has failed over meanwhile, so it takes the registration like a first one. */
static void am_registers_again(struct fixture *fixture)
{
    am_calls_register(fixture);
    rm_is_called(fixture, HOME, METHOD_REGISTER);
    rm_returns(fixture, HOME,
               codec_encode_register_response(check_arena(), &fixture->registration));
    rm_reports(fixture, HOME, fixture->report);
    rms_reply_empty(fixture);
}

static void east_is_taken_over(struct fixture *fixture, container_array running)
{
    struct step step = {&fixture->view, fixture->attempt.application, .arena = check_arena()};
    struct link link = {.subcluster = EAST, .token.current = token_named("sealed")};
    struct report report = fixture->report;
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    report.tracking_url = uam_token_add_to_url(&step, &link, "ui");
    rm_reports(fixture, EAST, report);

    struct register_response response = fixture->registration;
    response.previous_containers = running;
    rm_is_called(fixture, EAST, METHOD_REGISTER);
    rm_returns(fixture, EAST, codec_encode_register_response(check_arena(), &response));
    rm_replies(fixture, EAST, RESPONSE(0));
}

TEST(a_daemon_whose_am_is_silent_asks_home_before_it_retries_at_a_secondary)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME, RESPONSE(0));
    rm_replies(fixture, WEST, RESPONSE(0));
    time_passes(fixture, 5000);

    rm_throws(fixture, EAST, EXCEPTION_IO, "the connection is lost");
    time_passes(fixture, FIXTURE_HEARTBEAT);

    CHECK(!fixture->calling[EAST]);
    rm_reports(fixture, HOME, fixture->report);
    rm_is_called(fixture, EAST, METHOD_ALLOCATE);
    fixture_end(fixture);
}

TEST(a_node_whose_attempt_is_over_leaves_a_restarted_secondary_to_the_next_attempt)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct report report = fixture->report;
    report.attempt++;
    report.state = YARN_ACCEPTED;
    rm_reports(fixture, HOME, report);

    rm_throws(fixture, EAST, EXCEPTION_NOT_REGISTERED, "restarted");
    rm_reports(fixture, HOME, report);

    CHECK(!fixture->calling[EAST]);
    fixture_end(fixture);
}

TEST(a_sub_cluster_that_was_no_member_at_the_take_over_is_taken_over_when_it_returns)
{
    struct fixture *fixture = begin_without_journal(1, subcluster_bit(HOME));
    struct container running = grant(fixture, EAST, 1);
    am_registers_again(fixture);
    quiet_heartbeat(fixture, REQUEST(.releases = LIST(struct container_id, running.id)));

    fixture->view.members = fixture->view.active |= subcluster_bit(EAST);
    fixture->view.generation++;
    quiet_heartbeat(fixture, REQUEST(0));
    east_is_taken_over(fixture, (container_array)LIST(struct container, running));

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    fixture_end(fixture);
}

TEST(the_am_hears_of_the_end_of_a_container_that_it_released_before_the_journal_was_lost)
{
    struct fixture *fixture = begin_without_journal(1, subcluster_bit(HOME) | subcluster_bit(EAST));
    struct container_id ended = grant(fixture, EAST, 1).id;
    am_registers_again(fixture);
    east_is_taken_over(fixture, (container_array){0});

    am_allocates(fixture, REQUEST(.releases = LIST(struct container_id, ended)));
    rm_replies(fixture, EAST, RESPONSE(.completed = LIST(struct completion, {.id = ended})));
    rms_reply_empty(fixture);

    CHECK_INT(am_hears(fixture).completed.count, 1);
    fixture_end(fixture);
}

TEST(a_daemon_that_crashes_before_the_am_has_registered_again_still_takes_over)
{
    struct fixture *fixture = begin_without_journal(1, subcluster_bit(HOME) | subcluster_bit(EAST));

    daemon_crashes(fixture);
    am_registers_again(fixture);

    rm_is_called(fixture, EAST, METHOD_REPORT);
    fixture_end(fixture);
}

TEST(a_grant_whose_nm_token_went_to_a_stray_registration_is_not_passed_on)
{
    struct fixture *fixture = begin_without_journal(1, subcluster_bit(HOME) | subcluster_bit(EAST));
    struct container tokenless = grant(fixture, EAST, 1);
    am_registers_again(fixture);
    east_is_taken_over(fixture, (container_array){0});

    am_allocates(fixture, REQUEST(.asks = LIST(struct ask, row(tokenless.host, 1), row("*", 1))));
    struct allocate_response reply = {.response_id = rm_hears(fixture, EAST).response_id + 1,
                                      .allocated = LIST(struct container, tokenless)};
    rm_returns(fixture, EAST, codec_encode_allocate_response(check_arena(), &reply));
    rms_reply_empty(fixture);
    time_passes(fixture, FIXTURE_BUDGET);

    CHECK_INT(am_hears(fixture).allocated.count, 0);
    rm_is_called(fixture, EAST, METHOD_REGISTER);
    fixture_end(fixture);
}
