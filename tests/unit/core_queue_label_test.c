/* Picking hosts in a queue that has a default node label. */
#include "proxy/core/status.h"
#include "tests/unit/steered_fixture.h"

enum { TIMEOUT_MS = 10000, HOST_MB = 8192, RENEW_MS = 5 * 60 * 1000 };

static const struct placement packed = {.packing = PACKING_PACK};
static const struct placement gang_of_two = {.gang = {2, TIMEOUT_MS, false}};

/* Home's host is the only one without a label. */
static struct fixture *fixture_with_labels(const struct placement *placement)
{
    struct fixture *fixture = fixture_begin_steered(placement);
    node_report_array east = LIST(struct node_report, node("h1", "/r1"), node("e", "/striped"));
    node_report_array west = LIST(struct node_report, node("h2", "/r2"));
    east.items[0].labels = east.items[1].labels = (string_array)LIST(const char *, "gpu");
    west.items[0].labels = (string_array)LIST(const char *, "fast");
    inventory_put(inventory_of(fixture), EAST, east);
    inventory_put(inventory_of(fixture), WEST, west);
    fixture->answers_all_calls = true;
    return fixture;
}

/* What home says of the queue, and what the RMs have been asked. */
struct script {
    const char *label;
    const char *exception;
    int questions;
    const char *queue;           /* of the last question */
    struct ask any[FIXTURE_RMS]; /* the last ANY row */
};

static void rm_answers(struct fixture *fixture, struct script *script, int subcluster)
{
    struct rm_call call = fixture->calls[subcluster];
    if (call.method == METHOD_ALLOCATE) {
        struct allocate_request request = rm_hears(fixture, subcluster);
        for (size_t i = 0; i < request.asks.count; i++) {
            if (strcmp(request.asks.items[i].resource_name, "*") == 0) {
                script->any[subcluster] = request.asks.items[i];
            }
        }
        rm_replies(fixture, subcluster, RESPONSE(0));
    } else if (call.method == METHOD_REPORT && subcluster == HOME) {
        rm_reports(fixture, HOME, fixture->report);
    } else if (call.method == METHOD_QUEUE_INFO && subcluster == HOME) {
        struct queue_request request;
        CHECK(codec_decode_queue_request(check_arena(), call.argument, &request));
        script->questions++;
        script->queue = request.queue;
        struct queue_info info = {.name = request.queue, .default_label = script->label};
        if (script->exception != NULL) {
            rm_throws(fixture, HOME, script->exception, "no");
        } else {
            rm_returns(fixture, HOME, codec_encode_queue_info(check_arena(), &info));
        }
    } else {
        rm_returns(fixture, subcluster, (struct bytes){0});
    }
}

static void rms_answer(struct fixture *fixture, struct script *script)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        while (fixture->calling[s]) {
            rm_answers(fixture, script, s);
        }
    }
}

/* The first carries the request. None may fail. */
static void heartbeats(struct fixture *fixture, struct script *script, int count,
                       struct allocate_request request)
{
    for (int i = 0; i < count; i++) {
        am_allocates(fixture, i == 0 ? request : REQUEST(0));
        rms_answer(fixture, script);
        time_passes(fixture, FIXTURE_BUDGET);
        rms_answer(fixture, script);
        am_hears(fixture);
    }
}

/* With a NULL label, the row has none. */
static void check_only_asked(const struct script *script, int subcluster, const char *label)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_INT(script->any[s].containers, s == subcluster ? 2 : 0);
    }
    if (subcluster != NO_SUBCLUSTER) {
        CHECK_STRING(script->any[subcluster].label ?: "absent", label ?: "absent");
    }
}

#define TWO_HOSTS REQUEST(.asks = ASKS(sized_row("*", 2, HOST_MB)))
#define TWO_SMALL REQUEST(.asks = ASKS(row("*", 2)))

TEST(hosts_are_picked_by_the_queues_default_label_and_the_ask_states_it)
{
    struct fixture *fixture = fixture_with_labels(&packed);
    struct script script = {.label = "gpu"};

    heartbeats(fixture, &script, 1, TWO_SMALL);
    check_only_asked(&script, NO_SUBCLUSTER, NULL);
    heartbeats(fixture, &script, 5, REQUEST(0));

    check_only_asked(&script, EAST, "gpu");
    CHECK_INT(script.questions, 1);
    CHECK_STRING(script.queue, "root.etl");
    fixture_end_steered(fixture);
}

