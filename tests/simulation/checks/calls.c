/* Guarantees 7 and 9: a slow RM slows nobody, and RMs are spared. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

/* While the AM is silent, a secondary may get a heartbeat this rarely, lest its attempt expire. */
enum { KEEP_ALIVE_INTERVAL = 30000 };

enum { SHORTEST_BACK_OFF = 100 };

static void check_wait(struct job *job, struct caller *caller, bool answered)
{
    int64_t budget = job->world->scenario.timing.allocate_budget;
    bool has_reason = false;
    bool is_late = false;
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        is_late |= caller->lines[s].busy && job->world->now > caller->lines[s].called_at + budget;
        has_reason |=
            caller->lines[s].busy && job->world->now <= caller->lines[s].called_at + budget;
    }
    world_count(job->world, CHECK_SLOW_RM, answered && is_late);
    if (job->world->now > caller->am_called_at + budget) {
        job_fail(job, "guarantee 7: allocate takes %" PRId64 " ms",
                 job->world->now - caller->am_called_at);
    } else if (!answered && !has_reason) {
        job_fail(job, "guarantee 7: allocate waits, though no RM is about to answer");
    }
}

/* Each AM call pays for one allocate. One that found the line busy may be made up for later, so the
 * credit can reach two. Asks that move cost one more, which cannot be saved up. A silent AM pays
 * for nothing at home, which is what guarantee 8 asks. */
void calls_pay(struct caller *caller)
{
    for (int s = 0; s < MAX_RMS; s++) {
        struct line *line = &caller->lines[s];
        line->credit += line->credit < 2;
        line->may_hear_moves = true;
    }
}

/* A new attempt owes nothing to the calls that home got from the last one. */
static void check_retry(struct job *job, struct caller *caller, const struct rm_call *call)
{
    struct line *line = &caller->lines[call->subcluster];
    bool replaced =
        call->subcluster == job->world->scenario.home && call->method == METHOD_REGISTER;
    if (line->failed_at > 0 && job->world->now < line->failed_at + SHORTEST_BACK_OFF && !replaced) {
        job_fail(job, "guarantee 9: sc%d is called again at once", call->subcluster);
    }
    world_count(job->world, CHECK_RETRIES, line->failed_at > 0 && line->unanswered.size > 0);
    if (call->method != METHOD_ALLOCATE) {
        bytes_free(&line->unanswered);
    } else if (line->unanswered.size == 0) {
        line->unanswered = bytes_clone(call->argument);
    } else if (!bytes_equal(line->unanswered, call->argument)) {
        job_fail(job, "guarantee 9: a call to sc%d is retried changed", call->subcluster);
    }
}

static void check_call(struct job *job, struct caller *caller, const struct rm_call *call)
{
    struct line *line = &caller->lines[call->subcluster];
    if (line->busy) {
        job_fail(job, "guarantee 9: two calls to sc%d are in flight", call->subcluster);
    }
    bool keeps_alive = call->subcluster != job->world->scenario.home &&
                       job->world->now >= line->called_at + KEEP_ALIVE_INTERVAL;
    check_retry(job, caller, call);
    line->busy = true;
    line->method = call->method;
    line->called_at = job->world->now;
    world_count(job->world, CHECK_HEARTBEATS, call->method == METHOD_ALLOCATE);
    if (call->method != METHOD_ALLOCATE || keeps_alive) {
        return;
    }
    if (line->credit > 0) {
        line->credit--;
    } else if (line->may_hear_moves) {
        line->may_hear_moves = false;
    } else {
        job_fail(job, "guarantee 9: sc%d gets more heartbeats than the AM makes", call->subcluster);
    }
}

/* A call that failed pays for its retry, and a registration for the replay. */
static void note_reply(int64_t now, struct caller *caller, const struct event *event)
{
    struct line *line = &caller->lines[event->subcluster];
    bool transient = outcome_is_transient(&event->outcome);
    line->busy = false;
    line->failed_at = transient ? now : 0;
    if (!transient) {
        bytes_free(&line->unanswered);
    }
    if (event->outcome.exception != NULL && line->method == METHOD_ALLOCATE) {
        line->credit++;
    } else if (event->outcome.exception != NULL || line->method == METHOD_REGISTER) {
        line->credit += line->credit < 2;
    }
}

void calls_check_step(struct job *job, struct caller *caller, const struct event *event,
                      const struct update *update)
{
    if (event->kind == EVENT_RM_REPLY) {
        note_reply(job->world->now, caller, event);
    } else if (event->kind == EVENT_AM_CALL) {
        caller->am_method = event->method;
        caller->am_called_at = job->world->now;
        caller->am_is_waiting = !update->refused;
        calls_pay(caller);
    }
    for (size_t i = 0; i < update->notices.count; i++) {
        /* The secondaries have to hear that its asks are withdrawn, however it has ended. */
        if (strcmp(update->notices.items[i].event, "attempt_ended") == 0) {
            calls_pay(caller);
        }
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        check_call(job, caller, &update->calls.items[i]);
    }
    if (update->answered && !caller->am_is_waiting) {
        job_fail(job, "the core answers a call that nobody made");
    }
    if (caller->am_is_waiting && caller->am_method == METHOD_ALLOCATE) {
        check_wait(job, caller, update->answered);
    }
    caller->am_is_waiting &= !update->answered;
}
