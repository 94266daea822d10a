#include "proxy/federation/apply_snapshot.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "common/base/alloc.h"
#include "policies/constraints/patterns.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/config/policy/policy_file.h"

enum { MAX_MATCHES_ON_THE_LOOP = 100 * 1000 };

struct matching {
    struct federation *federation;
    struct arena scratch;
    struct patterns *drains;
    size_t wildcards; /* how many of those have any */
    string_array hosts;
    struct arena arena;
    string_array draining;
    bool outdated; /* the drains or the topology have changed meanwhile */
};

static void match(void *context)
{
    struct matching *matching = context;
    for (size_t i = 0; i < matching->hosts.count; i++) {
        if (patterns_match(matching->drains, matching->hosts.items[i]) != NO_PATTERN) {
            *ARRAY_PUSH(&matching->arena, matching->draining) =
                arena_string(&matching->arena, matching->hosts.items[i]);
        }
    }

    arena_free(&matching->scratch);
}

static void publish(struct matching *matching)
{
    struct federation *federation = matching->federation;
    arena_free(&federation->draining_names);
    federation->draining_names = matching->arena;
    federation->view.draining_hosts = matching->draining;
    free(matching);
}

static void update_host_drains(struct federation *federation);

static void on_matched(void *context)
{
    struct matching *matching = context;
    struct federation *federation = matching->federation;
    bool outdated = matching->outdated;
    federation->matching = NULL;
    publish(matching);
    if (outdated && federation->worker != NULL) {
        update_host_drains(federation);
    }
    federation->view.generation++;
}

/* An RM's blacklist takes no patterns. A plain name is passed on even if no RM has shown it. */
static struct matching *prepare(struct federation *federation)
{
    const struct view *view = &federation->view;
    struct matching *matching = alloc_zeroed(1, sizeof(*matching));
    struct arena *scratch = &matching->scratch;
    matching->federation = federation;
    matching->drains = patterns_create(scratch);
    for (size_t i = 0; i < view->host_drains.count; i++) {
        const char *pattern = view->host_drains.items[i];
        bool has_wildcard = strpbrk(pattern, "*?[") != NULL;
        matching->wildcards += has_wildcard;
        if (has_wildcard || topology_locate(view->topology, pattern).kind != LOCATION_UNKNOWN) {
            patterns_add(matching->drains, arena_string(scratch, pattern), 0);
        } else {
            *ARRAY_PUSH(&matching->arena, matching->draining) =
                arena_string(&matching->arena, pattern);
        }
    }
    if (view->host_drains.count > 0) {
        matching->hosts = topology_hosts(view->topology, scratch);
    }
    for (size_t i = 0; i < matching->hosts.count; i++) {
        matching->hosts.items[i] = arena_string(scratch, matching->hosts.items[i]);
    }
    return matching;
}

/* Makes the view's lists of host drains, and of the known hosts that they match, follow a change of
 * the drains or the topology. Where there is much to match, the worker does it, and the list of
 * hosts follows with a generation of its own. */
static void update_host_drains(struct federation *federation)
{
    struct view *view = &federation->view;
    struct arena *arena = &federation->drain_names;
    arena_free(arena);
    view->host_drains = (string_array){0};
    FOR_EACH_MEMBER (pattern, drain, federation->host_drains) {
        *ARRAY_PUSH(arena, view->host_drains) = arena_string(arena, pattern);
    }
    if (federation->matching != NULL) {
        federation->matching->outdated = true;
        return;
    }
    struct matching *matching = prepare(federation);
    /* No AM is served before the store has opened, and the first must find the whole list. */
    if (federation->store == NULL ||
        (1 + matching->wildcards) * matching->hosts.count <= MAX_MATCHES_ON_THE_LOOP) {
        match(matching);
        publish(matching);
    } else {
        federation->matching = matching;
        worker_add(federation->worker, match, on_matched, matching);
    }
}

void snapshot_announce(struct federation *federation)
{
    update_host_drains(federation);
    federation->view.generation++;
}

void snapshot_publish(struct federation *federation, struct queues *queues)
{
    struct view *view = &federation->view;
    if (queues != federation->queues) {
        queues_destroy(federation->queues);
    }
    view->queues = federation->queues = queues;
    view->active = federation->running;
    FOR_EACH_SUBCLUSTER (s, federation->running) {
        view->active &= federation->drains[s] ? ~subcluster_bit(s) : view->active;
    }
    snapshot_announce(federation);
}

void snapshot_set_member(struct federation *federation, int subcluster, const char *state,
                         const struct rm_address *rms, size_t count)
{
    char **slot = &federation->states[subcluster];
    if (*slot != NULL && strcmp(*slot, state) != 0) {
        log_event(federation->log, LOG_LEVEL_INFO, "subcluster_changed", "%s: from %s to %s",
                  federation->names.names[subcluster], *slot, state);
    }
    alloc_set_string(slot, state);
    directory_set(&federation->directory, subcluster, rms, count);
}

/* Takes the reference to `defaults`. */
static json_t *completed(json_t *drain, json_t *defaults)
{
    json_t *whole = json_is_object(drain) ? json_copy(drain) : json_object();
    json_object_update_missing_new(whole, defaults);
    return whole;
}

