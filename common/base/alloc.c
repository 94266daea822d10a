#include "common/base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (memory == NULL) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *alloc_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

void alloc_set_string(char **slot, const char *text)
{
    char *copy = text ? alloc_string(text) : NULL;
    free(*slot);
    *slot = copy;
}

/* glibc caches the last few blocks that a thread has freed of each small size. Those from a busy
 * time lie scattered, and each keeps a page. So they are first swapped for new ones, which lie
 * close together. */
void alloc_trim(void)
{
    enum { STEP = 16, LARGEST_CACHED = 1032, CACHED = 7 };
    for (size_t size = LARGEST_CACHED; size > STEP; size -= STEP) {
        void *volatile blocks[2 * CACHED];
        for (int i = 0; i < 2 * CACHED; i++) {
            blocks[i] = malloc(size);
        }
        for (int i = 2 * CACHED; i > 0; i--) {
            free(blocks[i - 1]);
        }
    }
    malloc_trim(0);
}
