/* What the core takes from the federation's store, and unmanaged AMs that pass between nodes. */
#include <string.h>

#include "proxy/core/state/uam_token.h"
#include "tests/unit/fixture.h"

/* Fields of an ApplicationSubmissionContext. */
#define LAUNCH_CONTEXT "\x2a\x06secret"
#define LOG_AGGREGATION "\x72\x05\x0a\x03log"
#define RESERVATION "\x7a\x02\x08\x09"
#define AM_REQUEST "\x8a\x01\x03\x12\x01*"

enum { SILENCE_MS = 7500, WATCH_MS = 3000, MINUTE_MS = 60000 };

static struct report report_of(const struct fixture *fixture, int32_t attempt,
                               enum yarn_state state)
{
    struct report report = fixture->report;
    report.attempt = attempt;
    report.state = state;
    return report;
}

/* The tracking URL that a daemon gives EAST for an unmanaged AM with this token. */
static const char *url_with_token(const struct fixture *fixture, const char *name)
{
    struct step step = {&fixture->view, fixture->attempt.application, .arena = check_arena()};
    struct link link = {.subcluster = EAST, .token.current = token_named(name)};
    return uam_token_add_to_url(&step, &link, "ui");
}

static struct report unmanaged_report(const struct fixture *fixture)
{
    struct report report = report_of(fixture, 1, YARN_RUNNING);
    report.tracking_url = url_with_token(fixture, "shared");
    report.unmanaged = true;
    report.name = "UnmanagedAM-home";
    return report;
}

/* The first attempt, with an unmanaged AM at EAST alone. */
static struct fixture *begin_on_old_node(void)
{
    struct policy policy = fixture_policy();
    policy.start_at_register = true;
    struct fixture *fixture = fixture_begin(policy);
    fixture->view.members = fixture->view.active = subcluster_bit(HOME) | subcluster_bit(EAST);
    am_registers(fixture);
    rm_starts_unmanaged_am(fixture, EAST);
    rms_reply_empty(fixture);
    return fixture;
}

static void am_calls_register(struct fixture *fixture)
{
    struct register_request request = {.tracking_url = "ui"};
    am_calls(fixture, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));
}

/* A daemon that knows nothing of the application, in a federation of HOME and EAST. */
static struct fixture *begin_afresh(int32_t attempt)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    fixture->view.members = fixture->view.active = subcluster_bit(HOME) | subcluster_bit(EAST);
    fixture->attempt.number = fixture->report.attempt = attempt;
    return fixture;
}

/* The second attempt has called register. */
static struct fixture *begin_on_new_node(void)
{
    struct fixture *fixture = begin_afresh(2);
    am_calls_register(fixture);
    return fixture;
}

static void home_accepts(struct fixture *fixture)
{
    rm_is_called(fixture, HOME, METHOD_REGISTER);
    rm_returns(fixture, HOME,
               codec_encode_register_response(check_arena(), &fixture->registration));
    rm_reports(fixture, HOME, fixture->report);
}

static struct container old_container(const struct fixture *fixture, int sequence)
{
    struct container container = grant(fixture, EAST, sequence);
    container.id.attempt.number = 1;
    return container;
}

static void east_lists(struct fixture *fixture, container_array running)
{
    struct register_response response = fixture->registration;
    struct nm_token nm_token = {.host = "h1", .port = 8041, .token = token_named("node")};
    response.previous_containers = running;
    response.previous_nm_tokens = (nm_token_array){.items = &nm_token, .count = 1};
    CHECK_BYTES(rm_is_called(fixture, EAST, METHOD_REGISTER).token.identifier, BYTES("shared"));
    rm_returns(fixture, EAST, codec_encode_register_response(check_arena(), &response));
}

static struct register_response am_is_registered(struct fixture *fixture)
{
    struct register_response response;
    CHECK(codec_decode_register_response(check_arena(), am_gets_result(fixture), &response));
    return response;
}

