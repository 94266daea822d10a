/* The JSON object in a request's body. */
#ifndef PROXY_HTTP_BODY_H
#define PROXY_HTTP_BODY_H

#include <jansson.h>

#include "proxy/http/http.h"

struct body_field {
    const char *name;
    json_type type; /* JSON_REAL stands for any number, and JSON_TRUE for either truth value */
    bool required;
};

/* Fails unless it is an object that has only these fields, of which the last has no name. One that
 * is not required may be null. */
bool body_check(json_t *object, const struct body_field *fields, struct error *error);

/* The body as it is, for json_decref; an empty one counts as {}. Fails with NULL. Any thread may
 * call it. */
json_t *body_parse(const struct http_request *request, struct error *error);

/* Returns a new reference to a body that passes body_check. Otherwise it answers with 400, and
 * returns NULL. */
json_t *body_read(struct http_request *request, const struct body_field *fields);

#endif
