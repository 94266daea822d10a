#include "tests/simulation/scenario.h"

#include "tests/simulation/constraints.h"
#include "tests/simulation/gang_scenario.h"

enum { SHARED_RACKS = 2, LONGEST_DELAY = 8000 };
enum { PERCENT_PLACED = 30, PERCENT_FOR_WEIGHTS = 12, PERCENT_SHARED = 12, PERCENT_COMPETING = 25 };

/* The seeds with these traits, as sets of remainders. None of the rare seeds of main.c has one. */
enum {
    SEED_CYCLE = 20,
    SEEDS_FOR_ROOM = 1 << 3,
    SEEDS_DOMINANT = SEEDS_FOR_ROOM | 1 << 13 | 1 << 15,
    SEEDS_FOR_SMALL_JOBS = 1 << 1,
    SEEDS_WITH_SMALL_JOBS = SEEDS_FOR_SMALL_JOBS | 1 << 4 | 1 << 15,
};

static enum listing draw_listing(struct rng *rng)
{
    return rng_chance(rng, 80) ? LISTED : rng_below(rng, LISTED_WITHOUT_RACK, UNLISTED);
}

/* Each sub-cluster has two racks of its own, and may have nodes in racks that all share. */
static void draw_nodes(struct scenario *scenario, struct rng *rng, struct arena *arena)
{
    int percent_striped = rng_chance(rng, 40) ? rng_below(rng, 20, 100) : 0;
    enum listing shared[SHARED_RACKS] = {draw_listing(rng)};
    shared[1] = draw_listing(rng);
    for (int s = 0; s < scenario->rm_count; s++) {
        enum listing own[SHARED_RACKS] = {draw_listing(rng)};
        own[1] = draw_listing(rng);
        for (int n = rng_below(rng, 1, MAX_NODES_OF_RM); n > 0; n--) {
            int rack = rng_below(rng, 0, 1);
            bool striped = rng_chance(rng, percent_striped);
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

static void draw_subclusters(struct scenario *scenario, struct rng *rng)
{
    scenario->rm_count = rng_chance(rng, 5) ? 1 : rng_below(rng, 2, MAX_RMS);
    scenario->home = rng_below(rng, 0, scenario->rm_count - 1);
    int percent_crowded = 50 * rng_below(rng, 0, 2);
    for (int s = 0; s < scenario->rm_count; s++) {
        struct subcluster_traits *traits = &scenario->subclusters[s];
        traits->max_delay = rng_chance(rng, 25) ? rng_below(rng, 30, 900) : 10;
        traits->tick = rng_below(rng, 100, 1000);
        traits->locality_delay = rng_below(rng, 0, 4);
        traits->off_switch_limit = rng_below(rng, 1, 5);
        traits->crowded = rng_chance(rng, percent_crowded);
        traits->crowded_room = rng_below(rng, 0, 4);
        traits->scarce = RM_MEMORY;
    }
}

static void draw_policy(struct scenario *scenario, struct rng *rng)
{
    struct policy *policy = &scenario->policy;
    int kind = rng_below(rng, 1, 100);
    policy->kind = kind <= 65   ? POLICY_LOCALITY_MULTICAST
                   : kind <= 75 ? POLICY_FILL
                   : kind <= 95 ? POLICY_BROADCAST
                                : POLICY_HOME;
    for (int s = 0; s < scenario->rm_count; s++) {
        policy->weights[s] = rng_chance(rng, 10) ? 0 : rng_below(rng, 1, 10) / 10.0;
    }
    scenario->anchor =
        policy->kind == POLICY_HOME ? scenario->home : rng_below(rng, 0, scenario->rm_count - 1);
    policy->weights[scenario->anchor] += 0.1;
    policy->alpha = rng_chance(rng, 60) ? 0 : rng_below(rng, 1, 4) / 4.0;
    policy->start_at_register = rng_chance(rng, 25);
    scenario->timing = (struct timing){
        .allocate_budget = 50,
        .rm_timeout = 10000,
        .rebalance_after = rng_chance(rng, 50) ? 0 : 3000,
    };
}

static void draw_job(struct job_traits *traits, int last_style, struct rng *rng)
{
    struct am_job *job = &traits->am;
    job->style = rng_below(rng, 0, last_style);
    job->containers = rng_below(rng, 1, job->style == AM_ONE_AT_A_TIME ? 20 : 40);
    job->memory_mb = rng_chance(rng, 50) ? 1024 : 700; /* the RMs round the second up */
    job->late = rng_chance(rng, 40);
    job->blacklists = rng_chance(rng, 20);
    job->task_heartbeats = rng_chance(rng, 30) ? rng_below(rng, 1, 6) : 0;
    job->heeds_preemption = rng_chance(rng, 50);
    job->updates = rng_chance(rng, 15) ? rng_below(rng, 1, 4) : 0;
    job->seed = (uint64_t)rng_below(rng, 0, 1000000);
    traits->heartbeat = rng_below(rng, 200, 1000);
    traits->idle_heartbeat = rng_below(rng, 2000, 6000);
    traits->keeps_containers = rng_chance(rng, 40);
    traits->ending = rng_chance(rng, 80) ? ENDING_FINISH : rng_below(rng, ENDING_HANG, ENDING_KILL);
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

static struct rule draw_rule(const struct scenario *scenario, struct rng *rng)
{
    static const int32_t mapreduce_priorities[] = {10, 20};
    struct rule rule = {0};
    rule.kind = rng_chance(rng, 65) ? RULE_SPREAD : RULE_GATHER;
    rule.scope = rng_below(rng, SCOPE_HOST, SCOPE_SUBCLUSTER);
    rule.others = rule.kind == RULE_SPREAD && rng_chance(rng, 50) ? rng_below(rng, 1, 4) : 0;
    rule.required = rng_chance(rng, 70);
    rule.delay_ms = rng_below(rng, 0, LONGEST_DELAY);
    if (scenario->jobs[0].am.style == AM_MAPREDUCE && rng_chance(rng, 60)) {
        rule.role.has_priority = true;
        rule.role.priority = mapreduce_priorities[rng_below(rng, 0, 1)];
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

static void draw_placement(struct scenario *scenario, struct rng *rng)
{
    struct placement *placement = &scenario->placement;
    for (int rules = rng_chance(rng, 80) ? rng_below(rng, 1, 2) : 0; rules > 0; rules--) {
        placement->rules[placement->rule_count++] = draw_rule(scenario, rng);
    }
    placement->packing =
        rng_chance(rng, 35) ? rng_below(rng, PACKING_PACK, PACKING_SPREAD) : PACKING_NONE;
    if (rng_chance(rng, 30)) {
        placement->tier_count = (size_t)rng_below(rng, 1, 2);
        placement->tiers[0] = placement->tiers[1] = ELASTIC_TIER;
        placement->tiers[rng_below(rng, 0, 1)] = TIER_OTHER;
    }
    bool strict = has_strict_job(scenario);
    for (enum scope scope = SCOPE_RACK; strict && scope <= SCOPE_ANYWHERE; scope++) {
        placement->widens[scope] = rng_chance(rng, 35);
        placement->widen_after_ms[scope] = LONGEST_DELAY * scope / SCOPE_ANYWHERE;
    }
    for (int n = 0; n < scenario->node_count; n++) {
        scenario->nodes[n].elastic = rng_chance(rng, 50);
        /* The checks of strict asks take it that what is unlisted stays unknown. */
        scenario->nodes[n].listing = strict ? LISTED : scenario->nodes[n].listing;
    }
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].hides_crowd = rng_chance(rng, 30);
    }
}

static void draw_request(const struct scenario *scenario, struct job_traits *job, bool may_bind,
                         struct rng *rng, struct arena *arena)
{
    struct scheduling_request *request = arena_alloc(arena, 1, sizeof(*request));
    *ARRAY_PUSH(arena, request->tags) = ALLOCATION_TAG;
    job->am.request = request;
    job->am.late = false;
    /* Only the journal of the node that asked knows a container's tags. */
    bool loses_tags =
        scenario->faults[FAULT_JOURNAL_LOSS] > 0 ||
        ((scenario->daemon_count > 1 || scenario_attempts(scenario) > 2) && job->keeps_containers);
    if (may_bind && !loses_tags && rng_chance(rng, 60)) {
        struct rule rule = draw_rule(scenario, rng);
        rule = (struct rule){rule.kind, rule.scope, .others = rule.others, .required = true};
        job->is_rejected = rng_chance(rng, 20);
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

/* Some runs have one or two kinds of fault, whose effects nothing hides, and some have most. */
static void draw_faults(struct scenario *scenario, struct rng *rng)
{
    int percent = rng_chance(rng, 50) ? 12 : rng_below(rng, 25, 75);
    for (int fault = 0; fault < FAULT_SILENT_AM; fault++) {
        scenario->faults[fault] = rng_chance(rng, percent) ? rng_below(rng, 1, 4) : 0;
    }
    /* These two undo what the others have brought about, so they are rarer. */
    for (int fault = FAULT_JOURNAL_LOSS; fault <= FAULT_NODE_LOSS; fault++) {
        scenario->faults[fault] = rng_chance(rng, 50) ? (scenario->faults[fault] + 1) / 2 : 0;
    }
    /* Only the journal knows what an RM without recovery has forgotten, and which of the numbers
     * that it grants again the AM has seen. */
    scenario->faults[FAULT_BLANK_RESTART] *= scenario->faults[FAULT_JOURNAL_LOSS] == 0;
    scenario->epochs_clash = rng_chance(rng, percent / 2) && !scenario->faults[FAULT_JOURNAL_LOSS];
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].lacks_queue =
            s != scenario->home && s != scenario->anchor && rng_chance(rng, percent / 4);
    }
}

static void draw_disturbance(struct scenario *scenario, bool for_weights, struct rng *rng)
{
    scenario->disturbed = scenario->lulls > 0 || (!for_weights && rng_chance(rng, 75));
    /* Only a long wait shows whether asks move on, and whether they come to rest. */
    scenario->room_at = rng_chance(rng, 12) ? 110000 : rng_below(rng, 5000, 40000);
    scenario->home_expiry = scenario->lulls > 0
                                ? rm_default_config().am_expiry
                                : 40000 + (scenario->disturbed ? scenario->room_at : 0);
    if (scenario->disturbed) {
        draw_faults(scenario, rng);
        return;
    }
    int *faults = scenario->faults;
    faults[FAULT_CONTAINER] = !for_weights && rng_chance(rng, 20) ? rng_below(rng, 1, 5) : 0;
    faults[FAULT_DAEMON_KILLED] = rng_chance(rng, 20) ? rng_below(rng, 1, 4) : 0;
    faults[FAULT_KEY_ROLL] = rng_chance(rng, 20) ? rng_below(rng, 1, 4) : 0;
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

static void draw_resources(struct scenario *scenario, struct rng *rng)
{
    static const char *const resources[] = {RM_MEMORY, RM_VCORES, RM_GPU};
    scenario->dominant = true;
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].scarce = resources[rng_below(rng, 0, 2)];
    }
    for (int j = 0; j < scenario->job_count; j++) {
        scenario->jobs[j].am.vcores = JOB_VCORES;
        scenario->jobs[j].am.gpus = rng_chance(rng, 60) ? JOB_GPUS : 0;
    }
}

/* Quick RMs, of which all but one have plenty of memory and lack what else the first job needs. */
static void suit_to_room(struct scenario *scenario, struct rng *rng)
{
    scenario->timing.rebalance_after = 3000;
    for (int s = 0; s < scenario->rm_count; s++) {
        struct subcluster_traits *traits = &scenario->subclusters[s];
        traits->max_delay = 10;
        traits->crowded = s != scenario->anchor;
        traits->scarce = scenario->jobs[0].am.gpus > 0 && rng_chance(rng, 70) ? RM_GPU : RM_VCORES;
    }
}

static bool is_among(uint64_t seed, int remainders)
{
    return remainders >> seed % SEED_CYCLE & 1;
}

/* The later jobs come and go while the first runs. */
static void draw_times(const struct scenario *scenario, struct job_traits *job, struct rng *rng)
{
    job->starts_at = rng_below(rng, 0, 5000);
    if (scenario->lulls == 0 && rng_chance(rng, 50)) {
        job->ends_at = job->starts_at + rng_below(rng, 1, rng_chance(rng, 50) ? 5000 : 30000);
    }
}

void scenario_draw(struct scenario *scenario, uint64_t seed, struct rng *rng, struct arena *arena)
{
    scenario->lulls = seed % SEEDS_TO_A_MONTH == 0 && seed < FIRST_GANG_SEED ? LULLS_IN_A_MONTH : 0;
    bool for_weights = rng_chance(rng, PERCENT_FOR_WEIGHTS) ||
                       is_among(seed, SEEDS_FOR_ROOM | SEEDS_FOR_SMALL_JOBS);
    draw_subclusters(scenario, rng);
    draw_nodes(scenario, rng, arena);
    draw_policy(scenario, rng);
    draw_disturbance(scenario, for_weights, rng);
    bool moves = scenario->faults[FAULT_NODE_LOSS] > 0 ||
                 (scenario->faults[FAULT_ATTEMPT] > 0 && rng_chance(rng, 60));
    scenario->daemon_count = moves ? 2 : 1;
    scenario->gangs_compete = seed >= FIRST_GANG_SEED && rng_chance(rng, PERCENT_COMPETING);
    scenario->job_count = rng_chance(rng, PERCENT_SHARED) || scenario->gangs_compete
                              ? rng_below(rng, 2, MAX_JOBS)
                              : 1;
    for (int j = 0; j < scenario->job_count; j++) {
        draw_job(&scenario->jobs[j], for_weights ? AM_REQUEST_IDS : AM_STYLE_COUNT - 1, rng);
    }
    if (for_weights) {
        suit_to_weights(scenario);
    } else if (rng_chance(rng, PERCENT_PLACED)) {
        draw_placement(scenario, rng);
    }
    if (is_among(seed, SEEDS_DOMINANT)) {
        draw_resources(scenario, rng);
    }
    if (is_among(seed, SEEDS_FOR_ROOM)) {
        suit_to_room(scenario, rng);
    }
    if (is_among(seed, SEEDS_WITH_SMALL_JOBS)) {
        scenario->policy.small_job_containers = rng_below(rng, 5, 40);
    }
    scenario->stays_unlisted = has_strict_job(scenario);
    for (int j = 0; j < scenario->job_count; j++) {
        struct job_traits *job = &scenario->jobs[j];
        job->placement = scenario->placement;
        if (job->am.style <= AM_REQUEST_IDS && rng_chance(rng, 30)) {
            draw_request(scenario, job, !for_weights && !scenario->stays_unlisted, rng, arena);
        }
        if (job_is_placed(job)) {
            fit_to_placement(job);
        }
        if (j > 0) {
            draw_times(scenario, job, rng);
        }
        give_hosts(scenario, job, arena);
    }
    if (seed >= FIRST_GANG_SEED) {
        gang_scenario_draw(scenario, rng, arena);
    }
}

int scenario_attempts(const struct scenario *scenario)
{
    return 1 + (1 + scenario->lulls) *
                   (scenario->faults[FAULT_ATTEMPT] + scenario->faults[FAULT_NODE_LOSS]);
}

subcluster_set scenario_usable(const struct scenario *scenario, const struct policy *policy)
{
    subcluster_set usable = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        bool chosen = policy->kind == POLICY_HOME
                          ? s == scenario->home
                          : policy->kind == POLICY_BROADCAST || policy->weights[s] > 0;
        usable |= chosen && !scenario->subclusters[s].lacks_queue ? subcluster_bit(s) : 0;
    }
    return usable;
}

bool scenario_is_in_tiers(const struct scenario *scenario, const struct node *node)
{
    const struct placement *placement = &scenario->placement;
    return placement->tier_count != 1 || (placement->tiers[0] == ELASTIC_TIER) == node->elastic;
}

bool scenario_nodes_share(enum scope scope, const struct node *a, const struct node *b)
{
    bool same[] = {
        [SCOPE_HOST] = a == b,
        [SCOPE_RACK] = strcmp(a->host.rack, b->host.rack) == 0,
        [SCOPE_SUBCLUSTER] = a->subcluster == b->subcluster,
        [SCOPE_ANYWHERE] = true,
    };
    return same[scope];
}

const struct node *scenario_node_of_ams(const struct scenario *scenario)
{
    const struct node *node = scenario->nodes;
    while (node->subcluster != scenario->home) {
        node++;
    }
    return node;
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
