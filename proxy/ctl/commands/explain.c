/* amrmproxyctl explain: says what an application waits for, wherever its AM runs. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proxy/am/running_ams.h"
#include "proxy/ctl/client/am_node.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

enum { HTTP_NOT_FOUND = 404, SECONDS_PER_MINUTE = 60, MOST_GRANTS = 50 };

struct explanation {
    json_t *application; /* from the daemon that serves it, or NULL */
    const char *url;     /* that daemon's */
    json_t *reports;
    const json_t *home; /* the report of the managed application, or NULL */
};

static const char *describe_wait(struct invocation *run, const json_t *share)
{
    if (!json_is_integer(json_object_get(share, "waiting_seconds"))) {
        return "-";
    }
    int64_t seconds = field_integer(share, "waiting_seconds");
    return arena_format(&run->arena, "%" PRId64 "m%02" PRId64 "s%s", seconds / SECONDS_PER_MINUTE,
                        seconds % SECONDS_PER_MINUTE,
                        field_is_true(share, "stalled") ? ", stalled" : "");
}

static const char *describe_ask(struct invocation *run, const json_t *key)
{
    const char *text = arena_format(&run->arena, "%s of %s MB and %s",
                                    show_count(run, field_integer(key, "wanted"), "container"),
                                    show_field(run, key, "memory_mb"),
                                    show_count(run, field_integer(key, "vcores"), "vcore"));
    if (strcmp(field_string(key, "execution_type"), "opportunistic") == 0) {
        text = show_join(run, text, "opportunistic");
    }
    if (field_string(key, "label")[0] != '\0') {
        text = show_join(run, text, "with the label %s", field_string(key, "label"));
    }
    if (field_integer(key, "host_rows") + field_integer(key, "rack_rows") > 0) {
        text = show_join(run, text, "%s on %s or %s",
                         field_is_true(key, "relax_locality") ? "preferably" : "only",
                         show_count(run, field_integer(key, "host_rows"), "host"),
                         show_count(run, field_integer(key, "rack_rows"), "rack"));
    }
    return text;
}

static void show_sentences(struct invocation *run, const char *lead, const json_t *sentences)
{
    size_t i;
    const json_t *sentence;
    json_array_foreach (sentences, i, sentence) {
        show_line(run, "%s: %s", lead, json_string_value(sentence) ?: "");
    }
}

static void show_key(struct invocation *run, const json_t *key)
{
    putchar('\n');
    show_line(run, "Priority %s, request %s wants %s.", show_field(run, key, "priority"),
              show_field(run, key, "allocation_request_id"), describe_ask(run, key));
    show_line(run, "  Waiting for: %s", field_string(key, "waiting_for"));
    if (field_is_true(key, "steered")) {
        show_line(run, "  The daemon picks its hosts.");
    }
    if (!field_is_true(key, "relax_locality")) {
        show_line(run, "  Reach: %s", field_string(key, "reach"));
    }
    show_sentences(run, "  Hint", json_object_get(key, "hints"));
    if (field_integer(key, "unplaced") > 0) {
        show_line(run, "  Asked of no RM: %s", show_field(run, key, "unplaced"));
    }
    struct table table = show_table(run, "  SUB-CLUSTER,PENDING,FOR LOCALITY,WAITED,WHY");
    size_t i;
    const json_t *share;
    json_array_foreach (json_object_get(key, "shares"), i, share) {
        table_add(&table, "  %s", field_string(share, "subcluster"));
        show_cells(run, &table, share, "pending,for_locality");
        table_add(&table, "%s", describe_wait(run, share));
        show_cells(run, &table, share, "reason");
    }
    table_print(&table, stdout);
}

static void show_grants(struct invocation *run, const json_t *application)
{
    const json_t *grants = json_object_get(application, "grants");
    if (json_array_size(grants) == 0) {
        return;
    }
    struct table table = show_table(run, "CONTAINER,PRIORITY,REQUEST,MET,HOST,RACK,SUB-CLUSTER");
    size_t shown = MIN(json_array_size(grants), MOST_GRANTS);
    for (size_t i = 0; i < shown; i++) {
        show_cells(run, &table, json_array_get(grants, i),
                   "container,priority,allocation_request_id,met,host,rack,subcluster");
    }
    putchar('\n');
    table_print(&table, stdout);
    if (shown < json_array_size(grants)) {
        show_line(run, "Those are the first %zu grants; --json has more.", shown);
    }
}

