#include "proxy/federation/federation.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/machine_list.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/config/text_file.h"
#include "proxy/federation/apply_snapshot.h"
#include "proxy/store/common/draft.h"
#include "proxy/store/file/file_store.h"
#include "proxy/store/sql/sql.h"
#include "proxy/store/zookeeper/zookeeper.h"

/* What the node's files lead to, before any of it is in force. It works on copies of what the
 * federation knows, so a worker can read the files while the loop goes on. Each step of that
 * blocks, and fails with a message that names the file, the line and the cause. */
struct staged_config {
    struct policy_basis basis; /* its names go on from the federation's */
    int numbered;              /* how many of them the federation had */
    json_t *queues_json;       /* those that were in force */
    struct hash_key hash_key;

    subcluster_set members;
    struct policy_file policies;
    struct topology *topology;
    char *machine_list; /* its text */
};

static bool uses_file_store(const struct settings *settings)
{
    return settings_federation_store(settings) == NULL;
}

static struct staged_config begin_staging(const struct federation *federation)
{
    return (struct staged_config){
        .basis = policy_basis_copy(federation->scope, federation->tiers_json, NULL),
        .numbered = federation->names.count,
        .queues_json = json_incref(federation->queues_json),
        .hash_key = federation->view.hash_key,
        .members = federation->view.members,
    };
}

static bool stage_members(struct staged_config *staged, const struct settings *settings,
                          struct error *error)
{
    struct policy_basis *basis = &staged->basis;
    if (uses_file_store(settings)) {
        if (!settings_number_subclusters(settings, &basis->names, &staged->members, error)) {
            return false;
        }
        basis->known = staged->members;
    }
    return subcluster_number(&basis->names, settings->home, error) != NO_SUBCLUSTER;
}

static bool stage_machine_list(struct staged_config *staged, const char *path, struct error *error)
{
    if (path == NULL) {
        staged->topology = topology_create(&staged->hash_key);
        return true;
    }
    free(staged->machine_list);
    staged->machine_list = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    if (staged->machine_list != NULL) {
        struct machine_list_basis basis = {
            .names = &staged->basis.names, .members = staged->members, .key = staged->hash_key};
        staged->topology = machine_list_read(staged->machine_list, path, &basis, error);
    }
    return staged->topology != NULL;
}

/* Without a policy file to read, the policies that are in force are read again, under the settings'
 * default policy. */
static bool stage_settings(struct staged_config *staged, const struct settings *settings,
                           bool with_files, struct error *error)
{
    struct policy_basis *basis = &staged->basis;
    struct policy_file *policies = &staged->policies;
    return stage_members(staged, settings, error) &&
           (with_files && uses_file_store(settings)
                ? file_store_peek(settings, policy_basis_scope(basis), policies, error)
                : policy_file_of_stored(&basis->names, &basis->known, staged->queues_json,
                                        basis->tiers, policies, error)) &&
           policy_basis_set_default(&basis->names, settings->default_policy, policies->queues,
                                    error) &&
           stage_machine_list(staged, with_files ? settings->machine_list : NULL, error);
}

/* The copy of the last good machine list, for a start beside a bad one. */
static const char *copy_path(struct arena *arena, const struct settings *settings)
{
    return arena_format(arena, "%s/last-machine-list.csv", settings->state_dir);
}

static bool save_copy(const struct staged_config *staged, const struct settings *settings,
                      struct error *error)
{
    if (staged->machine_list == NULL) {
        return true;
    }
    struct arena arena = {0};
    const char *path = copy_path(&arena, settings);
    char *old = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    bool saved = (old != NULL && strcmp(old, staged->machine_list) == 0) ||
                 draft_save(path, staged->machine_list, error);
    free(old);
    arena_free(&arena);
    return saved;
}

/* Gives the new names the same numbers in the federation. Fails if the federation has
 * other names or policies by now, so that the files must be read again. */
