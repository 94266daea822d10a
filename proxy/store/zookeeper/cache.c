#include "proxy/store/zookeeper/cache.h"

#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/text_file.h"
#include "proxy/store/draft.h"
#include "proxy/store/zookeeper/formats.h"

enum { MAX_FILE_SIZE = 64 * MIB };

struct cache {
    uv_work_t work;
    uv_loop_t *loop;
    const struct log *log;
    struct arena arena;
    const char *path;
    char *writing; /* the worker's, like the next two */
    bool saved;
    struct error error;
    char *waiting;
    bool destroyed;
};

struct cache *cache_create(uv_loop_t *loop, const struct log *log, const char *state_dir)
{
    struct cache *cache = alloc_zeroed(1, sizeof(*cache));
    cache->loop = loop;
    cache->log = log;
    cache->path = arena_format(&cache->arena, "%s/zookeeper.json", state_dir);
    return cache;
}

json_t *cache_load(struct cache *cache)
{
    if (access(cache->path, F_OK) != 0) {
        return NULL;
    }
    struct error error;
    char *text = text_file_load(cache->path, MAX_FILE_SIZE, &error);
    json_t *whole = text != NULL ? formats_read_own(bytes_of_string(text), "view", &error) : NULL;
    if (whole == NULL) {
        log_event(cache->log, LOG_LEVEL_WARNING, "store_cache_failed", "%s: %s", cache->path,
                  error.message);
    }
    json_t *contents = json_incref(json_object_get(whole, "view"));
    json_decref(whole);
    free(text);
    return contents;
}

static void write_file(uv_work_t *work)
{
    struct cache *cache = (struct cache *)work;
    cache->saved = draft_save(cache->path, cache->writing, &cache->error);
}

static void proceed(struct cache *cache);

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    struct cache *cache = (struct cache *)work;
    if (!cache->saved) {
        log_event(cache->log, LOG_LEVEL_WARNING, "store_cache_failed", "%s", cache->error.message);
    }
    free(cache->writing);
    cache->writing = NULL;
    proceed(cache);
}

static void proceed(struct cache *cache)
{
    if (cache->writing != NULL) {
        return;
    }
    if (cache->waiting != NULL) {
        cache->writing = cache->waiting;
        cache->waiting = NULL;
        uv_queue_work(cache->loop, &cache->work, write_file, on_written);
    } else if (cache->destroyed) {
        arena_free(&cache->arena);
        free(cache);
    }
}

void cache_save(struct cache *cache, json_t *contents)
{
    struct arena arena = {0};
    struct bytes text = formats_write_own(&arena, json_pack("{sO}", "view", contents));
    free(cache->waiting);
    cache->waiting = alloc_zeroed(text.size + 1, 1);
    memcpy(cache->waiting, text.data, text.size);
    arena_free(&arena);
    proceed(cache);
}

void cache_destroy(struct cache *cache)
{
    cache->destroyed = true;
    proceed(cache);
}