TEST(an_unmanaged_am_takes_the_rest_of_the_submission_but_nothing_of_the_am)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    fixture->stored_application.submission =
        BYTES(LAUNCH_CONTEXT LOG_AGGREGATION RESERVATION AM_REQUEST);
    am_registers(fixture);

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 10))));

    struct bytes argument = rm_is_called(fixture, EAST, METHOD_SUBMIT).argument;
    struct submission submission;
    CHECK(codec_decode_submission(check_arena(), argument, &submission));
    CHECK_BYTES(submission.unknown, BYTES(LOG_AGGREGATION));
    const struct bytes withheld[] = {BYTES("secret"), BYTES(RESERVATION), BYTES(AM_REQUEST)};
    for (size_t i = 0; i < COUNT_OF(withheld); i++) {
        CHECK(!memmem(argument.data, argument.size, withheld[i].data, withheld[i].size));
    }
    fixture_end(fixture);
}

TEST(the_rm_of_an_unmanaged_am_gets_each_of_its_tokens_sealed_in_the_tracking_url)
{
    struct fixture *fixture = begin_on_old_node();

    am_allocates(fixture, REQUEST(0));
    CHECK(rm_hears(fixture, EAST).tracking_url == NULL);
    rm_replies(fixture, EAST, RESPONSE(.amrm_token = token_named("rolled")));
    rms_reply_empty(fixture);
    am_hears(fixture);

    am_allocates(fixture, REQUEST(0));
    const char *url = rm_hears(fixture, EAST).tracking_url;
    CHECK_STRING(url, url_with_token(fixture, "rolled"));
    CHECK(strncmp(url, "ui#", 3) == 0 && strcmp(url, url_with_token(fixture, "east")) != 0);
    rm_throws(fixture, EAST, "java.lang.NullPointerException", "");
    rms_reply_empty(fixture);
    am_hears(fixture);
    am_allocates(fixture, REQUEST(0));
    CHECK_STRING(rm_hears(fixture, EAST).tracking_url, url);
    fixture_end(fixture);
}

TEST(a_token_that_is_in_the_store_alone_is_used_and_then_forgotten)
{
    struct fixture *fixture = begin_afresh(2);
    fixture->stored_application.tokens =
        (shared_token_array)LIST(struct shared_token, {EAST, token_named("shared")});
    am_calls_register(fixture);
    home_accepts(fixture);
    rm_throws(fixture, HOME, EXCEPTION_INVALID_RELEASE, "not this attempt's");
    rm_replies(fixture, HOME, RESPONSE(0));
    struct report report = unmanaged_report(fixture);
    report.tracking_url = "ui";

    rm_reports(fixture, EAST, report);
    east_lists(fixture, (container_array){0});

    CHECK_STRING(rm_hears(fixture, EAST).tracking_url, url_with_token(fixture, "shared"));
    rms_reply_empty(fixture);
    time_passes(fixture, SILENCE_MS);
    rm_reports(fixture, HOME, report_of(fixture, 2, YARN_KILLED));
    CHECK(!fixture->tokens_forgotten);
    rm_is_called(fixture, EAST, METHOD_FINISH);
    rm_returns(fixture, EAST,
               codec_encode_finish_response(check_arena(), &(struct finish_response){true}));
    CHECK(fixture->ended && fixture->tokens_forgotten);
    fixture_end(fixture);
}

TEST(an_attempt_that_home_refuses_calls_no_secondary)
{
    struct fixture *fixture = begin_on_new_node();

    rm_throws(fixture, HOME, EXCEPTION_INVALID_TOKEN, "no such attempt");

    CHECK(fixture->ended && !fixture->calling[EAST]);
    fixture_end(fixture);
}

/* The AM of a daemon whose journal is lost has been told to register again, and has done so. */
static struct fixture *begin_having_lost_the_journal(int32_t attempt)
{
    struct fixture *fixture = begin_afresh(attempt);
    fixture->response_id = 17;
    am_allocates(fixture, REQUEST(0));
    am_catches(fixture, EXCEPTION_NOT_REGISTERED);
    fixture->response_id = 0;
    am_calls_register(fixture);
    rm_throws(fixture, HOME, EXCEPTION_INVALID_MASTER_REQUEST, ALREADY_REGISTERED_MARKER);
    struct new_application answer = {.maximum = fixture->registration.maximum};
    rm_returns(fixture, HOME, codec_encode_new_application(check_arena(), &answer));
    rm_reports(fixture, HOME, fixture->report);
    rm_replies(fixture, HOME, RESPONSE(0));
    return fixture;
}

