/* The last good contents of a store that is reached over the network. It gives them to the store's
 * owner, caches them in state_dir for a start while the store is away, and keeps the store's health
 * and the time of its next attempt to read. */
#ifndef PROXY_STORE_COMMON_LAST_VIEW_H
#define PROXY_STORE_COMMON_LAST_VIEW_H

#include "proxy/store/common/contents.h"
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

/* What a store's records show, on its way to the view. It holds references to its JSON. */
struct view_reading {
    json_t *last; /* the view's contents when the reading began, or NULL */
    json_t *contents;
    struct error faults;     /* what could not be used, or empty */
    struct bytes cache_text; /* empty if the contents are as they were */
};

/* Gives the owner what the last run left in the file `cache_name`, if anything. It blocks.
 * `options` and `server` outlive the view. */
void last_view_open(struct last_view *view, const struct store_options *options, const char *server,
                    const char *cache_name);

/* Follows the store's `hold`. */
void last_view_hold(struct last_view *view, bool held);

/* Fills a reading that has its `last`. Any thread may call it, also a second time. */
void last_view_interpret(struct view_reading *reading, struct arena *arena,
                         struct store_records records);
void last_view_release(struct view_reading *reading);

/* Each ends an attempt to read. The first gives the owner the contents, if they are new, and caches
 * them. It fails if the owner refuses them. After a failure the next attempt waits, longer each
 * time. */
bool last_view_publish(struct last_view *view, const struct view_reading *reading,
                       struct error *error);
void last_view_failed(struct last_view *view, const char *why);

/* Writes the cache again, if it is missing. */
void last_view_restore_file(struct last_view *view);

/* The contents stay the caller's to release. */
void last_view_close(struct last_view *view);

#endif
