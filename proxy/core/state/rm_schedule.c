#include "proxy/core/state/rm_schedule.h"

enum { KEEP_ALIVE_MS = 30000 };

void rm_schedule_heartbeat(struct application *application, const struct step *step)
{
    subcluster_set prompt = 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        const struct link *link = application->links[s];
        if (link->state == LINK_READY && link->health.state == HEALTH_PROMPT &&
            !link_is_calling(link) && step->now >= link->call.next_at) {
            prompt |= subcluster_bit(s);
        }
    }
    application->schedule.due |= application->linked;
    waiting_call_await(&application->waiting, prompt,
                       step->now + step->view->timing.allocate_budget);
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
        if (step->now - application->links[s]->call.sent_at >= KEEP_ALIVE_MS) {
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

void rm_schedule_note_sent(struct application *application, const struct link *link)
{
    application->schedule.due &= ~subcluster_bit(link->subcluster);
}

void rm_schedule_start_uams(struct application *application, subcluster_set secondaries)
{
    application->schedule.to_start |= secondaries;
}

/* One that is down has lost its shares, and only a new try shows whether it is back. */
bool rm_schedule_needs_uam(const struct application *application, const struct link *link)
{
    subcluster_set wanted = application->ledger.asked | application->schedule.to_start;
    return link->state == LINK_IDLE && application->attempt.phase < PHASE_RETIRED &&
           subcluster_in(link->subcluster, application->ledger.targets.usable) &&
           (link_is_down(link) || subcluster_in(link->subcluster, wanted));
}
