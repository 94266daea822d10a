/* A gang comes whole and fit for use, and holds nothing for long or in vain. The other checks see
 * to its rules and tiers, and that all which it gave back is released. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>
#include <sys/param.h>

/* Of the RM's expiry. No container that a gang holds gets as old as the second. */
enum { PERCENT_OLD = 50, PERCENT_TOO_OLD = 80 };

/* For a new listing, the grace, the releases, and a few of the slowest heartbeats. */
enum { TIME_TO_GIVE_BACK = 20000 };

enum { SMALLEST_MB = 1024 };

static enum gang_source source_of(const struct job *job)
{
    return job->world->scenario.gang_source;
}

static struct gang_terms terms_now(const struct job *job)
{
    return source_of(job) == GANG_IN_QUEUE ? job->world->placement.gang
                                           : job->traits->placement.gang;
}

static bool is_drained(const struct world *world, const struct node *node)
{
    return world->draining[node - world->scenario.nodes] ||
           subcluster_in(node->subcluster, world->drained);
}

/* It was granted to the present attempt, and no journal that knew of it is lost. */
static bool was_held(const struct container_history *history)
{
    return history->granted_at > 0 && !history->inherited && !history->unaccounted &&
           !history->overwritten;
}

static int64_t count_wanted(const struct job *job)
{
    int64_t wanted = 0;
    for (size_t i = 0; i < job->checks->allowances.count; i++) {
        const struct ask *row = &job->checks->allowances.items[i].row;
        wanted += strcmp(row->resource_name, RESOURCE_ANY) == 0 ? row->containers : 0;
    }
    return wanted;
}

void gangs_note_view(struct job *job)
{
    struct gang_history *gang = &job->checks->gang;
    struct gang_terms terms = terms_now(job);
    gang->weakest.size = MIN(gang->weakest.size, terms.size);
    gang->was_soft |= terms.soft && terms.size > 0;
    for (int n = 0; n < job->world->scenario.node_count; n++) {
        gang->drained[n] &= is_drained(job->world, &job->world->scenario.nodes[n]);
    }
}

void gangs_note_request(struct job *job, const struct allocate_request *request)
{
    struct world *world = job->world;
    struct gang_history *gang = &job->checks->gang;
    if (source_of(job) == GANG_NOWHERE || gang->call_is_open) {
        return;
    }
    gang->call_is_open = true;
    gang->called_at = world->now;
    gang->weakest = terms_now(job);
    memset(gang->drained, true, sizeof(gang->drained));
    gangs_note_view(job);
    for (int s = 0; s < world->scenario.rm_count; s++) {
        gang->heard_at[s] = job->checks->rms[s].heard_at;
    }
    if (gang->asked_at == 0 && request->asks.count + request->scheduling_requests.count > 0) {
        gang->asked_at = world->now;
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *sent = &request->scheduling_requests.items[i];
        struct allowance *key =
            asks_allowance(job, sent->priority, sent->allocation_request_id, RESOURCE_ANY);
        if (source_of(job) == GANG_IN_REQUESTS && key->row.containers == 0 &&
            sent->containers >= gang->weakest.size) {
            key->gang_asked_at = world->now;
        }
    }
}

/* The daemon may have crashed before it had stored the last replies. */
void gangs_note_restart(struct job *job)
{
    job->checks->gang.restarted_at = job->world->now;
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        job->checks->rms[s].heard_at = job->checks->gang.heard_at[s] = 0;
    }
}

/* What the RMs have been asked for may be granted before they list their containers. */
void gangs_note_lost_journal(struct job *job)
{
    job->checks->gang.lost_journal = true;
    job->checks->gang.call_is_open = false;
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        job->checks->gang.left_over += status_at(job, s).containers + status_at(job, s).pending;
    }
}

void gangs_note_new_attempt(struct job *job)
{
    job->checks->gang = (struct gang_history){0};
    gangs_note_restart(job);
    for (size_t i = 0; i < job->checks->allowances.count; i++) {
        job->checks->allowances.items[i].gang_asked_at = 0;
    }
}

