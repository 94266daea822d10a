/* What the core takes from the federation's store, and unmanaged AMs that pass between nodes. */
#include <string.h>

#include "proxy/core/state/uam_token.h"
#include "tests/unit/talk.h"

/* Fields of an ApplicationSubmissionContext. */
#define LAUNCH_CONTEXT "\x2a\x06secret"
#define LOG_AGGREGATION "\x72\x05\x0a\x03log"
#define RESERVATION "\x7a\x02\x08\x09"
#define AM_REQUEST "\x8a\x01\x03\x12\x01*"

enum { SILENCE_MS = 7500, WATCH_MS = 3000, MINUTE_MS = 60000 };

static struct report report_of(const struct talk *talk, int32_t attempt, enum yarn_state state)
{
    struct report report = talk->report;
    report.attempt = attempt;
    report.state = state;
    return report;
}

/* The tracking URL that a daemon gives EAST for an unmanaged AM with this token. */
static const char *url_with_token(const struct talk *talk, const char *name)
{
    struct step step = {&talk->view, talk->attempt.application, .arena = check_arena()};
    struct link link = {.subcluster = EAST, .token.current = token_named(name)};
    return uam_token_add_to_url(&step, &link, "ui");
}

static struct report unmanaged_report(const struct talk *talk)
{
    struct report report = report_of(talk, 1, YARN_RUNNING);
    report.tracking_url = url_with_token(talk, "shared");
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    return report;
}

/* The first attempt, with an unmanaged AM at EAST alone. */
static struct talk *begin_on_old_node(void)
{
    struct policy policy = talk_policy();
    policy.start_at_register = true;
    struct talk *talk = talk_begin(policy);
    talk->view.members = talk->view.active = subcluster_bit(HOME) | subcluster_bit(EAST);
    am_registers(talk);
    rm_starts_unmanaged_am(talk, EAST);
    rms_have_no_news(talk);
    return talk;
}

