/* The last good contents of a store that is reached over the network. It gives them to the store's
 * owner, caches them in state_dir for a start while the store is away, and keeps the store's health
 * and the time of its next attempt to read. */
#ifndef PROXY_STORE_COMMON_LAST_VIEW_H
#define PROXY_STORE_COMMON_LAST_VIEW_H

#include "proxy/store/common/state_file.h"
#include "proxy/store/common/unregistered.h"

struct last_view {
    const struct store_options *options;
    const char *server; /* for messages, such as "ZooKeeper" */
    struct state_file *cache;
    struct unregistered *unregistered;
    json_t *contents; /* the last that the owner took, or NULL */
    bool held;
    bool healthy;
    struct error health;
    int failures; /* in a row */
    uint64_t retry_at;
};

/* Gives the owner what the last run left in the file `cache_name`, if anything. It blocks.
 * `options` and `server` outlive the view. */
void last_view_open(struct last_view *view, const struct store_options *options, const char *server,
                    const char *cache_name);

/* Follows the store's `hold`. */
void last_view_hold(struct last_view *view, bool held);

/* What the cache holds for these contents. Any thread may call it. */
struct bytes last_view_cache_text(struct arena *arena, json_t *contents);

/* Gives the owner new contents, and caches `text` for them. Fails if the owner refuses them. */
bool last_view_replace(struct last_view *view, json_t *contents, struct bytes text,
                       struct error *error);

/* Each ends an attempt to read. `faults` names what could not be used, or is empty. After a failure
 * the next attempt waits, longer each time. */
void last_view_succeeded(struct last_view *view, const char *faults);
void last_view_failed(struct last_view *view, const char *why);

/* Writes the cache again, if it is missing. */
void last_view_restore_file(struct last_view *view);

/* The contents stay the caller's to release. */
void last_view_close(struct last_view *view);

#endif
