/* A model AM's tasks, and the rows that ask for their containers. */
#ifndef PROXY_SIM_MODEL_AM_TASKS_H
#define PROXY_SIM_MODEL_AM_TASKS_H

#include "proxy/sim/model/am_job.h"

enum { TASK_MAX_PLACES = 3 };

enum task_state { TASK_WAITING, TASK_RUNNING, TASK_DONE, TASK_CANCELLED };

enum task_locality {
    TASK_RELAXED,      /* its places, or their racks, or anywhere */
    TASK_STRICT_HOSTS, /* its places */
    TASK_STRICT_RACKS, /* the racks of its places */
};

struct task {
    int32_t priority;
    int64_t request_id;
    bool is_large;
    enum task_locality locality;
    const struct am_host *places[TASK_MAX_PLACES]; /* all different */
    int place_count;

    enum task_state state;
    struct container_id container; /* from TASK_RUNNING on */
    int32_t heartbeats_run;
    struct task_updates {
        int32_t made;
        int32_t version; /* of the container */
        bool unanswered;
    } updates;
};

/* A zeroed struct with a `size` has no tasks. A task's address holds until the next add. */
struct am_tasks {
    struct arena arena;
    struct resource size;
    struct resource large_size;
    const struct scheduling_request *request; /* as in the job */
    ARRAY(struct task) tasks;
    int32_t counts[TASK_CANCELLED + 1]; /* by state */
    ARRAY(struct ask) rows;
    ARRAY(bool) changed; /* for each row */
    container_id_array releases;
};

void am_tasks_free(struct am_tasks *tasks);

/* Adds a waiting task. */
void am_tasks_add(struct am_tasks *tasks, struct task task);

/* Asks for a task that starts to wait, and withdraws the ask of one that stops. A task that stops
 * running gives its container back. */
void am_tasks_move(struct am_tasks *tasks, struct task *task, enum task_state state);

int32_t am_tasks_count(const struct am_tasks *tasks, enum task_state state);

/* Runs the waiting task that suits a container best. Returns false if none can take it. `rack` is
 * NULL if the AM does not know the host. */
bool am_tasks_assign(struct am_tasks *tasks, const struct container *container, const char *rack,
                     bool lenient);

/* Gives a container back unused, and asks again for what the RM counted it against. */
void am_tasks_reject(struct am_tasks *tasks, const struct container *container, const char *rack);

/* NULL if no task runs in it. */
struct task *am_tasks_running_in(const struct am_tasks *tasks, struct container_id container);

/* Asks again for the task, if any, that was running in a container that has ended. */
void am_tasks_lose(struct am_tasks *tasks, struct container_id container);

/* Marks every row as changed, for an RM that has forgotten them. */
void am_tasks_restate(struct am_tasks *tasks);

bool am_tasks_have_changes(const struct am_tasks *tasks);

/* Moves the changed rows and the releases into `request`, which grows in `arena`. */
void am_tasks_flush(struct am_tasks *tasks, struct arena *arena, struct allocate_request *request);

#endif
