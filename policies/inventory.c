#include "policies/inventory.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"

/* Finds a machine by the hash of its name, which nobody without the key can make equal to another.
 */
struct entry {
    uint64_t id;
    UT_hash_handle hh;
    const struct machine *machine;
};

struct listing {
    struct arena arena;
    struct machine *machines;
    size_t count;
    struct entry *index;
    uint64_t edition;
};

/* The labels of a sub-cluster's nodes, each once. They outlive the listing. */
struct partitions {
    struct arena arena;
    string_array labels;
};

struct inventory {
    struct hash_key key;
    subcluster_set held;
    subcluster_set current;
    subcluster_set aged;
    subcluster_set surveyed;
    uint64_t puts;
    struct listing listings[MAX_SUBCLUSTERS];
    struct partitions partitions[MAX_SUBCLUSTERS];
};

struct inventory *inventory_create(const struct hash_key *key)
{
    struct inventory *inventory = alloc_zeroed(1, sizeof(*inventory));
    inventory->key = *key;
    return inventory;
}

void inventory_destroy(struct inventory *inventory)
{
    if (inventory == NULL) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, inventory->surveyed) {
        inventory_forget(inventory, s);
        arena_free(&inventory->partitions[s].arena);
    }
    free(inventory);
}

static int liveliness(enum node_state state)
{
    return (state == NODE_RUNNING) + node_is_present(&(struct node_report){.state = state});
}

/* Of a host's NodeManagers, the one that speaks for it comes first. */
static int compare_reports(const void *left, const void *right)
{
    const struct node_report *a = *(const struct node_report *const *)left;
    const struct node_report *b = *(const struct node_report *const *)right;
    return strcasecmp(a->host, b->host)
               ?: (liveliness(b->state) - liveliness(a->state) ?: (a > b) - (a < b));
}

static void add_resource(struct arena *arena, struct resource *sum, const struct resource *more)
{
    size_t known = sum->custom.count;
    resource_add(arena, sum, more);
    for (size_t i = known; i < sum->custom.count; i++) {
        struct custom_resource *custom = &sum->custom.items[i];
        custom->name = arena_string(arena, custom->name);
        custom->units = arena_string(arena, custom->units);
    }
}

static void add_report(struct listing *listing, int subcluster, const struct node_report *node)
{
    struct arena *arena = &listing->arena;
    if (listing->count == 0 ||
        strcasecmp(listing->machines[listing->count - 1].host, node->host) != 0) {
        listing->machines[listing->count++] = (struct machine){
            .host = arena_string(arena, node->host),
            .rack = arena_string(arena, node->rack),
            .subcluster = subcluster,
            .running = node->state == NODE_RUNNING,
            .state = node->state,
            .label = node->labels.count > 0 ? arena_string(arena, node->labels.items[0]) : "",
        };
    }
    /* A NodeManager that came back on another port is also listed as lost, on the old one. */
    struct machine *machine = &listing->machines[listing->count - 1];
    if (node->state == machine->state) {
        add_resource(arena, &machine->capability, &node->capability);
        add_resource(arena, &machine->used, &node->used);
    }
    if (node_is_present(node)) {
        machine->containers += node->containers;
    }
}

static void index_machines(const struct hash_key *key, struct listing *listing)
{
    struct entry *entries = arena_alloc(&listing->arena, listing->count, sizeof(*entries));
    for (size_t i = 0; i < listing->count; i++) {
        uint64_t id = hash_of_name(key, listing->machines[i].host);
        entries[i] = (struct entry){.id = id, .machine = &listing->machines[i]};
        HASH_ADD_BYHASHVALUE(hh, listing->index, id, sizeof(id), (unsigned)id, &entries[i]);
    }
}

static bool has_label(const struct partitions *partitions, const char *label)
{
    for (size_t i = 0; i < partitions->labels.count; i++) {
        if (strcmp(partitions->labels.items[i], label) == 0) {
            return true;
        }
    }
    return false;
}

/* Returns true if they are not the same as before. */
static bool gather_partitions(struct partitions *partitions, const struct listing *listing)
{
    struct partitions found = {0};
    bool differs = false;
    for (size_t i = 0; i < listing->count; i++) {
        const struct machine *machine = &listing->machines[i];
        if (*machine->label != '\0' && liveliness(machine->state) > 0 &&
            !has_label(&found, machine->label)) {
            const char *label = arena_string(&found.arena, machine->label);
            *ARRAY_PUSH(&found.arena, found.labels) = label;
            differs |= !has_label(partitions, label);
        }
    }
    differs |= found.labels.count != partitions->labels.count;
    arena_free(&partitions->arena);
    *partitions = found;
    return differs;
}

