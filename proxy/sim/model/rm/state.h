/* What the parts of the model ResourceManager share. Nothing outside the model includes it. A part
 * calls only those that are declared above it. */
#ifndef PROXY_SIM_MODEL_RM_STATE_H
#define PROXY_SIM_MODEL_RM_STATE_H

#include "common/base/hash.h"
#include <utlist.h>

#include "proxy/sim/model/rm.h"

/* The custom resources follow these, in the order of rm_config. */
enum { TYPE_MEMORY, TYPE_VCORES, TYPE_CUSTOM, TYPE_COUNT = TYPE_CUSTOM + RM_MAX_CUSTOM };

struct size {
    int64_t of[TYPE_COUNT];
};

enum locality { LOCALITY_HOST, LOCALITY_RACK, LOCALITY_ANY };

struct node {
    char *host;
    char *rack;
    char *label; /* "" for the default partition */
    struct size capacity;
    struct size used;
    struct size filled; /* by other tenants */
    int32_t containers;
    bool lost;
    UT_hash_handle hh;
};

struct row {
    int32_t count;
    struct size size;
    bool relax_locality;
    UT_hash_handle hh;
    char name[];
};

/* The rows of one priority and allocation request id. Size is no part of the key. */
struct request {
    struct request_key {
        int64_t priority;
        int64_t id;
    } key;
    struct row *rows;
    struct row *any;
    char *label;
    int64_t missed_offers;
    struct request *prev, *next; /* in `waiting`, while ANY is above zero */
    UT_hash_handle hh;
};

struct held_container {
    struct held_key {
        int64_t attempt;
        int64_t number;
    } key;
    struct node *node;
    struct request_key request;
    enum locality locality;
    bool relaxed[LOCALITY_ANY + 1]; /* of the rows that it met */
    struct size size;
    enum execution_type execution_type;
    int32_t version;
    int64_t granted_at;
    int64_t delivered_at;
    bool is_am;
    bool delivered;
    bool launched;
    bool warning_due; /* of its preemption */
    enum { UPDATE_NONE, UPDATE_WAITING, UPDATE_DONE } update;
    int32_t update_type;
    struct size update_size;
    struct held_container *prev, *next; /* in `undelivered` */
    UT_hash_handle hh;
};

struct ended_container {
    struct container_id id;
    int32_t exit_status;
    const char *diagnostics; /* a literal */
    bool launched;
    bool delivered;
    struct ended_container *prev, *next;
};

/* A member of a set of hosts or racks. */
struct name {
    UT_hash_handle hh;
    char text[];
};

struct rm_application {
    struct application_key {
        int64_t cluster_timestamp;
        int64_t number;
    } key;
    struct arena arena; /* holds `user` and the submission's strings */
    struct submission submission;
    const char *user;
    enum yarn_state state;
    enum final_status final_status;
    const char *diagnostics;
    const char *tracking_url;

    struct attempt_id attempt;
    bool launched;
    bool registered;
    int32_t key_id;
    int32_t used_key_id; /* the newest that it has called with, or that of its launch */
    int32_t url_key_id;  /* the same for the last call that set its tracking URL */
    int64_t expires_at;
    int32_t response_id;
    struct bytes last_response;
    bool headroom_known;
    int64_t sequence;
    struct container_id am_container;

    struct request *requests;
    struct request *waiting; /* in the order of service */
    int64_t pending;
    struct name *blacklist;
    struct name *tokened_hosts;
    struct name *changed_hosts;

    struct held_container *containers;
    struct held_container *undelivered;
    struct ended_container *ended;
    int32_t updates; /* containers with an update that the AM has yet to hear of */
    bool warnings_due;

    int64_t granted;
    int64_t released;
    uint64_t calls[METHOD_COUNT];
    struct rm_application *prev, *next; /* in `active` or `finished` */
    UT_hash_handle hh;
};

struct rm {
    struct rm_config config;
    int64_t cluster_timestamp;
    int32_t last_number;
    int32_t epoch;
    int64_t ticked_at;

    int32_t key_id;
    int32_t newest_key_id; /* differs during a roll-over */
    int64_t activate_at;

    struct node *nodes;
    int32_t running_nodes;
    bool has_labels;

    struct rm_application *applications;
    struct rm_application *active; /* oldest first; with those whose AM has yet to exit */
    struct rm_application *finished;
    size_t finished_count;
    const struct allocate_response *new_response;
    uint64_t calls[METHOD_COUNT];
};

/* One call in progress. */
struct call {
    struct rm *rm;
    const struct rm_caller *caller;
    enum method method;
    struct bytes argument;
    int64_t now;
    struct arena *arena;
};