TEST(a_queue_without_a_default_label_at_home_gets_none_from_a_secondary)
{
    struct fixture *fixture = fixture_with_labels(&packed);
    struct script script = {0};

    heartbeats(fixture, &script, 2, TWO_SMALL);

    check_only_asked(&script, HOME, "");
    fixture_end_steered(fixture);
}

TEST(an_asks_own_label_comes_before_the_queues)
{
    struct fixture *fixture = fixture_with_labels(&packed);
    struct script script = {.label = "gpu"};
    struct ask ask = row("*", 2);
    ask.label = "fast";

    heartbeats(fixture, &script, 2, REQUEST(.asks = ASKS(ask)));

    check_only_asked(&script, WEST, "fast");
    fixture_end_steered(fixture);
}

TEST(home_is_not_asked_for_the_label_without_a_placement_or_without_labelled_nodes)
{
    struct script script = {.label = "gpu"};
    struct fixture *fixture = fixture_with_labels(NULL);
    heartbeats(fixture, &script, 3, TWO_SMALL);
    fixture_end_steered(fixture);

    fixture = fixture_begin_steered(&packed);
    fixture->answers_all_calls = true;
    heartbeats(fixture, &script, 3, TWO_SMALL);
    fixture_end_steered(fixture);

    CHECK_INT(script.questions, 0);
}

TEST(the_default_label_follows_a_move_to_another_queue)
{
    struct fixture *fixture = fixture_with_labels(&packed);
    struct script script = {.label = "gpu"};
    heartbeats(fixture, &script, 2, TWO_SMALL);

    fixture->report.queue = "root.other";
    script.label = "fast";
    heartbeats(fixture, &script, 20, REQUEST(0));

    check_only_asked(&script, WEST, "fast");
    CHECK_STRING(script.queue, "root.other");
    fixture_end_steered(fixture);
}

TEST(the_default_label_follows_a_change_of_the_queues_settings)
{
    struct fixture *fixture = fixture_with_labels(&packed);
    struct script script = {.label = "gpu"};
    heartbeats(fixture, &script, 2, TWO_SMALL);

    script.label = "fast";
    heartbeats(fixture, &script, RENEW_MS / FIXTURE_HEARTBEAT, REQUEST(0));

    check_only_asked(&script, WEST, "fast");
    CHECK_INT(script.questions, 2);
    fixture_end_steered(fixture);
}

TEST(a_gang_is_neither_asked_for_nor_refused_while_home_fails_to_tell_the_label)
{
    struct fixture *fixture = fixture_with_labels(&gang_of_two);
    struct script script = {.label = "gpu", .exception = EXCEPTION_IO};

    heartbeats(fixture, &script, 2 * TIMEOUT_MS / FIXTURE_HEARTBEAT, TWO_HOSTS);
    check_only_asked(&script, NO_SUBCLUSTER, NULL);
    script.exception = NULL;
    heartbeats(fixture, &script, 5, REQUEST(0));

    check_only_asked(&script, EAST, "gpu");
    fixture_end_steered(fixture);
}

TEST(a_gang_keeps_its_containers_while_a_restarted_daemon_learns_the_label)
{
    struct fixture *fixture = fixture_with_labels(&gang_of_two);
    struct script script = {.label = "gpu"};
    heartbeats(fixture, &script, 2, TWO_SMALL);
    am_allocates(fixture, REQUEST(0));
    struct allocate_response one =
        RESPONSE(.allocated = LIST(struct container, grant(fixture, EAST, 2)));
    rm_replies(fixture, EAST, one);
    rms_answer(fixture, &script);
    am_hears(fixture);
    node_report_array full = LIST(struct node_report, node("h0", "/r0"));
    full.items[0].used.memory_mb = HOST_MB;
    inventory_put(inventory_of(fixture), HOME, full);

    script.exception = EXCEPTION_IO;
    daemon_restarts(fixture);
    rms_answer(fixture, &script);
    heartbeats(fixture, &script, 5, REQUEST(0));
    script.exception = NULL;
    heartbeats(fixture, &script, 3, REQUEST(0));

    CHECK_INT(status_of_gang(fixture->application, fixture->now, check_arena()).held, 1);
    CHECK_INT(script.any[EAST].containers, 1);
    CHECK_STRING(script.any[EAST].label, "gpu");
    fixture_end_steered(fixture);
}

TEST(hosts_without_a_label_are_picked_if_home_refuses_to_tell_the_default)
{
    struct fixture *fixture = fixture_with_labels(&packed);
    struct script script = {.exception = EXCEPTION_YARN};

    heartbeats(fixture, &script, 2, TWO_SMALL);

    check_only_asked(&script, HOME, NULL);
    fixture_end_steered(fixture);
}
