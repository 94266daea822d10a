#include "proxy/sim/server/describe.h"

#include "proxy/http/json_text.h"

json_t *describe_layout(const struct cluster *cluster)
{
    json_t *subclusters = json_array();
    for (size_t i = 0; i < cluster->count; i++) {
        const struct rm_server *rm_server = &cluster->rm_servers[i];
        json_array_append_new(subclusters,
                              json_pack("{s:s s:s s:s}", "id", rm_server->id, "scheduler_address",
                                        address_format(&rm_server->addresses[PORT_SCHEDULER]).text,
                                        "client_address",
                                        address_format(&rm_server->addresses[PORT_CLIENT]).text));
    }
    return json_pack("{s:o s:s s:s}", "subclusters", subclusters, "local_dir", cluster->local_dir,
                     "machine_list", cluster->machine_list);
}

static void set_number(json_t *object, const char *name, int64_t number)
{
    json_object_set_new(object, name, json_integer(number));
}

static void set_calls(json_t *object, const uint64_t calls[METHOD_COUNT])
{
    json_t *counts = json_object();
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        set_number(counts, method_name(method), (int64_t)calls[method]);
    }
    json_object_set_new(object, "calls", counts);
}

json_t *describe_totals(const struct cluster *cluster)
{
    json_t *all = json_object();
    for (size_t i = 0; i < cluster->count; i++) {
        const struct rm_server *rm_server = &cluster->rm_servers[i];
        struct rm_totals totals = rm_totals(rm_server->rm);
        json_t *json = json_pack("{s:b}", "up", rm_server_is_up(rm_server));
        set_number(json, "epoch", totals.epoch);
        set_number(json, "nodes", totals.nodes);
        set_number(json, "available_mb", totals.available_mb);
        set_number(json, "applications", totals.applications);
        set_number(json, "unmanaged", totals.unmanaged);
        set_number(json, "pending", totals.pending);
        set_number(json, "containers", totals.containers);
        set_calls(json, totals.calls);
        json_object_set_new(all, rm_server->id, json);
    }
    return all;
}

static json_t *describe_row(const struct ask *row)
{
    return json_pack("{s:i s:I s:s s:i s:I s:b}", "priority", row->priority,
                     "allocation_request_id", (json_int_t)row->allocation_request_id, "name",
                     row->resource_name, "count", row->containers, "memory_mb",
                     (json_int_t)row->capability->memory_mb, "relax_locality", row->relax_locality);
}

static json_t *describe_container(const struct rm_container *container)
{
    return json_pack("{s:s s:s s:i s:I s:I s:b}", "id", container_id_text(container->id).text,
                     "host", container->host, "priority", container->priority,
                     "allocation_request_id", (json_int_t)container->allocation_request_id,
                     "memory_mb", (json_int_t)container->memory_mb, "delivered",
                     container->delivered);
}

json_t *describe_tokens(const struct cluster *cluster, const struct rm_status *status,
                        struct arena *arena)
{
    if (status->unmanaged || !status->launched) {
        return json_null();
    }
    return json_string(cluster_tokens_path(cluster, status->am_container, arena));
}

json_t *describe_application(const struct cluster *cluster, struct application_id id,
                             struct arena *arena)
{
    json_t *all = json_object();
    for (size_t i = 0; i < cluster->count; i++) {
        const struct rm *rm = cluster->rm_servers[i].rm;
        struct rm_status status = rm_status(rm, id);
        if (!status.known) {
            continue;
        }
        json_t *json =
            json_pack("{s:s s:s s:s s:s s:b s:b}", "state", yarn_state_name(status.state), "name",
                      status.name, "user", status.user, "queue", status.queue, "unmanaged",
                      status.unmanaged, "registered", status.registered);
        set_number(json, "attempt", status.attempt.number);
        set_number(json, "pending", status.pending);
        set_number(json, "granted", status.granted);
        set_number(json, "released", status.released);
        set_calls(json, status.calls);
        json_object_set_new(json, "tokens", describe_tokens(cluster, &status, arena));
        rm_row_array rows = rm_rows(rm, id, arena);
        rm_container_array held = rm_containers(rm, id, arena);
        string_array blacklist = rm_blacklist(rm, id, arena);
        json_object_set_new(json, "rows", JSON_ARRAY_OF(row, rows, describe_row(row)));
        json_object_set_new(json, "containers", JSON_ARRAY_OF(one, held, describe_container(one)));
        json_object_set_new(json, "blacklist", JSON_ARRAY_OF(name, blacklist, json_string(*name)));
        json_object_set_new(all, cluster->rm_servers[i].id, json);
    }
    return all;
}
