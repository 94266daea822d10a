/* Each operation is a task for the store's worker, which alone touches the files. The loop then
 * puts in force what the task has found. */
#include "proxy/store/file/file_store.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/net/worker.h"
#include "proxy/config/file_watch.h"
#include "proxy/config/secret_file.h"
#include "proxy/config/text_file.h"
#include "proxy/store/file/held_file.h"
#include "proxy/store/file/operator_file.h"

struct file_store {
    struct store base;
    struct store_options options;
    const struct policy_scope *scope;
    char *state_dir;
    char *path;
    bool makes_file; /* the file in state_dir is the daemon's to make */
    struct file_watch *watch;
    struct error fault;         /* of the file, as last logged */
    struct error history_fault; /* the same */
    atomic_bool closed;

    struct worker *worker;
    struct held_file file; /* the worker's */
};

struct task;
typedef void task_step(struct task *task, struct held_file *file);

struct task {
    struct file_store *store;
    task_step *step;
    struct store_done done;
    struct arena arena;

    /* Copies, as the settings may change meanwhile. */
    struct policy_basis basis;
    const char *path;
    bool makes_file;
    struct store_edit edit;
    struct store_drain drain;
    struct store_operator operator_change;

    struct policy_file found;
    struct store_result result;
    struct store_result secret;
    struct error error;
    struct error history_fault;
};

static const char *path_of(const struct settings *settings, struct arena *arena)
{
    return settings->policy_file ? arena_string(arena, settings->policy_file)
                                 : arena_format(arena, "%s/policies.json", settings->state_dir);
}

bool file_store_peek(const struct settings *settings, struct policy_scope scope,
                     struct policy_file *out, struct error *error)
{
    struct arena arena = {0};
    const char *path = path_of(settings, &arena);
    char *text = settings->policy_file == NULL && access(path, F_OK) != 0
                     ? alloc_string(NO_POLICIES)
                     : text_file_load(path, POLICY_FILE_MAX_SIZE, error);
    *out = (struct policy_file){0};
    bool ok = text != NULL && policy_file_read(bytes_of_string(text), path, scope, out, error);
    free(text);
    arena_free(&arena);
    return ok;
}

/* ---- On the worker ---- */

/* Beside a bad file, the last good snapshot is the present one. */
static void read_file(struct task *task, struct held_file *file)
{
    (void)task;
    held_file_read(file);
}

static void restore_file(struct task *task, struct held_file *file)
{
    if (!task->makes_file || held_file_ensure(file, &file->fault)) {
        read_file(task, file);
    }
}

/* The same text may read otherwise under other members. */
static void read_anew(struct task *task, struct held_file *file)
{
    alloc_set_string(&file->text, NULL);
    restore_file(task, file);
}

static void read_history(struct task *task, struct held_file *file)
{
    read_file(task, file);
    task->result.history = json_copy(file->history.entries);
}

static void write_policies(struct task *task, struct held_file *file)
{
    task->result.status = held_file_put_policies(file, &task->edit, &task->error);
}

static void write_drain(struct task *task, struct held_file *file)
{
    task->result.status = held_file_set_drain(file, &task->drain, &task->error);
}

static void visit_operators(struct task *task, struct held_file *file)
{
    const struct store_operator *change = &task->operator_change;
    task->result.status = held_file_operators(file, change->name != NULL ? change : NULL,
                                              &task->result.operators, &task->error);
    task->result.secret = OPERATOR_FILE_KEY;
}

static bool is_inside(const char *real_path, const char *folder)
{
    char real_folder[PATH_MAX];
    size_t size = realpath(folder, real_folder) != NULL ? strlen(real_folder) : 0;
    return size > 0 && strncmp(real_path, real_folder, size) == 0 && real_path[size] == '/';
}

/* The federation's secret is beside the policy file, so that daemons which share the one share the
 * other. Reads it, having made it if there was none. The result is as for `take_secret`, and points
 * into the arena. */
