/* The nodes and their room. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
    node->capacity = size_of_node(rm, spec);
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

/* The default calculator hands out more cores than a node has. */
static struct size room_on(const struct node *node)
{
    if (node->lost) {
        return (struct size){0};
    }
    struct size room = size_minus(node->capacity, size_plus(node->used, node->filled));
    room.of[TYPE_VCORES] = MAX(room.of[TYPE_VCORES], 0);
    return room;
}

bool nodes_have_room(const struct rm *rm, const struct node *node, struct size size)
{
    return size_fits_in(rm, size, room_on(node));
}

bool rm_has_room(const struct rm *rm, const struct resource *size)
{
    const struct node *node = rm->nodes;
    while (node != NULL && !nodes_have_room(rm, node, size_normalised(rm, size))) {
        node = node->hh.next;
    }
    return node != NULL;
}

struct size nodes_available(const struct rm *rm)
{
    struct size sum = {0};
    for (const struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        sum = size_plus(sum, room_on(node));
    }
    return sum;
}

struct node_report nodes_report(const struct rm *rm, const struct node *node, struct arena *arena)
{
    bool is_filled = !size_fits_in(rm, node->filled, (struct size){0});
    struct node_report report = {
        .host = node->host,
        .port = NODE_PORT,
        .rack = node->rack,
        .used = size_resource(rm, size_plus(node->used, node->filled), arena),
        .capability = size_resource(rm, node->capacity, arena),
        .containers = node->containers + is_filled,
        .state = node->lost ? NODE_LOST : NODE_RUNNING,
    };
    if (*node->label != '\0') {
        *ARRAY_PUSH(arena, report.labels) = node->label;
    }
    return report;
}

bool rm_fill(struct rm *rm, const char *host, const char *resource, int64_t leave)
{
    int type = size_type(rm, resource);
    if (type == TYPE_COUNT) {
        return false;
    }
    for (struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        if (host == NULL || strcmp(node->host, host) == 0) {
            node->filled.of[type] = 0;
            int64_t room = room_on(node).of[type];
            node->filled.of[type] = room - MIN(room, leave);
            leave -= MIN(room, leave);
        }
    }
    return host == NULL || nodes_find(rm, host) != NULL;
}

bool rm_unfill(struct rm *rm, const char *host)
{
    for (struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        if (host == NULL || strcmp(node->host, host) == 0) {
            node->filled = (struct size){0};
        }
    }
    return host == NULL || nodes_find(rm, host) != NULL;
}
