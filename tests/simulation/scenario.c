#include "tests/simulation/scenario.h"

enum { SHARED_RACKS = 2, PERCENT_STEERED = 35, LONGEST_DELAY = 8000 };

static enum listing draw_listing(struct dice *dice)
{
    return dice_chance(dice, 80) ? LISTED : dice_roll(dice, LISTED_WITHOUT_RACK, UNLISTED);
}

/* Each sub-cluster has two racks of its own, and may have nodes in racks that all share. */
static void draw_nodes(struct scenario *scenario, struct dice *dice, struct arena *arena)
{
    int percent_striped = dice_chance(dice, 40) ? dice_roll(dice, 20, 100) : 0;
    enum listing shared[SHARED_RACKS] = {draw_listing(dice)};
    shared[1] = draw_listing(dice);
    for (int s = 0; s < scenario->rm_count; s++) {
        enum listing own[SHARED_RACKS] = {draw_listing(dice)};
        own[1] = draw_listing(dice);
        for (int n = dice_roll(dice, 1, MAX_NODES_OF_RM); n > 0; n--) {
            int rack = dice_roll(dice, 0, 1);
            bool striped = dice_chance(dice, percent_striped);
            scenario->nodes[scenario->node_count++] = (struct node){
                .host.name = arena_format(arena, "sc%d-h%d", s, n),
                .host.rack = striped ? arena_format(arena, "/shared-r%d", rack)
                                     : arena_format(arena, "/sc%d-r%d", s, rack),
                .subcluster = s,
                .listing = striped ? shared[rack] : own[rack],
            };
        }
    }
}

static void draw_subclusters(struct scenario *scenario, struct dice *dice)
{
    scenario->rm_count = dice_chance(dice, 5) ? 1 : dice_roll(dice, 2, MAX_RMS);
    scenario->home = dice_roll(dice, 0, scenario->rm_count - 1);
    int percent_crowded = 50 * dice_roll(dice, 0, 2);
    for (int s = 0; s < scenario->rm_count; s++) {
        struct subcluster_traits *traits = &scenario->subclusters[s];
        traits->max_delay = dice_chance(dice, 25) ? dice_roll(dice, 30, 900) : 10;
        traits->tick = dice_roll(dice, 100, 1000);
        traits->locality_delay = dice_roll(dice, 0, 4);
        traits->off_switch_limit = dice_roll(dice, 1, 5);
        traits->crowded = dice_chance(dice, percent_crowded);
        traits->crowded_room = dice_roll(dice, 0, 4);
    }
}

static void draw_policy(struct scenario *scenario, struct dice *dice)
{
    struct policy *policy = &scenario->policy;
    int kind = dice_roll(dice, 1, 100);
    policy->kind = kind <= 65   ? POLICY_LOCALITY_MULTICAST
                   : kind <= 75 ? POLICY_FILL
                   : kind <= 95 ? POLICY_BROADCAST
                                : POLICY_HOME;
    for (int s = 0; s < scenario->rm_count; s++) {
        policy->weights[s] = dice_chance(dice, 10) ? 0 : dice_roll(dice, 1, 10) / 10.0;
    }
    scenario->anchor =
        policy->kind == POLICY_HOME ? scenario->home : dice_roll(dice, 0, scenario->rm_count - 1);
    policy->weights[scenario->anchor] += 0.1;
    policy->alpha = dice_chance(dice, 60) ? 0 : dice_roll(dice, 1, 4) / 4.0;
    policy->start_at_register = dice_chance(dice, 25);
    scenario->timing = (struct timing){
        .allocate_budget = 50,
        .rm_timeout = 10000,
        .rebalance_after = dice_chance(dice, 50) ? 0 : 3000,
    };
}

bool scenario_is_strict(const struct scenario *scenario)
{
    return scenario->job.style == AM_STRICT_HOSTS || scenario->job.style == AM_STRICT_RACKS;
}

/* A strict name that the machine list lacks counts for home, so no proxy could serve it elsewhere.
 */
static bool may_name(const struct scenario *scenario, const struct node *node)
{
    enum listing least = scenario->job.style == AM_STRICT_RACKS ? LISTED : LISTED_WITHOUT_RACK;
    return !scenario_is_strict(scenario) || node->listing <= least ||
           node->subcluster == scenario->home;
}

static void draw_job(struct scenario *scenario, struct dice *dice, struct arena *arena)
{
    struct am_job *job = &scenario->job;
    job->style = dice_roll(dice, 0, AM_STYLE_COUNT - 1);
    job->containers = dice_roll(dice, 1, job->style == AM_ONE_AT_A_TIME ? 20 : 40);
    job->memory_mb = dice_chance(dice, 50) ? 1024 : 700; /* the RMs round the second up */
    job->late = dice_chance(dice, 40);
    job->blacklists = dice_chance(dice, 20);
    job->task_heartbeats = dice_chance(dice, 30) ? dice_roll(dice, 1, 6) : 0;
    job->seed = (uint64_t)dice_roll(dice, 0, 1000000);

    struct am_host *hosts = arena_alloc(arena, MAX_NODES, sizeof(*hosts));
    size_t named = 0;
    job->host_count = (size_t)scenario->node_count;
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        hosts[may_name(scenario, node) ? named++ : job->host_count - ++job->unnamed_count] =
            node->host;
    }
    job->hosts = hosts;
}

