#include "proxy/config/file_watch.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"

enum { POLL_NS = 500000000, SETTLE_NS = 100000000 /* lets an editor finish saving */ };

/* Each watch has a thread, as a network file system may hang. The loop sleeps until a change. */
struct file_watch {
    void (*changed)(void *context);
    void *context;
    uv_async_t news; /* of a change or, once it is stopped, of the thread's end */
    uv_thread_t thread;
    uv_mutex_t lock; /* for the next three */
    uv_cond_t stopping;
    bool stopped;
    bool ended;
    struct stat seen;
    char path[];
};

/* Returns true if the file is not as it was at the last look. */
static bool take_look(struct file_watch *watch)
{
    struct stat last = watch->seen;
    struct stat now;
    if (stat(watch->path, &now) != 0) {
        now = (struct stat){0};
    }
    watch->seen = now;
    return now.st_dev != last.st_dev || now.st_ino != last.st_ino || now.st_size != last.st_size ||
           now.st_ctim.tv_sec != last.st_ctim.tv_sec || now.st_ctim.tv_nsec != last.st_ctim.tv_nsec;
}

/* Returns false if the watch is stopped, and the thread has to end. */
static bool sleep_for(struct file_watch *watch, uint64_t nanoseconds)
{
    uv_mutex_lock(&watch->lock);
    if (!watch->stopped) {
        uv_cond_timedwait(&watch->stopping, &watch->lock, nanoseconds);
    }
    watch->ended = watch->stopped;
    uv_mutex_unlock(&watch->lock);
    return !watch->ended;
}

static void keep_looking(void *context)
{
    struct file_watch *watch = context;
    /* All watches look at the same moment, so that an idle core wakes once for them. */
    while (sleep_for(watch, POLL_NS - uv_hrtime() % POLL_NS)) {
        if (take_look(watch) && sleep_for(watch, SETTLE_NS)) {
            take_look(watch);
            uv_async_send(&watch->news);
        }
    }
    uv_async_send(&watch->news);
}

static void on_news(uv_async_t *news)
{
    struct file_watch *watch = news->data;
    uv_mutex_lock(&watch->lock);
    bool ended = watch->ended;
    uv_mutex_unlock(&watch->lock);
    if (ended) {
        uv_thread_join(&watch->thread);
        uv_cond_destroy(&watch->stopping);
        uv_mutex_destroy(&watch->lock);
        uv_close((uv_handle_t *)news, handle_free_owner);
    } else if (!watch->stopped) {
        watch->changed(watch->context);
    }
}

struct file_watch *file_watch_start(uv_loop_t *loop, const char *path,
                                    void (*changed)(void *context), void *context)
{
    size_t size = strlen(path) + 1;
    struct file_watch *watch = alloc_zeroed(1, sizeof(*watch) + size);
    memcpy(watch->path, path, size);
    watch->changed = changed;
    watch->context = context;
    watch->news.data = watch;
    take_look(watch);
    if (uv_async_init(loop, &watch->news, on_news) != 0 || uv_mutex_init(&watch->lock) != 0 ||
        uv_cond_init(&watch->stopping) != 0 ||
        uv_thread_create(&watch->thread, keep_looking, watch) != 0) {
        /* So does libuv for the threads of its pool. */
        fputs("cannot start a thread\n", stderr);
        abort();
    }
    return watch;
}

void file_watch_stop(struct file_watch *watch)
{
    if (watch != NULL) {
        uv_mutex_lock(&watch->lock);
        watch->stopped = true;
        uv_cond_signal(&watch->stopping);
        uv_mutex_unlock(&watch->lock);
    }
}
