#include "proxy/core/placement/placed_demand.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "policies/constraints/statements.h"
#include "policies/queues.h"
#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/step/limits.h"

enum { REJECTIONS_KEPT = 8, MAX_REQUESTS_WITH_ONE_ID = 1024, PRIVATE_ID_SHIFT = 44 };

void placed_demand_free(struct placed_demand *placed)
{
    demand_free(&placed->demand);
    for (size_t i = 0; i < placed->rejections.count; i++) {
        free(placed->rejections.items[i]);
    }
    pointers_free(&placed->rejections);
    free(placed->placement);
    free(placed->fault);
    arena_free(&placed->registered_arena);
}

/* Taking over a key is as much work as this many rows. */
enum { ROWS_IN_A_KEY = 3 };

static bool is_plain(const struct application *application, const struct key *key)
{
    return (key->any->want > 0 || key->located > 0) &&
           demand_find_key(&application->placed.demand, key->id) == NULL;
}

/* The ledger's first key, or NULL if none wants anything. An earlier attempt may have left many. */
static struct key *keys_in_use(const struct application *application)
{
    const struct demand *asked = &application->ledger.demand;
    bool wants = asked->need > 0 || asked->located > 0 || application->grants.undelivered != NULL;
    return wants ? asked->keys : NULL;
}

static bool has_too_many_plain_rows(const struct application *application)
{
    size_t rows = 0;
    for (const struct key *key = keys_in_use(application);
         key != NULL && rows <= MAX_ROWS_TAKEN_OVER; key = key->hh.next) {
        rows += is_plain(application, key) ? ROWS_IN_A_KEY + HASH_COUNT(key->rows) : 0;
    }
    return rows > MAX_ROWS_TAKEN_OVER;
}

bool placed_demand_may_take_over(const struct application *application)
{
    const struct demand *asked = &application->ledger.demand;
    return application->placed.postponed &&
           asked->row_count + (ROWS_IN_A_KEY - 1) * (size_t)HASH_COUNT(asked->keys) <=
               MAX_ROWS_TAKEN_OVER;
}

/* A tag becomes wrong when its tier is removed. What a gang holds must not be delivered for that.
 */
static struct gang_terms gang_of_faulty_tags(string_array tags, struct gang_terms of_queue)
{
    struct placement placement = {.gang = of_queue};
    for (size_t i = 0; i < tags.count; i++) {
        statements_read_tags((string_array){&tags.items[i], 1, 1}, NULL, &placement,
                             &(struct error){0});
    }
    return placement.gang;
}

bool placed_demand_follow_policy(struct application *application, const struct step *step)
{
    struct placed_demand *placed = &application->placed;
    struct placement placement = {0};
    struct report report = attempt_report(&application->attempt, step);
    struct error error;
    if (application->selection.policy->placement != NULL) {
        placement = *application->selection.policy->placement;
    }

    bool valid =
        statements_read_tags(report.tags, queues_tiers(step->view->queues), &placement, &error);
    alloc_set_string(&placed->fault, valid ? NULL : error.message);
    if (!valid) {
        placement.gang = gang_of_faulty_tags(report.tags, placement.gang);
    }

    bool was_placed = placed->placement != NULL;
    free(placed->placement);
    placed->placement = NULL;
    bool places = !valid || !placement_is_empty(&placement);
    placed->postponed = places && !was_placed && has_too_many_plain_rows(application);
    if (places && !placed->postponed) {
        placed->placement = alloc_zeroed(1, sizeof(placement));
        *placed->placement = placement;
    }
    gang_set_application_terms(&application->gang,
                               placed->placement ? placement.gang : (struct gang_terms){0});
    row_passes_start(&placed->demand, &application->ledger.targets, PASS_REVIEW);
    return placed->placement != NULL && !was_placed;
}

void placed_demand_take_over(struct application *application)
{
    struct demand *stated = &application->placed.demand;
    for (struct key *key = keys_in_use(application); key != NULL; key = key->hh.next) {
        if (!is_plain(application, key)) {
            continue;
        }
        FOR_EACH_ROW (row, key) {
            struct ask ask = demand_ask_of(row, row->want);
            demand_apply(stated, &ask);
        }
    }
}

struct demand *placed_demand_or_ledgers(struct application *application, const struct ask *ask)
{
    struct placed_demand *placed = &application->placed;
    bool steered = placed->placement != NULL ||
                   (placed->demand.keys && demand_find_key(&placed->demand, key_id_of(ask)));
    return steered ? &placed->demand : &application->ledger.demand;
}

