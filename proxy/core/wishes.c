#include "proxy/core/wishes.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "policies/queues.h"
#include "policies/tags.h"
#include "proxy/core/chores.h"
#include "proxy/core/limits.h"

enum { REJECTIONS_KEPT = 8, MAX_NAMESAKES = 1024, PRIVATE_ID_SHIFT = 44 };

void wishes_free(struct wishes *wishes)
{
    demand_free(&wishes->demand);
    for (size_t i = 0; i < wishes->rejections.count; i++) {
        free(wishes->rejections.items[i]);
    }
    pointers_free(&wishes->rejections);
    free(wishes->placement);
    free(wishes->fault);
    arena_free(&wishes->registered_arena);
}

/* Taking over a key is as much work as this many rows. */
enum { ROWS_IN_A_KEY = 3 };

static bool is_plain(const struct application *application, const struct key *key)
{
    return (key->any->want > 0 || key->located > 0) &&
           demand_find_key(&application->wishes.demand, key->id) == NULL;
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

bool wishes_may_take_over(const struct application *application)
{
    const struct demand *asked = &application->ledger.demand;
    return application->wishes.postponed &&
           asked->row_count + (ROWS_IN_A_KEY - 1) * (size_t)HASH_COUNT(asked->keys) <=
               MAX_ROWS_TAKEN_OVER;
}

bool wishes_follow_policy(struct application *application, const struct turn *turn)
{
    struct wishes *wishes = &application->wishes;
    struct placement placement = {0};
    struct report report = {0};
    struct error error;
    if (application->policy->placement != NULL) {
        placement = *application->policy->placement;
    }
    codec_decode_report(turn->arena, application->attempt.report, &report);
    bool valid =
        statements_read_tags(report.tags, queues_tiers(turn->view->queues), &placement, &error);
    alloc_set_string(&wishes->fault, valid ? NULL : error.message);

    bool was_steered = wishes->placement != NULL;
    free(wishes->placement);
    wishes->placement = NULL;
    bool steers = !valid || !placement_is_empty(&placement);
    wishes->postponed = steers && !was_steered && has_too_many_plain_rows(application);
    if (steers && !wishes->postponed) {
        wishes->placement = alloc_zeroed(1, sizeof(placement));
        *wishes->placement = placement;
    }
    chores_start(&wishes->demand, &application->ledger.outlook, CHORE_REVIEW);
    return wishes->placement != NULL && !was_steered;
}

void wishes_take_over(struct application *application)
{
    struct demand *wished = &application->wishes.demand;
    for (struct key *key = keys_in_use(application); key != NULL; key = key->hh.next) {
        if (!is_plain(application, key)) {
            continue;
        }
        FOR_EACH_ROW (row, key) {
            struct ask ask = demand_ask_of(row, row->want);
            demand_apply(wished, &ask);
        }
    }
}

struct demand *wishes_demand_for(struct application *application, const struct ask *ask)
{
    struct wishes *wishes = &application->wishes;
    bool steered = wishes->placement != NULL ||
                   (wishes->demand.keys && demand_find_key(&wishes->demand, key_id_of(ask)));
    return steered ? &wishes->demand : &application->ledger.demand;
}

static const struct registered_constraints *registered_constraints(struct application *application)
{
    struct wishes *wishes = &application->wishes;
    if (wishes->registered_by != application->attempt.number) {
        struct arena scratch = {0};
        struct register_request request = {0};
        codec_decode_register_request(&scratch, application->attempt.register_request, &request);
        arena_free(&wishes->registered_arena);
        wishes->registered =
            constraints_register(&wishes->registered_arena, request.placement_constraints);
        arena_free(&scratch);
        /* Until then the call at hand may be an earlier attempt's. */
        bool is_final = application->attempt.phase >= PHASE_RUNNING;
        wishes->registered_by = is_final ? application->attempt.number : 0;
    }
    return &wishes->registered;
}

static bool read_request(struct application *application, struct arena *arena,
                         const struct scheduling_request *request, struct statement *statement,
                         struct error *error)
{
    const struct wishes *wishes = &application->wishes;
    *statement = (struct statement){0};
    if (wishes->placement != NULL) {
        statement->placement = *wishes->placement;
    }
    if (wishes->fault != NULL) {
        return error_set(error, "%s", wishes->fault);
    }
    if (request == NULL) {
        return true;
    }
    return statements_read_request(arena, request, registered_constraints(application),
                                   application->id, queues_tiers(application->view->queues),
                                   statement, error);
}

bool wishes_statement(struct application *application, const struct key *key, struct arena *arena,
                      struct scheduling_request *request, struct statement *statement,
                      struct error *error)
{
    *request = (struct scheduling_request){.allocation_request_id = key->id.allocation_request_id};
    bool is_request = key_is_request(key) &&
                      codec_decode_scheduling_request(arena, key->course->request, request);
    return read_request(application, arena, is_request ? request : NULL, statement, error);
}

void wishes_note_refusal(struct application *application, const struct turn *turn, const char *text)
{
    struct pointers *rejections = &application->wishes.rejections;
    turn->update->tally.refused++;
    if (rejections->count > 0 && strcmp(rejections->items[rejections->count - 1], text) == 0) {
        return;
    }
    if (rejections->count == REJECTIONS_KEPT) {
        free(rejections->items[0]);
        pointers_remove(rejections, 0);
    }
    pointers_push(rejections, alloc_string(text));
}

static void reject(struct application *application, const struct turn *turn,
                   const struct scheduling_request *request, const char *reason)
{
    const char *text =
        arena_format(turn->arena, "Request %lld at priority %d: %s",
                     (long long)request->allocation_request_id, request->priority, reason);
    turn_notice(turn, LOG_LEVEL_WARNING, "request_rejected", "%s", text);
    wishes_note_refusal(application, turn, text);
    /* A request that asks for nothing is taken without a look at the budget, and nobody waits for
     * its answer. */
    if (application->mailbox.bytes > MAIL_PER_ANSWER &&
        (request->containers <= 0 || tags_cancel(request->tags))) {
        return;
    }
    struct allocate_response news = {0};
    *ARRAY_PUSH(turn->arena, news.rejected_scheduling_requests) =
        codec_encode_rejection(turn->arena, request, reason);
    mailbox_post(&application->mailbox, turn->arena, &news);
}

void wishes_reject_key(struct application *application, const struct turn *turn, struct key *key,
                       const char *reason)
{
    struct scheduling_request request;
    if (row_need(key->any) > 0 &&
        codec_decode_scheduling_request(turn->arena, key->course->request, &request)) {
        request.containers = row_need(key->any);
        reject(application, turn, &request, reason);
    }
    demand_cancel_key(&application->wishes.demand, key);
}

/* Requests may share a priority and an id, and yet differ. Each then gets an id of our own at the
 * RMs. Sets the ask's id to the request's key, or to a free one. False if there is none. */
static bool find_key_id(const struct application *application, struct bytes signature,
                        struct ask *ask)
{
    struct key_id id = key_id_of(ask);
    bool has_idle = false;
    for (int i = 0; i < MAX_NAMESAKES; i++) {
        const struct key *key = demand_find_key(&application->wishes.demand, id);
        const struct key *plain = key ? NULL : demand_find_key(&application->ledger.demand, id);
        bool is_same = key != NULL && bytes_equal(key->course->request, signature);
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
static struct bytes signature_of(const struct turn *turn, const struct scheduling_request *request)
{
    struct scheduling_request uncounted = *request;
    uncounted.containers = 0;
    return codec_encode_scheduling_request(turn->arena, &uncounted);
}

bool wishes_would_grow(const struct application *application, const struct turn *turn,
                       const struct scheduling_request *request)
{
    if (request->containers <= 0 || tags_cancel(request->tags)) {
        return false;
    }
    struct ask any = wishes_ask_of_request(request);
    const struct key *key = demand_find_key(&application->wishes.demand, key_id_of(&any));
    return key == NULL || key->any->want < request->containers ||
           !bytes_equal(key->course->request, signature_of(turn, request));
}

void wishes_take_request(struct application *application, const struct turn *turn,
                         const struct scheduling_request *request)
{
    struct demand *demand = &application->wishes.demand;
    struct statement statement;
    struct error error;
    if (!read_request(application, turn->arena, request, &statement, &error)) {
        reject(application, turn, request, error.message);
        return;
    }
    if (has_long_name(statement.hosts) || has_long_name(statement.racks)) {
        reject(application, turn, request,
               arena_format(turn->arena, "a host or rack has more than %d characters",
                            MAX_NAME_LENGTH));
        return;
    }
    if (statement.cancel) {
        demand_cancel_requests(demand, request->allocation_request_id);
        return;
    }
    struct bytes signature = signature_of(turn, request);
    struct ask any = wishes_ask_of_request(request);
    any.relax_locality = !statement.strict;
    any.label = statement.label;
    if (!find_key_id(application, signature, &any)) {
        reject(application, turn, request, "too many open requests share this priority and id");
        return;
    }
    struct key *key = demand_find_key(demand, key_id_of(&any));
    if (key != NULL) {
        demand_cancel_key(demand, key);
    }
    if (any.containers > 0) {
        key = demand_row_of(demand, &any)->key;
        demand_set_request(key, signature, request->allocation_request_id);
        demand_apply(demand, &any);
        apply_names(demand, any, statement.hosts);
        apply_names(demand, any, statement.racks);
    }
}

struct ask wishes_ask_of_request(const struct scheduling_request *request)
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

static void withdraw(struct demand *asked, struct key *wished)
{
    struct key *key = demand_find_key(asked, wished->id);
    if (key != NULL) {
        demand_cancel_key(asked, key);
    }
    wished->course->asked_at = NEVER;
}

void wishes_settle(struct application *application)
{
    struct demand *demand = &application->wishes.demand;
    for (size_t i = 0; i < demand->unsettled_keys.count; i++) {
        struct key *key = demand->unsettled_keys.items[i];
        if (row_need(key->any) == 0) {
            withdraw(&application->ledger.demand, key);
        }
        if (key->any->want == 0) {
            key->course->reach = SCOPE_HOST;
        }
        key->course->stale = true;
        key->unsettled = false;
        demand_collect(demand, key->any);
    }
    for (size_t i = 0; i < demand->changed_rows.count; i++) {
        struct row *row = demand->changed_rows.items[i];
        row->changed = false;
        demand_collect(demand, row);
    }
    pointers_free(&demand->unsettled_keys);
    pointers_free(&demand->changed_rows);
    demand_trim(demand);
}
