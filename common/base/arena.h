/* Memory for one call, freed whole. A zeroed struct is an empty arena. */
#ifndef COMMON_BASE_ARENA_H
#define COMMON_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "common/base/bytes.h"

struct arena {
    struct arena_block *blocks;
};

/* Zeroed memory for `count` objects, aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

struct bytes arena_bytes(struct arena *arena, struct bytes source);
struct bytes arena_join(struct arena *arena, struct bytes first, struct bytes second);
char *arena_string(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Ends the life of all that was allocated, and keeps one small block for the next call. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

/* An array that grows in an arena. A zeroed one is empty. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Appends a zeroed item to an ARRAY and returns its address, which holds until the next push. */
#define ARRAY_PUSH(arena, array)                                                                   \
    ((array).items = arena_grow((arena), (array).items, (array).count, &(array).capacity,          \
                                sizeof(*(array).items)),                                           \
     &(array).items[(array).count++])

#define ARRAY_EXTEND(arena, array, more)                                                           \
    for (size_t array_index = 0; array_index < (more).count; array_index++)                        \
    *ARRAY_PUSH(arena, array) = (more).items[array_index]

/* Makes room for one more item behind `count`. Use ARRAY_PUSH. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#endif
