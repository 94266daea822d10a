#include "policies/topology.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"

enum { FIRST_CAPACITY = 64, HASHED_WORDS = 32 };

/* How many hosts one sub-cluster has in a rack. */
struct rack_owner {
    struct rack_owner *next;
    int subcluster;
    uint32_t hosts;
};

/* A name, of a host or a rack. One that is used for both stands for the host. */
struct place {
    struct place *rack;                /* of a host, or NULL */
    struct rack_owner *owners_of_rack; /* of a rack */
    uint32_t hash;
    int16_t owner; /* of a host, or else NO_SUBCLUSTER */
    bool listed;   /* the machine list has it */
    char name[];
};

/* Places are never removed, so a plain array with linear probing serves. A uthash handle alone
 * would be larger than most places, and every node holds every host of the federation. */
struct topology {
    struct arena arena;
    struct hash_key key;
    struct place **slots;
    size_t capacity; /* a power of 2, at least twice `count` */
    size_t count;
    size_t hosts;
};

struct topology *topology_create(const struct hash_key *key)
{
    struct topology *topology = alloc_zeroed(1, sizeof(*topology));
    topology->key = *key;
    topology->capacity = FIRST_CAPACITY;
    topology->slots = alloc_zeroed(FIRST_CAPACITY, sizeof(struct place *));
    return topology;
}

void topology_destroy(struct topology *topology)
{
    if (topology != NULL) {
        arena_free(&topology->arena);
        free(topology->slots);
        free(topology);
    }
}

/* Sets the bit that tells the letter cases apart, so that every spelling has the same hash. */
static uint32_t hash_name(const struct topology *topology, const char *name)
{
    uint64_t words[HASHED_WORDS];
    size_t size = strnlen(name, sizeof(words));
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, name + at, sizeof(word));
        words[at / sizeof(word)] = word | 0x2020202020202020U;
    }
    for (; at < size; at++) {
        ((unsigned char *)words)[at] = (unsigned char)name[at] | 0x20U;
    }
    return (uint32_t)hash_of(&topology->key, words, size);
}

/* The slot that holds the name, or else the empty one where it belongs. */
static struct place **find_slot(const struct topology *topology, const char *name, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct place **slot = &topology->slots[at & (topology->capacity - 1)];
        if (*slot == NULL || ((*slot)->hash == hash && strcasecmp((*slot)->name, name) == 0)) {
            return slot;
        }
    }
}

static const struct place *find_place(const struct topology *topology, const char *name)
{
    return *find_slot(topology, name, hash_name(topology, name));
}

static void grow(struct topology *topology)
{
    struct place **old = topology->slots;
    size_t old_capacity = topology->capacity;
    topology->capacity *= 2;
    topology->slots = alloc_zeroed(topology->capacity, sizeof(struct place *));
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i] != NULL) {
            *find_slot(topology, old[i]->name, old[i]->hash) = old[i];
        }
    }
    free(old);
}

static struct place *find_or_add_place(struct topology *topology, const char *name)
{
    if (topology->count >= topology->capacity / 2) {
        grow(topology);
    }
    uint32_t hash = hash_name(topology, name);
    struct place **slot = find_slot(topology, name, hash);
    if (*slot == NULL) {
        size_t size = strlen(name) + 1;
        struct place *place = arena_alloc(&topology->arena, 1, sizeof(*place) + size);
        place->hash = hash;
        place->owner = NO_SUBCLUSTER;
        memcpy(place->name, name, size);
        *slot = place;
        topology->count++;
    }
    return *slot;
}

static struct rack_owner *find_or_add_owner(struct topology *topology, struct place *rack,
                                            int subcluster)
{
    struct rack_owner *owner = rack->owners_of_rack;
    while (owner != NULL && owner->subcluster != subcluster) {
        owner = owner->next;
    }
    if (owner == NULL) {
        owner = arena_alloc(&topology->arena, 1, sizeof(*owner));
        *owner = (struct rack_owner){.next = rack->owners_of_rack, .subcluster = subcluster};
        rack->owners_of_rack = owner;
    }
    return owner;
}

