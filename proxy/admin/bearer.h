/* The file that holds the admin API's bearer token. */
#ifndef PROXY_ADMIN_BEARER_H
#define PROXY_ADMIN_BEARER_H

#include "common/base/error.h"

/* Creates a missing file, with mode 0600 and a random token. Fails if it cannot, or if the file
 * that is there is empty or open to other users. */
bool bearer_ensure_file(const char *path, struct error *error);

#endif
