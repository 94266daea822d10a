/* A model of one ResourceManager with the Capacity Scheduler, and of its nodes. It does no I/O, and
 * the same calls at the same times give the same answers. Times are in milliseconds. */
#ifndef PROXY_SIM_MODEL_RM_H
#define PROXY_SIM_MODEL_RM_H

#include "common/yarn/client.h"
#include "common/yarn/rpc.h"

struct rm;

/* Hadoop's names for the resources. */
#define RM_MEMORY "memory-mb"
#define RM_VCORES "vcores"
#define RM_GPU "yarn.io/gpu"

enum { RM_MAX_CUSTOM = 4 };

/* Amounts of custom resources, which have no units. An entry without a name is unused. */
struct rm_customs {
    struct rm_custom {
        const char *name;
        int32_t amount;
    } items[RM_MAX_CUSTOM];
};

/* A managed AM's container, as its NodeManager sees it. */
struct rm_am_event {
    bool started; /* else it has ended */
    struct container_id container;
    struct token token; /* holds for the call */
};

struct rm_config {
    int64_t cluster_timestamp; /* of the ids from getNewApplication; a restart raises it */
    int32_t epoch;
    uint64_t secret; /* behind the tokens' passwords; give each RM its own */

    int64_t minimum_mb; /* sizes are rounded up to a multiple of it */
    int64_t maximum_mb;
    int32_t maximum_vcores;
    bool dominant; /* the calculator; the default one schedules by memory alone */
    /* It ignores all other custom resources. These need `dominant`; the names outlive the RM. */
    struct rm_customs maximum_customs;
    int32_t locality_delay;    /* missed offers before a host ask takes its rack */
    int32_t rack_delay;        /* more of them before it takes any node; -1 for Hadoop's formula */
    int32_t off_switch_limit;  /* grants of no locality that a node makes in one tick */
    const char *const *queues; /* ends in NULL, and outlives the RM; NULL accepts any queue */

    int64_t am_expiry;        /* how long an AM may stay silent */
    int64_t container_expiry; /* how long a delivered container may stay unlaunched; 0 for ever */
    int64_t am_exit_delay;    /* how long a managed AM's token works after it has finished */
    int64_t key_activation;   /* how long old tokens work after a roll-over */
    int32_t max_attempts;     /* for a submission that names no number */
    size_t max_finished;      /* older finished applications are forgotten */

    bool launch_on_delivery; /* a container runs once delivered, without rm_launch_container */
    void (*on_am)(void *context, const struct rm_am_event *event); /* may be NULL */
    void *context;
};

/* Hadoop's defaults: sizes of 1,024 to 8,192 MB, ten minutes to expire, and so on. */
struct rm_config rm_default_config(void);

struct rm *rm_create(const struct rm_config *config);
void rm_destroy(struct rm *rm);

struct rm_node_spec {
    const char *host;
    const char *rack;
    const char *label; /* an exclusive partition, or NULL */
    int64_t memory_mb;
    int32_t vcores;
    struct rm_customs customs;
};

/* Copies the spec. False if the host is there already. */
bool rm_add_node(struct rm *rm, const struct rm_node_spec *spec);

/* ---- Calls ---- */

struct rm_caller {
    const char *user;   /* on the client port; NULL is somebody who owns nothing */
    struct token token; /* on the scheduler port */
    bool connected;     /* the token was accepted when the connection opened; do not check again */
};

/* Serves one call. The outcome is in `arena`. */
struct outcome rm_call(struct rm *rm, const struct rm_caller *caller, enum method method,
                       struct bytes argument, int64_t now, struct arena *arena);

/* The handshake's look-up: the password for an AMRM token as the result, or InvalidToken. */
struct outcome rm_password(const struct rm *rm, struct bytes identifier, struct arena *arena);

/* Expires what is due, starts waiting AMs, and lets each running node heartbeat once. */
void rm_tick(struct rm *rm, int64_t now);

/* ---- What happens around an RM. Each bool is false if there is no such live thing. ---- */

/* getNewApplication and submitApplication, without the encoding. A managed AM gets its container at
 * once if there is room; an unmanaged one can be fetched after the next tick. */
struct application_id rm_new_application(struct rm *rm);
void rm_submit(struct rm *rm, const struct submission *submission, const char *user, int64_t now);

bool rm_kill(struct rm *rm, struct application_id id);

/* The AM dies. A managed application gets another attempt if it has one left. */
bool rm_fail_attempt(struct rm *rm, struct application_id id, int64_t now);

