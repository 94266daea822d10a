#include "tests/simulation/scenario.h"

#include "tests/simulation/constraints.h"

enum { SHARED_RACKS = 2, LONGEST_DELAY = 8000 };
enum { PERCENT_STEERED = 30, PERCENT_FOR_WEIGHTS = 12, PERCENT_SHARED = 12 };

#define ALLOCATION_TAG "worker"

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

static void draw_job(struct job_traits *traits, int last_style, struct dice *dice)
{
    struct am_job *job = &traits->am;
    job->style = dice_roll(dice, 0, last_style);
    job->containers = dice_roll(dice, 1, job->style == AM_ONE_AT_A_TIME ? 20 : 40);
    job->memory_mb = dice_chance(dice, 50) ? 1024 : 700; /* the RMs round the second up */
    job->late = dice_chance(dice, 40);
    job->blacklists = dice_chance(dice, 20);
    job->task_heartbeats = dice_chance(dice, 30) ? dice_roll(dice, 1, 6) : 0;
    job->heeds_preemption = dice_chance(dice, 50);
    job->updates = dice_chance(dice, 15) ? dice_roll(dice, 1, 4) : 0;
    job->seed = (uint64_t)dice_roll(dice, 0, 1000000);
    traits->heartbeat = dice_roll(dice, 200, 1000);
    traits->idle_heartbeat = dice_roll(dice, 2000, 6000);
    traits->keeps_containers = dice_chance(dice, 40);
    traits->ending =
        dice_chance(dice, 80) ? ENDING_FINISH : dice_roll(dice, ENDING_HANG, ENDING_KILL);
}

/* A strict name that the machine list lacks counts for home, so no proxy could serve it elsewhere.
 */
static bool may_name(const struct scenario *scenario, const struct job_traits *job,
                     const struct node *node)
{
    enum listing least = job->am.style == AM_STRICT_RACKS ? LISTED : LISTED_WITHOUT_RACK;
    return !job_is_strict(job) || node->listing <= least || node->subcluster == scenario->home;
}

static void give_hosts(const struct scenario *scenario, struct job_traits *traits,
                       struct arena *arena)
{
    struct am_job *job = &traits->am;
    struct am_host *hosts = arena_alloc(arena, MAX_NODES, sizeof(*hosts));
    size_t named = 0;
    job->host_count = (size_t)scenario->node_count;
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        hosts[may_name(scenario, traits, node) ? named++ : job->host_count - ++job->unnamed_count] =
            node->host;
    }
    job->hosts = hosts;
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
    if (scenario->jobs[0].am.style == AM_MAPREDUCE && dice_chance(dice, 60)) {
        rule.role.has_priority = true;
        rule.role.priority = mapreduce_priorities[dice_roll(dice, 0, 1)];
    }
    rule.counted = rule.role;
    return rule;
}

static bool has_strict_job(const struct scenario *scenario)
{
    bool strict = false;
    for (int j = 0; j < scenario->job_count; j++) {
        strict |= job_is_strict(&scenario->jobs[j]);
    }
    return strict;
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
    bool strict = has_strict_job(scenario);
    for (enum scope scope = SCOPE_RACK; strict && scope <= SCOPE_ANYWHERE; scope++) {
        placement->widens[scope] = dice_chance(dice, 35);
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
}

static void draw_request(const struct scenario *scenario, struct job_traits *job, bool may_bind,
                         struct dice *dice, struct arena *arena)
{
    struct scheduling_request *request = arena_alloc(arena, 1, sizeof(*request));
    *ARRAY_PUSH(arena, request->tags) = ALLOCATION_TAG;
    job->am.request = request;
    job->am.late = false;
    /* Only the journal of the node that asked knows a container's tags. */
    bool loses_tags =
        scenario->faults[FAULT_JOURNAL_LOSS] > 0 ||
        ((scenario->daemon_count > 1 || scenario_attempts(scenario) > 2) && job->keeps_containers);
    if (may_bind && !loses_tags && dice_chance(dice, 60)) {
        struct rule rule = draw_rule(scenario, dice);
        rule = (struct rule){rule.kind, rule.scope, .others = rule.others, .required = true};
        job->is_rejected = dice_chance(dice, 20);
        request->constraint =
            constraints_encode(arena, &rule, job->is_rejected ? "all" : "self", ALLOCATION_TAG);
        job->placement.rules[job->placement.rule_count++] = rule;
    }
}

static void fit_to_placement(struct job_traits *job)
{
    for (enum scope scope = SCOPE_RACK; scope <= SCOPE_ANYWHERE; scope++) {
        job->am.lenient |= job_is_strict(job) && job->placement.widens[scope];
    }
    job->am.releases_unlaunched = true;
    /* A rule may let the tasks run only one after the other. */
    job->am.containers = (job->am.containers + 2) / 3;
}

/* Some storms have one or two kinds of fault, whose effects nothing hides, and some have most. */
static void draw_storm(struct scenario *scenario, struct dice *dice)
{
    int percent = dice_chance(dice, 50) ? 12 : dice_roll(dice, 25, 75);
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        scenario->faults[fault] = dice_chance(dice, percent) ? dice_roll(dice, 1, 4) : 0;
    }
    /* These two undo what the others have brought about, so they are rarer. */
    for (int fault = FAULT_JOURNAL_LOSS; fault <= FAULT_NODE_LOSS; fault++) {
        scenario->faults[fault] = dice_chance(dice, 50) ? (scenario->faults[fault] + 1) / 2 : 0;
    }
    /* Only the journal knows what an RM without recovery has forgotten, and which of the numbers
     * that it grants again the AM has seen. */
    scenario->faults[FAULT_BLANK_RESTART] *= scenario->faults[FAULT_JOURNAL_LOSS] == 0;
    scenario->epochs_clash =
        dice_chance(dice, percent / 2) && !scenario->faults[FAULT_JOURNAL_LOSS];
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].lacks_queue =
            s != scenario->home && s != scenario->anchor && dice_chance(dice, percent / 4);
    }
}

