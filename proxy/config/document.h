/* A parsed JSON value beside its text, so that a bad member can be refused by its line. jansson
 * itself keeps no positions. */
#ifndef PROXY_CONFIG_DOCUMENT_H
#define PROXY_CONFIG_DOCUMENT_H

#include <jansson.h>
#include <stdint.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct document {
    const char *origin; /* the file's name */
    const char *text;   /* from where the value starts, without comments; NULL names no lines */
    int first_line;     /* of `text` in the file */
    json_t *root;
    struct error *error;
};

/* Overwrites with blanks each comment outside a string: from # or // to the end of the line, and
 * C's block comments. One that is never closed stays, for the parser to refuse. In an object,
 * blanks that JSON does not know, such as the no-break space, are overwritten too. */
void document_blank_comments(char *text);

/* Sets `root`, for json_decref, from the first `size` bytes of `text`. Duplicate keys are refused.
 * With `used`, more text may follow the value, and `used` gets the value's size. */
bool document_parse(struct document *document, size_t size, size_t *used);

/* Returns false, with a message that names the line of the member `key` of `object`. Where `key` is
 * NULL or absent, it names the line of the member that holds `object`. */
bool document_refuse(const struct document *document, const json_t *object, const char *key,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The same for the message that is in `error` already. */
bool document_locate_error(const struct document *document, const json_t *object, const char *key);

/* Each reads the member `key`, and leaves `out` as it is if there is none. Each refuses a value of
 * another type, or out of its range. A string lives as long as `root`. */
bool document_string(const struct document *document, const json_t *object, const char *key,
                     const char **out);
bool document_bool(const struct document *document, const json_t *object, const char *key,
                   bool *out);
bool document_number(const struct document *document, const json_t *object, const char *key,
                     double min, double max, double *out);
bool document_integer(const struct document *document, const json_t *object, const char *key,
                      int64_t min, int64_t max, int64_t *out);

/* Changes one member, and leaves the comments and layout around it. `text` is a valid object with
 * one member or more. The member `key`, in any letter case, is replaced or added. */
char *document_splice(struct arena *arena, const char *text, const char *key, json_t *value);

/* The key of `object` that is `name`, or else is so in another letter case, or else NULL. */
const char *document_key(json_t *object, const char *name);

#endif
