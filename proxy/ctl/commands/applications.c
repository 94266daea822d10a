/* amrmproxyctl applications: those of this node, or the jobs of the whole federation. */
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/listing_show.h"
#include "proxy/ctl/output/show.h"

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

static bool list_this_nodes(struct invocation *run)
{
    const json_t *answer = api_fetch(run, "/v1/applications");
    if (answer == NULL || show_if_json(run, answer)) {
        return answer != NULL;
    }
    const json_t *applications = json_object_get(answer, "applications");
    if (json_array_size(applications) == 0) {
        show_line(run, "No application runs on this node. --all lists those of the federation.");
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

static bool list_all(struct invocation *run)
{
    const char *path =
        api_path(run, "/v1/federation/applications?queue=", run->flags[FLAG_QUEUE] ?: "", "&user=");
    path = api_path(run, path, run->flags[FLAG_USER] ?: "", "&subcluster=");
    const json_t *answer =
        api_fetch(run, api_path(run, path, run->flags[FLAG_SUBCLUSTER] ?: "", ""));
    if (answer == NULL || show_if_json(run, answer)) {
        return answer != NULL && listing_is_whole(run, answer);
    }
    listing_show_jobs(run, answer);
    if (field_integer(answer, "total") == 0) {
        show_line(run, "No RM lists such an application.");
    }
    if (field_integer(answer, "orphaned") > 0) {
        show_line(
            run,
            "An ORPHANED application has ended at its home, but an unmanaged AM of it still runs.");
    }
    return listing_is_whole(run, answer);
}

static bool run_applications(struct invocation *run)
{
    const char *const *flags = run->flags;
    bool all = flags[FLAG_ALL] || flags[FLAG_QUEUE] || flags[FLAG_USER] || flags[FLAG_SUBCLUSTER];
    return all ? list_all(run) : list_this_nodes(run);
}

const struct command applications_command = {
    .name = "applications",
    .operand = "",
    .summary = "List the applications whose AM runs on this node, or all.",
    .help = "A filter implies --all. A queue covers those below it.\n",
    .flags = TAKES(FLAG_ALL) | TAKES(FLAG_QUEUE) | TAKES(FLAG_USER) | TAKES(FLAG_SUBCLUSTER),
    .run = run_applications,
};
