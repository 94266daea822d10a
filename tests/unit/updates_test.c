/* Container updates and rejected requests are answered once, and only to the AM that they concern.
 */
#include "tests/unit/talk.h"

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
static void am_retries(struct talk *talk, struct allocate_request request)
{
    request.response_id = talk->response_id;
    am_calls(talk, METHOD_ALLOCATE, codec_encode_allocate_request(check_arena(), &request));
}

/* A heartbeat in which EAST has this news. Returns how many updates EAST was sent. */
static size_t east_says(struct talk *talk, struct allocate_response news)
{
    am_allocates(talk, REQUEST(0));
    if (talk->calling[HOME]) {
        rm_replies(talk, HOME, RESPONSE(0));
    }
    size_t updates = rm_hears(talk, EAST).updates.count;
    rm_replies(talk, EAST, news);
    rms_have_no_news(talk);
    return updates;
}

TEST(an_update_that_is_done_before_the_am_retries_its_call_is_not_sent_again)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container container = am_obtains(talk, EAST, 1);
    struct allocate_request call = {.updates = LIST(struct container_update, growth_of(container))};
    am_allocates(talk, call);
    rm_replies(talk, EAST,
               RESPONSE(.updated_containers = LIST(struct updated_container, grown(container))));

    am_retries(talk, call);

    CHECK_INT(rm_hears(talk, EAST).updates.count, 0);
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).updated_containers.count, 1);
    talk_end(talk);
}

TEST(a_retried_call_gets_each_rejection_and_update_error_once)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct scheduling_request request = {.containers = 1,
                                         .execution_type = EXECUTION_GUARANTEED,
                                         .capability = {1024, 1},
                                         .tags = LIST(const char *, "amrmproxy:spread=planet")};
    struct allocate_request call = {
        .updates = LIST(struct container_update, growth_of(grant(talk, EAST, 99))),
        .scheduling_requests = LIST(struct scheduling_request, request)};
    am_allocates(talk, call);

    am_retries(talk, call);

    rms_have_no_news(talk);
    struct allocate_response heard = am_hears(talk);
    CHECK_INT(heard.rejected_scheduling_requests.count, 1);
    CHECK_INT(heard.update_errors.count, 1);
    talk_end(talk);
}

TEST(a_restarted_daemon_does_not_send_an_update_whose_answer_it_fetches)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container container = am_obtains(talk, EAST, 1);
    am_allocates(talk, REQUEST(.updates = LIST(struct container_update, growth_of(container))));
    time_passes(talk, TALK_BUDGET);
    am_hears(talk);
    daemon_crashes(talk);
    rms_have_no_news(talk);

    size_t sent = east_says(
        talk, RESPONSE(.updated_containers = LIST(struct updated_container, grown(container))));

    CHECK_INT(am_hears(talk).updated_containers.count, 1);
    for (int beat = 0; beat < 3; beat++) {
        sent += east_says(talk, RESPONSE(0));
        am_hears(talk);
    }
    CHECK_INT(sent, 0);
    talk_end(talk);
}

TEST(the_am_hears_of_no_update_of_a_container_that_it_never_got)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container stranger = grant(talk, EAST, 7);

    east_says(talk,
              RESPONSE(.updated_containers = LIST(struct updated_container, grown(stranger))));

    CHECK_INT(am_hears(talk).updated_containers.count, 0);
    talk_end(talk);
}

TEST(a_reply_that_comes_again_after_a_crash_and_a_stray_registration_answers_no_update_twice)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    struct container container = am_obtains(talk, EAST, 1);
    struct allocate_response answer = {.updated_containers =
                                           LIST(struct updated_container, grown(container))};
    am_allocates(talk, REQUEST(.updates = LIST(struct container_update, growth_of(container))));
    rm_replies(talk, EAST, answer);
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).updated_containers.count, 1);
    daemon_crashes(talk);

    am_allocates(talk, REQUEST(0));
    rm_replies(talk, HOME, RESPONSE(0));
    int32_t sent = rm_hears(talk, EAST).response_id;
    rm_throws(
        talk, EAST, EXCEPTION_INVALID_MASTER_REQUEST,
        arena_format(check_arena(), RESPONSE_ID_MESSAGE, "appattempt_1_0007_000001", 0, sent));
    rms_have_no_news(talk);
    am_hears(talk);
    rm_reports(talk, HOME, talk->report);
    rm_is_called(talk, EAST, METHOD_REGISTER);
    rm_returns(talk, EAST, codec_encode_register_response(check_arena(), &talk->registration));
    rm_replies(talk, EAST, answer);
    rms_have_no_news(talk);

    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).updated_containers.count, 0);
    talk_end(talk);
}
