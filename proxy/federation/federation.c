#include "proxy/federation/federation.h"

#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/federation/apply_snapshot.h"
#include "proxy/federation/staged_config.h"
#include "proxy/store/file/file_store.h"
#include "proxy/store/zookeeper/zookeeper.h"

/* A reading of the node's files by the worker. */
struct reading {
    struct federation *federation;
    const struct settings *settings; /* new ones, or NULL if only the machine list has changed */
    struct store_done done;
    struct staged_config staged;
    bool ok;
    struct error error;
    bool copied;
    struct error copy_fault;
};

static bool uses_file_store(const struct settings *settings)
{
    return settings->zookeeper.address == NULL;
}

static bool read_files(struct staged_config *staged, const struct settings *settings,
                       struct error *error)
{
    return staged_config_read_members(staged, settings, error) &&
           (uses_file_store(settings) ? staged_config_read_policy_file(staged, settings, error)
                                      : staged_config_keep_policies(staged, settings, error)) &&
           staged_config_read_machine_list(staged, settings->machine_list, error);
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
static bool replace_topology(struct federation *federation, struct staged_config *staged)
{
    struct topology *old = federation->topology;
    federation->view.topology = federation->topology = staged->topology;
    staged->topology = old;
    bool changed = old == NULL || topology_succeed(federation->topology, old);
    if (changed && federation->expiry.loop != NULL) {
        federation->machine_list_at = uv_now(federation->expiry.loop);
    }
    return changed;
}

static void on_machine_list(void *context);

static void watch_machine_list(struct federation *federation)
{
    const char *path = federation->settings->machine_list;
    file_watch_stop(federation->machine_list_watch);
    federation->machine_list_watch =
        path == NULL ? NULL
                     : file_watch_start(federation->expiry.loop, path, on_machine_list, federation);
}

static void adopt(struct federation *federation, const struct settings *settings,
                  struct staged_config *staged)
{
    struct view *view = &federation->view;
    federation->settings = settings;
    view->home = subcluster_find(&federation->names, settings->home);
    view->timing = (struct timing){
        .allocate_budget = settings->allocate_budget_ms,
        .rm_timeout = settings->rm_timeout_ms,
        .rebalance_after = settings->rebalance_after_ms,
    };
    if (uses_file_store(settings)) {
        view->members = federation->running = federation->scope.known = staged->members;
        for (size_t i = 0; i < settings->subclusters.count; i++) {
            list_member(federation, &settings->subclusters.items[i]);
        }
    }
    replace_topology(federation, staged);
    snapshot_publish(federation, staged->policies.queues);
    staged->policies.queues = NULL;
}

/* The settings change only between two of the worker's tasks. */
static void read_on_worker(void *context)
{
    struct reading *reading = context;
    struct staged_config *staged = &reading->staged;
    const struct settings *settings = reading->settings ?: reading->federation->settings;
    reading->ok =
        reading->settings != NULL
            ? read_files(staged, settings, &reading->error)
            : staged_config_read_machine_list(staged, settings->machine_list, &reading->error);
    reading->copied =
        !reading->ok || staged_config_save_copy(staged, settings, &reading->copy_fault);
}

static void free_reading(void *context)
{
    struct reading *reading = context;
    staged_config_free(&reading->staged);
    free(reading);
}

static void refuse_machine_list(struct federation *federation, const struct error *fault)
{
    federation->machine_list_fault = *fault;
    federation->machine_list_copied = false;
    log_event(federation->log, LOG_LEVEL_ERROR, "machine_list_refused",
              "%s; the last good list holds, if there is one", fault->message);
}

static void note_copy(struct federation *federation, bool copied, const struct error *fault)
{
    federation->machine_list_copied = copied;
    if (!copied) {
        log_event(federation->log, LOG_LEVEL_WARNING, "store_cache_failed", "%s", fault->message);
    }
}

static void take_reading(struct federation *federation, struct reading *reading)
{
    struct staged_config *staged = &reading->staged;
    federation->machine_list_fault.message[0] = '\0';
    note_copy(federation, reading->copied, &reading->copy_fault);
    if (reading->settings != NULL) {
        adopt(federation, reading->settings, staged);
        watch_machine_list(federation);
        if (uses_file_store(reading->settings)) {
            file_store_follow(federation->store, reading->settings);
        }
        return;
    }
    if (replace_topology(federation, staged) || federation->names.count > staged->numbered) {
        snapshot_announce(federation);
    }
    log_event(federation->log, LOG_LEVEL_INFO, "machine_list_reloaded", "%s",
              federation->settings->machine_list ?: "none");
}

static void start_reading(struct federation *federation, const struct settings *settings,
                          struct store_done done);

static void on_read(void *context)
{
    struct reading *reading = context;
    struct federation *federation = reading->federation;
    if (federation->store == NULL) {
        store_finish(reading->done, &(struct store_result){.status = STORE_FAILED,
                                                           .message = "the daemon is stopping"});
        free_reading(reading);
        return;
    }
    if (!reading->ok) {
        if (reading->settings == NULL) {
            refuse_machine_list(federation, &reading->error);
        }
        store_finish(reading->done, &(struct store_result){.status = STORE_INVALID,
                                                           .message = reading->error.message});
    } else if (staged_config_claim_names(&reading->staged, federation)) {
        take_reading(federation, reading);
        store_finish(reading->done, &(struct store_result){.status = STORE_OK});
    } else {
        start_reading(federation, reading->settings, reading->done);
    }
    worker_discard(federation->worker, free_reading, reading);
}

static void start_reading(struct federation *federation, const struct settings *settings,
                          struct store_done done)
{
    struct reading *reading = alloc_zeroed(1, sizeof(*reading));
    reading->federation = federation;
    reading->settings = settings;
    reading->done = done;
    reading->staged = staged_config_begin(federation);
    worker_add(federation->worker, read_on_worker, on_read, reading);
}

static void on_machine_list(void *context)
{
    start_reading(context, NULL, (struct store_done){0});
}

void federation_reload(struct federation *federation, const struct settings *settings,
                       struct store_done done)
{
    start_reading(federation, settings, done);
}

static bool read_settings_alone(struct staged_config *staged, const struct settings *settings,
                                struct error *error)
{
    return staged_config_read_members(staged, settings, error) &&
           staged_config_keep_policies(staged, settings, error) &&
           staged_config_read_machine_list(staged, NULL, error);
}

static struct federation *create(const struct settings *settings,
                                 bool (*fill)(struct staged_config *, const struct settings *,
                                              struct error *),
                                 struct error *error)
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
    struct staged_config staged = staged_config_begin(federation);
    if (fill(&staged, settings, error) && staged_config_claim_names(&staged, federation)) {
        adopt(federation, settings, &staged);
    } else {
        federation_destroy(federation);
        federation = NULL;
    }
    staged_config_free(&staged);
    return federation;
}

