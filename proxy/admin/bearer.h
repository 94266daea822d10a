/* A bearer token of the admin API, and the file that holds it. */
#ifndef PROXY_ADMIN_BEARER_H
#define PROXY_ADMIN_BEARER_H

#include "common/base/error.h"

/* Only a digest is kept, so that a comparison takes the same time whatever the token's length. */
struct bearer {
    unsigned char digest[32];
};

/* Creates a missing file, with mode 0600 and a random token. Fails if it cannot, or if the file
 * that is there holds no token or is open to other users. */
bool bearer_load(struct bearer *bearer, const char *path, struct error *error);

bool bearer_equal(const struct bearer *a, const struct bearer *b);

/* `token` may be NULL. */
bool bearer_matches(const struct bearer *bearer, const char *token);

#endif
