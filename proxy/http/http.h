/* An HTTP server on a libuv loop, driven by tables of routes. Without a connection it has no
 * timer. */
#ifndef PROXY_HTTP_HTTP_H
#define PROXY_HTTP_HTTP_H

#include <uv.h>

#include "common/base/error.h"
#include "proxy/http/reply.h"
#include "proxy/http/tls.h"

struct http;

struct http_route {
    const char *method;
    const char *path; /* one segment may be a name in braces, which matches any */
    unsigned flags;   /* for the site's own use */
    size_t max_body;
    void (*handle)(struct http_request *request);
};

/* The paths that start with `prefix`, and who may call them. */
struct http_site {
    const char *prefix;
    const struct http_route *routes;
    size_t route_count;
    void *context;

    /* Sees each request before its body is read, also one without a route. Returns the reply that
     * ends it there, or a zeroed one to let it pass. */
    struct http_reply (*screen)(struct http_request *request);

    /* Takes each whole request that has passed. Now or later, it answers it or calls its route's
     * handler. */
    void (*serve)(struct http_request *request);
};

/* Nothing that it points to is copied. */
struct http_options {
    int descriptor;                /* a listening socket, which the server takes over */
    const struct http_site *sites; /* the first that matches serves; the last has the prefix "" */
    size_t max_waiting;            /* requests that the sites together let await an answer */
    const struct tls *tls;         /* or NULL */
};

/* NULL if it cannot accept connections. */
struct http *http_start(uv_loop_t *loop, const struct http_options *options, struct error *error);

/* Closes the listener and every connection. The memory is freed as the loop runs on. Takes NULL. */
void http_stop(struct http *http);

/* Frees the body of a request that may wait long, to make room for others. */
void http_release_body(struct http_request *request);

#endif
