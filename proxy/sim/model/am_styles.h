/* What each style of model AM asks for, heartbeat by heartbeat. */
#ifndef PROXY_SIM_MODEL_AM_STYLES_H
#define PROXY_SIM_MODEL_AM_STYLES_H

#include "proxy/sim/model/am_tasks.h"
#include "proxy/sim/model/rng.h"

struct am_plan {
    struct am_job job;
    struct am_tasks tasks;
    struct rng rng;
    int32_t heartbeat; /* counts from 0 */
};

/* Adds and cancels this heartbeat's tasks. Returns true once it has no more to add or cancel. */
bool am_styles_advance(struct am_plan *plan);

const struct am_host *am_styles_pick_host(struct am_plan *plan);

/* NULL if the job does not know the host. */
const char *am_styles_rack_of(const struct am_plan *plan, const char *host);

/* A host that is drawn twice counts once, so the task may get fewer than `draws` places. */
struct task am_styles_with_places(struct am_plan *plan, struct task task, int draws);

#endif