bool gangs_is_awaited(const struct job *job)
{
    return source_of(job) != GANG_NOWHERE && !job->checks->gang.has_containers &&
           terms_now(job).size > 0;
}

/* The limits of docs/gangs.md for an attempt that keeps containers, or has lost its journal. */
static bool passes_as_usual(const struct job *job)
{
    const struct gang_history *gang = &job->checks->gang;
    return gang->was_short ||
           (source_of(job) != GANG_IN_REQUESTS && gang->left_over >= gang->weakest.size);
}

bool gangs_may_withhold_asks(struct job *job)
{
    const struct gang_history *gang = &job->checks->gang;
    struct gang_terms terms = terms_now(job);
    if (terms.size == 0) {
        return false;
    }
    if (source_of(job) == GANG_IN_REQUESTS) {
        return !gang->has_containers || gang->lost_journal ||
               model_am_status(job->am).waiting >= terms.size;
    }
    /* Spark's gang begins anew whenever it has taken back all of its asks. */
    bool has_ended =
        terms.soft && job->traits->am.style != AM_SPARK && gang->asked_at > 0 &&
        job->world->now >
            MAX(MAX(gang->asked_at, gang->restarted_at), gang->awake_at) + terms.timeout_ms;
    return !has_ended && (!gang->has_containers || gang->lost_journal);
}

/* Since then the daemon has been running, and has been able to reach the RM. */
static int64_t undisturbed_since(const struct job *job, int subcluster)
{
    return MAX(job->checks->gang.restarted_at, job->checks->rms[subcluster].sound_at);
}

static int64_t part_of_expiry(const struct job *job, int percent)
{
    return job->world->scenario.timing.container_expiry * percent / 100;
}

static void check_is_fit(struct job *job, const struct container_history *history)
{
    struct world *world = job->world;
    const struct gang_history *gang = &job->checks->gang;
    int s = history->subcluster;
    /* Nobody can tell the age of a grant in a lost reply, and a silent AM does not fetch it. */
    int64_t sound_at = job->checks->rms[s].sound_at;
    int64_t known_at =
        sound_at > history->granted_at ? MAX(sound_at, gang->awake_at) : history->granted_at;
    int64_t age = gang->called_at - known_at;
    const char *fault = NULL;
    if (history->ended_at > 0 && history->ended_at < gang->heard_at[s]) {
        fault = "is known to have ended";
    } else if (gang->drained[history->place.node - world->scenario.nodes] &&
               history->granted_at < gang->heard_at[s]) {
        fault = "is in a drain";
    } else if (age > part_of_expiry(job, PERCENT_TOO_OLD)) {
        fault = "is about to expire";
    }
    if (fault != NULL && was_held(history)) {
        job_fail(job, "gangs: the AM gets %s, which %s", trace_container(world, history->id),
                 fault);
    }
    world_count(world, CHECK_GANG_RESTART, history->granted_at < gang->restarted_at);
}

static bool is_of_key(const struct container *container, const struct allowance *key)
{
    return key == NULL || (container->priority == key->row.priority &&
                           container->allocation_request_id == key->row.allocation_request_id);
}

static void count_whole_gang(struct job *job, const struct allowance *key)
{
    struct world *world = job->world;
    const struct placement *placement = &job->traits->placement;
    bool is_bound = placement->tier_count == 1;
    for (size_t r = 0; r < placement->rule_count; r++) {
        is_bound |= placement->rules[r].required;
    }
    world_count(world, CHECK_GANG_RULES, is_bound);
    world_count(world, CHECK_TAG_GANG, source_of(job) == GANG_IN_TAG);
    world_count(world, CHECK_QUEUE_GANG, source_of(job) == GANG_IN_QUEUE);
    world_count(world, key ? CHECK_REQUEST_GANG : CHECK_SHARED_GANG,
                source_of(job) == GANG_IN_REQUESTS);
    world_count(world, CHECK_LATER_GANG, job->attempt.number > 1);
    world->in_force |= job->checks->gang.came_through;
}

