/* The last good contents, in a file, for a start while ZooKeeper is away. */
#ifndef PROXY_STORE_ZOOKEEPER_CACHE_H
#define PROXY_STORE_ZOOKEEPER_CACHE_H

#include <jansson.h>

#include "common/base/arena.h"
#include "proxy/store/state_file.h"

/* For json_decref, or NULL if there are none. It blocks, so it is for start-up. */
json_t *cache_load(const struct state_file *cache, const struct log *log);

/* What the file holds for these contents. */
struct bytes cache_text(struct arena *arena, json_t *contents);

#endif
