/* Runs the store's jobs, and decides when there is a session. */
#ifndef PROXY_STORE_ZOOKEEPER_JOBS_H
#define PROXY_STORE_ZOOKEEPER_JOBS_H

#include "proxy/store/zookeeper/state.h"

/* `digest` is as for session_create. */
bool jobs_start(struct zookeeper *store, const char *servers, const char *digest,
                struct error *error);
void jobs_hold(struct zookeeper *store, bool held);

/* Fails every job. `stopped` gets the store's timer once that is closed. */
void jobs_stop(struct zookeeper *store, uv_close_cb stopped);

/* Each queues a job, which starts later, so the caller can fill in its arguments. They give NULL
 * if too many wait or the store is closed, having called `done` or logged it. */
struct job *jobs_add_call(struct zookeeper *store, job_step *first, struct store_done done);
struct job *jobs_add_background(struct zookeeper *store, job_step *first);

/* Has the next attempt to read wait, longer each time. */
void jobs_back_off(struct zookeeper *store);

/* Has the worker do the rest of a step whose cost grows with the policies. `aside` may change the
 * job, and only read the mirror. `after`, which may be NULL, then goes on with the step on the
 * loop. */
void job_go_aside(struct job *job, job_step *aside, job_step *after);

/* Adds a request to the job's batch, as batch_add does. */
struct batch_request *job_ask(struct job *job, enum batch_verb verb, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, to make a node under ours, `path` being "" for that one itself. */
struct batch_request *job_create_own(const struct zookeeper *store, struct job *job,
                                     const char *path);

/* Asks for each node that a BATCH_LIST has found. */
void job_get_children(struct job *job, const struct batch_request *listing);

/* Sets the result of a job that ends here. */
void job_fail(struct job *job, enum store_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
