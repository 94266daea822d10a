/* The bodies of the JSON server's calls, read into YARN's records. */
#ifndef PROXY_AM_JSON_CALLS_H
#define PROXY_AM_JSON_CALLS_H

#include "common/yarn/rpc.h"
#include "proxy/http/http.h"

/* Leaves the encoded argument of register, allocate or finish in the request's arena. Otherwise it
 * answers with 400, and returns false. */
bool json_calls_read(struct http_request *request, enum method method, struct bytes *argument);

#endif