#define COMPLETED(container) LIST(struct completion, {.id = (container).id})

TEST(after_a_lost_journal_the_am_keeps_its_remote_containers_and_hears_of_their_ends)
{
    for (int32_t attempt = 1; attempt <= 2; attempt++) {
        struct fixture *fixture = begin_having_lost_the_journal(attempt);
        struct container running = old_container(fixture, 1);
        struct container unfetched = old_container(fixture, 2);
        struct container in_last_reply = old_container(fixture, 3);
        struct container ended_since = old_container(fixture, 4);

        rm_reports(fixture, EAST, unmanaged_report(fixture));
        east_lists(fixture, (container_array)LIST(struct container, running, unfetched));
        rm_replies(fixture, EAST, RESPONSE(.completed = COMPLETED(in_last_reply)));
        am_is_registered(fixture);
        am_allocates(fixture, REQUEST(0));
        rm_replies(fixture, EAST,
                   RESPONSE(.allocated = LIST(struct container, unfetched),
                            .completed = COMPLETED(ended_since)));
        rms_reply_empty(fixture);

        CHECK_INT(am_hears(fixture).completed.count, 2);
        am_allocates(fixture, REQUEST(0));
        struct allocate_request request = rm_hears(fixture, EAST);
        CHECK_INT(request.releases.count, 1);
        CHECK_INT(request.releases.items[0].number, unfetched.id.number);
        rm_replies(fixture, EAST, RESPONSE(.completed = COMPLETED(running)));
        rms_reply_empty(fixture);
        CHECK_INT(am_hears(fixture).completed.count, 1);
        fixture_end(fixture);
    }
}

TEST(a_release_reaches_a_secondary_that_was_away_when_the_journal_was_lost)
{
    struct fixture *fixture = begin_having_lost_the_journal(1);
    struct container running = old_container(fixture, 1);
    time_passes(fixture, FIXTURE_HEARTBEAT);
    am_is_registered(fixture);
    quiet_heartbeat(fixture, REQUEST(.releases = LIST(struct container_id, running.id)));

    rm_reports(fixture, EAST, unmanaged_report(fixture));
    east_lists(fixture, (container_array)LIST(struct container, running));
    rm_replies(fixture, EAST, RESPONSE(0));

    am_allocates(fixture, REQUEST(0));
    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    rm_replies(fixture, EAST, RESPONSE(.completed = COMPLETED(running)));
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).completed.count, 1);
    fixture_end(fixture);
}

TEST(the_am_hears_of_the_containers_of_an_unmanaged_am_that_cannot_be_taken_over)
{
    struct fixture *fixture = begin_having_lost_the_journal(1);
    struct report report = unmanaged_report(fixture);
    struct seal_key other_key = {"another"};
    fixture->view.seal_key = &other_key;
    struct container_reports listing = {0};
    ARRAY_PUSH(check_arena(), listing.reports)->container = old_container(fixture, 1);

    rm_reports(fixture, EAST, report);
    rm_is_called(fixture, EAST, METHOD_CONTAINERS);
    rm_returns(fixture, EAST, codec_encode_container_reports(check_arena(), &listing));
    rm_is_called(fixture, EAST, METHOD_KILL);
    rm_returns(fixture, EAST,
               codec_encode_kill_response(check_arena(), &(struct kill_response){true}));

    am_is_registered(fixture);
    struct allocate_response response = quiet_heartbeat(fixture, REQUEST(0));
    CHECK_INT(response.completed.count, 1);
    CHECK_INT(response.completed.items[0].exit_status, EXIT_STATUS_ABORTED);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_is_not_given_up_while_the_key_is_unknown)
{
    struct fixture *fixture = begin_having_lost_the_journal(1);
    struct report report = unmanaged_report(fixture);
    const struct seal_key *key = fixture->view.seal_key;
    fixture->view.seal_key = NULL;

    rm_reports(fixture, EAST, report);
    rm_reports(fixture, EAST, report);
    fixture->view.seal_key = key;
    rm_reports(fixture, EAST, report);

    east_lists(fixture, (container_array){0});
    fixture_end(fixture);
}

