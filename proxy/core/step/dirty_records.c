#include "proxy/core/step/dirty_records.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"

static void unlist(struct dirty_records *dirty, struct stored *object)
{
    if (object->prev != NULL) {
        DL_DELETE(dirty->changed, object);
        object->prev = NULL;
    }
}

void dirty_records_add(struct dirty_records *dirty, struct stored *object, enum record_kind kind)
{
    object->kind = kind;
    object->serial = ++dirty->last_serial;
    dirty_records_mark(dirty, object);
}

void dirty_records_mark(struct dirty_records *dirty, struct stored *object)
{
    dirty->count++;
    if (object->prev == NULL) {
        DL_APPEND(dirty->changed, object);
    }
}

void dirty_records_delete(struct dirty_records *dirty, struct stored *object)
{
    dirty->count++;
    dirty->bytes -= object->bytes;
    unlist(dirty, object);
    if (object->written) {
        struct stored *tombstone = alloc_zeroed(1, sizeof(*tombstone));
        *tombstone = *object;
        LL_PREPEND(dirty->deleted, tombstone);
    }
}

void dirty_records_mark_stored(struct dirty_records *dirty, struct stored *object, size_t bytes)
{
    dirty->bytes += bytes - object->bytes;
    object->bytes = (uint32_t)bytes;
    unlist(dirty, object);
    object->written = true;
}

void dirty_records_clear_deleted(struct dirty_records *dirty)
{
    while (dirty->deleted != NULL) {
        struct stored *tombstone = dirty->deleted;
        dirty->deleted = tombstone->next;
        free(tombstone);
    }
}

void dirty_records_require_commit(struct dirty_records *dirty)
{
    dirty->must_commit = true;
}
