/* Where the federation's policies, drains and, for some stores, members live. Each store fills in
 * one table of operations. All run on the loop. An operation copies what it keeps, and calls its
 * `done` exactly once, perhaps before it returns. */
#ifndef PROXY_STORE_STORE_H
#define PROXY_STORE_STORE_H

#include <jansson.h>
#include <uv.h>

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/yarn/ids.h"
#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/settings/settings.h"
#include "proxy/rm/directory.h"

enum { STORE_HISTORY_LIMIT = 50 }; /* versions */

struct queues;

struct store_member {
    const char *id;
    const char *state; /* Hadoop's name for it, such as "SC_RUNNING" */
    bool active;       /* it takes new asks */
    struct rm_address address;
};

/* All that a store holds at one moment. It is borrowed, but its JSON never changes afterwards, so a
 * reference to that may be kept. docs/policies.md has the forms. */
struct store_snapshot {
    int64_t version; /* rises with every change of `queues`, `tiers` or `router` */
    json_t *queues;  /* {QUEUE: {"policy", "weights", ...}} */
    json_t *tiers;   /* [{"name", "hosts", ...}], or NULL */
    json_t *drains;  /* as in proxy/config/policy/drains.h, expired ones too */

    /* {QUEUE: {"policy", "weights"}} as from hadoop_weights_routing, without the effect of drains,
     * for "*" and each queue that has a record. NULL in a store that the Router does not read. */
    json_t *router;

    /* The queues and tiers, if the store has read them already. The owner may take them. */
    struct queues **compiled;

    bool has_members; /* if not, the settings list them */
    const struct store_member *members;
    size_t member_count;
};

enum store_status {
    STORE_OK,
    STORE_INVALID,   /* the request itself is wrong */
    STORE_NOT_FOUND, /* no such sub-cluster, version, application or operator */
    STORE_CONFLICT,  /* the version is not the present one, or another drain is in force */
    STORE_FAILED,    /* the store cannot be reached, read or written */
};

/* What an operator drains: a sub-cluster by its id, or hosts by a name or a pattern. */
struct drain_target {
    enum drain_kind { DRAIN_SUBCLUSTER, DRAIN_HOSTS } kind;
    const char *name;
};

/* The token of an unmanaged AM, as earlier releases kept it in the store. */
struct store_token {
    const char *subcluster;
    struct bytes value;
};

/* Borrowed for the time of the callback. */
struct store_result {
    enum store_status status;
    const char *message; /* why, unless STORE_OK */

    /* Of `history`: [{"version", "time", "source", "comment", "queues", perhaps "author", "tiers"
     * and "router"}], newest first. */
    json_t *history;

    /* Of `operators`, as in common/operators.h. It never changes afterwards. `secret` is the key of
     * their digests. */
    json_t *operators;

    /* Of `read_application`. */
    struct bytes submission; /* an ApplicationSubmissionContextProto, or empty */
    const struct store_token *tokens;
    size_t token_count;

    /* Of `take_secret`. Beside a secret, `message` says where it is kept. */
    const char *secret;
};

struct store_done {
    void (*call)(void *context, const struct store_result *result); /* or NULL */
    void *context;
};

/* New policies, which the owner has checked. Their JSON never changes afterwards. */
struct store_edit {
    int64_t version; /* the one that they replace */
    json_t *queues;
    json_t *tiers;       /* NULL keeps those of that version */
    const char *comment; /* or NULL */
    const char *author;  /* or NULL */

    /* {QUEUE: {perhaps "policy", "weights"}}, or null for a queue that is to go by "*". The queues
     * that it leaves out keep their routing. It may be NULL. */
    json_t *router;
    enum hadoop_form router_form; /* that the Router reads, if the operator has said so */
};

struct store_drain {
    const char *key;
    json_t *drain; /* as in proxy/config/policy/drains.h, or NULL to lift it; it never changes */
    const char *author;
    enum hadoop_form router_form;
};

struct store_operator {
    const char *name;
    const char *token; /* NULL to revoke it */
    const char *author;
};

/* Copies for an operation that goes on later. Their text is in the arena. */
struct store_edit store_edit_copy(struct arena *arena, const struct store_edit *edit);
struct store_drain store_drain_copy(struct arena *arena, const struct store_drain *change);
struct store_operator store_operator_copy(struct arena *arena, const struct store_operator *change);

/* Each releases the JSON of such a copy, or of a zeroed one. */
void store_edit_release(struct store_edit *edit);
void store_drain_release(struct store_drain *change);

/* The policy in yarn-site.xml, copied. Its manager is NULL if there is none. */
struct hadoop_record store_configured_record(struct arena *arena, const struct settings *settings);

/* Logs it if every user may read a file that holds a secret. `path` may be NULL. */
void store_warn_if_exposed(const struct log *log, const char *path);

struct store_health {
    bool healthy;
    const char *message; /* never NULL; holds until the loop runs on */
    bool unreachable;    /* in an outage, as far as it knows, so nobody should wait for it */
};

/* The first member of each store's own struct. */
struct store {
    const struct store_operations *operations;
};

/* After a write or a refresh, the owner gets the new snapshot before `done` is called. */
struct store_operations {
    const char *kind; /* "file", "sql" or "zookeeper" */
    bool polls; /* so that even while it is held, it learns of a change only after some seconds */

    /* While held, a store follows every change by itself. It starts out not held. */
    void (*hold)(struct store *store, bool held);

    /* Brings the snapshot up to date, held or not. */
    void (*refresh)(struct store *store, struct store_done done);

    void (*put_policies)(struct store *store, const struct store_edit *edit,
                         struct store_done done);

    /* One that drains_admit refuses is a conflict. The version stays, unless the drain covers the
     * Router. */
    void (*set_drain)(struct store *store, const struct store_drain *change,
                      struct store_done done);

    /* Reads the operators afresh, and saves `change` unless that is NULL. STORE_INVALID for a mere
     * reading says that the store cannot keep them from tenants. */
    void (*operators)(struct store *store, const struct store_operator *change,
                      struct store_done done);

    void (*history)(struct store *store, struct store_done done);
    struct store_health (*health)(const struct store *store);

    /* Writes again what is missing of its files in state_dir. */
    void (*restore_files)(struct store *store);

    /* Fails what is under way. The memory is freed as the loop runs on. */
    void (*close)(struct store *store);

    /* NULL in a store that keeps nothing about applications. */
    void (*read_application)(struct store *store, struct application_id id, struct store_done done);
    /* NULL in one that has nothing of ours to delete. */
    void (*forget_application)(struct store *store, struct application_id id);
};

/* What every store is opened with. */
struct store_options {
    uv_loop_t *loop;
    const struct log *log;
    const struct settings *settings; /* borrowed for the opening only */

    /* Takes each new snapshot, the first perhaps during the opening. If it refuses one, nothing has
     * changed: the store logs the message, and shows it in its health. */
    bool (*apply)(void *context, const struct store_snapshot *snapshot, struct error *error);
    void *context;

    /* If it has a `call`, the store agrees on a secret with the other daemons, and gives it here
     * whenever it may have changed. STORE_INVALID says that the store cannot keep one from tenants,
     * and STORE_FAILED that the place of the secret is missing for now. While the store is
     * unreachable, nothing comes. */
    struct store_done take_secret;
};

static inline void store_finish(struct store_done done, const struct store_result *result)
{
    if (done.call != NULL) {
        done.call(done.context, result);
    }
}

static inline void store_fail(struct store_done done, enum store_status status, const char *why)
{
    store_finish(done, &(struct store_result){.status = status, .message = why});
}

#endif
