#include "proxy/ctl/client/revision.h"

#include <inttypes.h>

#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/policy_show.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

bool revision_begin(struct invocation *run, const json_t *named, struct revision *revision)
{
    const char *flag = run->flags[FLAG_IF_VERSION];
    int64_t expected = json_integer_value(named);
    if (flag != NULL && !invocation_number(run, "--if-version", flag, INT64_MAX, &expected)) {
        return false;
    }
    const json_t *present =
        api_open(&revision->api, run) ? api_get(&revision->api, POLICIES_PATH) : NULL;
    if (present == NULL) {
        return false;
    }
    revision->version = field_integer(present, "version");
    revision->before = json_object_get(present, "queues");
    revision->after = invocation_keep(run, json_deep_copy(revision->before));
    revision->tiers_before = json_object_get(present, "tiers");
    revision->tiers_after = NULL;
    revision->router_before = json_object_get(present, "router");
    revision->router_changes = invocation_keep(run, json_object());
    if ((flag != NULL || named != NULL) && expected != revision->version) {
        run->failure = EXIT_CONFLICT;
        return error_set(&run->error,
                         "the edit is of version %" PRId64 ", but the policies are at version "
                         "%" PRId64 " now; see `" PROGRAM " policy history`",
                         expected, revision->version);
    }
    return true;
}

static json_t *tiers_to_be(const struct revision *revision)
{
    return revision->tiers_after ? revision->tiers_after : revision->tiers_before;
}

/* What the daemon will make of the changes, or NULL if its store is not the Router's. */
static json_t *router_to_be(struct invocation *run, const struct revision *revision)
{
    json_t *router = invocation_keep(run, json_copy(revision->router_before));
    FOR_EACH_MEMBER (queue, change, revision->router_changes) {
        json_t *fallback = json_object_get(router, "*");
        if (json_is_object(change)) {
            json_t *routing = json_copy(json_object_get(router, queue) ?: fallback);
            json_object_update(routing, change);
            if (json_is_object(json_object_get(routing, "weights")) &&
                (hadoop_weights_routes_by(routing, ROUTING_UNIFORM_RANDOM) ||
                 hadoop_weights_routes_by(routing, ROUTING_HASH))) {
                json_object_set_new(routing, "policy", json_string("locality"));
            }
            json_object_set_new(router, queue, routing);
        } else if (json_object_get(revision->after, queue) != NULL) {
            json_object_set(router, queue, fallback);
        } else {
            json_object_del(router, queue);
        }
    }
    return router;
}

static void add_router_version(const struct invocation *run, json_t *body)
{
    if (run->flags[FLAG_ROUTER_VERSION]) {
        json_object_set_new(body, "router_version", json_text(run->flags[FLAG_ROUTER_VERSION]));
    }
}

static bool changes_nothing(const struct revision *revision, const json_t *policies)
{
    return json_equal(revision->before, json_object_get(policies, "queues")) &&
           policy_file_same_tiers(revision->tiers_before, json_object_get(policies, "tiers")) &&
           (revision->router_before == NULL ||
            json_equal(revision->router_before, json_object_get(policies, "router")));
}

static bool show_saved(struct invocation *run, const struct revision *revision, const json_t *saved)
{
    if (saved != NULL && !show_if_json(run, saved)) {
        policy_show_changes(run, revision->before, json_object_get(saved, "queues"));
        policy_show_tier_changes(run, revision->tiers_before, json_object_get(saved, "tiers"));
        policy_show_router_changes(run, revision->router_before, json_object_get(saved, "router"));
        show_line(run, "%s version %s.",
                  changes_nothing(revision, saved) ? "No policy has changed; this is" : "Saved as",
                  show_field(run, saved, "version"));
    }
    return saved != NULL;
}

static bool preview_policies(struct invocation *run, struct revision *revision)
{
    json_t *body = invocation_keep(
        run, json_pack("{sO sO*}", "queues", revision->after, "tiers", revision->tiers_after));
    const json_t *preview = api_call(&revision->api, "POST", POLICIES_PATH "/preview", body);
    if (preview != NULL && !show_if_json(run, preview)) {
        policy_show_changes(run, revision->before, revision->after);
        policy_show_tier_changes(run, revision->tiers_before, tiers_to_be(revision));
        policy_show_router_changes(run, revision->router_before, router_to_be(run, revision));
        putchar('\n');
        policy_show_preview(run, preview);
        show_line(run, "This was a dry run; version %" PRId64 " stays.", revision->version);
    }
    return preview != NULL;
}

bool revision_finish(struct invocation *run, struct revision *revision)
{
    if (run->flags[FLAG_DRY_RUN]) {
        return preview_policies(run, revision);
    }
    json_t *body =
        invocation_keep(run, json_pack("{sI sO sO* sO*}", "version", (json_int_t)revision->version,
                                       "queues", revision->after, "tiers", tiers_to_be(revision),
                                       "router", router_to_be(run, revision)));
    /* A script that sets the same again and again must not push real edits out of the history. */
    if (changes_nothing(revision, body)) {
        return show_saved(run, revision, body);
    }
    json_object_del(body, "router");
    if (json_object_size(revision->router_changes) > 0) {
        json_object_set(body, "router", revision->router_changes);
    }
    add_router_version(run, body);
    if (run->flags[FLAG_COMMENT]) {
        json_object_set_new(body, "comment", json_text(run->flags[FLAG_COMMENT]));
    }
    return show_saved(run, revision, api_call(&revision->api, "PUT", POLICIES_PATH, body));
}

static bool preview_rollback(struct invocation *run, struct revision *revision, int64_t to)
{
    const json_t *answer = api_get(&revision->api, POLICIES_PATH "/history");
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(answer, "history"), i, entry) {
        if (field_integer(entry, "version") == to) {
            revision->after = json_object_get(entry, "queues");
            revision->tiers_after =
                json_object_get(entry, "tiers") ?: invocation_keep(run, json_array());
            revision->router_changes =
                invocation_keep(run, hadoop_weights_way_back(revision->router_before,
                                                             json_object_get(entry, "router")));
            return preview_policies(run, revision);
        }
    }
    return answer != NULL && error_set(&run->error, "the history has no version %" PRId64, to);
}

bool revision_roll_back(struct invocation *run, struct revision *revision, int64_t to)
{
    if (run->flags[FLAG_DRY_RUN]) {
        return preview_rollback(run, revision, to);
    }
    json_t *body = invocation_keep(
        run, json_pack("{sI sI}", "version", (json_int_t)revision->version, "to", (json_int_t)to));
    add_router_version(run, body);
    return show_saved(run, revision,
                      api_call(&revision->api, "POST", POLICIES_PATH "/rollback", body));
}
