/* Required rules, tiers and ladders hold; what they allow is served; the rest causes no storm. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

/* Demand counts as blocked once no grant has come for longer than any task lasts. */
enum { TIME_TO_BE_BLOCKED = 10000 };

/* Those that run, or only those of them that the AM has and has not given back. */
static resident_array residents(struct world *world, bool held_by_am)
{
    resident_array found = {0};
    for (int s = 0; s < world->scenario.rm_count; s++) {
        rm_container_array live =
            rm_containers(world->rms[s], world->attempt.application, &world->scratch);
        for (size_t i = 0; i < live.count; i++) {
            if (!held_by_am || containers_am_holds(world, s, live.items[i].id)) {
                *ARRAY_PUSH(&world->scratch, found) = (struct resident){
                    scenario_find_node(&world->scenario, live.items[i].host),
                    live.items[i].priority,
                };
            }
        }
    }
    return found;
}

static bool share(enum scope scope, const struct node *a, const struct node *b)
{
    bool same[] = {
        [SCOPE_HOST] = a == b,
        [SCOPE_RACK] = strcmp(a->host.rack, b->host.rack) == 0,
        [SCOPE_SUBCLUSTER] = a->subcluster == b->subcluster,
        [SCOPE_ANYWHERE] = true,
    };
    return same[scope];
}

static bool binds(const struct rule *rule, const struct resident *resident)
{
    return rule->required &&
           (!rule->role.has_priority || rule->role.priority == resident->priority);
}

/* The required rule that `one` breaks among the others, or NULL. */
static const struct rule *broken_rule(const struct scenario *scenario, resident_array all,
                                      const struct resident *one)
{
    for (size_t r = 0; r < scenario->placement.rule_count; r++) {
        const struct rule *rule = &scenario->placement.rules[r];
        int32_t with = 0;
        int32_t apart = 0;
        for (size_t i = 0; i < all.count && binds(rule, one); i++) {
            if (&all.items[i] != one && binds(rule, &all.items[i])) {
                *(share(rule->scope, one->node, all.items[i].node) ? &with : &apart) += 1;
            }
        }
        if (rule->kind == RULE_SPREAD ? with > rule->others : apart > 0) {
            return rule;
        }
    }
    return NULL;
}

static bool is_in_tiers(const struct scenario *scenario, const struct node *node)
{
    const struct placement *placement = &scenario->placement;
    return placement->tier_count != 1 || (placement->tiers[0] == ELASTIC_TIER) == node->elastic;
}

/* True if the AM's row names the node, or one that the ladder will widen to it. */
static bool row_reaches(const struct scenario *scenario, const struct ask *row,
                        const struct node *node)
{
    for (int n = 0; n < scenario->node_count && row->relax_locality; n++) {
        const struct node *named = &scenario->nodes[n];
        if (strcmp(row->resource_name, named->host.name) != 0 &&
            strcmp(row->resource_name, named->host.rack) != 0) {
            continue;
        }
        /* The rungs add up: a rack may reach into other sub-clusters. */
        bool reaches = named == node;
        bool widens = false;
        for (enum scope scope = SCOPE_ANYWHERE; scope > SCOPE_HOST; scope--) {
            widens |= scenario->placement.widens[scope];
            reaches |= widens && share(scope, named, node);
        }
        if (reaches) {
            return true;
        }
    }
    return false;
}

void placement_check_grant(struct world *world, const struct container *container)
{
    const struct scenario *scenario = &world->scenario;
    const struct node *node = scenario_find_node(scenario, container->host);
    bool reached = !scenario_is_strict(scenario) || !scenario_is_steered(scenario);
    for (size_t i = 0; i < world->checks->allowances.count && !reached; i++) {
        reached = row_reaches(scenario, &world->checks->allowances.items[i].row, node);
    }
    if (!reached || !is_in_tiers(scenario, node)) {
        world_fail(world, "placement: the AM gets %s on %s, outside its %s",
                   trace_container(world, container->id), container->host,
                   reached ? "tiers" : "ladder");
    }
    world->checks->deliveries++;
    world->checks->delivered_at = world->now;
}

void placement_check_rules(struct world *world)
{
    resident_array held = residents(world, true);
    for (size_t i = 0; i < held.count; i++) {
        const struct rule *rule = broken_rule(&world->scenario, held, &held.items[i]);
        if (rule != NULL) {
            world_fail(world, "placement: a container on %s breaks the rule to %s",
                       held.items[i].node->host.name, trace_rule(world, rule));
        }
    }
}

static bool wants_on(const struct world *world, const struct ask *any, const struct node *node)
{
    struct am_status am = model_am_status(world->am);
    bool wanted = any->relax_locality;
    for (size_t i = 0; i < am.row_count && !wanted; i++) {
        wanted = am.rows[i].containers > 0 && row_reaches(&world->scenario, &am.rows[i], node);
    }
    return wanted;
}

bool placement_could_serve(struct world *world, subcluster_set among)
{
    const struct scenario *scenario = &world->scenario;
    struct am_status am = model_am_status(world->am);
    resident_array all = residents(world, false);
    containers_add_unreported(world, &all);
    for (size_t i = 0; i < am.row_count; i++) {
        const struct ask *any = &am.rows[i];
        if (any->containers == 0 || strcmp(any->resource_name, RESOURCE_ANY) != 0) {
            continue;
        }
        for (int n = 0; n < scenario->node_count; n++) {
            const struct node *node = &scenario->nodes[n];
            if (subcluster_in(node->subcluster, among) && is_in_tiers(scenario, node) &&
                wants_on(world, any, node) &&
                !broken_rule(scenario, all, &(struct resident){node, any->priority})) {
                return true;
            }
        }
    }
    return false;
}

bool placement_is_blocked(struct world *world, subcluster_set usable)
{
    return model_am_status(world->am).waiting > 0 &&
           world->now > world->checks->delivered_at + TIME_TO_BE_BLOCKED &&
           !placement_could_serve(world, usable);
}

void placement_check_settled(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    /* Once no rule binds, these two policies pass the AM's rows on, wherever its hosts are. */
    bool copies = scenario->policy.kind == POLICY_BROADCAST || scenario->policy.kind == POLICY_HOME;
    int64_t granted = 0;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct rm_status status = status_at(world, s);
        granted += status.granted;
        if (status.pending > 0 && !(copies && scenario_is_strict(scenario))) {
            world_fail(world, "placement: sc%d is asked for %" PRId64 " that cannot be delivered",
                       s, status.pending);
        }
    }
    /* Asks that move cross grants, but not again and again. An ask that the AM takes back
     * may have been granted already, whatever the proxy does. */
    int64_t returned = granted - world->checks->deliveries;
    int64_t excused =
        world->checks->deliveries + world->checks->withdrawn + scenario->job.containers + 4;
    if (!scenario->stormy && scenario->policy.kind != POLICY_BROADCAST && returned > excused) {
        world_fail(world, "placement: a storm; %" PRId64 " of %" PRId64 " grants went back",
                   returned, granted);
    }
}
