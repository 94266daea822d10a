#include "proxy/sim/server/cluster_spec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/config/json_loops.h"

enum { NODE_VCORES = 32, EPOCH_SPACING = 1000, EPOCH_LIMIT = 1 << 23, AM_EXIT_DELAY_MS = 10000 };

static struct subcluster_spec *add_subcluster(struct cluster_spec *spec, struct arena *arena)
{
    struct subcluster_spec *subcluster = ARRAY_PUSH(arena, spec->subclusters);
    subcluster->addresses[PORT_SCHEDULER] = (struct address){.host = "127.0.0.1"};
    subcluster->addresses[PORT_CLIENT] = subcluster->addresses[PORT_SCHEDULER];

    struct rm_config *config = &subcluster->config;
    *config = rm_default_config();
    config->epoch = EPOCH_SPACING * (int32_t)spec->subclusters.count;
    config->am_exit_delay = AM_EXIT_DELAY_MS;
    config->launch_on_delivery = true;
    /* A relaxed ask leaves its rack only after every node has had its turn. */
    config->rack_delay = config->locality_delay;
    config->locality_delay = 0;
    return subcluster;
}

struct cluster_spec cluster_spec_uniform(struct arena *arena, int subclusters, int nodes,
                                         int64_t node_mb)
{
    struct cluster_spec spec = {0};
    for (int i = 0; i < subclusters; i++) {
        struct subcluster_spec *subcluster = add_subcluster(&spec, arena);
        subcluster->id = arena_format(arena, "sc%d", i);
        for (int node = 1; node <= nodes; node++) {
            *ARRAY_PUSH(arena, subcluster->nodes) = (struct rm_node_spec){
                .host = arena_format(arena, "sc%d-node%d", i, node),
                .rack = arena_format(arena, "/sc%d-rack%d", i, node),
                .memory_mb = node_mb,
                .vcores = NODE_VCORES,
            };
        }
    }
    return spec;
}

/* Unpacking does not check that a number fits an int, and none in this file is negative. */
static bool check_numbers(json_t *object, struct error *error)
{
    FOR_EACH_MEMBER (key, value, object) {
        if (json_integer_value(value) < 0 || json_integer_value(value) > INT32_MAX) {
            return error_set(error, "%s must be from 0 to %d", key, INT32_MAX);
        }
    }
    return true;
}

/* `json` may be NULL. */
static bool read_customs(struct rm_customs *customs, struct arena *arena, json_t *json,
                         struct error *error)
{
    if (json != NULL && (!json_is_object(json) || json_object_size(json) > RM_MAX_CUSTOM)) {
        return error_set(error, "custom resources must be an object of at most %d", RM_MAX_CUSTOM);
    }
    struct rm_custom *custom = customs->items;
    FOR_EACH_MEMBER (name, amount, json) {
        if (!json_is_integer(amount) || strcmp(name, RM_MEMORY) == 0 ||
            strcmp(name, RM_VCORES) == 0) {
            return error_set(error, "%s must be a custom resource with a whole number", name);
        }
        *custom++ =
            (struct rm_custom){arena_string(arena, name), (int32_t)json_integer_value(amount)};
    }
    return check_numbers(json, error);
}

/* A real RM, too, refuses to start with custom resources and the default calculator. */
static bool read_calculator(struct rm_config *config, const char *name, struct error *error)
{
    config->dominant = strcmp(name, "dominant") == 0;
    if (!config->dominant && strcmp(name, "default") != 0) {
        return error_set(error, "calculator must be default or dominant");
    }
    return config->dominant || config->maximum_customs.items[0].name == NULL ||
           error_set(error, "maximum_resources needs the dominant calculator");
}

static bool read_node(struct rm_node_spec *node, struct arena *arena, json_t *json,
                      struct error *error)
{
    const char *host, *rack = "/default-rack", *label = "";
    int memory_mb = CLUSTER_SPEC_NODE_MB, vcores = NODE_VCORES;
    json_t *customs = NULL;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, JSON_STRICT, "{s:s s?s s?s s?i s?i s?o}", "host", &host,
                       "rack", &rack, "label", &label, "memory_mb", &memory_mb, "vcores", &vcores,
                       "resources", &customs) != 0) {
        return error_set(error, "%s", fault.text);
    }
    *node =
        (struct rm_node_spec){arena_string(arena, host), arena_string(arena, rack),
                              arena_string(arena, label), .memory_mb = memory_mb, .vcores = vcores};
    return check_numbers(json, error) && read_customs(&node->customs, arena, customs, error);
}

