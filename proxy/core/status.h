/* What an application can tell an operator about itself. It holds no token. After a change of
 * the view, step the application before asking. Everything here is valid
 * until the arena is reset or the application's next step. */
#ifndef PROXY_CORE_STATUS_H
#define PROXY_CORE_STATUS_H

#include "proxy/core/application.h"

enum link_condition {
    CONDITION_IDLE,
    CONDITION_STARTING,
    CONDITION_READY,
    CONDITION_DOWN,
    CONDITION_ENDING,
    CONDITION_CLOSED,
};

/* The application at one sub-cluster. A figure that is not known is -1. */
struct link_status {
    int subcluster;
    enum link_condition condition;
    int64_t pending;
    int64_t containers;
    int64_t headroom_mb;
    int64_t nodes;
    int64_t epoch;          /* of its last grant */
    const char *last_error; /* NULL once it answers again */
};

struct application_status {
    struct application_id id;
    int32_t attempt;
    const char *state;
    const char *name; /* these four are "" until home has described the application */
    const char *user;
    const char *queue;
    const char *policy;
    const char *policy_choice; /* or NULL */
    int64_t wanted;
    int64_t pending;
    int64_t containers;
    ARRAY(struct link_status) links;
};

struct share_status {
    int subcluster;
    int32_t pending;
    int32_t for_locality;
    int64_t waiting_ms; /* since its last progress at the RM, or -1 */
    bool stalled;
    const char *reason; /* why it has this share, or none */
};

struct key_status {
    struct ask any;   /* with the count that is still needed */
    int32_t unplaced; /* the part of it that no sub-cluster is asked for */
    int64_t host_rows;
    int64_t rack_rows;
    const char *waiting_for;
    ARRAY(struct share_status) shares;
};

struct keys_status {
    size_t count; /* of all keys that want something */
    ARRAY(struct key_status) keys;
};

/* Takes time in proportion to the application's keys and containers. */
void status_of_application(const struct application *application, struct arena *arena,
                           struct application_status *out);

/* Explains the first `limit` keys that want something. `now` is on the clock of the steps. */
void status_of_keys(const struct application *application, int64_t now, size_t limit,
                    struct arena *arena, struct keys_status *out);

/* Fills `pending`, by sub-cluster, with what would wait at each under these policies. */
void status_preview(const struct application *application, const struct queues *queues,
                    int64_t pending[MAX_SUBCLUSTERS]);

const char *status_condition_name(enum link_condition condition);

#endif