static void am_calls_register(struct talk *talk)
{
    struct register_request request = {.tracking_url = "ui"};
    am_calls(talk, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
}

/* A daemon that knows nothing of the application, in a federation of HOME and EAST. */
static struct talk *begin_afresh(int32_t attempt)
{
    struct talk *talk = talk_begin(talk_policy());
    talk->view.members = talk->view.active = subcluster_bit(HOME) | subcluster_bit(EAST);
    talk->attempt.number = talk->report.attempt = attempt;
    return talk;
}

/* The second attempt has called register. */
static struct talk *begin_on_new_node(void)
{
    struct talk *talk = begin_afresh(2);
    am_calls_register(talk);
    return talk;
}

static void home_accepts(struct talk *talk)
{
    rm_is_called(talk, HOME, METHOD_REGISTER);
    rm_returns(talk, HOME, codec_encode_register_response(check_arena(), &talk->registration));
    rm_reports(talk, HOME, talk->report);
}

static struct container old_container(const struct talk *talk, int sequence)
{
    struct container container = grant(talk, EAST, sequence);
    container.id.attempt.number = 1;
    return container;
}

static void east_lists(struct talk *talk, container_array running)
{
    struct register_response response = talk->registration;
    struct nm_token nm_token = {.host = "h1", .port = 8041, .token = token_named("node")};
    response.previous_containers = running;
    response.previous_nm_tokens = (nm_token_array){.items = &nm_token, .count = 1};
    CHECK_BYTES(rm_is_called(talk, EAST, METHOD_REGISTER).token.identifier, BYTES("shared"));
    rm_returns(talk, EAST, codec_encode_register_response(check_arena(), &response));
}

static struct register_response am_is_registered(struct talk *talk)
{
    struct register_response response;
    CHECK(codec_decode_register_response(check_arena(), am_gets_result(talk), &response));
    return response;
}

TEST(an_unmanaged_am_takes_the_rest_of_the_submission_but_nothing_of_the_am)
{
    struct talk *talk = talk_begin(talk_policy());
    talk->stored_application.submission =
        BYTES(LAUNCH_CONTEXT LOG_AGGREGATION RESERVATION AM_REQUEST);
    am_registers(talk);

    am_allocates(talk, REQUEST(.asks = ASKS(row("*", 10))));

    struct bytes argument = rm_is_called(talk, EAST, METHOD_SUBMIT).argument;
    struct submission submission;
    CHECK(codec_decode_submission(check_arena(), argument, &submission));
    CHECK_BYTES(submission.unknown, BYTES(LOG_AGGREGATION));
    const struct bytes withheld[] = {BYTES("secret"), BYTES(RESERVATION), BYTES(AM_REQUEST)};
    for (size_t i = 0; i < COUNT_OF(withheld); i++) {
        CHECK(!memmem(argument.data, argument.size, withheld[i].data, withheld[i].size));
    }
    talk_end(talk);
}

TEST(the_rm_of_an_unmanaged_am_gets_each_of_its_tokens_sealed_in_the_tracking_url)
{
    struct talk *talk = begin_on_old_node();

    am_allocates(talk, REQUEST(0));
    CHECK(rm_hears(talk, EAST).tracking_url == NULL);
    rm_replies(talk, EAST, RESPONSE(.amrm_token = token_named("rolled")));
    rms_have_no_news(talk);
    am_hears(talk);

    am_allocates(talk, REQUEST(0));
    const char *url = rm_hears(talk, EAST).tracking_url;
    CHECK_STRING(url, url_with_token(talk, "rolled"));
    CHECK(strncmp(url, "ui#", 3) == 0 && strcmp(url, url_with_token(talk, "east")) != 0);
    rm_throws(talk, EAST, "java.lang.NullPointerException", "");
    rms_have_no_news(talk);
    am_hears(talk);
    am_allocates(talk, REQUEST(0));
    CHECK_STRING(rm_hears(talk, EAST).tracking_url, url);
    talk_end(talk);
}

TEST(a_token_that_is_in_the_store_alone_is_used_and_then_forgotten)
{
    struct talk *talk = begin_afresh(2);
    talk->stored_application.tokens =
        (shared_token_array)LIST(struct shared_token, {EAST, token_named("shared")});
    am_calls_register(talk);
    home_accepts(talk);
    rm_throws(talk, HOME, EXCEPTION_INVALID_RELEASE, "not this attempt's");
    rm_replies(talk, HOME, RESPONSE(0));
    struct report report = unmanaged_report(talk);
    report.tracking_url = "ui";

    rm_reports(talk, EAST, report);
    east_lists(talk, (container_array){0});

    CHECK_STRING(rm_hears(talk, EAST).tracking_url, url_with_token(talk, "shared"));
    rms_have_no_news(talk);
    time_passes(talk, SILENCE_MS);
    rm_reports(talk, HOME, report_of(talk, 2, YARN_KILLED));
    CHECK(!talk->tokens_forgotten);
    rm_is_called(talk, EAST, METHOD_FINISH);
    rm_returns(talk, EAST,
               codec_encode_finish_response(check_arena(), &(struct finish_response){true}));
    CHECK(talk->ended && talk->tokens_forgotten);
    talk_end(talk);
}

TEST(an_attempt_that_home_refuses_calls_no_secondary)
{
    struct talk *talk = begin_on_new_node();

    rm_throws(talk, HOME, EXCEPTION_INVALID_TOKEN, "no such attempt");

    CHECK(talk->ended && !talk->calling[EAST]);
    talk_end(talk);
}

/* The AM of a daemon whose journal is lost has been told to register again, and has done so. */
static struct talk *begin_having_lost_the_journal(int32_t attempt)
{
    struct talk *talk = begin_afresh(attempt);
    talk->response_id = 17;
    am_allocates(talk, REQUEST(0));
    am_catches(talk, EXCEPTION_NOT_REGISTERED);
    talk->response_id = 0;
    am_calls_register(talk);
    rm_throws(talk, HOME, EXCEPTION_INVALID_MASTER_REQUEST, ALREADY_REGISTERED_MARKER);
    struct new_application answer = {.maximum = talk->registration.maximum};
    rm_returns(talk, HOME, codec_encode_new_application(check_arena(), &answer));
    rm_reports(talk, HOME, talk->report);
    rm_replies(talk, HOME, RESPONSE(0));
    return talk;
}

#define COMPLETED(container) LIST(struct completion, {.id = (container).id})

TEST(after_a_lost_journal_the_am_keeps_its_remote_containers_and_hears_of_their_ends)
{
    for (int32_t attempt = 1; attempt <= 2; attempt++) {
        struct talk *talk = begin_having_lost_the_journal(attempt);
        struct container running = old_container(talk, 1);
        struct container unfetched = old_container(talk, 2);
        struct container in_last_reply = old_container(talk, 3);
        struct container ended_since = old_container(talk, 4);

        rm_reports(talk, EAST, unmanaged_report(talk));
        east_lists(talk, (container_array)LIST(struct container, running, unfetched));
        rm_replies(talk, EAST, RESPONSE(.completed = COMPLETED(in_last_reply)));
        am_is_registered(talk);
        am_allocates(talk, REQUEST(0));
        rm_replies(talk, EAST,
                   RESPONSE(.allocated = LIST(struct container, unfetched),
                            .completed = COMPLETED(ended_since)));
        rms_have_no_news(talk);

        CHECK_INT(am_hears(talk).completed.count, 2);
        am_allocates(talk, REQUEST(0));
        struct allocate_request request = rm_hears(talk, EAST);
        CHECK_INT(request.releases.count, 1);
        CHECK_INT(request.releases.items[0].number, unfetched.id.number);
        rm_replies(talk, EAST, RESPONSE(.completed = COMPLETED(running)));
        rms_have_no_news(talk);
        CHECK_INT(am_hears(talk).completed.count, 1);
        talk_end(talk);
    }
}

TEST(a_release_reaches_a_secondary_that_was_away_when_the_journal_was_lost)
{
    struct talk *talk = begin_having_lost_the_journal(1);
    struct container running = old_container(talk, 1);
    time_passes(talk, TALK_HEARTBEAT);
    am_is_registered(talk);
    quiet_heartbeat(talk, REQUEST(.releases = LIST(struct container_id, running.id)));

    rm_reports(talk, EAST, unmanaged_report(talk));
    east_lists(talk, (container_array)LIST(struct container, running));
    rm_replies(talk, EAST, RESPONSE(0));

    am_allocates(talk, REQUEST(0));
    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    rm_replies(talk, EAST, RESPONSE(.completed = COMPLETED(running)));
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).completed.count, 1);
    talk_end(talk);
}

