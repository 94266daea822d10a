/* amrmproxyctl policy get, set, import, convert, history and rollback. */
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/queue_name.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/client/revision.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/formats/policy_edit.h"
#include "proxy/ctl/formats/policy_input.h"
#include "proxy/ctl/formats/routeradmin.h"
#include "proxy/ctl/output/policy_show.h"
#include "proxy/ctl/output/show.h"

#define EDIT_FLAGS                                                                                 \
    (TAKES(FLAG_QUEUE) | TAKES(FLAG_COMMENT) | TAKES(FLAG_IF_VERSION) | TAKES(FLAG_DRY_RUN))

static bool merge_queues(struct invocation *run, json_t *queues, json_t *tiers,
                         const json_t *version)
{
    struct revision revision;
    if (!revision_begin(run, version, &revision)) {
        return false;
    }
    policy_edit_merge(run, revision.after, queues);
    revision.tiers_after = tiers;
    return revision_finish(run, &revision);
}

static json_t *order_of(struct invocation *run, const char *list)
{
    json_t *order = json_array();
    char *rest = arena_string(&run->arena, list);
    for (char *id; (id = strtok_r(rest, ", ", &rest)) != NULL;) {
        json_array_append_new(order, json_string(text_file_trim(id)));
    }
    return order;
}

static bool read_policy_flags(struct invocation *run, json_t *policy)
{
    const char *const *flags = run->flags;
    struct error *error = &run->error;
    if (flags[FLAG_POLICY]) {
        enum policy_kind kind = POLICY_REJECT;
        if (!policy_kind_of_name(flags[FLAG_POLICY], &kind, error)) {
            return false;
        }
        json_object_set_new(policy, "policy", json_string(policy_name(kind)));
    }
    if (flags[FLAG_WEIGHTS]) {
        json_t *weights = json_object();
        json_object_set_new(policy, "weights", weights);
        if (!routeradmin_weights(run, flags[FLAG_WEIGHTS], weights) ||
            !hadoop_weights_check(weights, error)) {
            return false;
        }
    }
    if (flags[FLAG_ORDER]) {
        json_object_set_new(policy, "order", order_of(run, flags[FLAG_ORDER]));
    }
    if (flags[FLAG_ALPHA]) {
        double alpha = 0;
        if (!routeradmin_alpha(run, flags[FLAG_ALPHA], &alpha)) {
            return false;
        }
        json_object_set_new(policy, "alpha", json_real(alpha));
    }
    if (flags[FLAG_SMALL_JOB_CONTAINERS]) {
        int64_t containers;
        if (!invocation_number(run, "--small-job-containers", flags[FLAG_SMALL_JOB_CONTAINERS],
                               INT32_MAX, &containers)) {
            return false;
        }
        json_object_set_new(policy, "small_job_containers", json_integer(containers));
    }
    if (flags[FLAG_START_AT_REGISTER]) {
        bool on = strcasecmp(flags[FLAG_START_AT_REGISTER], "true") == 0;
        if (!on && strcasecmp(flags[FLAG_START_AT_REGISTER], "false") != 0) {
            return error_set(error, "--start-at-register must be true or false");
        }
        json_object_set_new(policy, "start_at_register", json_boolean(on));
    }
    return true;
}

/* The Router looks a queue up by the very name that a job gives, so "root." is not implied. */
static bool set_router_weights(struct invocation *run, struct revision *revision, const char *queue)
{
    const char *list = run->flags[FLAG_ROUTER_WEIGHTS];
    if (list == NULL) {
        return true;
    }
    if (revision->router_before == NULL) {
        return error_set(&run->error, "the Router does not read this daemon's store, so this needs "
                                      "Hadoop's federation store; use yarn routeradmin");
    }
    const char *name = json_object_get(revision->router_before, queue)
                           ? queue
                           : queue_name_plain(&run->arena, queue);
    json_t *routing = json_null();
    if (strcmp(list, "*") != 0) {
        json_t *weights = json_object();
        routing = invocation_keep(run, json_pack("{so}", "weights", weights));
        if (!routeradmin_weights(run, list, weights)) {
            return error_prefix(&run->error, "--router-weights");
        }
    } else if (strcmp(name, "*") == 0) {
        return error_set(&run->error, "the queue * cannot follow itself; give it weights");
    }
    return json_object_set(revision->router_changes, name, routing) == 0 ||
           error_set(&run->error, "a queue is not UTF-8");
}

