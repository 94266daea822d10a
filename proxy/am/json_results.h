/* The results of an AM's calls, written as the JSON server's replies. */
#ifndef PROXY_AM_JSON_RESULTS_H
#define PROXY_AM_JSON_RESULTS_H

#include <jansson.h>

#include "proxy/am/service.h"

/* A new reference to the reply to `call`, or NULL if `result` is not one of its method. */
json_t *json_results_write(struct arena *arena, const struct am_service *service,
                           const struct event *call, struct bytes result);

#endif