static const struct registered_constraints *registered_constraints(struct application *application)
{
    struct placed_demand *placed = &application->placed;
    if (placed->registered_by != application->attempt.number) {
        struct arena scratch = {0};
        struct register_request request = {0};
        codec_decode_register_request(&scratch, application->attempt.register_request, &request);
        arena_free(&placed->registered_arena);
        placed->registered =
            constraints_register(&placed->registered_arena, request.placement_constraints);
        arena_free(&scratch);
        /* Until then the call at hand may be an earlier attempt's. */
        bool is_final = application->attempt.phase >= PHASE_RUNNING;
        placed->registered_by = is_final ? application->attempt.number : 0;
    }
    return &placed->registered;
}

static bool read_request(struct application *application, struct arena *arena,
                         const struct scheduling_request *request, struct statement *statement,
                         struct error *error)
{
    const struct placed_demand *placed = &application->placed;
    *statement = (struct statement){0};
    if (placed->placement != NULL) {
        statement->placement = *placed->placement;
    }
    if (placed->fault != NULL) {
        return error_set(error, "%s", placed->fault);
    }
    if (request == NULL) {
        return true;
    }
    return statements_read_request(arena, request, registered_constraints(application),
                                   application->id, queues_tiers(application->view->queues),
                                   statement, error);
}

bool placed_demand_statement(struct application *application, const struct key *key,
                             struct arena *arena, struct scheduling_request *request,
                             struct statement *statement, struct error *error)
{
    *request = (struct scheduling_request){.allocation_request_id = key->id.allocation_request_id};
    bool is_request = key_is_request(key) &&
                      codec_decode_scheduling_request(arena, key->placed->request, request);
    return read_request(application, arena, is_request ? request : NULL, statement, error);
}

void placed_demand_note_refusal(struct application *application, const struct step *step,
                                enum refusal_kind kind, const char *text)
{
    struct pointers *rejections = &application->placed.rejections;
    step->update->tally.refused[kind]++;
    if (rejections->count > 0 && strcmp(rejections->items[rejections->count - 1], text) == 0) {
        return;
    }
    if (rejections->count == REJECTIONS_KEPT) {
        free(rejections->items[0]);
        pointers_remove(rejections, 0);
    }
    pointers_push(rejections, alloc_string(text));
}

static void reject(struct application *application, const struct step *step,
                   const struct scheduling_request *request, const char *reason)
{
    const char *text =
        arena_format(step->arena, "Request %lld at priority %d: %s",
                     (long long)request->allocation_request_id, request->priority, reason);
    step_log(step, LOG_LEVEL_WARNING, "request_rejected", "%s", text);
    placed_demand_note_refusal(application, step, REFUSAL_OF_REQUEST, text);
    /* A request that asks for nothing is taken without a look at the budget, and nobody waits for
     * its answer. */
    if (application->pending.bytes > PENDING_BYTES_PER_ANSWER &&
        (request->containers <= 0 || tags_cancel(request->tags))) {
        return;
    }
    struct allocate_response for_am = {0};
    *ARRAY_PUSH(step->arena, for_am.rejected_scheduling_requests) =
        codec_encode_rejection(step->arena, request, reason);
    pending_response_add(&application->pending, step->arena, &for_am);
}

void placed_demand_reject_key(struct application *application, const struct step *step,
                              struct key *key, const char *reason)
{
    struct scheduling_request request;
    if (row_need(key->any) > 0 &&
        codec_decode_scheduling_request(step->arena, key->placed->request, &request)) {
        request.containers = row_need(key->any);
        reject(application, step, &request, reason);
    }
    demand_cancel_key(&application->placed.demand, key);
}

/* Requests may share a priority and an id, and yet differ. Each then gets an id of our own at the
 * RMs. Sets the ask's id to the request's key, or to a free one. False if there is none. */
static bool find_key_id(const struct application *application, struct bytes signature,
                        struct ask *ask)
{
    struct key_id id = key_id_of(ask);
    bool has_idle = false;
    for (int i = 0; i < MAX_REQUESTS_WITH_ONE_ID; i++) {
        const struct key *key = demand_find_key(&application->placed.demand, id);
        const struct key *plain = key ? NULL : demand_find_key(&application->ledger.demand, id);
        bool is_same = key != NULL && bytes_equal(key->placed->request, signature);
        bool is_free = key ? key_is_request(key) && key->any->want == 0
                           : plain == NULL || plain->any->want == 0;
        if (is_same || (is_free && !has_idle)) {
            ask->allocation_request_id = id.allocation_request_id;
            has_idle = true;
        }
        if (is_same || (key == NULL && is_free)) {
            break;
        }
        id.allocation_request_id =
            (int64_t)((uint64_t)id.allocation_request_id + (UINT64_C(1) << PRIVATE_ID_SHIFT));
    }
    return has_idle;
}

