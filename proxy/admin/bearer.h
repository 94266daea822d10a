/* A bearer token of the admin API, and the file that holds it. */
#ifndef PROXY_ADMIN_BEARER_H
#define PROXY_ADMIN_BEARER_H

#include "common/base/error.h"

/* Digests are compared, so that it takes the same time whatever the token's length. */
struct bearer {
    unsigned char digest[32];
    char *text;       /* of the file, for free() */
    const char *path; /* borrowed */
};

/* Creates a missing file, with mode 0600 and a random token. Fails if it cannot, or if the file
 * that is there holds no token or is open to other users. */
bool bearer_load(struct bearer *bearer, const char *path, struct error *error);

/* Writes the token to its file again, if that is missing. It blocks. */
void bearer_restore(const struct bearer *bearer);

bool bearer_equal(const struct bearer *a, const struct bearer *b);

/* `token` may be NULL. */
bool bearer_matches(const struct bearer *bearer, const char *token);

#endif
