#include "proxy/store/file/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/document.h"
#include "proxy/config/policy/drains.h"
#include "proxy/config/text_file.h"
#include "proxy/store/common/draft.h"

/* Another daemon holds the lock for one write. */
enum { LOCK_TRIES = 100, LOCK_PAUSE_MS = 10 };

/* Takes over `file`, which `text` reads as. `edit` is the one that wrote it, or NULL. */
static void hold_text(struct held_file *held, const char *text, struct policy_file *file,
                      const struct store_edit *edit)
{
    history_take(&held->history, file, edit);
    alloc_set_string(&held->text, text);
    policy_file_free(held->found);
    *held->found = *file;
    *file = (struct policy_file){0};
}

bool held_file_read(struct held_file *held)
{
    char *text = text_file_load(held->path, POLICY_FILE_MAX_SIZE, &held->fault);
    bool ok = text != NULL;
    if (ok && (held->text == NULL || strcmp(text, held->text) != 0)) {
        struct policy_file file;
        ok = policy_file_read(bytes_of_string(text), held->path, held->scope, &file, &held->fault);
        if (ok) {
            hold_text(held, text, &file, NULL);
        }
    }
    if (ok) {
        held->fault.message[0] = '\0';
    }
    free(text);
    return ok;
}

/* Keeps other daemons from writing, until the descriptor is closed. Fails with -1. */
static int lock_file(const char *path, struct error *error)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        int descriptor = open(path, O_RDWR | O_CLOEXEC);
        if (descriptor < 0) {
            error_set(error, "%s: cannot write to it: %s", path, strerror(errno));
            return -1;
        }
        for (; tries < LOCK_TRIES && flock(descriptor, LOCK_EX | LOCK_NB) != 0; tries++) {
            uv_sleep(LOCK_PAUSE_MS);
        }
        /* The last holder may have replaced the file that was opened. */
        struct stat locked;
        struct stat named;
        if (tries < LOCK_TRIES && fstat(descriptor, &locked) == 0 && stat(path, &named) == 0 &&
            locked.st_ino == named.st_ino) {
            return descriptor;
        }
        close(descriptor);
    }
    error_set(error, "%s: cannot lock it, as another process does; try again", path);
    return -1;
}

static enum store_status write_text(struct held_file *held, const char *text,
                                    const struct store_edit *edit, struct error *error)
{
    struct policy_file file;
    struct draft draft;
    if (!policy_file_read(bytes_of_string(text), held->path, held->scope, &file, error)) {
        return STORE_INVALID;
    }
    enum store_status status = STORE_FAILED;
    if (draft_write(&draft, held->path, text, error)) {
        /* Editors take no lock, and the disk may have been slow: look again at the last moment. */
        char *now = text_file_load(held->path, POLICY_FILE_MAX_SIZE, error);
        if (now == NULL || strcmp(now, held->text) != 0) {
            draft_discard(&draft);
            error_set(error, "%s has just been edited; look at it and try again", held->path);
            held_file_read(held);
            status = STORE_CONFLICT;
        } else if (draft_commit(&draft, error)) {
            hold_text(held, text, &file, edit);
            status = STORE_OK;
        }
        free(now);
    }
    policy_file_free(&file);
    return status;
}

/* Locks the file and catches up with it. Fails with -1. */
static int begin_write(struct held_file *held, struct error *error)
{
    int lock = lock_file(held->path, error);
    if (!held_file_read(held) && lock >= 0) {
        error_set(error, "mend the policy file first: %s", held->fault.message);
        close(lock);
        return -1;
    }
    return lock;
}

enum store_status held_file_put_policies(struct held_file *held, const struct store_edit *edit,
                                         struct error *error)
{
    int lock = begin_write(held, error);
    if (lock < 0) {
        return STORE_FAILED;
    }
    struct arena arena = {0};
    enum store_status status = STORE_CONFLICT;
    int64_t version = history_version(&held->history);
    if (edit->version != version) {
        error_set(error, "the policies are at version %" PRId64 ", not %" PRId64, version,
                  edit->version);
    } else {
        const char *text = document_splice(&arena, held->text, "queues", edit->queues);
        if (edit->tiers != NULL &&
            !policy_file_same_tiers(edit->tiers, history_tiers(&held->history))) {
            text = document_splice(&arena, text, "tiers", edit->tiers);
        }
        status = write_text(held, text, edit, error);
    }
    arena_free(&arena);
    close(lock);
    return status;
}

enum store_status held_file_set_drain(struct held_file *held, const char *key, json_t *drain,
                                      struct error *error)
{
    int lock = begin_write(held, error);
    if (lock < 0) {
        return STORE_FAILED;
    }
    struct arena arena = {0};
    enum store_status status = STORE_OK;
    json_t *drains = json_copy(held->history.drains);
    if (!drains_admit(drains, key, drain, error)) {
        status = STORE_CONFLICT;
    } else if (drains_set(drains, key, drain)) {
        const char *text = document_splice(&arena, held->text, "drains", drains);
        status = write_text(held, text, NULL, error);
    }
    json_decref(drains);
    arena_free(&arena);
    close(lock);
    return status;
}

bool held_file_ensure(struct held_file *held, struct error *error)
{
    if (access(held->path, F_OK) == 0) {
        return true;
    }
    const struct history *history = &held->history;
    struct arena arena = {0};
    const char *text = NO_POLICIES;
    if (history_queues(history) != NULL) {
        text = document_splice(&arena, text, "queues", history_queues(history));
    }
    if (history_tiers(history) != NULL) {
        text = document_splice(&arena, text, "tiers", history_tiers(history));
    }
    if (json_object_size(history->drains) > 0) {
        text = document_splice(&arena, text, "drains", history->drains);
    }
    bool made = draft_save(held->path, held->text ?: text, error);
    arena_free(&arena);
    return made;
}
