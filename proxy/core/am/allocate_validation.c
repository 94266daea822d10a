#include "proxy/core/am/allocate_validation.h"

#include <string.h>

#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/state/footprint.h"
#include "proxy/core/step/limits.h"

static const struct outcome admitted;

struct outcome allocate_validation_bad_argument(const struct step *step, enum method method,
                                                const char *cause)
{
    return step_exception(step, EXCEPTION_YARN, "The argument of %s is refused: %s",
                          method_name(method), cause);
}

static struct outcome check_form(const struct step *step, const struct ask *ask)
{
    if (strlen(ask->resource_name) > MAX_NAME_LENGTH ||
        (ask->label && strlen(ask->label) > MAX_NAME_LENGTH) ||
        ask->capability->raw.size + ask->unknown.size > MAX_SPEC_BYTES) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: a name or label has more than %d "
                              "characters, or a size more than %d bytes",
                              MAX_NAME_LENGTH, MAX_SPEC_BYTES);
    }
    if (resource_is_negative(ask->capability)) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: %s is less than 0",
                              resource_text(step->arena, ask->capability));
    }
    if (ask->label && ask->label[0] && strcmp(ask->resource_name, RESOURCE_ANY) != 0) {
        return step_exception(step, EXCEPTION_INVALID_LABEL,
                              "Invalid resource request: a node label goes with * and not with %s",
                              ask->resource_name);
    }
    return admitted;
}

static struct outcome check_size(const struct application *application, const struct step *step,
                                 const struct resource *size, subcluster_set *unknown)
{
    const struct ask_targets *targets = &application->ledger.targets;
    subcluster_set known = ask_targets_known(targets, targets->allowed);
    if (known == 0 || ask_targets_worth_asking(targets, known, size)) {
        return admitted;
    }
    *unknown = targets->up & ~known;
    return refusals_too_large(application, step, size);
}

static struct outcome check_request(const struct application *application, const struct step *step,
                                    const struct scheduling_request *request,
                                    subcluster_set *unknown)
{
    if (request->constraint.size + request->unknown.size > MAX_SPEC_BYTES) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                              "Invalid scheduling request: its constraint has more than %d bytes",
                              MAX_SPEC_BYTES);
    }
    size_t tag_bytes = 0;
    for (size_t i = 0; i < request->tags.count; i++) {
        tag_bytes += strlen(request->tags.items[i]) + 1;
    }
    if (tag_bytes > MAX_TAG_BYTES) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                              "Invalid scheduling request: its tags have more than %d bytes",
                              MAX_TAG_BYTES);
    }
    if (request->containers <= 0) {
        return admitted;
    }
    struct ask any = placed_demand_ask_of_request(request);
    struct outcome outcome = check_form(step, &any);
    return outcome.exception ? outcome : check_size(application, step, any.capability, unknown);
}

static struct outcome check_growth(const struct application *application, const struct step *step,
                                   const struct allocate_request *request, struct call_cost *cost)
{
    const struct placed_demand *placed = &application->placed;
    const struct ask_targets *targets = &application->ledger.targets;
    const struct demand *demand = placed->placement ? &placed->demand : &application->ledger.demand;
    for (size_t i = 0; i < request->asks.count; i++) {
        if (request->asks.items[i].containers > 0) {
            call_cost_add_ask(cost, demand, targets, &request->asks.items[i]);
        }
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *scheduling = &request->scheduling_requests.items[i];
        if (placed_demand_would_grow(application, step, scheduling)) {
            struct ask any = placed_demand_ask_of_request(scheduling);
            call_cost_add_request(cost, targets, scheduling, &any);
        }
    }
    size_t rows = placed->demand.row_count + (placed->placement ? 0 : demand->row_count);
    if (cost->rows > 0 && rows + cost->rows > MAX_ROWS) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: an application may have %d rows",
                              MAX_ROWS);
    }
    size_t bytes = placed->demand.bytes + (placed->placement ? 0 : demand->bytes);
    if (cost->bytes > 0 && bytes + cost->bytes > MAX_DEMAND_BYTES) {
        return step_exception(step, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: the names, sizes, tags and constraints "
                              "of an application's rows may take %d bytes",
                              MAX_DEMAND_BYTES);
    }
    return admitted;
}

static struct outcome check_asks(const struct application *application, const struct step *step,
                                 const struct allocate_request *request, subcluster_set *unknown)
{
    bool asks = false;
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *scheduling = &request->scheduling_requests.items[i];
        struct outcome outcome = check_request(application, step, scheduling, unknown);
        if (outcome.exception != NULL) {
            return outcome;
        }
        asks |= scheduling->containers > 0;
    }
    const struct resource *checked = NULL;
    for (size_t i = 0; i < request->asks.count; i++) {
        const struct ask *ask = &request->asks.items[i];
        if (ask->containers <= 0) {
            continue;
        }
        asks = true;
        struct outcome outcome = check_form(step, ask);
        if (outcome.exception == NULL && ask->capability != checked) {
            outcome = check_size(application, step, ask->capability, unknown);
            checked = ask->capability;
        }
        if (outcome.exception != NULL) {
            return outcome;
        }
    }
    if (asks && application->selection.policy->kind == POLICY_REJECT) {
        return step_exception(step, EXCEPTION_YARN, "The policy of queue %s rejects every ask",
                              application->attempt.queue);
    }
    return admitted;
}

