/* amrmproxyctl nodes, drain and undrain. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

static void show_nodes(struct invocation *run, const json_t *nodes)
{
    struct table table = show_table(
        run, "HOST,RACK,SUB-CLUSTER,TIER,STATE,LABEL,USED MB,USED VCORES,CONTAINERS,EMPTY,DRAIN");
    FOR_EACH_ITEM (i, node, nodes) {
        show_cells(run, &table, node, "host,rack,subcluster,tier,state,label");
        table_add(&table, "%s/%s", show_field(run, node, "used_memory_mb"),
                  show_field(run, node, "memory_mb"));
        table_add(&table, "%s/%s", show_field(run, node, "used_vcores"),
                  show_field(run, node, "vcores"));
        show_cells(run, &table, node, "containers,empty");
        table_add(&table, "%s", show_drain(run, json_object_get(node, "drain")));
    }
    table_print(&table, stdout);
}

/* Fails if an RM has given no listing. */
static bool is_whole(struct invocation *run, const json_t *answer)
{
    const json_t *unlisted = json_object_get(answer, "unlisted");
    return json_array_size(unlisted) == 0 ||
           error_set(&run->error, "no listing came from %s, so the hosts there are left out",
                     show_strings(run, unlisted, ", "));
}

static void show_drains(struct invocation *run, const json_t *answer)
{
    FOR_EACH_ITEM (i, drain, json_object_get(answer, "drains")) {
        show_line(run, "%s is drained %s", field_string(drain, "pattern"), show_drain(run, drain));
    }
}

/* The answer to a drain or an undrain of hosts. */
static void show_change(struct invocation *run, const json_t *answer)
{
    const json_t *nodes = json_object_get(answer, "nodes");
    if (json_array_size(nodes) > 0) {
        show_nodes(run, nodes);
    } else {
        show_line(run, "No RM lists such a host just now.");
    }
    show_drains(run, answer);
    if (!is_whole(run, answer)) {
        show_note(run, "%s", run->error.message);
    }
}

/* One that has left its RM is gone already. */
static bool can_go(const json_t *node)
{
    const char *state = field_string(node, "state");
    return field_is_true(node, "elastic") && field_is_true(node, "empty") &&
           (strcmp(state, "RUNNING") == 0 || strcmp(state, "UNHEALTHY") == 0 ||
            strcmp(state, "DECOMMISSIONING") == 0);
}

static void keep_those_that_can_go(json_t *answer)
{
    json_t *kept = json_array();
    FOR_EACH_ITEM (i, node, json_object_get(answer, "nodes")) {
        if (can_go(node)) {
            json_array_append(kept, node);
        }
    }
    json_object_set_new(answer, "nodes", kept);
}

static bool run_nodes(struct invocation *run)
{
    json_t *answer = api_fetch(run, "/v1/nodes");
    if (answer == NULL) {
        return false;
    }
    if (run->flags[FLAG_EMPTY]) {
        keep_those_that_can_go(answer);
    }
    if (!show_if_json(run, answer)) {
        show_nodes(run, json_object_get(answer, "nodes"));
        if (!run->flags[FLAG_EMPTY]) {
            show_drains(run, answer);
        }
    }
    return is_whole(run, answer);
}

const struct command nodes_command = {
    .name = "nodes",
    .operand = "",
    .summary = "List the federation's hosts, as their RMs see them now.",
    .help = "A host is empty if its RM counts no container on it, not even an AM's.\n",
    .flags = TAKES(FLAG_EMPTY),
    .run = run_nodes,
};

/* A drain may last for days, which no duration in the settings does. */
static bool read_duration(struct invocation *run, const char *text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *unit;
    double count = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units) && isdigit((unsigned char)text[0]); i++) {
        double total = count * units[i].seconds;
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 && total >= 1 &&
            total <= INT32_MAX) {
            *seconds = (int64_t)total;
            return true;
        }
    }
    error_set(&run->error, "--duration is \"%s\", but must be like 90s, 30m, 2h or 7d", text);
    return invocation_misused(run);
}

static json_t *change_drain(struct invocation *run, const char *method, const json_t *body)
{
    struct api api;
    const char *hosts = run->flags[FLAG_HOST];
    if ((hosts == NULL) == (run->operand == NULL) || (hosts != NULL && hosts[0] == '\0')) {
        error_set(&run->error,
                  "this needs SUBCLUSTER, or else --host with one name or quoted pattern");
        invocation_misused(run);
        return NULL;
    }
    const char *path = hosts ? api_path(run, "/v1/nodes/", hosts, "/drain")
                             : api_path(run, "/v1/subclusters/", run->operand, "/drain");
    return api_open(&api, run) ? api_call(&api, method, path, body) : NULL;
}

/* Returns false if the answer is about a sub-cluster, and is left to be put in words. */
static bool show_unless_subcluster(struct invocation *run, const json_t *answer)
{
    if (show_if_json(run, answer)) {
        return true;
    }
    if (run->flags[FLAG_HOST]) {
        show_change(run, answer);
    }
    return run->flags[FLAG_HOST] != NULL;
}

static bool run_drain(struct invocation *run)
{
    const char *reason = run->flags[FLAG_REASON];
    json_t *body = invocation_keep(
        run, json_pack("{so}", "reason", json_text(reason ? reason : "no reason given")));
    if (run->flags[FLAG_DURATION]) {
        int64_t seconds = 0;
        if (!read_duration(run, run->flags[FLAG_DURATION], &seconds)) {
            return false;
        }
        json_object_set_new(body, "duration_seconds", json_integer(seconds));
    }
    const json_t *subcluster = change_drain(run, "PUT", body);
    if (subcluster == NULL || show_unless_subcluster(run, subcluster)) {
        return subcluster != NULL;
    }
    show_line(run, "%s is drained %s", field_string(subcluster, "id"),
              show_drain(run, json_object_get(subcluster, "drain")));
    show_line(run, "Remaining there, of this node's jobs: %s, %s, %s.",
              show_count(run, field_integer(subcluster, "applications"), "application"),
              show_count(run, field_integer(subcluster, "containers"), "container"),
              show_count(run, field_integer(subcluster, "pending"), "pending ask"));
    show_line(run, "Containers run on, and pending asks leave at their job's next heartbeat.");
    show_line(run, "The Router has its own weights, and may still start new jobs there.");
    return true;
}

static bool run_undrain(struct invocation *run)
{
    const json_t *subcluster = change_drain(run, "DELETE", NULL);
    if (subcluster != NULL && !show_unless_subcluster(run, subcluster)) {
        show_line(run, "%s is not drained; its state is %s.", field_string(subcluster, "id"),
                  show_field(run, subcluster, "state"));
    }
    return subcluster != NULL;
}

const struct command drain_command = {
    .name = "drain",
    .operand = "[SUBCLUSTER]",
    .summary = "Keep new containers off a sub-cluster or hosts, and show what remains.",
    .flags = TAKES(FLAG_HOST) | TAKES(FLAG_REASON) | TAKES(FLAG_DURATION),
    .run = run_drain,
};

const struct command undrain_command = {
    .name = "undrain",
    .operand = "[SUBCLUSTER]",
    .summary = "Let a drained sub-cluster or hosts take containers again.",
    .flags = TAKES(FLAG_HOST),
    .run = run_undrain,
};
