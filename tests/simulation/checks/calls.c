/* Guarantees 7 and 9: a slow RM slows nobody, and RMs are spared. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

/* While the AM is silent, a secondary may get a heartbeat this rarely, lest its attempt expire. */
enum { KEEP_ALIVE_INTERVAL = 30000 };

enum { SHORTEST_BACK_OFF = 100 };

static void check_wait(struct world *world, bool answered)
{
    const struct checks *checks = world->checks;
    int64_t budget = world->scenario.timing.allocate_budget;
    bool has_reason = false;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        has_reason |= checks->lines[s].busy && world->now <= checks->lines[s].called_at + budget;
    }
    if (world->now > checks->am_called_at + budget) {
        world_fail(world, "guarantee 7: allocate takes %" PRId64 " ms",
                   world->now - checks->am_called_at);
    } else if (!answered && !has_reason) {
        world_fail(world, "guarantee 7: allocate waits, though no RM is about to answer");
    }
}

/* Each AM call pays for one allocate. One that found the line busy may be made up for later, so the
 * credit can reach two. A silent AM pays for nothing at home, which is what guarantee 8 asks. */
void calls_pay(struct world *world)
{
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct line *line = &world->checks->lines[s];
        line->credit += line->credit < 2;
    }
}

/* A new attempt owes nothing to the calls that home got from the last one. */
static void check_retry(struct world *world, const struct rm_call *call)
{
    struct line *line = &world->checks->lines[call->subcluster];
    bool replaced = call->subcluster == world->scenario.home && call->method == METHOD_REGISTER;
    if (line->failed_at > 0 && world->now < line->failed_at + SHORTEST_BACK_OFF && !replaced) {
        world_fail(world, "guarantee 9: sc%d is called again at once", call->subcluster);
    }
    if (call->method != METHOD_ALLOCATE) {
        line->unanswered = (struct bytes){0};
    } else if (line->unanswered.size == 0) {
        line->unanswered = arena_bytes(&world->arena, call->argument);
    } else if (!bytes_equal(line->unanswered, call->argument)) {
        world_fail(world, "guarantee 9: a call to sc%d is retried changed", call->subcluster);
    }
}

static void check_call(struct world *world, const struct rm_call *call)
{
    struct line *line = &world->checks->lines[call->subcluster];
    if (line->busy) {
        world_fail(world, "guarantee 9: two calls to sc%d are in flight", call->subcluster);
    }
    bool keeps_alive = call->subcluster != world->scenario.home &&
                       world->now >= line->called_at + KEEP_ALIVE_INTERVAL;
    check_retry(world, call);
    line->busy = true;
    line->method = call->method;
    line->called_at = world->now;
    if (call->method == METHOD_ALLOCATE && !keeps_alive && line->credit-- == 0) {
        world_fail(world, "guarantee 9: sc%d gets more heartbeats than the AM makes",
                   call->subcluster);
    }
}

/* A call that failed pays for its retry, and a registration for the replay. */
static void note_reply(struct world *world, const struct event *event)
{
    struct line *line = &world->checks->lines[event->subcluster];
    bool transient = outcome_is_transient(&event->outcome);
    line->busy = false;
    line->failed_at = transient ? world->now : 0;
    if (!transient) {
        line->unanswered = (struct bytes){0};
    }
    if (event->outcome.exception != NULL && line->method == METHOD_ALLOCATE) {
        line->credit++;
    } else if (event->outcome.exception != NULL || line->method == METHOD_REGISTER) {
        line->credit += line->credit < 2;
    }
    struct allocate_response response;
    if (line->method == METHOD_ALLOCATE && event->outcome.exception == NULL &&
        world->sites[event->subcluster].full_until > 0 &&
        codec_decode_allocate_response(&world->scratch, event->outcome.result, &response) &&
        response.headroom.memory_mb > 0) {
        line->room_told_at = line->called_at;
    }
}

void calls_check_step(struct world *world, const struct event *event, const struct update *update)
{
    struct checks *checks = world->checks;
    if (event->kind == EVENT_RM_REPLY) {
        note_reply(world, event);
    } else if (event->kind == EVENT_AM_CALL) {
        checks->am_called_at = world->now;
        checks->am_is_waiting = !update->refused;
        calls_pay(world);
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        check_call(world, &update->calls.items[i]);
    }
    if (update->answered && !checks->am_is_waiting) {
        world_fail(world, "the core answers a call that nobody made");
    }
    if (checks->am_is_waiting && world->am_method == METHOD_ALLOCATE) {
        check_wait(world, update->answered);
    }
    checks->am_is_waiting &= !update->answered;
}
