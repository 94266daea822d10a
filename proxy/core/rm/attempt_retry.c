#include "proxy/core/rm/attempt_retry.h"

#include <stdlib.h>

#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/placement_planner.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/state/rm_schedule.h"

/* Home's containers go with the attempt, or come back in the next one's registration. That answer
 * can be lost, so they count for the rules until home has told. One that no AM has seen loses its
 * source, which marks it for release if it is kept. */
static void set_aside_at_home(struct grants *grants, struct grant *grant)
{
    if (grant->state == GRANT_UNDELIVERED || grant->state == GRANT_SURPLUS) {
        free(grant->source);
        grant->source = NULL;
    } else if (grant->state != GRANT_INHERITED && !grant_is_placed(grant)) {
        grants_remove(grants, grant);
        return;
    }
    grants_set_state(grants, grant, GRANT_INHERITED);
}

static void set_containers_aside(struct application *application)
{
    struct grants *grants = &application->grants;
    struct grant *grant;
    struct grant *next;
    HASH_ITER (hh, grants->table, grant, next) {
        grant_matching_drop(application, grant);
        if (grant->id.subcluster == application->view->home) {
            set_aside_at_home(grants, grant);
        } else if (grant->state == GRANT_UNDELIVERED) {
            grants_set_state(grants, grant, GRANT_SURPLUS);
        } else if (grant->state == GRANT_DELIVERED) {
            grants_set_state(grants, grant, grant->release ? GRANT_DISOWNED : GRANT_INHERITED);
        }
    }
}

void attempt_retry_cancel_asks(struct application *application)
{
    row_passes_start(&application->ledger.demand, &application->ledger.targets, PASS_CANCEL);
    row_passes_start(&application->placed.demand, &application->ledger.targets, PASS_CANCEL);
    blacklist_remove_all(&application->blacklist);
}

void attempt_retry_retire(struct application *application, const struct step *step)
{
    if (application->attempt.phase == PHASE_RETIRED) {
        return;
    }
    step_log(step, LOG_LEVEL_INFO, "attempt_ended", "attempt %d is over",
             application->attempt.number);
    set_containers_aside(application);
    attempt_retry_cancel_asks(application);
    placement_planner_stop(application);
    gang_clear(&application->gang);
    passthrough_free(&application->passthrough);
    pending_response_clear(&application->pending);
    struct link *home = state_link(application, application->view->home);
    rm_allocate_forget(application, home);
    link_abandon_call(home);
    link_set_takeover(home, TAKEOVER_NONE);
    link_enter(home, LINK_IDLE);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        link_set_rejoin(application->links[s], false);
    }
    rm_schedule_withdrawal(application);
    attempt_retire(&application->attempt);
}

/* Does as much as one step can bear, and returns true if that was all. */
static bool finish_cancelling(struct application *application)
{
    const struct ask_targets *targets = &application->ledger.targets;
    if (application->blacklist.removes_all) {
        blacklist_continue_review(&application->blacklist);
    }
    return !application->blacklist.removes_all &&
           row_passes_try_to_finish(&application->placed.demand, targets, PASS_CANCEL) &&
           row_passes_try_to_finish(&application->ledger.demand, targets, PASS_CANCEL);
}

bool attempt_retry_begin(struct application *application, const struct step *step,
                         const struct event *event)
{
    if (application->attempt.number > 0) {
        attempt_retry_retire(application, step);
        if (!finish_cancelling(application)) {
            return false;
        }
        link_abandon_call(state_home(application));
        link_wait_until(state_home(application), 0);
        attempt_watch_set_needs_report(application, false);
    }
    pending_response_clear(&application->pending);
    nm_tokens_begin_attempt(&application->nm_tokens);
    id_ranges_clear(&application->granted_ids);
    attempt_begin(&application->attempt, step, event);
    gang_begin_attempt(&application->gang);
    return true;
}
