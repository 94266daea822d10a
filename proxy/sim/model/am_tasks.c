#include "proxy/sim/model/am_tasks.h"

#include <string.h>

#include "common/base/alloc.h"

/* How well a container suits a task, from worst to best. */
enum match { MATCH_NONE, MATCH_ANY, MATCH_RACK, MATCH_HOST };

void am_tasks_free(struct am_tasks *tasks)
{
    arena_free(&tasks->arena);
}

static bool same_name(const char *name, const char *other_or_null)
{
    return other_or_null != NULL && strcmp(name, other_or_null) == 0;
}

/* Returns the number of rows if there is no such row. */
static size_t find_row(const struct am_tasks *tasks, int32_t priority, int64_t request_id,
                       const char *name)
{
    for (size_t i = 0; i < tasks->rows.count; i++) {
        const struct ask *row = &tasks->rows.items[i];
        if (row->priority == priority && row->allocation_request_id == request_id &&
            same_name(row->resource_name, name)) {
            return i;
        }
    }
    return tasks->rows.count;
}

static void count_in_row(struct am_tasks *tasks, const struct task *task, const char *name,
                         bool relax_locality, int32_t change)
{
    size_t i = find_row(tasks, task->priority, task->request_id, name);
    if (i == tasks->rows.count) {
        *ARRAY_PUSH(&tasks->arena, tasks->rows) = (struct ask){
            .priority = task->priority,
            .allocation_request_id = task->request_id,
            .execution_type = EXECUTION_GUARANTEED,
            .resource_name = name,
            .capability = task->is_large ? &tasks->large_size : &tasks->size,
            .relax_locality = relax_locality,
        };
        *ARRAY_PUSH(&tasks->arena, tasks->changed) = true;
    }
    tasks->rows.items[i].containers += change;
    tasks->changed.items[i] = true;
}

static bool is_first_in_its_rack(const struct task *task, int place)
{
    for (int earlier = 0; earlier < place; earlier++) {
        if (same_name(task->places[earlier]->rack, task->places[place]->rack)) {
            return false;
        }
    }
    return true;
}

static void count_in_rows(struct am_tasks *tasks, const struct task *task, int32_t change)
{
    for (int i = 0; i < task->place_count; i++) {
        if (task->locality != TASK_STRICT_RACKS) {
            count_in_row(tasks, task, task->places[i]->name, true, change);
        }
        if (is_first_in_its_rack(task, i)) {
            count_in_row(tasks, task, task->places[i]->rack, task->locality != TASK_STRICT_HOSTS,
                         change);
        }
    }
    count_in_row(tasks, task, RESOURCE_ANY, task->locality == TASK_RELAXED, change);
}

void am_tasks_add(struct am_tasks *tasks, struct task task)
{
    task.state = TASK_WAITING;
    *ARRAY_PUSH(&tasks->arena, tasks->tasks) = task;
    tasks->counts[TASK_WAITING]++;
    count_in_rows(tasks, &task, 1);
}

static void set_state(struct am_tasks *tasks, struct task *task, enum task_state state)
{
    tasks->counts[task->state]--;
    tasks->counts[state]++;
    task->state = state;
    task->heartbeats_run = 0;
    task->updates = (struct task_updates){0};
}

void am_tasks_move(struct am_tasks *tasks, struct task *task, enum task_state state)
{
    if (task->state == TASK_RUNNING) {
        *ARRAY_PUSH(&tasks->arena, tasks->releases) = task->container;
    }
    if (task->state == TASK_WAITING || state == TASK_WAITING) {
        count_in_rows(tasks, task, (state == TASK_WAITING) - (task->state == TASK_WAITING));
    }
    set_state(tasks, task, state);
}

int32_t am_tasks_count(const struct am_tasks *tasks, enum task_state state)
{
    return tasks->counts[state];
}

