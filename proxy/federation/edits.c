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

/* An edit that waits for the history. It owns its members. */
struct waiting_edit {
    struct federation *federation;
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
    json_decref(waiting->edit.queues);
    json_decref(waiting->edit.tiers);
    free((char *)waiting->edit.comment);
    free(waiting);
}

void federation_put_policies(struct federation *federation, const struct store_edit *edit,
                             struct store_done done)
{
    struct store *store = federation->store;
    struct error error;
    if (!check_remark("comment", edit->comment, &error)) {
        store_fail(done, STORE_INVALID, error.message);
    } else if (check_queue_names(federation, edit->queues, NULL, &error)) {
        store->operations->put_policies(store, edit, done);
    } else {
        struct waiting_edit *waiting = alloc_zeroed(1, sizeof(*waiting));
        char *comment = alloc_string(edit->comment ?: "");
        *waiting = (struct waiting_edit){
            federation,
            {edit->version, json_incref(edit->queues), json_incref(edit->tiers), comment},
            done};
        store->operations->history(store, (struct store_done){on_history, waiting});
    }
}

static void set_host_drain(struct federation *federation, const char *pattern, json_t *drain,
                           struct store_done done)
{
    struct error error;
    struct drain_key key;
    const json_t *in_force = federation->host_drains;
    bool ok = drains_key_of_hosts(pattern, &key, &error) &&
              (drain == NULL || json_object_size(in_force) < DRAINS_MAX_HOSTS ||
               json_object_get(in_force, drains_hosts_of_key(key.text)) != NULL ||
               error_set(&error, "%d host drains are in force, which is the limit; use a pattern",
                         DRAINS_MAX_HOSTS));
    if (!ok) {
        store_fail(done, STORE_INVALID, error.message);
        return;
    }
    federation->store->operations->set_drain(federation->store, key.text, drain, done);
}

static void set_drain(struct federation *federation, struct drain_target target, json_t *drain,
                      struct store_done done)
{
    if (target.kind == DRAIN_HOSTS) {
        set_host_drain(federation, target.name, drain, done);
        return;
    }
    int s = subcluster_find(&federation->names, target.name);
    if (s == NO_SUBCLUSTER || !subcluster_in(s, federation->view.members)) {
        struct error error;
        error_set(&error, "there is no sub-cluster \"%s\"", target.name);
        store_fail(done, STORE_NOT_FOUND, error.message);
        return;
    }
    federation->store->operations->set_drain(federation->store, federation->names.names[s], drain,
                                             done);
}

void federation_drain(struct federation *federation, struct drain_target target, const char *reason,
                      int64_t duration_seconds, struct store_done done)
{
    struct error error;
    bool in_range = (duration_seconds >= 0 && duration_seconds <= MAX_DRAIN_SECONDS) ||
                    error_set(&error, "a drain lasts up to ten years, or has no end");
    if (!in_range || !check_remark("reason", reason, &error)) {
        store_fail(done, STORE_INVALID, error.message);
        return;
    }
    struct timespec clock;
    timespec_get(&clock, TIME_UTC);
    int64_t now = clock.tv_sec;
    /* The store holds whole seconds. Rounding down would cut the drain short. */
    struct timestamp_text until = timestamp_format(now + (clock.tv_nsec > 0) + duration_seconds);
    json_t *drain =
        json_pack("{ssssss?}", "reason", reason ?: "", "since", timestamp_format(now).text, "until",
                  duration_seconds > 0 ? until.text : NULL);
    set_drain(federation, target, drain, done);
    json_decref(drain);
}

void federation_undrain(struct federation *federation, struct drain_target target,
                        struct store_done done)
{
    set_drain(federation, target, NULL, done);
}