static void draw_faults(struct scenario *scenario, bool for_weights, struct dice *dice)
{
    scenario->stormy = scenario->lulls > 0 || (!for_weights && dice_chance(dice, 75));
    /* Only a long wait shows whether asks move on, and whether they come to rest. */
    scenario->room_at = dice_chance(dice, 12) ? 110000 : dice_roll(dice, 5000, 40000);
    scenario->home_expiry = scenario->lulls > 0
                                ? rm_default_config().am_expiry
                                : 40000 + (scenario->stormy ? scenario->room_at : 0);
    if (scenario->stormy) {
        draw_storm(scenario, dice);
        return;
    }
    int *faults = scenario->faults;
    faults[FAULT_CONTAINER] = !for_weights && dice_chance(dice, 20) ? dice_roll(dice, 1, 5) : 0;
    faults[FAULT_DAEMON_KILLED] = dice_chance(dice, 20) ? dice_roll(dice, 1, 4) : 0;
    faults[FAULT_KEY_ROLL] = dice_chance(dice, 20) ? dice_roll(dice, 1, 4) : 0;
}

/* Left to chance, few seeds would have all that guarantee 4 presupposes. */
static void suit_to_weights(struct scenario *scenario)
{
    scenario->policy.kind = POLICY_LOCALITY_MULTICAST;
    scenario->policy.alpha = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].crowded = false;
    }
    for (int j = 0; j < scenario->job_count; j++) {
        struct am_job *job = &scenario->jobs[j].am;
        job->late &= job->style != AM_PLAIN;
        job->blacklists = false;
    }
}

/* The later jobs come and go while the first runs. */
static void draw_times(const struct scenario *scenario, struct job_traits *job, struct dice *dice)
{
    job->starts_at = dice_roll(dice, 0, 5000);
    if (scenario->lulls == 0 && dice_chance(dice, 50)) {
        job->ends_at = job->starts_at + dice_roll(dice, 1, dice_chance(dice, 50) ? 5000 : 30000);
    }
}

void scenario_draw(struct scenario *scenario, uint64_t seed, struct dice *dice, struct arena *arena)
{
    scenario->lulls = seed % SEEDS_TO_A_MONTH == 0 ? LULLS_IN_A_MONTH : 0;
    bool for_weights = dice_chance(dice, PERCENT_FOR_WEIGHTS);
    draw_subclusters(scenario, dice);
    draw_nodes(scenario, dice, arena);
    draw_policy(scenario, dice);
    draw_faults(scenario, for_weights, dice);
    bool moves = scenario->faults[FAULT_NODE_LOSS] > 0 ||
                 (scenario->faults[FAULT_ATTEMPT] > 0 && dice_chance(dice, 60));
    scenario->daemon_count = moves ? 2 : 1;
    scenario->job_count = dice_chance(dice, PERCENT_SHARED) ? dice_roll(dice, 2, MAX_JOBS) : 1;
    for (int j = 0; j < scenario->job_count; j++) {
        draw_job(&scenario->jobs[j], for_weights ? AM_REQUEST_IDS : AM_STYLE_COUNT - 1, dice);
    }
    if (for_weights) {
        suit_to_weights(scenario);
    } else if (dice_chance(dice, PERCENT_STEERED)) {
        draw_placement(scenario, dice);
    }
    scenario->stays_unlisted = has_strict_job(scenario);
    for (int j = 0; j < scenario->job_count; j++) {
        struct job_traits *job = &scenario->jobs[j];
        job->placement = scenario->placement;
        if (job->am.style <= AM_REQUEST_IDS && dice_chance(dice, 30)) {
            draw_request(scenario, job, !for_weights && !scenario->stays_unlisted, dice, arena);
        }
        if (job_is_steered(job)) {
            fit_to_placement(job);
        }
        if (j > 0) {
            draw_times(scenario, job, dice);
        }
        give_hosts(scenario, job, arena);
    }
}

int scenario_attempts(const struct scenario *scenario)
{
    return 1 + (1 + scenario->lulls) *
                   (scenario->faults[FAULT_ATTEMPT] + scenario->faults[FAULT_NODE_LOSS]);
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
