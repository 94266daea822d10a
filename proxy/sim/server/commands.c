#include "proxy/sim/server/commands.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/sim/server/describe.h"
#include "proxy/sim/server/jobs.h"
#include "proxy/sim/server/order.h"

enum { CONTAINER_MB = 1024, JOB_CONTAINERS = 6, JOB_HEARTBEAT_MS = 10, JOB_TIMEOUT_MS = 60000 };

/* A command in progress. It reads its arguments, and acts only if the order is sound. */
struct command {
    struct cluster *cluster;
    const struct shape *shape;
    struct order *order;
    struct arena *arena;
    json_t *answer;
};

static struct station *station_argument(const struct command *command)
{
    struct station *stations = command->cluster->stations;
    const char *id = order_text(command->order, "subcluster", stations[0].id);
    for (size_t i = 0; i < command->cluster->count; i++) {
        if (strcmp(stations[i].id, id) == 0) {
            return &stations[i];
        }
    }
    order_fail(command->order, "there is no sub-cluster %s", id);
    return &stations[0];
}

static struct application_id application_argument(const struct command *command)
{
    const char *text = order_required(command->order, "application");
    struct application_id id = {0};
    if (!application_id_parse(text, &id)) {
        order_fail(command->order, "%s is not an application id", text);
    }
    return id;
}

static enum method method_argument(const struct command *command)
{
    const char *name = order_text(command->order, "method", method_name(METHOD_ALLOCATE));
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        if (strcmp(method_name(method), name) == 0) {
            return method;
        }
    }
    order_fail(command->order, "there is no method %s", name);
    return METHOD_ALLOCATE;
}

static void expect(const struct command *command, bool done, const char *otherwise)
{
    if (!done) {
        order_fail(command->order, "%s", otherwise);
    }
}

static void run_submit(const struct command *command)
{
    struct order *order = command->order;
    struct submission submission = {
        .queue = order_text(order, "queue", NULL),
        .name = order_text(order, "name", NULL),
        .type = order_text(order, "type", NULL),
        .label = order_text(order, "label", NULL),
        .priority = order_number(order, "priority", 0, 0),
        .keep_containers = order_flag(order, "keep_containers", false),
        .max_attempts = order_number(order, "max_attempts", 1, 0),
    };
    char *tags = arena_string(command->arena, order_text(order, "tags", ""));
    for (char *tag; (tag = strtok_r(tags, ",", &tags)) != NULL;) {
        *ARRAY_PUSH(command->arena, submission.tags) = tag;
    }
    const char *user = order_text(order, "user", "alice");
    if (order_is_sound(order)) {
        struct application_id id = cluster_submit(command->cluster, submission, user);
        struct rm_status status = rm_status(command->cluster->stations[0].rm, id);
        json_object_update_new(
            command->answer,
            json_pack("{s:s s:o}", "application", application_id_text(id).text, "tokens",
                      describe_tokens(command->cluster, &status, command->arena)));
    }
}

static void run_state(const struct command *command)
{
    json_object_set_new(command->answer, "subclusters", describe_totals(command->cluster));
}

static void run_show(const struct command *command)
{
    struct application_id id = application_argument(command);
    json_object_set_new(command->answer, "subclusters",
                        describe_application(command->cluster, id, command->arena));
}

static void run_kill(const struct command *command)
{
    struct station *station = station_argument(command);
    struct application_id id = application_argument(command);
    if (order_is_sound(command->order)) {
        expect(command, rm_kill(station->rm, id), "the application is not live there");
    }
}

static void run_fail_attempt(const struct command *command)
{
    struct station *station = station_argument(command);
    struct application_id id = application_argument(command);
    if (order_is_sound(command->order)) {
        expect(command, rm_fail_attempt(station->rm, id, cluster_now(command->cluster)),
               "the application has no running attempt there");
    }
}