/* The response has the first containers of that request, or of the attempt if `key` is NULL. */
static void check_gang(struct job *job, const struct allocate_response *response,
                       const struct allowance *key)
{
    struct world *world = job->world;
    const struct gang_history *gang = &job->checks->gang;
    struct gang_terms terms = gang->weakest;
    int64_t waited = world->now - (key ? key->gang_asked_at : gang->asked_at);
    bool may_have_ended = gang->was_soft && waited >= terms.timeout_ms;
    int32_t count = 0;
    subcluster_set subclusters = 0;
    bool is_mixed = false;
    for (size_t i = 0; i < response->allocated.count && !world->over; i++) {
        const struct container *container = &response->allocated.items[i];
        if (is_of_key(container, key)) {
            const struct container_history *history =
                containers_known_history(job->checks, container->id);
            count++;
            subclusters |= subcluster_bit(history->subcluster);
            is_mixed |=
                container->resource.memory_mb != response->allocated.items[0].resource.memory_mb;
            /* Once a soft gang has ended, new grants are like any other. */
            if (!may_have_ended ||
                history->granted_at < gang->called_at - waited + terms.timeout_ms) {
                check_is_fit(job, history);
            }
        }
    }
    if (count < terms.size && !may_have_ended) {
        job_fail(job, "gangs: the AM gets %d of a gang of %d", count, terms.size);
    }
    world_count(world, CHECK_SOFT_GANG_ENDS, count < terms.size);
    world_count(world, CHECK_SOFT_GANG_WAITS, gang->was_soft && !may_have_ended && terms.size > 1);
    if (!gang->was_soft && terms.size > 1) {
        count_whole_gang(job, key);
        world_count(world, CHECK_MIXED_GANG, is_mixed && key == NULL);
        world_count(world, CHECK_WIDE_GANG, subcluster_count(subclusters) > 1);
    }
}

static void check_deliveries(struct job *job, const struct allocate_response *response)
{
    struct gang_history *gang = &job->checks->gang;
    bool is_first = !gang->has_containers;
    for (size_t i = 0; i < response->allocated.count; i++) {
        const struct container *container = &response->allocated.items[i];
        struct allowance *key = asks_allowance(job, container->priority,
                                               container->allocation_request_id, RESOURCE_ANY);
        if (key->gang_asked_at > 0) {
            check_gang(job, response, key);
            key->gang_asked_at = 0;
        } else if (is_first && gang->weakest.size > 0 && !passes_as_usual(job)) {
            check_gang(job, response, NULL);
        }
        is_first = false;
        gang->has_containers = true;
    }
}

/* Those that an RM has handed out, and the AM has not had. */
static void check_held(struct job *job)
{
    struct world *world = job->world;
    struct gang_history *gang = &job->checks->gang;
    for (size_t i = 0; i < job->checks->histories.count; i++) {
        const struct container_history *history = &job->checks->histories.items[i];
        if (!was_held(history) || history->delivered) {
            continue;
        }
        int64_t since = MAX(undisturbed_since(job, history->subcluster), gang->awake_at);
        int64_t age = gang->called_at - MAX(history->granted_at, since);
        if (history->ended_at > 0 || age < 0) {
            continue;
        }
        if (age > part_of_expiry(job, PERCENT_TOO_OLD) && containers_lives(job, history)) {
            job_fail(job, "gangs: %s is held until it is about to expire",
                     trace_container(world, history->id));
        }
        world_count(world, CHECK_GANG_EXPIRY, age > part_of_expiry(job, PERCENT_OLD));
    }
}

