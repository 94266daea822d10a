/* The records of a federation store, Hadoop's and ours, as they were read at one moment. */
#ifndef PROXY_STORE_COMMON_RECORDS_H
#define PROXY_STORE_COMMON_RECORDS_H

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/hash.h"
#include "proxy/config/hadoop/hadoop_weights.h"

/* Our own records. Each holds an object under its own name. The tiers stand beside it in
 * the record of the queues, which name them, so that both change at once. */
#define OWN_QUEUES "queues" /* {QUEUE: {"policy": whole, "record": fingerprint of Hadoop's}} */
#define OWN_DRAINS "drains"

/* A copy of one record, in a table of them by name. */
struct store_record {
    char *path;        /* for messages */
    const char *name;  /* the end of `path` */
    const char *fault; /* why it could not be read, as a constant; or NULL */
    struct bytes data;
    UT_hash_handle hh;

    /* For the store's own use. */
    bool fresh;
    bool deleted;
    int32_t revision;   /* which a write names, so that it overwrites no other */
    int64_t change;     /* the number of the transaction that wrote it */
    int64_t changed_at; /* in seconds since 1970 */
};

struct store_records {
    struct store_record *members;
    struct store_record *policies;
    struct store_record *own;
    int64_t version;                 /* of the policies */
    struct hadoop_record configured; /* in yarn-site.xml; its manager is NULL if none is */
};

/* NULL if there is none. */
struct store_record *records_find(struct store_record *table, const char *name);

/* Fails if the store could not read it. */
bool records_readable(const struct store_record *stored, struct error *error);

/* All of one of our records, for json_decref. Fails with NULL. */
json_t *records_own_whole(struct store_records records, const char *name, struct error *error);

/* The object in one of our records, for json_decref; empty if there is no record. Fails with NULL.
 */
json_t *records_own(struct store_records records, const char *name, struct error *error);

/* True if the record still has the fingerprint in an entry of ours. */
bool records_is_as_we_left_it(struct arena *arena, const struct store_record *stored,
                              json_t *entry);

/* True if an edit has removed the queue, and left its record for the Router alone. `own` is the
 * object of OWN_QUEUES. */
bool records_is_removed(struct arena *arena, struct store_records records, json_t *own,
                        const char *queue);

#endif
