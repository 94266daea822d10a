#include "proxy/store/file/file_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/drains.h"
#include "proxy/config/file_watch.h"
#include "proxy/config/text_file.h"
#include "proxy/store/draft.h"
#include "proxy/store/file/history.h"
#include "proxy/store/file/shared_secret.h"
#include "proxy/store/file/splice.h"

#define NO_POLICIES "{\n  \"queues\": {}\n}\n"

/* Another daemon holds the lock for one write. The loop stands still meanwhile. */
enum { LOCK_TRIES = 50, LOCK_PAUSE_MS = 5 };

struct file_store {
    struct store base;
    struct store_options options;
    const struct policy_scope *scope;
    struct arena arena; /* for `path` */
    const char *path;
    struct file_watch *watch;
    bool held;
    struct history history;
    char *text;         /* of the file as it was last applied, or NULL */
    json_t *drains;     /* in that text */
    struct error fault; /* why the file is not that text, or empty */
};

static const char *path_of(const struct settings *settings, struct arena *arena)
{
    return settings->policy_file ? arena_string(arena, settings->policy_file)
                                 : arena_format(arena, "%s/policies.json", settings->state_dir);
}

/* The file in state_dir is the daemon's to make. */
static bool is_yet_to_be_made(const struct settings *settings, const char *path)
{
    return settings->policy_file == NULL && access(path, F_OK) != 0;
}

bool file_store_peek(const struct settings *settings, struct policy_scope scope,
                     struct policy_file *out, struct error *error)
{
    struct arena arena = {0};
    const char *path = path_of(settings, &arena);
    char *text = is_yet_to_be_made(settings, path)
                     ? alloc_string(NO_POLICIES)
                     : text_file_load(path, POLICY_FILE_MAX_SIZE, error);
    *out = (struct policy_file){0};
    bool ok = text != NULL && policy_file_read(bytes_of_string(text), path, scope, out, error);
    free(text);
    arena_free(&arena);
    return ok;
}

/* Puts the file's text in force. `edit` is the one that wrote it, or NULL. */
static bool apply(struct file_store *store, const char *text, const struct policy_file *file,
                  const struct store_edit *edit, struct error *error)
{
    bool is_new = edit != NULL || !history_ends_with(&store->history, file);
    struct store_snapshot snapshot = {
        .version = history_version(&store->history) + is_new,
        .queues = file->queues_json,
        .tiers = file->tiers_json,
        .drains = file->drains,
    };
    if (!store->options.apply(store->options.context, &snapshot, error)) {
        return false;
    }
    if (is_new) {
        history_add(&store->history, file, edit ? "api" : "file", edit ? edit->comment : NULL);
    }
    free(store->text);
    store->text = alloc_string(text);
    json_decref(store->drains);
    store->drains = json_incref(file->drains);
    return true;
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
                  message, history_version(&store->history));
    } else {
        log_event(log, LOG_LEVEL_INFO, "policy_file_mended", "%s is in force", store->path);
    }
}

/* Brings the store up to date with the file. False if the file is at fault. */
static bool read_file(struct file_store *store)
{
    struct error error;
    struct policy_file file = {0};
    char *text = text_file_load(store->path, POLICY_FILE_MAX_SIZE, &error);
    bool ok =
        text != NULL &&
        ((store->text != NULL && strcmp(text, store->text) == 0) ||
         (policy_file_read(bytes_of_string(text), store->path, *store->scope, &file, &error) &&
          apply(store, text, &file, NULL, &error)));
    set_fault(store, ok ? "" : error.message);
    policy_file_free(&file);
    free(text);
    return ok;
}

static void on_change(void *context)
{
    read_file(context);
}

/* Keeps other daemons from writing, until the descriptor is closed. Fails with -1. */
static int lock_file(const char *path, struct error *error)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        int descriptor = open(path, O_RDWR | O_CLOEXEC);
        if (descriptor < 0) {
            error_set(error, "%s: cannot write to it: %s", path, strerror(errno));
            return -1;
        }
        /* The last holder may have replaced the file that was opened. */
        struct stat locked;
        struct stat named;
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && fstat(descriptor, &locked) == 0 &&
            stat(path, &named) == 0 && locked.st_ino == named.st_ino) {
            return descriptor;
        }
        close(descriptor);
        uv_sleep(LOCK_PAUSE_MS);
    }
    error_set(error, "%s: cannot lock it, as another process does; try again", path);
    return -1;
}

static enum store_status replace_file(struct file_store *store, const char *text,
                                      struct error *error)
{
    struct draft draft;
    if (!draft_write(&draft, store->path, text, error)) {
        return STORE_FAILED;
    }
    /* Editors take no lock, and the disk may have been slow: look again at the last moment. */
    char *now = text_file_load(store->path, POLICY_FILE_MAX_SIZE, error);
    bool untouched = now != NULL && strcmp(now, store->text) == 0;
    free(now);
    if (!untouched) {
        draft_discard(&draft);
        read_file(store);
        error_set(error, "%s has just been edited; look at it and try again", store->path);
        return STORE_CONFLICT;
    }
    return draft_commit(&draft, error) ? STORE_OK : STORE_FAILED;
}

