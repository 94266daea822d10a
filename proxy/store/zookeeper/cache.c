#include "proxy/store/zookeeper/cache.h"

#include <stdlib.h>
#include <unistd.h>

#include "proxy/config/text_file.h"
#include "proxy/store/zookeeper/formats.h"

enum { MAX_FILE_SIZE = 64 * MIB };

json_t *cache_load(const struct state_file *cache, const struct log *log)
{
    const char *path = state_file_path(cache);
    if (access(path, F_OK) != 0) {
        return NULL;
    }
    struct error error;
    char *text = text_file_load(path, MAX_FILE_SIZE, &error);
    json_t *whole = text != NULL ? formats_read_own(bytes_of_string(text), "view", &error) : NULL;
    if (whole == NULL) {
        log_event(log, LOG_LEVEL_WARNING, "store_cache_failed", "%s: %s", path, error.message);
    }
    json_t *contents = json_incref(json_object_get(whole, "view"));
    json_decref(whole);
    free(text);
    return contents;
}

struct bytes cache_text(struct arena *arena, json_t *contents)
{
    return formats_write_own(arena, json_pack("{sO}", "view", contents));
}
