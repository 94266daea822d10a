/* uthash tables whose keys a client chooses. The hash is SipHash under a secret key, so that nobody
 * can pick keys that collide. */
#ifndef COMMON_BASE_HASH_H
#define COMMON_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <uthash.h>

/* Many tables, such as a key's hosts, hold only a few items. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 4U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 2U

/* The analyzer cannot follow uthash's invariants, and reports faults on paths that cannot be taken.
 * It is shown these two as calls that it knows nothing about. */
#ifdef __clang_analyzer__
unsigned hash_opaque(const void *data, ...);
#undef HASH_DELETE
#undef HASH_VALUE
#define HASH_DELETE(hh, head, item) ((head) = (void *)(uintptr_t)hash_opaque(&(item)->hh))
#define HASH_VALUE(data, size, hash) ((hash) = hash_opaque(data, size))
#endif

/* Random in a daemon; any fixed value where results must repeat. */
struct hash_key {
    uint8_t bytes[16];
};

uint64_t hash_of(const struct hash_key *key, const void *data, size_t size);

/* The same for a name of any length, in any letter case. */
uint64_t hash_of_name(const struct hash_key *key, const char *name);

/* uthash moves every item when it doubles, which in the largest tables would stall the loop. Called
 * with each added item, this gives a large table the buckets for half a million items while it has
 * few to move, and then ends its growth. */
void hash_grow_early(UT_hash_handle *added);

/* HASH_FIND and HASH_ADD_KEYPTR on the handle `hh`, under `key`. */
#define KEYED_FIND(key, table, data, size, found)                                                  \
    do {                                                                                           \
        unsigned keyed_hash = (unsigned)hash_of((key), (data), (size));                            \
        HASH_FIND_BYHASHVALUE(hh, table, (data), (size), keyed_hash, found);                       \
    } while (0)

#define KEYED_ADD(key, table, data, size, item)                                                    \
    do {                                                                                           \
        unsigned keyed_hash = (unsigned)hash_of((key), (data), (size));                            \
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, table, (data), (size), keyed_hash, item);                  \
    } while (0)

#endif
