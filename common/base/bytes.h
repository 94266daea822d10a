/* A run of bytes. It borrows them, unless it came from bytes_clone or bytes_assign. */
#ifndef COMMON_BASE_BYTES_H
#define COMMON_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* The characters of a string, without its terminator. */
struct bytes bytes_of_string(const char *text);

/* Not for secrets: the time that it takes depends on the contents. */
bool bytes_equal(struct bytes a, struct bytes b);

/* Takes `size` bytes off the front, or all that are left if those are fewer. */
struct bytes bytes_take(struct bytes *input, size_t size);

/* A copy on the heap, for bytes_free. */
struct bytes bytes_clone(struct bytes source);

/* Replaces the heap copy in `owned`, if any, with a copy of `source`. */
void bytes_assign(struct bytes *owned, struct bytes source);

/* Frees a heap copy and leaves it empty. */
void bytes_free(struct bytes *owned);

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How much `size` is above `base`, or 0. */
static inline size_t size_above(size_t size, size_t base)
{
    return size > base ? size - base : 0;
}

#endif