/* Those of `drains` that have not ended and name something, under the keys that the log shows. */
static json_t *drains_in_force(const struct subcluster_names *names, json_t *drains, int64_t now)
{
    json_t *in_force = json_object();
    FOR_EACH_MEMBER (key, drain, drains) {
        const char *pattern = drains_hosts_of_key(key);
        int s = subcluster_find(names, key);
        struct drain_key hosts;
        if (drains_end(drain) <= now) {
            continue;
        }
        if (s != NO_SUBCLUSTER) {
            json_object_set_new(in_force, names->names[s],
                                completed(drain, json_pack("{sn sb}", "author", "router", false)));
        } else if (pattern != NULL && drains_key_of_hosts(pattern, &hosts, &(struct error){0})) {
            json_object_set_new(in_force, hosts.text,
                                completed(drain, json_pack("{sn}", "author")));
        }
    }
    return in_force;
}

static void log_drains(const struct log *log, json_t *before, json_t *after, const char *why_ended)
{
    FOR_EACH_MEMBER (key, drain, after) {
        if (!json_equal(drain, json_object_get(before, key))) {
            const char *author = json_string_value(json_object_get(drain, "author"));
            log_event(log, LOG_LEVEL_INFO, "drain_started", "%s%s%s%s, until %s: %s", key,
                      drains_cover_router(drain) ? ", for the Router too" : "",
                      author ? ", by " : "", author ?: "",
                      json_string_value(json_object_get(drain, "until")) ?: "it is lifted",
                      json_string_value(json_object_get(drain, "reason")) ?: "");
        }
    }
    FOR_EACH_MEMBER (key, drain, before) {
        if (json_object_get(after, key) == NULL) {
            log_event(log, LOG_LEVEL_INFO, "drain_ended", "%s: %s", key, why_ended);
        }
    }
}

static void on_expiry(uv_timer_t *timer);

/* Puts these drains in force in place of the last, and waits for the first of them to end. */
static void set_drains(struct federation *federation, json_t *drains, const char *why_ended)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    json_t *in_force = drains_in_force(&federation->names, drains, now.tv_sec);
    log_drains(federation->log, federation->all_drains, in_force, why_ended);
    json_decref(federation->all_drains);
    federation->all_drains = in_force;
    for (int s = 0; s < federation->names.count; s++) {
        federation->drains[s] = json_object_get(in_force, federation->names.names[s]);
    }
    json_object_clear(federation->host_drains);
    int64_t next = INT64_MAX;
    FOR_EACH_MEMBER (key, drain, in_force) {
        next = MIN(next, drains_end(drain));
        if (drains_hosts_of_key(key) != NULL) {
            json_object_set(federation->host_drains, drains_hosts_of_key(key), drain);
        }
    }
    uv_timer_stop(&federation->expiry);
    if (next != INT64_MAX) {
        uv_timer_start(&federation->expiry, on_expiry, (uint64_t)(next - now.tv_sec) * 1000, 0);
    }
}

static void on_expiry(uv_timer_t *timer)
{
    struct federation *federation = timer->data;
    set_drains(federation, federation->all_drains, "expired");
    snapshot_publish(federation, federation->queues);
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

/* `out` is for policy_file_free either way. */
static bool take_policies(struct federation *federation, const struct store_snapshot *snapshot,
                          subcluster_set *known, struct policy_file *out, struct error *error)
{
    struct subcluster_names *names = &federation->names;
    if (snapshot->compiled != NULL) {
        *out = (struct policy_file){.queues = *snapshot->compiled,
                                    .queues_json = json_incref(snapshot->queues),
                                    .tiers_json = json_incref(snapshot->tiers)};
        *snapshot->compiled = NULL;
    } else if (!policy_file_of_stored(names, known, snapshot->queues, snapshot->tiers, out,
                                      error)) {
        return false;
    }
    return policy_basis_set_default(names, federation->settings->default_policy, out->queues,
                                    error);
}

bool snapshot_apply(void *context, const struct store_snapshot *snapshot, struct error *error)
{
    struct federation *federation = context;
    struct subcluster_names *names = &federation->names;
    int numbered = names->count;
    subcluster_set members = federation->view.members;
    bool ok = !snapshot->has_members || number_members(names, snapshot, &members, error);
    subcluster_set known = members;
    struct policy_file policies = {0};
    if (!ok || !take_policies(federation, snapshot, &known, &policies, error)) {
        policy_file_free(&policies);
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
    json_t *old = json_pack("[o o? o?]", federation->queues_json, federation->tiers_json,
                            federation->router_json);
    if (opened) {
        worker_discard(federation->worker, release_json, old);
    } else {
        json_decref(old);
    }
    federation->queues_json = json_incref(policies.queues_json);
    federation->tiers_json = json_incref(policies.tiers_json);
    federation->router_json = json_incref(snapshot->router);
    set_drains(federation, snapshot->drains, "lifted");
    snapshot_publish(federation, policy_file_take_queues(&policies));
    return true;
}
