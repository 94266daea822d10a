/* Guarantees 1 and 5: asks are exact, wait only where it is of use, and come to rest. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

/* How long the RMs' counts may be off with nothing changing: the slowest start of an unmanaged AM,
 * and then a few of the slowest heartbeats. */
enum { TIME_TO_BE_EXACT = 15000, HEARTBEATS_TO_BE_EXACT = 8 };

/* An allocate request with a row has more bytes. */
enum { EMPTY_REQUEST_SIZE = 16 };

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

static subcluster_set usable_now(const struct job *job)
{
    const struct world *world = job->world;
    return scenario_usable(&world->scenario, &world->policy) & world->members & ~world->drained;
}

struct allowance *asks_allowance(struct job *job, int32_t priority, int64_t request_id,
                                 const char *name)
{
    struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->allowances.count; i++) {
        const struct ask *row = &checks->allowances.items[i].row;
        if (row->priority == priority && row->allocation_request_id == request_id &&
            strcmp(row->resource_name, name) == 0) {
            return &checks->allowances.items[i];
        }
    }
    struct allowance *allowance = ARRAY_PUSH(&job->world->arena, checks->allowances);
    allowance->row = (struct ask){.priority = priority,
                                  .allocation_request_id = request_id,
                                  .resource_name = arena_string(&job->world->arena, name)};
    return allowance;
}

/* No call shows what an RM has been asked for. So a daemon that takes over cannot withdraw a key
 * that it has no cause to send there, and releases what is granted for it. */
void asks_abandon(struct job *job)
{
    for (size_t i = 0; i < job->checks->allowances.count; i++) {
        job->checks->allowances.items[i].abandoned = ~(subcluster_set)0;
    }
}

static bool is_abandoned(struct job *job, const struct ask *any, int subcluster)
{
    return (job->checks->has_moved || job->checks->lost_journal) &&
           subcluster_in(subcluster, asks_allowance(job, any->priority, any->allocation_request_id,
                                                    RESOURCE_ANY)
                                         ->abandoned);
}

int32_t asks_count_at(struct job *job, const struct ask *any, int subcluster, const char *name)
{
    return is_abandoned(job, any, subcluster)
               ? 0
               : rm_row_count(job->world->rms[subcluster], job->attempt.application, any->priority,
                              any->allocation_request_id, name);
}

int64_t asks_pending_at(struct job *job, int subcluster)
{
    int64_t pending = 0;
    for (size_t i = 0; i < job->checks->allowances.count; i++) {
        struct ask row = job->checks->allowances.items[i].row;
        pending += is_any(&row) ? asks_count_at(job, &row, subcluster, RESOURCE_ANY) : 0;
    }
    return pending;
}

void asks_stir(struct job *job)
{
    job->checks->excused_at = job->world->now;
    job->checks->stirred_at = job->world->now;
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
static struct range servable(const struct job *job, const struct ask *any, subcluster_set among)
{
    if (among == 0) {
        return (struct range){0};
    }
    if (any->relax_locality) {
        return (struct range){any->containers, any->containers};
    }
    struct am_status am = model_am_status(job->am);
    struct range range = {0};
    for (size_t i = 0; i < am.row_count; i++) {
        int64_t servers = subcluster_count(among & servers_of(&job->world->scenario, &am.rows[i]));
        range.least += servers ? am.rows[i].containers : 0;
        range.most += servers * am.rows[i].containers;
    }
    range.least = range.least < any->containers ? range.least : any->containers;
    range.most = range.most < any->containers ? range.most : any->containers;
    return range;
}

/* A relaxed key that waits may be asked for in several places. */
int64_t asks_bound(const struct job *job, const struct ask *any, int64_t wanted)
{
    bool may_be_relaxed = any->relax_locality || job_is_placed(job->traits); /* by a ladder */
    return may_be_relaxed && job->world->scenario.timing.rebalance_after > 0 ? 3 * wanted : wanted;
}

static const char *inexact_key(struct job *job, const struct ask *any)
{
    const struct scenario *scenario = &job->world->scenario;
    subcluster_set usable = usable_now(job);
    int32_t count_due = usable ? any->containers : 0;
    struct range wanted = {count_due, count_due};
    if (splits(&scenario->policy)) {
        wanted = servable(job, any, usable);
        wanted.most = asks_bound(job, any, wanted.most);
    }
    int64_t sum = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        int32_t count = asks_count_at(job, any, s, RESOURCE_ANY);
        bool copies = scenario->policy.kind == POLICY_BROADCAST;
        if (subcluster_in(s, usable)
                ? count > any->containers || (copies && count != any->containers)
                : count > 0) {
            return arena_format(&job->world->scratch, "sc%d holds %d", s, count);
        }
        sum = copies ? count_due : sum + count;
    }
    if (sum < wanted.least || sum > wanted.most) {
        return arena_format(&job->world->scratch,
                            "the RMs hold %" PRId64 ", and %" PRId64 " can be served", sum,
                            wanted.least);
    }
    return NULL;
}