/* state.c */
struct rm_application *state_find_application(const struct rm *rm, struct application_id id);
/* NULL unless this is the current attempt, and its token works. */
struct rm_application *state_find_attempt(const struct rm *rm, struct attempt_id id);
bool state_is_live(const struct rm_application *application);
struct outcome rm_exception(struct arena *arena, const char *exception, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
struct outcome rm_malformed(const struct call *call);

/* names.c. names_add returns false if the name was there. */
bool names_have(const struct name *set, const char *text);
bool names_add(struct name **set, const char *text);
void names_remove(struct name **set, const char *text);
void names_clear(struct name **set);

/* sizes.c */
bool size_is_allowed(const struct rm *rm, const struct resource *resource);
struct size size_normalised(const struct rm *rm, const struct resource *resource);
struct resource size_resource(const struct rm *rm, struct size size, struct arena *arena);
struct resource size_maximum(const struct rm *rm, struct arena *arena);
struct size size_of_node(const struct rm *rm, const struct rm_node_spec *spec);
int size_type(const struct rm *rm, const char *name); /* TYPE_COUNT if the RM does not know it */
struct size size_plus(struct size a, struct size b);
struct size size_minus(struct size a, struct size b);
bool size_fits_in(const struct rm *rm, struct size size, struct size room); /* by its calculator */

/* nodes.c */
enum { NODE_PORT = 45454 };
struct node *nodes_find(const struct rm *rm, const char *host);
bool nodes_have_label(const struct rm *rm, const char *label);
bool nodes_have_room(const struct rm *rm, const struct node *node, struct size size);
struct size nodes_available(const struct rm *rm);
struct node_report nodes_report(const struct rm *rm, const struct node *node, struct arena *arena);
void nodes_destroy(struct rm *rm);

/* requests.c. requests_validate's outcome has no exception if the ask is acceptable. */
struct outcome requests_validate(const struct call *call, const struct rm_application *application,
                                 const struct ask *ask);
void requests_store(const struct rm *rm, struct rm_application *application, const struct ask *ask);
struct request *requests_find(const struct rm_application *application, struct request_key key);
struct row *requests_row(const struct request *request, const char *name);
/* Takes a grant off its rows. It may free rows, and take the request out of `waiting`. */
void requests_take(struct rm_application *application, struct held_container *container);
void requests_give_back(struct rm_application *application, const struct held_container *container);
void requests_clear(struct rm_application *application);

/* tokens.c */
struct token tokens_for_am(const struct rm *rm, const struct rm_application *application,
                           struct arena *arena);
/* As rm_password, and gives the identifier decoded. */
struct outcome tokens_password(const struct rm *rm, struct bytes identifier,
                               struct amrm_identifier *decoded, struct arena *arena);
/* A token that only a NodeManager would read. */
struct token tokens_opaque(const char *kind, const char *subject, const char *host,
                           struct arena *arena);
/* Adds the host's NM token unless the attempt has had it. */
void tokens_for_node(struct rm_application *application, const char *host, struct arena *arena,
                     nm_token_array *tokens);

/* containers.c */
struct held_container *containers_add(const struct rm *rm, struct rm_application *application,
                                      struct node *node, struct size size);
struct held_container *containers_find(const struct rm_application *application,
                                       struct container_id id);
struct container_id containers_id(const struct rm_application *application,
                                  const struct held_container *container);
struct container containers_record(const struct call *call,
                                   const struct rm_application *application,
                                   const struct held_container *container);
void containers_resize(struct held_container *container, struct size size);
void containers_cancel_update(struct rm_application *application, struct held_container *container);
/* containers_drop frees a container in silence; containers_end also tells the AM. */
void containers_drop(struct rm_application *application, struct held_container *container);
void containers_end(struct rm_application *application, struct held_container *container,
                    int32_t exit_status, const char *diagnostics);
/* Drops containers and completions, except for those of launched containers if asked. */
void containers_clear(struct rm_application *application, bool keep_launched);
void containers_expire(const struct rm *rm, struct rm_application *application, int64_t now);
void containers_mark_delivered(struct rm_application *application,
                               struct held_container *container);
void containers_deliver_grants(const struct call *call, struct rm_application *application,
                               struct allocate_response *response);
void containers_deliver_completions(const struct call *call, struct rm_application *application,
                                    struct allocate_response *response);
void containers_deliver_warnings(const struct call *call, struct rm_application *application,
                                 struct allocate_response *response);

/* updates.c */
void updates_request(const struct call *call, struct rm_application *application,
                     const struct container_update *update, struct allocate_response *response);
void updates_grow(const struct rm *rm, struct rm_application *application);
void updates_deliver(const struct call *call, struct rm_application *application,
                     struct allocate_response *response);

/* scheduler.c. scheduler_place_am returns NULL if no node has room. */
struct held_container *scheduler_place_am(struct rm *rm, struct rm_application *application);
void scheduler_heartbeat(struct rm *rm, struct node *node);

/* lifecycle.c */
void lifecycle_set_tracking_url(struct rm_application *application, const char *url);
void lifecycle_tick(struct rm *rm, int64_t now);
void lifecycle_finish(struct rm *rm, struct rm_application *application, enum final_status status,
                      int64_t now);
void lifecycle_recover(struct rm *rm, int64_t now);
void lifecycle_forget_all(struct rm *rm);

/* scheduler_port.c and client_port.c */
struct outcome scheduler_port_serve(const struct call *call);
struct outcome client_port_serve(const struct call *call);

#endif
