#include "proxy/sim/model/am_styles.h"

#include <string.h>

enum { PRIORITY_PLAIN = 1, PRIORITY_RETRIED_MAP = 5, PRIORITY_REDUCE = 10, PRIORITY_MAP = 20 };
enum { PRIORITY_LARGE = 2 };
enum { MAPREDUCE_REQUEST_ID = -1 };

/* For this many heartbeats maps may fail, and Spark changes its mind. */
enum { RESTLESS_HEARTBEATS = 10 };

const struct am_host *am_styles_pick_host(struct am_plan *plan)
{
    int named = (int)(plan->job.host_count - plan->job.unnamed_count);
    return &plan->job.hosts[rng_below(&plan->rng, 0, named - 1)];
}

const char *am_styles_rack_of(const struct am_plan *plan, const char *host)
{
    for (size_t i = 0; i < plan->job.host_count; i++) {
        if (strcmp(plan->job.hosts[i].name, host) == 0) {
            return plan->job.hosts[i].rack;
        }
    }
    return NULL;
}

struct task am_styles_with_places(struct am_plan *plan, struct task task, int draws)
{
    for (int draw = 0; draw < draws; draw++) {
        const struct am_host *host = am_styles_pick_host(plan);
        bool is_new = true;
        for (int i = 0; i < task.place_count; i++) {
            is_new &= task.places[i] != host;
        }
        if (is_new) {
            task.places[task.place_count++] = host;
        }
    }
    return task;
}

static int32_t live_tasks(const struct am_plan *plan)
{
    return (int32_t)plan->tasks.tasks.count - am_tasks_count(&plan->tasks, TASK_CANCELLED);
}

static void add_up_to(struct am_plan *plan, int32_t total, struct task like, int draws)
{
    for (int32_t live = live_tasks(plan); live < total; live++) {
        am_tasks_add(&plan->tasks, am_styles_with_places(plan, like, draws));
    }
}

static void add_next(struct am_plan *plan, int64_t request_id)
{
    bool is_large = live_tasks(plan) < plan->job.large_tasks;
    am_tasks_add(&plan->tasks, (struct task){.priority = is_large ? PRIORITY_LARGE : PRIORITY_PLAIN,
                                             .request_id = request_id,
                                             .is_large = is_large});
}

static bool advance_plain(struct am_plan *plan)
{
    while (live_tasks(plan) < plan->job.containers) {
        add_next(plan, 0);
    }
    return true;
}

static bool advance_one_at_a_time(struct am_plan *plan)
{
    if (live_tasks(plan) < plan->job.containers && !am_tasks_count(&plan->tasks, TASK_WAITING)) {
        am_tasks_add(&plan->tasks, (struct task){.priority = PRIORITY_PLAIN});
    }
    return live_tasks(plan) == plan->job.containers;
}

static bool advance_request_ids(struct am_plan *plan)
{
    for (int32_t id = live_tasks(plan) + 1; id <= plan->job.containers; id++) {
        add_next(plan, id);
    }
    return true;
}

static void fail_some_maps(struct am_plan *plan)
{
    for (size_t i = 0; i < plan->tasks.tasks.count; i++) {
        struct task *task = &plan->tasks.tasks.items[i];
        if (task->state == TASK_RUNNING && task->priority == PRIORITY_MAP &&
            rng_chance(&plan->rng, 3)) {
            am_tasks_move(&plan->tasks, task, TASK_CANCELLED);
            am_tasks_add(&plan->tasks, (struct task){.priority = PRIORITY_RETRIED_MAP,
                                                     .request_id = MAPREDUCE_REQUEST_ID});
        }
    }
}

static bool advance_mapreduce(struct am_plan *plan)
{
    int32_t maps = plan->job.containers - plan->job.containers / 4;
    struct task task = {.priority = PRIORITY_MAP, .request_id = MAPREDUCE_REQUEST_ID};
    add_up_to(plan, maps, task, TASK_MAX_PLACES);

    /* Reducers ramp up as the maps get their containers. */
    int32_t live = live_tasks(plan);
    if (am_tasks_count(&plan->tasks, TASK_WAITING) <= maps / 2 && live < plan->job.containers) {
        task.priority = PRIORITY_REDUCE;
        add_up_to(plan, rng_below(&plan->rng, live + 1, plan->job.containers), task, 0);
    }
    if (plan->heartbeat < RESTLESS_HEARTBEATS) {
        fail_some_maps(plan);
        return false;
    }
    return live_tasks(plan) == plan->job.containers;
}

static void cancel_down_to(struct am_plan *plan, int32_t total, enum task_state among)
{
    int32_t live = live_tasks(plan);
    for (size_t i = 0; i < plan->tasks.tasks.count && live > total; i++) {
        if (plan->tasks.tasks.items[i].state == among) {
            am_tasks_move(&plan->tasks, &plan->tasks.tasks.items[i], TASK_CANCELLED);
            live--;
        }
    }
}

static bool advance_spark(struct am_plan *plan)
{
    bool restless = plan->heartbeat < RESTLESS_HEARTBEATS;
    int32_t target = plan->job.containers;
    if (restless) {
        target = rng_below(&plan->rng, 0, target);
    }
    cancel_down_to(plan, target, TASK_WAITING);
    cancel_down_to(plan, target, TASK_RUNNING);
    if (restless && rng_chance(&plan->rng, 40)) {
        /* A new stage prefers other hosts. */
        cancel_down_to(plan, rng_below(&plan->rng, 0, target), TASK_WAITING);
    }
    add_up_to(plan, target, (struct task){.priority = PRIORITY_PLAIN},
              rng_below(&plan->rng, 0, TASK_MAX_PLACES));
    return !restless;
}

static bool advance_strict(struct am_plan *plan)
{
    struct task task = {
        .priority = PRIORITY_PLAIN,
        .locality = plan->job.style == AM_STRICT_HOSTS ? TASK_STRICT_HOSTS : TASK_STRICT_RACKS,
    };
    add_up_to(plan, plan->job.containers, task, rng_below(&plan->rng, 1, 2));
    return true;
}

static const struct {
    const char *name;
    bool (*advance)(struct am_plan *plan);
} styles[AM_STYLE_COUNT] = {
    [AM_PLAIN] = {"plain", advance_plain},
    [AM_ONE_AT_A_TIME] = {"one-at-a-time", advance_one_at_a_time},
    [AM_REQUEST_IDS] = {"request-ids", advance_request_ids},
    [AM_MAPREDUCE] = {"mapreduce", advance_mapreduce},
    [AM_SPARK] = {"spark", advance_spark},
    [AM_STRICT_HOSTS] = {"strict-hosts", advance_strict},
    [AM_STRICT_RACKS] = {"strict-racks", advance_strict},
};

const char *am_style_name(enum am_style style)
{
    return styles[style].name;
}

bool am_styles_advance(struct am_plan *plan)
{
    return styles[plan->job.style].advance(plan);
}