static const char *inexact_asks(struct job *job)
{
    if (job_is_placed(job->traits)) {
        return placement_inexact_picks(job, usable_now(job));
    }
    struct am_status am = model_am_status(job->am);
    for (size_t i = 0; i < am.row_count; i++) {
        const char *fault = is_any(&am.rows[i]) ? inexact_key(job, &am.rows[i]) : NULL;
        if (fault != NULL) {
            return arena_format(&job->world->scratch, "the AM wants %s, but %s",
                                trace_row(job->world, &am.rows[i]), fault);
        }
    }
    return NULL;
}

/* Asks that move at every heartbeat are on their way to a slow RM whenever the AM is answered. */
void asks_note_reply(struct job *job)
{
    if (job->checks->inexact_beats > 0 && inexact_asks(job) == NULL) {
        job->checks->excused_at = job->world->now;
        job->checks->inexact_beats = 0;
    }
}

/* No proxy can correct the counts of an RM that it cannot reach. */
static void check_exact_asks(struct job *job)
{
    struct checks *checks = job->checks;
    int64_t grants = 0;
    int64_t pending = 0;
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        struct rm_status status = status_at(job, s);
        grants += status.granted;
        pending += status.pending;
        if (job->world->now < checks->rms[s].sound_at) {
            checks->excused_at = job->world->now;
        }
    }
    if (grants != checks->grants) {
        asks_stir(job);
    }
    bool is_judged = checks->excused_at < job->world->now;
    const char *fault = is_judged ? inexact_asks(job) : NULL;
    if (fault == NULL) {
        world_count(job->world,
                    job_is_placed(job->traits) ? CHECK_EXACT_PLACED_ASKS : CHECK_EXACT_ASKS,
                    is_judged && pending > 0);
        checks->grants = grants;
        checks->excused_at = job->world->now;
        checks->inexact_beats = 0;
    } else if (++checks->inexact_beats >= HEARTBEATS_TO_BE_EXACT &&
               job->world->now > checks->excused_at + TIME_TO_BE_EXACT) {
        job_fail(job, "guarantee 1: %s", fault);
    }
}

static bool wants_from(struct job *job, subcluster_set among)
{
    if (job_is_placed(job->traits)) {
        return placement_could_serve(job, among);
    }
    struct am_status am = model_am_status(job->am);
    for (size_t i = 0; i < am.row_count; i++) {
        if (is_any(&am.rows[i]) && servable(job, &am.rows[i], among).least > 0) {
            return true;
        }
    }
    return false;
}

bool checks_demand_is_met(struct job *job)
{
    struct am_status am = model_am_status(job->am);
    if (gangs_is_awaited(job)) {
        return false;
    }
    if (job_is_placed(job->traits)) {
        return am.state == AM_SATISFIED || placement_is_blocked(job, usable_now(job));
    }
    if (am.state == AM_SATISFIED || am.waiting == 0 || !job_is_strict(job->traits)) {
        return am.state == AM_SATISFIED;
    }
    return !wants_from(job, usable_now(job));
}

/* The other jobs that wait at this RM are moving up its line. */
void asks_note_grant(struct job *job, int subcluster)
{
    FOR_EACH_JOB (other, job->world) {
        if (other != job && status_at(other, subcluster).pending > 0) {
            other->checks->served_at = job->world->now;
        }
    }
}

/* A required gather does not begin where only a part of it can follow. */
static bool gather_awaits_more(struct job *job, subcluster_set roomy)
{
    struct am_status am = model_am_status(job->am);
    for (size_t i = 0; i < am.row_count; i++) {
        const struct ask *any = &am.rows[i];
        if (is_any(any) &&
            servable(job, any, roomy).least < servable(job, any, usable_now(job)).least) {
            return placement_gather_is_to_begin(job);
        }
    }
    return false;
}

