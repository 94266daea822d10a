/* An HTTP server on a libuv loop, driven by tables of routes. Without a connection it has no
 * timer. */
#ifndef PROXY_HTTP_HTTP_H
#define PROXY_HTTP_HTTP_H

#include <uv.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct http;
struct http_reply;

/* It lives until it is answered, which must happen exactly once: at once or later, and even if the
 * client has gone or the server has stopped. */
struct http_request {
    struct arena arena;
    const char *method; /* HEAD arrives as GET */
    const char *path;
    const char *parameter; /* what stands for the braces in the route's path */
    const char *bearer;    /* the token of the Authorization header, or NULL */
    struct bytes body;
    struct json_t *parsed; /* the body, if its site has parsed it ahead; the site owns it */
    size_t others_waiting; /* the requests to its site that await an answer, as it is served */
    const struct http_route *route; /* NULL only in `screen` */
    void *context;                  /* the site's */
    void (*respond)(struct http_request *request, struct http_reply reply); /* see http_respond */
};

struct http_reply {
    unsigned status;
    const char *content_type;
    struct bytes body;
    struct {
        const char *name;
        const char *value;
    } header; /* one more, if it has a name */
};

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
    const char *certificate;       /* PEM text, or NULL for no TLS */
    const char *private_key;
};

/* NULL if it cannot accept connections. */
struct http *http_start(uv_loop_t *loop, const struct http_options *options, struct error *error);

/* Closes the listener and every connection. The memory is freed as the loop runs on. Takes NULL. */
void http_stop(struct http *http);

/* Frees the body of a request that may wait long, to make room for others. */
void http_release_body(struct http_request *request);

/* Copies the reply, and ends the caller's use of the request. */
void http_respond(struct http_request *request, struct http_reply reply);

/* A reply of plain text, which is not copied. */
struct http_reply http_text(unsigned status, const char *text);

#endif
