#include "proxy/core/steering.h"

#include "common/base/alloc.h"
#include "policies/patterns.h"
#include "policies/picker.h"
#include "proxy/core/hold.h"
#include "proxy/core/limits.h"
#include "proxy/core/rewrite.h"
#include "proxy/core/wishes.h"

enum {
    /* Two rounds of node heartbeats. A pick that is not granted by then is made anew. */
    PICK_PATIENCE_MS = 2000,
    /* How long a new ask waits for every RM's listing, before it makes do with those at hand. */
    LISTING_PATIENCE_MS = 3000,
    /* A listing does not show a queue's limits. An RM that lets pick after pick fail for the first
     * of these times, though the hosts have room, comes last for the second. */
    DOUBT_AFTER_MS = 2 * PICK_PATIENCE_MS,
    DOUBT_FOR_MS = 60000,
};

/* In tenths of a microsecond. A plan that has cost more leaves the other keys' rows as they are,
 * and the next begins with those. */
enum {
    MAX_PLAN_COST = 150000,
    COST_OF_KEY = 15,
    COST_OF_PICK = 40,
    COST_OF_TAG = 15, /* of a pick */
    COST_OF_ROW = 3,
    COST_OF_NEW_ROW = 40,
    BYTES_PER_COST = 8, /* of a request and its constraints */
};

/* One heartbeat's planning. */
struct plan {
    struct application *application;
    const struct turn *turn;
    struct picker *picker;   /* made on first need */
    subcluster_set aged;     /* the listings by which nothing new is placed */
    struct patterns *drains; /* with the picker */
    size_t cost;
    size_t at;        /* the place of the key at hand */
    size_t resume_at; /* for the next plan */
    bool in_vain; /* picks were dropped for an aged listing, so the next plan repeats this one */
};

struct census *steering_census(const struct application *application, struct arena *arena)
{
    struct census *census = census_create(arena, &application->view->hash_key);
    for (const struct grant *grant = application->grants.table; grant; grant = grant->hh.next) {
        if (grant_is_placed(grant)) {
            struct occupant place = origin_place(application->view, grant->origin);
            census_add(census, &place);
        }
    }
    return census;
}

static bool shuns(const void *context, const struct machine *machine)
{
    const struct plan *plan = context;
    const struct application *application = plan->application;
    return patterns_match(plan->drains, machine->host) != NO_PATTERN ||
           blacklist_has(&application->blacklist, machine->host) ||
           blacklist_has(&application->blacklist, machine->rack);
}

static void prepare_picker(struct plan *plan)
{
    const struct application *application = plan->application;
    const struct view *view = application->view;
    struct arena *arena = plan->turn->arena;
    if (plan->picker != NULL) {
        return;
    }
    plan->drains = patterns_create(arena);
    for (size_t i = 0; i < view->host_drains.count; i++) {
        patterns_add(plan->drains, view->host_drains.items[i], 0);
    }
    struct picker_setting *setting = arena_alloc(arena, 1, sizeof(*setting));
    *setting = (struct picker_setting){
        .hash_key = &view->hash_key,
        .inventory = view->inventory,
        .topology = view->topology,
        .tiers = queues_tiers(view->queues),
        .census = steering_census(application, arena),
        .salt = application->ledger.outlook.salt,
        .shuns = shuns,
        .context = plan,
    };
    plan->picker = picker_create(arena, setting);
}

/* For a decision that rests on these listings. False if it has to wait for newer ones. They are
 * renewed either way, since one decision is often followed by the next. */
static bool rely_on(const struct plan *plan, subcluster_set listings)
{
    plan->application->wishes.listings_urgent |= listings;
    return (listings & plan->aged) == 0;
}

/* True if the key names hosts only, and the listings show that none of them runs. */
static bool hosts_are_lost(const struct view *view, const struct key *key)
{
    bool any = false;
    for (const struct row *row = key->rows; row && view->inventory; row = row->hh.next) {
        if (row_need(row) == 0 || !row->relax_locality) {
            continue;
        }
        const struct machine *machine = inventory_find(view->inventory, row->name);
        if (row_is_rack(row) ||
            (machine ? machine->running
                     : !(row->location.owners & inventory_current(view->inventory)))) {
            return false;
        }
        any = true;
    }
    return any;
}

