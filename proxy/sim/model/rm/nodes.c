/* The nodes and their room. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

struct node *nodes_find(const struct rm *rm, const char *host)
{
    struct node *node = NULL;
    HASH_FIND_STR(rm->nodes, host, node);
    return node;
}

bool rm_add_node(struct rm *rm, const struct rm_node_spec *spec)
{
    if (nodes_find(rm, spec->host) != NULL) {
        return false;
    }
    struct node *node = alloc_zeroed(1, sizeof(*node));
    node->host = alloc_string(spec->host);
    node->rack = alloc_string(spec->rack);
    node->label = alloc_string(spec->label ? spec->label : "");
    node->capacity = (struct size){spec->memory_mb, spec->vcores};
    HASH_ADD_KEYPTR(hh, rm->nodes, node->host, strlen(node->host), node);
    rm->running_nodes++;
    rm->has_labels |= *node->label != '\0';
    return true;
}

void nodes_destroy(struct rm *rm)
{
    struct node *node = rm->nodes;
    HASH_CLEAR(hh, rm->nodes);
    for (struct node *next; node != NULL; node = next) {
        next = node->hh.next;
        free(node->host);
        free(node->rack);
        free(node->label);
        free(node);
    }
}

bool nodes_have_label(const struct rm *rm, const char *label)
{
    for (const struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        if (strcmp(node->label, label) == 0) {
            return true;
        }
    }
    return false;
}

static struct size room_on(const struct node *node)
{
    if (node->lost) {
        return (struct size){0};
    }
    int32_t vcores = node->capacity.vcores - node->used.vcores;
    return (struct size){node->capacity.memory_mb - node->used.memory_mb - node->filled_mb,
                         vcores > 0 ? vcores : 0};
}

bool nodes_have_room(const struct rm *rm, const struct node *node, struct size size)
{
    struct size room = room_on(node);
    return size.memory_mb <= room.memory_mb &&
           (!rm->config.count_vcores || size.vcores <= room.vcores);
}

struct size nodes_available(const struct rm *rm)
{
    struct size sum = {0};
    for (const struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        struct size room = room_on(node);
        sum.memory_mb += room.memory_mb;
        sum.vcores += room.memory_mb > 0 ? room.vcores : 0;
    }
    return sum;
}

struct node_report nodes_report(const struct node *node, struct arena *arena)
{
    struct node_report report = {
        .host = node->host,
        .port = NODE_PORT,
        .rack = node->rack,
        .used = {.memory_mb = node->used.memory_mb + node->filled_mb, .vcores = node->used.vcores},
        .capability = size_resource(node->capacity),
        .containers = node->containers + (node->filled_mb > 0),
        .state = node->lost ? NODE_LOST : NODE_RUNNING,
    };
    if (*node->label != '\0') {
        *ARRAY_PUSH(arena, report.labels) = node->label;
    }
    return report;
}

bool rm_fill(struct rm *rm, const char *host, int64_t leave_mb)
{
    if (!rm_unfill(rm, host)) {
        return false;
    }
    for (struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        if (host == NULL || strcmp(node->host, host) == 0) {
            int64_t room = room_on(node).memory_mb;
            int64_t left = room < leave_mb ? room : leave_mb;
            node->filled_mb = room - left;
            leave_mb -= left;
        }
    }
    return true;
}

bool rm_unfill(struct rm *rm, const char *host)
{
    for (struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        if (host == NULL || strcmp(node->host, host) == 0) {
            node->filled_mb = 0;
        }
    }
    return host == NULL || nodes_find(rm, host) != NULL;
}
