#include "proxy/core/placement/placement_planner.h"

#include <sys/param.h>

#include "common/base/alloc.h"
#include "proxy/core/placement/gang_planner.h"
#include "proxy/core/placement/picker_setup.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placed_rows.h"
#include "proxy/core/step/limits.h"

enum {
    /* Two rounds of node heartbeats. A pick that is not granted by then is made anew. */
    PICK_PATIENCE_MS = 2000,
    /* A listing does not show a queue's limits. An RM that lets pick after pick fail for the first
     * of these times, though the hosts have room, comes last for the second. */
    AVOID_AFTER_MS = 2 * PICK_PATIENCE_MS,
    AVOID_FOR_MS = 60000,
    /* A listing comes without an event, so a gang that waits for room has to look. */
    WATCH_LISTINGS_MS = 1000,
    LOOK_AGAIN_MS = 50,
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
    const struct step *step;
    struct picker *picker; /* made on first need */
    subcluster_set aged;   /* the listings by which nothing new is placed */
    size_t cost;
    size_t at;        /* the place of the key at hand */
    size_t resume_at; /* for the next plan */
    bool in_vain; /* picks were dropped for an aged listing, so the next plan repeats this one */
};

static void prepare_picker(struct plan *plan)
{
    if (plan->picker == NULL) {
        struct picker_setting setting = picker_setup_setting(plan->application, plan->step->arena);
        plan->picker = picker_create(plan->step->arena, &setting);
    }
}

/* For a decision that rests on these listings. False if it has to wait for newer ones. They are
 * renewed either way, since one decision is often followed by the next. */
static bool rely_on(const struct plan *plan, subcluster_set listings)
{
    plan->application->planner.listings_urgent |= listings;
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
    const struct step *step = plan->step;
    if (key->any->relax_locality) {
        return SCOPE_ANYWHERE;
    }
    enum scope reach = SCOPE_HOST;
    for (enum scope scope = SCOPE_RACK; scope <= SCOPE_ANYWHERE; scope++) {
        if (placement->widens[scope]) {
            bool due = step->now - key->placed->asked_at >= placement->widen_after_ms[scope];
            bool skips = !due && !*has_ladder && key->placed->reach < scope &&
                         hosts_are_lost(step->view, key) &&
                         rely_on(plan, plan->application->ledger.targets.up);
            reach = due || skips ? scope : reach;
            *has_ladder = true;
        }
    }
    /* It never climbs down, although its clock starts anew when the daemon does. */
    return *has_ladder && key->placed->reach > reach ? key->placed->reach : reach;
}

static bool has_room(const struct machine *machine, const struct resource *size)
{
    return machine->capability.memory_mb - machine->used.memory_mb >= size->memory_mb;
}

/* What a gang holds is idle meanwhile, so it waits only half as long for a host that is full. */
static bool has_failed(const struct plan *plan, const struct key *key, const struct key *asked,
                       const struct machine *machine)
{
    int subcluster = machine->subcluster;
    bool hurries = key->placed->gang.is_current && !has_room(machine, key->any->spec->size);
    int64_t patience = hurries ? PICK_PATIENCE_MS / 2 : PICK_PATIENCE_MS;
    int64_t since = key_share(asked, subcluster)->waiting_since;
    since = since > key->placed->picked_at ? since : key->placed->picked_at;
    return since != NEVER &&
           plan->application->ledger.targets.rms[subcluster].polled_at - since >= patience;
}

static bool is_missing(const struct target_rm *rm, int64_t now)
{
    return rm->first_miss_at > rm->granted_at && now - rm->last_miss_at < AVOID_FOR_MS;
}

/* Notes the failed picks that had room, and returns the sub-clusters where that keeps happening. */
static subcluster_set note_failed_picks(const struct plan *plan,
                                        const struct picker_question *question)
{
    struct target_rm *rms = plan->application->ledger.targets.rms;
    int64_t now = plan->step->now;
    for (size_t i = 0; i < question->failed.count; i++) {
        const struct machine *machine = question->failed.items[i].machine;
        struct target_rm *rm = &rms[machine->subcluster];
        if (has_room(machine, question->size)) {
            rm->first_miss_at = is_missing(rm, now) ? rm->first_miss_at : now;
            rm->last_miss_at = now;
        }
    }
    subcluster_set avoided = 0;
    FOR_EACH_SUBCLUSTER (s, question->blend->over) {
        if (is_missing(&rms[s], now) &&
            rms[s].last_miss_at - rms[s].first_miss_at >= AVOID_AFTER_MS) {
            avoided |= subcluster_bit(s);
        }
    }
    return avoided;
}

