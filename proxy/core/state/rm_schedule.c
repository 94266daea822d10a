#include "proxy/core/state/rm_schedule.h"

#include <sys/param.h>

enum {
    /* Asks are polled at each heartbeat, but an AM in a tight loop does not set the RMs' rate. */
    SHORTEST_PAUSE_MS = 100,
    /* With containers there: half of the 15 s by which an RM warns of a preemption. */
    LONGEST_PAUSE_MS = 7500,
    IDLE_PAUSE_MS = 15000,
    KEEP_ALIVE_MS = 30000,
    CALLS_PER_EXPIRY = 3,
};

void rm_schedule_heartbeat(struct application *application, const struct step *step)
{
    struct rm_schedule *schedule = &application->schedule;
    int64_t pause = application->waiting.pause;
    /* Spark calls early when it has lost an executor, and wants to know why. */
    if (pause > 0 && 4 * MAX(pause, SHORTEST_PAUSE_MS) < schedule->am_pause) {
        schedule->stirred_at = step->now;
    }
    schedule->am_pause = pause;
    schedule->has_heartbeat = schedule->may_send_moves = true;
}

static int64_t within_expiry(const struct view *view, int64_t pause)
{
    return view->timing.am_expiry > 0 ? MIN(pause, view->timing.am_expiry / CALLS_PER_EXPIRY)
                                      : pause;
}

static bool has_something_to_say(const struct application *application, const struct link *link)
{
    int s = link->subcluster;
    return unsent_rows_is_behind(&application->ledger.unsent[s]) ||
           blacklist_is_behind(&application->blacklist, s) ||
           application->passthrough.unsent != NULL ||
           (!link->token.recorded && application->view->seal_key != NULL);
}

static bool is_recovering(const struct link *link)
{
    return link->state != LINK_READY || link->health.state == HEALTH_DOWN ||
           link->health.failures > 0 || link_is_taking_over(link) || !link->allocate.answered ||
           link->allocate.empty_calls > 0;
}

/* Asks that wait elsewhere look for room here too. */
static bool has_something_to_fetch(const struct application *application, const struct link *link)
{
    const struct ledger *ledger = &application->ledger;
    const struct unsent_rows *unsent = &ledger->unsent[link->subcluster];
    subcluster_set watched =
        application->placed.demand.need > 0 ? ledger->targets.usable : ledger->watched;
    return unsent->pending > 0 || unsent->unsure.count > 0 || link->poll.owes_one_more ||
           link->allocate.resend_at != 0 || application->passthrough.table != NULL ||
           subcluster_in(link->subcluster, watched);
}

/* From 0 up to 1, and fixed for each link, so that the calls of an application spread out. */
static double jitter_of(const struct application *application, const struct link *link)
{
    return policy_offset(application->ledger.targets.salt, 0, link->subcluster,
                         EXECUTION_GUARANTEED);
}

/* How long a secondary may go without a call. With containers there, that grows with the time in
 * which none of the application's has ended, since a job's tasks tend to end together. */
static int64_t pause_for(const struct application *application, const struct step *step,
                         const struct link *link)
{
    const struct rm_schedule *schedule = &application->schedule;
    if (has_something_to_fetch(application, link)) {
        return SHORTEST_PAUSE_MS;
    }
    double jitter = jitter_of(application, link);
    int64_t pause = (int64_t)(IDLE_PAUSE_MS * (1 - jitter / 4));
    int64_t longest = IDLE_PAUSE_MS;
    if (application->grants.counts[link->subcluster] > 0 || application->attempt.resumed) {
        int64_t quiet = step->now - MAX(link->poll.news_at, schedule->stirred_at);
        pause = (int64_t)((double)quiet * (1 + jitter) / 3);
        longest = LONGEST_PAUSE_MS;
    }
    /* The next heartbeat must still be in time. */
    longest = within_expiry(step->view, longest) - schedule->am_pause;
    return MAX(MIN(pause, longest), SHORTEST_PAUSE_MS);
}

