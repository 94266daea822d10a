#include "proxy/core/placement/policy_selection.h"

#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/state/uam_token.h"

#define CHOICE_TAG "amrmproxy:policy="

/* Tags come in no fixed order, so of several the first in the alphabet counts. */
static const char *read_tag(const struct application *application, const struct step *step)
{
    struct report report = attempt_report(&application->attempt, step);
    const char *first = NULL;
    for (size_t i = 0; i < report.tags.count; i++) {
        const char *tag = report.tags.items[i];
        if (strncasecmp(tag, CHOICE_TAG, strlen(CHOICE_TAG)) == 0 &&
            (first == NULL || strcasecmp(tag, first) < 0)) {
            first = tag;
        }
    }
    return first ? first + strlen(CHOICE_TAG) : NULL;
}

const struct policy *policy_selection_find(const struct application *application,
                                           const struct queues *queues)
{
    const char *queue = application->attempt.queue;
    const struct policy *chosen = queues_find_choice(queues, queue, application->selection.tag);
    return chosen ? chosen : queues_find(queues, queue);
}

static void read_choice(struct application *application, const struct step *step)
{
    struct policy_selection *selection = &application->selection;
    const char *queue = application->attempt.queue;
    const char *name = read_tag(application, step);
    bool offered = queues_find_choice(step->view->queues, queue, name) != NULL;
    bool is_new =
        name != NULL && (selection->tag == NULL || offered != (selection->choice != NULL));
    if (is_new && offered) {
        step_log(step, LOG_LEVEL_INFO, "policy_chosen", "\"%s\" of queue %s", name, queue);
    } else if (is_new) {
        step_log(step, LOG_LEVEL_WARNING, "policy_choice_unknown",
                 "queue %s offers no choice \"%s\", so its own policy holds", queue, name);
    }
    alloc_set_string(&selection->tag, name);
    selection->choice = offered ? selection->tag : NULL;
}

void policy_selection_invalidate(struct application *application)
{
    application->selection.policy = NULL;
}

void policy_selection_follow_view(struct application *application)
{
    if (placed_demand_may_take_over(application)) {
        policy_selection_invalidate(application);
    }
    if (application->selection.generation == application->view->generation) {
        return;
    }
    application->selection.generation = application->view->generation;
    policy_selection_invalidate(application);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        /* The key that seals it may have changed. */
        uam_token_set_recorded(application->links[s], false);
    }
    blacklist_follow_view(&application->blacklist);
    ledger_follow_view(&application->ledger);
    row_passes_start(&application->placed.demand, &application->ledger.targets, PASS_RELOCATE);
}

static void select_policy(struct application *application, const struct step *step)
{
    struct policy_selection *selection = &application->selection;
    struct ledger *ledger = &application->ledger;
    uint64_t hash_before = ledger->policy_hash;
    read_choice(application, step);
    selection->copy = *policy_selection_find(application, step->view->queues);
    selection->policy = &selection->copy;
    if (placed_demand_follow_policy(application, step)) {
        grant_matching_unreserve_all(application);
        placed_demand_take_over(application);
        grant_matching_reserve_all(application, step);
    }
    ledger_set_submission(ledger, application->attempt.user, application->attempt.queue,
                          attempt_label(&application->attempt, step));
    ledger_set_policy(ledger, selection->policy, selection->lost, selection->down);
    if (selection->policy->start_at_register) {
        rm_schedule_start_uams(application, ledger->targets.usable);
    }
    if (ledger->policy_hash == hash_before) {
        return;
    }
    /* The attempt's record has that hash. */
    attempt_mark_dirty(&application->attempt);
    if (ledger->targets.up == 0 && selection->policy->kind != POLICY_REJECT &&
        application->attempt.phase != PHASE_ENDING) {
        step_log(step, LOG_LEVEL_WARNING, "nothing_usable",
                 "no sub-cluster is usable for queue %s, so asks wait", application->attempt.queue);
    }
}

void policy_selection_update(struct application *application, const struct step *step)
{
    struct policy_selection *selection = &application->selection;
    subcluster_set lost = 0;
    subcluster_set down = 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        if (application->attempt.phase != PHASE_ENDING) {
            link_check_health(link, step);
        }
        lost |= link_is_lost(link) ? subcluster_bit(s) : 0;
        down |= link_is_down(link) ? subcluster_bit(s) : 0;
    }
    if (application->attempt.user != NULL &&
        (selection->policy == NULL || lost != selection->lost || down != selection->down)) {
        selection->lost = lost;
        selection->down = down;
        select_policy(application, step);
    }
}
