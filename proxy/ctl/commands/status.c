/* amrmproxyctl status, subclusters and applications. */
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

static bool run_subclusters(struct invocation *run)
{
    const json_t *answer = api_fetch(run, "/v1/subclusters");
    if (answer == NULL || show_if_json(run, answer)) {
        return answer != NULL;
    }
    const json_t *capacities = json_object_get(api_fetch(run, "/v1/capacity"), "subclusters");
    struct table table = show_table(run, "ID,HOME,STATE,HEALTH,NODES,HEADROOM MB,EPOCH,"
                                         "APPLICATIONS,PENDING,CONTAINERS,USED MB,DRAIN");
    FOR_EACH_ITEM (i, subcluster, json_object_get(answer, "subclusters")) {
        show_cells(run, &table, subcluster,
                   "id,home,state,health,nodes,headroom_mb,epoch,applications,pending,containers");
        const json_t *capacity = json_object_get(capacities, field_string(subcluster, "id"));
        table_add(&table, "%s/%s", show_field(run, capacity, "used_memory_mb"),
                  show_field(run, capacity, "memory_mb"));
        table_add(&table, "%s", show_drain(run, json_object_get(subcluster, "drain")));
    }
    table_print(&table, stdout);
    return true;
}

static const char *describe_spread(struct invocation *run, const json_t *application)
{
    const char *spread = "";
    FOR_EACH_ITEM (i, link, json_object_get(application, "subclusters")) {
        if (field_integer(link, "pending") > 0 || field_integer(link, "containers") > 0) {
            spread =
                show_join(run, spread, "%s %s/%s", field_string(link, "id"),
                          show_field(run, link, "pending"), show_field(run, link, "containers"));
        }
    }
    int64_t unplaced = field_integer(application, "wanted") - field_integer(application, "pending");
    if (unplaced > 0) {
        spread = show_join(run, spread, "%lld asked nowhere", (long long)unplaced);
    }
    return spread[0] != '\0' ? spread : "-";
}

static bool run_applications(struct invocation *run)
{
    const json_t *answer = api_fetch(run, "/v1/applications");
    if (answer == NULL || show_if_json(run, answer)) {
        return answer != NULL;
    }
    const json_t *applications = json_object_get(answer, "applications");
    if (json_array_size(applications) == 0) {
        show_line(run, "No application runs on this node.");
        return true;
    }
    struct table table = show_table(run, "ID,USER,QUEUE,STATE,WANTED,PENDING/CONTAINERS,NAME");
    FOR_EACH_ITEM (i, application, applications) {
        show_cells(run, &table, application, "id,user,queue,state,wanted");
        table_add(&table, "%s", describe_spread(run, application));
        show_cells(run, &table, application, "name");
    }
    table_print(&table, stdout);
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
    .summary = "List the sub-clusters, with what this node's jobs have in each.",
    .run = run_subclusters,
};

const struct command applications_command = {
    .name = "applications",
    .operand = "",
    .summary = "List the applications whose AM runs on this node.",
    .run = run_applications,
};
