#include "proxy/federation/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/alloc.h"
#include "proxy/config/policy/drains.h"
#include "proxy/config/policy/policy_basis.h"
#include "proxy/federation/host_drains.h"

bool snapshot_read_policies(struct subcluster_names *names, subcluster_set *known, json_t *queues,
                            json_t *tiers, const char *default_policy, struct policy_file *out,
                            struct error *error)
{
    *out = (struct policy_file){0};
    bool ok = policy_file_of_stored(names, known, queues, tiers, out, error) &&
              policy_basis_set_default(names, default_policy, out->queues, error);
    if (!ok) {
        policy_file_free(out);
    }
    return ok;
}

void snapshot_announce(struct federation *federation)
{
    host_drains_update(federation);
    federation->view.generation++;
}

static void update_view(struct federation *federation)
{
    struct view *view = &federation->view;
    view->active = federation->running;
    FOR_EACH_SUBCLUSTER (s, federation->running) {
        view->active &= federation->drains[s] ? ~subcluster_bit(s) : view->active;
    }
    snapshot_announce(federation);
}

void snapshot_publish(struct federation *federation, struct queues *queues)
{
    queues_destroy(federation->queues);
    federation->queues = queues;
    federation->view.queues = queues;
    update_view(federation);
}

void snapshot_set_member(struct federation *federation, int subcluster, const char *state,
                         const struct rm_address *rms, size_t count)
{
    char **slot = &federation->states[subcluster];
    if (*slot != NULL && strcmp(*slot, state) != 0) {
        log_event(federation->log, LOG_LEVEL_INFO, "subcluster_changed", "%s: from %s to %s",
                  federation->names.names[subcluster], *slot, state);
    }
    free(*slot);
    *slot = alloc_string(state);
    directory_set(&federation->directory, subcluster, rms, count);
}

static void log_drain(const struct federation *federation, const char *name, const json_t *before,
                      const json_t *drain, const char *why_ended)
{
    if (drain != NULL && !json_equal(drain, before)) {
        log_event(federation->log, LOG_LEVEL_INFO, "drain_started", "%s, until %s: %s", name,
                  json_string_value(json_object_get(drain, "until")) ?: "it is lifted",
                  json_string_value(json_object_get(drain, "reason")) ?: "");
    } else if (drain == NULL && before != NULL) {
        log_event(federation->log, LOG_LEVEL_INFO, "drain_ended", "%s: %s", name, why_ended);
    }
}

static void set_host_drain(struct federation *federation, const char *pattern, json_t *drain,
                           const char *why_ended)
{
    struct drain_key key;
    struct error ignored;
    if (!drains_key_of_hosts(pattern, &key, &ignored)) {
        return;
    }
    json_t *drains = federation->host_drains;
    log_drain(federation, key.text, json_object_get(drains, pattern), drain, why_ended);
    if (drain != NULL) {
        json_object_set(drains, pattern, drain);
    } else {
        json_object_del(drains, pattern);
    }
}

static void set_drain(struct federation *federation, int s, json_t *drain, const char *why_ended)
{
    log_drain(federation, federation->names.names[s], federation->drains[s], drain, why_ended);
    json_incref(drain);
    json_decref(federation->drains[s]);
    federation->drains[s] = drain;
}

static int64_t wall_clock(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec;
}

static void on_expiry(uv_timer_t *timer);

/* Ends the drains whose time has come, and waits for the next. */
static void expire_drains(struct federation *federation)
{
    int64_t now = wall_clock();
    int64_t next = INT64_MAX;
    for (int s = 0; s < federation->names.count; s++) {
        int64_t until = drains_end(federation->drains[s]);
        if (until <= now) {
            set_drain(federation, s, NULL, "expired");
        } else if (until < next) {
            next = until;
        }
    }
    const char *pattern;
    json_t *drain;
    void *rest;
    json_object_foreach_safe(federation->host_drains, rest, pattern, drain)
    {
        int64_t until = drains_end(drain);
        if (until <= now) {
            set_host_drain(federation, pattern, NULL, "expired");
        } else if (until < next) {
            next = until;
        }
    }
    if (next == INT64_MAX) {
        uv_timer_stop(&federation->expiry);
    } else {
        uv_timer_start(&federation->expiry, on_expiry, (uint64_t)(next - now) * 1000, 0);
    }
}

static void on_expiry(uv_timer_t *timer)
{
    expire_drains(timer->data);
    update_view(timer->data);
}