TEST(the_am_hears_of_the_containers_of_an_unmanaged_am_that_cannot_be_taken_over)
{
    struct talk *talk = begin_having_lost_the_journal(1);
    struct report report = unmanaged_report(talk);
    struct seal_key other_key = {"another"};
    talk->view.seal_key = &other_key;
    struct container_listing listing = {LIST(struct container, old_container(talk, 1))};

    rm_reports(talk, EAST, report);
    rm_is_called(talk, EAST, METHOD_CONTAINERS);
    rm_returns(talk, EAST, codec_encode_container_listing(check_arena(), &listing));
    rm_is_called(talk, EAST, METHOD_KILL);
    rm_returns(talk, EAST,
               codec_encode_kill_response(check_arena(), &(struct kill_response){true}));

    am_is_registered(talk);
    struct allocate_response response = quiet_heartbeat(talk, REQUEST(0));
    CHECK_INT(response.completed.count, 1);
    CHECK_INT(response.completed.items[0].exit_status, EXIT_STATUS_ABORTED);
    talk_end(talk);
}

TEST(an_unmanaged_am_is_not_given_up_while_the_key_is_unknown)
{
    struct talk *talk = begin_having_lost_the_journal(1);
    struct report report = unmanaged_report(talk);
    const struct seal_key *key = talk->view.seal_key;
    talk->view.seal_key = NULL;

    rm_reports(talk, EAST, report);
    rm_reports(talk, EAST, report);
    talk->view.seal_key = key;
    rm_reports(talk, EAST, report);

    east_lists(talk, (container_array){0});
    talk_end(talk);
}