static bool claim_names(const struct staged_config *staged, struct federation *federation)
{
    if (federation->names.count != staged->numbered ||
        federation->queues_json != staged->queues_json) {
        return false;
    }
    for (int s = staged->numbered; s < staged->basis.names.count; s++) {
        subcluster_number(&federation->names, staged->basis.names.names[s], &(struct error){0});
    }
    return true;
}

static void free_staged(struct staged_config *staged)
{
    policy_basis_free(&staged->basis);
    json_decref(staged->queues_json);
    policy_file_free(&staged->policies);
    topology_destroy(staged->topology);
    free(staged->machine_list);
}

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
        .am_expiry = settings->am_expiry_ms,
        .container_expiry = settings->container_expiry_ms,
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
    reading->ok = reading->settings != NULL
                      ? stage_settings(staged, settings, true, &reading->error)
                      : stage_machine_list(staged, settings->machine_list, &reading->error);
    reading->copied = !reading->ok || save_copy(staged, settings, &reading->copy_fault);
}

static void free_reading(void *context)
{
    struct reading *reading = context;
    free_staged(&reading->staged);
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
        store_fail(reading->done, STORE_FAILED, "the daemon is stopping");
        free_reading(reading);
        return;
    }
    if (!reading->ok) {
        if (reading->settings == NULL) {
            refuse_machine_list(federation, &reading->error);
        }
        store_fail(reading->done, STORE_INVALID, reading->error.message);
    } else if (claim_names(&reading->staged, federation)) {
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
    reading->staged = begin_staging(federation);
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

static struct federation *create(const struct settings *settings, bool with_files,
                                 struct error *error)
{
    if ((settings->zookeeper.address != NULL &&
         !zookeeper_store_is_built(&settings->zookeeper, error)) ||
        (settings->sql.url != NULL && !sql_store_is_available(error))) {
        return NULL;
    }
    struct federation *federation = alloc_zeroed(1, sizeof(*federation));
    federation->view.subclusters = &federation->names;
    federation->scope.names = &federation->names;
    federation->queues_json = json_object();
    federation->host_drains = json_object();
    randombytes_buf(&federation->view.hash_key, sizeof(federation->view.hash_key));
    federation->view.shortages = &federation->shortages;
    federation->view.inventory = federation->inventory =
        inventory_create(&federation->view.hash_key);
    struct staged_config staged = begin_staging(federation);
    if (stage_settings(&staged, settings, with_files, error) && claim_names(&staged, federation)) {
        adopt(federation, settings, &staged);
    } else {
        federation_destroy(federation);
        federation = NULL;
    }
    free_staged(&staged);
    return federation;
}

struct federation *federation_create(const struct settings *settings, struct error *error)
{
    return create(settings, false, error);
}

struct federation *federation_load(const struct settings *settings, struct error *error)
{
    return create(settings, true, error);
}

/* A bad list gives way to the copy of the last good one, or else to none. */
static void read_first_machine_list(struct federation *federation)
{
    const struct settings *settings = federation->settings;
    struct arena arena = {0};
    struct error fault, copy_fault;
    struct staged_config staged = begin_staging(federation);
    if (stage_machine_list(&staged, settings->machine_list, &fault)) {
        note_copy(federation, save_copy(&staged, settings, &copy_fault), &copy_fault);
    } else {
        stage_machine_list(&staged, copy_path(&arena, settings), &copy_fault);
        refuse_machine_list(federation, &fault);
    }
    if (staged.topology != NULL && claim_names(&staged, federation)) {
        replace_topology(federation, &staged);
    }
    free_staged(&staged);
    arena_free(&arena);
}

void federation_restore_files(struct federation *federation)
{
    struct arena arena = {0};
    const struct settings *settings = federation->settings;
    if (settings->machine_list != NULL && federation->machine_list_copied &&
        access(copy_path(&arena, settings), F_OK) != 0) {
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
    if (uses_file_store(federation->settings)) {
        federation->store = file_store_open(&options, &federation->scope, error);
    } else if (federation->settings->sql.url != NULL) {
        federation->store = sql_store_open(&options, error);
    } else {
        federation->store = zookeeper_store_open(&options, error);
    }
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
    json_decref(federation->router_json);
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
