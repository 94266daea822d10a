/* An HTTP server on a libuv loop, driven by a table of routes. Without a connection it has no
 * timer. */
#ifndef PROXY_ADMIN_HTTP_H
#define PROXY_ADMIN_HTTP_H

#include <uv.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct http;

/* The body lives in the request's arena, or longer. */
struct http_reply {
    unsigned status;
    const char *content_type;
    struct bytes body;
};

/* A route for GET serves HEAD too. No route takes a body. */
struct http_route {
    const char *method;
    const char *path;
    struct http_reply (*handle)(void *context, struct arena *arena);
};

struct http_options {
    int descriptor;                  /* a listening socket, which the server takes over */
    const struct http_route *routes; /* not copied */
    size_t route_count;
    void *context;
};

/* NULL if it cannot accept connections. */
struct http *http_start(uv_loop_t *loop, const struct http_options *options, struct error *error);

/* Closes the listener and every connection. The memory is freed as the loop runs on. Takes NULL. */
void http_stop(struct http *http);

/* A reply of plain text, which is not copied. */
struct http_reply http_text(unsigned status, const char *text);

#endif