TEST(an_attempt_on_another_node_keeps_what_ran_but_not_what_leftover_asks_brought)
{
    struct talk *talk = begin_on_new_node();
    struct container running = old_container(talk, 1);
    struct container leftover = old_container(talk, 2);
    container_array listed = LIST(struct container, running, leftover);
    home_accepts(talk);
    rm_replies(talk, HOME, RESPONSE(0));

    rm_reports(talk, EAST, unmanaged_report(talk));
    east_lists(talk, listed);
    rm_replies(talk, EAST, RESPONSE(.allocated = LIST(struct container, leftover)));
    east_lists(talk, listed);

    struct register_response response = am_is_registered(talk);
    CHECK_INT(response.previous_containers.count, 1);
    CHECK_INT(response.previous_containers.items[0].id.number, running.id.number);
    CHECK_INT(response.previous_nm_tokens.count, 1);
    struct allocate_request request = rm_hears(talk, EAST);
    CHECK_INT(request.releases.count, 1);
    CHECK_INT(request.releases.items[0].number, leftover.id.number);
    talk_end(talk);
}

TEST(an_attempt_on_another_node_releases_what_the_application_does_not_keep)
{
    struct talk *talk = begin_on_new_node();
    home_accepts(talk);
    rm_throws(talk, HOME, EXCEPTION_INVALID_RELEASE, "not this attempt's");
    rm_replies(talk, HOME, RESPONSE(0));

    rm_reports(talk, EAST, unmanaged_report(talk));
    east_lists(talk, (container_array)LIST(struct container, old_container(talk, 1)));

    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    rms_have_no_news(talk);
    CHECK_INT(am_is_registered(talk).previous_containers.count, 0);
    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).previous_containers.count, 0);
    talk_end(talk);
}

static struct talk *begin_having_let_go(void)
{
    struct talk *talk = begin_on_old_node();
    am_obtains(talk, EAST, 1);
    time_passes(talk, SILENCE_MS);
    rm_reports(talk, HOME, report_of(talk, 2, YARN_RUNNING));
    return talk;
}

/* EAST must hear nothing meanwhile. Returns how often home was asked. */
static int home_keeps_reporting(struct talk *talk, struct report report, int milliseconds)
{
    int reports = 0;
    for (int64_t end = talk->now + milliseconds; talk->now < end;) {
        time_passes(talk, TALK_HEARTBEAT);
        if (talk->calling[HOME]) {
            rm_reports(talk, HOME, report);
            reports++;
        }
        CHECK(!talk->ended && !talk->calling[EAST]);
    }
    return reports;
}

static void home_reports_success(struct talk *talk)
{
    struct report report = report_of(talk, 2, YARN_FINISHED);
    report.final_status = FINAL_SUCCEEDED;
    time_passes(talk, MINUTE_MS);
    rm_reports(talk, HOME, report);
    CHECK(!talk->calling[EAST]);
}

TEST(a_node_that_has_let_go_asks_home_ever_more_rarely_and_nobody_else)
{
    struct talk *talk = begin_having_let_go();
    struct report running = report_of(talk, 2, YARN_RUNNING);

    CHECK(home_keeps_reporting(talk, running, 10 * MINUTE_MS) < 50);
    CHECK_INT(home_keeps_reporting(talk, running, 60 * MINUTE_MS), 60);
    talk_end(talk);
}

