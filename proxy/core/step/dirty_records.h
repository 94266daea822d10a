/* Which of an application's stored objects differ from their records. An object that changes many
 * times, or comes and goes, between two commits costs one write or none. */
#ifndef PROXY_CORE_STEP_DIRTY_RECORDS_H
#define PROXY_CORE_STEP_DIRTY_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These numbers are in the journal. */
enum record_kind {
    RECORD_ATTEMPT = 1,
    RECORD_REPLY = 2,
    RECORD_LINK = 3,
    RECORD_KEY = 4,
    RECORD_ROW = 5,
    RECORD_GRANT = 6,
    RECORD_ID_RANGE = 7,
    RECORD_NM_TOKEN = 8,
    RECORD_BLACKLIST = 9,
    RECORD_PASSTHROUGH = 10,
    RECORD_RESPONSE_PART = 11,
    RECORD_PLACED_KEY = 12,
    RECORD_PLACED_ROW = 13,
    RECORD_KIND_END,
};

/* The first member of every stored object. */
struct stored {
    struct stored *prev, *next; /* in `changed` */
    uint64_t serial;            /* the key of its record; older objects have lower ones */
    uint32_t bytes;             /* of memory, when it was last stored */
    enum record_kind kind : 8;
    bool written;
};

struct dirty_records {
    struct stored *changed;
    struct stored *deleted; /* heap copies of what has gone */
    uint64_t last_serial;
    uint64_t count;   /* rises with every change */
    bool must_commit; /* this step returns its records even if no call or answer leaves */
    size_t bytes;     /* of all objects, and of the specs that rows share */
};

/* Starts to store a zeroed object. */
void dirty_records_add(struct dirty_records *dirty, struct stored *object, enum record_kind kind);
void dirty_records_mark(struct dirty_records *dirty, struct stored *object);

/* Call it before the object is freed. */
void dirty_records_delete(struct dirty_records *dirty, struct stored *object);

/* The object equals its record, and takes `bytes` of memory. */
void dirty_records_mark_stored(struct dirty_records *dirty, struct stored *object, size_t bytes);

void dirty_records_require_commit(struct dirty_records *dirty);

/* Forgets the deletions. */
void dirty_records_clear_deleted(struct dirty_records *dirty);

#endif
