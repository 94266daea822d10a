#include "tests/simulation/gang_scenario.h"

#include <sys/param.h>

enum { SLOT_MB = 1024, PLENTY = 64 };

/* In milliseconds. The shortest timeout of a hard gang lets the slowest RMs start unmanaged AMs and
 * grant. Spark's lets it make up its mind. */
enum { SHORTEST_TIMEOUT = 15000, SPARK_TIMEOUT = 60000, SHORTEST_EXPIRY = 30000 };

#define FOR_EACH_TRAITS(item, of)                                                                  \
    for (struct job_traits *item = (of)->jobs; item < (of)->jobs + (of)->job_count; item++)

static bool is_open_to_gangs(const struct scenario *scenario, const struct node *node)
{
    return subcluster_in(node->subcluster, scenario->needed) &&
           scenario_is_in_tiers(scenario, node);
}

/* Whether the rules allow one more on `node`, beside `counts` on each node. */
static bool rules_allow(const struct scenario *scenario, const struct placement *placement,
                        const int counts[MAX_NODES], const struct node *node)
{
    for (size_t r = 0; r < placement->rule_count; r++) {
        const struct rule *rule = &placement->rules[r];
        int with = 0;
        int apart = 0;
        for (int n = 0; n < scenario->node_count; n++) {
            *(scenario_nodes_share(rule->scope, node, &scenario->nodes[n]) ? &with : &apart) +=
                counts[n];
        }
        if (rule->required && (rule->kind == RULE_SPREAD ? with > rule->others : apart > 0)) {
            return false;
        }
    }
    return true;
}

/* How many containers the required rules allow at once, if they begin on the best node. */
static int most_by_rules(const struct scenario *scenario, const struct placement *placement)
{
    int most = 0;
    for (int first = 0; first < scenario->node_count; first++) {
        int counts[MAX_NODES] = {0};
        int total = 0;
        for (int i = 0; i < scenario->node_count; i++) {
            int n = (first + i) % scenario->node_count;
            while (total < PLENTY && is_open_to_gangs(scenario, &scenario->nodes[n]) &&
                   rules_allow(scenario, placement, counts, &scenario->nodes[n])) {
                counts[n]++;
                total++;
            }
        }
        most = MAX(most, total);
    }
    return most;
}

static int count_required(const struct placement *placement, enum rule_kind kind)
{
    int count = 0;
    for (size_t r = 0; r < placement->rule_count; r++) {
        count += placement->rules[r].required && placement->rules[r].kind == kind;
    }
    return count;
}

static bool has_required_rule(const struct job_traits *job)
{
    return count_required(&job->placement, RULE_SPREAD) +
               count_required(&job->placement, RULE_GATHER) >
           0;
}

/* Picking host by host need not find the most that two spread rules allow, or that one allows on
 * the hosts of a strict ask. */
static void loosen_rules(struct scenario *scenario)
{
    for (size_t r = 0; r < scenario->placement.rule_count; r++) {
        bool loosens = scenario->gangs_compete;
        FOR_EACH_TRAITS(job, scenario)
        {
            loosens |= job_is_strict(job) || count_required(&job->placement, RULE_SPREAD) > 1;
        }
        scenario->placement.rules[r].required &= !loosens;
        FOR_EACH_TRAITS(job, scenario)
        {
            job->placement.rules[r] = scenario->placement.rules[r];
        }
    }
}

/* A strict ask names only hosts that a gang can have. */
static void limit_hosts(const struct scenario *scenario, struct am_job *job, struct arena *arena)
{
    struct am_host *hosts = arena_alloc(arena, MAX_NODES, sizeof(*hosts));
    size_t named = 0;
    job->unnamed_count = 0;
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        hosts[is_open_to_gangs(scenario, node) ? named++ : job->host_count - ++job->unnamed_count] =
            node->host;
    }
    job->hosts = hosts;
}

/* Returns the slots that the gangs compete for. */
static int shrink_nodes(struct scenario *scenario, struct rng *rng)
{
    int slots = 0;
    for (int n = 0; n < scenario->node_count; n++) {
        struct node *node = &scenario->nodes[n];
        int own = rng_chance(rng, 75) ? 2 : 4;
        slots += is_open_to_gangs(scenario, node) ? own : 0;
        node->memory_mb =
            SLOT_MB * (own + (node == scenario_node_of_ams(scenario) ? scenario->job_count : 0));
    }
    return slots;
}

