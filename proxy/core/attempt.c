#include "proxy/core/attempt.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/chores.h"
#include "proxy/core/claims.h"
#include "proxy/core/exchange.h"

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
    changes_touch(&application->changes, &application->attempt.stored);
}

/* Home's containers go with the attempt, or come back in the next one's registration. That answer
 * can be lost, so they count for the rules until home has told. One that no AM has seen loses its
 * origin, which marks it for release if it is kept. */
static void set_aside_at_home(struct grants *grants, struct grant *grant)
{
    if (grant->state == GRANT_UNDELIVERED || grant->state == GRANT_SURPLUS) {
        free(grant->origin);
        grant->origin = NULL;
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
        claims_drop(application, grant);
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
    chores_start(&application->ledger.demand, &application->ledger.outlook, CHORE_CANCEL);
    chores_start(&application->wishes.demand, &application->ledger.outlook, CHORE_CANCEL);
    blacklist_remove_all(&application->blacklist);
}

void attempt_retire(struct application *application, const struct turn *turn)
{
    if (application->attempt.phase == PHASE_RETIRED) {
        return;
    }
    turn_notice(turn, LOG_LEVEL_INFO, "attempt_ended", "attempt %d is over",
                application->attempt.number);
    set_containers_aside(application);
    attempt_cancel_asks(application);
    application->wishes.listings_wanted = 0;
    errands_free(&application->errands);
    mailbox_clear(&application->mailbox);
    struct link *home = state_link(application, application->view->home);
    exchange_forget(application, home);
    home->disregard = home->in_flight;
    home->taking_over = false;
    link_enter(home, &application->changes, LINK_IDLE);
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
    const struct outlook *outlook = &application->ledger.outlook;
    if (application->blacklist.removes_all) {
        blacklist_continue_review(&application->blacklist);
    }
    return !application->blacklist.removes_all &&
           chores_hurry(&application->wishes.demand, outlook, CHORE_CANCEL) &&
           chores_hurry(&application->ledger.demand, outlook, CHORE_CANCEL);
}

bool attempt_begin(struct application *application, const struct turn *turn, int32_t number,
                   const struct token *token)
{
    struct attempt *attempt = &application->attempt;
    if (attempt->number > 0) {
        attempt_retire(application, turn);
        if (!finish_cancelling(application)) {
            return false;
        }
        struct link *home = state_link(application, application->view->home);
        home->disregard = home->in_flight;
        home->next_call_at = 0;
        application->suspect = false;
    }
    mailbox_clear(&application->mailbox);
    nm_tokens_begin_attempt(&application->nm_tokens);
    id_ranges_clear(&application->granted_ids);
    am_tokens_begin(&attempt->tokens, turn->arena, token);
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

void attempt_describe(struct application *application, const struct turn *turn,
                      struct bytes encoded, const struct report *report)
{
    struct attempt *attempt = &application->attempt;
    bool moved = attempt_has_moved(attempt, turn->arena, report);
    bytes_assign(&attempt->report, encoded);
    alloc_set_string(&attempt->user, report->user);
    if (moved || attempt->queue == NULL || attempt->queue[0] == '\0') {
        alloc_set_string(&attempt->queue, report->queue);
    }
    if (moved) {
        turn_notice(turn, LOG_LEVEL_INFO, "queue_changed", "to %s", report->queue);
        state_outdate_uams(application, OUTDATED_QUEUE);
    }
    if (attempt->priority != report->priority) {
        attempt->priority = report->priority;
        state_outdate_uams(application, OUTDATED_PRIORITY);
    }
    application->policy = NULL;
    changes_touch(&application->changes, &attempt->stored);
}

bool attempt_has_moved(const struct attempt *attempt, struct arena *arena,
                       const struct report *report)
{
    struct report last;
    return attempt->report.size > 0 && codec_decode_report(arena, attempt->report, &last) &&
           strcmp(last.queue, report->queue) != 0;
}

void attempt_end_application(struct application *application, const struct turn *turn,
                             enum final_status status, const char *why)
{
    struct attempt *attempt = &application->attempt;
    if (attempt->phase == PHASE_ENDING) {
        return;
    }
    turn_notice(turn, LOG_LEVEL_INFO, "application_ended", "%s", why);
    if (attempt->finish_request.size == 0) {
        struct finish_request request = {.status = status, .diagnostics = why, .tracking_url = ""};
        attempt->finish_request = bytes_clone(codec_encode_finish_request(turn->arena, &request));
    }
    application->ending_since = turn->now;
    enter_phase(application, PHASE_ENDING);
}