/* A queue that has no policy yet starts from the one that it has been following. */
static bool set_queue(struct invocation *run, const char *queue, json_t *changes)
{
    struct revision revision;
    if (!revision_begin(run, NULL, &revision) || !set_router_weights(run, &revision, queue)) {
        return false;
    }
    const char *own = policy_edit_find(run, revision.after, queue);
    if (run->flags[FLAG_REMOVE]) {
        return (own != NULL && json_object_del(revision.after, own) == 0)
                   ? revision_finish(run, &revision)
                   : error_set(&run->error, "queue \"%s\" has no policy of its own", queue);
    }
    if (json_object_size(changes) == 0) {
        return revision_finish(run, &revision);
    }
    json_t *followed =
        json_object_get(revision.after, policy_edit_followed(run, revision.after, queue));
    if (own == NULL && !policy_edit_add(run, revision.after, queue,
                                        followed ? json_deep_copy(followed) : json_object())) {
        return false;
    }
    own = policy_edit_find(run, revision.after, queue);
    json_object_update(json_object_get(revision.after, own), changes);
    return revision_finish(run, &revision);
}

static bool set_file(struct invocation *run)
{
    struct policy_input input;
    if (!policy_input_read(run, &input)) {
        return false;
    }
    if (!input.whole) {
        return merge_queues(run, input.queues, NULL, input.version);
    }
    struct revision revision;
    if (!revision_begin(run, input.version, &revision)) {
        return false;
    }
    revision.after = input.queues;
    revision.tiers_after = input.tiers;
    if (revision.router_before != NULL) {
        json_object_update(revision.router_changes, input.router);
    } else if (input.router != NULL) {
        show_note(run, "the Router does not read this daemon's store, so \"router\" is left out");
    }
    return revision_finish(run, &revision);
}

static bool run_set(struct invocation *run)
{
    const char *operand = run->operand;
    const char *queue = run->flags[FLAG_QUEUE];
    json_t *changes = invocation_keep(run, json_object());
    if (!read_policy_flags(run, changes)) {
        return false;
    }
    bool removes = run->flags[FLAG_REMOVE] != NULL;
    bool edits = json_object_size(changes) > 0 || (run->flags[FLAG_ROUTER_WEIGHTS] && !removes);
    bool is_line = operand != NULL && strchr(operand, ';') && access(operand, F_OK) != 0;
    if (edits != removes && !is_line && (operand == NULL) != (queue == NULL)) {
        return set_queue(run, queue ? queue : operand, changes);
    }
    if (edits || removes || operand == NULL || (is_line && queue != NULL)) {
        error_set(&run->error, "give one queue ('*' for the rest) with either settings, such as "
                               "--weights, or --remove; or a file; or a routeradmin line");
        return invocation_misused(run);
    }
    return is_line ? routeradmin_read(run, operand, "the argument", changes) &&
                         merge_queues(run, changes, NULL, NULL)
                   : set_file(run);
}

static bool run_import(struct invocation *run)
{
    struct policy_input input;
    return policy_input_read(run, &input) && merge_queues(run, input.queues, input.tiers, NULL);
}

static bool run_convert(struct invocation *run)
{
    struct policy_input input;
    if (!policy_input_read(run, &input)) {
        return false;
    }
    show_json(
        invocation_keep(run, json_pack("{sO sO*}", "queues", input.queues, "tiers", input.tiers)));
    return true;
}

static bool run_get(struct invocation *run)
{
    const json_t *answer = api_fetch(run, POLICIES_PATH);
    if (answer == NULL) {
        return false;
    }
    json_t *queues = json_object_get(answer, "queues");
    json_t *router = json_object_get(answer, "router");
    if (run->operand != NULL && router != NULL) {
        const char *key = json_object_get(router, run->operand) ? run->operand : "*";
        router = invocation_keep(run, json_pack("{sO}", key, json_object_get(router, key)));
    }
    if (run->operand != NULL) {
        const char *key = policy_edit_followed(run, queues, run->operand);
        json_t *policy = key ? json_object_get(queues, key) : invocation_keep(run, json_object());
        queues = invocation_keep(run, json_pack("{sO}", key ? key : "*", policy));
        answer = policy;
    }
    if (!show_if_json(run, answer)) {
        if (run->operand == NULL) {
            show_line(run, "Version %s", show_field(run, answer, "version"));
        }
        policy_show_queues(run, queues);
        if (run->operand == NULL) {
            policy_show_tiers(run, json_object_get(answer, "tiers"));
        }
        policy_show_router(run, router);
    }
    return true;
}