static void suit_job(struct scenario *scenario, struct job_traits *job, struct rng *rng,
                     struct arena *arena)
{
    struct am_job *am = &job->am;
    bool of_requests = scenario->gang_source == GANG_IN_REQUESTS;
    if ((of_requests || scenario->gangs_compete) && am->style != AM_REQUEST_IDS) {
        am->style = AM_PLAIN;
        am->lenient = false;
    }
    if (am->request != NULL || of_requests) {
        struct scheduling_request *request = arena_alloc(arena, 1, sizeof(*request));
        if (am->request != NULL && !job->is_rejected && !scenario->gangs_compete) {
            *request = *am->request;
        } else {
            *ARRAY_PUSH(arena, request->tags) = ALLOCATION_TAG;
            job->placement = scenario->placement;
        }
        am->request = request;
        am->late = job->is_rejected = false;
    }
    if (job_is_strict(job)) {
        limit_hosts(scenario, am, arena);
    }
    am->releases_unlaunched = true;
    am->containers = rng_below(rng, 2, 16);
}

static void draw_large_tasks(struct am_job *am, int most, struct rng *rng)
{
    if ((am->style == AM_PLAIN || am->style == AM_REQUEST_IDS) && most > 0 && rng_chance(rng, 50)) {
        am->large_tasks = rng_below(rng, 1, most);
        am->updates = 0;
    }
}

/* It takes more than half of the slots, and frees them when its tasks are done. */
static int32_t draw_competing_size(struct job_traits *job, int slots, struct rng *rng)
{
    int taken = rng_below(rng, slots / 2 + 1, slots);
    draw_large_tasks(&job->am, taken / 4, rng);
    job->am.containers = taken - job->am.large_tasks;
    job->am.task_heartbeats = rng_below(rng, 2, 12);
    job->am.updates = 0;
    job->keeps_containers = false; /* the model AM would never free those */
    job->ends_at = 0;
    return job->am.containers;
}

static int32_t draw_size(struct scenario *scenario, struct job_traits *job, struct rng *rng)
{
    struct am_job *am = &job->am;
    int most = most_by_rules(scenario, &job->placement);
    bool of_requests = scenario->gang_source == GANG_IN_REQUESTS;
    if (has_required_rule(job)) {
        /* The rules count what is left over, so a second gang might never fit. */
        job->keeps_containers = false;
        scenario->faults[FAULT_JOURNAL_LOSS] = 0;
        am->containers = of_requests ? MIN(am->containers, most) : am->containers;
    }
    draw_large_tasks(am, am->containers - 1, rng);
    int at_once = am->style == AM_ONE_AT_A_TIME ? 1
                  : am->style == AM_MAPREDUCE   ? am->containers - am->containers / 4
                                                : am->containers;
    most = MIN(most, at_once);
    if (rng_chance(rng, 50) || (of_requests && has_required_rule(job))) {
        return most;
    }
    int size = rng_below(rng, 1, most);
    /* Two requests are a gang each, or one together. */
    bool is_uneven = of_requests && am->style == AM_PLAIN && am->large_tasks > 0 &&
                     (am->large_tasks < size) != (am->containers - am->large_tasks < size);
    return is_uneven ? most : size;
}

static void draw_terms(const struct scenario *scenario, struct job_traits *job, struct rng *rng)
{
    struct gang_terms *terms = &job->placement.gang;
    terms->soft = rng_chance(rng, 20);
    terms->timeout_ms = rng_chance(rng, 25) ? MAX_GANG_TIMEOUT_MS
                        : terms->soft       ? rng_below(rng, MIN_GANG_TIMEOUT_MS, SHORTEST_TIMEOUT)
                                            : rng_below(rng, SHORTEST_TIMEOUT, SPARK_TIMEOUT);
    if (job->am.style == AM_SPARK && !terms->soft) {
        terms->timeout_ms = MAX(terms->timeout_ms, SPARK_TIMEOUT + (int32_t)scenario->room_at);
    }
    /* A soft gang ends even if the AM never asks for so many. */
    if (terms->soft && terms->timeout_ms <= SHORTEST_TIMEOUT && rng_chance(rng, 30) &&
        scenario->gang_source != GANG_IN_QUEUE) {
        terms->size = job->am.containers + 1;
    }
}

