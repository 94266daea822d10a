#include "proxy/sim/model/am.h"

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/sim/model/am_styles.h"
#include "proxy/sim/model/am_updates.h"
#include "proxy/sim/model/rm.h"

/* Hosts are blacklisted only this early in a job, so that a strict ask is served in the end. */
enum { BLACKLIST_HEARTBEATS = 12 };

struct model_am {
    struct am_plan plan;
    bool planned; /* the style has nothing more to add */

    bool registered;
    bool finishing;
    bool finished;
    const char *failure;
    int32_t response_id;

    struct arena call_arena;
    struct am_call call;
    struct allocate_request request;
    struct allocate_response response;
    bool call_is_open; /* it has had no lasting outcome yet */

    struct arena arena;
    container_array unhandled;
    size_t due; /* how many of them a late AM has held for a heartbeat */
    ARRAY(struct am_grant) grants;
    container_id_array releasing; /* sent, and not yet completed */
    const char *blacklisted;
    bool blacklisted_is_sent;
};

struct model_am *model_am_create(const struct am_job *job)
{
    struct model_am *am = alloc_zeroed(1, sizeof(*am));
    am->plan.job = *job;
    am->plan.rng = rng_seeded(job->seed);
    am->plan.tasks.size =
        (struct resource){.memory_mb = job->memory_mb, .vcores = job->vcores ? job->vcores : 1};
    if (job->gpus > 0) {
        *ARRAY_PUSH(&am->arena, am->plan.tasks.size.custom) =
            (struct custom_resource){RM_GPU, "", job->gpus};
    }
    am->plan.tasks.large_size = am->plan.tasks.size;
    am->plan.tasks.large_size.memory_mb *= 2;
    am->plan.tasks.request = job->request;
    return am;
}

void model_am_destroy(struct model_am *am)
{
    am_tasks_free(&am->plan.tasks);
    arena_free(&am->call_arena);
    arena_free(&am->arena);
    free(am);
}

/* Handles the `count` oldest grants that no task has seen yet. */
static void handle_grants(struct model_am *am, size_t count)
{
    for (; count > 0; count--) {
        const struct container *container = &am->unhandled.items[0];
        const char *rack = am_styles_rack_of(&am->plan, container->host);
        bool blacklisted = am->blacklisted != NULL && strcmp(am->blacklisted, container->host) == 0;
        bool used =
            !blacklisted && am_tasks_assign(&am->plan.tasks, container, rack, am->plan.job.lenient);
        if (!used) {
            am_tasks_reject(&am->plan.tasks, container, rack);
        }
        *ARRAY_PUSH(&am->arena, am->grants) =
            (struct am_grant){container->id, container->host, used};
        am->unhandled.items++;
        am->unhandled.count--;
        am->unhandled.capacity--;
    }
}

static void run_tasks(struct am_plan *plan)
{
    for (size_t i = 0; i < plan->tasks.tasks.count; i++) {
        struct task *task = &plan->tasks.tasks.items[i];
        if (task->state == TASK_RUNNING && ++task->heartbeats_run == plan->job.task_heartbeats) {
            am_tasks_move(&plan->tasks, task, TASK_DONE);
        }
    }
}

static void change_blacklist(struct model_am *am, struct allocate_request *request)
{
    struct am_plan *plan = &am->plan;
    bool early = plan->heartbeat < BLACKLIST_HEARTBEATS;
    if (am->blacklisted != NULL && (!early || rng_chance(&plan->rng, 20))) {
        *ARRAY_PUSH(&am->call_arena, request->blacklist_removals) = am->blacklisted;
        am->blacklisted = NULL;
    } else if (am->blacklisted == NULL && early && rng_chance(&plan->rng, 40)) {
        am->blacklisted = am_styles_pick_host(plan)->name;
        am->blacklisted_is_sent = false;
    }
    if (am->blacklisted != NULL && !am->blacklisted_is_sent) {
        *ARRAY_PUSH(&am->call_arena, request->blacklist_additions) = am->blacklisted;
        am->blacklisted_is_sent = true;
    }
}

static struct bytes heartbeat(struct model_am *am)
{
    struct allocate_request request = {.response_id = am->response_id};
    handle_grants(am, am->due);
    run_tasks(&am->plan);
    am->planned = am_styles_advance(&am->plan);
    if (am->plan.job.blacklists) {
        change_blacklist(am, &request);
    }
    am_tasks_flush(&am->plan.tasks, &am->call_arena, &request);
    ARRAY_EXTEND(&am->arena, am->releasing, request.releases);
    am_updates_ask(&am->plan, &am->call_arena, &request);
    am->due = am->unhandled.count;
    am->plan.heartbeat++;
    am->request = request;
    return codec_encode_allocate_request(&am->call_arena, &request);
}

static struct am_call new_call(struct model_am *am)
{
    arena_reset(&am->call_arena);
    if (!am->registered) {
        struct register_request request = {.host = "localhost", .port = -1, .tracking_url = ""};
        return (struct am_call){METHOD_REGISTER,
                                codec_encode_register_request(&am->call_arena, &request), NULL};
    }
    if (am->finishing) {
        struct finish_request request = {FINAL_SUCCEEDED, .diagnostics = "", .tracking_url = ""};
        return (struct am_call){METHOD_FINISH,
                                codec_encode_finish_request(&am->call_arena, &request), NULL};
    }
    return (struct am_call){METHOD_ALLOCATE, heartbeat(am), &am->request};
}