bool inventory_put(struct inventory *inventory, int subcluster, node_report_array nodes)
{
    const struct node_report **order = alloc_zeroed(nodes.count + 1, sizeof(void *));
    for (size_t i = 0; i < nodes.count; i++) {
        order[i] = &nodes.items[i];
    }
    qsort(order, nodes.count, sizeof(void *), compare_reports);

    inventory_forget(inventory, subcluster);
    struct listing *listing = &inventory->listings[subcluster];
    listing->machines = arena_alloc(&listing->arena, nodes.count, sizeof(struct machine));
    for (size_t i = 0; i < nodes.count; i++) {
        add_report(listing, subcluster, order[i]);
    }
    free(order);
    index_machines(&inventory->key, listing);

    inventory->puts++;
    listing->edition = inventory_edition(inventory);
    inventory->aged &= ~subcluster_bit(subcluster);
    inventory->held |= subcluster_bit(subcluster);
    inventory->current |= subcluster_bit(subcluster);
    inventory->surveyed |= subcluster_bit(subcluster);
    return gather_partitions(&inventory->partitions[subcluster], listing);
}

void inventory_age(struct inventory *inventory, int subcluster)
{
    inventory->aged |= subcluster_bit(subcluster);
}

void inventory_expire(struct inventory *inventory, int subcluster)
{
    inventory->current &= ~subcluster_bit(subcluster);
}

void inventory_forget(struct inventory *inventory, int subcluster)
{
    struct listing *listing = &inventory->listings[subcluster];
    HASH_CLEAR(hh, listing->index);
    arena_free(&listing->arena);
    *listing = (struct listing){0};
    inventory->held &= ~subcluster_bit(subcluster);
    inventory_expire(inventory, subcluster);
}

subcluster_set inventory_current(const struct inventory *inventory)
{
    return inventory ? inventory->current : 0;
}

uint64_t inventory_edition(const struct inventory *inventory)
{
    return 1 + (inventory ? inventory->puts : 0);
}

uint64_t inventory_edition_of(const struct inventory *inventory, int subcluster)
{
    return inventory->listings[subcluster].edition;
}

subcluster_set inventory_aged(const struct inventory *inventory, uint64_t edition)
{
    subcluster_set aged = 0;
    FOR_EACH_SUBCLUSTER (s, inventory ? inventory->current & inventory->aged : 0) {
        if (edition == 0 || inventory->listings[s].edition <= edition) {
            aged |= subcluster_bit(s);
        }
    }
    return aged;
}

const struct machine *inventory_machines(const struct inventory *inventory, int subcluster,
                                         size_t *count)
{
    *count = inventory ? inventory->listings[subcluster].count : 0;
    return inventory ? inventory->listings[subcluster].machines : NULL;
}

const struct machine *inventory_find(const struct inventory *inventory, const char *host)
{

    const struct machine *best = NULL;
    uint64_t id = inventory ? hash_of_name(&inventory->key, host) : 0;
    FOR_EACH_SUBCLUSTER (s, inventory ? inventory->held : 0) {
        struct entry *entry;
        HASH_FIND_BYHASHVALUE(hh, inventory->listings[s].index, &id, sizeof(id), (unsigned)id,
                              entry);
        if (entry && (!best || liveliness(entry->machine->state) > liveliness(best->state))) {
            best = entry->machine;
        }
    }
    return best;
}

subcluster_set inventory_with_label(const struct inventory *inventory, const char *label)
{
    subcluster_set found = 0;
    FOR_EACH_SUBCLUSTER (s, inventory ? inventory->surveyed : 0) {
        if (has_label(&inventory->partitions[s], label)) {
            found |= subcluster_bit(s);
        }
    }
    return found;
}

bool inventory_has_labels(const struct inventory *inventory)
{
    FOR_EACH_SUBCLUSTER (s, inventory ? inventory->surveyed : 0) {
        if (inventory->partitions[s].labels.count > 0) {
            return true;
        }
    }
    return false;
}
