/* Changes one member in the text of a JSON object, and leaves the comments and layout around it. */
#ifndef PROXY_STORE_FILE_SPLICE_H
#define PROXY_STORE_FILE_SPLICE_H

#include <jansson.h>

#include "common/base/arena.h"

/* `text` is a valid object with one member or more. The member `key`, in any letter case, is
 * replaced or added. */
char *splice_member(struct arena *arena, const char *text, const char *key, json_t *value);

#endif
