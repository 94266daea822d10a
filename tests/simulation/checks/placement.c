/* Required rules, tiers and ladders hold; what they allow is served; the rest causes no flood of
 * grants. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>
#include <sys/param.h>

/* Demand counts as blocked once no grant has come for longer than any task lasts. */
enum { TIME_TO_BE_BLOCKED = 10000 };

/* Those that run, or only those of them that the AM has and has not given back. */
static resident_array residents(struct job *job, bool held_by_am)
{
    resident_array found = {0};
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        rm_container_array live =
            rm_containers(job->world->rms[s], job->attempt.application, &job->world->scratch);
        for (size_t i = 0; i < live.count; i++) {
            if (!held_by_am || containers_am_holds(job, s, live.items[i].id)) {
                *ARRAY_PUSH(&job->world->scratch, found) = (struct resident){
                    scenario_find_node(&job->world->scenario, live.items[i].host),
                    live.items[i].priority,
                };
            }
        }
    }
    return found;
}

static bool binds(const struct rule *rule, const struct resident *resident)
{
    return rule->required &&
           (!rule->role.has_priority || rule->role.priority == resident->priority);
}

static bool has_required_rule(const struct placement *placement)
{
    bool required = false;
    for (size_t r = 0; r < placement->rule_count; r++) {
        required |= placement->rules[r].required;
    }
    return required;
}

/* The required rule that `one` breaks among the others, or NULL. */
static const struct rule *broken_rule(const struct placement *placement, resident_array all,
                                      const struct resident *one)
{
    for (size_t r = 0; r < placement->rule_count; r++) {
        const struct rule *rule = &placement->rules[r];
        int32_t with = 0;
        int32_t apart = 0;
        for (size_t i = 0; i < all.count && binds(rule, one); i++) {
            if (&all.items[i] != one && binds(rule, &all.items[i])) {
                *(scenario_nodes_share(rule->scope, one->node, all.items[i].node) ? &with
                                                                                  : &apart) += 1;
            }
        }
        if (rule->kind == RULE_SPREAD ? with > rule->others : apart > 0) {
            return rule;
        }
    }
    return NULL;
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
            reaches |= widens && scenario_nodes_share(scope, named, node);
        }
        if (reaches) {
            return true;
        }
    }
    return false;
}

void placement_check_grant(struct job *job, const struct container *container)
{
    const struct scenario *scenario = &job->world->scenario;
    const struct node *node = scenario_find_node(scenario, container->host);
    bool reached = !job_is_strict(job->traits) || !job_is_placed(job->traits);
    for (size_t i = 0; i < job->checks->allowances.count && !reached; i++) {
        reached = row_reaches(scenario, &job->checks->allowances.items[i].row, node);
    }
    if (!reached || !scenario_is_in_tiers(scenario, node)) {
        job_fail(job, "placement: the AM gets %s on %s, outside its %s",
                 trace_container(job->world, container->id), container->host,
                 reached ? "tiers" : "ladder");
    }
    world_count(job->world, CHECK_TIERS_AND_LADDERS,
                scenario->placement.tier_count == 1 || job->traits->am.lenient);
    job->checks->deliveries++;
    job->checks->delivered_at = job->world->now;
}

void placement_check_rules(struct job *job)
{
    if (!has_required_rule(&job->traits->placement) || job->checks->rules_are_off) {
        return;
    }
    resident_array held = residents(job, true);
    world_count(job->world, CHECK_RULES, held.count > 1);
    for (size_t i = 0; i < held.count; i++) {
        const struct rule *rule = broken_rule(&job->traits->placement, held, &held.items[i]);
        if (rule != NULL) {
            job_fail(job, "placement: a container on %s breaks the rule to %s",
                     held.items[i].node->host.name, trace_rule(job->world, rule));
        }
    }
}

static bool wants_on(const struct job *job, const struct ask *any, const struct node *node)
{
    struct am_status am = model_am_status(job->am);
    bool wanted = any->relax_locality;
    for (size_t i = 0; i < am.row_count && !wanted; i++) {
        wanted = am.rows[i].containers > 0 && row_reaches(&job->world->scenario, &am.rows[i], node);
    }
    return wanted;
}

/* Those that the rules count, as far as a daemon can know. */
static resident_array counted_residents(struct job *job)
{
    resident_array all = {0};
    if (has_required_rule(&job->traits->placement)) {
        all = residents(job, false);
        containers_add_unreported(job, &all);
    }
    return all;
}

/* A node that could take one more container of the key beside these, or NULL. */
static const struct node *place_for(struct job *job, const struct ask *any, resident_array all,
                                    subcluster_set among)
{
    const struct scenario *scenario = &job->world->scenario;
    for (int n = 0; n < scenario->node_count && !job->traits->is_rejected; n++) {
        const struct node *node = &scenario->nodes[n];
        if (subcluster_in(node->subcluster, among) && scenario_is_in_tiers(scenario, node) &&
            wants_on(job, any, node) &&
            !broken_rule(&job->traits->placement, all, &(struct resident){node, any->priority})) {
            return node;
        }
    }
    return NULL;
}

