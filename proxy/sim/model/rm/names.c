/* Sets of host and rack names. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

static struct name *find(const struct name *set, const char *text)
{
    struct name *found = NULL;
    HASH_FIND_STR(set, text, found);
    return found;
}

bool names_have(const struct name *set, const char *text)
{
    return find(set, text) != NULL;
}

bool names_add(struct name **set, const char *text)
{
    if (names_have(*set, text)) {
        return false;
    }
    size_t length = strlen(text);
    struct name *name = alloc_zeroed(1, sizeof(*name) + length + 1);
    memcpy(name->text, text, length + 1);
    HASH_ADD_KEYPTR(hh, *set, name->text, length, name);
    return true;
}

void names_remove(struct name **set, const char *text)
{
    struct name *name = find(*set, text);
    if (name != NULL) {
        HASH_DEL(*set, name);
        free(name);
    }
}

void names_clear(struct name **set)
{
    struct name *name = *set;
    HASH_CLEAR(hh, *set);
    for (struct name *next; name != NULL; name = next) {
        next = name->hh.next;
        free(name);
    }
}
