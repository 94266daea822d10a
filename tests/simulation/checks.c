#include "tests/simulation/checks.h"

#include "tests/simulation/checks/state.h"
#include "tests/simulation/daemon.h"

/* After a fault, a call may run into its timeout, and the next wait for the longest back-off. */
enum { LONGEST_BACK_OFF = 10000 };

struct checks *checks_create(struct world *world)
{
    return arena_alloc(&world->arena, 1, sizeof(struct checks));
}

void checks_step(struct world *world, const struct event *event, const struct update *update)
{
    world->checks->between_attempts &= event->kind != EVENT_AM_CALL;
    if (event->kind == EVENT_AM_CALL && event->method == METHOD_ALLOCATE) {
        containers_note_request(world, event->argument);
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        if (update->calls.items[i].method == METHOD_ALLOCATE) {
            asks_check_sent(world, &update->calls.items[i]);
        }
    }
    calls_check_step(world, event, update);
}

void checks_am_answered(struct world *world, const struct message *answer)
{
    const struct outcome *outcome = &answer->outcome;
    bool killed = world->scenario.ending == ENDING_KILL && world->ending_at != NEVER;
    if (outcome->exception != NULL && !outcome_is_transient(outcome) && !killed) {
        world_fail(world, "the AM gets %s: %s", outcome->exception, outcome->message);
    }
    containers_check_answer(world, answer);
    if (answer->method != METHOD_ALLOCATE) {
        asks_stir(world);
        world->checks->served_at = world->now;
    } else if (outcome->exception == NULL && world->ending_at == NEVER) {
        asks_check(world);
    }
}

void checks_trouble(struct world *world, int subcluster, int64_t until)
{
    struct line *line = &world->checks->lines[subcluster];
    int64_t sound_at = until + world->scenario.timing.rm_timeout + LONGEST_BACK_OFF;
    line->sound_at = sound_at > line->sound_at ? sound_at : line->sound_at;
}

void checks_view_changed(struct world *world)
{
    asks_stir(world);
    world->checks->served_at = world->now;
}

/* The marks of full and dead sub-clusters go with the daemon, so it has to find them again. */
void checks_connections_lost(struct world *world)
{
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct line *line = &world->checks->lines[s];
        line->busy = false;
        line->failed_at = 0;
        line->unanswered = (struct bytes){0};
    }
    calls_pay(world); /* to fetch each RM's last reply */
    if (world->attempt.number > 1 && world->scenario.keeps_containers) {
        calls_pay(world); /* and to catch up before its containers are listed for the attempt */
    }
    world->checks->am_is_waiting = false;
    world->checks->served_at = world->now;
    asks_stir(world);
}

void checks_rm_restarted(struct world *world, int subcluster, bool recovered)
{
    struct checks *checks = world->checks;
    checks->lines[subcluster].tokens_repeat = true;
    for (size_t i = 0; i < checks->stories.count; i++) {
        struct story *story = &checks->stories.items[i];
        story->forgotten |= story->subcluster == subcluster && !recovered;
    }
}

void checks_attempt_failed(struct world *world)
{
    struct checks *checks = world->checks;
    for (size_t i = 0; i < checks->stories.count; i++) {
        struct story *story = &checks->stories.items[i];
        *story = (struct story){.id = story->id,
                                .subcluster = story->subcluster,
                                .place = story->place,
                                .inherited = true,
                                .launched = story->launched && !story->launch_failed,
                                .reply = story->reply,
                                .overwritten = story->overwritten,
                                .forgotten = story->forgotten};
    }
    for (size_t i = 0; i < checks->allowances.count; i++) {
        checks->allowances.items[i].row.containers = 0;
    }
    for (int n = 0; n < world->scenario.node_count; n++) {
        checks->tokens[n].delivered = 0;
    }
    for (int s = 0; s < world->scenario.rm_count; s++) {
        checks->lines[s].tokens_repeat = true;
        checks->lines[s].credit += 2; /* to withdraw its asks, and to catch up for the next */
    }
    checks->between_attempts = true;
    checks->registration_lost = false;
}

void checks_settled(struct world *world)
{
    asks_check_settled(world);
    containers_check_settled(world);
    weights_check(world);
}

/* Guarantee 8. */
const char *checks_leftover(struct world *world)
{
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct rm_status status = status_at(world, s);
        if (status.live || status.containers > 0) {
            return arena_format(&world->scratch, "the application lives on at sc%d", s);
        }
    }
    if (world->scenario.ending == ENDING_FINISH &&
        model_am_status(world->am).state != AM_FINISHED) {
        return "the AM cannot finish";
    }
    return daemon_is_idle(world->daemon) ? NULL : "the daemon still holds the application";
}
