#include "proxy/store/zookeeper/zookeeper.h"

#include <sodium.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/secret_file.h"
#include "proxy/store/zookeeper/handshake.h"
#include "proxy/store/zookeeper/state.h"

static void hold(struct store *base, bool held)
{
    struct zookeeper *store = (struct zookeeper *)base;
    last_view_hold(&store->view, held);
    jobs_wake(store);
}

static void refresh(struct store *base, struct store_done done)
{
    jobs_add_call((struct zookeeper *)base, reading_refresh, done);
}

static void put_policies(struct store *base, const struct store_edit *edit, struct store_done done)
{
    struct job *job = jobs_add_call((struct zookeeper *)base, edits_save, done);
    if (job != NULL) {
        job->edit = store_edit_copy(&job->arena, edit);
    }
}

static void set_drain(struct store *base, const struct store_drain *change, struct store_done done)
{
    struct job *job = jobs_add_call((struct zookeeper *)base, edits_save, done);
    if (job != NULL) {
        job->drain = store_drain_copy(&job->arena, change);
    }
}

static void operators(struct store *base, const struct store_operator *change,
                      struct store_done done)
{
    struct zookeeper *store = (struct zookeeper *)base;
    if (store->exposure != NULL) {
        struct error error;
        error_set(
            &error, "operators can have no tokens of their own, since a job could add one: %s%s",
            store->exposure,
            store->has_sasl && store->digest == NULL ? ""
                                                     : "; give the daemons a private auth_file");
        store_fail(done, STORE_INVALID, error.message);
        return;
    }
    struct job *job = jobs_add_call(store, operator_node_visit, done);
    if (job != NULL && change != NULL) {
        job->operator_change = store_operator_copy(&job->arena, change);
    }
}

static void history(struct store *base, struct store_done done)
{
    jobs_add_call((struct zookeeper *)base, versions_read, done);
}

static struct store_health health(const struct store *base)
{
    const struct zookeeper *store = (const struct zookeeper *)base;
    return (struct store_health){store->view.healthy, store->view.health.message,
                                 store->unreachable};
}

static void read_application(struct store *base, struct application_id id, struct store_done done)
{
    struct job *job = jobs_add_call((struct zookeeper *)base, applications_read, done);
    if (job != NULL) {
        job->application = id;
    }
}

static void forget_application(struct store *base, struct application_id id)
{
    struct zookeeper *store = (struct zookeeper *)base;
    struct job *job = store->has_key ? jobs_add_background(store, applications_forget) : NULL;
    if (job != NULL) {
        job->application = id;
    }
}

static void restore_files(struct store *base)
{
    last_view_restore_file(&((struct zookeeper *)base)->view);
}

static void free_store(struct zookeeper *store)
{
    mirror_clear(&store->mirror);
    json_decref(store->view.contents);
    sodium_memzero(&store->key, sizeof(store->key));
    arena_free(&store->arena);
    free(store);
}

static void on_stopped(uv_handle_t *timer)
{
    free_store(timer->data);
}

static void close_store(struct store *base)
{
    struct zookeeper *store = (struct zookeeper *)base;
    jobs_stop(store, on_stopped);
    worker_destroy(store->history_worker);
    last_view_close(&store->view);
}

static const struct store_operations operations = {
    .kind = "zookeeper",
    .hold = hold,
    .refresh = refresh,
    .put_policies = put_policies,
    .set_drain = set_drain,
    .operators = operators,
    .history = history,
    .health = health,
    .restore_files = restore_files,
    .close = close_store,
    .read_application = read_application,
    .forget_application = forget_application,
};

/* Leaves "user:password" in `digest`, if the settings have any. */
static bool load_digest(struct arena *arena, const struct zookeeper_settings *settings,
                        const char **digest, struct error *error)
{
    static const char scheme[] = "digest:";
    const char *path = settings->auth_file;
    const char *auth = path != NULL ? secret_file_read(arena, path, error) : settings->auth;
    if (auth == NULL) {
        return path == NULL;
    }
    if (strncasecmp(auth, scheme, strlen(scheme)) != 0 ||
        strchr(auth + strlen(scheme), ':') == NULL || strchr(auth, '\n') != NULL) {
        return error_set(error, "%s must hold one line of the form digest:user:password",
                         path != NULL ? path : "hadoop.zk.auth");
    }
    *digest = auth + strlen(scheme);
    return true;
}

