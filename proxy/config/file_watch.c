#include "proxy/config/file_watch.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"

enum {
    SETTLE_MS = 100, /* lets an editor finish saving */
    POLL_MS = 500,
    MAX_LINKS = 40,
    FOLDER_EVENTS = IN_MOVE_SELF | IN_DELETE_SELF,
    FILE_EVENTS = FOLDER_EVENTS | IN_ATTRIB | IN_MODIFY, /* losing a name is an IN_ATTRIB */
    NEW_ENTRY_EVENTS = IN_CREATE | IN_MOVED_TO,
};

struct file_watch {
    char *path;
    void (*changed)(void *context);
    void *context;
    int inotify; /* or -1 */
    uv_poll_t events;
    uv_timer_t timer;
    int open_handles;
    bool polling;
    bool settling;
    struct stat seen;
    struct arena arena; /* for `marks`, and the paths that led to them */
    ARRAY(int) marks;
};

static void mark(struct file_watch *watch, const char *path, uint32_t events)
{
    int added = inotify_add_watch(watch->inotify, path, events | IN_DONT_FOLLOW | IN_MASK_ADD);
    if (added >= 0) {
        *ARRAY_PUSH(&watch->arena, watch->marks) = added;
    }
}

/* Marks each step of the path by itself, and not the folders' contents: a busy folder such as
 * state_dir would wake the daemon for nothing. */
static void mark_path(struct file_watch *watch)
{
    struct arena *arena = &watch->arena;
    const char *folder = "";
    char *rest = arena_string(arena, watch->path);
    int links = 0;
    for (const char *name; links < MAX_LINKS && (name = strtok_r(rest, "/", &rest)) != NULL;) {
        const char *step = arena_format(arena, "%s/%s", folder, name);
        struct stat status;
        if (lstat(step, &status) != 0) {
            mark(watch, arena_format(arena, "%s/", folder), NEW_ENTRY_EVENTS);
            if (lstat(step, &status) != 0) {
                return;
            }
        }
        mark(watch, step, S_ISDIR(status.st_mode) ? FOLDER_EVENTS : FILE_EVENTS);
        char target[PATH_MAX] = "";
        if (readlink(step, target, sizeof(target) - 1) > 0) {
            links++;
            folder = target[0] == '/' ? "" : folder;
            rest = arena_format(arena, "%s/%s", target, rest);
        } else {
            folder = step;
        }
    }
}

static struct stat look(const struct file_watch *watch)
{
    struct stat status;
    return stat(watch->path, &status) == 0 ? status : (struct stat){0};
}

static void renew_marks(struct file_watch *watch)
{
    for (size_t i = 0; i < watch->marks.count; i++) {
        inotify_rm_watch(watch->inotify, watch->marks.items[i]);
    }
    arena_reset(&watch->arena);
    memset(&watch->marks, 0, sizeof(watch->marks));
    mark_path(watch);
    watch->seen = look(watch);
}

static void on_timer(uv_timer_t *timer)
{
    struct file_watch *watch = timer->data;
    struct stat now = look(watch);
    bool changed = watch->settling || now.st_ino != watch->seen.st_ino ||
                   now.st_size != watch->seen.st_size ||
                   now.st_ctim.tv_sec != watch->seen.st_ctim.tv_sec ||
                   now.st_ctim.tv_nsec != watch->seen.st_ctim.tv_nsec;
    watch->settling = false;
    file_watch_poll(watch, watch->polling);
    if (changed) {
        renew_marks(watch);
        watch->changed(watch->context);
    }
}

static void on_events(uv_poll_t *handle, int status, int ready)
{
    (void)status;
    (void)ready;
    struct file_watch *watch = handle->data;
    _Alignas(struct inotify_event) char buffer[4096];
    ssize_t size = read(watch->inotify, buffer, sizeof(buffer));
    for (ssize_t at = 0; at < size && !watch->settling;) {
        const struct inotify_event *event = (const void *)&buffer[at];
        at += (ssize_t)(sizeof(*event) + event->len);
        /* Taking a mark away is reported too. */
        if (event->mask != IN_IGNORED) {
            watch->settling = true;
            uv_timer_start(&watch->timer, on_timer, SETTLE_MS, 0);
        }
    }
}

struct file_watch *file_watch_start(uv_loop_t *loop, const char *path, const struct log *log,
                                    void (*changed)(void *context), void *context)
{
    struct file_watch *watch = alloc_zeroed(1, sizeof(*watch));
    watch->path = alloc_string(path);
    watch->changed = changed;
    watch->context = context;
    uv_timer_init(loop, &watch->timer);
    watch->timer.data = watch;
    watch->open_handles = 1;
    watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch->inotify < 0) {
        log_event(log, LOG_LEVEL_WARNING, "watch_failed", "%s: polling it, as inotify says: %s",
                  path, strerror(errno));
    } else {
        uv_poll_init(loop, &watch->events, watch->inotify);
        watch->events.data = watch;
        watch->open_handles++;
        uv_poll_start(&watch->events, UV_READABLE, on_events);
    }
    renew_marks(watch);
    file_watch_poll(watch, false);
    return watch;
}

void file_watch_poll(struct file_watch *watch, bool polling)
{
    watch->polling = polling;
    if (watch->settling) {
        return;
    }
    if (polling || watch->inotify < 0) {
        uv_timer_start(&watch->timer, on_timer, POLL_MS, 0);
    } else {
        uv_timer_stop(&watch->timer);
    }
}

static void on_closed(uv_handle_t *handle)
{
    struct file_watch *watch = handle->data;
    if (--watch->open_handles == 0) {
        arena_free(&watch->arena);
        free(watch->path);
        free(watch);
    }
}

void file_watch_stop(struct file_watch *watch)
{
    if (watch == NULL) {
        return;
    }
    uv_close((uv_handle_t *)&watch->timer, on_closed);
    if (watch->inotify >= 0) {
        uv_close((uv_handle_t *)&watch->events, on_closed);
        close(watch->inotify);
    }
}
