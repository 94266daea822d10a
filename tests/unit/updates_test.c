/* Container updates and rejected requests are answered once, and only to the AM that they concern.
 */
#include "tests/unit/fixture.h"

static struct container_update growth_of(struct container container)
{
    return (struct container_update){
        .id = container.id, .type = UPDATE_INCREASE, .capability = {2048, 1}};
}

static struct updated_container grown(struct container container)
{
    container.version++;
    return (struct updated_container){.type = UPDATE_INCREASE, .container = container};
}

/* The AM has had no answer, and makes the same call again at once. */
static void am_retries(struct fixture *fixture, struct allocate_request request)
{
    request.response_id = fixture->response_id;
    am_calls(fixture, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

/* A heartbeat in which EAST has this response. Returns how many updates EAST was sent. */
static size_t east_says(struct fixture *fixture, struct allocate_response reported)
{
    am_allocates(fixture, REQUEST(0));
    if (fixture->calling[HOME]) {
        rm_replies(fixture, HOME, RESPONSE(0));
    }
    size_t updates = rm_hears(fixture, EAST).updates.count;
    rm_replies(fixture, EAST, reported);
    rms_reply_empty(fixture);
    return updates;
}

TEST(an_update_that_is_done_before_the_am_retries_its_call_is_not_sent_again)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container container = am_obtains(fixture, EAST, 1);
    struct allocate_request call = {.updates = LIST(struct container_update, growth_of(container))};
    am_allocates(fixture, call);
    rm_replies(fixture, EAST,
               RESPONSE(.updated_containers = LIST(struct updated_container, grown(container))));

    am_retries(fixture, call);

    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).updated_containers.count, 1);
    heartbeat_reaches(fixture, EAST);
    CHECK_INT(rm_hears(fixture, EAST).updates.count, 0);
    fixture_end(fixture);
}

TEST(a_retried_call_gets_each_rejection_and_update_error_once)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct scheduling_request request = {.containers = 1,
                                         .execution_type = EXECUTION_GUARANTEED,
                                         .capability = {1024, 1},
                                         .tags = LIST(const char *, "amrmproxy:spread=planet")};
    struct allocate_request call = {
        .updates = LIST(struct container_update, growth_of(grant(fixture, EAST, 99))),
        .scheduling_requests = LIST(struct scheduling_request, request)};
    am_allocates(fixture, call);

    am_retries(fixture, call);

    rms_reply_empty(fixture);
    struct allocate_response heard = am_hears(fixture);
    CHECK_INT(heard.rejected_scheduling_requests.count, 1);
    CHECK_INT(heard.update_errors.count, 1);
    fixture_end(fixture);
}

TEST(a_restarted_daemon_does_not_send_an_update_whose_answer_it_fetches)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container container = am_obtains(fixture, EAST, 1);
    am_allocates(fixture, REQUEST(.updates = LIST(struct container_update, growth_of(container))));
    time_passes(fixture, FIXTURE_BUDGET);
    am_hears(fixture);
    daemon_crashes(fixture);
    rms_reply_empty(fixture);

    size_t sent = east_says(
        fixture, RESPONSE(.updated_containers = LIST(struct updated_container, grown(container))));

    CHECK_INT(am_hears(fixture).updated_containers.count, 1);
    for (int beat = 0; beat < 3; beat++) {
        sent += east_says(fixture, RESPONSE(0));
        am_hears(fixture);
    }
    CHECK_INT(sent, 0);
    fixture_end(fixture);
}

TEST(the_am_hears_of_no_update_of_a_container_that_it_never_got)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container stranger = grant(fixture, EAST, 7);

    east_says(fixture,
              RESPONSE(.updated_containers = LIST(struct updated_container, grown(stranger))));

    CHECK_INT(am_hears(fixture).updated_containers.count, 0);
    fixture_end(fixture);
}

TEST(a_reply_that_comes_again_after_a_crash_and_a_stray_registration_answers_no_update_twice)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container container = am_obtains(fixture, EAST, 1);
    struct allocate_response answer = {.updated_containers =
                                           LIST(struct updated_container, grown(container))};
    am_allocates(fixture, REQUEST(.updates = LIST(struct container_update, growth_of(container))));
    rm_replies(fixture, EAST, answer);
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).updated_containers.count, 1);
    daemon_crashes(fixture);

    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME, RESPONSE(0));
    int32_t sent = rm_hears(fixture, EAST).response_id;
    rm_throws(
        fixture, EAST, EXCEPTION_INVALID_MASTER_REQUEST,
        arena_format(check_arena(), RESPONSE_ID_MESSAGE, "appattempt_1_0007_000001", 0, sent));
    rms_reply_empty(fixture);
    am_hears(fixture);
    rm_reports(fixture, HOME, fixture->report);
    rm_is_called(fixture, EAST, METHOD_REGISTER);
    rm_returns(fixture, EAST,
               codec_encode_register_response(check_arena(), &fixture->registration));
    rm_replies(fixture, EAST, answer);
    rms_reply_empty(fixture);

    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).updated_containers.count, 0);
    fixture_end(fixture);
}
