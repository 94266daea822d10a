/* Guarantee 4: weights hold, except that a small job stays in one sub-cluster. */
#include "tests/simulation/checks/state.h"

#include <math.h>

/* Plain asks, alpha 0, room everywhere, and nothing that makes the AM ask twice for one task. */
static bool weights_must_hold(const struct scenario *scenario, const struct job_traits *traits)
{
    const struct am_job *job = &traits->am;
    bool must = scenario->policy.kind == POLICY_LOCALITY_MULTICAST && scenario->policy.alpha == 0 &&
                job->style <= AM_REQUEST_IDS && !(job->style == AM_PLAIN && job->late) &&
                !job->blacklists && !job_is_placed(traits) && !scenario->disturbed &&
                scenario->faults[FAULT_CONTAINER] == 0;
    /* An RM that serves another job first is as good as full, and asks move on. */
    must &= scenario->job_count == 1 || scenario->timing.rebalance_after == 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        must &= !scenario->subclusters[s].crowded;
    }
    return must;
}

static void check_small_job(struct job *job, const int got[MAX_RMS], int served)
{
    const struct scenario *scenario = &job->world->scenario;
    world_count(job->world, CHECK_SMALL_JOBS, scenario->rm_count > 1 && served > 1);
    for (int s = 0; s < scenario->rm_count; s++) {
        if (got[s] > 0 && (got[s] < served || scenario->policy.weights[s] == 0)) {
            job_fail(job, "sc%d, of weight %.1f, gives %d of a small job's %d containers", s,
                     scenario->policy.weights[s], got[s], served);
        }
    }
}

void weights_check(struct job *job)
{
    const struct scenario *scenario = &job->world->scenario;
    if (!weights_must_hold(scenario, job->traits)) {
        return;
    }
    struct am_status am = model_am_status(job->am);
    int got[MAX_RMS] = {0};
    for (size_t i = 0; i < am.grant_count; i++) {
        got[scenario_find_node(scenario, am.grants[i].host)->subcluster] += am.grants[i].used;
    }
    int32_t small = scenario->policy.small_job_containers;
    if (job->traits->am.containers <= small) {
        check_small_job(job, got, am.served);
        return;
    }
    /* Such a job is small for a part of its life. */
    if (small > 0 && job->traits->am.style == AM_ONE_AT_A_TIME) {
        return;
    }
    world_count(job->world, CHECK_WEIGHTS, scenario->rm_count > 1);
    double total = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        total += scenario->policy.weights[s];
    }
    /* One key is rounded once. Many keys are each rounded alone, which evens out only nearly. */
    double tolerance = job->traits->am.style == AM_REQUEST_IDS ? 3 : 1.5;
    for (int s = 0; s < scenario->rm_count; s++) {
        double due = am.served * scenario->policy.weights[s] / total;
        if (fabs(got[s] - due) > tolerance) {
            job_fail(job, "guarantee 4: sc%d gives %d of %d containers, and its weight says %.1f",
                     s, got[s], am.served, due);
        }
    }
}
