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
    int64_t version; /* rises with every change of `queues` or `tiers` */
    json_t *queues;  /* {QUEUE: {"policy", "weights", ...}} */
    json_t *tiers;   /* [{"name", "hosts", ...}], or NULL */
    json_t *drains;  /* as in proxy/config/policy/drains.h, expired ones too */
    struct queues *
        *compiled;    /* those two, if the store has read them already; the owner may take them */
    bool has_members; /* if not, the settings list them */
    const struct store_member *members;
    size_t member_count;
};

enum store_status {
    STORE_OK,
    STORE_INVALID,   /* the request itself is wrong */
    STORE_NOT_FOUND, /* no such sub-cluster, version or application */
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

    /* Of `history`: [{"version", "time", "source", "comment", "queues", perhaps "tiers"}], newest
     * first. */
    json_t *history;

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
};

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
    const char *kind; /* "file" or "zookeeper" */

    /* While held, a store follows every change by itself. It starts out not held. */
    void (*hold)(struct store *store, bool held);

    /* Brings the snapshot up to date, held or not. */
    void (*refresh)(struct store *store, struct store_done done);

    void (*put_policies)(struct store *store, const struct store_edit *edit,
                         struct store_done done);

    /* `drain` is {"reason", "since", "until"}, or NULL to lift it. The version stays. One that
     * drains_admit refuses is a conflict. */
    void (*set_drain)(struct store *store, const char *key, json_t *drain, struct store_done done);

    void (*history)(struct store *store, struct store_done done);
    struct store_health (*health)(const struct store *store);

    /* Writes again what is missing of its files in state_dir. */
    void (*restore_files)(struct store *store);

    /* Fails what is under way. The memory is freed as the loop runs on. */
    void (*close)(struct store *store);

    /* NULL in a store that keeps nothing about applications. */
    void (*read_application)(struct store *store, struct application_id id, struct store_done done);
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