static bool has_long_name(string_array names)
{
    for (size_t i = 0; i < names.count; i++) {
        if (strlen(names.items[i]) > MAX_NAME_LENGTH) {
            return true;
        }
    }
    return false;
}

static void apply_names(struct demand *demand, struct ask ask, string_array names)
{
    ask.label = NULL;
    ask.relax_locality = true;
    for (size_t i = 0; i < names.count; i++) {
        ask.resource_name = names.items[i];
        demand_apply(demand, &ask);
    }
}

/* What a request has in common with those that replace its count. */
static struct bytes signature_of(const struct step *step, const struct scheduling_request *request)
{
    struct scheduling_request uncounted = *request;
    uncounted.containers = 0;
    return codec_encode_scheduling_request(step->arena, &uncounted);
}

bool placed_demand_would_grow(const struct application *application, const struct step *step,
                              const struct scheduling_request *request)
{
    if (request->containers <= 0 || tags_cancel(request->tags)) {
        return false;
    }
    struct ask any = placed_demand_ask_of_request(request);
    const struct key *key = demand_find_key(&application->placed.demand, key_id_of(&any));
    return key == NULL || key->any->want < request->containers ||
           !bytes_equal(key->placed->request, signature_of(step, request));
}

void placed_demand_take_request(struct application *application, const struct step *step,
                                const struct scheduling_request *request)
{
    struct demand *demand = &application->placed.demand;
    struct statement statement;
    struct error error;
    if (!read_request(application, step->arena, request, &statement, &error)) {
        reject(application, step, request, error.message);
        return;
    }
    if (has_long_name(statement.hosts) || has_long_name(statement.racks)) {
        reject(application, step, request,
               arena_format(step->arena, "a host or rack has more than %d characters",
                            MAX_NAME_LENGTH));
        return;
    }
    if (statement.cancel) {
        demand_cancel_requests(demand, request->allocation_request_id);
        return;
    }
    struct bytes signature = signature_of(step, request);
    struct ask any = placed_demand_ask_of_request(request);
    any.relax_locality = !statement.strict;
    any.label = statement.label;
    if (!find_key_id(application, signature, &any)) {
        reject(application, step, request, "too many open requests share this priority and id");
        return;
    }
    struct key *key = demand_find_key(demand, key_id_of(&any));
    /* A new count for an open request leaves it in its gang, or out of one that has ended. */
    bool is_open = key != NULL && key->any->want > 0;
    if (key != NULL) {
        demand_cancel_key(demand, key);
    }
    if (any.containers > 0) {
        key = demand_row_of(demand, &any)->key;
        if (!is_open) {
            gang_set_request_terms(&application->gang, key, statement.gang,
                                   any.containers >= statement.gang.size);
        }
        demand_set_request(key, signature, request->allocation_request_id);
        demand_apply(demand, &any);
        apply_names(demand, any, statement.hosts);
        apply_names(demand, any, statement.racks);
    }
}

struct ask placed_demand_ask_of_request(const struct scheduling_request *request)
{
    return (struct ask){
        .priority = request->priority,
        .allocation_request_id = request->allocation_request_id,
        .execution_type = request->execution_type,
        .enforce_execution_type = request->enforce_execution_type,
        .resource_name = RESOURCE_ANY,
        .capability = &request->capability,
        .containers = request->containers,
        .relax_locality = true,
    };
}

static void withdraw(struct demand *asked, struct key *stated)
{
    struct key *key = demand_find_key(asked, stated->id);
    if (key != NULL) {
        demand_cancel_key(asked, key);
    }
    stated->placed->asked_at = NEVER;
}

void placed_demand_reconcile(struct application *application)
{
    struct demand *demand = &application->placed.demand;
    for (size_t i = 0; i < demand->changed_keys.count; i++) {
        struct key *key = demand->changed_keys.items[i];
        if (row_need(key->any) == 0) {
            withdraw(&application->ledger.demand, key);
        }
        if (key->any->want == 0) {
            key->placed->reach = SCOPE_HOST;
        }
        key->placed->stale = true;
        key->changed = false;
        demand_collect(demand, key->any);
    }
    for (size_t i = 0; i < demand->changed_rows.count; i++) {
        struct row *row = demand->changed_rows.items[i];
        row->changed = false;
        demand_collect(demand, row);
    }
    pointers_free(&demand->changed_keys);
    pointers_free(&demand->changed_rows);
    demand_trim(demand);
}
