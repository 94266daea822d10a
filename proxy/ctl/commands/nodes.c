/* amrmproxyctl nodes. */
#include <string.h>

#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/listing_show.h"
#include "proxy/ctl/output/show.h"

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
        listing_show_nodes(run, answer);
        if (!run->flags[FLAG_EMPTY]) {
            listing_show_host_drains(run, answer);
        }
    }
    return listing_has_all_nodes(run, answer);
}

const struct command nodes_command = {
    .name = "nodes",
    .operand = "",
    .summary = "List the federation's hosts, as their RMs see them now.",
    .help = "A host is empty if its RM counts no container on it, not even an AM's.\n",
    .flags = TAKES(FLAG_EMPTY),
    .run = run_nodes,
};
