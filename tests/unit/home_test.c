/* When home is asked for the application's report, and that this never costs a heartbeat. */
#include "tests/unit/talk.h"

static struct talk *talk_begin_at_home(void)
{
    struct talk *talk = talk_begin_registered((struct policy){.kind = POLICY_HOME});
    talk->answers_all_calls = true;
    return talk;
}

/* Returns how many reports home is asked for. */
static int am_beats_every(struct talk *talk, int interval_ms, int heartbeats)
{
    int reports = 0;
    for (int i = 0; i < heartbeats; i++) {
        for (int waited = TALK_HEARTBEAT; waited <= interval_ms; waited += TALK_HEARTBEAT) {
            if (talk->calling[HOME]) {
                rm_reports(talk, HOME, talk->report);
                reports++;
            }
            if (waited < interval_ms) {
                time_passes(talk, TALK_HEARTBEAT);
            }
        }
        am_allocates(talk, REQUEST(0));
        if (talk->calls[HOME].method == METHOD_REPORT) {
            rm_reports(talk, HOME, talk->report);
            reports++;
        }
        rm_replies(talk, HOME, RESPONSE(0));
        time_passes(talk, talk->answered ? 0 : TALK_BUDGET);
        am_hears(talk);
    }
    return reports;
}

TEST(a_slow_but_steady_heartbeat_is_not_taken_for_silence)
{
    const int intervals_ms[] = {5000, 20000};
    for (size_t i = 0; i < COUNT_OF(intervals_ms); i++) {
        struct talk *talk = talk_begin_at_home();
        am_beats_every(talk, intervals_ms[i], 50);

        int reports = am_beats_every(talk, intervals_ms[i], 20 * 60000 / intervals_ms[i]);

        /* One in two minutes, which would show a move to another queue. */
        CHECK(reports >= 9 && reports <= 11);
        talk_end(talk);
    }
}

TEST(heartbeats_reach_home_after_a_restart_while_no_report_can_be_had)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    talk->answers_all_calls = true;
    daemon_restarts(talk);
    /* The AM's client pauses before it connects again. */
    rm_is_called(talk, HOME, METHOD_REPORT);
    int at_home = 0;
    int at_east = 0;

    for (int heartbeat = 0; heartbeat < 60; heartbeat++) {
        am_allocates(talk, REQUEST(0));
        if (talk->calling[HOME] && talk->calls[HOME].method == METHOD_REPORT) {
            rm_throws(talk, HOME, EXCEPTION_IO, "the KDC does not answer");
        } else if (talk->calling[HOME]) {
            rm_replies(talk, HOME, RESPONSE(0));
            at_home++;
        }
        at_east += talk->calling[EAST] && talk->calls[EAST].method == METHOD_ALLOCATE;
        for (int s = EAST; s < TALK_RMS; s++) {
            if (talk->calling[s] && talk->calls[s].method != METHOD_ALLOCATE) {
                rm_throws(talk, s, EXCEPTION_IO, "the KDC does not answer");
            } else if (talk->calling[s]) {
                rm_replies(talk, s, RESPONSE(0));
            }
        }
        time_passes(talk, TALK_BUDGET);
        am_hears(talk);
    }

    CHECK(at_home >= 50 && at_east >= 50);
    talk_end(talk);
}
