#include "proxy/core/admission.h"

#include <string.h>

#include "proxy/core/footprint.h"
#include "proxy/core/limits.h"
#include "proxy/core/wishes.h"

static const struct outcome admitted;

struct outcome admission_too_large(const struct application *application, const struct turn *turn,
                                   const struct resource *size)
{
    const struct outlook *outlook = &application->ledger.outlook;
    const char *maxima = "";
    FOR_EACH_SUBCLUSTER (s, outlook_known(outlook, outlook->allowed)) {
        maxima = arena_format(turn->arena, "%s%s %s at %s", maxima, maxima[0] ? "," : "",
                              resource_text(turn->arena, outlook->prospects[s].maximum),
                              turn_subcluster_name(turn, s));
    }
    return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                          "Invalid resource request: %s is greater than maximum allowed "
                          "allocation, which is%s",
                          resource_text(turn->arena, size), maxima);
}

struct outcome admission_bad_argument(const struct turn *turn, enum method method,
                                      const char *cause)
{
    return turn_exception(turn, EXCEPTION_YARN, "The argument of %s is refused: %s",
                          method_name(method), cause);
}

static struct outcome check_form(const struct turn *turn, const struct ask *ask)
{
    if (strlen(ask->resource_name) > MAX_NAME_LENGTH ||
        (ask->label && strlen(ask->label) > MAX_NAME_LENGTH) ||
        ask->capability->raw.size + ask->unknown.size > MAX_SHAPE_BYTES) {
        return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: a name or label has more than %d "
                              "characters, or a size more than %d bytes",
                              MAX_NAME_LENGTH, MAX_SHAPE_BYTES);
    }
    if (resource_is_negative(ask->capability)) {
        return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: %s is less than 0",
                              resource_text(turn->arena, ask->capability));
    }
    if (ask->label && ask->label[0] && strcmp(ask->resource_name, RESOURCE_ANY) != 0) {
        return turn_exception(turn, EXCEPTION_INVALID_LABEL,
                              "Invalid resource request: a node label goes with * and not with %s",
                              ask->resource_name);
    }
    return admitted;
}

static struct outcome check_size(const struct application *application, const struct turn *turn,
                                 const struct resource *size, subcluster_set *unknown)
{
    const struct outlook *outlook = &application->ledger.outlook;
    subcluster_set known = outlook_known(outlook, outlook->allowed);
    if (known == 0 || outlook_worth_asking(outlook, known, size)) {
        return admitted;
    }
    *unknown = outlook->up & ~known;
    return admission_too_large(application, turn, size);
}

static struct outcome check_request(const struct application *application, const struct turn *turn,
                                    const struct scheduling_request *request,
                                    subcluster_set *unknown)
{
    if (request->constraint.size + request->unknown.size > MAX_SHAPE_BYTES) {
        return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                              "Invalid scheduling request: its constraint has more than %d bytes",
                              MAX_SHAPE_BYTES);
    }
    size_t tag_bytes = 0;
    for (size_t i = 0; i < request->tags.count; i++) {
        tag_bytes += strlen(request->tags.items[i]) + 1;
    }
    if (tag_bytes > MAX_TAG_BYTES) {
        return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                              "Invalid scheduling request: its tags have more than %d bytes",
                              MAX_TAG_BYTES);
    }
    if (request->containers <= 0) {
        return admitted;
    }
    struct ask any = wishes_ask_of_request(request);
    struct outcome outcome = check_form(turn, &any);
    return outcome.exception ? outcome : check_size(application, turn, any.capability, unknown);
}

static struct outcome check_growth(const struct application *application, const struct turn *turn,
                                   const struct allocate_request *request, struct growth *growth)
{
    const struct wishes *wishes = &application->wishes;
    const struct outlook *outlook = &application->ledger.outlook;
    const struct demand *demand = wishes->placement ? &wishes->demand : &application->ledger.demand;
    for (size_t i = 0; i < request->asks.count; i++) {
        if (request->asks.items[i].containers > 0) {
            growth_add_ask(growth, demand, outlook, &request->asks.items[i]);
        }
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *scheduling = &request->scheduling_requests.items[i];
        if (wishes_would_grow(application, turn, scheduling)) {
            struct ask any = wishes_ask_of_request(scheduling);
            growth_add_request(growth, outlook, scheduling, &any);
        }
    }
    size_t rows = wishes->demand.row_count + (wishes->placement ? 0 : demand->row_count);
    if (growth->rows > 0 && rows + growth->rows > MAX_ROWS) {
        return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: an application may have %d rows",
                              MAX_ROWS);
    }
    size_t bytes = wishes->demand.bytes + (wishes->placement ? 0 : demand->bytes);
    if (growth->bytes > 0 && bytes + growth->bytes > MAX_DEMAND_BYTES) {
        return turn_exception(turn, EXCEPTION_INVALID_RESOURCE,
                              "Invalid resource request: the names, sizes, tags and constraints "
                              "of an application's rows may take %d bytes",
                              MAX_DEMAND_BYTES);
    }
    return admitted;
}

