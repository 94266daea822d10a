/* Heap allocation that cannot fail. Every input has a limit, so running out of memory means that
 * the node itself has: the process aborts, and its next start resumes from the journal. */
#ifndef COMMON_BASE_ALLOC_H
#define COMMON_BASE_ALLOC_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Each returns memory that the caller passes to free(). */
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));

/* Replaces a heap string, or NULL, with a copy of `text`, or with NULL. */
void alloc_set_string(char **slot, const char *text);

/* Gives the heap's free pages back to the system. */
void alloc_trim(void);

#endif
