/* Applications too large for one step: whatever comes between two steps, the RMs end up right. */
#include "proxy/core/status.h"
#include "proxy/core/step/limits.h"
#include "tests/unit/fixture.h"

/* Each key has a request id from 0 up, and wants a count that the weights divide evenly. */
enum { KEYS = 6000, WANT = 10, LONG_ENOUGH_MS = 100 };

/* What the RMs have been told. */
struct rms {
    int32_t counts[FIXTURE_RMS][KEYS];
    int releases[FIXTURE_RMS];
};

static struct rms *new_rms(void)
{
    return arena_alloc(check_arena(), 1, sizeof(struct rms));
}

static struct allocate_request rows_of_keys(const char *name)
{
    struct allocate_request request = {0};
    for (int id = 0; id < KEYS; id++) {
        struct ask ask = row(name, WANT);
        ask.allocation_request_id = id;
        *ARRAY_PUSH(check_arena(), request.asks) = ask;
    }
    return request;
}

static bool is_allocating(const struct fixture *fixture, int subcluster)
{
    return fixture->calling[subcluster] && fixture->calls[subcluster].method == METHOD_ALLOCATE;
}

static void rm_serves(struct fixture *fixture, struct rms *rms, int subcluster,
                      struct allocate_response response)
{
    struct allocate_request call = rm_hears(fixture, subcluster);
    for (size_t i = 0; i < call.asks.count; i++) {
        const struct ask *ask = &call.asks.items[i];
        if (strcmp(ask->resource_name, RESOURCE_ANY) == 0) {
            rms->counts[subcluster][ask->allocation_request_id] = ask->containers;
        }
    }
    rms->releases[subcluster] += (int)call.releases.count;
    for (size_t i = 0; i < response.allocated.count; i++) {
        rms->counts[subcluster][response.allocated.items[i].allocation_request_id]--;
    }
    rm_replies(fixture, subcluster, response);
}

static void rms_listen(struct fixture *fixture, struct rms *rms)
{
    for (int ms = 0; ms < LONG_ENOUGH_MS; ms++) {
        for (int s = 0; s < FIXTURE_RMS; s++) {
            if (is_allocating(fixture, s)) {
                rm_serves(fixture, rms, s, RESPONSE(0));
            }
        }
        time_passes(fixture, 1);
    }
}

/* Returns how many containers the AM got. The first calls after a crash are empty. */
static size_t beat_until_quiet(struct fixture *fixture, struct rms *rms,
                               struct allocate_request first)
{
    size_t granted = 0;
    for (int beat = 0; beat < 4; beat++) {
        am_allocates(fixture, beat == 0 ? first : REQUEST(0));
        rms_listen(fixture, rms);
        granted += am_hears(fixture).allocated.count;
    }
    return granted;
}

static void check_counts(const struct rms *rms, int first_key, int home, int east, int west)
{
    for (int id = first_key; id < KEYS; id++) {
        CHECK_INT(rms->counts[HOME][id], home);
        CHECK_INT(rms->counts[EAST][id], east);
        CHECK_INT(rms->counts[WEST][id], west);
    }
}

static struct fixture *fixture_begin_with_keys(struct rms *rms)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    beat_until_quiet(fixture, rms, rows_of_keys("*"));
    check_counts(rms, 0, 5, 3, 2);
    return fixture;
}

static struct application_status status_of(const struct fixture *fixture)
{
    struct application_status status;
    status_of_application(fixture->application, check_arena(), &status);
    return status;
}

static int64_t pending_at_home(const struct fixture *fixture)
{
    return status_of(fixture).links.items[HOME].pending;
}

/* The view changes without an event, so a timer comes that nobody asked for. */
static void view_changes(struct fixture *fixture)
{
    fixture->view.generation++;
    fixture->wake_at = fixture->now;
    time_passes(fixture, 0);
}

static void weights_change(struct fixture *fixture)
{
    struct policy policy = {.kind = POLICY_LOCALITY_MULTICAST, .weights = {0.1, 0.2, 0.7}};
    queues_destroy(fixture->queues);
    fixture->view.queues = fixture->queues = queues_create();
    CHECK(queues_add(fixture->queues, "*", &policy, &(struct error){0}));
    view_changes(fixture);
}

