#include "tests/simulation/network.h"

#include "tests/simulation/checks.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/job.h"
#include "tests/simulation/trace.h"

enum { PERCENT_LOST = 20, LATEST_ARRIVAL = 15000 };

const struct outcome network_broken = {.exception = EXCEPTION_IO,
                                       .message = "the connection is lost"};
static const struct outcome timed_out = {.exception = EXCEPTION_IO, .message = "timed out"};
static const struct outcome standby = {.exception = EXCEPTION_STANDBY, .message = "not active"};
static const struct outcome refusal = {.exception = EXCEPTION_YARN,
                                       .message = "the queue takes no more applications"};

static int delay_of(struct world *world, const struct message *message)
{
    return rng_below(&world->rng, 1, world->scenario.subclusters[message->subcluster].max_delay);
}

static void fail_call(struct world *world, struct message call, const struct outcome *outcome)
{
    int64_t left = call.sent_at + world->scenario.timing.rm_timeout - world->now;
    int64_t delay = outcome == &timed_out ? left : delay_of(world, &call);
    call.outcome = *outcome;
    world_schedule(world, delay > 0 ? delay : 0, daemon_take_rm_reply, &call);
}

/* Carries a call or its reply. On a lossy line it may vanish, or come long after the caller has
 * given up. */
static void carry(struct world *world, const struct message *message, happening *arrive)
{
    const struct site *site = &world->sites[message->subcluster];
    if (world->now < site->cut_until) {
        fail_call(world, *message, &timed_out);
    } else if (world->now < site->lossy_until && rng_chance(&world->rng, PERCENT_LOST)) {
        int late = rng_chance(&world->rng, 50) ? rng_below(&world->rng, 1, LATEST_ARRIVAL) : 0;
        trace(world, "sc%d: the %s of %s is %s", message->subcluster,
              arrive == daemon_take_rm_reply ? "reply" : "call", method_name(message->method),
              late ? "late" : "lost");
        checks_trouble(world, message->subcluster, world->now + late);
        fail_call(world, *message, rng_chance(&world->rng, 75) ? &network_broken : &timed_out);
        if (late) {
            world_schedule(world, late, arrive, message);
        }
    } else {
        world_schedule(world, delay_of(world, message), arrive, message);
    }
}

static void serve(struct world *world, const struct message *call)
{
    struct rm *rm = world->rms[call->subcluster];
    struct message reply = *call;
    reply.outcome =
        rm_call(rm, &call->caller, call->method, call->argument, world->now, &world->scratch);
    checks_rm_answered(&reply, rm_new_response(rm));
    reply.argument = (struct bytes){0};
    reply.caller = (struct rm_caller){0};
    carry(world, &reply, daemon_take_rm_reply);
}

static void rm_takes_call(struct world *world, const struct message *call)
{
    const struct site *site = &world->sites[call->subcluster];
    if (call->rm_life != site->life) {
        fail_call(world, *call, &network_broken);
    } else if (world->now < site->down_until) {
        fail_call(world, *call, &standby);
    } else if (world->now < site->frozen_until) {
        /* The calls that have piled up are served in any order. */
        fail_call(world, *call, &timed_out);
        world_schedule(world, site->frozen_until - world->now + delay_of(world, call),
                       rm_takes_call, call);
    } else if (call->method == METHOD_SUBMIT && world->now < site->refuses_until) {
        fail_call(world, *call, &refusal);
    } else {
        serve(world, call);
    }
}

void network_send_to_rm(struct job *job, int daemon, const struct rm_call *call, int serial)
{
    struct world *world = job->world;
    struct message message = {
        .job = job,
        .daemon = daemon,
        .subcluster = call->subcluster,
        .method = call->method,
        .argument = call->argument,
        .caller.user = call->user,
        .caller.token.identifier = call->token.identifier,
        .caller.token.password = call->token.password,
        .serial = serial,
        .sent_at = world->now,
        .rm_life = world->sites[call->subcluster].life,
    };
    if (subcluster_in(call->subcluster, world->members)) {
        carry(world, &message, rm_takes_call);
    } else {
        fail_call(world, message, &network_broken);
    }
}

void network_send_to_am(struct world *world, const struct message *call,
                        const struct outcome *outcome)
{
    if (world->now < call->job->answers_lossy_until && rng_chance(&world->rng, PERCENT_LOST)) {
        trace(world, "the answer to the AM is lost");
        outcome = &network_broken;
    }
    struct message answer = *call;
    answer.outcome = *outcome;
    world_schedule(world, 1, job_take_answer, &answer);
}