static enum match match_of(const struct task *task, const struct container *container,
                           const char *rack, bool lenient)
{
    if (task->state != TASK_WAITING || task->priority != container->priority ||
        task->request_id != container->allocation_request_id) {
        return MATCH_NONE;
    }
    enum match match = task->locality == TASK_RELAXED || lenient ? MATCH_ANY : MATCH_NONE;
    for (int i = 0; i < task->place_count; i++) {
        if (same_name(task->places[i]->name, container->host)) {
            return MATCH_HOST;
        }
        if (task->locality != TASK_STRICT_HOSTS && same_name(task->places[i]->rack, rack)) {
            match = MATCH_RACK;
        }
    }
    return match;
}

bool am_tasks_assign(struct am_tasks *tasks, const struct container *container, const char *rack,
                     bool lenient)
{
    struct task *chosen = NULL;
    enum match best = MATCH_NONE;
    for (size_t i = 0; i < tasks->tasks.count; i++) {
        enum match match = match_of(&tasks->tasks.items[i], container, rack, lenient);
        if (match > best) {
            best = match;
            chosen = &tasks->tasks.items[i];
        }
    }
    if (chosen == NULL) {
        return false;
    }
    if (tasks->request == NULL) {
        am_tasks_move(tasks, chosen, TASK_RUNNING);
    } else {
        /* A SchedulingRequest is not restated after a grant. */
        tasks->rows.items[find_row(tasks, chosen->priority, chosen->request_id, RESOURCE_ANY)]
            .containers--;
        set_state(tasks, chosen, TASK_RUNNING);
    }
    chosen->container = container->id;
    return true;
}

void am_tasks_reject(struct am_tasks *tasks, const struct container *container, const char *rack)
{
    *ARRAY_PUSH(&tasks->arena, tasks->releases) = container->id;
    const char *counted[] = {container->host, rack, RESOURCE_ANY};
    for (size_t level = 0; level < COUNT_OF(counted); level++) {
        size_t i =
            find_row(tasks, container->priority, container->allocation_request_id, counted[level]);
        if (i < tasks->rows.count) {
            tasks->changed.items[i] = true;
        }
    }
}

struct task *am_tasks_running_in(const struct am_tasks *tasks, struct container_id container)
{
    for (size_t i = 0; i < tasks->tasks.count; i++) {
        struct task *task = &tasks->tasks.items[i];
        if (task->state == TASK_RUNNING && task->container.number == container.number &&
            task->container.attempt.number == container.attempt.number) {
            return task;
        }
    }
    return NULL;
}

void am_tasks_lose(struct am_tasks *tasks, struct container_id container)
{
    struct task *task = am_tasks_running_in(tasks, container);
    if (task != NULL) {
        set_state(tasks, task, TASK_DONE); /* there is nothing left to give back */
        am_tasks_move(tasks, task, TASK_WAITING);
    }
}

void am_tasks_restate(struct am_tasks *tasks)
{
    for (size_t i = 0; i < tasks->changed.count; i++) {
        tasks->changed.items[i] = true;
    }
}

bool am_tasks_have_changes(const struct am_tasks *tasks)
{
    bool any = tasks->releases.count > 0;
    for (size_t i = 0; i < tasks->changed.count; i++) {
        any |= tasks->changed.items[i];
    }
    return any;
}

static struct scheduling_request request_for(const struct am_tasks *tasks, const struct ask *any)
{
    struct scheduling_request request = *tasks->request;
    request.priority = any->priority;
    request.allocation_request_id = any->allocation_request_id;
    request.execution_type = any->execution_type;
    request.capability = *any->capability;
    request.containers = any->containers;
    return request;
}

void am_tasks_flush(struct am_tasks *tasks, struct arena *arena, struct allocate_request *request)
{
    for (size_t i = 0; i < tasks->rows.count; i++) {
        if (tasks->changed.items[i] && tasks->request != NULL) {
            *ARRAY_PUSH(arena, request->scheduling_requests) =
                request_for(tasks, &tasks->rows.items[i]);
        } else if (tasks->changed.items[i]) {
            *ARRAY_PUSH(arena, request->asks) = tasks->rows.items[i];
        }
        tasks->changed.items[i] = false;
    }
    request->releases = tasks->releases;
    tasks->releases = (container_id_array){0};
}