static bool complete_at(const struct command *command, struct rm *rm, const char *name,
                        int32_t exit_status)
{
    rm_application_array applications = rm_live_applications(rm, command->arena);
    for (size_t a = 0; a < applications.count; a++) {
        rm_container_array containers = rm_containers(rm, applications.items[a], command->arena);
        for (size_t c = 0; c < containers.count; c++) {
            struct container_id id = containers.items[c].id;
            if (strcmp(container_id_text(id).text, name) == 0) {
                return rm_complete_container(rm, id, exit_status, cluster_now(command->cluster));
            }
        }
    }
    return false;
}

static void run_complete(const struct command *command)
{
    const char *name = order_required(command->order, "container");
    int32_t exit_status = order_number(command->order, "exit_status", INT32_MIN, 0);
    if (order_is_sound(command->order)) {
        bool done = false;
        for (size_t i = 0; !done && i < command->cluster->count; i++) {
            done = complete_at(command, command->cluster->stations[i].rm, name, exit_status);
        }
        expect(command, done, "no such container is running");
    }
}

static void run_fill(const struct command *command)
{
    struct station *station = station_argument(command);
    const char *host = order_text(command->order, "host", NULL);
    int32_t leave_mb = order_number(command->order, "leave_mb", 0, 0);
    if (order_is_sound(command->order)) {
        expect(command, rm_fill(station->rm, host, leave_mb), "there is no such host there");
    }
}

static void run_free(const struct command *command)
{
    struct station *station = station_argument(command);
    const char *host = order_text(command->order, "host", NULL);
    if (order_is_sound(command->order)) {
        expect(command, rm_unfill(station->rm, host), "there is no such host there");
    }
}

static void run_lose_node(const struct command *command)
{
    struct station *station = station_argument(command);
    const char *host = order_required(command->order, "host");
    if (order_is_sound(command->order)) {
        expect(command, rm_lose_node(station->rm, host, cluster_now(command->cluster)),
               "no such host is running there");
    }
}

static void run_restore_node(const struct command *command)
{
    struct station *station = station_argument(command);
    const char *host = order_required(command->order, "host");
    if (order_is_sound(command->order)) {
        expect(command, rm_restore_node(station->rm, host), "no such host is lost there");
    }
}

static void run_restart(const struct command *command)
{
    struct station *station = station_argument(command);
    bool recover = order_flag(command->order, "recover", true);
    struct error error;
    if (order_is_sound(command->order)) {
        expect(command, station_restart(station, recover, &error), error.message);
    }
}

static void run_delay(const struct command *command)
{
    struct station *station = station_argument(command);
    int32_t delay_ms = order_number(command->order, "ms", 0, 0);
    if (order_is_sound(command->order)) {
        station->faults.delay_ms = delay_ms;
    }
}

static void arm_counter(const struct command *command, int64_t counters[METHOD_COUNT])
{
    enum method method = method_argument(command);
    int32_t count = order_number(command->order, "count", 0, 1);
    if (order_is_sound(command->order)) {
        counters[method] = count;
    }
}

static void run_refuse(const struct command *command)
{
    arm_counter(command, station_argument(command)->faults.refusals);
}

static void run_lose_reply(const struct command *command)
{
    arm_counter(command, station_argument(command)->faults.losses);
}

static struct am_job job_argument(const struct command *command)
{
    struct am_job job = {
        .containers = order_number(command->order, "containers", 0, JOB_CONTAINERS),
        .memory_mb = order_number(command->order, "memory_mb", 1, CONTAINER_MB),
        .task_heartbeats = order_number(command->order, "task_heartbeats", 0, 0),
    };
    const char *style = order_text(command->order, "style", am_style_name(AM_PLAIN));
    while (job.style < AM_STYLE_COUNT && strcmp(am_style_name(job.style), style) != 0) {
        job.style++;
    }
    expect(command, job.style < AM_STYLE_COUNT, "there is no such style");

    jobs_use_hosts(&job, command->shape, command->arena);
    expect(command, job.host_count > 0, "there are no nodes");
    return job;
}