bool placement_could_serve(struct job *job, subcluster_set among)
{
    struct am_status am = model_am_status(job->am);
    resident_array all = am.waiting > 0 ? counted_residents(job) : (resident_array){0};
    for (size_t i = 0; i < am.row_count; i++) {
        const struct ask *any = &am.rows[i];
        if (any->containers > 0 && strcmp(any->resource_name, RESOURCE_ANY) == 0 &&
            place_for(job, any, all, among) != NULL) {
            return true;
        }
    }
    return false;
}

bool placement_gather_is_to_begin(struct job *job)
{
    const struct placement *placement = &job->traits->placement;
    bool gathers = false;
    for (size_t r = 0; r < placement->rule_count; r++) {
        gathers |= placement->rules[r].required && placement->rules[r].kind == RULE_GATHER;
    }
    return gathers && counted_residents(job).count == 0;
}

/* Adds the containers that a key's strict host rows ask for, each at the host's own RM. */
static void add_picks(struct job *job, const struct ask *any, resident_array *all)
{
    struct world *world = job->world;
    for (int n = 0; n < world->scenario.node_count; n++) {
        const struct node *node = &world->scenario.nodes[n];
        int32_t count = asks_count_at(job, any, node->subcluster, node->host.name);
        for (; count > 0; count--) {
            *ARRAY_PUSH(&world->scratch, *all) = (struct resident){node, any->priority};
        }
    }
}

/* The RMs' ANY counts for the key together, or under broadcast the largest. Negative if an RM that
 * is not usable has one. */
static int64_t count_asked(struct job *job, const struct ask *any, subcluster_set usable)
{
    struct world *world = job->world;
    int64_t asked = 0;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        int32_t count = asks_count_at(job, any, s, RESOURCE_ANY);
        if (count > 0 && !subcluster_in(s, usable)) {
            return -1;
        }
        asked = world->policy.kind == POLICY_BROADCAST ? MAX(asked, count) : asked + count;
    }
    return asked;
}

/* The RMs are asked for all that the AM wants, or else for so many that the rules allow no more.
 * A strict ask's rows also bound each place, so there it is enough that something is asked for. */
const char *placement_inexact_picks(struct job *job, subcluster_set usable)
{
    struct world *world = job->world;
    struct am_status am = model_am_status(job->am);
    resident_array all = am.waiting > 0 ? counted_residents(job) : (resident_array){0};
    for (size_t i = 0; i < am.row_count && has_required_rule(&job->traits->placement); i++) {
        if (am.rows[i].containers > 0 && strcmp(am.rows[i].resource_name, RESOURCE_ANY) == 0) {
            add_picks(job, &am.rows[i], &all);
        }
    }
    for (size_t i = 0; i < am.row_count; i++) {
        const struct ask *any = &am.rows[i];
        if (strcmp(any->resource_name, RESOURCE_ANY) != 0) {
            continue;
        }
        int64_t asked = count_asked(job, any, usable);
        bool is_short = asked < any->containers && (any->relax_locality || asked == 0);
        const struct node *place = is_short ? place_for(job, any, all, usable) : NULL;
        if (asked < 0 || asked > asks_bound(job, any, any->containers) || place != NULL) {
            return arena_format(&world->scratch,
                                "the AM wants %s, but the RMs hold %" PRId64 "%s%s",
                                trace_row(world, any), asked, place ? ", and the rules allow " : "",
                                place ? place->host.name : "");
        }
    }
    return NULL;
}

bool placement_is_blocked(struct job *job, subcluster_set usable)
{
    return model_am_status(job->am).waiting > 0 &&
           job->world->now > job->checks->delivered_at + TIME_TO_BE_BLOCKED &&
           !placement_could_serve(job, usable);
}

void placement_check_settled(struct job *job)
{
    const struct scenario *scenario = &job->world->scenario;
    /* Once no rule binds, these two policies pass the AM's rows on, wherever its hosts are. */
    bool copies = scenario->policy.kind == POLICY_BROADCAST || scenario->policy.kind == POLICY_HOME;
    int64_t granted = 0;
    world_count(job->world, CHECK_BLOCKED_DEMAND, model_am_status(job->am).waiting > 0);
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        struct rm_status status = status_at(job, s);
        granted += status.granted;
        if (asks_pending_at(job, s) > 0 && !(copies && job_is_strict(job->traits))) {
            job_fail(job, "placement: sc%d is asked for %" PRId64 " that cannot be delivered", s,
                     status.pending);
        }
    }
    /* Asks that move cross grants, but not again and again. An ask that the AM takes back
     * may have been granted already, whatever the proxy does, and a gang may give back. */
    int64_t returned = granted - job->checks->deliveries;
    int64_t excused =
        job->checks->deliveries + job->checks->withdrawn + job->traits->am.containers + 4;
    if (!scenario->disturbed && scenario->policy.kind != POLICY_BROADCAST &&
        scenario->gang_source == GANG_NOWHERE && returned > excused) {
        job_fail(job, "placement: too much surplus; %" PRId64 " of %" PRId64 " grants went back",
                 returned, granted);
    }
}
