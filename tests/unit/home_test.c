/* When home is asked for the application's report, and that this never costs a heartbeat. */
#include "tests/unit/fixture.h"

static struct fixture *fixture_begin_at_home(void)
{
    struct fixture *fixture = fixture_begin_registered((struct policy){.kind = POLICY_HOME});
    fixture->answers_all_calls = true;
    return fixture;
}

/* Returns how many reports home is asked for. */
static int am_beats_every(struct fixture *fixture, int interval_ms, int heartbeats)
{
    int reports = 0;
    for (int i = 0; i < heartbeats; i++) {
        for (int waited = FIXTURE_HEARTBEAT; waited <= interval_ms; waited += FIXTURE_HEARTBEAT) {
            if (fixture->calling[HOME]) {
                rm_reports(fixture, HOME, fixture->report);
                reports++;
            }
            if (waited < interval_ms) {
                time_passes(fixture, FIXTURE_HEARTBEAT);
            }
        }
        am_allocates(fixture, REQUEST(0));
        if (fixture->calls[HOME].method == METHOD_REPORT) {
            rm_reports(fixture, HOME, fixture->report);
            reports++;
        }
        rm_replies(fixture, HOME, RESPONSE(0));
        time_passes(fixture, fixture->answered ? 0 : FIXTURE_BUDGET);
        am_hears(fixture);
    }
    return reports;
}

TEST(a_slow_but_steady_heartbeat_is_not_taken_for_silence)
{
    const int intervals_ms[] = {5000, 20000};
    for (size_t i = 0; i < COUNT_OF(intervals_ms); i++) {
        struct fixture *fixture = fixture_begin_at_home();
        am_beats_every(fixture, intervals_ms[i], 50);

        int reports = am_beats_every(fixture, intervals_ms[i], 20 * 60000 / intervals_ms[i]);

        /* One in two minutes, which would show a move to another queue. */
        CHECK(reports >= 9 && reports <= 11);
        fixture_end(fixture);
    }
}

TEST(heartbeats_reach_home_after_a_restart_while_no_report_can_be_had)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->answers_all_calls = true;
    daemon_restarts(fixture);
    /* The AM's client pauses before it connects again. */
    rm_is_called(fixture, HOME, METHOD_REPORT);
    int at_home = 0;
    int at_east = 0;

    for (int heartbeat = 0; heartbeat < 60; heartbeat++) {
        am_allocates(fixture, REQUEST(0));
        if (fixture->calling[HOME] && fixture->calls[HOME].method == METHOD_REPORT) {
            rm_throws(fixture, HOME, EXCEPTION_IO, "the KDC does not answer");
        } else if (fixture->calling[HOME]) {
            rm_replies(fixture, HOME, RESPONSE(0));
            at_home++;
        }
        at_east += fixture->calling[EAST] && fixture->calls[EAST].method == METHOD_ALLOCATE;
        for (int s = EAST; s < FIXTURE_RMS; s++) {
            if (fixture->calling[s] && fixture->calls[s].method != METHOD_ALLOCATE) {
                rm_throws(fixture, s, EXCEPTION_IO, "the KDC does not answer");
            } else if (fixture->calling[s]) {
                rm_replies(fixture, s, RESPONSE(0));
            }
        }
        time_passes(fixture, FIXTURE_BUDGET);
        am_hears(fixture);
    }

    CHECK(at_home >= 50 && at_east >= 3);
    fixture_end(fixture);
}