static void run_jobs(const struct command *command)
{
    struct order *order = command->order;
    struct jobs_plan plan = {
        .count = order_number(order, "count", 1, 1),
        .at_once = order_number(order, "at_once", 1, 1),
        .submission = {.name = "job", .queue = order_text(order, "queue", NULL)},
        .user = "amrmsim",
        .job = job_argument(command),
        .heartbeat_ms = order_number(order, "heartbeat_ms", 0, JOB_HEARTBEAT_MS),
        .timeout_ms = order_number(order, "timeout_ms", 1, JOB_TIMEOUT_MS),
    };
    struct error error;
    expect(command, address_parse(&plan.address, order_required(order, "address"), &error),
           error.message);
    if (!order_is_sound(order)) {
        return;
    }
    struct jobs_result result = jobs_run(command->cluster, &plan);
    json_object_update_new(
        command->answer,
        json_pack("{s:I s:I s:I s:I s:I s:I}", "finished", (json_int_t)result.finished, "failed",
                  (json_int_t)result.failed, "containers", (json_int_t)result.containers, "surplus",
                  (json_int_t)result.surplus, "calls", (json_int_t)result.calls, "elapsed_ms",
                  (json_int_t)result.elapsed_ms));
    if (result.failed > 0) {
        json_object_set_new(command->answer, "first_failure",
                            json_string(result.first_failure.message));
    }
}

static void freeze(struct station *station)
{
    station->faults.frozen = true;
}

static void thaw(struct station *station)
{
    station->faults.frozen = false;
}

static void roll_key(struct station *station)
{
    rm_roll_key(station->rm, (int64_t)uv_now(station->loop));
}

static void activate_key(struct station *station)
{
    rm_activate_key(station->rm);
}

/* A command that takes nothing but a sub-cluster has `act` in place of `run`. */
static const struct command_entry {
    const char *name;
    void (*run)(const struct command *command);
    void (*act)(struct station *station);
} commands[] = {
    {"submit", run_submit, NULL},
    {"state", run_state, NULL},
    {"show", run_show, NULL},
    {"kill", run_kill, NULL},
    {"fail-attempt", run_fail_attempt, NULL},
    {"complete", run_complete, NULL},
    {"fill", run_fill, NULL},
    {"free", run_free, NULL},
    {"lose-node", run_lose_node, NULL},
    {"restore-node", run_restore_node, NULL},
    {"stop", NULL, station_stop},
    {"start", run_restart, NULL},
    {"restart", run_restart, NULL},
    {"freeze", NULL, freeze},
    {"thaw", NULL, thaw},
    {"delay", run_delay, NULL},
    {"refuse", run_refuse, NULL},
    {"lose-reply", run_lose_reply, NULL},
    {"roll-key", NULL, roll_key},
    {"activate-key", NULL, activate_key},
    {"jobs", run_jobs, NULL},
};

static void dispatch(const struct command *command)
{
    const char *names = "";
    for (const struct command_entry *entry = commands; entry < commands + COUNT_OF(commands);
         entry++) {
        if (strcmp(entry->name, command->order->command) != 0) {
            names = arena_format(command->arena, "%s %s", names, entry->name);
        } else if (entry->run != NULL) {
            entry->run(command);
            return;
        } else {
            struct station *station = station_argument(command);
            if (order_is_sound(command->order)) {
                entry->act(station);
            }
            return;
        }
    }
    order_fail(command->order, "the commands are:%s", names);
}

json_t *commands_run(struct cluster *cluster, const struct shape *shape, char *line)
{
    struct arena arena = {0};
    struct order order;
    order_parse(&order, &arena, line);
    json_t *answer = NULL;
    if (order.command != NULL) {
        answer = json_object();
        dispatch(&(struct command){cluster, shape, &order, &arena, answer});
        if (!order_is_sound(&order)) {
            json_t *message = json_string(order.error.message);
            json_object_clear(answer);
            json_object_set_new(answer, "error",
                                message ? message : json_string("the line is not UTF-8"));
        }
    }
    arena_free(&arena);
    return answer;
}
