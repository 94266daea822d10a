/* Also amrmproxyctl nodes. */
#include "proxy/ctl/commands/hosts.h"

#include <string.h>

#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

static const char *describe_term(struct invocation *run, const json_t *drain)
{
    const char *until = field_string(drain, "until");
    return arena_format(&run->arena, "until %s: %s", until[0] != '\0' ? until : "undrain",
                        show_field(run, drain, "reason"));
}

const char *hosts_describe_drain(struct invocation *run, const json_t *subject)
{
    const json_t *drain = json_object_get(subject, "drain");
    return json_is_object(drain) ? describe_term(run, drain) : "-";
}

static void show_nodes(struct invocation *run, const json_t *nodes)
{
    struct table table = show_table(
        run, "HOST,RACK,SUB-CLUSTER,TIER,STATE,LABEL,USED MB,USED VCORES,CONTAINERS,EMPTY,DRAIN");
    size_t i;
    const json_t *node;
    json_array_foreach (nodes, i, node) {
        show_cells(run, &table, node, "host,rack,subcluster,tier,state,label");
        table_add(&table, "%s/%s", show_field(run, node, "used_memory_mb"),
                  show_field(run, node, "memory_mb"));
        table_add(&table, "%s/%s", show_field(run, node, "used_vcores"),
                  show_field(run, node, "vcores"));
        show_cells(run, &table, node, "containers,empty");
        table_add(&table, "%s", hosts_describe_drain(run, node));
    }
    table_print(&table, stdout);
}

/* Fails if an RM has given no listing. */
static bool is_whole(struct invocation *run, const json_t *answer)
{
    const char *names = "";
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(answer, "unlisted"), i, name) {
        names = show_join(run, names, "%s", json_string_value(name) ?: "");
    }
    return names[0] == '\0' ||
           error_set(&run->error, "no listing came from %s, so the hosts there are left out",
                     names);
}

static void show_drains(struct invocation *run, const json_t *answer)
{
    size_t i;
    const json_t *drain;
    json_array_foreach (json_object_get(answer, "drains"), i, drain) {
        show_line(run, "%s is drained %s", field_string(drain, "pattern"),
                  describe_term(run, drain));
    }
}

void hosts_show_change(struct invocation *run, const json_t *answer)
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
    size_t i;
    json_t *node;
    json_array_foreach (json_object_get(answer, "nodes"), i, node) {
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
