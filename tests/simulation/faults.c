#include "tests/simulation/faults.h"

#include <sys/param.h>

#include "tests/simulation/checks.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/job.h"
#include "tests/simulation/trace.h"

enum { CONTAINER_FAILED = 1, BUSY_START = 5000, MOST_ROLLS = 16, LONGEST_GRACE = 15000 };

/* Of a member that gangs need. A daemon that has never known it refuses them at their timeout. */
enum { LONGEST_ABSENCE = 4000 };

static struct site *site_of(struct world *world, const struct message *message)
{
    return &world->sites[message->subcluster];
}

/* Moves `until` to the end of a fault that begins now: soon, or long after every timeout. */
static void prolong(struct world *world, int64_t *until)
{
    int longest = rng_chance(&world->rng, 50) ? 3000 : 100000;
    int64_t end = world->now + rng_below(&world->rng, 1, longest);
    end = end < world->faults_end_at ? end : world->faults_end_at;
    *until = end > *until ? end : *until;
    trace(world, "it lasts until %.3f", (double)*until / 1000);
}

static void outage(struct world *world, const struct message *message, int64_t *until)
{
    prolong(world, until);
    checks_trouble(world, message->subcluster, *until);
}

static void lose_messages(struct world *world, const struct message *message)
{
    prolong(world, &site_of(world, message)->lossy_until);
}

static void lose_answers(struct world *world, const struct message *message)
{
    prolong(world, &message->job->answers_lossy_until);
    daemon_hang_up(world->daemons[message->job->daemon], message->job);
}

static void partition(struct world *world, const struct message *message)
{
    outage(world, message, &site_of(world, message)->cut_until);
}

static void freeze(struct world *world, const struct message *message)
{
    outage(world, message, &site_of(world, message)->frozen_until);
}

static void refuse_launches(struct world *world, const struct message *message)
{
    outage(world, message, &site_of(world, message)->refuses_until);
}

static void restart(struct world *world, const struct message *message, bool recover)
{
    struct site *site = site_of(world, message);
    checks_fault_hits(world, CHECK_GANG_LOSSES, message->subcluster, NULL);
    FOR_EACH_JOB (job, world) {
        checks_rm_restarts(job, message->subcluster, recover);
    }
    rm_restart(world->rms[message->subcluster], recover, world->now);
    site->life++;
    outage(world, message, &site->down_until);
}

/* An RM that has stored a finish and then restarts no longer takes the AM's token, so the AM could
 * not hear the confirmation with or without a proxy. */
static void fail_over(struct world *world, const struct message *message)
{
    if (message->subcluster != world->scenario.home || !job_any_is_finishing(world)) {
        restart(world, message, true);
    }
}

/* At home this would simply end the application. */
static void restart_blank(struct world *world, const struct message *message)
{
    if (message->subcluster != world->scenario.home) {
        restart(world, message, false);
    }
}

/* Only home's tokens reach the AM, so it rolls most. */
static void roll_key(struct world *world, const struct message *message)
{
    int s = rng_chance(&world->rng, 40) ? world->scenario.home : message->subcluster;
    world->sites[s].rolls_due += rng_below(&world->rng, 1, MOST_ROLLS);
}

static void change_view(struct world *world)
{
    for (int d = 0; d < world->scenario.daemon_count; d++) {
        daemon_change_view(world->daemons[d]);
    }
    FOR_EACH_JOB (job, world) {
        checks_view_changed(job);
    }
}

static void change_weight(struct world *world, const struct message *message)
{
    int least = message->subcluster == world->scenario.anchor ||
                subcluster_in(message->subcluster, world->scenario.needed);
    double weight = rng_chance(&world->rng, 40) ? least : rng_below(&world->rng, 1, 10);
    world->policy.weights[message->subcluster] = weight / 10;
    trace(world, "its weight is now %.1f", weight / 10);
    change_view(world);
}

static void rejoin(struct world *world, const struct message *message)
{
    trace(world, "sc%d is a member again", message->subcluster);
    world->members |= subcluster_bit(message->subcluster);
    change_view(world);
}

static void end_drain(struct world *world, const struct message *message)
{
    trace(world, "sc%d is in service", message->subcluster);
    world->drained &= ~subcluster_bit(message->subcluster);
    change_view(world);
}

