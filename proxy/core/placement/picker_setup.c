#include "proxy/core/placement/picker_setup.h"

#include "policies/constraints/patterns.h"
#include "proxy/core/ledger/grant_reservation.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/step/limits.h"

struct exclusions {
    struct patterns *drains;
    const struct blacklist *blacklist;
};

static bool excludes(const void *context, const struct machine *machine)
{
    const struct exclusions *exclusions = context;
    return patterns_match(exclusions->drains, machine->host) != NO_PATTERN ||
           blacklist_has(exclusions->blacklist, machine->host) ||
           blacklist_has(exclusions->blacklist, machine->rack);
}

struct picker_setting picker_setup_setting(const struct application *application,
                                           struct arena *arena)
{
    const struct view *view = application->view;
    struct exclusions *exclusions = arena_alloc(arena, 1, sizeof(*exclusions));
    *exclusions = (struct exclusions){patterns_create(arena), &application->blacklist};
    for (size_t i = 0; i < view->host_drains.count; i++) {
        patterns_add(exclusions->drains, view->host_drains.items[i], 0);
    }
    return (struct picker_setting){
        .hash_key = &view->hash_key,
        .inventory = view->inventory,
        .topology = view->topology,
        .tiers = queues_tiers(view->queues),
        .container_counts = grant_matching_count_containers(application, arena),
        .salt = application->ledger.targets.salt,
        .with_cores = application->ledger.targets.with_cores,
        .excludes = excludes,
        .context = exclusions,
    };
}

subcluster_set picker_setup_subclusters(const struct application *application,
                                        const struct key *key)
{
    const struct ledger *ledger = &application->ledger;
    const struct key *asked = demand_find_key(&ledger->demand, key->id);
    return ask_targets_eligible(&ledger->targets, key) & ~(asked ? asked->refused : 0);
}

void picker_setup_keep_rules(struct statement *statement, const struct key *key, int64_t waited)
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

struct picker_question picker_setup_question(struct application *application, const struct key *key,
                                             const struct statement *statement, subcluster_set over,
                                             struct arena *arena)
{
    struct ask_targets *targets = &application->ledger.targets;
    struct resource *size = arena_alloc(arena, 1, sizeof(*size));
    *size = *key->any->spec->size;
    size->memory_mb = grant_matching_rounded_mb(application, key);
    struct picker_question question = {
        .priority = key->id.priority,
        .tags = statement->tags,
        .size = size,
        .label = ask_targets_label(targets, key),
        .placement = &statement->placement,
        .blend = ask_targets_blend(targets, over),
        .reach = key->any->relax_locality ? SCOPE_ANYWHERE : key->placed->reach,
    };
    for (const struct row *row = key->rows; row && question.requests.count < PLACED_ROWS_AT_ONCE;
         row = row->hh.next) {
        if (row_need(row) > 0 && !grant_reservation_excludes_host(row)) {
            *ARRAY_PUSH(arena, question.requests) = demand_ask_of(row, row_need(row));
        }
    }
    return question;
}
