/* Runs tasks off the loop, one at a time and in their order. So it never takes more than one thread
 * of libuv's pool from the name look-ups and the searches that AMs wait for. */
#ifndef COMMON_NET_WORKER_H
#define COMMON_NET_WORKER_H

#include <uv.h>

struct worker;

typedef void worker_step(void *context);

struct worker *worker_create(uv_loop_t *loop);

/* `run` is called on another thread. `done`, which may be NULL, is called on the loop after that,
 * and before the next task starts. It may add tasks, also once the worker is destroyed. */
void worker_add(struct worker *worker, worker_step *run, worker_step *done, void *context);

/* Has `release` called on another thread, ahead of the tasks that wait, so that what they leave
 * behind does not pile up. */
void worker_discard(struct worker *worker, worker_step *release, void *context);

/* Its tasks still run and end, as the loop runs on. Takes NULL. */
void worker_destroy(struct worker *worker);

#endif
