#include "proxy/core/rm/attempt.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/rm/rm_allocate.h"

void attempt_free(struct attempt *attempt)
{
    am_tokens_begin(&attempt->tokens, NULL, NULL);
    bytes_free(&attempt->register_request);
    bytes_free(&attempt->register_response);
    bytes_free(&attempt->finish_request);
    bytes_free(&attempt->report);
    bytes_free(&attempt->submission_rest);
    free(attempt->tracking_url);
    free(attempt->user);
    free(attempt->queue);
    kept_exception_set(&attempt->raised, NULL);
}

static void enter_phase(struct application *application, enum phase phase)
{
    application->attempt.phase = phase;
    dirty_records_mark(&application->dirty, &application->attempt.stored);
}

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

void attempt_cancel_asks(struct application *application)
{
    row_passes_start(&application->ledger.demand, &application->ledger.targets, PASS_CANCEL);
    row_passes_start(&application->placed.demand, &application->ledger.targets, PASS_CANCEL);
    blacklist_remove_all(&application->blacklist);
}

void attempt_retire(struct application *application, const struct step *step)
{
    if (application->attempt.phase == PHASE_RETIRED) {
        return;
    }
    step_log(step, LOG_LEVEL_INFO, "attempt_ended", "attempt %d is over",
             application->attempt.number);
    set_containers_aside(application);
    attempt_cancel_asks(application);
    application->placed.listings_wanted = 0;
    passthrough_free(&application->passthrough);
    pending_response_clear(&application->pending);
    struct link *home = state_link(application, application->view->home);
    rm_allocate_forget(application, home);
    home->disregard = home->in_flight;
    home->taking_over = false;
    link_enter(home, &application->dirty, LINK_IDLE);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        application->links[s]->rejoin = false;
        application->links[s]->due = application->links[s] != home;
    }
    application->attempt.undecided = false;
    application->attempt.resumed = false;
    enter_phase(application, PHASE_RETIRED);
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

bool attempt_begin(struct application *application, const struct step *step, int32_t number,
                   const struct token *token)
{
    struct attempt *attempt = &application->attempt;
    if (attempt->number > 0) {
        attempt_retire(application, step);
        if (!finish_cancelling(application)) {
            return false;
        }
        struct link *home = state_link(application, application->view->home);
        home->disregard = home->in_flight;
        home->next_call_at = 0;
        application->suspect = false;
    }
    pending_response_clear(&application->pending);
    nm_tokens_begin_attempt(&application->nm_tokens);
    id_ranges_clear(&application->granted_ids);
    am_tokens_begin(&attempt->tokens, step->arena, token);
    attempt->number = number;
    attempt->adopted = false;
    attempt->resumed = false;
    alloc_set_string(&attempt->tracking_url, NULL);
    bytes_free(&attempt->register_response);
    bytes_free(&attempt->finish_request);
    kept_exception_set(&attempt->raised, NULL);
    enter_phase(application, PHASE_UNREGISTERED);
    return true;
}

void attempt_describe(struct application *application, const struct step *step,
                      struct bytes encoded, const struct report *report)
{
    struct attempt *attempt = &application->attempt;
    bool moved = attempt_has_moved(attempt, step->arena, report);
    bytes_assign(&attempt->report, encoded);
    alloc_set_string(&attempt->user, report->user);
    if (moved || attempt->queue == NULL || attempt->queue[0] == '\0') {
        alloc_set_string(&attempt->queue, report->queue);
    }
    if (moved) {
        step_log(step, LOG_LEVEL_INFO, "queue_changed", "to %s", report->queue);
        state_outdate_uams(application, OUTDATED_QUEUE);
    }
    if (attempt->priority != report->priority) {
        attempt->priority = report->priority;
        state_outdate_uams(application, OUTDATED_PRIORITY);
    }
    application->policy = NULL;
    dirty_records_mark(&application->dirty, &attempt->stored);
}

bool attempt_has_moved(const struct attempt *attempt, struct arena *arena,
                       const struct report *report)
{
    struct report last;
    return attempt->report.size > 0 && codec_decode_report(arena, attempt->report, &last) &&
           strcmp(last.queue, report->queue) != 0;
}

void attempt_end_application(struct application *application, const struct step *step,
                             enum final_status status, const char *why)
{
    struct attempt *attempt = &application->attempt;
    if (attempt->phase == PHASE_ENDING) {
        return;
    }
    step_log(step, LOG_LEVEL_INFO, "application_ended", "%s", why);
    if (attempt->finish_request.size == 0) {
        struct finish_request request = {.status = status, .diagnostics = why, .tracking_url = ""};
        attempt->finish_request = bytes_clone(codec_encode_finish_request(step->arena, &request));
    }
    application->ending_since = step->now;
    enter_phase(application, PHASE_ENDING);
}
