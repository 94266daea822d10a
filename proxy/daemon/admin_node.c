#include "proxy/daemon/admin_node.h"

static struct node_facts facts(void *context)
{
    const struct admin_node *parts = context;
    const struct federation *federation = parts->federation;
    struct sealing_key_status sealing = sealing_key_status(federation->sealing);
    return (struct node_facts){
        .policy_version = federation->version,
        .queues = federation->queues_json,
        .tiers = federation->tiers_json,
        .scope = federation->scope,
        .default_policy = federation->settings->default_policy,
        .machine_list_fault = federation->machine_list_fault.message,
        .drains = federation->drains,
        .host_drains = federation->host_drains,
        .states = federation->states,
        .store = federation->store,
        .secret_source = sealing.source,
        .secret_message = sealing.message,
        .journal_healthy = table_journal_is_healthy(parts->table),
        .application_count = table_count(parts->table),
    };
}

static application_array applications(void *context, struct arena *arena)
{
    const struct admin_node *parts = context;
    return table_applications(parts->table, arena);
}

static const struct application *find_application(void *context, struct application_id id)
{
    const struct admin_node *parts = context;
    return table_find(parts->table, id);
}

static void put_policies(void *context, const struct store_edit *edit, struct store_done done)
{
    const struct admin_node *parts = context;
    federation_put_policies(parts->federation, edit, done);
}

static void drain(void *context, struct drain_target target, const char *reason,
                  int64_t duration_seconds, struct store_done done)
{
    const struct admin_node *parts = context;
    federation_drain(parts->federation, target, reason, duration_seconds, done);
}

static void undrain(void *context, struct drain_target target, struct store_done done)
{
    const struct admin_node *parts = context;
    federation_undrain(parts->federation, target, done);
}

static void list_hosts(void *context, bool paced, struct store_done done)
{
    const struct admin_node *parts = context;
    topology_discovery_refresh(parts->discovery, paced, done);
}

struct node admin_node_of(struct admin_node *parts, const struct transport *transport)
{
    static const struct node_operations operations = {
        .facts = facts,
        .applications = applications,
        .find_application = find_application,
        .put_policies = put_policies,
        .drain = drain,
        .undrain = undrain,
        .list_hosts = list_hosts,
    };
    return (struct node){transport, table_counters(parts->table), &operations, parts};
}
