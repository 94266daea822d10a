#include "tests/simulation/world.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/job.h"
#include "tests/simulation/keys.h"
#include "tests/simulation/rounds.h"
#include "tests/simulation/trace.h"

enum {
    NODE_MB = 1024 * 1024, /* one node can hold any job, so only other tenants make room scarce */
    CONTAINER_MB = 1024,
    EPOCH_SPACING = 1000,
    MAX_HAPPENINGS_A_MINUTE = 200000,
    LULL_TICK = 30000,
};

struct agenda_entry {
    struct agenda_entry *next;
    int64_t at;
    happening *happen;
    struct message message;
    uint8_t contents[];
};

static size_t size_of_text(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const void *move_to(uint8_t **place, const void *data, size_t size)
{
    *place += size;
    return size > 0 ? memcpy(*place - size, data, size) : NULL;
}

void world_schedule(struct world *world, int64_t delay, happening *happen,
                    const struct message *message)
{
    const struct token *token = &message->caller.token;
    size_t user = size_of_text(message->caller.user);
    size_t exception = size_of_text(message->outcome.exception);
    size_t text = size_of_text(message->outcome.message);
    struct agenda_entry *entry =
        alloc_resize(NULL, 1,
                     sizeof(*entry) + message->argument.size + message->outcome.result.size +
                         token->identifier.size + token->password.size + user + exception + text);
    entry->at = world->now + delay;
    entry->happen = happen;
    entry->message = *message;

    struct message *copy = &entry->message;
    uint8_t *place = entry->contents;
    struct bytes *parts[] = {&copy->argument, &copy->outcome.result, &copy->caller.token.identifier,
                             &copy->caller.token.password};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i]->data = move_to(&place, parts[i]->data, parts[i]->size);
    }
    copy->caller.user = move_to(&place, copy->caller.user, user);
    copy->outcome.exception = move_to(&place, copy->outcome.exception, exception);
    copy->outcome.message = move_to(&place, copy->outcome.message, text);

    struct agenda_entry **link = &world->agenda;
    while (*link != NULL && (*link)->at <= entry->at) {
        link = &(*link)->next;
    }
    entry->next = *link;
    *link = entry;
}

void world_fail(struct world *world, const char *format, ...)
{
    if (world->failure == NULL) {
        va_list arguments;
        va_start(arguments, format);
        world->failure = arena_vformat(&world->arena, format, arguments);
        va_end(arguments);
    }
    world->over = true;
}

/* ---- What happens in the sub-clusters ---- */

static void nodes_heartbeat(struct world *world, int subcluster, int64_t until)
{
    struct site *site = &world->sites[subcluster];
    while (site->tick_at <= until) {
        if (site->tick_at >= site->frozen_until && site->tick_at >= site->down_until) {
            rm_tick(world->rms[subcluster], site->tick_at);
            keys_tend(world, subcluster);
        }
        site->tick_at += site->tick_at + LULL_TICK < world->lull_until
                             ? LULL_TICK
                             : world->scenario.subclusters[subcluster].tick;
    }
}

static void tenants_leave(struct world *world, const struct message *message)
{
    if (world->now >= world->sites[message->subcluster].full_until) {
        trace(world, "sc%d has room", message->subcluster);
        rm_unfill(world->rms[message->subcluster], NULL);
    }
}

void world_crowd(struct world *world, int subcluster, int room, int64_t until)
{
    const char *scarce = world->scenario.subclusters[subcluster].scarce;
    /* An RM tells an application its headroom only while a node has a core to offer. */
    int leave = strcmp(scarce, RM_VCORES) == 0
                    ? room * JOB_VCORES + 1
                    : room * (strcmp(scarce, RM_GPU) == 0 ? JOB_GPUS : CONTAINER_MB);
    rm_fill(world->rms[subcluster], NULL, scarce, leave);
    world->sites[subcluster].full_until = until;
    world_schedule(world, until - world->now, tenants_leave,
                   &(struct message){.subcluster = subcluster});
}

/* ---- Setting up ---- */

