/* The front door for AMs that speak JSON: a site for the HTTP server. It translates each call into
 * YARN's records and back, and keeps nothing between calls. docs/json-am.md describes it. */
#ifndef PROXY_AM_JSON_DOOR_H
#define PROXY_AM_JSON_DOOR_H

#include "common/net/worker.h"
#include "proxy/am/gate.h"
#include "proxy/am/throttle.h"
#include "proxy/http/http.h"

struct json_door {
    uv_loop_t *loop;
    struct gate *gate;
    struct am_service service;
    struct throttle refusals;
    size_t max_waiting;    /* requests */
    struct worker *worker; /* parses large bodies */
    bool closed;           /* set before the service goes */
};

/* The door must live until the gate, the service and the worker have ended every caller. */
struct http_site json_door_site(struct json_door *door);

#endif