bool scenario_is_steered(const struct scenario *scenario)
{
    return !placement_is_empty(&scenario->placement);
}

static struct rule draw_rule(const struct scenario *scenario, struct dice *dice)
{
    static const int32_t mapreduce_priorities[] = {10, 20};
    struct rule rule = {0};
    rule.kind = dice_chance(dice, 65) ? RULE_SPREAD : RULE_GATHER;
    rule.scope = dice_roll(dice, SCOPE_HOST, SCOPE_SUBCLUSTER);
    rule.others = rule.kind == RULE_SPREAD && dice_chance(dice, 50) ? dice_roll(dice, 1, 4) : 0;
    rule.required = dice_chance(dice, 70);
    rule.delay_ms = dice_roll(dice, 0, LONGEST_DELAY);
    if (scenario->job.style == AM_MAPREDUCE && dice_chance(dice, 60)) {
        rule.role.has_priority = true;
        rule.role.priority = mapreduce_priorities[dice_roll(dice, 0, 1)];
    }
    rule.counted = rule.role;
    return rule;
}

static void draw_placement(struct scenario *scenario, struct dice *dice)
{
    struct placement *placement = &scenario->placement;
    for (int rules = dice_chance(dice, 80) ? dice_roll(dice, 1, 2) : 0; rules > 0; rules--) {
        placement->rules[placement->rule_count++] = draw_rule(scenario, dice);
    }
    placement->packing =
        dice_chance(dice, 35) ? dice_roll(dice, PACKING_PACK, PACKING_SPREAD) : PACKING_NONE;
    if (dice_chance(dice, 30)) {
        placement->tier_count = (size_t)dice_roll(dice, 1, 2);
        placement->tiers[0] = placement->tiers[1] = ELASTIC_TIER;
        placement->tiers[dice_roll(dice, 0, 1)] = TIER_OTHER;
    }
    bool strict = scenario_is_strict(scenario);
    for (enum scope scope = SCOPE_RACK; strict && scope <= SCOPE_ANYWHERE; scope++) {
        placement->widens[scope] = dice_chance(dice, 35);
        scenario->job.lenient |= placement->widens[scope];
        placement->widen_after_ms[scope] = LONGEST_DELAY * scope / SCOPE_ANYWHERE;
    }
    for (int n = 0; n < scenario->node_count; n++) {
        scenario->nodes[n].elastic = dice_chance(dice, 50);
        /* The checks of strict asks take it that what is unlisted stays unknown. */
        scenario->nodes[n].listing = strict ? LISTED : scenario->nodes[n].listing;
    }
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].hides_crowd = dice_chance(dice, 30);
    }
    scenario->job.releases_unlaunched = true;
    /* A rule may let the tasks run only one after the other. */
    scenario->job.containers = (scenario->job.containers + 2) / 3;
}

/* Some storms have one or two kinds of fault, whose effects nothing hides, and some have most. */
static void draw_storm(struct scenario *scenario, struct dice *dice)
{
    int percent = dice_chance(dice, 50) ? 12 : dice_roll(dice, 25, 75);
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        scenario->faults[fault] = dice_chance(dice, percent) ? dice_roll(dice, 1, 4) : 0;
    }
    scenario->epochs_clash = dice_chance(dice, percent / 2);
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].lacks_queue =
            s != scenario->home && s != scenario->anchor && dice_chance(dice, percent / 4);
    }
}

static void draw_faults(struct scenario *scenario, struct dice *dice)
{
    scenario->stormy = dice_chance(dice, 65);
    scenario->keeps_containers = dice_chance(dice, 40);
    /* Only a long wait shows whether asks move on, and whether they come to rest. */
    scenario->room_at = dice_chance(dice, 12) ? 110000 : dice_roll(dice, 5000, 40000);
    if (scenario->stormy) {
        draw_storm(scenario, dice);
    } else {
        scenario->faults[FAULT_CONTAINER] = dice_chance(dice, 15) ? dice_roll(dice, 1, 5) : 0;
        scenario->faults[FAULT_DAEMON_KILLED] = dice_chance(dice, 20) ? dice_roll(dice, 1, 4) : 0;
    }
}

struct scenario scenario_draw(struct dice *dice, struct arena *arena)
{
    struct scenario scenario = {0};
    draw_subclusters(&scenario, dice);
    draw_nodes(&scenario, dice, arena);
    draw_policy(&scenario, dice);
    draw_job(&scenario, dice, arena);
    scenario.heartbeat = dice_roll(dice, 200, 1000);
    draw_faults(&scenario, dice);
    scenario.ending =
        dice_chance(dice, 80) ? ENDING_FINISH : dice_roll(dice, ENDING_HANG, ENDING_KILL);
    if (dice_chance(dice, PERCENT_STEERED)) {
        draw_placement(&scenario, dice);
    }
    return scenario;
}

const struct node *scenario_find_node(const struct scenario *scenario, const char *host)
{
    for (int n = 0; n < scenario->node_count; n++) {
        if (strcmp(scenario->nodes[n].host.name, host) == 0) {
            return &scenario->nodes[n];
        }
    }
    return NULL;
}
