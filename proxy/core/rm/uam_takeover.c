#include "proxy/core/rm/uam_takeover.h"

#include "common/codec/codec.h"
#include "proxy/core/rm/attempt.h"
#include "proxy/core/rm/rm_allocate.h"

/* The node of the last attempt ends the unmanaged AMs first, in the words of its AM. */
enum { PRECEDENCE_MS = 3000 };

/* Another attempt takes longer than this to be launched and to register. */
enum { VOUCHED_FOR_MS = 3000 };

/* Until home has described the present attempt, the report is of the last one that ran here. */
static bool follows_own_attempt(const struct application *application, const struct step *step)
{
    struct report last = {0};
    return codec_decode_report(step->arena, application->attempt.report, &last) &&
           last.attempt + 1 >= application->attempt.number;
}

void uam_takeover_receive(struct application *application, const struct step *step,
                          const struct stored_application *stored_application)
{
    struct attempt *attempt = &application->attempt;
    struct submission submission;
    attempt->tokens_in_store |= stored_application->tokens.count > 0;
    if (stored_application->submission.size > 0 &&
        codec_decode_submission_context(step->arena, stored_application->submission, &submission)) {
        bytes_assign(&attempt->submission_rest, submission.unknown);
    }
    for (size_t i = 0; i < stored_application->tokens.count; i++) {
        const struct shared_token *shared = &stored_application->tokens.items[i];
        struct link *link = state_link(application, shared->subcluster);
        if (!state_is_home(application, link)) {
            kept_token_set(&link->offered, &shared->token);
            dirty_records_mark(&application->dirty, &link->stored);
        }
    }
}

/* Starts afresh with a link whose RM may have been hearing from another node. */
static void leave_exchange(struct application *application, struct link *link,
                           enum link_state state)
{
    link->response_id = 0;
    link->answered = false;
    link->disregard = link->in_flight;
    link->rejoin = false;
    link_enter(link, &application->dirty, state);
}

/* Its RM's report tells whether there is an unmanaged AM, and has the token. What an attempt on
 * this node has asked or blacklisted there is still to be withdrawn. */
static void take_over(struct application *application, struct link *link)
{
    bool misses_reply = link->request.size > 0;
    rm_allocate_resynchronise(application, link);
    leave_exchange(application, link, LINK_INQUIRING);
    /* A link that registers with a response id fetches the RM's last reply. */
    link->response_id = misses_reply;
    if (link->offered.token.identifier.size > 0) {
        kept_token_set(&link->token, &link->offered.token);
    }
    link->taking_over = true;
    link->blacklist_unknown = true;
    /* A last call of the other daemon may be on its way, like one that we gave up on. */
    link->has_failed = true;
    link->token_refusals = 0;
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

void uam_takeover_inherit(struct application *application, const struct step *step)
{
    struct attempt *attempt = &application->attempt;
    const struct view *view = application->view;
    if (attempt->number == 1 && !attempt->adopted) {
        return;
    }
    bool own_are_current = follows_own_attempt(application, step) && !attempt->handed_over;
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
        kept_token_set(&link->offered, NULL);
        takes_over |= link->taking_over;
    }
    attempt->handed_over = false;
    attempt->undecided = has_inherited(application) || (takes_over && !attempt->resumed);
    dirty_records_mark(&application->dirty, &attempt->stored);
}

void uam_takeover_follow_members(struct application *application)
{
    struct attempt *attempt = &application->attempt;
    const struct link *home = application->links[application->view->home];
    subcluster_set newcomers = application->view->members & ~application->linked;
    if (newcomers == 0 || (attempt->number == 1 && !attempt->adopted) || attempt->user == NULL ||
        attempt->phase >= PHASE_RETIRED || home == NULL) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, newcomers) {
        take_over(application, state_link(application, s));
    }
    attempt->undecided |= !attempt->resumed;
    dirty_records_mark(&application->dirty, &attempt->stored);
}

static bool is_vouched_for(const struct application *application, const struct step *step)
{
    return step->now <= application->vouched_at + VOUCHED_FOR_MS;
}

bool uam_takeover_is_in_doubt(const struct application *application, const struct step *step)
{
    const struct link *home = application->links[application->view->home];
    /* While home is down, an AM that still calls must not wait for it. */
    bool awaits_home = application->doubted_at != NEVER && home != NULL &&
                       !(home->down && is_vouched_for(application, step));
    return application->attempt.phase != PHASE_ENDING &&
           (application->attempt.handed_over || awaits_home);
}

bool uam_takeover_may_speak(struct application *application, const struct step *step)
{
    if (application->attempt.phase != PHASE_ENDING && !is_vouched_for(application, step)) {
        state_doubt(application, step);
    }
    return !uam_takeover_is_in_doubt(application, step);
}

/* Keeps only what it takes to end the unmanaged AMs, or to take them over again. */
static void let_go(struct application *application, const struct step *step)
{
    struct attempt *attempt = &application->attempt;
    application->doubted_at = NEVER;
    attempt_retire(application, step);
    if (attempt->handed_over) {
        return;
    }
    step_log(step, LOG_LEVEL_INFO, "uam_handed_over",
             "a later attempt runs on another node; the unmanaged AMs are left to it until the "
             "application ends");
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        struct link *link = application->links[s];
        rm_allocate_forget(application, link);
        leave_exchange(application, link, link_is_gone(link) ? link->state : LINK_INQUIRING);
    }
    while (application->grants.table != NULL) {
        grants_remove(&application->grants, application->grants.table);
    }
    attempt->handed_over = true;
    dirty_records_mark(&application->dirty, &attempt->stored);
    application->must_store = true;
}

void uam_takeover_follow_report(struct application *application, const struct step *step,
                                const struct report *report)
{
    if (application->attempt.handed_over && report->state >= YARN_FINISHED) {
        FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
            application->links[s]->next_call_at = step->now + PRECEDENCE_MS;
        }
    }
    if (report->state >= YARN_FINISHED) {
        return;
    }
    bool doubted = application->doubted_at != NEVER;
    int32_t later = report->attempt - application->attempt.number;
    /* An attempt in between may have come and gone unseen. */
    if ((later > 0 && report->state == YARN_RUNNING) || (later > 1 && doubted)) {
        let_go(application, step);
    } else {
        uam_takeover_confirm(application, step);
    }
}

void uam_takeover_confirm(struct application *application, const struct step *step)
{
    application->vouched_at = step->now;
    if (application->links[application->view->home]->sent_at >= application->doubted_at) {
        application->doubted_at = NEVER;
    }
    application->suspect = application->doubted_at != NEVER;
}

bool uam_takeover_lacks_listing(const struct application *application)
{
    const struct link *home = application->links[application->view->home];
    return application->attempt.adopted && application->attempt.phase == PHASE_REGISTERING &&
           !home->containers_listed;
}

void uam_takeover_clear_blacklists(struct application *application, const struct step *step)
{
    const struct inventory *inventory = step->view->inventory;
    FOR_EACH_SUBCLUSTER (s, application->attempt.phase == PHASE_RUNNING ? application->linked : 0) {
        struct link *link = application->links[s];
        if (!link->blacklist_unknown || link->state != LINK_READY) {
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
        link->blacklist_unknown = false;
        dirty_records_mark(&application->dirty, &link->stored);
        return; /* The next step takes the next sub-cluster. */
    }
}
