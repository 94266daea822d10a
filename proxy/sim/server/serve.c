#include "proxy/sim/server/serve.h"

#include <jansson.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/sim/server/cluster.h"
#include "proxy/sim/server/command.h"
#include "proxy/sim/server/describe.h"
#include "proxy/sim/server/jobs.h"

enum { CONTAINER_MB = 1024, JOB_CONTAINERS = 6, JOB_HEARTBEAT_MS = 10, JOB_TIMEOUT_MS = 60000 };

/* A command in progress. It reads its arguments, and acts only if they are valid. */
struct call {
    struct cluster *cluster;
    const struct cluster_spec *spec;
    struct command *command;
    struct arena *arena;
    json_t *answer;
};

static struct rm_server *rm_server_argument(const struct call *call)
{
    struct rm_server *rm_servers = call->cluster->rm_servers;
    const char *id = command_text(call->command, "subcluster", rm_servers[0].id);
    for (size_t i = 0; i < call->cluster->count; i++) {
        if (strcmp(rm_servers[i].id, id) == 0) {
            return &rm_servers[i];
        }
    }
    command_fail(call->command, "there is no sub-cluster %s", id);
    return &rm_servers[0];
}

static struct application_id application_argument(const struct call *call)
{
    const char *text = command_required(call->command, "application");
    struct application_id id = {0};
    if (!application_id_parse(text, &id)) {
        command_fail(call->command, "%s is not an application id", text);
    }
    return id;
}

static enum method method_argument(const struct call *call)
{
    const char *name = command_text(call->command, "method", method_name(METHOD_ALLOCATE));
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        if (strcmp(method_name(method), name) == 0) {
            return method;
        }
    }
    command_fail(call->command, "there is no method %s", name);
    return METHOD_ALLOCATE;
}

static void expect(const struct call *call, bool done, const char *otherwise)
{
    if (!done) {
        command_fail(call->command, "%s", otherwise);
    }
}

static void run_submit(const struct call *call)
{
    struct command *command = call->command;
    struct submission submission = {
        .queue = command_text(command, "queue", NULL),
        .name = command_text(command, "name", NULL),
        .type = command_text(command, "type", NULL),
        .label = command_text(command, "label", NULL),
        .priority = command_number(command, "priority", 0, 0),
        .keep_containers = command_flag(command, "keep_containers", false),
        .max_attempts = command_number(command, "max_attempts", 1, 0),
    };
    char *tags = arena_string(call->arena, command_text(command, "tags", ""));
    for (char *tag; (tag = strtok_r(tags, ",", &tags)) != NULL;) {
        *ARRAY_PUSH(call->arena, submission.tags) = tag;
    }
    const char *user = command_text(command, "user", "alice");
    int32_t count = command_number(command, "count", 1, 1);
    if (command_is_valid(command)) {
        while (--count > 0) {
            cluster_submit(call->cluster, submission, user);
        }
        struct application_id id = cluster_submit(call->cluster, submission, user);
        struct rm_status status = rm_status(call->cluster->rm_servers[0].rm, id);
        json_object_update_new(call->answer,
                               json_pack("{s:s s:o}", "application", application_id_text(id).text,
                                         "tokens",
                                         describe_tokens(call->cluster, &status, call->arena)));
    }
}

static void run_state(const struct call *call)
{
    json_object_set_new(call->answer, "subclusters", describe_totals(call->cluster));
}

static void run_show(const struct call *call)
{
    struct application_id id = application_argument(call);
    json_object_set_new(call->answer, "subclusters",
                        describe_application(call->cluster, id, call->arena));
}

static void run_kill(const struct call *call, struct rm_server *rm_server)
{
    struct application_id id = application_argument(call);
    if (command_is_valid(call->command)) {
        expect(call, rm_kill(rm_server->rm, id), "the application is not live there");
    }
}

static void run_fail_attempt(const struct call *call, struct rm_server *rm_server)
{
    struct application_id id = application_argument(call);
    if (command_is_valid(call->command)) {
        expect(call, rm_fail_attempt(rm_server->rm, id, cluster_now(call->cluster)),
               "the application has no running attempt there");
    }
}

static bool complete_at(const struct call *call, struct rm *rm, const char *name,
                        int32_t exit_status)
{
    rm_application_array applications = rm_live_applications(rm, call->arena);
    for (size_t a = 0; a < applications.count; a++) {
        rm_container_array containers = rm_containers(rm, applications.items[a], call->arena);
        for (size_t c = 0; c < containers.count; c++) {
            struct container_id id = containers.items[c].id;
            if (strcmp(container_id_text(id).text, name) == 0) {
                return rm_complete_container(rm, id, exit_status, cluster_now(call->cluster));
            }
        }
    }
    return false;
}

static void run_complete(const struct call *call)
{
    const char *name = command_required(call->command, "container");
    int32_t exit_status = command_number(call->command, "exit_status", INT32_MIN, 0);
    if (command_is_valid(call->command)) {
        bool done = false;
        for (size_t i = 0; !done && i < call->cluster->count; i++) {
            done = complete_at(call, call->cluster->rm_servers[i].rm, name, exit_status);
        }
        expect(call, done, "no such container is running");
    }
}