static struct store_result fetch_secret(struct arena *arena, const char *policy_file,
                                        const char *state_dir)
{
    /* With the policy file gone, the folder may be the bare mount point of the shared one. */
    char real_path[PATH_MAX];
    if (realpath(policy_file, real_path) == NULL) {
        return (struct store_result){
            .status = STORE_FAILED,
            .message = arena_format(arena, "%s: %s", policy_file, strerror(errno)),
        };
    }
    if (is_inside(real_path, state_dir)) {
        return (struct store_result){
            .status = STORE_INVALID,
            .message = "there is no policy_file outside state_dir to keep the secret beside",
        };
    }
    const char *path = arena_format(arena, "%s.secret", real_path);
    struct error error;
    const char *secret =
        secret_file_ensure(path, &error) ? secret_file_read_own(arena, path, &error) : NULL;
    return (struct store_result){
        .status = secret != NULL ? STORE_OK : STORE_INVALID,
        .message = secret != NULL ? path : arena_string(arena, error.message),
        .secret = secret,
    };
}

static void run_task(void *context)
{
    struct task *task = context;
    struct file_store *store = task->store;
    if (store->closed) {
        task->result.status = STORE_FAILED;
        error_set(&task->error, "the daemon is stopping");
        return;
    }
    store->file.path = task->path;
    store->file.scope = policy_basis_scope(&task->basis);
    store->file.found = &task->found;
    task->step(task, &store->file);
    history_save(&store->file.history, &task->history_fault);
    if (store->options.take_secret.call != NULL) {
        task->secret = fetch_secret(&task->arena, task->path, store->state_dir);
    }
}

static void free_task(void *context)
{
    struct task *task = context;
    policy_basis_free(&task->basis);
    policy_file_free(&task->found);
    store_edit_release(&task->edit);
    store_drain_release(&task->drain);
    json_decref(task->result.operators);
    json_decref(task->result.history);
    arena_free(&task->arena);
    free(task);
}

static void free_store(void *context)
{
    struct file_store *store = context;
    history_free(&store->file.history);
    free(store->file.text);
    free(store->state_dir);
    free(store->path);
    free(store);
}

/* ---- On the loop, which may read the held file between two tasks ---- */

/* Without `compiled`, the owner reads the policies itself. */
static bool apply(struct file_store *store, struct queues **compiled, struct error *error)
{
    const struct history *history = &store->file.history;
    struct store_snapshot snapshot = {
        .version = history_version(history),
        .queues = history_queues(history),
        .tiers = history_tiers(history),
        .drains = history->drains,
        .compiled = compiled,
    };
    return store->options.apply(store->options.context, &snapshot, error);
}

static void set_fault(struct file_store *store, const char *message)
{
    const struct log *log = store->options.log;
    if (strcmp(store->fault.message, message) == 0) {
        return;
    }
    error_set(&store->fault, "%s", message);
    if (message[0] != '\0') {
        log_event(log, LOG_LEVEL_ERROR, "policy_file_refused", "%s; version %" PRId64 " stays",
                  message, history_version(&store->file.history));
    } else {
        log_event(log, LOG_LEVEL_INFO, "policy_file_mended", "%s is in force", store->path);
    }
}

static void set_history_fault(struct file_store *store, const struct error *fault)
{
    if (fault->message[0] != '\0' && strcmp(fault->message, store->history_fault.message) != 0) {
        log_event(store->options.log, LOG_LEVEL_WARNING, "history_failed", "%s", fault->message);
    }
    store->history_fault = *fault;
}

static void conclude(struct task *task)
{
    struct file_store *store = task->store;
    if (!store->closed) {
        if (task->found.queues != NULL && !apply(store, &task->found.queues, &store->file.fault)) {
            task->result.status = STORE_FAILED;
            task->error = store->file.fault;
        }
        set_fault(store, store->file.fault.message);
        set_history_fault(store, &task->history_fault);
        store_finish(store->options.take_secret, &task->secret);
    }
    task->result.message = task->error.message;
    store_finish(task->done, &task->result);
}

static void end_task(void *context)
{
    struct task *task = context;
    conclude(task);
    worker_discard(task->store->worker, free_task, task);
}

