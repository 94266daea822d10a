#include "tests/simulation/daemon.h"

#include "common/base/alloc.h"
#include "tests/simulation/checks.h"
#include "tests/simulation/listings.h"
#include "tests/simulation/network.h"
#include "tests/simulation/trace.h"

enum { LISTING_INTERVAL = 1000 };

struct daemon {
    struct subcluster_names names;
    struct queues *queues;
    struct listings listings;
    struct view view;

    ARRAY(struct record) records; /* in the world's arena; one for each kind and key */

    bool down;
    int dooms; /* crashes to come */
    int last_serial;
    int awaited[MAX_RMS]; /* the serial of the call in flight, or 0 */
    struct application *application;
    bool am_is_waiting;
    struct message am_call;
    int64_t wake_at;
};

/* The order is that of the weights, so the faults that change them change it too. */
static struct policy policy_of(const struct world *world)
{
    struct policy policy = world->policy;
    policy.placement = &world->scenario.placement;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        for (int other = 0; other < world->scenario.rm_count && policy.weights[s] > 0; other++) {
            policy.ranks[s] += policy.weights[other] > policy.weights[s] ||
                               (policy.weights[other] == policy.weights[s] && other <= s);
        }
    }
    return policy;
}

static void add_tier(struct queues *queues, struct world *world)
{
    struct tier tier = {.name = "elastic", .elastic = true};
    *ARRAY_PUSH(&world->scratch, tier.hosts) = "vm-*";
    for (int n = 0; n < world->scenario.node_count; n++) {
        if (world->scenario.nodes[n].elastic) {
            *ARRAY_PUSH(&world->scratch, tier.hosts) = world->scenario.nodes[n].host.name;
        }
    }
    struct error error;
    if (!queues_add_tier(queues, &tier, &error)) {
        world_fail(world, "%s", error.message);
    }
}

static void set_view(struct daemon *daemon, struct world *world)
{
    struct error error;
    if (daemon->queues != NULL) {
        queues_destroy(daemon->queues);
    }
    daemon->queues = queues_create();
    if (world->scenario.placement.tier_count > 0) {
        add_tier(daemon->queues, world);
    }
    struct policy policy = policy_of(world);
    queues_add(daemon->queues, "*", &policy, &error);
    daemon->view.queues = daemon->queues;
    daemon->view.members = world->members;
    daemon->view.active = world->members & ~world->drained;
    daemon->view.generation++;
}

void daemon_change_view(struct world *world)
{
    set_view(world->daemon, world);
    checks_view_changed(world);
}

static void tend_listing(struct world *world, const struct message *message)
{
    listings_tend(&world->daemon->listings, world, message->subcluster, &world->daemon->view);
    world_schedule(world, LISTING_INTERVAL, tend_listing, *message);
}

struct daemon *daemon_create(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    struct daemon *daemon = alloc_zeroed(1, sizeof(*daemon));
    struct error error;
    for (int s = 0; s < scenario->rm_count; s++) {
        subcluster_number(&daemon->names, arena_format(&world->scratch, "sc%d", s), &error);
    }
    daemon->view = (struct view){
        .subclusters = &daemon->names,
        .home = scenario->home,
        .timing = scenario->timing,
    };
    listings_reset(&daemon->listings, scenario, &daemon->view);
    set_view(daemon, world);
    daemon->wake_at = NEVER;
    for (int s = 0; s < scenario->rm_count; s++) {
        world_schedule(
            world, scenario_is_steered(scenario) ? dice_roll(&world->dice, 1, LISTING_INTERVAL) : 1,
            tend_listing, (struct message){.subcluster = s});
    }
    return daemon;
}

/* Its timer and its connections go with it. */
static void drop_application(struct daemon *daemon)
{
    if (daemon->application != NULL) {
        application_destroy(daemon->application);
    }
    daemon->application = NULL;
    daemon->wake_at = NEVER;
    memset(daemon->awaited, 0, sizeof(daemon->awaited));
}

void daemon_destroy(struct daemon *daemon)
{
    drop_application(daemon);
    queues_destroy(daemon->queues);
    listings_free(&daemon->listings);
    subcluster_names_free(&daemon->names);
    free(daemon);
}

bool daemon_is_idle(const struct daemon *daemon)
{
    return !daemon->down && daemon->application == NULL;
}

static void store(struct world *world, const struct record *record)
{
    struct daemon *daemon = world->daemon;
    for (size_t i = 0; i < daemon->records.count; i++) {
        struct record *stored = &daemon->records.items[i];
        if (stored->kind == record->kind && bytes_equal(stored->key, record->key)) {
            *stored = daemon->records.items[--daemon->records.count];
            break;
        }
    }
    if (!record->deleted) {
        *ARRAY_PUSH(&world->arena, daemon->records) = (struct record){
            .kind = record->kind,
            .key = arena_bytes(&world->arena, record->key),
            .value = arena_bytes(&world->arena, record->value),
        };
    }
}

static void answer_am(struct world *world, const struct outcome *outcome)
{
    if (world->daemon->am_is_waiting) {
        world->daemon->am_is_waiting = false;
        network_send_to_am(world, &world->daemon->am_call, outcome);
    }
}

void daemon_hang_up(struct world *world, const struct message *message)
{
    (void)message;
    answer_am(world, &network_broken);
}

static void lose_application(struct world *world)
{
    answer_am(world, &network_broken);
    drop_application(world->daemon);
    checks_connections_lost(world);
}

