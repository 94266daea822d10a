/* The federation's operations for operators: each checks a request, and passes it to the store. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/config/policy/queue_name.h"
#include "proxy/federation/federation.h"

enum { MAX_REMARK_SIZE = 4096, MAX_DRAIN_SECONDS = 10 * 366 * 24 * 3600 };

static bool check_remark(const char *name, const char *text, struct error *error)
{
    return text == NULL || strlen(text) <= MAX_REMARK_SIZE ||
           error_set(error, "the %s is longer than %d bytes", name, MAX_REMARK_SIZE);
}

/* A name that is in force, or is in `history`, passes, so that an edit or a rollback can keep it.
 */
static bool check_queue_names(const struct federation *federation, json_t *queues,
                              const json_t *history, struct error *error)
{
    FOR_EACH_MEMBER (queue, policy, queues) {
        bool ok = json_object_get(federation->queues_json, queue) || queue_name_check(queue, error);
        for (size_t i = 0; !ok && i < json_array_size(history); i++) {
            ok = json_object_get(json_object_get(json_array_get(history, i), "queues"), queue);
        }
        if (!ok) {
            return false;
        }
    }
    return true;
}

static bool check_routing(const json_t *routing, struct error *error)
{
    FOR_EACH_MEMBER (key, value, routing) {
        bool known =
            strcmp(key, "policy") == 0
                ? json_is_string(value)
                : strcmp(key, "weights") == 0 && (json_is_object(value) || json_is_null(value));
        if (!known) {
            return error_set(error, "\"%.100s\" is no key of it, or has the wrong type", key);
        }
    }
    return json_is_null(routing) || json_object_get(routing, "weights") != NULL ||
           error_set(error, "it must be null, or have the form {\"weights\": {...}}");
}

/* The store judges the weights, since it knows what they replace. */
static bool check_router(const struct federation *federation, const struct store_edit *edit,
                         struct error *error)
{
    FOR_EACH_MEMBER (queue, routing, edit->router) {
        if (!json_object_get(federation->router_json, queue) &&
            !json_object_get(edit->queues, queue) && !queue_name_check(queue, error)) {
            return false;
        }
        if (!check_routing(routing, error)) {
            return error_prefix(error, "the Router's policy for queue \"%.200s\"", queue);
        }
    }
    return true;
}

/* An edit that waits for the history. It owns its members. */
struct waiting_edit {
    struct federation *federation;
    struct arena arena;
    struct store_edit edit;
    struct store_done done;
};

static void on_history(void *context, const struct store_result *result)
{
    struct waiting_edit *waiting = context;
    struct store *store = waiting->federation->store;
    struct error error;
    if (result->status != STORE_OK) {
        store_finish(waiting->done, result);
    } else if (store == NULL) {
        store_fail(waiting->done, STORE_FAILED, "the daemon is stopping");
    } else if (check_queue_names(waiting->federation, waiting->edit.queues, result->history,
                                 &error)) {
        store->operations->put_policies(store, &waiting->edit, waiting->done);
    } else {
        store_fail(waiting->done, STORE_INVALID, error.message);
    }
    store_edit_release(&waiting->edit);
    arena_free(&waiting->arena);
    free(waiting);
}

void federation_put_policies(struct federation *federation, const struct store_edit *edit,
                             struct store_done done)
{
    struct store *store = federation->store;
    struct error error;
    if (!check_remark("comment", edit->comment, &error) ||
        !check_router(federation, edit, &error)) {
        store_fail(done, STORE_INVALID, error.message);
    } else if (check_queue_names(federation, edit->queues, NULL, &error)) {
        store->operations->put_policies(store, edit, done);
    } else {
        struct waiting_edit *waiting = alloc_zeroed(1, sizeof(*waiting));
        *waiting = (struct waiting_edit){.federation = federation, .done = done};
        waiting->edit = store_edit_copy(&waiting->arena, edit);
        store->operations->history(store, (struct store_done){on_history, waiting});
    }
}

static void set_host_drain(struct federation *federation, const char *pattern,
                           struct store_drain change, struct store_done done)
{
    struct error error;
    struct drain_key key;
    const json_t *in_force = federation->host_drains;
    bool ok = drains_key_of_hosts(pattern, &key, &error) &&
              (change.drain == NULL || json_object_size(in_force) < DRAINS_MAX_HOSTS ||
               json_object_get(in_force, drains_hosts_of_key(key.text)) != NULL ||
               error_set(&error, "%d host drains are in force, which is the limit; use a pattern",
                         DRAINS_MAX_HOSTS));
    if (!ok) {
        store_fail(done, STORE_INVALID, error.message);
        return;
    }
    change.key = key.text;
    federation->store->operations->set_drain(federation->store, &change, done);
}

static void set_drain(struct federation *federation, struct drain_target target,
                      struct store_drain change, struct store_done done)
{
    if (target.kind == DRAIN_HOSTS) {
        set_host_drain(federation, target.name, change, done);
        return;
    }
    int s = subcluster_find(&federation->names, target.name);
    /* The drain of one that has left can still be lifted, or its weights would never come back. */
    if (s == NO_SUBCLUSTER || !(subcluster_in(s, federation->view.members) ||
                                (change.drain == NULL && federation->drains[s] != NULL))) {
        struct error error;
        error_set(&error, "there is no sub-cluster \"%s\"", target.name);
        store_fail(done, STORE_NOT_FOUND, error.message);
        return;
    }
    change.key = federation->names.names[s];
    federation->store->operations->set_drain(federation->store, &change, done);
}

static bool check_drain(const struct drain_request *request, struct error *error)
{
    if (request->duration_seconds < 0 || request->duration_seconds > MAX_DRAIN_SECONDS) {
        return error_set(error, "a drain lasts up to ten years, or has no end");
    }
    if (request->router && request->target.kind == DRAIN_HOSTS) {
        return error_set(error, "the Router picks sub-clusters, so it cannot be kept from hosts");
    }
    if (request->router && request->duration_seconds > 0) {
        return error_set(error, "a drain of the Router can have no duration: at its end every "
                                "daemon may be idle, and none would give the Router its weights "
                                "back; leave the duration out, and undrain when you are done");
    }
    return check_remark("reason", request->reason, error);
}

void federation_drain(struct federation *federation, const struct drain_request *request,
                      struct store_done done)
{
    struct error error;
    if (!check_drain(request, &error)) {
        store_fail(done, STORE_INVALID, error.message);
        return;
    }
    int64_t duration_seconds = request->duration_seconds;
    struct timespec clock;
    timespec_get(&clock, TIME_UTC);
    int64_t now = clock.tv_sec;
    /* The store holds whole seconds. Rounding down would cut the drain short. */
    struct timestamp_text until = timestamp_format(now + (clock.tv_nsec > 0) + duration_seconds);
    json_t *drain =
        json_pack("{ss ss ss? ss* so*}", "reason", request->reason ?: "", "since",
                  timestamp_format(now).text, "until", duration_seconds > 0 ? until.text : NULL,
                  "author", request->author, "router", request->router ? json_true() : NULL);
    set_drain(federation, request->target,
              (struct store_drain){
                  .drain = drain, .author = request->author, .router_form = request->router_form},
              done);
    json_decref(drain);
}

void federation_undrain(struct federation *federation, struct drain_target target,
                        const char *author, struct store_done done)
{
    set_drain(federation, target, (struct store_drain){.author = author}, done);
}