struct federation *federation_create(const struct settings *settings, struct error *error)
{
    return create(settings, read_settings_alone, error);
}

struct federation *federation_load(const struct settings *settings, struct error *error)
{
    return create(settings, read_files, error);
}

/* A bad list gives way to the copy of the last good one, or else to none. */
static void read_first_machine_list(struct federation *federation)
{
    const struct settings *settings = federation->settings;
    struct arena arena = {0};
    struct error fault, copy_fault;
    struct staged_config staged = staged_config_begin(federation);
    if (staged_config_read_machine_list(&staged, settings->machine_list, &fault)) {
        note_copy(federation, staged_config_save_copy(&staged, settings, &copy_fault), &copy_fault);
    } else {
        staged_config_read_machine_list(&staged, staged_config_copy_path(&arena, settings),
                                        &copy_fault);
        refuse_machine_list(federation, &fault);
    }
    if (staged.topology != NULL && staged_config_claim_names(&staged, federation)) {
        replace_topology(federation, &staged);
    }
    staged_config_free(&staged);
    arena_free(&arena);
}

void federation_restore_files(struct federation *federation)
{
    struct arena arena = {0};
    const struct settings *settings = federation->settings;
    if (settings->machine_list != NULL && federation->machine_list_copied &&
        access(staged_config_copy_path(&arena, settings), F_OK) != 0) {
        on_machine_list(federation);
    }
    arena_free(&arena);
    sealing_key_restore_file(federation->sealing);
    federation->store->operations->restore_files(federation->store);
}

bool federation_start(struct federation *federation, uv_loop_t *loop, const struct log *log,
                      struct error *error)
{
    federation->log = log;
    uv_timer_init(loop, &federation->expiry);
    federation->expiry.data = federation;
    federation->worker = worker_create(loop);
    watch_machine_list(federation);
    read_first_machine_list(federation);
    federation->sealing =
        sealing_key_create(loop, log, federation->settings, &federation->view, error);
    if (federation->sealing == NULL) {
        return false;
    }
    struct store_options options = {
        .loop = loop,
        .log = log,
        .settings = federation->settings,
        .apply = snapshot_apply,
        .context = federation,
        .take_secret = sealing_key_taker(federation->sealing),
    };
    federation->store = uses_file_store(federation->settings)
                            ? file_store_open(&options, &federation->scope, error)
                            : zookeeper_store_open(&options, error);
    return federation->store != NULL;
}

void federation_stop(struct federation *federation)
{
    if (federation->store != NULL) {
        federation->store->operations->close(federation->store);
        federation->store = NULL;
    }
    sealing_key_destroy(federation->sealing);
    worker_destroy(federation->worker);
    federation->worker = NULL;
    file_watch_stop(federation->machine_list_watch);
    uv_close((uv_handle_t *)&federation->expiry, NULL);
}

void federation_destroy(struct federation *federation)
{
    if (federation == NULL) {
        return;
    }
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        free(federation->states[s]);
    }
    json_decref(federation->queues_json);
    json_decref(federation->tiers_json);
    topology_destroy(federation->topology);
    json_decref(federation->all_drains);
    json_decref(federation->host_drains);
    arena_free(&federation->drain_names);
    arena_free(&federation->draining_names);
    inventory_destroy(federation->inventory);
    queues_destroy(federation->queues);
    subcluster_names_free(&federation->names);
    directory_free(&federation->directory);
    free(federation);
}