/* A lost host skips the wait for the ladder's first rung. */
static enum scope reach_of(const struct plan *plan, const struct key *key,
                           const struct placement *placement, bool *has_ladder)
{
    const struct turn *turn = plan->turn;
    if (key->any->relax_locality) {
        return SCOPE_ANYWHERE;
    }
    enum scope reach = SCOPE_HOST;
    for (enum scope scope = SCOPE_RACK; scope <= SCOPE_ANYWHERE; scope++) {
        if (placement->widens[scope]) {
            bool due = turn->now - key->course->asked_at >= placement->widen_after_ms[scope];
            bool skips = !due && !*has_ladder && key->course->reach < scope &&
                         hosts_are_lost(turn->view, key) &&
                         rely_on(plan, plan->application->ledger.outlook.up);
            reach = due || skips ? scope : reach;
            *has_ladder = true;
        }
    }
    /* It never climbs down, although its clock starts anew when the daemon does. */
    return *has_ladder && key->course->reach > reach ? key->course->reach : reach;
}

/* Leaves the rules that bind the key and have not given way. */
static void keep_binding_rules(struct statement *statement, const struct key *key, int64_t waited)
{
    struct placement *placement = &statement->placement;
    size_t kept = 0;
    for (size_t i = 0; i < placement->rule_count; i++) {
        const struct rule *rule = &placement->rules[i];
        if (role_covers(&rule->role, key->id.priority, statement->tags) &&
            (rule->required || waited < rule->delay_ms)) {
            placement->rules[kept++] = *rule;
        }
    }
    placement->rule_count = kept;
}

static bool has_failed(const struct plan *plan, const struct key *key, const struct key *asked,
                       int subcluster)
{
    int64_t since = key_share(asked, subcluster)->waiting_since;
    since = since > key->course->picked_at ? since : key->course->picked_at;
    return since != NEVER &&
           plan->application->ledger.outlook.prospects[subcluster].polled_at - since >=
               PICK_PATIENCE_MS;
}

static bool is_missing(const struct prospect *prospect, int64_t now)
{
    return prospect->first_miss_at > prospect->granted_at &&
           now - prospect->last_miss_at < DOUBT_FOR_MS;
}

static bool has_room(const struct machine *machine, const struct resource *size)
{
    return machine->capability.memory_mb - machine->used.memory_mb >= size->memory_mb;
}

/* Notes the failed picks that had room, and returns the sub-clusters where that keeps happening. */
static subcluster_set doubt(const struct plan *plan, const struct picker_question *question)
{
    struct prospect *prospects = plan->application->ledger.outlook.prospects;
    int64_t now = plan->turn->now;
    for (size_t i = 0; i < question->failed.count; i++) {
        const struct machine *machine = question->failed.items[i].machine;
        struct prospect *prospect = &prospects[machine->subcluster];
        if (has_room(machine, question->size)) {
            prospect->first_miss_at = is_missing(prospect, now) ? prospect->first_miss_at : now;
            prospect->last_miss_at = now;
        }
    }
    subcluster_set doubted = 0;
    FOR_EACH_SUBCLUSTER (s, question->blend->over) {
        if (is_missing(&prospects[s], now) &&
            prospects[s].last_miss_at - prospects[s].first_miss_at >= DOUBT_AFTER_MS) {
            doubted |= subcluster_bit(s);
        }
    }
    return doubted;
}

static void recall_picks(const struct plan *plan, const struct key *key, const struct key *asked,
                         struct picker_question *question)
{
    for (const struct row *row = asked->rows; row != NULL; row = row->hh.next) {
        const struct machine *machine = inventory_find(plan->turn->view->inventory, row->name);
        if (machine != NULL && row_need(row) > 0) {
            pick_array *picks = has_failed(plan, key, asked, machine->subcluster)
                                    ? &question->failed
                                    : &question->kept;
            *ARRAY_PUSH(plan->turn->arena, *picks) = (struct pick){machine, row_need(row)};
        }
    }
}

/* True if the picks are more than the earlier ones, or count on room that those did not. Moving
 * from one full host to the next does not. `asked` has the earlier picks, or is NULL. */
static bool breaks_ground(const struct plan *plan, const struct picker_question *question,
                          const struct key *asked, pick_array picks)
{
    const struct demand *demand = &plan->application->ledger.demand;
    int64_t containers = 0;
    for (size_t i = 0; i < picks.count && asked != NULL; i++) {
        const struct machine *machine = picks.items[i].machine;
        const struct row *row = demand_find_row(demand, asked, machine->host);
        if (picks.items[i].containers > (row ? row_need(row) : 0) &&
            has_room(machine, question->size) &&
            !subcluster_in(machine->subcluster, question->doubted)) {
            return true;
        }
        containers += picks.items[i].containers;
    }
    return asked ? containers > row_need(asked->any) : picks.count > 0;
}

