/* A growing list of pointers on the heap. A zeroed one is empty. It owns nothing that they point
 * to. */
#ifndef COMMON_BASE_POINTERS_H
#define COMMON_BASE_POINTERS_H

#include <stddef.h>

struct pointers {
    void **items;
    size_t count;
    size_t capacity;
};

void pointers_push(struct pointers *list, void *item);
void pointers_insert(struct pointers *list, size_t at, void *item);
void pointers_remove(struct pointers *list, size_t at);

/* Leaves it empty. */
void pointers_free(struct pointers *list);

#endif