bool model_am_next(struct model_am *am, struct am_call *call)
{
    if (am->finished || am->failure != NULL) {
        return false;
    }
    if (!am->call_is_open) {
        am->call = new_call(am);
        am->call_is_open = true;
    }
    *call = am->call;
    return true;
}

static bool take_registration(struct model_am *am, struct bytes result)
{
    struct register_response response;
    am->registered = codec_decode_register_response(&am->call_arena, result, &response);
    am->response_id = 0;
    return am->registered;
}

static void confirm_release(struct model_am *am, struct container_id id)
{
    for (size_t i = am->releasing.count; i-- > 0;) {
        struct container_id *released = &am->releasing.items[i];
        if (released->number == id.number && released->attempt.number == id.attempt.number) {
            *released = am->releasing.items[--am->releasing.count];
        }
    }
}

static bool take_allocation(struct model_am *am, struct bytes result)
{
    struct allocate_response *response = &am->response;
    if (!codec_decode_allocate_response(&am->call_arena, result, response)) {
        return false;
    }
    am->response_id = response->response_id;
    for (size_t i = 0; i < response->allocated.count; i++) {
        const struct container *container = &response->allocated.items[i];
        *ARRAY_PUSH(&am->arena, am->unhandled) = (struct container){
            .id = container->id,
            .host = arena_string(&am->arena, container->host),
            .priority = container->priority,
            .allocation_request_id = container->allocation_request_id,
        };
    }
    /* A completion must not overtake its grant. */
    if (!am->plan.job.late || response->completed.count > 0) {
        handle_grants(am, am->unhandled.count);
        am->due = 0;
    }
    for (size_t i = 0; i < response->completed.count; i++) {
        am_tasks_lose(&am->plan.tasks, response->completed.items[i].id);
        confirm_release(am, response->completed.items[i].id);
    }
    for (size_t i = 0; i < response->preemption.negotiable.count; i++) {
        struct task *task =
            am_tasks_running_in(&am->plan.tasks, response->preemption.negotiable.items[i]);
        if (task != NULL && am->plan.job.heeds_preemption) {
            am_tasks_move(&am->plan.tasks, task, TASK_WAITING);
        }
    }
    am_updates_take(&am->plan, response);
    return true;
}

static bool take_result(struct model_am *am, struct bytes result)
{
    if (am->call.method == METHOD_REGISTER) {
        return take_registration(am, result);
    }
    if (am->call.method == METHOD_ALLOCATE) {
        return take_allocation(am, result);
    }
    struct finish_response response;
    bool decoded = codec_decode_finish_response(&am->call_arena, result, &response);
    am->finished = decoded && response.unregistered;
    return decoded;
}

/* It registers again, and then repeats all that has had no answer. */
static void start_over(struct model_am *am)
{
    am->registered = false;
    am->blacklisted_is_sent = false;
    am_tasks_restate(&am->plan.tasks);
    am_updates_restate(&am->plan);
    ARRAY_EXTEND(&am->plan.tasks.arena, am->plan.tasks.releases, am->releasing);
    am->releasing.count = 0;
}

const struct allocate_response *model_am_take(struct model_am *am, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        return NULL;
    }
    am->call_is_open = false;
    const char *method = method_name(am->call.method);
    if (outcome_is(outcome, EXCEPTION_NOT_REGISTERED)) {
        start_over(am);
    } else if (outcome->exception != NULL) {
        am->failure =
            arena_format(&am->arena, "%s: %s: %s", method, outcome->exception, outcome->message);
    } else if (!take_result(am, outcome->result)) {
        am->failure = arena_format(&am->arena, "%s: the reply is malformed", method);
    } else if (am->call.method == METHOD_ALLOCATE) {
        return &am->response;
    }
    return NULL;
}

void model_am_fail_launch(struct model_am *am, struct container_id id)
{
    handle_grants(am, am->unhandled.count);
    am->due = 0;
    am_tasks_lose(&am->plan.tasks, id);
    if (am->plan.job.releases_unlaunched) {
        *ARRAY_PUSH(&am->plan.tasks.arena, am->plan.tasks.releases) = id;
    }
}

void model_am_add_tasks(struct model_am *am, int32_t count)
{
    am->plan.job.containers += count;
    am->planned = false;
}

void model_am_finish(struct model_am *am)
{
    am->finishing = true;
}

static enum am_state state_of(const struct model_am *am, int32_t waiting)
{
    if (am->failure != NULL) {
        return AM_FAILED;
    }
    if (am->finished) {
        return AM_FINISHED;
    }
    bool busy = !am->planned || waiting > 0 || am->unhandled.count > 0 ||
                am_tasks_have_changes(&am->plan.tasks) || am_updates_are_due(&am->plan);
    return busy ? AM_ASKING : AM_SATISFIED;
}

struct am_status model_am_status(const struct model_am *am)
{
    const struct am_tasks *tasks = &am->plan.tasks;
    int32_t waiting = am_tasks_count(tasks, TASK_WAITING);
    return (struct am_status){
        .state = state_of(am, waiting),
        .failure = am->failure,
        .waiting = waiting,
        .served = am_tasks_count(tasks, TASK_RUNNING) + am_tasks_count(tasks, TASK_DONE),
        .grants = am->grants.items,
        .grant_count = am->grants.count,
        .rows = tasks->rows.items,
        .row_count = tasks->rows.count,
    };
}