static bool load_key(struct zookeeper *store, struct arena *arena, const char *path,
                     struct error *error)
{
    store->has_key = path != NULL;
    if (path == NULL) {
        return true;
    }
    const char *secret = secret_file_read(arena, path, error);
    return secret != NULL &&
           (seal_derive_key(&store->key, secret, error) || error_prefix(error, "%s", path));
}

/* Containers read Hadoop's files, so a password that stands in them closes nothing. */
static const char *exposure_of(const struct zookeeper *store,
                               const struct zookeeper_settings *settings)
{
    if (store->digest == NULL && store->has_sasl) {
        if (settings->acl.writers.count == 0) {
            return "hadoop.zk.acl names no sasl identity that may write; name the daemons' in "
                   "zookeeper.acl";
        }
        return secret_file_is_exposed(settings->login.keytab)
                   ? "every user may read the keytab for ZooKeeper; give it mode 0600"
                   : NULL;
    }
    if (store->digest == NULL) {
        return "the daemon has no password for ZooKeeper";
    }
    if (settings->auth_file == NULL) {
        return "the password for ZooKeeper stands in Hadoop's files, which containers read";
    }
    return secret_file_is_exposed(settings->auth_file)
               ? "every user may read the password for ZooKeeper"
               : NULL;
}

/* A server may know each node by a name of its own, so the creator's identity is the last resort.
 */
static struct ACL_vector own_acl_of(struct zookeeper *store, const struct zookeeper_acl *hadoops)
{
    if (store->digest != NULL) {
        return ZOO_CREATOR_ALL_ACL;
    }
    if (!store->has_sasl) {
        return ZOO_OPEN_ACL_UNSAFE;
    }
    size_t count = hadoops->writers.count;
    if (count == 0) {
        return hadoops->anyone_writes ? ZOO_OPEN_ACL_UNSAFE : ZOO_CREATOR_ALL_ACL;
    }
    struct ACL *entries = arena_alloc(&store->arena, count, sizeof(*entries));
    for (size_t i = 0; i < count; i++) {
        entries[i] = (struct ACL){ZOO_PERM_ALL,
                                  {arena_string(&store->arena, "sasl"),
                                   arena_string(&store->arena, hadoops->writers.items[i])}};
    }
    return (struct ACL_vector){(int32_t)count, entries};
}

static void plan_secret(struct zookeeper *store)
{
    if (store->exposure != NULL) {
        store_fail(store->options.take_secret, STORE_INVALID, store->exposure);
    } else if (store->options.take_secret.call != NULL) {
        store->secret_path = private_node_path(store, &store->arena, SECRET_NODE);
    }
}

bool zookeeper_store_is_built(const struct zookeeper_settings *settings, struct error *error)
{
    return settings->login.principal == NULL || handshake_is_built(error);
}

struct store *zookeeper_store_open(const struct store_options *options, struct error *error)
{
    const struct zookeeper_settings *settings = &options->settings->zookeeper;
    struct zookeeper *store = alloc_zeroed(1, sizeof(*store));
    store->base.operations = &operations;
    store->options = *options;

    struct arena secrets = {0};
    const char *digest = NULL;
    bool started = load_digest(&secrets, settings, &digest, error) &&
                   load_key(store, &secrets, settings->secret_file, error) &&
                   jobs_start(store, settings, digest, error);
    store->digest = digest != NULL ? arena_string(&store->arena, digest) : NULL;
    store->has_sasl = settings->login.principal != NULL;
    store->own_acl = own_acl_of(store, &settings->acl);
    arena_free(&secrets);
    if (!started) {
        free_store(store);
        return NULL;
    }

    store_warn_if_exposed(options->log, settings->auth_file);
    store_warn_if_exposed(options->log, settings->secret_file);

    struct arena *arena = &store->arena;
    struct mirror_folder *folders = store->mirror.folders;
    store->root = arena_string(arena, settings->root);
    store->own_root = arena_format(arena, "%s/amrmproxy", store->root);
    store->mirror.configured = store_configured_record(arena, options->settings);
    folders[MIRROR_MEMBERS].path = arena_format(arena, "%s/memberships", store->root);
    folders[MIRROR_POLICIES].path = arena_format(arena, "%s/policies", store->root);
    folders[MIRROR_OWN].path = arena_format(arena, "%s/state", store->own_root);
    store->history_worker = worker_create(options->loop);
    store->exposure = exposure_of(store, settings);
    plan_secret(store);
    last_view_open(&store->view, &store->options, "ZooKeeper", "zookeeper.json");
    store->options.settings = NULL;
    refresh(&store->base, (struct store_done){0});
    return &store->base;
}
