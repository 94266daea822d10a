#include "tests/simulation/rounds.h"

#include <sys/param.h>

#include "tests/simulation/checks.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/job.h"
#include "tests/simulation/keys.h"
#include "tests/simulation/trace.h"

/* In milliseconds. */
enum {
    DIRECTING_INTERVAL = 1000,
    LAST_FAULTS = 8000,       /* while the applications end */
    TIME_TO_RECOVER = 30000,  /* for the last timeout, back-off and late call of the faults */
    TIME_TO_SERVE = 300000,   /* for all demand to be met, once there is room */
    TIME_FOR_GANGS = 600000,  /* on top of that, for their pauses and for taking turns */
    TIME_TO_SETTLE = 24000,   /* for the last releases, completions and rolled tokens to travel */
    TIME_TO_CLEAN_UP = 30000, /* for the unmanaged AMs to end, once home's application has */
};

static void direct_serving(struct world *world, const struct message *message);

static void direct_later(struct world *world, int64_t delay, happening *direct)
{
    world_schedule(world, delay, direct, &(struct message){0});
}

static int64_t calm_at(const struct world *world)
{
    return world->faults_end_at + (world->scenario.disturbed ? TIME_TO_RECOVER : 0);
}

/* Each attempt that a hung AM has left hangs too. */
static int64_t gone_by(const struct job *job)
{
    const struct scenario *scenario = &job->world->scenario;
    int attempts = scenario_attempts(scenario) - job->attempt.number + 1;
    int64_t expiry = job->traits->ending == ENDING_HANG
                         ? attempts * (scenario->home_expiry + DIRECTING_INTERVAL)
                         : 0;
    expiry += checks_may_be_orphaned(job) ? rm_default_config().am_expiry : 0;
    return MAX(calm_at(job->world), job->ending_at) + expiry + TIME_TO_CLEAN_UP;
}

static void direct_ending(struct world *world, const struct message *message)
{
    (void)message;
    bool gone = true;
    FOR_EACH_JOB (job, world) {
        const char *leftover = checks_leftover(job);
        gone &= leftover == NULL;
        if (leftover != NULL && world->now > gone_by(job)) {
            job_fail(job, "guarantee 8: %s", leftover);
        }
    }
    world->over |= gone;
    direct_later(world, DIRECTING_INTERVAL, direct_ending);
}

static void end_job(struct world *world, const struct message *message)
{
    (void)world;
    if (message->job->ending_at == NEVER) {
        job_begin_ending(message->job);
    }
}

static void begin_ending(struct world *world)
{
    FOR_EACH_JOB (job, world) {
        end_job(world, &(struct message){.job = job});
    }
    if (world->scenario.disturbed) {
        faults_unleash(world, LAST_FAULTS);
    }
    direct_later(world, DIRECTING_INTERVAL, direct_ending);
}

static void begin_round(struct world *world, const struct message *message)
{
    (void)message;
    trace(world, "round %d begins", world->round);
    world->settled_at = NEVER;
    FOR_EACH_JOB (job, world) {
        checks_round_begins(job);
        if (world->round > 0) {
            model_am_add_tasks(job->am, rng_below(&world->rng, 1, 4));
        }
    }
    faults_unleash(world, (int)world->scenario.room_at);
    direct_later(world, DIRECTING_INTERVAL, direct_serving);
}

static void roll_key(struct world *world, const struct message *message)
{
    keys_roll(world, message->subcluster);
}

/* Each RM rolls its key once a day, as it does by default. */
static void begin_lull(struct world *world)
{
    world->round++;
    world->lull_until = world->now + (int64_t)DAYS_OF_LULL * DAY;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        int64_t first = rng_below(&world->rng, DAY / 4, DAY * 3 / 4);
        for (int64_t day = 0; day < DAYS_OF_LULL; day++) {
            world_schedule(world, first + day * DAY, roll_key, &(struct message){.subcluster = s});
        }
    }
    direct_later(world, world->lull_until - world->now, begin_round);
}

/* NULL if all have what they can get. */
static struct job *unserved_job(struct world *world)
{
    FOR_EACH_JOB (job, world) {
        if (job->ending_at == NEVER && !checks_demand_is_met(job)) {
            return job;
        }
    }
    return NULL;
}

static void direct_serving(struct world *world, const struct message *message)
{
    (void)message;
    if (world->now < calm_at(world)) {
        direct_later(world, calm_at(world) - world->now, direct_serving);
        return;
    }
    struct job *unserved = unserved_job(world);
    if (unserved != NULL) {
        world->settled_at = NEVER;
        int64_t extra = world->scenario.gang_source != GANG_NOWHERE ? TIME_FOR_GANGS : 0;
        if (world->now > world->faults_end_at + TIME_TO_SERVE + extra) {
            job_fail(unserved, "starvation: %d tasks still wait",
                     model_am_status(unserved->am).waiting);
        }
    } else if (world->settled_at == NEVER) {
        world->settled_at = world->now;
    } else if (world->now >= world->settled_at + TIME_TO_SETTLE) {
        FOR_EACH_JOB (job, world) {
            if (job->ending_at == NEVER) {
                checks_settled(job);
            }
        }
        (world->round < world->scenario.lulls ? begin_lull : begin_ending)(world);
        return;
    }
    direct_later(world, DIRECTING_INTERVAL, direct_serving);
}

void rounds_begin(struct world *world)
{
    FOR_EACH_JOB (job, world) {
        if (job->traits->ends_at > 0) {
            world_schedule(world, job->traits->ends_at, end_job, &(struct message){.job = job});
        }
    }
    begin_round(world, NULL);
}