TEST(a_crash_after_any_slice_of_a_large_call_loses_and_doubles_nothing_once_it_is_repeated)
{
    int half_applied = 0;
    for (int slices = 0, wanted = 0; wanted < KEYS * WANT; slices++) {
        struct rms *rms = new_rms();
        struct fixture *fixture = fixture_begin_joined(fixture_policy());
        struct allocate_request request = rows_of_keys("*");
        *ARRAY_PUSH(check_arena(), request.releases) = am_obtains(fixture, WEST, 1).id;

        am_allocates(fixture, request);
        time_passes(fixture, slices);
        daemon_crashes(fixture);
        wanted = (int)status_of(fixture).wanted;
        half_applied += wanted > 0 && wanted < KEYS * WANT;

        CHECK_INT(beat_until_quiet(fixture, rms, request), 0);
        check_counts(rms, 0, 5, 3, 2);
        CHECK_INT(rms->releases[WEST], 1);
        fixture_end(fixture);
    }
    CHECK(half_applied > 1);
}

TEST(a_grant_that_comes_between_slices_before_a_crash_counts_against_the_repeated_call)
{
    struct rms *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", WANT))));
    time_passes(fixture, FIXTURE_BUDGET);
    am_hears(fixture);
    am_allocates(fixture, rows_of_keys("*"));
    while (status_of(fixture).wanted == WANT) {
        time_passes(fixture, 1);
    }
    struct container container = grant(fixture, EAST, 1);
    rm_serves(fixture, rms, EAST, RESPONSE(.allocated = LIST(struct container, container)));
    time_passes(fixture, 1);
    CHECK(status_of(fixture).wanted < KEYS * WANT - 1);

    daemon_crashes(fixture);
    am_allocates(fixture, rows_of_keys("*"));
    rms_listen(fixture, rms);

    CHECK_INT(am_hears(fixture).allocated.count, 1);
    CHECK_INT(beat_until_quiet(fixture, rms, REQUEST(0)), 0);
    CHECK_INT(rms->counts[HOME][0] + rms->counts[EAST][0] + rms->counts[WEST][0], WANT - 1);
    check_counts(rms, 1, 5, 3, 2);
    fixture_end(fixture);
}

TEST(new_weights_reach_every_key_over_several_steps_even_across_a_crash)
{
    for (int crashes = 0; crashes <= 1; crashes++) {
        struct rms *rms = new_rms();
        struct fixture *fixture = fixture_begin_with_keys(rms);

        weights_change(fixture);
        time_passes(fixture, 2);
        CHECK(pending_at_home(fixture) > KEYS && pending_at_home(fixture) < 5 * KEYS);
        if (crashes) {
            daemon_crashes(fixture);
        }

        beat_until_quiet(fixture, rms, REQUEST(0));
        check_counts(rms, 0, 1, 2, 7);
        fixture_end(fixture);
    }
}

TEST(an_rm_that_restarts_with_a_lower_maximum_hears_of_no_key_that_it_cannot_hold)
{
    struct rms *rms = new_rms();
    struct fixture *fixture = fixture_begin_with_keys(rms);
    struct register_response smaller = fixture->registration;
    smaller.maximum.memory_mb = 512;
    memset(rms->counts[EAST], 0, sizeof(rms->counts[EAST]));

    am_allocates(fixture, REQUEST(0));
    rm_throws(fixture, EAST, EXCEPTION_NOT_REGISTERED, "It has restarted.");
    rm_serves(fixture, rms, HOME, RESPONSE(0));
    rm_reports(fixture, HOME, fixture->report);
    rm_is_called(fixture, EAST, METHOD_REGISTER);
    rm_returns(fixture, EAST, codec_encode_register_response(check_arena(), &smaller));
    CHECK(!is_allocating(fixture, EAST));
    rms_listen(fixture, rms);
    am_hears(fixture);

    beat_until_quiet(fixture, rms, REQUEST(0));
    check_counts(rms, 0, 7, 0, 3);
    fixture_end(fixture);
}