/* The earlier picks, as far as the key still needs them. */
static pick_array standing_picks(const struct plan *plan, const struct picker_question *question)
{
    pick_array picks = {0};
    size_t kept = question->kept.count;
    int32_t left = question->containers;
    for (size_t i = 0; i < kept + question->failed.count && left > 0; i++) {
        struct pick pick = i < kept ? question->kept.items[i] : question->failed.items[i - kept];
        pick.containers = pick.containers < left ? pick.containers : left;
        left -= pick.containers;
        *ARRAY_PUSH(plan->turn->arena, picks) = pick;
    }
    return picks;
}

static struct picker_answer consult(struct plan *plan, struct key *key, const struct key *asked,
                                    struct picker_question *question)
{
    if (asked != NULL) {
        recall_picks(plan, key, asked, question);
    }
    question->doubted = doubt(plan, question);
    for (size_t i = 0; i < question->failed.count; i++) {
        const struct machine *machine = question->failed.items[i].machine;
        if (has_room(machine, question->size)) {
            plan->application->wishes.listings_urgent |=
                subcluster_bit(machine->subcluster) & ~question->doubted;
        }
    }
    struct picker_answer answer = picker_pick(plan->picker, question);
    if (breaks_ground(plan, question, asked, answer.picks) &&
        !rely_on(plan, question->blend->over)) {
        plan->in_vain = true;
        return (struct picker_answer){.picks = standing_picks(plan, question),
                                      .obstacle = "The RMs are being asked for their nodes again."};
    }
    if (answer.put_off && !question->must_wait && plan->resume_at == 0) {
        plan->resume_at = plan->at;
    }
    if (!answer.put_off && (question->failed.count > 0 || question->kept.count == 0)) {
        key->course->picked_at = plan->turn->now;
    }
    return answer;
}

static struct picker_answer pick(struct plan *plan, struct key *key,
                                 const struct statement *statement)
{
    const struct turn *turn = plan->turn;
    struct ledger *ledger = &plan->application->ledger;
    const struct key *asked = demand_find_key(&ledger->demand, key->id);
    subcluster_set over = outlook_eligible(&ledger->outlook, key) & ~(asked ? asked->refused : 0);
    if (over == 0) {
        return (struct picker_answer){.obstacle = "No sub-cluster can take this ask now."};
    }
    plan->application->wishes.listings_wanted |= over;
    bool has_picks = asked && row_need(asked->any) > 0 && !asked->any->relax_locality;
    if (turn->view->inventory == NULL ||
        (!has_picks && (over & ~inventory_current(turn->view->inventory)) &&
         turn->now - key->course->asked_at < LISTING_PATIENCE_MS)) {
        return (struct picker_answer){.obstacle = "The RMs have not listed their nodes yet."};
    }
    prepare_picker(plan);
    /* Each pick may take two rows, and those cannot be refused. */
    int32_t most =
        !ledger->outlook.lacks_memory ? PICKS_AT_ONCE : (has_picks ? row_need(asked->any) : 1);
    struct picker_question question = {
        .containers = row_need(key->any) < most ? row_need(key->any) : most,
        .priority = key->id.priority,
        .tags = statement->tags,
        .size = key->any->shape->size,
        .label = outlook_label(&ledger->outlook, key),
        .placement = &statement->placement,
        .blend = outlook_blend(&ledger->outlook, over),
        .reach = key->course->reach,
        /* These had their turn last time. Without this they could use up every plan. */
        .must_wait = plan->at < plan->application->wishes.resume_at,
    };
    for (const struct row *row = key->rows; row && question.wishes.count < STEERED_ROWS_AT_ONCE;
         row = row->hh.next) {
        if (row_need(row) > 0 && !hold_bars_host(row)) {
            *ARRAY_PUSH(turn->arena, question.wishes) = demand_ask_of(row, row_need(row));
        }
    }
    plan->cost += COST_OF_ROW * question.wishes.count + (size_t)subcluster_count(over) / 2;
    return consult(plan, key, has_picks ? asked : NULL, &question);
}

/* True for a key that no host can be picked for because of its size or its label. The RMs get it as
 * the AM stated it, so that the AM hears their refusal. */
static bool is_for_rms_to_judge(const struct plan *plan, const struct key *key)
{
    const struct ledger *ledger = &plan->application->ledger;
    const struct outlook *outlook = &ledger->outlook;
    const struct inventory *inventory = plan->turn->view->inventory;
    const struct key *asked =
        ledger->demand.impossible_keys ? demand_find_key(&ledger->demand, key->id) : NULL;
    const char *label = outlook_label(outlook, key);
    if (*label != '\0' && inventory_with_label(inventory, label) == 0) {
        plan->application->wishes.listings_wanted |= outlook->up;
        if ((outlook->up & ~inventory_current(inventory)) == 0 ||
            plan->turn->now - key->course->asked_at >= LISTING_PATIENCE_MS) {
            return true;
        }
    }
    return (asked != NULL && asked->impossible) ||
           (outlook->allowed != 0 &&
            !outlook_worth_asking(outlook, outlook->allowed, key->any->shape->size));
}

