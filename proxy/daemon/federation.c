#include "proxy/daemon/federation.h"

#include <sodium.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/config/machine_list.h"
#include "proxy/daemon/snapshot.h"
#include "proxy/store/file/file_store.h"
#include "proxy/store/zookeeper/zookeeper.h"

/* What new settings lead to, before any of it is in force. */
struct candidate {
    subcluster_set members;
    subcluster_set known;
    struct policy_file policies;
    struct topology *topology;
};

static bool uses_file_store(const struct settings *settings)
{
    return settings->zookeeper.address == NULL;
}

static bool read_candidate(struct federation *federation, const struct settings *settings,
                           struct candidate *out, struct error *error)
{
    struct subcluster_names *names = &federation->names;
    struct policy_file file = {0};
    out->members = federation->view.members;
    bool ok = !uses_file_store(settings) ||
              (settings_number_subclusters(settings, names, &out->members, error) &&
               file_store_peek(settings, (struct policy_scope){names, out->members}, &file, error));
    out->known = out->members;
    ok = ok && subcluster_number(names, settings->home, error) != NO_SUBCLUSTER &&
         snapshot_read_policies(names, &out->known, file.queues_json ?: federation->queues_json,
                                file.queues_json ? file.tiers_json : federation->tiers_json,
                                settings->default_policy, &out->policies, error);
    policy_file_free(&file);
    if (ok) {
        out->topology =
            machine_list_load(settings->machine_list, names, &federation->view.hash_key, error);
    }
    return out->topology != NULL;
}

static void list_member(struct federation *federation, const struct subcluster_settings *member)
{
    size_t count = member->scheduler_address.count;
    struct rm_address *rms = alloc_zeroed(count, sizeof(*rms));
    for (size_t rm = 0; rm < count; rm++) {
        rms[rm].scheduler = member->scheduler_address.items[rm];
        rms[rm].client = member->client_address.items[rm];
    }
    snapshot_set_member(federation, subcluster_find(&federation->names, member->id), "SC_RUNNING",
                        rms, count);
    free(rms);
}

/* What has been learned stays. Returns true if any host has another place. */
static bool replace_topology(struct federation *federation, struct topology *topology)
{
    bool differs = federation->topology == NULL || topology_succeed(topology, federation->topology);
    topology_destroy(federation->topology);
    federation->view.topology = federation->topology = topology;
    return differs;
}

static void on_machine_list(void *context)
{
    struct federation *federation = context;
    const char *path = federation->settings->machine_list;
    int numbered = federation->names.count;
    struct error error;
    struct topology *topology =
        machine_list_load(path, &federation->names, &federation->view.hash_key, &error);
    if (topology == NULL) {
        log_event(federation->log, LOG_LEVEL_ERROR, "machine_list_refused",
                  "%s; nothing has changed", error.message);
        return;
    }
    if (replace_topology(federation, topology) || federation->names.count > numbered) {
        snapshot_announce(federation);
    }
    log_event(federation->log, LOG_LEVEL_INFO, "machine_list_reloaded", "%s", path);
}

static void watch_machine_list(struct federation *federation)
{
    const char *path = federation->settings->machine_list;
    file_watch_stop(federation->machine_list_watch);
    federation->machine_list_watch =
        path == NULL ? NULL
                     : file_watch_start(federation->expiry.loop, path, federation->log,
                                        on_machine_list, federation);
}

static void adopt(struct federation *federation, const struct settings *settings,
                  struct candidate *candidate)
{
    struct view *view = &federation->view;
    federation->settings = settings;
    view->home = subcluster_find(&federation->names, settings->home);
    view->members = candidate->members;
    view->timing = (struct timing){
        .allocate_budget = settings->allocate_budget_ms,
        .rm_timeout = settings->rm_timeout_ms,
        .rebalance_after = settings->rebalance_after_ms,
    };
    if (uses_file_store(settings)) {
        federation->running = candidate->members;
        for (size_t i = 0; i < settings->subclusters.count; i++) {
            list_member(federation, &settings->subclusters.items[i]);
        }
    }
    federation->scope.known = candidate->known;
    replace_topology(federation, candidate->topology);
    snapshot_publish(federation, policy_file_take_queues(&candidate->policies));
}

bool federation_reload(struct federation *federation, const struct settings *settings,
                       struct error *error)
{
    int numbered = federation->names.count;
    struct candidate candidate = {0};
    if (!read_candidate(federation, settings, &candidate, error)) {
        policy_file_free(&candidate.policies);
        subcluster_names_truncate(&federation->names, numbered);
        return false;
    }
    adopt(federation, settings, &candidate);
    if (federation->store != NULL) {
        watch_machine_list(federation);
    }
    if (federation->store != NULL && uses_file_store(settings)) {
        file_store_follow(federation->store, settings);
    }
    return true;
}

struct federation *federation_load(const struct settings *settings, struct error *error)
{
    if (!uses_file_store(settings) && !zookeeper_store_is_built(error)) {
        return NULL;
    }
    struct federation *federation = alloc_zeroed(1, sizeof(*federation));
    federation->view.subclusters = &federation->names;
    federation->scope.names = &federation->names;
    federation->queues_json = json_object();
    federation->host_drains = json_object();
    randombytes_buf(&federation->view.hash_key, sizeof(federation->view.hash_key));
    federation->view.inventory = federation->inventory =
        inventory_create(&federation->view.hash_key);
    if (!federation_reload(federation, settings, error)) {
        federation_destroy(federation);
        return NULL;
    }
    return federation;
}

bool federation_start(struct federation *federation, uv_loop_t *loop, const struct log *log,
                      struct error *error)
{
    federation->log = log;
    uv_timer_init(loop, &federation->expiry);
    federation->expiry.data = federation;
    watch_machine_list(federation);
    federation->sealing = sealing_create(loop, log, federation->settings, &federation->view, error);
    if (federation->sealing == NULL) {
        return false;
    }
    struct store_options options = {
        .loop = loop,
        .log = log,
        .settings = federation->settings,
        .apply = snapshot_apply,
        .context = federation,
        .take_secret = sealing_taker(federation->sealing),
    };
    federation->store = uses_file_store(federation->settings)
                            ? file_store_open(&options, &federation->scope)
                            : zookeeper_store_open(&options, error);
    return federation->store != NULL;
}

void federation_stop(struct federation *federation)
{
    if (federation->store != NULL) {
        federation->store->operations->close(federation->store);
        federation->store = NULL;
    }
    sealing_destroy(federation->sealing);
    file_watch_stop(federation->machine_list_watch);
    uv_close((uv_handle_t *)&federation->expiry, NULL);
}

void federation_destroy(struct federation *federation)
{
    if (federation == NULL) {
        return;
    }
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        json_decref(federation->drains[s]);
        free(federation->states[s]);
    }
    json_decref(federation->queues_json);
    json_decref(federation->tiers_json);
    topology_destroy(federation->topology);
    json_decref(federation->host_drains);
    arena_free(&federation->drain_names);
    inventory_destroy(federation->inventory);
    queues_destroy(federation->queues);
    subcluster_names_free(&federation->names);
    directory_free(&federation->directory);
    free(federation);
}