TEST(a_large_call_and_its_rows_for_the_rms_wait_while_the_loop_has_no_time_for_them)
{
    struct rms *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->no_bulk_before = NEVER;
    am_allocates(fixture, rows_of_keys("*"));
    time_passes(fixture, LONG_ENOUGH_MS);
    CHECK_INT(status_of(fixture).wanted, 0);

    fixture->no_bulk_before = 0;
    rm_is_called(fixture, HOME, METHOD_ALLOCATE);
    fixture->no_bulk_before = NEVER;
    rms_listen(fixture, rms);
    CHECK_INT(rms->counts[HOME][KEYS - 1], 0);

    fixture->no_bulk_before = 0;
    rms_listen(fixture, rms);
    check_counts(rms, 0, 5, 3, 2);
    fixture_end(fixture);
}

TEST(keys_that_were_split_already_follow_a_second_change_too)
{
    struct rms *rms = new_rms();
    struct fixture *fixture = fixture_begin_with_keys(rms);

    weights_change(fixture);
    time_passes(fixture, 2);
    fixture->view.active = subcluster_bit(HOME);
    view_changes(fixture);

    beat_until_quiet(fixture, rms, REQUEST(0));
    check_counts(rms, 0, WANT, 0, 0);
    fixture_end(fixture);
}

TEST(every_key_follows_a_host_whose_place_becomes_known)
{
    struct rms *rms = new_rms();
    struct fixture *fixture = fixture_begin_with_keys(rms);
    beat_until_quiet(fixture, rms, rows_of_keys("new"));

    topology_put_host(fixture->topology, "new", "/r2", WEST);
    view_changes(fixture);

    beat_until_quiet(fixture, rms, REQUEST(0));
    check_counts(rms, 0, 0, 0, WANT);
    fixture_end(fixture);
}

static void home_reports_next_attempt(struct fixture *fixture)
{
    struct report report = fixture->report;
    report.attempt = 2;
    report.state = YARN_ACCEPTED;
    rm_reports(fixture, HOME, report);
    CHECK(status_of(fixture).wanted > 0 && status_of(fixture).wanted < KEYS * WANT);
}

TEST(an_attempt_that_is_over_leaves_no_ask_and_keeps_no_grant_that_comes_meanwhile)
{
    struct rms *rms = new_rms();
    struct fixture *fixture = fixture_begin_with_keys(rms);
    struct container late = grant(fixture, EAST, 1);
    late.allocation_request_id = KEYS - 1;

    home_reports_next_attempt(fixture);
    rm_serves(fixture, rms, EAST, RESPONSE(.allocated = LIST(struct container, late)));
    rms_listen(fixture, rms);

    memset(rms->counts[HOME], 0, sizeof(rms->counts[HOME]));
    check_counts(rms, 0, 0, 0, 0);
    CHECK_INT(rms->releases[EAST], 1);
    fixture_end(fixture);
}

TEST(the_asks_of_an_attempt_that_is_over_are_all_cancelled_after_a_crash)
{
    struct fixture *fixture = fixture_begin_with_keys(new_rms());
    home_reports_next_attempt(fixture);

    daemon_crashes(fixture);
    time_passes(fixture, LONG_ENOUGH_MS);

    CHECK_INT(status_of(fixture).wanted, 0);
    fixture_end(fixture);
}

TEST(an_attempt_inherits_no_ask_however_soon_it_comes)
{
    struct fixture *fixture = fixture_begin_with_keys(new_rms());
    home_reports_next_attempt(fixture);

    fixture->attempt.number = 2;
    struct register_request request = {.host = "am-host", .tracking_url = "ui"};
    am_calls(fixture, METHOD_REGISTER, codec_encode_register_request(check_arena(), &request));

    CHECK_INT(status_of(fixture).wanted, 0);
    fixture_end(fixture);
}

TEST(a_large_application_is_freed_in_batches)
{
    struct fixture *fixture = fixture_begin_with_keys(new_rms());

    int stretches = 1;
    while (application_free_some(fixture->application)) {
        stretches++;
    }

    CHECK_INT(stretches, KEYS * ROWS_WORTH_A_KEY / ROWS_PER_BATCH);
    fixture_end(fixture);
}
