/* The last good contents, in a file, for a start while ZooKeeper is away. */
#ifndef PROXY_STORE_ZOOKEEPER_CACHE_H
#define PROXY_STORE_ZOOKEEPER_CACHE_H

#include <jansson.h>
#include <uv.h>

#include "common/base/log.h"

struct cache;

struct cache *cache_create(uv_loop_t *loop, const struct log *log, const char *state_dir);

/* For json_decref, or NULL if there are none. It blocks, so it is for start-up. */
json_t *cache_load(struct cache *cache);

/* A worker replaces the file. A failure is logged. */
void cache_save(struct cache *cache, json_t *contents);

/* Writing still ends, as the loop runs on. */
void cache_destroy(struct cache *cache);

#endif
