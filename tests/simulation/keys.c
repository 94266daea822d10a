#include "tests/simulation/keys.h"

#include "common/codec/codec.h"
#include "tests/simulation/checks.h"
#include "tests/simulation/job.h"
#include "tests/simulation/trace.h"

void keys_roll(struct world *world, int subcluster)
{
    trace(world, "sc%d rolls its key", subcluster);
    rm_roll_key(world->rms[subcluster], world->now);
    world->sites[subcluster].rolling = true;
    FOR_EACH_JOB (job, world) {
        checks_key_rolled(job, subcluster);
    }
}

static int32_t key_of(struct world *world, struct token token)
{
    struct amrm_identifier identifier = {0};
    codec_decode_amrm_identifier(&world->scratch, token.identifier, &identifier);
    return identifier.key_id;
}

bool keys_am_is_current(struct job *job)
{
    struct world *world = job->world;
    struct token newest =
        rm_am_token(world->rms[world->scenario.home], job->attempt.application, &world->scratch);
    return key_of(world, job->token) == key_of(world, newest);
}

static bool is_taken_up(struct world *world, int subcluster)
{
    const struct rm *rm = world->rms[subcluster];
    bool is_home = subcluster == world->scenario.home;
    FOR_EACH_JOB (job, world) {
        struct rm_status status = rm_status(rm, job->attempt.application);
        if (!status.live) {
            continue;
        }
        if (status.has_old_key || (is_home ? !keys_am_is_current(job) : status.has_old_url)) {
            return false;
        }
    }
    return !is_home || !job_any_is_finishing(world);
}

void keys_tend(struct world *world, int subcluster)
{
    struct site *site = &world->sites[subcluster];
    if (site->rolling && is_taken_up(world, subcluster)) {
        rm_activate_key(world->rms[subcluster]);
        site->rolling = false;
    }
    if (!site->rolling && site->rolls_due > 0 && world->now < world->faults_end_at) {
        site->rolls_due--;
        keys_roll(world, subcluster);
    }
}