/* The AM starts a container that it was given. Only such containers outlive a restart of the RM or
 * a failed attempt. */
bool rm_launch_container(struct rm *rm, struct container_id id);
bool rm_complete_container(struct rm *rm, struct container_id id, int32_t exit_status, int64_t now);

/* The AM's next response warns that this container, which it has been given, is to be preempted. */
bool rm_warn_of_preemption(struct rm *rm, struct container_id id);
bool rm_preempt(struct rm *rm, struct container_id id);

/* A lost node loses its containers. Both changes are reported to the AMs. */
bool rm_lose_node(struct rm *rm, const char *host, int64_t now);
bool rm_restore_node(struct rm *rm, const char *host);

/* Other tenants take what is free of one resource on `host`, or on all nodes if it is NULL, except
 * for `leave` in all. rm_unfill ends all their work. */
bool rm_fill(struct rm *rm, const char *host, const char *resource, int64_t leave);
bool rm_unfill(struct rm *rm, const char *host);

/* Starts a roll-over of the tokens' key. The first tick after key_activation ends it, as does
 * rm_activate_key or another roll-over. */
void rm_roll_key(struct rm *rm, int64_t now);
void rm_activate_key(struct rm *rm);

/* With recovery, applications and launched containers survive, the epoch goes up by one, AMs must
 * register again, and the last completions come again. Without, all is forgotten. */
void rm_restart(struct rm *rm, bool recover, int64_t now);

/* ---- For checkers ---- */

struct rm_status {
    bool known; /* else all is zero */
    bool live;  /* not finished, failed or killed */
    enum yarn_state state;
    enum final_status final_status;
    struct attempt_id attempt;
    bool unmanaged;
    bool launched; /* the attempt has a token that works */
    bool registered;
    bool has_old_key;    /* it has yet to call with a token of the newest key */
    bool has_old_url;    /* it has set no tracking URL with such a token */
    int32_t response_id; /* the one that it expects next */
    const char *user;    /* these three hold while the application is known */
    const char *queue;
    const char *name;
    struct container_id am_container; /* of a managed attempt that was launched */
    int64_t pending;                  /* the sum of its ANY rows */
    int64_t containers;               /* live ones, without the AM's */
    int64_t granted;                  /* ever, without the AM's */
    int64_t released;                 /* ever, by the AM */
    uint64_t calls[METHOD_COUNT];
};

struct rm_container {
    struct container_id id;
    const char *host;
    const char *rack;
    int32_t priority;
    int64_t allocation_request_id;
    int64_t memory_mb;
    int32_t vcores;
    bool delivered; /* it has been in a response */
    bool launched;
};

struct rm_totals {
    int32_t epoch;
    int32_t nodes; /* running ones */
    int64_t available_mb;
    int64_t applications; /* live ones */
    int64_t unmanaged;    /* of those */
    int64_t pending;
    int64_t containers; /* with the AMs' */
    uint64_t calls[METHOD_COUNT];
};

typedef ARRAY(struct ask) rm_row_array;
typedef ARRAY(struct rm_container) rm_container_array;
typedef ARRAY(struct application_id) rm_application_array;

struct rm_status rm_status(const struct rm *rm, struct application_id id);
struct rm_totals rm_totals(const struct rm *rm);

/* Whether some node has room for such a container now. */
bool rm_has_room(const struct rm *rm, const struct resource *size);

/* The response that the last call made, in that call's arena. NULL unless it was an allocate that
 * was served, and not merely replayed. */
const struct allocate_response *rm_new_response(const struct rm *rm);

/* The count in one stored row; 0 if there is none. */
int32_t rm_row_count(const struct rm *rm, struct application_id id, int32_t priority,
                     int64_t allocation_request_id, const char *resource_name);

/* These are in `arena`, with strings that hold until the RM next changes. Rows have their
 * normalised size and may have a count of zero. Containers leave out the AM's. */
rm_row_array rm_rows(const struct rm *rm, struct application_id id, struct arena *arena);
rm_container_array rm_containers(const struct rm *rm, struct application_id id,
                                 struct arena *arena);
string_array rm_blacklist(const struct rm *rm, struct application_id id, struct arena *arena);
rm_application_array rm_live_applications(const struct rm *rm, struct arena *arena);

/* The newest token that the attempt was given, in `arena`. Absent unless it is launched. */
struct token rm_am_token(const struct rm *rm, struct application_id id, struct arena *arena);

#endif
