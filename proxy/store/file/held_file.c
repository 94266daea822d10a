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
#include "proxy/store/file/authors.h"
#include "proxy/store/file/operator_file.h"

#define NO_ROUTER                                                                                  \
    "the Router does not read the policy file, so this needs the federation store; change the "    \
    "Router's weights with yarn routeradmin"

/* Another daemon holds the lock for one write. */
enum { LOCK_TRIES = 100, LOCK_PAUSE_MS = 10 };

/* Takes over `file`, which `text` reads as. `edit` is the one that wrote it, or NULL. */
static void hold_text(struct held_file *held, const char *text, struct policy_file *file,
                      const struct store_edit *edit)
{
    struct arena arena = {0};
    const char *author = authors_read(&arena, held->path, file->drains);
    history_take(&held->history, file, edit, edit != NULL ? edit->author : author);
    arena_free(&arena);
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

/* It ends as draft_write does. */
static bool draft_with_authors(const struct held_file *held, const char *text, const char *author,
                               json_t *drains, struct draft *draft, struct error *error)
{
    if (!draft_write(draft, held->path, text, error)) {
        return false;
    }
    bool noted = authors_write(draft, author, drains, error);
    if (!noted) {
        draft_discard(draft);
    }
    return noted;
}

/* `edit` is NULL if the policies stay. `drains` are those of the text, with their authors. */
static enum store_status write_text(struct held_file *held, const char *text,
                                    const struct store_edit *edit, json_t *drains,
                                    struct error *error)
{
    struct policy_file file;
    struct draft draft;
    if (!policy_file_read(bytes_of_string(text), held->path, held->scope, &file, error)) {
        return STORE_INVALID;
    }
    struct arena arena = {0};
    const char *author = edit != NULL ? edit->author : authors_read(&arena, held->path, NULL);
    enum store_status status = STORE_FAILED;
    if (draft_with_authors(held, text, author, drains, &draft, error)) {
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
    arena_free(&arena);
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
    if (json_object_size(edit->router) > 0) {
        error_set(error, NO_ROUTER);
        return STORE_INVALID;
    }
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
        status = write_text(held, text, edit, held->history.drains, error);
    }
    arena_free(&arena);
    close(lock);
    return status;
}

static const char *with_drains(struct arena *arena, const char *text, json_t *drains)
{
    json_t *bare = authors_left_out(drains);
    text = document_splice(arena, text, "drains", bare);
    json_decref(bare);
    return text;
}

enum store_status held_file_set_drain(struct held_file *held, const struct store_drain *change,
                                      struct error *error)
{
    if (drains_cover_router(change->drain)) {
        error_set(error, NO_ROUTER);
        return STORE_INVALID;
    }
    int lock = begin_write(held, error);
    if (lock < 0) {
        return STORE_FAILED;
    }
    struct arena arena = {0};
    enum store_status status = STORE_OK;
    json_t *drains = json_copy(held->history.drains);
    if (!drains_admit(drains, change->key, change->drain, error)) {
        status = STORE_CONFLICT;
    } else if (drains_set(drains, change->key, change->drain)) {
        status = write_text(held, with_drains(&arena, held->text, drains), NULL, drains, error);
    }
    json_decref(drains);
    arena_free(&arena);
    close(lock);
    return status;
}

enum store_status held_file_operators(struct held_file *held, const struct store_operator *change,
                                      json_t **out, struct error *error)
{
    if (change == NULL) {
        return operator_file_visit(held->path, NULL, out, error);
    }
    int lock = lock_file(held->path, error);
    if (lock < 0) {
        return STORE_FAILED;
    }
    enum store_status status = operator_file_visit(held->path, change, out, error);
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
        text = with_drains(&arena, text, history->drains);
    }
    const char *author = history_author(history);
    struct draft draft;
    bool made =
        (author != NULL || json_object_size(history->drains) > 0
             ? draft_with_authors(held, held->text ?: text, author, history->drains, &draft, error)
             : draft_write(&draft, held->path, held->text ?: text, error)) &&
        draft_commit(&draft, error);
    arena_free(&arena);
    return made;
}