static void apply_host_drains(struct federation *federation, json_t *drains)
{
    json_t *lifted = json_copy(federation->host_drains);
    const char *key;
    json_t *drain;
    json_object_foreach (drains, key, drain) {
        const char *pattern = drains_hosts_of_key(key);
        if (pattern != NULL && drains_end(drain) > wall_clock()) {
            set_host_drain(federation, pattern, drain, NULL);
            json_object_del(lifted, pattern);
        }
    }
    json_object_foreach (lifted, key, drain) {
        set_host_drain(federation, key, NULL, "lifted");
    }
    json_decref(lifted);
}

static void apply_drains(struct federation *federation, json_t *drains)
{
    json_t *in_force[MAX_SUBCLUSTERS] = {0};
    const char *id;
    json_t *drain;
    json_object_foreach (drains, id, drain) {
        int s = subcluster_find(&federation->names, id);
        if (s != NO_SUBCLUSTER && drains_end(drain) > wall_clock()) {
            in_force[s] = drain;
        }
    }
    for (int s = 0; s < federation->names.count; s++) {
        set_drain(federation, s, in_force[s], "lifted");
    }
    apply_host_drains(federation, drains);
    expire_drains(federation);
}

static bool number_members(struct subcluster_names *names, const struct store_snapshot *snapshot,
                           subcluster_set *members, struct error *error)
{
    *members = 0;
    for (size_t i = 0; i < snapshot->member_count; i++) {
        int s = subcluster_number(names, snapshot->members[i].id, error);
        if (s == NO_SUBCLUSTER) {
            return false;
        }
        *members |= subcluster_bit(s);
    }
    return true;
}

/* One that has left keeps its address, so that applications can end what they have there. */
static void apply_members(struct federation *federation, const struct store_snapshot *snapshot)
{
    subcluster_set was_running = federation->running;
    federation->running = 0;
    for (size_t i = 0; i < snapshot->member_count; i++) {
        const struct store_member *member = &snapshot->members[i];
        int s = subcluster_find(&federation->names, member->id);
        bool same_state = strcmp(federation->states[s] ?: "", member->state) == 0;
        if (same_state && member->active != subcluster_in(s, was_running)) {
            log_event(federation->log, LOG_LEVEL_INFO, "subcluster_changed", "%s: is %s, %s",
                      member->id, member->state,
                      member->active ? "but its RM answers" : "and its RM does not answer");
        }
        snapshot_set_member(federation, s, member->state, &member->address, 1);
        federation->running |= member->active ? subcluster_bit(s) : 0;
    }
}

static void release_json(void *json)
{
    json_decref(json);
}

static bool take_policies(struct federation *federation, const struct store_snapshot *snapshot,
                          subcluster_set *known, struct policy_file *out, struct error *error)
{
    const char *default_policy = federation->settings->default_policy;
    if (snapshot->compiled == NULL) {
        return snapshot_read_policies(&federation->names, known, snapshot->queues, snapshot->tiers,
                                      default_policy, out, error);
    }
    if (!policy_basis_set_default(&federation->names, default_policy, *snapshot->compiled, error)) {
        return false;
    }
    *out = (struct policy_file){.queues = *snapshot->compiled,
                                .queues_json = json_incref(snapshot->queues),
                                .tiers_json = json_incref(snapshot->tiers)};
    *snapshot->compiled = NULL;
    return true;
}

bool snapshot_apply(void *context, const struct store_snapshot *snapshot, struct error *error)
{
    struct federation *federation = context;
    struct subcluster_names *names = &federation->names;
    int numbered = names->count;
    subcluster_set members = federation->view.members;
    bool ok = !snapshot->has_members || number_members(names, snapshot, &members, error);
    subcluster_set known = members;
    struct policy_file policies;
    if (!ok || !take_policies(federation, snapshot, &known, &policies, error)) {
        subcluster_names_truncate(names, numbered);
        return false;
    }
    if (snapshot->has_members) {
        apply_members(federation, snapshot);
    }
    bool opened = federation->store != NULL;
    if (opened && snapshot->version != federation->version) {
        log_event(federation->log, LOG_LEVEL_INFO, "policies_applied",
                  "version %" PRId64 ", with %zu queues", snapshot->version,
                  json_object_size(snapshot->queues));
    }
    federation->view.members = members;
    federation->scope.known = snapshot->has_members ? known : members;
    federation->version = snapshot->version;
    json_t *old = json_pack("[o o?]", federation->queues_json, federation->tiers_json);
    if (opened) {
        worker_discard(federation->worker, release_json, old);
    } else {
        json_decref(old);
    }
    federation->queues_json = json_incref(policies.queues_json);
    federation->tiers_json = json_incref(policies.tiers_json);
    apply_drains(federation, snapshot->drains);
    snapshot_publish(federation, policy_file_take_queues(&policies));
    return true;
}