static void show_links(struct invocation *run, const json_t *application)
{
    struct table table =
        show_table(run, "SUB-CLUSTER,LINK,PENDING,CONTAINERS,HEADROOM MB,LAST ERROR");
    size_t i;
    const json_t *link;
    json_array_foreach (json_object_get(application, "subclusters"), i, link) {
        show_cells(run, &table, link, "id,link,pending,containers,headroom_mb,last_error");
    }
    putchar('\n');
    table_print(&table, stdout);
}

static void show_application(struct invocation *run, const json_t *application)
{
    const char *choice = field_string(application, "policy_choice");
    show_line(run, "%s \"%s\", attempt %s, is %s.", field_string(application, "id"),
              field_string(application, "name"), show_field(run, application, "attempt"),
              field_string(application, "state"));
    show_line(run, "User %s, queue %s, policy %s%s%s.", show_field(run, application, "user"),
              show_field(run, application, "queue"), show_field(run, application, "policy"),
              choice[0] != '\0' ? ", by the choice " : "", choice);
    const json_t *keys = json_object_get(application, "keys");
    const char *held = show_count(run, field_integer(application, "containers"), "container");
    if (json_array_size(keys) == 0) {
        show_line(run, "It holds %s. Its AM asks for no more, so it is not waiting for YARN.",
                  held);
    } else {
        show_line(run, "It holds %s, and wants %s more.", held,
                  show_field(run, application, "wanted"));
    }
    show_sentences(run, "Rejected", json_object_get(application, "rejections"));
    size_t i;
    const json_t *key;
    json_array_foreach (keys, i, key) {
        show_key(run, key);
    }
    if (field_integer(application, "key_count") > (int64_t)json_array_size(keys)) {
        show_line(run, "Those are the first %zu of %s requests.", json_array_size(keys),
                  show_field(run, application, "key_count"));
    }
    show_grants(run, application);
    show_links(run, application);
}

static void show_report(struct invocation *run, const json_t *report)
{
    const char *id = field_string(report, "subcluster");
    const char *error = field_string(report, "error");
    if (field_string(report, "state")[0] == '\0') {
        show_line(run, "  %s: %s", id, error[0] != '\0' ? error : "does not know the application");
        return;
    }
    show_line(run, "  %s: %s, %s", id, field_string(report, "state"),
              field_is_true(report, "unmanaged") ? "as an unmanaged AM" : "its home");
    for (char *rest = arena_string(&run->arena, field_string(report, "diagnostics"));
         rest != NULL;) {
        const char *line = strsep(&rest, "\r\n");
        if (line[0] != '\0') {
            show_line(run, "    %s", line + strspn(line, "\t"));
        }
    }
}

static void show_explanation(struct invocation *run, const struct explanation *found)
{
    if (run->flags[FLAG_JSON]) {
        show_json(invocation_keep(run, json_pack("{sO? so sO?}", "application", found->application,
                                                 "daemon", json_text(found->url), "reports",
                                                 found->reports)));
        return;
    }
    if (found->application != NULL) {
        show_application(run, found->application);
        putchar('\n');
    } else if (found->home != NULL) {
        show_line(run, "%s is %s at its home, %s.", run->operand,
                  field_string(found->home, "state"), field_string(found->home, "subcluster"));
    }
    if (found->reports != NULL) {
        show_line(run, "The RMs say:");
    }
    size_t i;
    const json_t *report;
    json_array_foreach (found->reports, i, report) {
        show_report(run, report);
    }
}

static const json_t *find_home(const json_t *reports)
{
    size_t i;
    const json_t *report;
    json_array_foreach (reports, i, report) {
        if (field_string(report, "state")[0] != '\0' && !field_is_true(report, "unmanaged")) {
            return report;
        }
    }
    return NULL;
}