/* By memory alone, and on all nodes, so it finds only the plainest lack of room. */
static void check_nothing_is_held_in_vain(struct job *job)
{
    struct world *world = job->world;
    struct gang_history *gang = &job->checks->gang;
    int64_t room_mb = 0;
    int64_t taken = 0;
    bool is_judged = gangs_is_awaited(job) && !gang->was_soft && !passes_as_usual(job) &&
                     gang->left_over == 0 && !gang->lost_journal && !job->checks->has_moved &&
                     !job->checks->lost_journal && gang->asked_at > 0;
    int64_t since = MAX(gang->roomless_since, gang->awake_at);
    /* Only a try shows how an RM rounds a size up. */
    is_judged &= job->traits->am.memory_mb == SMALLEST_MB;
    for (int s = 0; s < world->scenario.rm_count && is_judged; s++) {
        rm_container_array own =
            rm_containers(world->rms[s], job->attempt.application, &world->scratch);
        for (size_t i = 0; i < own.count; i++) {
            room_mb += own.items[i].memory_mb;
        }
        room_mb += rm_totals(world->rms[s]).available_mb;
        taken += (int64_t)own.count + status_at(job, s).pending;
        since = MAX(since, MAX(undisturbed_since(job, s), world->sites[s].lossy_until));
        since =
            MAX(since, world->sites[s].full_until > world->now ? 0 : world->sites[s].full_until);
        is_judged = !world->scenario.subclusters[s].hides_crowd;
    }
    /* Between two looks, another job may free room and a third take it. */
    is_judged &= world->scenario.job_count == 1 || taken > 0;
    if (!is_judged || room_mb >= (int64_t)SMALLEST_MB * terms_now(job).size) {
        gang->roomless_since = 0;
    } else if (gang->roomless_since == 0) {
        gang->roomless_since = world->now;
    } else if (world->now > since + TIME_TO_GIVE_BACK) {
        world_count(world, CHECK_GANG_WITHOUT_ROOM, true);
        if (taken > 0) {
            job_fail(job,
                     "gangs: %" PRId64
                     " containers are held or asked for, though the gang has no room",
                     taken);
        }
    }
}

void gangs_check_answer(struct job *job, const struct allocate_response *response)
{
    struct gang_history *gang = &job->checks->gang;
    if (source_of(job) == GANG_NOWHERE || job->world->over) {
        return;
    }
    gang->call_is_open = false;
    gang->left_over += (int64_t)response->previous_containers.count;
    int64_t wanted = count_wanted(job) + (int64_t)response->allocated.count;
    gang->was_short |= (gang->left_over > 0 || gang->lost_journal) && wanted > 0 &&
                       wanted < job->traits->placement.gang.size;
    check_deliveries(job, response);
    if (job->ending_at == NEVER) {
        check_held(job);
        check_nothing_is_held_in_vain(job);
    }
}

static void note_hit(struct job *job, enum check check, int subcluster, const struct node *node)
{
    struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->histories.count && gangs_is_awaited(job); i++) {
        const struct container_history *history = &checks->histories.items[i];
        if (was_held(history) && history->ended_at == 0 && history->subcluster == subcluster &&
            (node == NULL || node == history->place.node)) {
            checks->gang.came_through |= (check_set)1 << check;
        }
    }
}

void checks_fault_hits(struct world *world, enum check check, int subcluster,
                       const struct node *node)
{
    FOR_EACH_JOB (job, world) {
        note_hit(job, check, subcluster, node);
    }
}

/* containers_check_settled has found that nothing runs but what the AM has. */
void gangs_check_settled(struct job *job)
{
    struct world *world = job->world;
    for (size_t i = 0; i < job->checks->histories.count && source_of(job) != GANG_NOWHERE; i++) {
        const struct container_history *history = &job->checks->histories.items[i];
        world_count(world, CHECK_GANG_RELEASES, was_held(history) && !history->delivered);
    }
    world_count(world, CHECK_COMPETING_GANGS,
                world->scenario.gangs_compete && !job->checks->gang.was_soft);
}