/* A sub-cluster is drained or put back in service, or loses its address for a while. */
static void change_members(struct world *world, const struct message *message)
{
    int s = message->subcluster;
    if (s != world->scenario.anchor && rng_chance(&world->rng, 50)) {
        checks_fault_hits(world, CHECK_GANG_DRAINS, s, NULL);
        world->drained ^= subcluster_bit(s);
        trace(world, "it is %s", subcluster_in(s, world->drained) ? "drained" : "in service");
        if (subcluster_in(s, world->scenario.needed)) {
            world_schedule(world, world->faults_end_at - world->now, end_drain, message);
        }
    } else if (s != world->scenario.home) {
        int64_t until = 0;
        outage(world, message, &until);
        if (subcluster_in(s, world->scenario.needed)) {
            until = MIN(until, world->now + LONGEST_ABSENCE);
        }
        world->members &= ~subcluster_bit(s);
        world_schedule(world, until - world->now, rejoin, message);
    }
    change_view(world);
}

static void fill(struct world *world, const struct message *message)
{
    int64_t until = 0;
    prolong(world, &until);
    world_crowd(world, message->subcluster, rng_below(&world->rng, 0, 2), until);
}

static void fail_container(struct world *world, const struct message *message)
{
    struct rm *rm = world->rms[message->subcluster];
    rm_container_array live = rm_containers(rm, message->job->attempt.application, &world->scratch);
    if (live.count == 0) {
        return;
    }
    const struct rm_container *victim = &live.items[rng_below(&world->rng, 0, (int)live.count - 1)];
    if (victim->launched) {
        trace(world, "%s fails", trace_container(world, victim->id));
        rm_complete_container(rm, victim->id, CONTAINER_FAILED, world->now);
    }
}

static void preempt(struct world *world, const struct message *message)
{
    if (message->rm_life == site_of(world, message)->life &&
        rm_preempt(world->rms[message->subcluster], message->container)) {
        trace(world, "%s is preempted", trace_container(world, message->container));
    }
}

/* The RM warns of some containers, and takes most of those that are not given back. */
static void claim_room(struct world *world, const struct message *message)
{
    struct rm *rm = world->rms[message->subcluster];
    rm_container_array live = rm_containers(rm, message->job->attempt.application, &world->scratch);
    struct message kill = *message;
    kill.rm_life = site_of(world, message)->life;
    for (size_t i = 0; i < live.count; i++) {
        kill.container = live.items[i].id;
        int grace = rng_below(&world->rng, 1, LONGEST_GRACE);
        if (rng_chance(&world->rng, 50) && rm_warn_of_preemption(rm, kill.container) &&
            world->now + grace < world->faults_end_at) {
            world_schedule(world, grace, preempt, &kill);
        }
    }
}

/* On another node, an AM first needs its files. */
static void retry_on(struct job *job, int daemon)
{
    job_retry(job, daemon, rng_below(&job->world->rng, daemon == job->daemon ? 1 : 4000, 12000));
}

static void retry_attempt(struct world *world, const struct message *message)
{
    (void)world;
    if (message->job->ending_at == NEVER) {
        retry_on(message->job, message->daemon);
    }
}

static void kill_daemon(struct world *world, const struct message *message)
{
    daemon_restart(world->daemons[message->daemon]);
}

static void crash_daemon(struct world *world, const struct message *message)
{
    daemon_doom(world->daemons[message->daemon]);
}

/* An AM that is registering again looks like a new one, so a daemon must remember why it does. */
static void lose_journal(struct world *world, const struct message *message)
{
    FOR_EACH_JOB (job, world) {
        if (job->is_resuming) {
            return;
        }
    }
    daemon_lose_journal(world->daemons[message->job->daemon]);
}

/* The AMs die with their node, and go on on the other. It comes back with an empty disk. */
static void lose_node(struct world *world, const struct message *message)
{
    int lost = message->job->daemon;
    FOR_EACH_JOB (job, world) {
        if (job->daemon == lost && job->ending_at != NEVER) {
            return;
        }
    }
    FOR_EACH_JOB (job, world) {
        if (job->daemon == lost) {
            retry_on(job, DAEMONS - 1 - lost);
            checks_node_lost(job);
        }
    }
    daemon_lose_journal(world->daemons[lost]);
}

static void silence_am(struct world *world, const struct message *message)
{
    if (message->job->ending_at == NEVER) {
        prolong(world, &message->job->silent_until);
    }
}

/* Takes a host of the sub-cluster away, until `returns` happens. It prefers one of the job's. */
static int take_host(struct world *world, const struct message *message, happening *returns)
{
    struct message target = *message;
    do {
        target.node = rng_below(&world->rng, 0, world->scenario.node_count - 1);
    } while (world->scenario.nodes[target.node].subcluster != message->subcluster);
    rm_container_array live = rm_containers(world->rms[message->subcluster],
                                            message->job->attempt.application, &world->scratch);
    if (live.count > 0) {
        const char *host = live.items[rng_below(&world->rng, 0, (int)live.count - 1)].host;
        target.node = (int)(scenario_find_node(&world->scenario, host) - world->scenario.nodes);
    }
    trace(world, "it strikes %s", world->scenario.nodes[target.node].host.name);
    int64_t until = 0;
    prolong(world, &until);
    checks_host_is_away(world, message->subcluster, until);
    world_schedule(world, until - world->now, returns, &target);
    return target.node;
}

