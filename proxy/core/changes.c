#include "proxy/core/changes.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"

static void unlist(struct changes *changes, struct stored *object)
{
    if (object->prev != NULL) {
        DL_DELETE(changes->changed, object);
        object->prev = NULL;
    }
}

void changes_add(struct changes *changes, struct stored *object, enum record_kind kind)
{
    object->kind = kind;
    object->serial = ++changes->last_serial;
    changes_touch(changes, object);
}

void changes_touch(struct changes *changes, struct stored *object)
{
    changes->count++;
    if (object->prev == NULL) {
        DL_APPEND(changes->changed, object);
    }
}

void changes_delete(struct changes *changes, struct stored *object)
{
    changes->count++;
    changes->bytes -= object->bytes;
    unlist(changes, object);
    if (object->written) {
        struct stored *grave = alloc_zeroed(1, sizeof(*grave));
        *grave = *object;
        LL_PREPEND(changes->deleted, grave);
    }
}

void changes_settle(struct changes *changes, struct stored *object, size_t bytes)
{
    changes->bytes += bytes - object->bytes;
    object->bytes = (uint32_t)bytes;
    unlist(changes, object);
    object->written = true;
}

void changes_clear_deleted(struct changes *changes)
{
    while (changes->deleted != NULL) {
        struct stored *grave = changes->deleted;
        changes->deleted = grave->next;
        free(grave);
    }
}