/* With rebalancing switched off, asks may wait on a full sub-cluster, but not on a dead one. */
static void check_nothing_waits_in_vain(struct job *job)
{
    struct checks *checks = job->checks;
    bool may_wait = job->world->scenario.gangs_compete;
    subcluster_set roomy = 0;
    FOR_EACH_SUBCLUSTER (s, usable_now(job)) {
        const struct standing *rm = &checks->rms[s];
        int64_t freed_at = job->world->sites[s].full_until;
        bool shows_room = freed_at == 0 || rm->room_told_at > freed_at ||
                          job->world->now > freed_at + TIME_TO_PROBE;
        roomy |= shows_room && job->world->now >= rm->sound_at ? subcluster_bit(s) : 0;
        may_wait |= job->world->now < freed_at && job->world->scenario.timing.rebalance_after == 0;
        /* A line that loses some calls is neither dead nor sure to bring the grants. */
        may_wait |= job->world->now < job->world->sites[s].lossy_until;
    }
    bool is_due = !may_wait && wants_from(job, roomy) && !gather_awaits_more(job, roomy);
    world_count(job->world, CHECK_NO_VAIN_WAIT, is_due && roomy != usable_now(job));
    if (!is_due) {
        checks->served_at = job->world->now;
    } else if (job->world->now > checks->served_at + TIME_TO_MOVE) {
        job_fail(job, "guarantee 5: asks have waited for %d ms while there is room", TIME_TO_MOVE);
    }
}

static void check_asks_rest(struct job *job)
{
    struct checks *checks = job->checks;
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        if (job->world->now < checks->rms[s].sound_at) {
            checks->stirred_at = job->world->now;
        }
    }
    for (size_t i = 0; i < checks->allowances.count; i++) {
        struct allowance *key = &checks->allowances.items[i];
        world_count(job->world, CHECK_REST,
                    key->row.containers > 0 && job->world->now > checks->stirred_at + TIME_TO_REST);
        if (job->world->now >= key->moved_at + REST) {
            key->rested_at = job->world->now;
        } else if (job->world->now > key->rested_at + TIME_TO_REST &&
                   job->world->now > checks->stirred_at + TIME_TO_REST) {
            job_fail(job, "oscillation: %s keeps moving, though nothing is granted",
                     trace_row(job->world, &key->row));
        }
    }
}

/* The sub-clusters that own a place that the AM has ever named. */
static subcluster_set named_servers(const struct job *job)
{
    subcluster_set servers = 0;
    for (size_t i = 0; i < job->checks->allowances.count; i++) {
        servers |= servers_of(&job->world->scenario, &job->checks->allowances.items[i].row);
    }
    return servers;
}

void asks_check_sent(struct job *job, int daemon, const struct rm_call *call)
{
    if (call->argument.size <= EMPTY_REQUEST_SIZE) {
        return;
    }
    struct allocate_request request;
    codec_decode_allocate_request(&job->world->scratch, call->argument, &request);
    for (size_t i = 0; i < request.asks.count; i++) {
        const struct ask *sent = &request.asks.items[i];
        if (!is_any(sent)) {
            continue;
        }
        struct allowance *key =
            asks_allowance(job, sent->priority, sent->allocation_request_id, RESOURCE_ANY);
        key->abandoned &=
            daemon == job->daemon ? ~subcluster_bit(call->subcluster) : key->abandoned;
        if (key->told[call->subcluster] != sent->containers) {
            key->told[call->subcluster] = sent->containers;
            key->moved_at = job->world->now;
        }
        bool is_routed = !sent->relax_locality && sent->containers > 0 &&
                         splits(&job->world->policy) && !job_is_placed(job->traits);
        world_count(job->world, CHECK_STRICT_ROUTES, is_routed);
        if (is_routed && !subcluster_in(call->subcluster, named_servers(job))) {
            job_fail(job, "guarantee 5: sc%d cannot serve %s", call->subcluster,
                     trace_row(job->world, sent));
        }
    }
}

void asks_check(struct job *job)
{
    if (gangs_may_withhold_asks(job) || job->world->now < job->checks->hosts_back_at) {
        checks_view_changed(job);
    }
    check_nothing_waits_in_vain(job);
    check_exact_asks(job);
    /* Placed asks are made anew while they wait. */
    if (!job_is_placed(job->traits)) {
        check_asks_rest(job);
    }
}

void asks_check_settled(struct job *job)
{
    if (job_is_placed(job->traits)) {
        placement_check_settled(job);
    }
    job->checks->excused_at = job->world->now - TIME_TO_BE_EXACT - 1;
    job->checks->inexact_beats = HEARTBEATS_TO_BE_EXACT;
    check_exact_asks(job);
}
