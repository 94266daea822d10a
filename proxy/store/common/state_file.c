#include "proxy/store/common/state_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"
#include "proxy/store/common/draft.h"

struct state_file {
    uv_work_t work;
    uv_loop_t *loop;
    const struct log *log;
    const char *event;
    struct arena arena;
    const char *path;
    char *writing; /* the worker's, like the next two */
    bool saved;
    struct error error;
    char *waiting;
    bool destroyed;
};

struct state_file *state_file_create(uv_loop_t *loop, const struct log *log, const char *event,
                                     const char *state_dir, const char *name)
{
    struct state_file *file = alloc_zeroed(1, sizeof(*file));
    file->loop = loop;
    file->log = log;
    file->event = event;
    file->saved = true;
    file->path = arena_format(&file->arena, "%s/%s", state_dir, name);
    return file;
}

const char *state_file_path(const struct state_file *file)
{
    return file->path;
}

bool state_file_is_gone(const struct state_file *file)
{
    return file->writing == NULL && file->saved && access(file->path, F_OK) != 0;
}

static void write_file(uv_work_t *work)
{
    struct state_file *file = (struct state_file *)work;
    file->saved = draft_save(file->path, file->writing, &file->error);
}

static void proceed(struct state_file *file);

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    struct state_file *file = (struct state_file *)work;
    if (!file->saved) {
        log_event(file->log, LOG_LEVEL_WARNING, file->event, "%s", file->error.message);
    }
    free(file->writing);
    file->writing = NULL;
    proceed(file);
}

static void proceed(struct state_file *file)
{
    if (file->writing != NULL) {
        return;
    }
    if (file->waiting != NULL) {
        file->writing = file->waiting;
        file->waiting = NULL;
        uv_queue_work(file->loop, &file->work, write_file, on_written);
    } else if (file->destroyed) {
        arena_free(&file->arena);
        free(file);
    }
}

void state_file_save(struct state_file *file, struct bytes text)
{
    free(file->waiting);
    file->waiting = alloc_zeroed(text.size + 1, 1);
    memcpy(file->waiting, text.data, text.size);
    proceed(file);
}

void state_file_destroy(struct state_file *file)
{
    if (file != NULL) {
        file->destroyed = true;
        proceed(file);
    }
}