static struct task *create_task(struct store *base, task_step *step, struct store_done done)
{
    struct file_store *store = (struct file_store *)base;
    struct task *task = alloc_zeroed(1, sizeof(*task));
    task->store = store;
    task->step = step;
    task->done = done;
    task->basis = policy_basis_copy(*store->scope, NULL, NULL);
    task->path = arena_string(&task->arena, store->path);
    task->makes_file = store->makes_file;
    return task;
}

static void start_task(struct task *task)
{
    worker_add(task->store->worker, run_task, end_task, task);
}

static void put_policies(struct store *base, const struct store_edit *edit, struct store_done done)
{
    struct task *task = create_task(base, write_policies, done);
    task->edit = store_edit_copy(&task->arena, edit);
    start_task(task);
}

static void set_drain(struct store *base, const struct store_drain *change, struct store_done done)
{
    struct task *task = create_task(base, write_drain, done);
    task->drain = store_drain_copy(&task->arena, change);
    start_task(task);
}

static void operators(struct store *base, const struct store_operator *change,
                      struct store_done done)
{
    struct task *task = create_task(base, visit_operators, done);
    if (change != NULL) {
        task->operator_change = store_operator_copy(&task->arena, change);
    }
    start_task(task);
}

static void refresh(struct store *base, struct store_done done)
{
    start_task(create_task(base, read_file, done));
}

static void tell_history(struct store *base, struct store_done done)
{
    start_task(create_task(base, read_history, done));
}

static void restore_files(struct store *base)
{
    const struct file_store *store = (const struct file_store *)base;
    /* The history's path never changes. */
    if (access(store->file.history.path, F_OK) != 0 ||
        (store->makes_file && access(store->path, F_OK) != 0)) {
        start_task(create_task(base, restore_file, (struct store_done){0}));
    }
}

static void on_change(void *context)
{
    refresh(context, (struct store_done){0});
}

static void hold(struct store *base, bool held)
{
    struct file_store *store = (struct file_store *)base;
    /* An operator may have put another node's secret in place. */
    if (held && store->options.take_secret.call != NULL) {
        on_change(store);
    }
}

static struct store_health health(const struct store *base)
{
    const char *fault = ((const struct file_store *)base)->fault.message;
    return (struct store_health){.healthy = fault[0] == '\0', .message = fault};
}

static void close_store(struct store *base)
{
    struct file_store *store = (struct file_store *)base;
    store->closed = true;
    file_watch_stop(store->watch);
    struct worker *worker = store->worker;
    worker_add(worker, free_store, NULL, store);
    worker_destroy(worker);
}

static const struct store_operations operations = {
    .kind = "file",
    .hold = hold,
    .refresh = refresh,
    .put_policies = put_policies,
    .set_drain = set_drain,
    .operators = operators,
    .history = tell_history,
    .health = health,
    .restore_files = restore_files,
    .close = close_store,
};

/* Returns the task that reads the file which the settings name. */
static struct task *turn_to(struct file_store *store, const struct settings *settings)
{
    struct arena arena = {0};
    alloc_set_string(&store->path, path_of(settings, &arena));
    arena_free(&arena);
    store->makes_file = settings->policy_file == NULL;
    file_watch_stop(store->watch);
    store->watch = file_watch_start(store->options.loop, store->path, on_change, store);
    return create_task(&store->base, read_anew, (struct store_done){0});
}

void file_store_follow(struct store *base, const struct settings *settings)
{
    start_task(turn_to((struct file_store *)base, settings));
}

struct store *file_store_open(const struct store_options *options, const struct policy_scope *scope,
                              struct error *error)
{
    struct file_store *store = alloc_zeroed(1, sizeof(*store));
    store->base.operations = &operations;
    store->options = *options;
    store->scope = scope;
    store->state_dir = alloc_string(options->settings->state_dir);
    store->worker = worker_create(options->loop);
    if (!history_load(&store->file.history, store->state_dir, error)) {
        set_history_fault(store, error);
    }
    struct task *task = turn_to(store, options->settings);
    run_task(task);
    bool has_policies = task->found.queues != NULL ||
                        (history_version(&store->file.history) > 0 && apply(store, NULL, error));
    if (!has_policies) {
        *error = store->file.fault;
        free_task(task);
        close_store(&store->base);
        return NULL;
    }
    conclude(task);
    free_task(task);
    return &store->base;
}