static void recall_picks(const struct plan *plan, const struct key *key, const struct key *asked,
                         struct picker_question *question)
{
    for (const struct row *row = asked->rows; row != NULL; row = row->hh.next) {
        const struct machine *machine = inventory_find(plan->step->view->inventory, row->name);
        if (machine != NULL && row_need(row) > 0) {
            pick_array *picks =
                has_failed(plan, key, asked, machine) ? &question->failed : &question->kept;
            *ARRAY_PUSH(plan->step->arena, *picks) = (struct pick){machine, row_need(row)};
        }
    }
}

/* True if the picks are more than the earlier ones, or count on room that those did not. Moving
 * from one full host to the next does not. `asked` has the earlier picks, or is NULL. */
static bool needs_new_room(const struct plan *plan, const struct picker_question *question,
                           const struct key *asked, pick_array picks)
{
    const struct demand *demand = &plan->application->ledger.demand;
    int64_t containers = 0;
    for (size_t i = 0; i < picks.count && asked != NULL; i++) {
        const struct machine *machine = picks.items[i].machine;
        const struct row *row = demand_find_row(demand, asked, machine->host);
        if (picks.items[i].containers > (row ? row_need(row) : 0) &&
            has_room(machine, question->size) &&
            !subcluster_in(machine->subcluster, question->avoided)) {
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
        *ARRAY_PUSH(plan->step->arena, picks) = pick;
    }
    return picks;
}

static struct picker_answer consult(struct plan *plan, struct key *key, const struct key *asked,
                                    struct picker_question *question)
{
    if (asked != NULL) {
        recall_picks(plan, key, asked, question);
    }
    question->avoided = note_failed_picks(plan, question);
    for (size_t i = 0; i < question->failed.count; i++) {
        const struct machine *machine = question->failed.items[i].machine;
        if (has_room(machine, question->size)) {
            plan->application->planner.listings_urgent |=
                subcluster_bit(machine->subcluster) & ~question->avoided;
        }
    }
    struct picker_answer answer = picker_pick(plan->picker, question);
    if (needs_new_room(plan, question, asked, answer.picks) &&
        !rely_on(plan, question->blend->over)) {
        plan->in_vain = true;
        return (struct picker_answer){.picks = standing_picks(plan, question),
                                      .obstacle = "The RMs are being asked for their nodes again."};
    }
    if (answer.put_off && !question->must_wait && plan->resume_at == 0) {
        plan->resume_at = plan->at;
    }
    if (!answer.put_off && (question->failed.count > 0 || question->kept.count == 0)) {
        key->placed->picked_at = plan->step->now;
    }
    return answer;
}

static struct picker_answer pick(struct plan *plan, struct key *key,
                                 const struct statement *statement)
{
    const struct step *step = plan->step;
    struct ledger *ledger = &plan->application->ledger;
    const struct key *asked = demand_find_key(&ledger->demand, key->id);
    struct gang_allowance allowance = gang_planner_allowance(plan->application, key);
    if (allowance.containers == 0) {
        return (struct picker_answer){.obstacle = allowance.obstacle};
    }
    subcluster_set over = picker_setup_subclusters(plan->application, key) & allowance.subclusters;
    if (over == 0) {
        return (struct picker_answer){.obstacle = "No sub-cluster can take this ask now."};
    }
    plan->application->planner.listings_wanted |= over;
    bool has_picks = asked && row_need(asked->any) > 0 && !asked->any->relax_locality;
    if (step->view->inventory == NULL ||
        (!has_picks && (over & ~inventory_current(step->view->inventory)) &&
         step->now - key->placed->asked_at < LISTING_PATIENCE_MS)) {
        return (struct picker_answer){.obstacle = "The RMs have not listed their nodes yet."};
    }
    const char *obstacle = ask_targets_label_obstacle(&ledger->targets);
    if (obstacle != NULL) {
        return (struct picker_answer){.obstacle = obstacle};
    }
    prepare_picker(plan);
    /* Each pick may take two rows, and those cannot be refused. */
    int32_t most = !ledger->targets.context.lacks_memory ? PICKS_AT_ONCE
                                                         : (has_picks ? row_need(asked->any) : 1);
    struct picker_question question =
        picker_setup_question(plan->application, key, statement, over, step->arena);
    question.containers = MIN(allowance.containers, most);
    /* These had their turn last time. Without this they could use up every plan. */
    question.must_wait = plan->at < plan->application->planner.resume_at;
    plan->cost += COST_OF_ROW * question.requests.count + (size_t)subcluster_count(over) / 2;
    return consult(plan, key, has_picks ? asked : NULL, &question);
}

/* True for a key that no host can be picked for because of its size or its label. The RMs get it as
 * the AM stated it, so that the AM hears their refusal. */
static bool is_for_rms_to_judge(const struct plan *plan, const struct key *key)
{
    const struct ledger *ledger = &plan->application->ledger;
    const struct ask_targets *targets = &ledger->targets;
    const struct inventory *inventory = plan->step->view->inventory;
    const struct key *asked =
        ledger->demand.impossible_keys ? demand_find_key(&ledger->demand, key->id) : NULL;
    const char *label = ask_targets_label(targets, key);
    if (*label != '\0' && inventory_with_label(inventory, label) == 0) {
        plan->application->planner.listings_wanted |= targets->up;
        if ((targets->up & ~inventory_current(inventory)) == 0 ||
            plan->step->now - key->placed->asked_at >= LISTING_PATIENCE_MS) {
            return true;
        }
    }
    return (asked != NULL && asked->impossible) ||
           (targets->allowed != 0 &&
            !ask_targets_worth_asking(targets, targets->allowed, key->any->spec->size));
}

static void plan_key(struct plan *plan, struct key *key)
{
    const struct step *step = plan->step;
    struct ledger *ledger = &plan->application->ledger;
    struct placement_state *placed = key->placed;
    struct scheduling_request request;
    struct statement statement;
    struct error error;
    if (placed->asked_at == NEVER) {
        placed->asked_at = step->now;
        plan->application->planner.listings_urgent |= plan->application->ledger.targets.up;
    }
    bool valid =
        placed_demand_statement(plan->application, key, step->arena, &request, &statement, &error);
    plan->cost += COST_OF_KEY + (placed->request.size + statement.registered_size) / BYTES_PER_COST;
    if (!valid) {
        alloc_set_string(&placed->obstacle, error.message);
        placed_rows_set_to_picks(ledger, key, (pick_array){0}, step->arena);
        placed->picking = true;
        return;
    }
    const struct placement *placement = &statement.placement;
    bool has_ladder = false;
    enum scope reach = reach_of(plan, key, placement, &has_ladder);
    picker_setup_keep_rules(&statement, key, step->now - placed->asked_at);
    bool picking = placement->rule_count > 0 || placement->packing != PACKING_NONE ||
                   placement->tier_count > 0 ||
                   gang_terms_of(&plan->application->gang, key) != NULL ||
                   (reach != SCOPE_ANYWHERE && (reach != SCOPE_HOST || key_is_request(key)));
    picking = picking && !is_for_rms_to_judge(plan, key);
    if (reach != placed->reach) {
        dirty_records_mark(ledger->demand.dirty, &key->any->stored);
    }
    placed->stale |= picking != placed->picking || reach != placed->reach;
    placed->picking = picking;
    placed->reach = reach;
    if (has_ladder && reach != SCOPE_ANYWHERE) {
        plan->application->planner.listings_wanted |= plan->application->ledger.targets.up;
    }
    if (picking) {
        struct picker_answer answer = pick(plan, key, &statement);
        alloc_set_string(&placed->obstacle, answer.obstacle);
        placed_rows_set_to_picks(ledger, key, answer.picks, step->arena);
        plan->cost += answer.picks.count * (COST_OF_PICK + COST_OF_TAG * statement.tags.count);
    } else if (placed->stale) {
        alloc_set_string(&placed->obstacle, NULL);
        placed_rows_set_as_stated(ledger, key, step->arena);
        plan->cost += COST_OF_NEW_ROW * (2 + size_min(HASH_COUNT(key->rows), PLACED_ROWS_AT_ONCE));
    }
}

static void run(struct application *application, const struct step *step)
{
    struct placement_planner *planner = &application->planner;
    struct placed_demand *placed = &application->placed;
    /* A listing that was sent for since the last heartbeat will do, or a slow AM would never see
     * one that is new enough. */
    struct plan plan = {.application = application,
                        .step = step,
                        .aged = inventory_aged(step->view->inventory, planner->urgent_since)};
    planner->edition = inventory_edition(step->view->inventory);
    placed_demand_reconcile(application);
    struct gang_listings for_gang = gang_planner_review(application, step, plan.aged);
    planner->listings_wanted = for_gang.wanted;
    if (planner->is_due) {
        planner->urgent_since = 0;
        planner->listings_urgent |= for_gang.urgent;
        planner->watches_until = for_gang.urgent != 0 ? step->now + WATCH_LISTINGS_MS : 0;
    }
    struct key *key = placed->demand.next_key ?: placed->demand.keys;
    for (; key != NULL && plan.cost < MAX_PLAN_COST; key = key->hh.next, plan.at++, plan.cost++) {
        if (row_need(key->any) > 0) {
            plan_key(&plan, key);
        }
        key->placed->stale = false;
        if (key_is_request(key) && key->any->want == 0) {
            /* Its hosts and racks were alternatives, and no AM will take them back. */
            demand_cancel_key(&placed->demand, key);
        }
    }
    planner->resume_at = plan.in_vain ? planner->resume_at : plan.resume_at;
    if (!plan.in_vain && planner->resume_at == 0) {
        placed->demand.next_key = key;
    }
}

void placement_planner_note_heartbeat(struct application *application)
{
    application->planner.is_due = true;
}

/* By the next heartbeat a listing is a second old, and the gangs of other nodes would all start on
 * the same free room. So a gang starts as soon as a listing shows its room, and the others'
 * listings show that room as taken. The RMs get at most one such call between two heartbeats. */
static bool has_news_for_gang(const struct application *application, const struct step *step)
{
    const struct placement_planner *planner = &application->planner;
    if (application->gang.current.phase != GANG_WAITING || step->now >= planner->watches_until ||
        !application->schedule.may_send_moves) {
        return false;
    }
    step_wake_at(step, step->now + LOOK_AGAIN_MS);
    return inventory_edition(step->view->inventory) != planner->edition;
}

bool placement_planner_run(struct application *application, const struct step *step)
{
    struct placement_planner *planner = &application->planner;
    if (waiting_call_is_half_applied(&application->waiting) ||
        !(planner->is_due || has_news_for_gang(application, step))) {
        return false;
    }
    if (application->placed.demand.need > 0 && !step_take_bulk(step)) {
        planner->is_late = planner->is_due;
        return false;
    }
    run(application, step);
    bool was_late =
        planner->is_due ? planner->is_late : application->gang.current.phase != GANG_WAITING;
    planner->is_due = planner->is_late = false;
    return was_late;
}

void placement_planner_renew_listing(struct application *application, int subcluster)
{
    application->planner.listings_urgent |= subcluster_bit(subcluster);
}

void placement_planner_stop(struct application *application)
{
    application->planner.listings_wanted = 0;
    application->planner.watches_until = 0;
}

void placement_planner_note_wants(struct application *application, const struct step *step)
{
    struct placement_planner *planner = &application->planner;
    struct update *update = step->update;
    if (application->attempt.phase == PHASE_RUNNING) {
        update->inventory_wanted = planner->listings_wanted;
        update->inventory_urgent = planner->listings_wanted & planner->listings_urgent;
    }
    if (update->inventory_urgent != 0 && planner->urgent_since == 0) {
        planner->urgent_since = inventory_edition(step->view->inventory);
    }
    planner->listings_urgent = 0;
}
