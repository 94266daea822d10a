/* The text of a DIGEST-MD5 message: name=value pairs between commas, with values maybe in quotes.
 */
#ifndef COMMON_IPC_DIRECTIVES_H
#define COMMON_IPC_DIRECTIVES_H

#include "common/base/arena.h"

enum directive {
    DIRECTIVE_AUTHZID,
    DIRECTIVE_CIPHER,
    DIRECTIVE_CNONCE,
    DIRECTIVE_DIGEST_URI,
    DIRECTIVE_NC,
    DIRECTIVE_NONCE,
    DIRECTIVE_QOP,
    DIRECTIVE_REALM,
    DIRECTIVE_RESPONSE,
    DIRECTIVE_RSPAUTH,
    DIRECTIVE_USERNAME,
    DIRECTIVE_COUNT,
};

struct directives {
    const char *values[DIRECTIVE_COUNT]; /* empty where a directive is absent */
};

/* Skips unknown names. False if the text is malformed, repeats a name or passes the RFC's size. */
bool directives_parse(struct directives *directives, struct arena *arena, struct bytes text);

/* Whether a value that is a list between commas has this item. */
bool directives_list_has(const char *list, const char *item);

/* A value in quotes, with its own quotes and backslashes escaped. */
const char *directives_quote(struct arena *arena, const char *value);

#endif