static void move_host(struct topology *topology, struct place *place, const char *rack,
                      int subcluster)
{
    if (place->rack != NULL) {
        find_or_add_owner(topology, place->rack, place->owner)->hosts--;
    }
    topology->hosts += place->owner == NO_SUBCLUSTER;
    place->owner = (int16_t)subcluster;
    place->rack = rack ? find_or_add_place(topology, rack) : NULL;
    if (place->rack != NULL) {
        find_or_add_owner(topology, place->rack, subcluster)->hosts++;
    }
}

void topology_put_host(struct topology *topology, const char *host, const char *rack,
                       int subcluster)
{
    struct place *place = find_or_add_place(topology, host);
    place->listed = true;
    move_host(topology, place, rack, subcluster);
}

static const char *rack_of(const struct place *place)
{
    return place && place->rack ? place->rack->name : NULL;
}

static bool is_at(const struct place *place, const char *rack, int subcluster)
{
    const char *own = rack_of(place);
    return place != NULL && place->owner == subcluster &&
           (own && rack ? strcasecmp(own, rack) == 0 : own == rack);
}

bool topology_learn_host(struct topology *topology, const char *host, const char *rack,
                         int subcluster)
{
    struct place *place = find_or_add_place(topology, host);
    rack = rack && rack[0] != '\0' ? rack : rack_of(place);
    if (is_at(place, rack, subcluster)) {
        return false;
    }
    move_host(topology, place, rack, subcluster);
    return true;
}

bool topology_is_listed(const struct topology *topology, const char *host)
{
    const struct place *place = find_place(topology, host);
    return place != NULL && place->listed;
}

static bool has_hosts_of(const struct topology *topology, const struct topology *other)
{
    for (size_t i = 0; i < other->capacity; i++) {
        const struct place *place = other->slots[i];
        if (place != NULL && place->owner != NO_SUBCLUSTER &&
            !is_at(find_place(topology, place->name), rack_of(place), place->owner)) {
            return false;
        }
    }
    return true;
}

bool topology_succeed(struct topology *topology, const struct topology *old)
{
    for (size_t i = 0; i < old->capacity; i++) {
        const struct place *place = old->slots[i];
        if (place != NULL && place->owner != NO_SUBCLUSTER && !place->listed &&
            !topology_is_listed(topology, place->name)) {
            topology_learn_host(topology, place->name, rack_of(place), place->owner);
        }
    }
    return !has_hosts_of(topology, old) || !has_hosts_of(old, topology);
}

size_t topology_host_count(const struct topology *topology)
{
    return topology->hosts;
}

string_array topology_hosts(const struct topology *topology, struct arena *arena)
{
    string_array hosts = {0};
    for (size_t i = 0; i < topology->capacity; i++) {
        const struct place *place = topology->slots[i];
        if (place != NULL && place->owner != NO_SUBCLUSTER) {
            *ARRAY_PUSH(arena, hosts) = place->name;
        }
    }
    return hosts;
}

struct location topology_locate(const struct topology *topology, const char *name)
{
    const struct place *place = find_place(topology, name);
    if (place != NULL && place->owner != NO_SUBCLUSTER) {
        return (struct location){subcluster_bit(place->owner), LOCATION_HOST};
    }
    subcluster_set owners = 0;
    for (const struct rack_owner *owner = place ? place->owners_of_rack : NULL; owner;
         owner = owner->next) {
        owners |= owner->hosts > 0 ? subcluster_bit(owner->subcluster) : 0;
    }
    return (struct location){owners, owners ? LOCATION_RACK : LOCATION_UNKNOWN};
}

const char *topology_rack_of_host(const struct topology *topology, const char *host)
{
    return rack_of(find_place(topology, host));
}
