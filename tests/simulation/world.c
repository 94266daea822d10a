#include "tests/simulation/world.h"

#include <inttypes.h>

#include "common/codec/codec.h"
#include "tests/simulation/checks.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/trace.h"

enum {
    NODE_MB = 1024 * 1024, /* one node can hold any job, so only other tenants make room scarce */
    CONTAINER_MB = 1024,
    EPOCH_SPACING = 1000,
    MAX_HAPPENINGS = 1000000,

    /* In milliseconds. */
    DIRECTING_INTERVAL = 1000,
    HOME_AM_EXPIRY = 40000,
    LAST_STORM = 8000,        /* while the application ends */
    TIME_TO_RECOVER = 30000,  /* for the last timeout, back-off and late call of a storm */
    TIME_TO_SERVE = 300000,   /* for all demand to be met, once there is room */
    TIME_TO_SETTLE = 12000,   /* for the last releases and completions to travel */
    TIME_TO_CLEAN_UP = 30000, /* for the unmanaged AMs to end, once home's application has */
};

void world_schedule(struct world *world, int64_t delay, happening *happen, struct message message)
{
    struct agenda_entry **place = &world->agenda;
    while (*place != NULL && (*place)->at <= world->now + delay) {
        place = &(*place)->next;
    }
    struct agenda_entry *entry = arena_alloc(&world->arena, 1, sizeof(*entry));
    *entry = (struct agenda_entry){world->now + delay, happen, message, *place};
    *place = entry;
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

/* ---- The AM ---- */

static void am_calls(struct world *world, const struct message *message)
{
    bool hangs = world->scenario.ending == ENDING_HANG && world->ending_at != NEVER;
    struct am_call call;
    if (message->serial == world->attempt.number && !hangs && model_am_next(world->am, &call)) {
        daemon_take_am_call(world, &(struct message){.method = call.method,
                                                     .argument = call.argument,
                                                     .serial = message->serial});
    }
}

/* A node refuses a container that its RM has forgotten, and the AM then asks again. */
static void act_on_allocation(struct world *world, const struct allocate_response *response)
{
    if (response->amrm_token.identifier.size > 0) {
        world->am_token.identifier = arena_bytes(&world->arena, response->amrm_token.identifier);
        world->am_token.password = arena_bytes(&world->arena, response->amrm_token.password);
    }
    for (size_t i = 0; i < response->allocated.count; i++) {
        const struct container *container = &response->allocated.items[i];
        int s = scenario_find_node(&world->scenario, container->host)->subcluster;
        if (!rm_launch_container(world->rms[s], container->id)) {
            trace(world, "%s cannot be launched", trace_container(world, container->id));
            model_am_fail_launch(world->am, container->id);
            checks_launch_failed(world, container->id);
        }
    }
}

void world_am_takes_outcome(struct world *world, const struct message *answer)
{
    if (answer->serial != world->attempt.number) {
        return;
    }
    model_am_take(world->am, &answer->outcome);
    checks_am_answered(world, answer);
    struct allocate_response response;
    if (!world->over && answer->method == METHOD_ALLOCATE && answer->outcome.exception == NULL &&
        codec_decode_allocate_response(&world->scratch, answer->outcome.result, &response)) {
        act_on_allocation(world, &response);
    }
    world_schedule(world, world->scenario.heartbeat, am_calls, *answer);
}

void world_start_attempt(struct world *world, int delay)
{
    const struct rm *home = world->rms[world->scenario.home];
    if (world->am != NULL) {
        model_am_destroy(world->am);
    }
    world->attempt = rm_status(home, world->attempt.application).attempt;
    world->am_token = rm_am_token(home, world->attempt.application, &world->arena);
    world->am = model_am_create(&world->scenario.job);
    world_schedule(world, delay, am_calls, (struct message){.serial = world->attempt.number});
}

/* ---- What happens in the sub-clusters ---- */

static void nodes_heartbeat(struct world *world, const struct message *message)
{
    const struct site *site = &world->sites[message->subcluster];
    if (world->now >= site->frozen_until && world->now >= site->down_until) {
        rm_tick(world->rms[message->subcluster], world->now);
    }
    world_schedule(world, world->scenario.subclusters[message->subcluster].tick, nodes_heartbeat,
                   *message);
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
    rm_fill(world->rms[subcluster], NULL, (int64_t)room * CONTAINER_MB);
    world->sites[subcluster].full_until = until;
    world_schedule(world, until - world->now, tenants_leave,
                   (struct message){.subcluster = subcluster});
}

/* ---- The course of a run: serve, settle, end, clean up ---- */

/* No outage outlasts it: home would rightly give up the attempt. */
static int64_t home_expiry(const struct scenario *scenario)
{
    return HOME_AM_EXPIRY + (scenario->stormy ? scenario->room_at : 0);
}

static int64_t calm_at(const struct world *world)
{
    return world->faults_end_at + (world->scenario.stormy ? TIME_TO_RECOVER : 0);
}

static void begin_ending(struct world *world)
{
    world->ending_at = world->now;
    if (world->scenario.stormy) {
        faults_unleash(world, LAST_STORM);
    }
    if (world->scenario.ending == ENDING_FINISH) {
        model_am_finish(world->am);
    } else if (world->scenario.ending == ENDING_KILL) {
        trace(world, "the application is killed");
        rm_kill(world->rms[world->scenario.home], world->attempt.application);
    } else {
        trace(world, "the AM hangs");
    }
}

static void direct_serving(struct world *world)
{
    if (world->now < calm_at(world) || !checks_demand_is_met(world)) {
        world->settled_at = NEVER;
        if (world->now > world->scenario.room_at + TIME_TO_SERVE) {
            world_fail(world, "starvation: %d tasks still wait",
                       model_am_status(world->am).waiting);
        }
    } else if (world->settled_at == NEVER) {
        world->settled_at = world->now;
    } else if (world->now >= world->settled_at + TIME_TO_SETTLE) {
        checks_settled(world);
        begin_ending(world);
    }
}

static void direct_ending(struct world *world)
{
    const char *leftover = checks_leftover(world);
    int64_t expiry = world->scenario.ending == ENDING_HANG ? home_expiry(&world->scenario) : 0;
    int64_t since = calm_at(world) > world->ending_at ? calm_at(world) : world->ending_at;
    if (leftover == NULL) {
        world->over = true;
    } else if (world->now > since + expiry + TIME_TO_CLEAN_UP) {
        world_fail(world, "guarantee 8: %s", leftover);
    }
}

static void direct(struct world *world, const struct message *message)
{
    if (world->ending_at == NEVER) {
        direct_serving(world);
    } else {
        direct_ending(world);
    }
    world_schedule(world, DIRECTING_INTERVAL, direct, *message);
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
    config.key_activation = scenario->room_at + TIME_TO_RECOVER;
    if (subcluster == scenario->home) {
        config.am_expiry = home_expiry(scenario);
    }
    struct rm *rm = rm_create(&config);
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        if (node->subcluster == subcluster) {
            rm_add_node(rm, &(struct rm_node_spec){node->host.name, node->host.rack,
                                                   .memory_mb = NODE_MB, .vcores = 1024});
        }
    }
    return rm;
}