/* True, and a message, if the daemon's node has the application's AM and it has never called. */
static bool is_silent_at(struct api *api, const char *node)
{
    struct invocation *run = api->run;
    size_t i;
    const json_t *am;
    const json_t *ams = json_object_get(api_get(api, "/v1/status"), "silent_ams");
    json_array_foreach (ams, i, am) {
        if (strcmp(field_string(am, "application"), run->operand) == 0) {
            run->failure = EXIT_FAILURE;
            error_set(&run->error,
                      "the AM has run on %s since %s, and has never called the daemon there; "
                      "run " PROGRAM " doctor on that node",
                      node, field_string(am, "launched_at"));
            return true;
        }
    }
    return false;
}

/* An application without a launched AM has no daemon: its RM's word is the whole answer. */
static bool ask_its_node(struct api *api, const char *path, struct explanation *found)
{
    struct invocation *run = api->run;
    if (found->home == NULL) {
        return error_set(&run->error, "%s is not on this node, and no RM says that it is its home",
                         run->operand);
    }
    const char *name = json_string_value(json_object_get(found->home, "am_node"));
    bool has_registered = strcmp(field_string(found->home, "state"), "RUNNING") == 0;
    if (!has_registered && name == NULL) {
        return true;
    }
    if (is_silent_at(api, name ?: "this node")) {
        return false;
    }
    const char *host = am_node_host(run, found->home);
    struct api node = {0};
    if (host == NULL) {
        error_set(&run->error, "neither the AM nor its RM has told which host it is on");
    } else if (am_node_open(api, found->home, &node)) {
        found->application = api_get(&node, path);
        found->url = found->application ? node.url : NULL;
    }
    if (node.status == HTTP_NOT_FOUND) {
        return !is_silent_at(&node, name ?: host) &&
               error_set(&run->error, "the AM on %s has not called the daemon at %s; it %s",
                         name ?: host, node.url,
                         has_registered ? "may be calling the RM directly"
                                        : "may still be starting");
    }
    if (found->application == NULL && run->failure == EXIT_UNREACHABLE) {
        error_append(&run->error,
                     "; the daemon on the AM's node, %s, is down or listens only on loopback",
                     name ?: host);
    }
    return found->application != NULL ||
           error_append(&run->error, "; on the AM's node, run: " PROGRAM " explain %s",
                        run->operand);
}

/* Adds to the message of a daemon that does not answer. */
static bool note_own_am(struct invocation *run)
{
    running_am_array ams = run->settings ? running_ams_list(run->settings->local_dirs, &run->arena)
                                         : (running_am_array){0};
    for (size_t i = 0; i < ams.count; i++) {
        if (strcmp(application_id_text(ams.items[i].container.attempt.application).text,
                   run->operand) == 0) {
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
    const char *path = api_path(run, "/v1/applications/", run->operand, "");
    struct explanation found = {.application = api_get(&api, path)};
    if (found.application == NULL && api.status != HTTP_NOT_FOUND) {
        return api.status == 0 && note_own_am(run);
    }
    if (strcmp(field_string(found.application, "state"), "handed_over") == 0) {
        found.application = NULL;
    }
    found.url = found.application ? api.url : NULL;
    const json_t *answer = api_get(&api, arena_format(&run->arena, "%s/reports", path));
    if (answer == NULL && found.application == NULL) {
        return false;
    }
    found.reports = json_object_get(answer, "reports");
    found.home = find_home(found.reports);
    bool whole = answer != NULL && (found.application != NULL || ask_its_node(&api, path, &found));
    show_explanation(run, &found);
    return whole;
}

const struct command explain_command = {
    .name = "explain",
    .operand = "APPLICATION",
    .summary = "Say what an application waits for, and what each RM says of it.",
    .help = "If its AM is on another node, the daemon there is asked with the read-only token.\n",
    .flags = TAKES(FLAG_NODE_SCHEME) | TAKES(FLAG_NODE_PORT),
    .run = run_explain,
};
