/* Guarantee 4: weights hold. */
#include "tests/simulation/checks/state.h"

#include <math.h>

/* Plain asks, alpha 0, room everywhere, and nothing that makes the AM ask twice for one task. */
static bool weights_must_hold(const struct scenario *scenario)
{
    const struct am_job *job = &scenario->job;
    bool must = scenario->policy.kind == POLICY_LOCALITY_MULTICAST && scenario->policy.alpha == 0 &&
                job->style <= AM_REQUEST_IDS && !(job->style == AM_PLAIN && job->late) &&
                !job->blacklists && !scenario_is_steered(scenario) && !scenario->stormy &&
                scenario->faults[FAULT_CONTAINER] == 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        must &= !scenario->subclusters[s].crowded;
    }
    return must;
}

void weights_check(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    if (!weights_must_hold(scenario)) {
        return;
    }
    struct am_status am = model_am_status(world->am);
    int got[MAX_RMS] = {0};
    for (size_t i = 0; i < am.grant_count; i++) {
        got[scenario_find_node(scenario, am.grants[i].host)->subcluster] += am.grants[i].used;
    }
    double total = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        total += scenario->policy.weights[s];
    }
    /* One key is rounded once. Many keys are each rounded alone, which evens out only nearly. */
    double tolerance = scenario->job.style == AM_REQUEST_IDS ? 3 : 1.5;
    for (int s = 0; s < scenario->rm_count; s++) {
        double due = am.served * scenario->policy.weights[s] / total;
        if (fabs(got[s] - due) > tolerance) {
            world_fail(world,
                       "guarantee 4: sc%d gives %d of %d containers, and its weight says %.1f", s,
                       got[s], am.served, due);
        }
    }
}