TEST(an_unmanaged_am_that_nobody_took_over_ends_with_the_application_also_after_a_restart)
{
    for (int restarts = 0; restarts <= 1; restarts++) {
        struct talk *talk = begin_having_let_go();
        if (restarts) {
            daemon_restarts(talk);
        }
        /* The later attempt has failed too, and none runs for now. */
        home_keeps_reporting(talk, report_of(talk, 2, YARN_ACCEPTED), MINUTE_MS);

        home_reports_success(talk);

        rm_reports(talk, EAST, unmanaged_report(talk));
        struct finish_request request;
        CHECK(codec_decode_finish_request(
            check_arena(), rm_is_called(talk, EAST, METHOD_FINISH).argument, &request));
        CHECK_INT(request.status, FINAL_SUCCEEDED);
        rm_returns(talk, EAST,
                   codec_encode_finish_response(check_arena(), &(struct finish_response){true}));
        CHECK(talk->ended);
        talk_end(talk);
    }
}

TEST(an_unmanaged_am_that_was_let_go_is_killed_at_the_end_if_its_token_is_too_old)
{
    struct talk *talk = begin_having_let_go();
    home_reports_success(talk);
    rm_reports(talk, EAST, unmanaged_report(talk));

    rm_is_called(talk, EAST, METHOD_FINISH);
    rm_throws(talk, EAST, EXCEPTION_INVALID_TOKEN, "its key has been retired");

    rm_reports(talk, EAST, unmanaged_report(talk));
    rm_is_called(talk, EAST, METHOD_KILL);
    talk_end(talk);
}

TEST(an_unmanaged_am_that_the_other_node_has_finished_is_only_asked_about)
{
    struct talk *talk = begin_having_let_go();
    struct report finished = unmanaged_report(talk);
    finished.state = YARN_FINISHED;

    home_reports_success(talk);

    rm_reports(talk, EAST, finished);
    CHECK(talk->ended);
    talk_end(talk);
}

TEST(an_attempt_that_returns_to_a_node_that_has_let_go_takes_over_what_runs_by_then)
{
    struct talk *talk = begin_having_let_go();
    struct container newer = old_container(talk, 2);
    talk->attempt.number = talk->report.attempt = 3;

    am_calls_register(talk);
    CHECK(!talk->calling[EAST]);
    home_accepts(talk);
    rm_replies(talk, HOME, RESPONSE(0));
    rm_reports(talk, EAST, unmanaged_report(talk));
    rm_throws(talk, EAST, EXCEPTION_INVALID_TOKEN, "its key has been retired");
    rm_reports(talk, EAST, unmanaged_report(talk));
    east_lists(talk, (container_array)LIST(struct container, newer));
    rm_replies(talk, EAST, RESPONSE(0));
    east_lists(talk, (container_array)LIST(struct container, newer));

    struct register_response response = am_is_registered(talk);
    CHECK_INT(response.previous_containers.count, 1);
    CHECK_INT(response.previous_containers.items[0].id.number, newer.id.number);
    CHECK_INT(rm_hears(talk, EAST).releases.count, 0);
    talk_end(talk);
}

static void east_expects_another_id(struct talk *talk)
{
    rm_is_called(talk, EAST, METHOD_ALLOCATE);
    rm_throws(talk, EAST, EXCEPTION_INVALID_MASTER_REQUEST, RESPONSE_ID_MARKER "0, but get 1");
}

TEST(the_old_node_does_not_fight_the_new_one_over_response_ids)
{
    struct talk *talk = begin_on_old_node();
    time_passes(talk, SILENCE_MS);
    rm_reports(talk, HOME, report_of(talk, 2, YARN_ACCEPTED));

    east_expects_another_id(talk);
    time_passes(talk, WATCH_MS);
    rm_reports(talk, HOME, report_of(talk, 2, YARN_RUNNING));

    home_keeps_reporting(talk, report_of(talk, 2, YARN_RUNNING), MINUTE_MS);
    talk_end(talk);
}

TEST(a_wrong_response_id_is_mended_once_home_says_that_the_attempt_is_still_ours)
{
    struct talk *talk = begin_on_old_node();
    am_allocates(talk, REQUEST(0));
    rm_replies(talk, HOME, RESPONSE(0));

    east_expects_another_id(talk);
    CHECK(!talk->calling[EAST]);
    rm_reports(talk, HOME, talk->report);

    rm_is_called(talk, EAST, METHOD_REGISTER);
    talk_end(talk);
}
