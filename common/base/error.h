/* The one way to report a failure: a function returns false or NULL, and leaves in the caller's
 * struct error a message that a person can act on. */
#ifndef COMMON_BASE_ERROR_H
#define COMMON_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[1024];
};

/* All return false, so that a function can end in `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts context and ": " before the message that is there. */
bool error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds to the end of the message that is there. */
bool error_append(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