static struct outcome check_asks(const struct application *application, const struct turn *turn,
                                 const struct allocate_request *request, subcluster_set *unknown)
{
    bool asks = false;
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *scheduling = &request->scheduling_requests.items[i];
        struct outcome outcome = check_request(application, turn, scheduling, unknown);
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
        struct outcome outcome = check_form(turn, ask);
        if (outcome.exception == NULL && ask->capability != checked) {
            outcome = check_size(application, turn, ask->capability, unknown);
            checked = ask->capability;
        }
        if (outcome.exception != NULL) {
            return outcome;
        }
    }
    if (asks && application->policy->kind == POLICY_REJECT) {
        return turn_exception(turn, EXCEPTION_YARN, "The policy of queue %s rejects every ask",
                              application->attempt.queue);
    }
    return admitted;
}

static struct outcome check_blacklist_form(const struct turn *turn, string_array additions)
{
    for (size_t i = 0; i < additions.count; i++) {
        const char *name = additions.items[i];
        if (strcmp(name, RESOURCE_ANY) == 0 || strlen(name) > MAX_NAME_LENGTH) {
            return turn_exception(turn, EXCEPTION_INVALID_BLACKLIST,
                                  "Cannot blacklist *, or a name of more than %d characters",
                                  MAX_NAME_LENGTH);
        }
    }
    return admitted;
}

static struct outcome check_blacklist(const struct application *application,
                                      const struct turn *turn, string_array additions,
                                      struct growth *growth)
{
    const struct blacklist *blacklist = &application->blacklist;
    for (size_t i = 0; i < additions.count; i++) {
        if (!blacklist_has(blacklist, additions.items[i])) {
            growth->blacklisted++;
            growth->memory +=
                footprint_of_blacklisted(&application->ledger.outlook, additions.items[i]);
        }
    }
    if (growth->blacklisted > 0 &&
        blacklist_count(blacklist) + growth->blacklisted > MAX_BLACKLIST) {
        return turn_exception(turn, EXCEPTION_INVALID_BLACKLIST, "A blacklist may have %d names",
                              MAX_BLACKLIST);
    }
    return admitted;
}

static struct outcome check_releases(const struct application *application, const struct turn *turn,
                                     container_id_array releases)
{
    for (size_t i = 0; i < releases.count; i++) {
        if (!application_id_equal(releases.items[i].attempt.application, application->id)) {
            return turn_exception(turn, EXCEPTION_INVALID_RELEASE,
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
static struct outcome check_adopted(const struct application *application, const struct turn *turn,
                                    const struct allocate_request *request, struct growth *growth)
{
    if (!application->attempt.adopted) {
        return admitted;
    }
    for (size_t i = 0; i < request->releases.count; i++) {
        growth->containers += is_unknown(application, request->releases.items[i]);
    }
    for (size_t i = 0; i < request->updates.count; i++) {
        growth->containers += is_unknown(application, request->updates.items[i].id);
    }
    size_t kept = HASH_COUNT(application->grants.table) + application->granted_ids.ranges.count;
    if (growth->containers > 0 && kept + growth->containers > MAX_ADOPTED) {
        return turn_exception(turn, EXCEPTION_INVALID_RELEASE,
                              "An adopted attempt may name %d containers that amrmproxy has not "
                              "seen granted",
                              MAX_ADOPTED);
    }
    return admitted;
}

static struct outcome check_errands(const struct application *application, const struct turn *turn,
                                    const struct allocate_request *request, struct growth *growth)
{
    const struct errands *errands = &application->errands;
    size_t before = growth->errand_bytes;
    growth->errand_bytes +=
        request->unknown.size + (request->tracking_url ? strlen(request->tracking_url) : 0);
    for (size_t i = 0; i < request->updates.count; i++) {
        const struct container_update *update = &request->updates.items[i];
        const struct grant *grant =
            grants_find_delivered(&application->grants, application->linked, update->id);
        growth->errand_bytes +=
            errands_growth_by_update(errands, grant ? grant->id.subcluster : NO_SUBCLUSTER, update);
    }
    growth->memory += growth->errand_bytes - before;
    if (growth->errand_bytes > 0 && errands->bytes + growth->errand_bytes > MAX_ERRAND_BYTES) {
        return turn_exception(
            turn, EXCEPTION_YARN,
            "An application's open container updates and unknown fields may take %d bytes",
            MAX_ERRAND_BYTES);
    }
    return admitted;
}

struct outcome admission_check(const struct application *application, const struct turn *turn,
                               const struct allocate_request *request, struct growth *growth,
                               subcluster_set *unknown)
{
    *unknown = 0;
    struct outcome outcome = check_blacklist_form(turn, request->blacklist_additions);
    if (outcome.exception == NULL) {
        outcome = check_releases(application, turn, request->releases);
    }
    if (outcome.exception == NULL) {
        outcome = check_asks(application, turn, request, unknown);
    }
    /* The sums come last, since a part that waits for maxima is checked again. */
    if (outcome.exception == NULL) {
        outcome = check_blacklist(application, turn, request->blacklist_additions, growth);
    }
    if (outcome.exception == NULL) {
        outcome = check_errands(application, turn, request, growth);
    }
    if (outcome.exception == NULL) {
        outcome = check_adopted(application, turn, request, growth);
    }
    return outcome.exception ? outcome : check_growth(application, turn, request, growth);
}