static void run_fill(const struct call *call, struct rm_server *rm_server)
{
    const char *host = command_text(call->command, "host", NULL);
    const char *resource = command_text(call->command, "resource", NULL);
    int32_t leave = command_number(call->command, resource ? "leave" : "leave_mb", 0, 0);
    if (command_is_valid(call->command)) {
        expect(call, rm_fill(rm_server->rm, host, resource ? resource : RM_MEMORY, leave),
               resource ? "there is no such host or resource there"
                        : "there is no such host there");
    }
}

static void run_free(const struct call *call, struct rm_server *rm_server)
{
    const char *host = command_text(call->command, "host", NULL);
    if (command_is_valid(call->command)) {
        expect(call, rm_unfill(rm_server->rm, host), "there is no such host there");
    }
}

static void run_lose_node(const struct call *call, struct rm_server *rm_server)
{
    const char *host = command_required(call->command, "host");
    if (command_is_valid(call->command)) {
        expect(call, rm_lose_node(rm_server->rm, host, cluster_now(call->cluster)),
               "no such host is running there");
    }
}

static void run_restore_node(const struct call *call, struct rm_server *rm_server)
{
    const char *host = command_required(call->command, "host");
    if (command_is_valid(call->command)) {
        expect(call, rm_restore_node(rm_server->rm, host), "no such host is lost there");
    }
}

static void run_restart(const struct call *call, struct rm_server *rm_server)
{
    bool recover = command_flag(call->command, "recover", true);
    struct error error;
    if (command_is_valid(call->command)) {
        expect(call, rm_server_restart(rm_server, recover, &error), error.message);
    }
}

static void run_delay(const struct call *call, struct rm_server *rm_server)
{
    int32_t delay_ms = command_number(call->command, "ms", 0, 0);
    if (command_is_valid(call->command)) {
        rm_server->faults.delay_ms = delay_ms;
    }
}

static void arm_counter(const struct call *call, int64_t counters[METHOD_COUNT])
{
    enum method method = method_argument(call);
    int32_t count = command_number(call->command, "count", 0, 1);
    if (command_is_valid(call->command)) {
        counters[method] = count;
    }
}

static void run_refuse(const struct call *call, struct rm_server *rm_server)
{
    arm_counter(call, rm_server->faults.refusals);
}

static void run_lose_reply(const struct call *call, struct rm_server *rm_server)
{
    arm_counter(call, rm_server->faults.losses);
}

static struct am_job job_argument(const struct call *call)
{
    struct am_job job = {
        .containers = command_number(call->command, "containers", 0, JOB_CONTAINERS),
        .memory_mb = command_number(call->command, "memory_mb", 1, CONTAINER_MB),
        .task_heartbeats = command_number(call->command, "task_heartbeats", 0, 0),
    };
    const char *style = command_text(call->command, "style", am_style_name(AM_PLAIN));
    while (job.style < AM_STYLE_COUNT && strcmp(am_style_name(job.style), style) != 0) {
        job.style++;
    }
    expect(call, job.style < AM_STYLE_COUNT, "there is no such style");

    jobs_use_hosts(&job, call->spec, call->arena);
    expect(call, job.host_count > 0, "there are no nodes");
    return job;
}

static void run_jobs(const struct call *call)
{
    struct command *command = call->command;
    struct jobs_plan plan = {
        .count = command_number(command, "count", 1, 1),
        .at_once = command_number(command, "at_once", 1, 1),
        .submission = {.name = "job", .queue = command_text(command, "queue", NULL)},
        .user = "amrmsim",
        .job = job_argument(call),
        .heartbeat_ms = command_number(command, "heartbeat_ms", 0, JOB_HEARTBEAT_MS),
        .timeout_ms = command_number(command, "timeout_ms", 1, JOB_TIMEOUT_MS),
    };
    struct error error;
    expect(call, address_parse(&plan.address, command_required(command, "address"), &error),
           error.message);
    if (!command_is_valid(command)) {
        return;
    }
    struct jobs *jobs = jobs_start(call->cluster, &plan);
    while (cluster_turn(call->cluster) && jobs_advance(jobs)) {
    }
    struct jobs_result result = jobs_stop(jobs);
    json_object_update_new(
        call->answer,
        json_pack("{s:I s:I s:I s:I s:I s:I}", "finished", (json_int_t)result.finished, "failed",
                  (json_int_t)result.failed, "containers", (json_int_t)result.containers, "surplus",
                  (json_int_t)result.surplus, "calls", (json_int_t)result.calls, "elapsed_ms",
                  (json_int_t)result.elapsed_ms));
    if (result.failed > 0) {
        json_object_set_new(call->answer, "first_failure",
                            json_string(result.first_failure.message));
    }
}

static void freeze(struct rm_server *rm_server)
{
    rm_server->faults.frozen = true;
}

