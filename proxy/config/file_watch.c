#include "proxy/config/file_watch.h"

#include <stdbool.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"

enum { POLL_MS = 500, SETTLE_MS = 100 /* lets an editor finish saving */ };

/* uv_fs_poll would take its first look some time after the caller has read the file. */
struct file_watch {
    void (*changed)(void *context); /* NULL once it is stopped */
    void *context;
    uv_timer_t timer; /* runs unless a look is under way */
    uv_fs_t look;     /* off the loop, as a network file system may hang */
    uv_stat_t seen;
    bool settling;
    char path[];
};

/* Returns true if the file is not as it was at the last look. */
static bool take_look(struct file_watch *watch)
{
    uv_stat_t last = watch->seen;
    uv_stat_t now = watch->look.result == 0 ? watch->look.statbuf : (uv_stat_t){0};
    uv_fs_req_cleanup(&watch->look);
    watch->seen = now;
    return now.st_dev != last.st_dev || now.st_ino != last.st_ino || now.st_size != last.st_size ||
           now.st_ctim.tv_sec != last.st_ctim.tv_sec || now.st_ctim.tv_nsec != last.st_ctim.tv_nsec;
}

static void on_timer(uv_timer_t *timer);

static void on_look(uv_fs_t *look)
{
    struct file_watch *watch = look->data;
    bool settled = watch->settling;
    watch->settling = take_look(watch) && !settled;
    if (watch->changed == NULL) {
        uv_close((uv_handle_t *)&watch->timer, handle_free_owner);
        return;
    }
    uv_timer_start(&watch->timer, on_timer, watch->settling ? SETTLE_MS : POLL_MS, 0);
    if (settled) {
        watch->changed(watch->context);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct file_watch *watch = timer->data;
    uv_fs_stat(timer->loop, &watch->look, watch->path, on_look);
}

struct file_watch *file_watch_start(uv_loop_t *loop, const char *path,
                                    void (*changed)(void *context), void *context)
{
    size_t size = strlen(path) + 1;
    struct file_watch *watch = alloc_zeroed(1, sizeof(*watch) + size);
    memcpy(watch->path, path, size);
    watch->changed = changed;
    watch->context = context;
    uv_fs_stat(loop, &watch->look, path, NULL);
    take_look(watch);
    uv_timer_init(loop, &watch->timer);
    watch->timer.data = watch->look.data = watch;
    uv_timer_start(&watch->timer, on_timer, POLL_MS, 0);
    return watch;
}

void file_watch_stop(struct file_watch *watch)
{
    if (watch != NULL) {
        watch->changed = NULL;
        if (uv_is_active((uv_handle_t *)&watch->timer)) {
            uv_close((uv_handle_t *)&watch->timer, handle_free_owner);
        }
    }
}
