#include "proxy/core/refusals.h"

#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/admission.h"
#include "proxy/core/chores.h"
#include "proxy/core/wishes.h"

enum { FIRST_RETRY_MS = 5000, LONGEST_RETRY_MS = 60000 };

static struct outcome cause_of(const struct application *application, const struct turn *turn,
                               const struct key *key)
{
    const struct kept_exception *last = &application->refusals.of_rm;
    return key->refused != 0 && last->exception != NULL
               ? turn_exception(turn, last->exception, "%s", last->message)
               : admission_too_large(application, turn, key->any->shape->size);
}

static void fail_calls(struct application *application, const struct turn *turn, struct key *key,
                       const struct outcome *cause)
{
    kept_exception_set(&application->refusals.for_am, cause);
    if (key->impossible) {
        return;
    }
    demand_set_impossible(key, true);
    const char *label = outlook_label(&application->ledger.outlook, key);
    const char *text = arena_format(
        turn->arena, "No RM takes the ask at priority %d with request id %lld, for %s%s%s: %s",
        key->id.priority, (long long)key->id.allocation_request_id,
        resource_text(turn->arena, key->any->shape->size), *label ? " with the label " : "", label,
        turn_describe(turn, cause));
    turn_notice(turn, LOG_LEVEL_WARNING, "ask_refused", "%s", text);
    wishes_note_refusal(application, turn, text);
}

/* The AM waits for the verdict, so the next RM does not wait for a heartbeat. */
static void hasten(struct application *application)
{
    const struct ledger *ledger = &application->ledger;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        application->links[s]->due |= backlog_is_behind(&ledger->backlogs[s]);
    }
    /* The others are likely to refuse a label too, so their unmanaged AMs start together. */
    if (strcmp(application->refusals.of_rm.exception, EXCEPTION_INVALID_LABEL) == 0) {
        application->needed |= ledger->outlook.up;
    }
}

bool refusals_judge(struct application *application, const struct turn *turn)
{
    struct ledger *ledger = &application->ledger;
    struct refusals *refusals = &application->refusals;
    bool rejected = false;
    for (size_t i = 0; i < ledger->impossible.count; i++) {
        struct key *key = ledger->impossible.items[i];
        struct key *wished = demand_find_key(&application->wishes.demand, key->id);
        if (wished != NULL && wished->course->picking && ledger_has_other_rms(ledger, key)) {
            continue; /* The next plan picks hosts there. */
        }
        struct outcome cause = cause_of(application, turn, key);
        if (wished != NULL && key_is_request(wished)) {
            wishes_reject_key(application, turn, wished, turn_describe(turn, &cause));
            demand_cancel_key(&ledger->demand, key);
            rejected = true;
        } else {
            fail_calls(application, turn, key, &cause);
        }
    }
    if (refusals->is_new) {
        hasten(application);
    }
    if ((refusals->is_new || ledger->impossible.count > 0) && refusals->retry_at == 0) {
        int64_t doubled = 2 * refusals->retry_interval;
        refusals->retry_interval =
            doubled < LONGEST_RETRY_MS ? doubled ?: FIRST_RETRY_MS : LONGEST_RETRY_MS;
        refusals->retry_at = turn->now + refusals->retry_interval;
    }
    refusals->is_new = false;
    return rejected;
}

void refusals_retry(struct application *application, const struct turn *turn)
{
    struct refusals *refusals = &application->refusals;
    if (refusals->retry_at != 0 && turn->now >= refusals->retry_at) {
        refusals->retry_at = 0;
        chores_start(&application->ledger.demand, &application->ledger.outlook, CHORE_RETRY);
    }
}

struct outcome refusals_for_am(const struct application *application, const struct turn *turn)
{
    const struct kept_exception *kept = &application->refusals.for_am;
    if (application->ledger.demand.impossible_keys == 0 ||
        application->attempt.phase != PHASE_RUNNING) {
        return (struct outcome){0};
    }
    return turn_exception(turn, kept->exception, "%s", kept->message);
}
