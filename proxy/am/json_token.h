/* Hadoop's tokens as the JSON server writes and reads them. */
#ifndef PROXY_AM_JSON_TOKEN_H
#define PROXY_AM_JSON_TOKEN_H

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/token.h"

/* The AMRM token in a tokens file, in `arena`. Fails with NULL. */
const struct token *json_token_of_file(struct arena *arena, struct bytes contents,
                                       struct error *error);

/* The same for a bearer, which is a tokens file in base64. */
const struct token *json_token_of_bearer(struct arena *arena, const char *bearer,
                                         struct error *error);

/* A new string: the bearer that holds only this token. */
json_t *json_token_as_bearer(struct arena *arena, const struct token *token);

/* A new object with the four parts of YARN's Token record. */
json_t *json_token_as_record(struct arena *arena, const struct token *token);

#endif
