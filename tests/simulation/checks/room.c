/* An ask does not wait where the RM shows that it lacks the cores or the GPUs. */
#include "tests/simulation/checks/state.h"

/* A node's heartbeat and one of the AM's bring the headroom. A stall would take longer. */
enum { TIME_TO_LEAVE = 2200, QUICK_DELAY = 10 };

/* Nothing else may hold the asks up, or they rightly wait wherever room may appear first. */
static bool has_better_place(const struct job *job)
{
    const struct scenario *scenario = &job->world->scenario;
    const struct am_job *am = &job->traits->am;
    bool has = scenario->policy.kind == POLICY_LOCALITY_MULTICAST &&
               scenario->timing.rebalance_after > 0 && !scenario->disturbed &&
               scenario->faults[FAULT_DAEMON_KILLED] == 0 && scenario->job_count == 1 &&
               am->style <= AM_REQUEST_IDS && !am->blacklists && !job_is_placed(job->traits) &&
               !scenario->subclusters[scenario->anchor].crowded;
    for (int s = 0; s < scenario->rm_count; s++) {
        has &= scenario->subclusters[s].max_delay <= QUICK_DELAY;
    }
    return has;
}

void room_check(struct job *job)
{
    struct world *world = job->world;
    struct am_status am = model_am_status(job->am);
    if (!has_better_place(job) || am.row_count == 0) {
        return;
    }
    for (int s = 0; s < world->scenario.rm_count; s++) {
        const char *scarce = world->scenario.subclusters[s].scarce;
        bool lacks = strcmp(scarce, RM_MEMORY) != 0 && world->policy.weights[s] > 0 &&
                     !rm_has_room(world->rms[s], am.rows[0].capability);
        world_count(world, strcmp(scarce, RM_GPU) == 0 ? CHECK_ROOM_IN_GPUS : CHECK_ROOM_IN_CORES,
                    lacks && am.waiting > 0);
        /* One container on top tests an old headroom, for so long and up to the next heartbeats. */
        int64_t test = status_at(job, s).pending == 1
                           ? world->scenario.timing.rebalance_after + TIME_TO_LEAVE
                           : 0;
        int64_t *since = &job->checks->rms[s].unfit_since;
        if (!lacks || status_at(job, s).pending == 0) {
            *since = 0;
        } else if (*since == 0) {
            *since = world->now;
        } else if (world->now > *since + TIME_TO_LEAVE + test) {
            job_fail(job, "guarantee 5: asks wait at sc%d, which lacks %s", s, scarce);
        }
    }
}