static void launch_am(struct world *world)
{
    struct rm *home = world->rms[world->scenario.home];
    struct submission submission = {
        .id = rm_new_application(home),
        .name = "job",
        .queue = "default",
        .type = "YARN",
        .resource = {.memory_mb = CONTAINER_MB, .vcores = 1},
        .max_attempts = 1 + world->scenario.faults[FAULT_ATTEMPT],
        .keep_containers = world->scenario.keeps_containers,
    };
    rm_submit(home, &submission, "alice", world->now);
    world->attempt.application = submission.id;
    world_start_attempt(world, 0);
}

static void build(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    for (int s = 0; s < scenario->rm_count; s++) {
        world->rms[s] = build_rm(scenario, s);
    }
    launch_am(world);
    for (int s = 0; s < scenario->rm_count; s++) {
        const struct subcluster_traits *traits = &scenario->subclusters[s];
        struct message there = {.subcluster = s};
        world_schedule(world, traits->tick, nodes_heartbeat, there);
        if (traits->crowded) {
            world_crowd(world, s, traits->crowded_room, scenario->room_at);
        }
    }
    world->policy = scenario->policy;
    world->members = subcluster_bit(scenario->rm_count) - 1;
    world->daemon = daemon_create(world);
    world->checks = checks_create(world);
    faults_unleash(world, (int)scenario->room_at);
    world_schedule(world, DIRECTING_INTERVAL, direct, (struct message){0});
}

static void destroy(struct world *world)
{
    daemon_destroy(world->daemon);
    model_am_destroy(world->am);
    for (int s = 0; s < world->scenario.rm_count; s++) {
        rm_destroy(world->rms[s]);
    }
    arena_free(&world->scratch);
    arena_free(&world->arena);
}

bool world_run(uint64_t seed, bool tracing, struct error *error)
{
    struct world world = {
        .dice = dice_seeded(seed),
        .tracing = tracing,
        .settled_at = NEVER,
        .ending_at = NEVER,
    };
    world.scenario = scenario_draw(&world.dice, &world.arena);
    trace_scenario(&world);
    build(&world);
    for (int happenings = 0; !world.over; happenings++) {
        const struct agenda_entry *entry = world.agenda;
        world.agenda = entry->next;
        world.now = entry->at;
        arena_reset(&world.scratch);
        entry->happen(&world, &entry->message);
        if (happenings == MAX_HAPPENINGS) {
            world_fail(&world, "the core spins");
        }
    }
    bool passed = world.failure == NULL ||
                  error_set(error, "at %" PRId64 " ms: %s", world.now, world.failure);
    destroy(&world);
    return passed;
}
