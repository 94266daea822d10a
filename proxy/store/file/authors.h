/* Who has made the policies and the drains in the policy file. The file has no key for that, since
 * a daemon refuses a file with a key that it does not know. So it stands in FILE.authors. An author
 * counts only for what is still as that author saved it. Every function may block. */
#ifndef PROXY_STORE_FILE_AUTHORS_H
#define PROXY_STORE_FILE_AUTHORS_H

#include <jansson.h>

#include "common/base/arena.h"
#include "proxy/store/common/draft.h"

/* Adds "author" to each of `drains` that has one. Gives the author of the file's policies, or NULL.
 */
const char *authors_read(struct arena *arena, const char *policy_file, json_t *drains);

/* Call it before the policy file's draft is committed. `author` is that of its policies, or NULL,
 * and `drains` are its drains with their authors. */
bool authors_write(const struct draft *draft, const char *author, json_t *drains,
                   struct error *error);

/* A copy of the drains as the policy file has them, for json_decref. */
json_t *authors_left_out(json_t *drains);

#endif
