/* Runs many applications through a scheduler address, each played by the model AM. */
#ifndef PROXY_SIM_SERVER_JOBS_H
#define PROXY_SIM_SERVER_JOBS_H

#include "proxy/sim/model/am.h"
#include "proxy/sim/server/cluster.h"

struct jobs_plan {
    struct address address; /* a daemon, or the home RM itself */
    int64_t count;
    int64_t at_once;
    struct submission submission;
    const char *user;
    struct am_job job;
    int64_t heartbeat_ms;
    int64_t timeout_ms; /* for each job */
};

struct jobs_result {
    int64_t finished;
    int64_t failed;
    int64_t containers; /* that tasks took */
    int64_t surplus;    /* that none could take */
    int64_t calls;
    int64_t elapsed_ms;
    struct error first_failure; /* if any failed */
};

/* Lets the job name every host of the shape that has no label. The list is in `arena`. */
void jobs_use_hosts(struct am_job *job, const struct cluster_spec *spec, struct arena *arena);

struct jobs;

/* The caller turns the loop, with jobs_advance after each turn. A job that fails is killed. It
 * copies the plan, but not what that points to. */
struct jobs *jobs_start(struct cluster *cluster, const struct jobs_plan *plan);

/* False once every job has ended. */
bool jobs_advance(struct jobs *jobs);

/* Kills the jobs that still run, and frees `jobs`. */
struct jobs_result jobs_stop(struct jobs *jobs);

#endif