static struct outcome check_blacklist_form(const struct step *step, string_array additions)
{
    for (size_t i = 0; i < additions.count; i++) {
        const char *name = additions.items[i];
        if (strcmp(name, RESOURCE_ANY) == 0 || strlen(name) > MAX_NAME_LENGTH) {
            return step_exception(step, EXCEPTION_INVALID_BLACKLIST,
                                  "Cannot blacklist *, or a name of more than %d characters",
                                  MAX_NAME_LENGTH);
        }
    }
    return admitted;
}

static struct outcome check_blacklist(const struct application *application,
                                      const struct step *step, string_array additions,
                                      struct call_cost *cost)
{
    const struct blacklist *blacklist = &application->blacklist;
    for (size_t i = 0; i < additions.count; i++) {
        if (!blacklist_has(blacklist, additions.items[i])) {
            cost->blacklisted++;
            cost->memory +=
                footprint_of_blacklisted(&application->ledger.targets, additions.items[i]);
        }
    }
    if (cost->blacklisted > 0 && blacklist_count(blacklist) + cost->blacklisted > MAX_BLACKLIST) {
        return step_exception(step, EXCEPTION_INVALID_BLACKLIST, "A blacklist may have %d names",
                              MAX_BLACKLIST);
    }
    return admitted;
}

static struct outcome check_releases(const struct application *application, const struct step *step,
                                     container_id_array releases)
{
    for (size_t i = 0; i < releases.count; i++) {
        if (!application_id_equal(releases.items[i].attempt.application, application->id)) {
            return step_exception(step, EXCEPTION_INVALID_RELEASE,
                                  "Cannot release %s, which belongs to another application",
                                  container_id_text(releases.items[i]).text);
        }
    }
    return admitted;
}

static bool is_unknown(const struct application *application, struct container_id id)
{
    return grants_find_delivered(&application->grants, application->linked, id) == NULL;
}

/* An adopted attempt is believed about the containers that it names, and each is remembered. */
static struct outcome check_adopted(const struct application *application, const struct step *step,
                                    const struct allocate_request *request, struct call_cost *cost)
{
    if (!application->attempt.adopted) {
        return admitted;
    }
    for (size_t i = 0; i < request->releases.count; i++) {
        cost->containers += is_unknown(application, request->releases.items[i]);
    }
    for (size_t i = 0; i < request->updates.count; i++) {
        cost->containers += is_unknown(application, request->updates.items[i].id);
    }
    size_t kept = HASH_COUNT(application->grants.table) + application->granted_ids.ranges.count;
    if (cost->containers > 0 && kept + cost->containers > MAX_ADOPTED) {
        return step_exception(step, EXCEPTION_INVALID_RELEASE,
                              "An adopted attempt may name %d containers that amrmproxy has not "
                              "seen granted",
                              MAX_ADOPTED);
    }
    return admitted;
}

static struct outcome check_passthrough(const struct application *application,
                                        const struct step *step,
                                        const struct allocate_request *request,
                                        struct call_cost *cost)
{
    const struct passthrough *passthrough = &application->passthrough;
    size_t before = cost->passthrough_bytes;
    cost->passthrough_bytes +=
        request->unknown.size + (request->tracking_url ? strlen(request->tracking_url) : 0);
    for (size_t i = 0; i < request->updates.count; i++) {
        const struct container_update *update = &request->updates.items[i];
        const struct grant *grant =
            grants_find_delivered(&application->grants, application->linked, update->id);
        cost->passthrough_bytes += passthrough_growth_by_update(
            passthrough, grant ? grant->id.subcluster : NO_SUBCLUSTER, update);
    }
    cost->memory += cost->passthrough_bytes - before;
    if (cost->passthrough_bytes > 0 &&
        passthrough->bytes + cost->passthrough_bytes > MAX_PASSTHROUGH_BYTES) {
        return step_exception(
            step, EXCEPTION_YARN,
            "An application's open container updates and unknown fields may take %d bytes",
            MAX_PASSTHROUGH_BYTES);
    }
    return admitted;
}

struct outcome allocate_validation_check(const struct application *application,
                                         const struct step *step,
                                         const struct allocate_request *request,
                                         struct call_cost *cost, subcluster_set *unknown)
{
    *unknown = 0;
    struct outcome outcome = check_blacklist_form(step, request->blacklist_additions);
    if (outcome.exception == NULL) {
        outcome = check_releases(application, step, request->releases);
    }
    if (outcome.exception == NULL) {
        outcome = check_asks(application, step, request, unknown);
    }
    /* The sums come last, since a part that waits for maxima is checked again. */
    if (outcome.exception == NULL) {
        outcome = check_blacklist(application, step, request->blacklist_additions, cost);
    }
    if (outcome.exception == NULL) {
        outcome = check_passthrough(application, step, request, cost);
    }
    if (outcome.exception == NULL) {
        outcome = check_adopted(application, step, request, cost);
    }
    return outcome.exception ? outcome : check_growth(application, step, request, cost);
}
