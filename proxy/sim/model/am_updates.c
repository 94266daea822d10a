#include "proxy/sim/model/am_updates.h"

static bool is_due(const struct am_plan *plan, const struct task *task)
{
    return task->state == TASK_RUNNING && !task->updates.unanswered &&
           task->updates.made < plan->job.updates;
}

void am_updates_ask(struct am_plan *plan, struct arena *arena, struct allocate_request *request)
{
    for (size_t i = 0; i < plan->tasks.tasks.count && plan->job.updates > 0; i++) {
        struct task *task = &plan->tasks.tasks.items[i];
        if (!is_due(plan, task) || rng_chance(&plan->rng, 50)) {
            continue;
        }
        struct container_update *update = ARRAY_PUSH(arena, request->updates);
        update->id = task->container;
        update->version = task->updates.version;
        update->type = rng_below(&plan->rng, UPDATE_INCREASE, UPDATE_DEMOTE);
        update->capability = plan->tasks.size;
        update->capability.memory_mb *= update->type == UPDATE_INCREASE ? 2 : 1;
        task->updates.made++;
        task->updates.unanswered = true;
    }
}

static void take_answer(struct am_plan *plan, struct container_id id, int32_t version)
{
    struct task *task = am_tasks_running_in(&plan->tasks, id);
    if (task != NULL) {
        task->updates.unanswered = false;
        task->updates.version = version > task->updates.version ? version : task->updates.version;
    }
}

void am_updates_take(struct am_plan *plan, const struct allocate_response *response)
{
    for (size_t i = 0; i < response->updated_containers.count; i++) {
        const struct container *container = &response->updated_containers.items[i].container;
        take_answer(plan, container->id, container->version);
    }
    for (size_t i = 0; i < response->update_errors.count; i++) {
        const struct update_error *error = &response->update_errors.items[i];
        take_answer(plan, error->update.id, error->current_version);
    }
}

void am_updates_restate(struct am_plan *plan)
{
    for (size_t i = 0; i < plan->tasks.tasks.count; i++) {
        struct task_updates *updates = &plan->tasks.tasks.items[i].updates;
        updates->made -= updates->unanswered;
        updates->unanswered = false;
    }
}

bool am_updates_are_due(const struct am_plan *plan)
{
    for (size_t i = 0; i < plan->tasks.tasks.count && plan->job.updates > 0; i++) {
        if (is_due(plan, &plan->tasks.tasks.items[i])) {
            return true;
        }
    }
    return false;
}
