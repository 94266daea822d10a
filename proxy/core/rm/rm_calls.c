#include "proxy/core/rm/rm_calls.h"

#include "proxy/core/rm/home.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/rm/uam.h"
#include "proxy/core/state/rm_schedule.h"

void rm_calls_send(struct application *application, const struct step *step)
{
    const struct ledger *ledger = &application->ledger;
    rm_schedule_moves(application);
    FOR_EACH_SUBCLUSTER (s, ledger->targets.asked | ledger->targets.usable | application->linked) {
        struct link *link = state_link(application, s);
        if (state_is_home(application, link)) {
            home_advance(application, step, link);
        } else {
            uam_advance(application, step, link);
        }
        if (!link_is_down(link) && link->health.silent_since != NEVER &&
            application->attempt.phase != PHASE_ENDING && link->state != LINK_CLOSED) {
            step_wake_at(step, link->health.silent_since + step->view->timing.rm_timeout);
        }
    }
}

void rm_calls_take_reply(struct application *application, const struct step *step,
                         const struct event *event)
{
    struct link *link = application->links[event->subcluster];
    waiting_call_stop_awaiting(&application->waiting, subcluster_bit(event->subcluster));
    if (!link_end_call(link)) {
        if (outcome_is_transient(&event->outcome)) {
            state_fail_call(application, step, link, &event->outcome);
        }
    } else if (state_is_home(application, link)) {
        home_take_reply(application, step, link, &event->outcome);
    } else {
        uam_take_reply(application, step, link, &event->outcome);
    }
}

void rm_calls_note_restart(struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        link_set_stray(link, link->state == LINK_REGISTERING ? STRAY_REGISTRATION : STRAY_CALL);
        if (link->state == LINK_READY) {
            rm_allocate_resynchronise(application, link);
        }
    }
}
