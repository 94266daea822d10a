/* The routes about hosts and their capacity. Each answers from the RMs' listings. */
#include <fnmatch.h>

#include "common/yarn/client.h"
#include "proxy/admin/routes.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/http/json_text.h"

static bool matches(const char *pattern, const char *host)
{
    return fnmatch(pattern, host, FNM_CASEFOLD) == 0;
}

static json_t *drain_json(const char *pattern, json_t *drain)
{
    json_t *json = json_pack("{so}", "pattern", json_text(pattern));
    json_object_update(json, drain);
    return json;
}

/* Of the drains that cover a host, the one that ends last. */
static json_t *drain_of_host(json_t *drains, const char *host)
{
    const char *longest = NULL;
    FOR_EACH_MEMBER (pattern, drain, drains) {
        if (matches(pattern, host) &&
            (longest == NULL || drains_end(drain) > drains_end(json_object_get(drains, longest)))) {
            longest = pattern;
        }
    }
    return longest ? drain_json(longest, json_object_get(drains, longest)) : json_null();
}

/* A copy of what is shown of a host, for the worker. */
struct host {
    struct machine machine;
    const char *subcluster;
    const char *tier;
    bool elastic;
};

struct listing {
    ARRAY(struct host) hosts;
    json_t *in_force;
    json_t *unlisted;
};

static json_t *host_json(const struct host *host, json_t *drains)
{
    const struct machine *machine = &host->machine;
    return json_pack(
        "{so so so so sb ss so sI si sI si si sb so}", "host", json_text(machine->host), "rack",
        json_text(machine->rack), "subcluster", json_text(host->subcluster), "tier",
        json_text(host->tier), "elastic", host->elastic, "state",
        yarn_node_state_name(machine->state), "label", json_text(machine->label), "memory_mb",
        (json_int_t)machine->capability.memory_mb, "vcores", machine->capability.vcores,
        "used_memory_mb", (json_int_t)machine->used.memory_mb, "used_vcores", machine->used.vcores,
        "containers", machine->containers, "empty",
        machine->containers == 0 && machine->used.memory_mb == 0, "drain",
        drain_of_host(drains, machine->host));
}

static json_t *listing_json(void *context)
{
    struct listing *listing = context;
    json_t *nodes = JSON_ARRAY_OF(host, listing->hosts, host_json(host, listing->in_force));
    json_t *drains = json_array();
    FOR_EACH_MEMBER (pattern, drain, listing->in_force) {
        json_array_append_new(drains, drain_json(pattern, drain));
    }
    json_decref(listing->in_force);
    return json_pack("{so so so}", "nodes", nodes, "drains", drains, "unlisted", listing->unlisted);
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return text != NULL ? arena_string(arena, text) : NULL;
}

/* The custom resources are not copied, and not shown. */
static struct host copy_host(struct arena *arena, const struct view *view,
                             const struct machine *machine)
{
    const struct tiers *tiers = queues_tiers(view->queues);
    int tier = tiers_of_host(tiers, machine->host, machine->subcluster);
    struct host host = {
        .machine = *machine,
        .subcluster = view->subclusters->names[machine->subcluster],
        .tier = copy_text(arena, tiers_name(tiers, tier)),
        .elastic = tiers_is_elastic(tiers, tier),
    };
    host.machine.host = copy_text(arena, machine->host);
    host.machine.rack = copy_text(arena, machine->rack);
    host.machine.label = copy_text(arena, machine->label);
    return host;
}

/* A listing that is not current could call a busy host empty, so none of it is shown. */
static void show_hosts(struct http_request *request, const struct store_result *result)
{
    (void)result;
    struct arena *arena = &request->arena;
    const struct view *view = route_node(request)->transport->view;
    struct listing *listing = arena_alloc(arena, 1, sizeof(*listing));
    *listing = (struct listing){
        .in_force = json_copy(route_federation(request)->host_drains),
        .unlisted = json_array(),
    };
    subcluster_set listed = view->members & inventory_current(view->inventory);
    FOR_EACH_SUBCLUSTER (s, listed) {
        size_t count;
        const struct machine *machines = inventory_machines(view->inventory, s, &count);
        for (size_t i = 0; i < count; i++) {
            if (request->parameter == NULL || matches(request->parameter, machines[i].host)) {
                struct host host = copy_host(arena, view, &machines[i]);
                *ARRAY_PUSH(arena, listing->hosts) = host;
            }
        }
    }
    FOR_EACH_SUBCLUSTER (s, view->members & ~listed) {
        json_array_append_new(listing->unlisted, json_text(view->subclusters->names[s]));
    }
    route_reply_built(request, listing_json, listing);
}

void route_get_hosts(struct http_request *request)
{
    node_list_refresh_now(route_node(request)->node_lists, false, route_then(request, show_hosts));
}

static json_t *capacity_json(const struct inventory *inventory, int subcluster)
{
    size_t count;
    const struct machine *machines = inventory_machines(inventory, subcluster, &count);
    json_int_t hosts = 0;
    json_int_t memory_mb = 0;
    json_int_t used_mb = 0;
    json_int_t vcores = 0;
    json_int_t used_vcores = 0;
    json_int_t containers = 0;
    for (size_t i = 0; i < count; i++) {
        containers += machines[i].containers;
        if (machines[i].running) {
            hosts++;
            memory_mb += machines[i].capability.memory_mb;
            used_mb += machines[i].used.memory_mb;
            vcores += machines[i].capability.vcores;
            used_vcores += machines[i].used.vcores;
        }
    }
    return json_pack("{sI sI sI sI sI sI}", "hosts", hosts, "memory_mb", memory_mb,
                     "used_memory_mb", used_mb, "vcores", vcores, "used_vcores", used_vcores,
                     "containers", containers);
}

static void show_capacity(struct http_request *request, const struct store_result *result)
{
    (void)result;
    const struct view *view = route_node(request)->transport->view;
    json_t *subclusters = json_object();
    FOR_EACH_SUBCLUSTER (s, view->members) {
        bool listed = subcluster_in(s, inventory_current(view->inventory));
        json_text_set(subclusters, view->subclusters->names[s],
                      listed ? capacity_json(view->inventory, s) : json_null());
    }
    reply_ok(request, json_pack("{so}", "subclusters", subclusters));
}

void route_get_capacity(struct http_request *request)
{
    node_list_refresh_now(route_node(request)->node_lists, true,
                          route_then(request, show_capacity));
}
