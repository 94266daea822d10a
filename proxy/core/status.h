/* What an application can tell an operator about itself. It holds no token. After a change of
 * the view, step the application before asking. Everything here is valid
 * until the arena is reset or the application's next step. */
#ifndef PROXY_CORE_STATUS_H
#define PROXY_CORE_STATUS_H

#include "proxy/core/application.h"
#include "proxy/core/state/grant_source.h"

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
    int64_t counts_cores;   /* 1 if its RM schedules by cores too, and 0 if by memory alone */
    int64_t silent_since;   /* on the clock of the steps, if it is down; or else -1 */
    const char *last_error; /* NULL once it answers again */
};

/* The gang whose turn it is. */
struct gang_status {
    const char *state; /* NULL if there is none */
    struct gang_terms terms;
    int64_t asked;
    int64_t held;
    int32_t tries;
    int64_t seconds_left; /* until it gives up or tries again, or -1 */
    const char *message;
};

struct application_status {
    struct application_id id;
    int32_t attempt;
    const char *state;
    bool handed_over; /* its attempt runs on another node */
    const char *name; /* these four are "" until home has described the application */
    const char *user;
    const char *queue;
    const char *policy;
    const char *policy_choice; /* or NULL */
    int64_t wanted;
    int64_t pending;
    int64_t containers;
    bool has_gang;
    int64_t held_for_gang;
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
    bool steered;     /* the RMs are asked for hosts of the daemon's choice */
    enum scope reach; /* how far from its hosts and racks a container may be */
    const char *waiting_for;
    string_array hints; /* likely mistakes */
    ARRAY(struct share_status) shares;
};

struct keys_status {
    size_t count; /* of all keys that want something */
    ARRAY(struct key_status) keys;
};

struct grant_status {
    struct container_id id;
    const struct grant_source *source;
};

struct grants_status {
    ARRAY(struct grant_status) grants;
    string_array rejections; /* of SchedulingRequests, the last few */
};

/* Takes time in proportion to the application's placed keys and its containers. */
void status_of_application(const struct application *application, struct arena *arena,
                           struct application_status *out);

/* `now` is on the clock of the steps. */
struct gang_status status_of_gang(const struct application *application, int64_t now,
                                  struct arena *arena);

/* Explains the first `limit` keys that want something. `now` is on the clock of the steps. */
void status_of_keys(const struct application *application, int64_t now, size_t limit,
                    struct arena *arena, struct keys_status *out);

/* The first `limit` live containers, with the ask and the level that each met. */
void status_of_grants(const struct application *application, size_t limit, struct arena *arena,
                      struct grants_status *out);

/* The name of the level that a delivered container met, or NULL. */
const char *status_level_met(const struct application *application, struct container_id id);

/* Fills `pending`, by sub-cluster, with what would wait at each under these policies. Returns
 * false if that cannot be foretold, because the application's hosts would be picked anew. */
bool status_preview(const struct application *application, const struct queues *queues,
                    int64_t pending[MAX_SUBCLUSTERS]);

const char *status_condition_name(enum link_condition condition);

#endif