/* An update is carried out in acts: the commit, each call, and the answer. */
static void carry_out(struct world *world, const struct update *update, int acts)
{
    struct daemon *daemon = world->daemon;
    if (acts-- > 0) {
        for (size_t i = 0; i < update->records.count; i++) {
            store(world, &update->records.items[i]);
        }
        if (update->ended) {
            daemon->records.count = 0;
        }
    }
    for (size_t i = 0; i < update->calls.count && acts-- > 0; i++) {
        const struct rm_call *call = &update->calls.items[i];
        daemon->awaited[call->subcluster] = ++daemon->last_serial;
        network_send_to_rm(world, call, daemon->last_serial);
    }
    if (acts > 0 && (update->refused || update->answered)) {
        answer_am(world, update->refused ? &update->refusal : &update->answer);
    }
}

void daemon_doom(struct world *world, const struct message *message)
{
    (void)message;
    world->daemon->dooms++;
}

/* A crash prefers the updates that have something to lose. */
static bool crashes_in(struct world *world, const struct update *update)
{
    bool crashes = world->daemon->dooms > 0 && world->now < world->faults_end_at &&
                   dice_chance(&world->dice, update->records.count > 0 ? 40 : 2);
    world->daemon->dooms -= crashes;
    return crashes;
}

static void wake(struct world *world, const struct message *message);

static void step(struct world *world, const struct event *event)
{
    struct daemon *daemon = world->daemon;
    struct update update;
    application_step(daemon->application, event, world->now, &world->scratch, &update);
    trace_update(world, &update);
    checks_step(world, event, &update);
    listings_want(&daemon->listings, &update, world->now);

    int acts = (int)update.calls.count + 2;
    if (crashes_in(world, &update)) {
        int done = dice_roll(&world->dice, 0, acts - 1);
        trace(world, "the daemon gets through %d of this update's %d acts", done, acts);
        carry_out(world, &update, done);
        daemon_restart(world, &(struct message){0});
        return;
    }
    carry_out(world, &update, acts);
    if (update.ended) {
        lose_application(world);
    } else if (update.wake_at != daemon->wake_at) {
        daemon->wake_at = update.wake_at;
        if (update.wake_at != NEVER) {
            int64_t delay = update.wake_at > world->now ? update.wake_at - world->now : 0;
            world_schedule(world, delay, wake, (struct message){0});
        }
    }
}

/* A timer that was replaced stays on the agenda, and finds that it is not due. */
static void wake(struct world *world, const struct message *message)
{
    (void)message;
    if (world->daemon->wake_at <= world->now) {
        world->daemon->wake_at = NEVER;
        step(world, &(struct event){.kind = EVENT_TIMER});
    }
}

static uint64_t draw_seed(struct world *world)
{
    return (uint64_t)dice_roll(&world->dice, 0, 1000000);
}

void daemon_take_am_call(struct world *world, const struct message *message)
{
    struct daemon *daemon = world->daemon;
    daemon->am_is_waiting = true;
    daemon->am_call = (struct message){.method = message->method, .serial = message->serial};
    world->am_method = message->method;
    if (daemon->down) {
        answer_am(world, &network_broken);
        return;
    }
    if (daemon->application == NULL) {
        daemon->application =
            application_create(&daemon->view, world->attempt.application, draw_seed(world));
    }
    trace_call(world, "AM -> core", message->method, message->argument);
    step(world, &(struct event){
                    .kind = EVENT_AM_CALL,
                    .method = message->method,
                    .argument = message->argument,
                    .attempt = world->attempt,
                    .token = world->am_token,
                });
}

void daemon_take_rm_reply(struct world *world, const struct message *message)
{
    if (message->serial != world->daemon->awaited[message->subcluster]) {
        return;
    }
    world->daemon->awaited[message->subcluster] = 0;
    trace_reply(world, message);
    step(world, &(struct event){
                    .kind = EVENT_RM_REPLY,
                    .subcluster = message->subcluster,
                    .outcome = message->outcome,
                });
}

static void shuffle_records(struct world *world)
{
    struct record *records = world->daemon->records.items;
    for (int last = (int)world->daemon->records.count - 1; last > 0; last--) {
        int other = dice_roll(&world->dice, 0, last);
        struct record moved = records[other];
        records[other] = records[last];
        records[last] = moved;
    }
}

static void start(struct world *world, const struct message *message)
{
    (void)message;
    struct daemon *daemon = world->daemon;
    trace(world, "the daemon starts from %zu records", daemon->records.count);
    daemon->down = false;
    if (daemon->records.count == 0) {
        return;
    }
    shuffle_records(world);
    struct error error;
    daemon->application =
        application_restore(&daemon->view, world->attempt.application, draw_seed(world),
                            daemon->records.items, daemon->records.count, &error);
    if (daemon->application == NULL) {
        world_fail(world, "the core refuses its own records: %s", error.message);
        return;
    }
    step(world, &(struct event){.kind = EVENT_TIMER});
}

void daemon_restart(struct world *world, const struct message *message)
{
    if (!world->daemon->down) {
        trace(world, "the daemon is killed");
        world->daemon->down = true;
        lose_application(world);
        listings_reset(&world->daemon->listings, &world->scenario, &world->daemon->view);
        world_schedule(world, dice_roll(&world->dice, 1, 2000), start, *message);
    }
}