static void thaw(struct rm_server *rm_server)
{
    rm_server->faults.frozen = false;
}

static void roll_key(struct rm_server *rm_server)
{
    rm_roll_key(rm_server->rm, (int64_t)uv_now(rm_server->loop));
}

static void activate_key(struct rm_server *rm_server)
{
    rm_activate_key(rm_server->rm);
}

/* A command has one of the three functions. The last two are for the sub-cluster that it names, and
 * `act` takes no other argument. */
static const struct command_entry {
    const char *name;
    void (*run)(const struct call *call);
    void (*run_at)(const struct call *call, struct rm_server *rm_server);
    void (*act)(struct rm_server *rm_server);
} commands[] = {
    {"submit", .run = run_submit},
    {"state", .run = run_state},
    {"show", .run = run_show},
    {"kill", .run_at = run_kill},
    {"fail-attempt", .run_at = run_fail_attempt},
    {"complete", .run = run_complete},
    {"fill", .run_at = run_fill},
    {"free", .run_at = run_free},
    {"lose-node", .run_at = run_lose_node},
    {"restore-node", .run_at = run_restore_node},
    {"stop", .act = rm_server_stop},
    {"start", .run_at = run_restart},
    {"restart", .run_at = run_restart},
    {"freeze", .act = freeze},
    {"thaw", .act = thaw},
    {"delay", .run_at = run_delay},
    {"refuse", .run_at = run_refuse},
    {"lose-reply", .run_at = run_lose_reply},
    {"roll-key", .act = roll_key},
    {"activate-key", .act = activate_key},
    {"jobs", .run = run_jobs},
};

static void dispatch(const struct call *call)
{
    const char *names = "";
    const struct command_entry *entry = commands;
    for (; entry < commands + COUNT_OF(commands) && strcmp(entry->name, call->command->name) != 0;
         entry++) {
        names = arena_format(call->arena, "%s %s", names, entry->name);
    }
    if (entry == commands + COUNT_OF(commands)) {
        command_fail(call->command, "the commands are:%s", names);
    } else if (entry->run != NULL) {
        entry->run(call);
    } else if (entry->run_at != NULL) {
        entry->run_at(call, rm_server_argument(call));
    } else {
        struct rm_server *rm_server = rm_server_argument(call);
        if (command_is_valid(call->command)) {
            entry->act(rm_server);
        }
    }
}

/* Carries out a line, which it cuts up. The caller owns the answer: an object, which holds only
 * "error" if the command failed, or NULL for a blank line. */
static json_t *run_line(struct cluster *cluster, const struct cluster_spec *spec, char *line)
{
    struct arena arena = {0};
    struct command command;
    command_parse(&command, &arena, line);
    json_t *answer = NULL;
    if (command.name != NULL) {
        answer = json_object();
        dispatch(&(struct call){cluster, spec, &command, &arena, answer});
        if (!command_is_valid(&command)) {
            json_t *message = json_string(command.error.message);
            json_object_clear(answer);
            json_object_set_new(answer, "error",
                                message ? message : json_string("the line is not UTF-8"));
        }
    }
    arena_free(&arena);
    return answer;
}

enum { LINE_LIMIT = 4096 };

struct input {
    char text[LINE_LIMIT + 1];
    size_t size;
    bool ended;
};

static void print_line(json_t *json)
{
    if (json != NULL) {
        json_dumpf(json, stdout, 0);
        putchar('\n');
        fflush(stdout);
        json_decref(json);
    }
}

/* The input is looked at between turns of the loop, which works alike for a terminal, a pipe and a
 * file, and leaves its blocking mode alone. */
static void read_if_ready(struct input *input)
{
    struct pollfd descriptor = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&descriptor, 1, 0) <= 0) {
        return;
    }
    ssize_t size = read(STDIN_FILENO, input->text + input->size, LINE_LIMIT - input->size);
    if (size > 0) {
        input->size += (size_t)size;
    } else {
        input->ended = true;
        input->text[input->size++] = '\n';
    }
}

static bool obey(struct cluster *cluster, const struct cluster_spec *spec, struct error *error)
{
    struct input input = {0};
    while (!input.ended && cluster_turn(cluster)) {
        read_if_ready(&input);
        for (char *end; (end = memchr(input.text, '\n', input.size)) != NULL;) {
            *end++ = '\0';
            print_line(run_line(cluster, spec, input.text));
            input.size -= (size_t)(end - input.text);
            memmove(input.text, end, input.size);
        }
        if (input.size == LINE_LIMIT) {
            return error_set(error, "a command must be shorter than %d bytes", LINE_LIMIT);
        }
    }
    return true;
}

bool serve_run(const struct cluster_spec *spec, const char *folder, struct error *error)
{
    struct cluster cluster;
    bool ok = cluster_open(&cluster, spec, folder, error);
    if (ok) {
        print_line(describe_layout(&cluster));
        ok = obey(&cluster, spec, error);
    }
    cluster_close(&cluster);
    return ok;
}