TEST(an_attempt_on_another_node_keeps_what_ran_but_not_what_leftover_asks_brought)
{
    struct fixture *fixture = begin_on_new_node();
    struct container running = old_container(fixture, 1);
    struct container leftover = old_container(fixture, 2);
    container_array listed = LIST(struct container, running, leftover);
    home_accepts(fixture);
    rm_replies(fixture, HOME, RESPONSE(0));

    rm_reports(fixture, EAST, unmanaged_report(fixture));
    east_lists(fixture, listed);
    rm_replies(fixture, EAST, RESPONSE(.allocated = LIST(struct container, leftover)));
    east_lists(fixture, listed);

    struct register_response response = am_is_registered(fixture);
    CHECK_INT(response.previous_containers.count, 1);
    CHECK_INT(response.previous_containers.items[0].id.number, running.id.number);
    CHECK_INT(response.previous_nm_tokens.count, 1);
    struct allocate_request request = rm_hears(fixture, EAST);
    CHECK_INT(request.releases.count, 1);
    CHECK_INT(request.releases.items[0].number, leftover.id.number);
    fixture_end(fixture);
}

TEST(an_attempt_on_another_node_releases_what_the_application_does_not_keep)
{
    struct fixture *fixture = begin_on_new_node();
    home_accepts(fixture);
    rm_throws(fixture, HOME, EXCEPTION_INVALID_RELEASE, "not this attempt's");
    rm_replies(fixture, HOME, RESPONSE(0));

    rm_reports(fixture, EAST, unmanaged_report(fixture));
    east_lists(fixture, (container_array)LIST(struct container, old_container(fixture, 1)));

    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    rms_reply_empty(fixture);
    CHECK_INT(am_is_registered(fixture).previous_containers.count, 0);
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).previous_containers.count, 0);
    fixture_end(fixture);
}

static struct fixture *begin_having_let_go(void)
{
    struct fixture *fixture = begin_on_old_node();
    am_obtains(fixture, EAST, 1);
    time_passes(fixture, SILENCE_MS);
    rm_reports(fixture, HOME, report_of(fixture, 2, YARN_RUNNING));
    return fixture;
}

/* EAST must hear nothing meanwhile. Returns how often home was asked. */
static int home_keeps_reporting(struct fixture *fixture, struct report report, int milliseconds)
{
    int reports = 0;
    for (int64_t end = fixture->now + milliseconds; fixture->now < end;) {
        time_passes(fixture, FIXTURE_HEARTBEAT);
        if (fixture->calling[HOME]) {
            rm_reports(fixture, HOME, report);
            reports++;
        }
        CHECK(!fixture->ended && !fixture->calling[EAST]);
    }
    return reports;
}

static void home_reports_success(struct fixture *fixture)
{
    struct report report = report_of(fixture, 2, YARN_FINISHED);
    report.final_status = FINAL_SUCCEEDED;
    time_passes(fixture, MINUTE_MS);
    rm_reports(fixture, HOME, report);
    CHECK(!fixture->calling[EAST]);
}

TEST(a_node_that_has_let_go_asks_home_ever_more_rarely_and_nobody_else)
{
    struct fixture *fixture = begin_having_let_go();
    struct report running = report_of(fixture, 2, YARN_RUNNING);

    CHECK(home_keeps_reporting(fixture, running, 10 * MINUTE_MS) < 50);
    CHECK_INT(home_keeps_reporting(fixture, running, 60 * MINUTE_MS), 60);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_that_nobody_took_over_ends_with_the_application_also_after_a_restart)
{
    for (int restarts = 0; restarts <= 1; restarts++) {
        struct fixture *fixture = begin_having_let_go();
        if (restarts) {
            daemon_restarts(fixture);
        }
        /* The later attempt has failed too, and none runs for now. */
        home_keeps_reporting(fixture, report_of(fixture, 2, YARN_ACCEPTED), MINUTE_MS);

        home_reports_success(fixture);

        rm_reports(fixture, EAST, unmanaged_report(fixture));
        struct finish_request request;
        CHECK(codec_decode_finish_request(
            check_arena(), rm_is_called(fixture, EAST, METHOD_FINISH).argument, &request));
        CHECK_INT(request.status, FINAL_SUCCEEDED);
        rm_returns(fixture, EAST,
                   codec_encode_finish_response(check_arena(), &(struct finish_response){true}));
        CHECK(fixture->ended);
        fixture_end(fixture);
    }
}

