#include "proxy/core/placement/refusals.h"

#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/state/rm_schedule.h"

enum { FIRST_RETRY_MS = 5000, LONGEST_RETRY_MS = 60000 };

struct outcome refusals_too_large(const struct application *application, const struct step *step,
                                  const struct resource *size)
{
    const struct ask_targets *targets = &application->ledger.targets;
    const char *maxima = "";
    FOR_EACH_SUBCLUSTER (s, ask_targets_known(targets, targets->allowed)) {
        maxima = arena_format(step->arena, "%s%s %s at %s", maxima, maxima[0] ? "," : "",
                              resource_text(step->arena, targets->rms[s].maximum),
                              step_subcluster_name(step, s));
    }
    return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                          "Invalid resource request: %s is greater than maximum allowed "
                          "allocation, which is%s",
                          resource_text(step->arena, size), maxima);
}

void refusals_note_rm(struct application *application, const struct outcome *outcome)
{
    kept_exception_set(&application->refusals.of_rm, outcome);
    application->refusals.is_new = true;
}

void refusals_free(struct refusals *refusals)
{
    kept_exception_set(&refusals->of_rm, NULL);
    kept_exception_set(&refusals->for_am, NULL);
}

static struct outcome cause_of(const struct application *application, const struct step *step,
                               const struct key *key)
{
    const struct kept_exception *last = &application->refusals.of_rm;
    return key->refused != 0 && last->exception != NULL
               ? step_exception(step, last->exception, "%s", last->message)
               : refusals_too_large(application, step, key->any->spec->size);
}

static void fail_calls(struct application *application, const struct step *step, struct key *key,
                       const struct outcome *cause)
{
    kept_exception_set(&application->refusals.for_am, cause);
    if (key->impossible) {
        return;
    }
    demand_set_impossible(key, true);
    const char *label = ask_targets_label(&application->ledger.targets, key);
    const char *text = arena_format(
        step->arena, "No RM takes the ask at priority %d with request id %lld, for %s%s%s: %s",
        key->id.priority, (long long)key->id.allocation_request_id,
        resource_text(step->arena, key->any->spec->size), *label ? " with the label " : "", label,
        step_describe(step, cause));
    step_log(step, LOG_LEVEL_WARNING, "ask_refused", "%s", text);
    placed_demand_note_refusal(application, step, REFUSAL_OF_ASK, text);
}

/* The AM waits for the verdict, so the next RM does not wait for a heartbeat. */
static void ask_others_at_once(struct application *application)
{
    rm_schedule_unsent_rows(application);
    /* The others are likely to refuse a label too, so their unmanaged AMs start together. */
    if (strcmp(application->refusals.of_rm.exception, EXCEPTION_INVALID_LABEL) == 0) {
        rm_schedule_start_uams(application, application->ledger.targets.up);
    }
}

bool refusals_judge(struct application *application, const struct step *step)
{
    struct ledger *ledger = &application->ledger;
    struct refusals *refusals = &application->refusals;
    bool rejected = false;
    for (size_t i = 0; i < ledger->impossible.count; i++) {
        struct key *key = ledger->impossible.items[i];
        struct key *stated = demand_find_key(&application->placed.demand, key->id);
        if (stated != NULL && stated->placed->picking && ledger_has_other_rms(ledger, key)) {
            continue; /* The next plan picks hosts there. */
        }
        struct outcome cause = cause_of(application, step, key);
        if (stated != NULL && key_is_request(stated)) {
            placed_demand_reject_key(application, step, stated, step_describe(step, &cause));
            demand_cancel_key(&ledger->demand, key);
            rejected = true;
        } else {
            fail_calls(application, step, key, &cause);
        }
    }
    if (refusals->is_new) {
        ask_others_at_once(application);
    }
    if ((refusals->is_new || ledger->impossible.count > 0) && refusals->retry_at == 0) {
        int64_t doubled = 2 * refusals->retry_interval;
        refusals->retry_interval =
            doubled < LONGEST_RETRY_MS ? doubled ?: FIRST_RETRY_MS : LONGEST_RETRY_MS;
        refusals->retry_at = step->now + refusals->retry_interval;
    }
    refusals->is_new = false;
    return rejected;
}

void refusals_retry(struct application *application, const struct step *step)
{
    struct refusals *refusals = &application->refusals;
    if (refusals->retry_at != 0 && step->now >= refusals->retry_at) {
        refusals->retry_at = 0;
        row_passes_start(&application->ledger.demand, &application->ledger.targets, PASS_RETRY);
    }
}

bool refusals_fail_calls(const struct application *application)
{
    return application->ledger.demand.impossible_keys > 0 || application->gang.current.is_refused;
}

struct outcome refusals_for_am(const struct application *application, const struct step *step)
{
    const struct kept_exception *kept = &application->refusals.for_am;
    if (!refusals_fail_calls(application) || application->attempt.phase != PHASE_RUNNING) {
        return (struct outcome){0};
    }
    if (application->ledger.demand.impossible_keys == 0) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE, "Invalid resource request: %s",
                              application->gang.current.obstacle);
    }
    return step_exception(step, kept->exception, "%s", kept->message);
}