static bool read_nodes(struct subcluster_spec *subcluster, struct arena *arena, json_t *nodes,
                       struct error *error)
{
    FOR_EACH_ITEM (i, node, nodes) {
        if (!read_node(ARRAY_PUSH(arena, subcluster->nodes), arena, node, error)) {
            return error_prefix(error, "nodes[%zu]", i);
        }
    }
    return json_is_array(nodes) || error_set(error, "nodes must be an array");
}

static bool read_subcluster(struct subcluster_spec *subcluster, struct arena *arena, json_t *json,
                            struct error *error)
{
    struct rm_config *config = &subcluster->config;
    const char *id, *calculator = "default", *addresses[PORT_COUNT] = {0};
    json_t *nodes, *customs = NULL;
    int maximum_mb = (int)config->maximum_mb, am_expiry = (int)config->am_expiry, seed = 0;
    json_error_t fault;
    if (json_unpack_ex(
            json, &fault, JSON_STRICT, "{s:s s:o s?s s?s s?i s?i s?i s?i s?i s?i s?i s?s s?o}",
            "id", &id, "nodes", &nodes, "scheduler_address", &addresses[PORT_SCHEDULER],
            "client_address", &addresses[PORT_CLIENT], "epoch", &config->epoch, "seed", &seed,
            "maximum_mb", &maximum_mb, "maximum_vcores", &config->maximum_vcores, "locality_delay",
            &config->locality_delay, "off_switch_limit", &config->off_switch_limit, "am_expiry_ms",
            &am_expiry, "calculator", &calculator, "maximum_resources", &customs) != 0) {
        return error_set(error, "%s", fault.text);
    }
    subcluster->id = arena_string(arena, id);
    config->maximum_mb = maximum_mb;
    config->am_expiry = am_expiry;
    config->secret = (uint64_t)seed;
    if (config->epoch >= EPOCH_LIMIT) {
        return error_set(error, "epoch must be below %d", EPOCH_LIMIT);
    }
    for (enum port port = 0; port < PORT_COUNT; port++) {
        if (addresses[port] != NULL &&
            !address_parse(&subcluster->addresses[port], addresses[port], error)) {
            return false;
        }
    }
    return check_numbers(json, error) &&
           read_customs(&config->maximum_customs, arena, customs, error) &&
           read_calculator(config, calculator, error) &&
           read_nodes(subcluster, arena, nodes, error);
}

static bool read_root(struct cluster_spec *spec, struct arena *arena, json_t *root,
                      struct error *error)
{
    json_t *subclusters;
    json_error_t fault;
    if (json_unpack_ex(root, &fault, JSON_STRICT, "{s:o}", "subclusters", &subclusters) != 0) {
        return error_set(error, "%s", fault.text);
    }
    FOR_EACH_ITEM (i, json, subclusters) {
        struct subcluster_spec *subcluster = add_subcluster(spec, arena);
        if (!read_subcluster(subcluster, arena, json, error)) {
            return error_prefix(error, "subclusters[%zu]", i);
        }
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(spec->subclusters.items[earlier].id, subcluster->id) == 0) {
                return error_set(error, "two sub-clusters have the id %s", subcluster->id);
            }
        }
    }
    return spec->subclusters.count > 0 || error_set(error, "subclusters must list at least one");
}

bool cluster_spec_read(struct cluster_spec *spec, struct arena *arena, const char *path,
                       struct error *error)
{
    json_error_t fault;
    json_t *root = json_load_file(path, JSON_REJECT_DUPLICATES, &fault);
    if (root == NULL) {
        return fault.line > 0 ? error_set(error, "%s:%d: %s", path, fault.line, fault.text)
                              : error_set(error, "%s", fault.text);
    }
    *spec = (struct cluster_spec){0};
    bool ok = read_root(spec, arena, root, error) || error_prefix(error, "%s", path);
    json_decref(root);
    return ok;
}

struct bytes cluster_spec_machine_list(const struct cluster_spec *spec, struct arena *arena)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; i < spec->subclusters.count; i++) {
        const struct subcluster_spec *subcluster = &spec->subclusters.items[i];
        for (size_t n = 0; n < subcluster->nodes.count; n++) {
            const struct rm_node_spec *node = &subcluster->nodes.items[n];
            fprintf(stream, "%s, %s, %s\n", node->host, subcluster->id, node->rack);
        }
    }
    fclose(stream);
    struct bytes list = arena_bytes(arena, bytes_of_string(text));
    free(text);
    return list;
}