static void end_host_drain(struct world *world, const struct message *message)
{
    world->draining[message->node] = false;
    change_view(world);
}

static void drain_host(struct world *world, const struct message *message)
{
    int n = take_host(world, message, end_host_drain);
    checks_fault_hits(world, CHECK_GANG_DRAINS, message->subcluster, &world->scenario.nodes[n]);
    world->draining[n] = true;
    change_view(world);
}

static void restore_worker(struct world *world, const struct message *message)
{
    rm_restore_node(world->rms[message->subcluster],
                    world->scenario.nodes[message->node].host.name);
}

static void lose_worker(struct world *world, const struct message *message)
{
    const struct node *node = &world->scenario.nodes[take_host(world, message, restore_worker)];
    if (node != scenario_node_of_ams(&world->scenario)) {
        checks_fault_hits(world, CHECK_GANG_LOSSES, node->subcluster, node);
        rm_lose_node(world->rms[node->subcluster], node->host.name, world->now);
    }
}

/* The operator removes the queue's gang, or sets one that is no larger than the scenario's. */
static void edit_gang(struct world *world, const struct message *message)
{
    struct gang_terms *terms = &world->placement.gang;
    *terms = message->job->traits->placement.gang;
    terms->size = rng_chance(&world->rng, 25) ? 0 : rng_below(&world->rng, 1, terms->size);
    terms->soft |= rng_chance(&world->rng, 15);
    trace(world, "its size is now %d%s", terms->size, terms->soft ? ", and it is soft" : "");
    FOR_EACH_JOB (job, world) {
        checks_gang_is_edited(job);
    }
    change_view(world);
}

static const struct {
    const char *name;
    happening *strike;
} kinds[FAULT_COUNT] = {
    [FAULT_LOSSY_LINE] = {"lossy line", lose_messages},
    [FAULT_LOST_ANSWERS] = {"lost answers", lose_answers},
    [FAULT_PARTITION] = {"partition", partition},
    [FAULT_FROZEN_RM] = {"frozen RM", freeze},
    [FAULT_REFUSED_LAUNCH] = {"refused launches", refuse_launches},
    [FAULT_FAILOVER] = {"failover", fail_over},
    [FAULT_BLANK_RESTART] = {"restart without recovery", restart_blank},
    [FAULT_KEY_ROLL] = {"token roll-over", roll_key},
    [FAULT_WEIGHTS] = {"weight change", change_weight},
    [FAULT_MEMBERS] = {"member change", change_members},
    [FAULT_FULL] = {"other tenants", fill},
    [FAULT_CONTAINER] = {"container failure", fail_container},
    [FAULT_PREEMPTION] = {"preemption", claim_room},
    [FAULT_ATTEMPT] = {"attempt retry", retry_attempt},
    [FAULT_DAEMON_KILLED] = {"daemon killed", kill_daemon},
    [FAULT_DAEMON_CRASH] = {"daemon crash in an update", crash_daemon},
    [FAULT_JOURNAL_LOSS] = {"journal loss", lose_journal},
    [FAULT_NODE_LOSS] = {"node loss", lose_node},
    [FAULT_SILENT_AM] = {"silent AM", silence_am},
    [FAULT_HOST_DRAIN] = {"host drain", drain_host},
    [FAULT_WORKER_LOSS] = {"loss of a node without an AM", lose_worker},
    [FAULT_GANG_EDIT] = {"edit of the queue's gang", edit_gang},
};

const char *faults_name(enum fault fault)
{
    return kinds[fault].name;
}

static void strike(struct world *world, const struct message *message)
{
    trace(world, "FAULT: %s%s, sc%d", trace_job(message->job), kinds[message->fault].name,
          message->subcluster);
    kinds[message->fault].strike(world, message);
}

/* Half of them fall into the first seconds, when the most is going on. */
void faults_unleash(struct world *world, int duration)
{
    world->faults_end_at = world->now + duration;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        for (int i = 0; i < world->scenario.faults[fault]; i++) {
            bool early = rng_chance(&world->rng, 50) && duration > BUSY_START;
            int delay = rng_below(&world->rng, 0, (early ? BUSY_START : duration) - 1);
            struct message target = {.fault = fault};
            target.subcluster = rng_below(&world->rng, 0, world->scenario.rm_count - 1);
            target.daemon = rng_below(&world->rng, 0, world->scenario.daemon_count - 1);
            target.job = &world->jobs[rng_below(&world->rng, 0, world->scenario.job_count - 1)];
            world_schedule(world, delay, strike, &target);
        }
    }
}
