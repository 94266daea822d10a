#include "tests/simulation/job.h"

#include <sys/param.h>

#include "tests/simulation/checks.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/trace.h"

enum {
    AM_MB = 1024,
    EAGER_HEARTBEATS = 8, /* with empty responses, before the AM slows down */
    WAITING_HEARTBEAT = 1000,
    LULL_HEARTBEAT = 3 * MINUTE,
    MANY_ROLLS = 10,
};

static const struct outcome unknown_token = {.exception = EXCEPTION_INVALID_TOKEN,
                                             .message = "the daemon does not know the token"};

static struct rm *home_of(const struct job *job)
{
    return job->world->rms[job->world->scenario.home];
}

void job_fail(const struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&job->world->scratch, format, arguments);
    va_end(arguments);
    world_fail(job->world, "%s%s", trace_job(job), text);
}

/* As Spark and Flink do, an AM slows down while nothing happens, and most once it has all. */
static int64_t pause_of(const struct job *job)
{
    const struct world *world = job->world;
    if (job->quiet_heartbeats < EAGER_HEARTBEATS || job->ending_at != NEVER) {
        return job->traits->heartbeat;
    }
    if (world->now + job->traits->idle_heartbeat < world->lull_until) {
        return MIN(LULL_HEARTBEAT, world->lull_until - world->now);
    }
    bool idle = world->settled_at == NEVER && model_am_status(job->am).state == AM_SATISFIED;
    return idle ? job->traits->idle_heartbeat : WAITING_HEARTBEAT;
}

/* The stock client opens one connection with its newest token, and keeps it until it breaks. */
static void am_calls(struct world *world, const struct message *message)
{
    struct job *job = message->job;
    if (world->now < job->silent_until) {
        world_schedule(world, job->silent_until - world->now, am_calls, message);
        return;
    }
    if (job->silent_until > 0) {
        job->silent_until = 0;
        checks_am_wakes(job);
    }
    bool hangs = job->traits->ending == ENDING_HANG && job->ending_at != NEVER;
    if (message->serial != job->attempt.number || hangs || !model_am_next(job->am, &job->call)) {
        return;
    }
    struct daemon *daemon = world->daemons[job->daemon];
    if (job->connection_token.identifier.size == 0) {
        job->connection_token = job->token;
        job->rolls_on_connection = 0;
        if (!daemon_takes_token(daemon, job)) {
            job_take_answer(world, &(struct message){.job = job,
                                                     .method = job->call.method,
                                                     .serial = message->serial,
                                                     .outcome = unknown_token});
            return;
        }
    }
    daemon_take_am_call(daemon, job);
}

/* A node refuses a container that its RM has forgotten, and the AM then asks again. */
static void act_on_allocation(struct job *job, const struct allocate_response *response)
{
    struct world *world = job->world;
    world_count(world, CHECK_OLD_CONNECTION, job->rolls_on_connection >= MANY_ROLLS);
    if (response->amrm_token.identifier.size > 0) {
        job->token.identifier = arena_bytes(&world->arena, response->amrm_token.identifier);
        job->token.password = arena_bytes(&world->arena, response->amrm_token.password);
        job->rolls_on_connection++;
    }
    for (size_t i = 0; i < response->allocated.count; i++) {
        const struct container *container = &response->allocated.items[i];
        int s = scenario_find_node(&world->scenario, container->host)->subcluster;
        if (!rm_launch_container(world->rms[s], container->id)) {
            trace(world, "%s cannot be launched", trace_container(world, container->id));
            model_am_fail_launch(job->am, container->id);
            checks_launch_failed(job, container->id);
        }
    }
    const struct allocate_request *request = job->call.request;
    size_t activity = response->allocated.count + response->completed.count + request->asks.count +
                      request->releases.count + request->scheduling_requests.count +
                      request->updates.count;
    bool rolls = response->amrm_token.identifier.size > 0 && world->now >= world->lull_until;
    job->quiet_heartbeats = activity > 0 || rolls ? 0 : job->quiet_heartbeats + 1;
}

void job_take_answer(struct world *world, const struct message *answer)
{
    struct job *job = answer->job;
    if (answer->serial != job->attempt.number) {
        return;
    }
    if (outcome_is(&answer->outcome, EXCEPTION_IO)) {
        job->connection_token = (struct token){0};
    }
    const struct allocate_response *response = model_am_take(job->am, &answer->outcome);
    checks_am_answered(job, answer, response);
    job->is_resuming &= answer->method != METHOD_REGISTER || answer->outcome.exception != NULL;
    if (!world->over && response != NULL) {
        act_on_allocation(job, response);
    }
    world_schedule(world, pause_of(job), am_calls,
                   &(struct message){.job = job, .serial = answer->serial});
}

static void start_attempt(struct job *job, int delay)
{
    job->attempt = rm_status(home_of(job), job->attempt.application).attempt;
    job->token = job->first_token =
        rm_am_token(home_of(job), job->attempt.application, &job->world->arena);
    job->connection_token = (struct token){0};
    job->quiet_heartbeats = 0;
    job->is_resuming = false;
    job->am = model_am_create(&job->traits->am);
    world_schedule(job->world, delay, am_calls,
                   &(struct message){.job = job, .serial = job->attempt.number});
}

void job_submit(struct world *world, int number)
{
    struct job *job = &world->jobs[number];
    *job = (struct job){.world = world,
                        .number = number,
                        .traits = &world->scenario.jobs[number],
                        .checks = checks_create(world),
                        .ending_at = NEVER};
    struct submission submission = {
        .id = rm_new_application(home_of(job)),
        .name = "job",
        .queue = "default",
        .type = "YARN",
        .tags = job->traits->tags,
        .resource = {.memory_mb = AM_MB, .vcores = 1},
        .max_attempts = scenario_attempts(&world->scenario),
        .keep_containers = job->traits->keeps_containers,
    };
    rm_submit(home_of(job), &submission, "alice", world->now);
    job->attempt.application = submission.id;
    start_attempt(job, job->traits->starts_at);
}

void job_free(struct job *job)
{
    model_am_destroy(job->am);
    checks_free(job->checks);
}

void job_retry(struct job *job, int daemon, int delay)
{
    rm_fail_attempt(home_of(job), job->attempt.application, job->world->now);
    model_am_destroy(job->am);
    trace(job->world, "%sthe next attempt runs on node %d", trace_job(job), daemon);
    checks_attempt_failed(job, daemon != job->daemon);
    job->daemon = daemon;
    start_attempt(job, delay);
}

void job_begin_ending(struct job *job)
{
    job->ending_at = job->world->now;
    if (job->traits->ending == ENDING_FINISH) {
        model_am_finish(job->am);
    } else if (job->traits->ending == ENDING_KILL) {
        trace(job->world, "%sthe application is killed", trace_job(job));
        rm_kill(home_of(job), job->attempt.application);
    } else {
        trace(job->world, "%sthe AM hangs", trace_job(job));
    }
}

bool job_any_is_finishing(struct world *world)
{
    FOR_EACH_JOB (job, world) {
        if (job->ending_at != NEVER && job->traits->ending == ENDING_FINISH &&
            model_am_status(job->am).state != AM_FINISHED) {
            return true;
        }
    }
    return false;
}
