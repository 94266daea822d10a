/* The federation's operations for operators: each checks a request, and passes it to the store. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "proxy/config/drains.h"
#include "proxy/daemon/federation.h"
#include "proxy/daemon/snapshot.h"

enum { MAX_REMARK_SIZE = 4096, MAX_DRAIN_SECONDS = 10 * 366 * 24 * 3600 };

struct rollback {
    struct federation *federation;
    int64_t version;
    int64_t to;
    struct store_done done;
};

static void refuse(struct store_done done, enum store_status status, const struct error *error)
{
    store_finish(done, &(struct store_result){.status = status, .message = error->message});
}

static bool check_remark(const char *name, const char *text, struct error *error)
{
    return text == NULL || strlen(text) <= MAX_REMARK_SIZE ||
           error_set(error, "the %s is longer than %d bytes", name, MAX_REMARK_SIZE);
}

struct queues *federation_check_policies(struct federation *federation, json_t *queues,
                                         json_t *tiers, struct error *error)
{
    struct policy_file checked;
    if (!policy_file_of_queues(queues, tiers ?: federation->tiers_json, federation->scope, &checked,
                               error)) {
        return NULL;
    }
    struct policy_file whole;
    subcluster_set known = 0;
    snapshot_read_policies(&federation->names, &known, checked.queues_json, checked.tiers_json,
                           federation->settings->default_policy, &whole, error);
    policy_file_free(&checked);
    return policy_file_take_queues(&whole);
}

void federation_put_policies(struct federation *federation, const struct store_edit *edit,
                             struct store_done done)
{
    struct error error;
    struct policy_file checked;
    if (!check_remark("comment", edit->comment, &error) ||
        !policy_file_of_queues(edit->queues, edit->tiers ?: federation->tiers_json,
                               federation->scope, &checked, &error)) {
        refuse(done, STORE_INVALID, &error);
        return;
    }
    struct store_edit plain = {edit->version, checked.queues_json,
                               edit->tiers ? checked.tiers_json : NULL, edit->comment};
    federation->store->operations->put_policies(federation->store, &plain, done);
    policy_file_free(&checked);
}

static json_t *find_version(json_t *history, int64_t version)
{
    size_t i;
    json_t *entry;
    json_array_foreach (history, i, entry) {
        if (json_integer_value(json_object_get(entry, "version")) == version) {
            return entry;
        }
    }
    return NULL;
}

static void on_history(void *context, const struct store_result *result)
{
    struct rollback rollback = *(struct rollback *)context;
    free(context);
    if (result->status != STORE_OK) {
        store_finish(rollback.done, result);
        return;
    }
    json_t *entry = find_version(result->history, rollback.to);
    if (entry == NULL) {
        struct error error;
        error_set(&error, "the history has no version %" PRId64, rollback.to);
        refuse(rollback.done, STORE_NOT_FOUND, &error);
        return;
    }
    char comment[64];
    snprintf(comment, sizeof(comment), "rollback to version %" PRId64, rollback.to);
    json_t *no_tiers = json_array();
    struct store_edit edit = {rollback.version, json_object_get(entry, "queues"),
                              json_object_get(entry, "tiers") ?: no_tiers, comment};
    federation_put_policies(rollback.federation, &edit, rollback.done);
    json_decref(no_tiers);
}

void federation_roll_back(struct federation *federation, int64_t version, int64_t to,
                          struct store_done done)
{
    struct rollback *rollback = alloc_zeroed(1, sizeof(*rollback));
    *rollback = (struct rollback){federation, version, to, done};
    federation->store->operations->history(federation->store,
                                           (struct store_done){on_history, rollback});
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
        refuse(done, STORE_INVALID, &error);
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
        refuse(done, STORE_NOT_FOUND, &error);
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
        refuse(done, STORE_INVALID, &error);
        return;
    }
    int64_t now = time(NULL);
    struct timestamp_text until = timestamp_format(now + duration_seconds);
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