/* The queue's gang is one that each job can have. */
static void state_in_queue(struct scenario *scenario, struct rng *rng)
{
    struct gang_terms terms = scenario->jobs[0].placement.gang;
    FOR_EACH_TRAITS(job, scenario)
    {
        terms.size = MIN(terms.size, job->placement.gang.size);
        terms.timeout_ms = MAX(terms.timeout_ms, job->placement.gang.timeout_ms);
        terms.soft |= job->placement.gang.soft;
    }
    FOR_EACH_TRAITS(job, scenario)
    {
        job->placement.gang = terms;
    }
    if (scenario->faults[FAULT_GANG_EDIT] == 0 || rng_chance(rng, 70)) {
        scenario->placement.gang = terms;
    }
}

static void state_in_tag(struct scenario *scenario, struct job_traits *job, struct arena *arena)
{
    const struct gang_terms *terms = &job->placement.gang;
    const char *tag = arena_format(arena, "amrmproxy:gang=%d:timeout=%dms%s", terms->size,
                                   terms->timeout_ms, terms->soft ? ":soft" : "");
    if (scenario->gang_source == GANG_IN_TAG) {
        *ARRAY_PUSH(arena, job->tags) = tag;
        return;
    }
    struct scheduling_request *request = arena_alloc(arena, 1, sizeof(*request));
    *request = *job->am.request;
    *ARRAY_PUSH(arena, request->tags) = tag;
    job->am.request = request;
    *ARRAY_PUSH(arena, job->tags) = "amrmproxy:gang=none";
}

/* A gang holds containers for long only where the room is short, and the listings do not say so. */
static void draw_crowds(struct scenario *scenario, struct rng *rng)
{
    bool are_crowded = rng_chance(rng, 50);
    bool are_hidden = rng_chance(rng, 60);
    for (int s = 0; s < scenario->rm_count; s++) {
        scenario->subclusters[s].crowded |= are_crowded;
        scenario->subclusters[s].hides_crowd = are_hidden && !scenario->gangs_compete;
    }
}

static void draw_faults(struct scenario *scenario, struct rng *rng)
{
    for (int fault = FAULT_SILENT_AM; fault < FAULT_COUNT && scenario->disturbed; fault++) {
        scenario->faults[fault] = rng_chance(rng, 35) ? rng_below(rng, 1, 6) : 0;
    }
    scenario->faults[FAULT_GANG_EDIT] *= scenario->gang_source == GANG_IN_QUEUE;
}

void gang_scenario_draw(struct scenario *scenario, struct rng *rng, struct arena *arena)
{
    scenario->gang_source = rng_below(rng, GANG_IN_TAG, GANG_IN_REQUESTS);
    scenario->needed = scenario->gangs_compete || rng_chance(rng, 70)
                           ? scenario_usable(scenario, &scenario->policy)
                           : subcluster_bit(scenario->anchor);
    scenario->timing.container_expiry = rng_below(rng, SHORTEST_EXPIRY, 2 * SHORTEST_EXPIRY);
    for (int n = 0; n < scenario->node_count; n++) {
        struct node *node = &scenario->nodes[n];
        node->listing = scenario->stays_unlisted ? LISTED : node->listing;
        if (node->subcluster == scenario->anchor && !scenario_is_in_tiers(scenario, node)) {
            node->elastic = !node->elastic;
        }
    }
    /* RMs that count alike and grant at once would never give a gang containers from two. */
    scenario->epochs_clash &= !scenario->gangs_compete;
    draw_crowds(scenario, rng);
    draw_faults(scenario, rng);
    FOR_EACH_TRAITS(job, scenario)
    {
        suit_job(scenario, job, rng, arena);
    }
    loosen_rules(scenario);
    int slots = scenario->gangs_compete ? shrink_nodes(scenario, rng) : 0;
    FOR_EACH_TRAITS(job, scenario)
    {
        job->placement.gang.size =
            slots > 0 ? draw_competing_size(job, slots, rng) : draw_size(scenario, job, rng);
        draw_terms(scenario, job, rng);
    }
    if (scenario->gang_source == GANG_IN_QUEUE) {
        state_in_queue(scenario, rng);
        return;
    }
    FOR_EACH_TRAITS(job, scenario)
    {
        state_in_tag(scenario, job, arena);
    }
    if (rng_chance(rng, 30)) {
        /* The jobs' tags replace it, or it would fail them. */
        scenario->placement.gang = (struct gang_terms){MAX_GANG_SIZE, MIN_GANG_TIMEOUT_MS, false};
    }
}
