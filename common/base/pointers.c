#include "common/base/pointers.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

void pointers_push(struct pointers *list, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? list->capacity * 2 : 8;
        list->items = alloc_resize(list->items, list->capacity, sizeof(void *));
    }
    list->items[list->count++] = item;
}

void pointers_insert(struct pointers *list, size_t at, void *item)
{
    pointers_push(list, item);
    memmove(&list->items[at + 1], &list->items[at], (list->count - 1 - at) * sizeof(void *));
    list->items[at] = item;
}

void pointers_remove(struct pointers *list, size_t at)
{
    list->count--;
    memmove(&list->items[at], &list->items[at + 1], (list->count - at) * sizeof(void *));
}

void pointers_free(struct pointers *list)
{
    free(list->items);
    *list = (struct pointers){0};
}