static struct rm *build_rm(const struct scenario *scenario, int subcluster)
{
    struct rm_config config = rm_default_config();
    static const char *const other_queues[] = {"other", NULL};
    config.queues = scenario->subclusters[subcluster].lacks_queue ? other_queues : NULL;
    config.epoch = scenario->epochs_clash ? 0 : subcluster * EPOCH_SPACING;
    config.secret = (uint64_t)subcluster + 1;
    config.locality_delay = scenario->subclusters[subcluster].locality_delay;
    config.off_switch_limit = scenario->subclusters[subcluster].off_switch_limit;
    config.container_expiry = scenario->timing.container_expiry;
    if (scenario->dominant) {
        config.dominant = true;
        config.maximum_customs = (struct rm_customs){{{RM_GPU, JOB_GPUS}}};
    }
    if (subcluster == scenario->home) {
        config.am_expiry = scenario->home_expiry;
        config.key_activation = config.am_expiry * 3 / 2;
    }
    struct rm *rm = rm_create(&config);
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        if (node->subcluster == subcluster) {
            rm_add_node(rm, &(struct rm_node_spec){node->host.name, node->host.rack,
                                                   .memory_mb = node->memory_mb ?: NODE_MB,
                                                   .vcores = 1024, .customs = {{{RM_GPU, 1024}}}});
        }
    }
    return rm;
}

static void build(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    for (int s = 0; s < scenario->rm_count; s++) {
        world->rms[s] = build_rm(scenario, s);
        world->sites[s].tick_at = scenario->subclusters[s].tick;
    }
    for (int j = 0; j < scenario->job_count; j++) {
        job_submit(world, j);
    }
    for (int s = 0; s < scenario->rm_count; s++) {
        if (scenario->subclusters[s].crowded) {
            world_crowd(world, s, scenario->subclusters[s].crowded_room, scenario->room_at);
        }
    }
    world->policy = scenario->policy;
    world->placement = scenario->placement;
    world->members = subcluster_bit(scenario->rm_count) - 1;
    for (int d = 0; d < scenario->daemon_count; d++) {
        world->daemons[d] = daemon_create(world, d);
    }
    rounds_begin(world);
}

static void destroy(struct world *world)
{
    for (int d = 0; d < world->scenario.daemon_count; d++) {
        daemon_destroy(world->daemons[d]);
    }
    FOR_EACH_JOB (job, world) {
        job_free(job);
    }
    for (int s = 0; s < world->scenario.rm_count; s++) {
        rm_destroy(world->rms[s]);
    }
    while (world->agenda != NULL) {
        struct agenda_entry *entry = world->agenda;
        world->agenda = entry->next;
        free(entry);
    }
    arena_free(&world->scratch);
    arena_free(&world->arena);
}

static void happen_next(struct world *world)
{
    struct agenda_entry *entry = world->agenda;
    int64_t at = entry->at;
    struct daemon *waking = NULL;
    for (int d = 0; d < world->scenario.daemon_count; d++) {
        int64_t wake_at = daemon_wake_at(world->daemons[d]);
        waking = wake_at < at ? world->daemons[d] : waking;
        at = wake_at < at ? wake_at : at;
    }
    world->now = at > world->now ? at : world->now;
    arena_reset(&world->scratch);
    for (int s = 0; s < world->scenario.rm_count; s++) {
        nodes_heartbeat(world, s, world->now);
    }
    if (waking != NULL) {
        daemon_wake(waking);
    } else {
        world->agenda = entry->next;
        entry->happen(world, &entry->message);
        free(entry);
    }
}

bool world_run(uint64_t seed, bool tracing, check_set *in_force, struct error *error)
{
    struct world world = {.rng = rng_seeded(seed), .tracing = tracing, .settled_at = NEVER};
    scenario_draw(&world.scenario, seed, &world.rng, &world.arena);
    trace_scenario(&world);
    build(&world);
    while (!world.over) {
        int64_t minute_end = world.now + MINUTE;
        for (int happenings = 0; !world.over && world.now < minute_end; happenings++) {
            happen_next(&world);
            if (happenings == MAX_HAPPENINGS_A_MINUTE) {
                world_fail(&world, "the core spins");
            }
        }
    }
    bool passed = world.failure == NULL ||
                  error_set(error, "at %" PRId64 " ms: %s", world.now, world.failure);
    *in_force = world.in_force;
    destroy(&world);
    return passed;
}
