/* amrmproxyctl explain: says what an application has and what it waits for, wherever its AM runs.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/am/running_ams.h"
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/application_show.h"
#include "proxy/ctl/output/listing_show.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

enum { MOST_CONTAINERS = 50 }; /* of each sub-cluster */

static void show_report(struct invocation *run, const json_t *report)
{
    const char *id = field_string(report, "subcluster");
    const char *error = field_string(report, "error");
    if (field_string(report, "state")[0] == '\0') {
        show_line(run, "  %s: %s", id, error[0] != '\0' ? error : "does not know the application");
        return;
    }
    show_line(run, "  %s: %s, %s, with %s and %s MB-seconds", id, field_string(report, "state"),
              field_is_true(report, "unmanaged") ? "as an unmanaged AM" : "its home",
              show_count(run, field_integer(report, "containers"), "container"),
              show_field(run, report, "memory_seconds"));
    for (char *rest = arena_string(&run->arena, field_string(report, "diagnostics"));
         rest != NULL;) {
        const char *line = strsep(&rest, "\r\n");
        if (line[0] != '\0') {
            show_line(run, "    %s", line + strspn(line, "\t"));
        }
    }
}

static void show_containers(struct invocation *run, const json_t *containers)
{
    struct table table = show_table(run, "CONTAINER,SUB-CLUSTER,HOST,MB,VCORES,LOGS");
    const char *subcluster = "";
    size_t there = 0;
    size_t shown = 0;
    FOR_EACH_ITEM (i, container, containers) {
        there = strcmp(subcluster, field_string(container, "subcluster")) == 0 ? there + 1 : 1;
        subcluster = field_string(container, "subcluster");
        if (there <= MOST_CONTAINERS) {
            show_cells(run, &table, container,
                       "container,subcluster,host,memory_mb,vcores,log_url");
            shown++;
        }
    }
    if (shown > 0) {
        putchar('\n');
        table_print(&table, stdout);
    }
    if (shown < json_array_size(containers)) {
        show_line(run, "Those are the first %d of each sub-cluster; --json has more.",
                  MOST_CONTAINERS);
    }
}

static void show_explanation(struct invocation *run, const json_t *job)
{
    const json_t *application = json_object_get(job, "application");
    if (json_is_object(application)) {
        application_show(run, application);
        putchar('\n');
    } else if (field_string(job, "home")[0] != '\0') {
        show_line(run, "%s is %s at its home, %s.", field_string(job, "id"),
                  field_string(job, "state"), field_string(job, "home"));
        show_line(run, "Its name is \"%s\", its user %s and its queue %s.",
                  field_string(job, "name"), field_string(job, "user"), field_string(job, "queue"));
    }
    if (field_string(job, "am_node")[0] != '\0') {
        show_line(run, "Its AM runs on %s.", field_string(job, "am_node"));
    }
    if (field_string(job, "user")[0] != '\0') {
        show_line(run, "In all sub-clusters, it has used %s MB-seconds and %s vcore-seconds.",
                  show_field(run, job, "memory_seconds"), show_field(run, job, "vcore_seconds"));
    }
    show_line(run, "The RMs say:");
    FOR_EACH_ITEM (i, report, json_object_get(job, "reports")) {
        show_report(run, report);
    }
    show_containers(run, json_object_get(job, "containers"));
}

/* Where the daemons cannot ask each other, a site may have opened their APIs instead. The host is
 * the one that the RM launched the AM on, so no job decides where the token goes. */
static void ask_api_on_its_node(struct api *api, json_t *job)
{
    struct invocation *run = api->run;
    const char *scheme = run->flags[FLAG_NODE_SCHEME];
    const char *port = run->flags[FLAG_NODE_PORT];
    struct api node;
    if ((scheme == NULL && port == NULL && strncmp(api->url, "https:", strlen("https:")) != 0) ||
        !api_on_host(api, field_string(job, "am_node"), scheme, port, &node)) {
        return;
    }
    json_t *application =
        api_get(&node, api_path(run, "/v1/applications/", field_string(job, "id"), ""));
    const char *why_not = arena_format(&run->arena, "%s; at its API, %s",
                                       field_string(job, "node_error"), run->error.message);
    json_object_update_new(job, json_pack("{sO? so so sb}", "application", application, "daemon",
                                          json_text(application ? node.url : NULL), "node_error",
                                          json_text(application ? NULL : why_not),
                                          "node_unreachable", node.status == 0));
}

/* Adds to the message of a daemon that does not answer. */
static bool note_own_am(struct invocation *run)
{
    running_am_array ams = run->settings ? running_ams_list(run->settings->local_dirs, &run->arena)
                                         : (running_am_array){0};
    struct application_id id;
    for (size_t i = 0; i < ams.count && application_id_of_any(run->operand, &id); i++) {
        if (application_id_equal(ams.items[i].container.attempt.application, id)) {
            char name[HOST_NAME_MAX + 1] = "";
            gethostname(name, HOST_NAME_MAX);
            return error_append(&run->error, "; the AM runs on this node, %s, whose daemon is down",
                                name);
        }
    }
    return false;
}

static bool check_node_flags(struct invocation *run)
{
    const char *scheme = run->flags[FLAG_NODE_SCHEME];
    const char *port = run->flags[FLAG_NODE_PORT];
    int64_t number;
    if (scheme != NULL && strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) {
        error_set(&run->error, "--node-scheme must be http or https");
        return invocation_misused(run);
    }
    return port == NULL || invocation_number(run, "--node-port", port, UINT16_MAX, &number);
}

static bool run_explain(struct invocation *run)
{
    struct api api;
    if (!check_node_flags(run) || !api_open(&api, run)) {
        return false;
    }
    json_t *job = api_get(&api, api_path(run, "/v1/federation/applications/", run->operand, ""));
    if (job == NULL) {
        return api.status == 0 && note_own_am(run);
    }
    if (field_is_true(job, "node_unreachable")) {
        ask_api_on_its_node(&api, job);
    } else if (json_is_object(json_object_get(job, "application")) &&
               field_string(job, "daemon")[0] == '\0') {
        json_object_set_new(job, "daemon", json_text(api.url));
    }
    if (!show_if_json(run, job)) {
        show_explanation(run, job);
    }
    /* Why it waits can be told without every RM. */
    if (!listing_is_whole(run, job)) {
        show_note(run, "%s", run->error.message);
    }
    const char *why_not = json_string_value(json_object_get(job, "node_error"));
    if (why_not == NULL) {
        return true;
    }
    error_set(&run->error, "%s: %s", field_string(job, "id"), why_not);
    run->failure = field_is_true(job, "node_unreachable") ? EXIT_UNREACHABLE : EXIT_FAILURE;
    return field_is_true(job, "node_unreachable") &&
           error_append(&run->error, "; on that node, run: " PROGRAM " explain %s",
                        field_string(job, "id"));
}

const struct command explain_command = {
    .name = "explain",
    .operand = "ID",
    .summary = "Show an application's containers everywhere, and say what it waits for.",
    .help = "ID may be that of an application, a job, an attempt or a container, on any node.\n",
    .flags = TAKES(FLAG_NODE_SCHEME) | TAKES(FLAG_NODE_PORT),
    .run = run_explain,
};