static bool run_history(struct invocation *run)
{
    const json_t *answer = api_fetch(run, POLICIES_PATH "/history");
    if (answer == NULL || show_if_json(run, answer)) {
        return answer != NULL;
    }
    const json_t *history = json_object_get(answer, "history");
    struct table table = show_table(run, "VERSION,TIME,SOURCE,CHANGED,COMMENT,AUTHOR");
    FOR_EACH_ITEM (i, entry, history) {
        const json_t *earlier = json_array_get(history, i + 1);
        show_cells(run, &table, entry, "version,time,source");
        table_add(&table, "%s", earlier ? policy_show_changed(run, earlier, entry) : "-");
        show_cells(run, &table, entry, "comment,author");
    }
    table_print(&table, stdout);
    return true;
}

static bool run_rollback(struct invocation *run)
{
    int64_t to = 0;
    struct revision revision;
    if (!invocation_number(run, "the version", run->operand, INT64_MAX, &to) ||
        !revision_begin(run, NULL, &revision)) {
        return false;
    }
    return revision_roll_back(run, &revision, to);
}

#define FORMS_HELP                                                                                 \
    "FILE, or - for standard input, is Hadoop's weight JSON in either spelling,\n"                 \
    "federation-weights.xml, lines for yarn routeradmin, or amrmproxy's own JSON.\n"               \
    "Router weights are the Router's, and are left out.\n"

const struct command policy_get_command = {
    .name = "policy get",
    .operand = "[QUEUE]",
    .summary = "Show every policy, or the one that a queue follows.",
    .run = run_get,
};

const struct command policy_set_command = {
    .name = "policy set",
    .operand = "[QUEUE | FILE | LINE]",
    .summary = "Change a queue's policy, or replace all policies.",
    .help = "  " PROGRAM " policy set root.etl --weights sc0=0.5,sc1=0.5 --alpha 0\n"
            "  " PROGRAM " policy set root.etl --router-weights sc0=1,sc1=3\n"
            "  " PROGRAM " policy set 'root.etl;sc0:1;sc0:0.5,sc1:0.5;0'\n"
            "  " PROGRAM " policy set policies.json\n"
            "A LINE is queue;router weights;amrm weights;alpha. Its router weights are not set.\n"
            "A FILE of the form {\"queues\": ...} replaces the policies of all queues.\n",
    .flags = EDIT_FLAGS | TAKES(FLAG_POLICY) | TAKES(FLAG_WEIGHTS) | TAKES(FLAG_ORDER) |
             TAKES(FLAG_ALPHA) | TAKES(FLAG_START_AT_REGISTER) | TAKES(FLAG_SMALL_JOB_CONTAINERS) |
             TAKES(FLAG_REMOVE) | TAKES(FLAG_ROUTER_WEIGHTS) | TAKES(FLAG_ROUTER_VERSION),
    .run = run_set,
};

const struct command policy_import_command = {
    .name = "policy import",
    .operand = "FILE",
    .summary = "Set the policies of the queues in a file, and keep the others.",
    .help = FORMS_HELP,
    .flags = EDIT_FLAGS,
    .run = run_import,
};

const struct command policy_convert_command = {
    .name = "policy convert",
    .operand = "FILE",
    .summary = "Print a file of Hadoop's as a policy file. Needs no daemon.",
    .help = FORMS_HELP,
    .flags = TAKES(FLAG_QUEUE),
    .run = run_convert,
};

const struct command policy_history_command = {
    .name = "policy history",
    .operand = "",
    .summary = "List the versions of the policies, newest first.",
    .run = run_history,
};

const struct command policy_rollback_command = {
    .name = "policy rollback",
    .operand = "VERSION",
    .summary = "Bring back the policies of an earlier version, as a new one.",
    .flags = TAKES(FLAG_IF_VERSION) | TAKES(FLAG_DRY_RUN) | TAKES(FLAG_ROUTER_VERSION),
    .run = run_rollback,
};