TEST(an_unmanaged_am_that_was_let_go_is_killed_at_the_end_if_its_token_is_too_old)
{
    struct fixture *fixture = begin_having_let_go();
    home_reports_success(fixture);
    rm_reports(fixture, EAST, unmanaged_report(fixture));

    rm_is_called(fixture, EAST, METHOD_FINISH);
    rm_throws(fixture, EAST, EXCEPTION_INVALID_TOKEN, "its key has been retired");

    rm_reports(fixture, EAST, unmanaged_report(fixture));
    rm_is_called(fixture, EAST, METHOD_KILL);
    fixture_end(fixture);
}

TEST(an_unmanaged_am_that_the_other_node_has_finished_is_only_asked_about)
{
    struct fixture *fixture = begin_having_let_go();
    struct report finished = unmanaged_report(fixture);
    finished.state = YARN_FINISHED;

    home_reports_success(fixture);

    rm_reports(fixture, EAST, finished);
    CHECK(fixture->ended);
    fixture_end(fixture);
}

TEST(an_attempt_that_returns_to_a_node_that_has_let_go_takes_over_what_runs_by_then)
{
    struct fixture *fixture = begin_having_let_go();
    struct container newer = old_container(fixture, 2);
    fixture->attempt.number = fixture->report.attempt = 3;

    am_calls_register(fixture);
    CHECK(!fixture->calling[EAST]);
    home_accepts(fixture);
    rm_replies(fixture, HOME, RESPONSE(0));
    rm_reports(fixture, EAST, unmanaged_report(fixture));
    rm_throws(fixture, EAST, EXCEPTION_INVALID_TOKEN, "its key has been retired");
    rm_reports(fixture, EAST, unmanaged_report(fixture));
    east_lists(fixture, (container_array)LIST(struct container, newer));
    rm_replies(fixture, EAST, RESPONSE(0));
    east_lists(fixture, (container_array)LIST(struct container, newer));

    struct register_response response = am_is_registered(fixture);
    CHECK_INT(response.previous_containers.count, 1);
    CHECK_INT(response.previous_containers.items[0].id.number, newer.id.number);
    CHECK_INT(rm_hears(fixture, EAST).releases.count, 0);
    fixture_end(fixture);
}

static void east_expects_another_id(struct fixture *fixture)
{
    rm_is_called(fixture, EAST, METHOD_ALLOCATE);
    rm_throws(fixture, EAST, EXCEPTION_INVALID_MASTER_REQUEST, RESPONSE_ID_MARKER "0, but get 1");
}

TEST(the_old_node_does_not_fight_the_new_one_over_response_ids)
{
    struct fixture *fixture = begin_on_old_node();
    time_passes(fixture, SILENCE_MS);
    rm_reports(fixture, HOME, report_of(fixture, 2, YARN_ACCEPTED));

    east_expects_another_id(fixture);
    time_passes(fixture, WATCH_MS);
    rm_reports(fixture, HOME, report_of(fixture, 2, YARN_RUNNING));

    home_keeps_reporting(fixture, report_of(fixture, 2, YARN_RUNNING), MINUTE_MS);
    fixture_end(fixture);
}

TEST(a_wrong_response_id_is_mended_once_home_says_that_the_attempt_is_still_ours)
{
    struct fixture *fixture = begin_on_old_node();
    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME, RESPONSE(0));

    east_expects_another_id(fixture);
    CHECK(!fixture->calling[EAST]);
    rm_reports(fixture, HOME, fixture->report);

    rm_is_called(fixture, EAST, METHOD_REGISTER);
    fixture_end(fixture);
}
