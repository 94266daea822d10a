/* amrmproxyctl status and subclusters. */
#include "common/base/alloc.h"
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

static const char *health_of(struct invocation *run, const json_t *part)
{
    return field_is_true(part, "healthy")
               ? "healthy"
               : arena_format(&run->arena, "FAILING: %s", field_string(part, "message"));
}

static bool run_status(struct invocation *run)
{
    const json_t *status = api_fetch(run, "/v1/status");
    if (status == NULL || show_if_json(run, status)) {
        return status != NULL;
    }
    const json_t *store = json_object_get(status, "store");
    const char *const rows[][2] = {
        {"Version", show_field(run, status, "version")},
        {"Home", show_field(run, status, "home")},
        {"Started", show_field(run, status, "started_at")},
        {"Access", show_field(run, status, "access")},
        {"Operator", show_field(run, status, "operator")},
        {"Applications", show_field(run, status, "applications")},
        {"Known hosts", show_field(run, status, "hosts")},
        {"Policy version", show_field(run, status, "policy_version")},
        {"Store", show_join(run, field_string(store, "kind"), "%s", health_of(run, store))},
        {"Machine list", health_of(run, json_object_get(status, "machine_list"))},
        {"Journal", health_of(run, json_object_get(status, "journal"))},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        show_line(run, "%-16s%s", rows[i][0], rows[i][1]);
    }
    return true;
}

static void add_use(struct invocation *run, struct table *table, const json_t *capacity,
                    const char *used, const char *all)
{
    table_add(table, "%s/%s", show_field(run, capacity, used), show_field(run, capacity, all));
}

static bool run_subclusters(struct invocation *run)
{
    const json_t *answer = api_fetch(run, "/v1/subclusters");
    if (answer == NULL) {
        return false;
    }
    const json_t *capacities = json_object_get(api_fetch(run, "/v1/capacity"), "subclusters");
    const char *unlisted = "";
    struct table table = show_table(run, "ID,HOME,STATE,HOSTS,USED MB,USED VCORES,CONTAINERS,"
                                         "THIS NODE: HEALTH,HEADROOM MB,EPOCH,APPLICATIONS,PENDING,"
                                         "CONTAINERS,DRAIN");
    FOR_EACH_ITEM (i, subcluster, json_object_get(answer, "subclusters")) {
        json_t *capacity = json_object_get(capacities, field_string(subcluster, "id"));
        json_object_set(subcluster, "capacity", capacity ?: json_null());
        if (!json_is_object(capacity)) {
            unlisted = show_join(run, unlisted, "%s", field_string(subcluster, "id"));
        }
        show_cells(run, &table, subcluster, "id,home,state");
        show_cells(run, &table, capacity, "hosts");
        add_use(run, &table, capacity, "used_memory_mb", "memory_mb");
        add_use(run, &table, capacity, "used_vcores", "vcores");
        show_cells(run, &table, capacity, "containers");
        show_cells(run, &table, subcluster,
                   "health,headroom_mb,epoch,applications,pending,containers");
        table_add(&table, "%s", show_drain(run, json_object_get(subcluster, "drain")));
    }
    if (!show_if_json(run, answer)) {
        table_print(&table, stdout);
    }
    if (unlisted[0] != '\0') {
        show_note(run, "no listing came from %s, so capacity and use are not known there",
                  unlisted);
    }
    return true;
}

const struct command status_command = {
    .name = "status",
    .operand = "",
    .summary = "Show the daemon, its store and its journal.",
    .run = run_status,
};

const struct command subclusters_command = {
    .name = "subclusters",
    .operand = "",
    .summary = "List the sub-clusters, with their capacity, their use and this node's part.",
    .run = run_subclusters,
};
