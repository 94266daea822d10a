/* YARN's records to and from the JSON of the AMs that speak it. */
#ifndef PROXY_AM_JSON_RECORDS_H
#define PROXY_AM_JSON_RECORDS_H

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/master.h"
#include "common/yarn/rpc.h"
#include "common/yarn/token.h"
#include "proxy/am/service.h"
#include "proxy/http/http.h"

/* json_calls.c */
/* Leaves the encoded argument of register, allocate or finish in the request's arena. Otherwise it
 * answers with 400, and returns false. */
bool json_calls_read(struct http_request *request, enum method method, struct bytes *argument);

/* json_placement.c */
/* Adds to `tags`, in `arena`, and checks them all. Whether the tiers exist is left to the core. */
bool json_placement_read(struct arena *arena, const json_t *request, string_array *tags,
                         struct error *error);

/* json_results.c */
/* A new reference to the reply to `call`, or NULL if `result` is not one of its method. */
json_t *json_results_write(struct arena *arena, const struct am_service *service,
                           const struct event *call, struct bytes result);

/* json_token.c */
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
