/* Guarantees 1 and 5: asks are exact, wait only where it is of use, and come to rest. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

/* How long the RMs' counts may be off with nothing changing: the slowest start of an unmanaged AM,
 * and then a few of the slowest heartbeats. */
enum { TIME_TO_BE_EXACT = 15000 };

/* How long the AM may go without a grant while a sound sub-cluster has room: a timeout, the
 * patience for locality at each full sub-cluster in turn, and the start of an unmanaged AM. */
enum { TIME_TO_MOVE = 45000 };

/* An RM reports no headroom to an application that it has never tried to serve, so no proxy can
 * see it free up. Only asking again finds that out, and that must be rare for asks to rest. */
enum { TIME_TO_PROBE = 120000 };

/* With everything full, each key must stay put for REST within every TIME_TO_REST. */
enum { REST = 10000, TIME_TO_REST = 75000 };

static bool is_any(const struct ask *row)
{
    return strcmp(row->resource_name, RESOURCE_ANY) == 0;
}

static bool splits(const struct policy *policy)
{
    return policy->kind == POLICY_LOCALITY_MULTICAST || policy->kind == POLICY_FILL;
}

static subcluster_set usable_now(const struct world *world)
{
    const struct policy *policy = &world->policy;
    subcluster_set usable = 0;
    FOR_EACH_SUBCLUSTER (s, world->members & ~world->drained) {
        bool chosen = policy->kind == POLICY_HOME
                          ? s == world->scenario.home
                          : policy->kind == POLICY_BROADCAST || policy->weights[s] > 0;
        usable |= chosen && !world->scenario.subclusters[s].lacks_queue ? subcluster_bit(s) : 0;
    }
    return usable;
}

struct allowance *asks_allowance(struct world *world, int32_t priority, int64_t request_id,
                                 const char *name)
{
    struct checks *checks = world->checks;
    for (size_t i = 0; i < checks->allowances.count; i++) {
        const struct ask *row = &checks->allowances.items[i].row;
        if (row->priority == priority && row->allocation_request_id == request_id &&
            strcmp(row->resource_name, name) == 0) {
            return &checks->allowances.items[i];
        }
    }
    struct allowance *allowance = ARRAY_PUSH(&world->arena, checks->allowances);
    allowance->row = (struct ask){.priority = priority,
                                  .allocation_request_id = request_id,
                                  .resource_name = arena_string(&world->arena, name)};
    return allowance;
}

void asks_stir(struct world *world)
{
    world->checks->excused_at = world->now;
    world->checks->stirred_at = world->now;
}

struct range {
    int64_t least;
    int64_t most;
};

/* The sub-clusters that a strict ask may go to for the sake of this row. */
static subcluster_set servers_of(const struct scenario *scenario, const struct ask *row)
{
    subcluster_set servers = 0;
    for (int n = 0; n < scenario->node_count && row->relax_locality; n++) {
        const struct node *node = &scenario->nodes[n];
        bool is_host = strcmp(row->resource_name, node->host.name) == 0;
        if (is_host || strcmp(row->resource_name, node->host.rack) == 0) {
            bool known = node->listing <= (is_host ? LISTED_WITHOUT_RACK : LISTED) ||
                         scenario->policy.kind == POLICY_BROADCAST;
            int server = known ? node->subcluster : scenario->home;
            servers |= subcluster_bit(server);
        }
    }
    return servers;
}

/* How much of an ANY row can be served. It is a range because a striped rack may count once, or
 * once for each of its owners. Strict jobs have a single key. */
static struct range servable(const struct world *world, const struct ask *any, subcluster_set among)
{
    if (among == 0) {
        return (struct range){0};
    }
    if (any->relax_locality) {
        return (struct range){any->containers, any->containers};
    }
    struct am_status am = model_am_status(world->am);
    struct range range = {0};
    for (size_t i = 0; i < am.row_count; i++) {
        int64_t servers = subcluster_count(among & servers_of(&world->scenario, &am.rows[i]));
        range.least += servers ? am.rows[i].containers : 0;
        range.most += servers * am.rows[i].containers;
    }
    range.least = range.least < any->containers ? range.least : any->containers;
    range.most = range.most < any->containers ? range.most : any->containers;
    return range;
}

static const char *inexact_key(struct world *world, const struct ask *any)
{
    const struct scenario *scenario = &world->scenario;
    subcluster_set usable = usable_now(world);
    int32_t count_due = usable ? any->containers : 0;
    struct range wanted = {count_due, count_due};
    if (splits(&scenario->policy)) {
        wanted = servable(world, any, usable);
    }
    int64_t sum = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        int32_t count = rm_row_count(world->rms[s], world->attempt.application, any->priority,
                                     any->allocation_request_id, RESOURCE_ANY);
        bool copies = scenario->policy.kind == POLICY_BROADCAST;
        if (subcluster_in(s, usable) ? copies && count != any->containers : count > 0) {
            return arena_format(&world->scratch, "sc%d holds %d", s, count);
        }
        sum = copies ? count_due : sum + count;
    }
    if (sum < wanted.least || sum > wanted.most) {
        return arena_format(&world->scratch,
                            "the RMs hold %" PRId64 ", and %" PRId64 " can be served", sum,
                            wanted.least);
    }
    return NULL;
}

