/* What the admin API is handed of the daemon: all that it may read and do. */
#ifndef PROXY_ADMIN_NODE_H
#define PROXY_ADMIN_NODE_H

#include "proxy/apps/table.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/core/application.h"
#include "proxy/rm/channel.h"
#include "proxy/store/store.h"

/* Borrowed until the loop runs on, or the next operation. */
struct node_facts {
    int64_t policy_version;
    json_t *queues;
    json_t *tiers; /* or NULL */
    struct policy_scope scope;
    const char *default_policy;     /* or NULL */
    const char *machine_list_fault; /* or empty */
    json_t *const *drains;          /* by sub-cluster; NULL where none is in force */
    json_t *host_drains;            /* those in force, by name or pattern */
    char *const *states;            /* of the members */
    struct store *store;
    const char *secret_source; /* of the key that seals tokens */
    const char *secret_message;
    bool journal_healthy;
    size_t application_count;
};

/* Each takes the node's context. Those with a `done` end as a store's operations do. */
struct node_operations {
    struct node_facts (*facts)(void *context);

    /* These have followed the present view, and hold until the loop runs on. */
    application_array (*applications)(void *context, struct arena *arena);
    const struct application *(*find_application)(void *context, struct application_id id);

    void (*put_policies)(void *context, const struct store_edit *edit, struct store_done done);
    void (*drain)(void *context, struct drain_target target, const char *reason,
                  int64_t duration_seconds /* 0 for no end */, struct store_done done);
    void (*undrain)(void *context, struct drain_target target, struct store_done done);

    /* Renews the view's inventory. What is not current afterwards did not come in time. If
     * `paced`, a listing will do whose RM may not be asked again yet. */
    void (*list_hosts)(void *context, bool paced, struct store_done done);
};

struct node {
    const struct transport *transport;
    const struct counters *counters;
    const struct node_operations *operations;
    void *context;
};

static inline struct node_facts node_facts(const struct node *node)
{
    return node->operations->facts(node->context);
}

#endif
