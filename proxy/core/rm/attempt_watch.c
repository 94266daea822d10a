#include "proxy/core/rm/attempt_watch.h"

#include "common/codec/codec.h"

enum {
    /* Half as long again as Flink's heartbeat, the slowest of the common AMs. */
    AM_SILENCE_MS = 7500,
    LONGEST_AM_SILENCE_MS = 60000,
    POLL_INTERVAL_MS = 3000,
    LONGEST_POLL_INTERVAL_MS = 60000,
    /* Only the report shows that the application has been moved to another queue. */
    FIRST_REVIEW_MS = 15000,
    LONGEST_REVIEW_MS = 120000,
    /* Another attempt takes longer than this to be launched and to register. */
    CONFIRMED_FOR_MS = 3000,
};

static int64_t clamped(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : (value > most ? most : value);
}

void attempt_watch_call(struct application *application, const struct step *step, struct link *home)
{
    struct attempt_watch *watch = &application->watch;
    struct application_request request = {.id = application->id};
    watch->review_interval =
        clamped(2 * watch->review_interval, FIRST_REVIEW_MS, LONGEST_REVIEW_MS);
    watch->review_at = step->now + watch->review_interval;
    link_call(home, step,
              (struct rm_call){.method = METHOD_REPORT,
                               .argument = codec_encode_application_request(step->arena, &request),
                               .user = application->attempt.user});
}

static bool am_is_silent(const struct waiting_call *waiting, const struct step *step)
{
    int64_t silent_at = waiting->answered_at +
                        clamped(waiting->pause * 3 / 2, AM_SILENCE_MS, LONGEST_AM_SILENCE_MS);
    if (!waiting->active && step->now < silent_at) {
        step_wake_at(step, silent_at);
    }
    return !waiting->active && step->now >= silent_at;
}

bool attempt_watch_advance(struct application *application, const struct step *step,
                           struct link *home)
{
    const struct attempt_watch *watch = &application->watch;
    const struct waiting_call *waiting = &application->waiting;
    bool polls = am_is_silent(waiting, step) || application->attempt.phase == PHASE_RETIRED;
    if (application->attempt.phase == PHASE_ENDING) {
        return !waiting_call_is(waiting, METHOD_FINISH);
    }
    /* A report may need a KDC that is away, and must not keep the AM's heartbeats from home. */
    bool has_heartbeats = !(waiting_call_is(waiting, METHOD_REGISTER) && home->allocate.answered);
    bool yields =
        !polls && has_heartbeats && home->call.method == METHOD_REPORT && home->health.failures > 0;
    if ((watch->needs_report && !yields) || (polls && step->now >= watch->poll_at)) {
        attempt_watch_call(application, step, home);
        return true;
    }
    if (polls) {
        step_wake_at(step, watch->poll_at);
    }
    return polls;
}

void attempt_watch_review(struct application *application, const struct step *step,
                          struct link *home)
{
    if (home->call.method == METHOD_ALLOCATE && step->now >= application->watch.review_at) {
        attempt_watch_call(application, step, home);
    }
}

void attempt_watch_note_am_call(struct application *application, const struct step *step)
{
    application->watch.confirmed_at = step->now;
}

void attempt_watch_set_needs_report(struct application *application, bool needs_report)
{
    application->watch.needs_report = needs_report;
}

/* An attempt on another node may run for months, so the pauses grow with its time. */
void attempt_watch_poll_later(struct application *application, const struct step *step)
{
    int64_t away =
        application->attempt.handed_over ? step->now - application->waiting.answered_at : 0;
    application->watch.poll_at =
        step->now + clamped(away / 10, POLL_INTERVAL_MS, LONGEST_POLL_INTERVAL_MS);
}

void attempt_watch_suspend_uams(struct application *application, const struct step *step)
{
    if (application->attempt.user != NULL) {
        application->watch.unknown_since = step->now;
        application->watch.needs_report = true;
        step_wake_at(step, step->now + 1);
    }
}

void attempt_watch_note_restart(struct application *application, const struct step *step)
{
    application->watch.unknown_since = application->attempt.user != NULL ? step->now : NEVER;
}

void attempt_watch_confirm(struct application *application, const struct step *step)
{
    struct attempt_watch *watch = &application->watch;
    watch->confirmed_at = step->now;
    if (state_home(application)->call.sent_at >= watch->unknown_since) {
        watch->unknown_since = NEVER;
    }
    watch->needs_report = watch->unknown_since != NEVER;
}

void attempt_watch_end_suspension(struct application *application)
{
    application->watch.unknown_since = NEVER;
}

static bool is_confirmed(const struct application *application, const struct step *step)
{
    return step->now <= application->watch.confirmed_at + CONFIRMED_FOR_MS;
}

bool attempt_watch_uams_are_suspended(const struct application *application,
                                      const struct step *step)
{
    const struct link *home = state_home(application);
    /* While home is down, an AM that still calls must not wait for it. */
    bool awaits_home = application->watch.unknown_since != NEVER && home != NULL &&
                       !(link_is_down(home) && is_confirmed(application, step));
    return application->attempt.phase != PHASE_ENDING &&
           (application->attempt.handed_over || awaits_home);
}

bool attempt_watch_may_speak_for_uams(struct application *application, const struct step *step)
{
    if (application->attempt.phase != PHASE_ENDING && !is_confirmed(application, step)) {
        attempt_watch_suspend_uams(application, step);
    }
    return !attempt_watch_uams_are_suspended(application, step);
}
