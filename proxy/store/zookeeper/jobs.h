/* Runs the store's jobs, and decides when there is a session. */
#ifndef PROXY_STORE_ZOOKEEPER_JOBS_H
#define PROXY_STORE_ZOOKEEPER_JOBS_H

#include "proxy/store/zookeeper/state.h"

/* `digest` is as for session_create. */
bool jobs_start(struct zookeeper *store, const char *servers, const char *digest,
                struct error *error);

/* Has it see soon whether there is work, or a session to end. */
void jobs_wake(struct zookeeper *store);

/* Fails every job. `stopped` gets the store's timer once that is closed. */
void jobs_stop(struct zookeeper *store, uv_close_cb stopped);

/* Each queues a job, which starts later, so the caller can fill in its arguments. They give NULL
 * if too many wait or the store is closed, having called `done` or logged it. */
struct job *jobs_add_call(struct zookeeper *store, job_step *first, struct store_done done);
struct job *jobs_add_background(struct zookeeper *store, job_step *first);

#endif
