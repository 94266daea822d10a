#include "tests/simulation/world.h"

#include <inttypes.h>

#include "tests/simulation/checks.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/trace.h"

enum {
    NODE_MB = 1024 * 1024, /* one node can hold any job, so only other tenants make room scarce */
    CONTAINER_MB = 1024,
    EPOCH_SPACING = 1000,
    HOME_AM_EXPIRY = 40000,
    MAX_HAPPENINGS = 1000000,

    /* In milliseconds. */
    DIRECTING_INTERVAL = 1000,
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

/* ---- The network ---- */

static const char *copy_text(struct world *world, const char *text)
{
    return text ? arena_string(&world->arena, text) : NULL;
}

static int delay_to_rm(struct world *world, int subcluster)
{
    return dice_roll(&world->dice, 1, world->scenario.subclusters[subcluster].max_delay);
}

static void rm_takes_call(struct world *world, const struct message *message)
{
    struct message reply = *message;
    reply.outcome = rm_call(world->rms[message->subcluster], &message->caller, message->method,
                            message->argument, world->now, &world->arena);
    checks_rm_answered(world, &reply);
    world_schedule(world, delay_to_rm(world, reply.subcluster), daemon_take_rm_reply, reply);
}

void world_send_to_rm(struct world *world, const struct rm_call *call, int daemon_life)
{
    struct message message = {
        .subcluster = call->subcluster,
        .method = call->method,
        .argument = arena_bytes(&world->arena, call->argument),
        .caller.user = copy_text(world, call->user),
        .caller.token.identifier = arena_bytes(&world->arena, call->token.identifier),
        .caller.token.password = arena_bytes(&world->arena, call->token.password),
        .daemon_life = daemon_life,
    };
    world_schedule(world, delay_to_rm(world, call->subcluster), rm_takes_call, message);
}

static void am_calls(struct world *world, const struct message *message)
{
    (void)message;
    bool hangs = world->scenario.ending == ENDING_HANG && world->ending_at != NEVER;
    struct am_call call;
    if (!hangs && model_am_next(world->am, &call)) {
        world->am_method = call.method;
        struct message sent = {.method = call.method,
                               .argument = arena_bytes(&world->arena, call.argument)};
        world_schedule(world, 1, daemon_take_am_call, sent);
    }
}

static void am_takes_outcome(struct world *world, const struct message *message)
{
    model_am_take(world->am, &message->outcome);
    checks_am_answered(world, &message->outcome);
    world_schedule(world, world->scenario.heartbeat, am_calls, (struct message){0});
}

void world_send_to_am(struct world *world, const struct outcome *outcome)
{
    struct message message = {
        .outcome.result = arena_bytes(&world->arena, outcome->result),
        .outcome.exception = copy_text(world, outcome->exception),
        .outcome.message = copy_text(world, outcome->message),
    };
    world_schedule(world, 1, am_takes_outcome, message);
}

/* ---- What happens in the sub-clusters ---- */

static void nodes_heartbeat(struct world *world, const struct message *message)
{
    rm_tick(world->rms[message->subcluster], world->now);
    world_schedule(world, world->scenario.subclusters[message->subcluster].tick, nodes_heartbeat,
                   *message);
}

static void tenants_leave(struct world *world, const struct message *message)
{
    trace(world, "sc%d has room", message->subcluster);
    rm_unfill(world->rms[message->subcluster], NULL);
}

static void container_fails(struct world *world, const struct message *message)
{
    struct rm *rm = world->rms[message->subcluster];
    rm_container_array live = rm_containers(rm, world->attempt.application, &world->scratch);
    if (live.count == 0) {
        return;
    }
    const struct rm_container *victim =
        &live.items[dice_roll(&world->dice, 0, (int)live.count - 1)];
    if (victim->launched) {
        trace(world, "%s fails", trace_container(world, victim->id));
        rm_complete_container(rm, victim->id, 1, world->now);
    }
}

/* ---- The course of a run: serve, settle, end, clean up ---- */

static void begin_ending(struct world *world)
{
    world->ending_at = world->now;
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
    if (world->now < world->scenario.room_at || !checks_demand_is_met(world)) {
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
    int64_t expiry = world->scenario.ending == ENDING_HANG ? HOME_AM_EXPIRY : 0;
    if (leftover == NULL) {
        world->over = true;
    } else if (world->now > world->ending_at + expiry + TIME_TO_CLEAN_UP) {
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
    config.epoch = subcluster * EPOCH_SPACING;
    config.secret = (uint64_t)subcluster + 1;
    config.locality_delay = scenario->subclusters[subcluster].locality_delay;
    config.off_switch_limit = scenario->subclusters[subcluster].off_switch_limit;
    config.launch_on_delivery = true;
    if (subcluster == scenario->home) {
        config.am_expiry = HOME_AM_EXPIRY;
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
        .max_attempts = 1,
    };
    rm_submit(home, &submission, "alice", world->now);
    world->attempt = rm_status(home, submission.id).attempt;
    world->am_token = rm_am_token(home, submission.id, &world->arena);
    world->am = model_am_create(&world->scenario.job);
    world_schedule(world, 0, am_calls, (struct message){0});
}

/* Half of them fall into the first seconds, when the most is going on. */
static void scatter(struct world *world, int times, happening *happen)
{
    for (int i = 0; i < times; i++) {
        int latest = dice_chance(&world->dice, 50) ? 5000 : (int)world->scenario.room_at;
        int at = dice_roll(&world->dice, 0, latest);
        int subcluster = dice_roll(&world->dice, 0, world->scenario.rm_count - 1);
        world_schedule(world, at, happen, (struct message){.subcluster = subcluster});
    }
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
            rm_fill(world->rms[s], NULL, (int64_t)traits->crowded_room * CONTAINER_MB);
            world_schedule(world, scenario->room_at, tenants_leave, there);
        }
    }
    world->daemon = daemon_create(world);
    world->checks = checks_create(world);
    scatter(world, scenario->container_failures, container_fails);
    scatter(world, scenario->daemon_restarts, daemon_restart);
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