static void plan_key(struct plan *plan, struct key *key)
{
    const struct turn *turn = plan->turn;
    struct demand *asked = &plan->application->ledger.demand;
    struct course *course = key->course;
    struct scheduling_request request;
    struct statement statement;
    struct error error;
    if (course->asked_at == NEVER) {
        course->asked_at = turn->now;
        plan->application->wishes.listings_urgent |= plan->application->ledger.outlook.up;
    }
    bool valid =
        wishes_statement(plan->application, key, turn->arena, &request, &statement, &error);
    plan->cost += COST_OF_KEY + (course->request.size + statement.registered_size) / BYTES_PER_COST;
    if (!valid) {
        alloc_set_string(&course->obstacle, error.message);
        rewrite_as_picks(asked, key, (pick_array){0}, turn->arena);
        course->picking = true;
        return;
    }
    const struct placement *placement = &statement.placement;
    bool has_ladder = false;
    enum scope reach = reach_of(plan, key, placement, &has_ladder);
    keep_binding_rules(&statement, key, turn->now - course->asked_at);
    bool picking = placement->rule_count > 0 || placement->packing != PACKING_NONE ||
                   placement->tier_count > 0 ||
                   (reach != SCOPE_ANYWHERE && (reach != SCOPE_HOST || key_is_request(key)));
    picking = picking && !is_for_rms_to_judge(plan, key);
    if (reach != course->reach) {
        changes_touch(asked->changes, &key->any->stored);
    }
    course->stale |= picking != course->picking || reach != course->reach;
    course->picking = picking;
    course->reach = reach;
    if (has_ladder && reach != SCOPE_ANYWHERE) {
        plan->application->wishes.listings_wanted |= plan->application->ledger.outlook.up;
    }
    if (picking) {
        struct picker_answer answer = pick(plan, key, &statement);
        alloc_set_string(&course->obstacle, answer.obstacle);
        rewrite_as_picks(asked, key, answer.picks, turn->arena);
        plan->cost += answer.picks.count * (COST_OF_PICK + COST_OF_TAG * statement.tags.count);
    } else if (course->stale) {
        alloc_set_string(&course->obstacle, NULL);
        rewrite_as_wished(asked, key, turn->arena);
        plan->cost += COST_OF_NEW_ROW * (2 + size_min(HASH_COUNT(key->rows), STEERED_ROWS_AT_ONCE));
    }
}

void steering_plan(struct application *application, const struct turn *turn)
{
    struct wishes *wishes = &application->wishes;
    /* A listing that was sent for since the last heartbeat will do, or a slow AM would never see
     * one that is new enough. */
    struct plan plan = {.application = application,
                        .turn = turn,
                        .aged = inventory_aged(turn->view->inventory, wishes->urgent_since)};
    wishes->urgent_since = 0;
    wishes_settle(application);
    wishes->listings_wanted = 0;
    struct key *key = wishes->demand.bookmark ?: wishes->demand.keys;
    for (; key != NULL && plan.cost < MAX_PLAN_COST; key = key->hh.next, plan.at++, plan.cost++) {
        if (row_need(key->any) > 0) {
            plan_key(&plan, key);
        }
        key->course->stale = false;
        if (key_is_request(key) && key->any->want == 0) {
            /* Its hosts and racks were alternatives, and no AM will take them back. */
            demand_cancel_key(&wishes->demand, key);
        }
    }
    wishes->resume_at = plan.in_vain ? wishes->resume_at : plan.resume_at;
    if (!plan.in_vain && wishes->resume_at == 0) {
        wishes->demand.bookmark = key;
    }
}

void steering_note_wants(struct application *application, const struct turn *turn)
{
    struct wishes *wishes = &application->wishes;
    struct update *update = turn->update;
    if (application->attempt.phase == PHASE_RUNNING) {
        update->inventory_wanted = wishes->listings_wanted;
        update->inventory_urgent = wishes->listings_wanted & wishes->listings_urgent;
    }
    if (update->inventory_urgent != 0 && wishes->urgent_since == 0) {
        wishes->urgent_since = inventory_edition(turn->view->inventory);
    }
    wishes->listings_urgent = 0;
}
