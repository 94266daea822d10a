#include "proxy/core/rm/uam_takeover.h"

#include "proxy/core/rm/attempt_retry.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/state/uam_token.h"

/* The node of the last attempt ends the unmanaged AMs first, in the words of its AM. */
enum { PRECEDENCE_MS = 3000 };

/* Until home has described the present attempt, the report is of the last one that ran here. */
static bool follows_own_attempt(const struct attempt *attempt, const struct step *step)
{
    return attempt->report.size > 0 && attempt_report(attempt, step).attempt + 1 >= attempt->number;
}

void uam_takeover_keep_tokens(struct application *application, shared_token_array tokens)
{
    for (size_t i = 0; i < tokens.count; i++) {
        struct link *link = state_link(application, tokens.items[i].subcluster);
        if (!state_is_home(application, link)) {
            uam_token_set_offered(link, &tokens.items[i].token);
        }
    }
}

/* Starts afresh with a link whose RM may have been hearing from another node. */
static void start_afresh(struct link *link, enum link_state state)
{
    link_abandon_call(link);
    link_set_rejoin(link, false);
    link_enter(link, state);
}

/* Its RM's report tells whether there is an unmanaged AM, and has the token. What an attempt on
 * this node has asked or blacklisted there is still to be withdrawn. */
static void take_over(struct application *application, struct link *link)
{
    rm_allocate_take_over(application, link);
    start_afresh(link, LINK_READING_REPORT);
    if (link->token.offered.identifier.size > 0) {
        uam_token_set(link, &link->token.offered);
    }
    uam_token_clear_refusals(link);
    link_set_takeover(link, TAKEOVER_BEGUN);
    /* A last call of the other daemon may be on its way. */
    link_set_stray(link, link->call.stray ?: STRAY_CALL);
}

static bool has_inherited(const struct application *application)
{
    for (const struct grant *grant = application->grants.table; grant; grant = grant->hh.next) {
        if (grant->state == GRANT_INHERITED) {
            return true;
        }
    }
    return false;
}

void uam_takeover_begin(struct application *application, const struct step *step)
{
    struct attempt *attempt = &application->attempt;
    const struct view *view = application->view;
    if (attempt->number == 1 && !attempt->adopted) {
        return;
    }
    bool own_are_current = follows_own_attempt(attempt, step) && !attempt->handed_over;
    bool takes_over = false;
    /* The policy may have changed since, so any member may have one. */
    FOR_EACH_SUBCLUSTER (s, (view->members | application->linked) & ~subcluster_bit(view->home)) {
        struct link *link = state_link(application, s);
        if (link_is_lost(link)) {
            continue;
        }
        if (!own_are_current || (attempt->resumed && link->state == LINK_IDLE)) {
            take_over(application, link);
        } else if (link->state != LINK_IDLE) {
            step_log(step, LOG_LEVEL_INFO, "uam_taken_over", "at %s",
                     step_subcluster_name(step, s));
        }
        uam_token_set_offered(link, NULL);
        takes_over |= link_is_taking_over(link);
    }
    attempt_set_handed_over(attempt, false);
    attempt_set_keeping_unknown(attempt,
                                has_inherited(application) || (takes_over && !attempt->resumed));
}

void uam_takeover_follow_members(struct application *application)
{
    struct attempt *attempt = &application->attempt;

    subcluster_set newcomers = application->view->members & ~application->linked;
    if (newcomers == 0 || (attempt->number == 1 && !attempt->adopted) || attempt->user == NULL ||
        attempt->phase >= PHASE_RETIRED || state_home(application) == NULL) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, newcomers) {
        take_over(application, state_link(application, s));
    }
    attempt_set_keeping_unknown(attempt, attempt->keeping_unknown || !attempt->resumed);
}

/* Keeps only what it takes to end the unmanaged AMs, or to take them over again. */
static void hand_over(struct application *application, const struct step *step)
{
    struct attempt *attempt = &application->attempt;
    attempt_watch_end_suspension(application);
    attempt_retry_retire(application, step);
    if (attempt->handed_over) {
        return;
    }
    step_log(step, LOG_LEVEL_INFO, "uam_handed_over",
             "a later attempt runs on another node; the unmanaged AMs are left to it until the "
             "application ends");
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        struct link *link = application->links[s];
        rm_allocate_forget(application, link);
        start_afresh(link, link_is_gone(link) ? link->state : LINK_READING_REPORT);
    }
    while (application->grants.table != NULL) {
        grants_remove(&application->grants, application->grants.table);
    }
    attempt_set_handed_over(attempt, true);
    dirty_records_require_commit(&application->dirty);
}

void uam_takeover_follow_report(struct application *application, const struct step *step,
                                const struct report *report)
{
    if (application->attempt.handed_over && report->state >= YARN_FINISHED) {
        FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
            link_wait_until(application->links[s], step->now + PRECEDENCE_MS);
        }
    }
    if (report->state >= YARN_FINISHED) {
        return;
    }
    bool suspended = application->watch.unknown_since != NEVER;
    int32_t later = report->attempt - application->attempt.number;
    /* An attempt in between may have come and gone unseen. */
    if ((later > 0 && report->state == YARN_RUNNING) || (later > 1 && suspended)) {
        hand_over(application, step);
    } else {
        attempt_watch_confirm(application, step);
    }
}

void uam_takeover_clear_blacklists(struct application *application, const struct step *step)
{
    const struct inventory *inventory = step->view->inventory;
    FOR_EACH_SUBCLUSTER (s, application->attempt.phase == PHASE_RUNNING ? application->linked : 0) {
        struct link *link = application->links[s];
        if (!link->takeover.blacklist_unknown || link->state != LINK_READY) {
            continue;
        }
        if (!subcluster_in(s, inventory_current(inventory))) {
            step->update->inventory_wanted |= subcluster_bit(s);
            continue;
        }
        size_t count;
        const struct machine *machines = inventory_machines(inventory, s, &count);
        for (size_t i = 0; i < count; i++) {
            blacklist_resend_name(&application->blacklist, machines[i].host, s);
            blacklist_resend_name(&application->blacklist, machines[i].rack, s);
        }
        link_set_blacklist_unknown(link, false);
        return; /* The next step takes the next sub-cluster. */
    }
}