/* No proxy can correct the counts of an RM that it cannot reach. */
static void check_exact_asks(struct world *world)
{
    struct checks *checks = world->checks;
    int64_t grants = 0;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        grants += status_at(world, s).granted;
        if (world->now < checks->lines[s].sound_at) {
            checks->excused_at = world->now;
        }
    }
    if (grants != checks->grants) {
        asks_stir(world);
    }
    struct am_status am = model_am_status(world->am);
    for (size_t i = 0; i < am.row_count && checks->excused_at < world->now; i++) {
        const char *fault = is_any(&am.rows[i]) ? inexact_key(world, &am.rows[i]) : NULL;
        if (fault != NULL) {
            if (world->now > checks->excused_at + TIME_TO_BE_EXACT) {
                world_fail(world, "guarantee 1: the AM wants %s, but %s",
                           trace_row(world, &am.rows[i]), fault);
            }
            return;
        }
    }
    checks->grants = grants;
    checks->excused_at = world->now;
}

static bool wants_from(struct world *world, subcluster_set among)
{
    if (scenario_is_steered(&world->scenario)) {
        return placement_could_serve(world, among);
    }
    struct am_status am = model_am_status(world->am);
    for (size_t i = 0; i < am.row_count; i++) {
        if (is_any(&am.rows[i]) && servable(world, &am.rows[i], among).least > 0) {
            return true;
        }
    }
    return false;
}

bool checks_demand_is_met(struct world *world)
{
    struct am_status am = model_am_status(world->am);
    if (scenario_is_steered(&world->scenario)) {
        return am.state == AM_SATISFIED || placement_is_blocked(world, usable_now(world));
    }
    if (am.state == AM_SATISFIED || am.waiting == 0 || !scenario_is_strict(&world->scenario)) {
        return am.state == AM_SATISFIED;
    }
    return !wants_from(world, usable_now(world));
}

/* With rebalancing switched off, asks may wait on a full sub-cluster, but not on a dead one. */
static void check_nothing_waits_in_vain(struct world *world)
{
    struct checks *checks = world->checks;
    bool may_wait = false;
    subcluster_set roomy = 0;
    FOR_EACH_SUBCLUSTER (s, usable_now(world)) {
        const struct line *line = &checks->lines[s];
        int64_t freed_at = world->sites[s].full_until;
        bool shows_room =
            freed_at == 0 || line->room_told_at > freed_at || world->now > freed_at + TIME_TO_PROBE;
        roomy |= shows_room && world->now >= line->sound_at ? subcluster_bit(s) : 0;
        may_wait |= world->now < freed_at && world->scenario.timing.rebalance_after == 0;
        /* A line that loses some calls is neither dead nor sure to bring the grants. */
        may_wait |= world->now < world->sites[s].lossy_until;
    }
    if (may_wait || !wants_from(world, roomy)) {
        checks->served_at = world->now;
    } else if (world->now > checks->served_at + TIME_TO_MOVE) {
        world_fail(world, "guarantee 5: asks have waited for %d ms while there is room",
                   TIME_TO_MOVE);
    }
}

static void check_asks_rest(struct world *world)
{
    struct checks *checks = world->checks;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        if (world->now < checks->lines[s].sound_at) {
            checks->stirred_at = world->now;
        }
    }
    for (size_t i = 0; i < checks->allowances.count; i++) {
        struct allowance *key = &checks->allowances.items[i];
        if (world->now >= key->moved_at + REST) {
            key->rested_at = world->now;
        } else if (world->now > key->rested_at + TIME_TO_REST &&
                   world->now > checks->stirred_at + TIME_TO_REST) {
            world_fail(world, "oscillation: %s keeps moving, though nothing is granted",
                       trace_row(world, &key->row));
        }
    }
}

/* The sub-clusters that own a place that the AM has ever named. */
static subcluster_set named_servers(const struct world *world)
{
    subcluster_set servers = 0;
    for (size_t i = 0; i < world->checks->allowances.count; i++) {
        servers |= servers_of(&world->scenario, &world->checks->allowances.items[i].row);
    }
    return servers;
}

void asks_check_sent(struct world *world, const struct rm_call *call)
{
    struct allocate_request request;
    codec_decode_allocate_request(&world->scratch, call->argument, &request);
    for (size_t i = 0; i < request.asks.count; i++) {
        const struct ask *sent = &request.asks.items[i];
        if (!is_any(sent)) {
            continue;
        }
        struct allowance *key =
            asks_allowance(world, sent->priority, sent->allocation_request_id, RESOURCE_ANY);
        if (key->told[call->subcluster] != sent->containers) {
            key->told[call->subcluster] = sent->containers;
            key->moved_at = world->now;
        }
        if (!sent->relax_locality && sent->containers > 0 && splits(&world->policy) &&
            !scenario_is_steered(&world->scenario) &&
            !subcluster_in(call->subcluster, named_servers(world))) {
            world_fail(world, "guarantee 5: sc%d cannot serve %s", call->subcluster,
                       trace_row(world, sent));
        }
    }
}

void asks_check(struct world *world)
{
    check_nothing_waits_in_vain(world);
    /* Steered asks are picks: fewer than the AM wants, and made anew while they wait. */
    if (!scenario_is_steered(&world->scenario)) {
        check_exact_asks(world);
        check_asks_rest(world);
    }
}

void asks_check_settled(struct world *world)
{
    if (scenario_is_steered(&world->scenario)) {
        placement_check_settled(world);
        return;
    }
    world->checks->excused_at = world->now - TIME_TO_BE_EXACT - 1;
    check_exact_asks(world);
}