static enum store_status write_member(struct file_store *store, const char *key, json_t *value,
                                      const struct store_edit *edit, struct error *error)
{
    struct arena arena = {0};
    const char *text = splice_member(&arena, store->text, key, value);
    if (edit != NULL && edit->tiers != NULL &&
        !policy_file_same_tiers(edit->tiers, history_tiers(&store->history))) {
        text = splice_member(&arena, text, "tiers", edit->tiers);
    }
    struct policy_file file;
    enum store_status status =
        policy_file_read(bytes_of_string(text), store->path, *store->scope, &file, error)
            ? replace_file(store, text, error)
            : STORE_INVALID;
    if (status == STORE_OK && !apply(store, text, &file, edit, error)) {
        status = STORE_FAILED;
    }
    policy_file_free(&file);
    arena_free(&arena);
    return status;
}

/* Locks the file and catches up with it. Fails with -1. */
static int begin_write(struct file_store *store, struct error *error)
{
    int lock = lock_file(store->path, error);
    if (!read_file(store) && lock >= 0) {
        error_set(error, "mend the policy file first: %s", store->fault.message);
        close(lock);
        return -1;
    }
    return lock;
}

static void end_write(int lock, enum store_status status, const struct error *error,
                      struct store_done done)
{
    if (lock >= 0) {
        close(lock);
    }
    store_finish(done, &(struct store_result){.status = status, .message = error->message});
}

static void put_policies(struct store *base, const struct store_edit *edit, struct store_done done)
{
    struct file_store *store = (struct file_store *)base;
    struct error error = {""};
    enum store_status status = STORE_FAILED;
    int lock = begin_write(store, &error);
    int64_t version = history_version(&store->history);
    if (lock >= 0 && edit->version != version) {
        status = STORE_CONFLICT;
        error_set(&error, "the policies are at version %" PRId64 ", not %" PRId64, version,
                  edit->version);
    } else if (lock >= 0) {
        status = write_member(store, "queues", edit->queues, edit, &error);
    }
    end_write(lock, status, &error, done);
}

static void set_drain(struct store *base, const char *key, json_t *drain, struct store_done done)
{
    struct file_store *store = (struct file_store *)base;
    struct error error = {""};
    enum store_status status = STORE_FAILED;
    int lock = begin_write(store, &error);
    if (lock >= 0) {
        json_t *drains = json_copy(store->drains);
        bool changed = drains_set(drains, key, drain);
        status = changed ? write_member(store, "drains", drains, NULL, &error) : STORE_OK;
        json_decref(drains);
    }
    end_write(lock, status, &error, done);
}

static void hold(struct store *base, bool held)
{
    struct file_store *store = (struct file_store *)base;
    store->held = held;
    file_watch_poll(store->watch, held);
}

/* Beside a bad file, the last good snapshot is the present one. */
static void refresh(struct store *base, struct store_done done)
{
    read_file((struct file_store *)base);
    store_finish(done, &(struct store_result){.status = STORE_OK});
}

static void tell_history(struct store *base, struct store_done done)
{
    struct file_store *store = (struct file_store *)base;
    read_file(store);
    store_finish(done,
                 &(struct store_result){.status = STORE_OK, .history = store->history.entries});
}

static struct store_health health(const struct store *base)
{
    const char *fault = ((const struct file_store *)base)->fault.message;
    return (struct store_health){.healthy = fault[0] == '\0', .message = fault};
}

static void close_store(struct store *base)
{
    struct file_store *store = (struct file_store *)base;
    file_watch_stop(store->watch);
    history_free(&store->history);
    json_decref(store->drains);
    free(store->text);
    arena_free(&store->arena);
    free(store);
}

static const struct store_operations operations = {
    .kind = "file",
    .hold = hold,
    .refresh = refresh,
    .put_policies = put_policies,
    .set_drain = set_drain,
    .history = tell_history,
    .health = health,
    .close = close_store,
};

void file_store_follow(struct store *base, const struct settings *settings)
{
    struct file_store *store = (struct file_store *)base;
    arena_reset(&store->arena);
    store->path = path_of(settings, &store->arena);
    struct error error;
    bool exists =
        !is_yet_to_be_made(settings, store->path) || draft_save(store->path, NO_POLICIES, &error);
    file_watch_stop(store->watch);
    store->watch =
        file_watch_start(store->options.loop, store->path, store->options.log, on_change, store);
    file_watch_poll(store->watch, store->held);
    /* The same text may read otherwise under other members. */
    free(store->text);
    store->text = NULL;
    if (exists) {
        read_file(store);
    } else {
        set_fault(store, error.message);
    }
    if (store->options.take_secret.call != NULL) {
        struct store_result result =
            shared_secret_fetch(&store->arena, store->path, settings->state_dir);
        store_finish(store->options.take_secret, &result);
    }
}

struct store *file_store_open(const struct store_options *options, const struct policy_scope *scope)
{
    struct file_store *store = alloc_zeroed(1, sizeof(*store));
    store->base.operations = &operations;
    store->options = *options;
    store->scope = scope;
    history_load(&store->history, options->settings->state_dir, options->log);
    file_store_follow(&store->base, options->settings);
    return &store->base;
}