void rm_schedule_choose(struct application *application, const struct step *step)
{
    struct rm_schedule *schedule = &application->schedule;
    if (!schedule->has_heartbeat) {
        return;
    }
    schedule->has_heartbeat = false;
    ledger_note_moves_sent(&application->ledger);
    schedule->due |= grants_releasing_at(&application->grants);
    subcluster_set prompt = 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        const struct link *link = application->links[s];
        if (state_is_home(application, link) || is_recovering(link) ||
            has_something_to_say(application, link) ||
            step->now - link->poll.sent_at >= pause_for(application, step, link)) {
            schedule->due |= subcluster_bit(s);
        }
        if (link->state == LINK_READY && link->health.state == HEALTH_PROMPT &&
            !link_is_calling(link) && step->now >= link->call.next_at) {
            prompt |= subcluster_bit(s);
        }
    }
    if (waiting_call_is(&application->waiting, METHOD_ALLOCATE)) {
        waiting_call_await(&application->waiting, prompt & schedule->due,
                           step->now + step->view->timing.allocate_budget);
    }
}

void rm_schedule_late_rows(struct application *application)
{
    application->schedule.may_send_moves = false;
    rm_schedule_unsent_rows(application);
}

void rm_schedule_moves(struct application *application)
{
    if (application->ledger.has_moved_asks && application->schedule.may_send_moves &&
        !application->waiting.active && application->refresh.until == 0 &&
        application->attempt.phase == PHASE_RUNNING) {
        ledger_note_moves_sent(&application->ledger);
        rm_schedule_late_rows(application);
    }
}

bool rm_schedule_is_skipped(const struct application *application, const struct link *link)
{
    return link->state == LINK_READY && link->health.state == HEALTH_PROMPT &&
           !link_is_calling(link) &&
           state_home(application)->poll.sent_at - link->poll.sent_at >= SHORTEST_PAUSE_MS;
}

void rm_schedule_set_progress(struct application *application, float progress)
{
    application->schedule.progress = progress;
}

void rm_schedule_unsent_rows(struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        if (unsent_rows_is_behind(&application->ledger.unsent[s])) {
            application->schedule.due |= subcluster_bit(s);
        }
    }
}

void rm_schedule_withdrawal(struct application *application)
{
    application->schedule.due = state_secondaries(application);
}

void rm_schedule_keep_alive(struct application *application, const struct step *step)
{
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        if (step->now - application->links[s]->call.sent_at >=
            within_expiry(step->view, KEEP_ALIVE_MS)) {
            application->schedule.due |= subcluster_bit(s);
        }
    }
}

void rm_schedule_again(struct application *application, const struct link *link)
{
    application->schedule.due |= subcluster_bit(link->subcluster);
}

bool rm_schedule_is_due(const struct application *application, const struct link *link)
{
    return subcluster_in(link->subcluster, application->schedule.due);
}

void rm_schedule_note_sent(struct application *application, const struct step *step,
                           struct link *link, bool is_empty)
{
    application->schedule.due &= ~subcluster_bit(link->subcluster);
    link->poll.sent_at = step->now;
    link->poll.owes_one_more = !is_empty;
}

/* An RM lets a node forget its completions only at the call after the one that fetched them. */
void rm_schedule_note_reply(struct application *application, const struct step *step,
                            struct link *link, const struct allocate_response *reply)
{
    const struct preemption *preemption = &reply->preemption;
    if (link->poll.news_at == 0 || reply->allocated.count + reply->completed.count +
                                           preemption->strict.count + preemption->negotiable.count >
                                       0) {
        link->poll.news_at = step->now;
        link->poll.owes_one_more = true;
    }
    for (size_t i = 0; i < reply->completed.count && application->schedule.stirred_at < step->now;
         i++) {
        const struct grant *grant =
            grants_find(&application->grants, link->subcluster, reply->completed.items[i].id);
        if (grant != NULL && grant->release == RELEASE_NONE) {
            application->schedule.stirred_at = step->now;
        }
    }
}

void rm_schedule_start_uams(struct application *application, subcluster_set secondaries)
{
    application->schedule.to_start |= secondaries;
}

/* One that is down has lost its shares, and only a new try shows whether it is back. */
bool rm_schedule_needs_uam(const struct application *application, const struct link *link)
{
    subcluster_set wanted = application->ledger.targets.asked | application->schedule.to_start;
    return link->state == LINK_IDLE && application->attempt.phase < PHASE_RETIRED &&
           subcluster_in(link->subcluster, application->ledger.targets.usable) &&
           (link_is_down(link) || subcluster_in(link->subcluster, wanted));
}
