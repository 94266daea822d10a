/* The server for AMs that speak JSON: a site for the HTTP server. It translates each call into
 * YARN's records and back, and keeps nothing between calls. docs/json-am.md describes it. */
#ifndef PROXY_AM_JSON_SERVER_H
#define PROXY_AM_JSON_SERVER_H

#include "common/net/worker.h"
#include "proxy/am/log_throttle.h"
#include "proxy/am/token_lookup.h"
#include "proxy/http/http.h"

struct json_server {
    uv_loop_t *loop;
    struct token_lookup *lookup;
    struct am_service service;
    struct log_throttle refusals;
    size_t max_waiting;    /* requests */
    struct worker *worker; /* parses large bodies */
    bool closed;           /* set before the service goes */
};

/* The server must live until the token lookup, the service and the worker have ended every caller.
 */
struct http_site json_server_site(struct json_server *server);

#endif
