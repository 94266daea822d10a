#include "common/net/worker.h"

#include <stdbool.h>
#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"

struct task {
    uv_work_t work;
    struct worker *worker;
    worker_step *run;
    worker_step *done;
    void *context;
    struct task *prev, *next;
};

struct worker {
    uv_loop_t *loop;
    struct task *tasks; /* the first one is under way */
    bool destroyed;
};

struct worker *worker_create(uv_loop_t *loop)
{
    struct worker *worker = alloc_zeroed(1, sizeof(*worker));
    worker->loop = loop;
    return worker;
}

static void run_task(uv_work_t *work)
{
    struct task *task = (struct task *)work;
    task->run(task->context);
}

static void end_task(uv_work_t *work, int status)
{
    (void)status;
    struct task *task = (struct task *)work;
    struct worker *worker = task->worker;
    if (task->done != NULL) {
        task->done(task->context);
    }
    DL_DELETE(worker->tasks, task);
    free(task);
    if (worker->tasks != NULL) {
        uv_queue_work(worker->loop, &worker->tasks->work, run_task, end_task);
    } else if (worker->destroyed) {
        free(worker);
    }
}

void worker_add(struct worker *worker, worker_step *run, worker_step *done, void *context)
{
    struct task *task = alloc_zeroed(1, sizeof(*task));
    *task = (struct task){.worker = worker, .run = run, .done = done, .context = context};
    DL_APPEND(worker->tasks, task);
    if (worker->tasks == task) {
        uv_queue_work(worker->loop, &task->work, run_task, end_task);
    }
}

void worker_discard(struct worker *worker, worker_step *release, void *context)
{
    worker_add(worker, release, NULL, context);
    struct task *task = worker->tasks->prev;
    if (task != worker->tasks) {
        DL_DELETE(worker->tasks, task);
        DL_APPEND_ELEM(worker->tasks, worker->tasks, task);
    }
}

void worker_destroy(struct worker *worker)
{
    if (worker != NULL && worker->tasks != NULL) {
        worker->destroyed = true;
    } else {
        free(worker);
    }
}
