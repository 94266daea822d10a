/* A request to the HTTP server, and the replies to it, in text and in JSON. */
#ifndef PROXY_HTTP_REPLY_H
#define PROXY_HTTP_REPLY_H

#include <jansson.h>

#include "common/base/arena.h"

struct http_reply;

struct http_argument {
    const char *name;
    const char *value;
};

/* It lives until it is answered, which must happen exactly once: at once or later, and even if the
 * client has gone or the server has stopped. */
struct http_request {
    struct arena arena;
    const char *method; /* HEAD arrives as GET */
    const char *path;
    const char *parameter; /* what stands for the braces in the route's path */
    ARRAY(struct http_argument) query;
    const char *bearer; /* the token of the Authorization header, or NULL */
    const char *login;  /* who the Amrmproxy-Login header says is calling, or NULL */
    struct bytes body;
    json_t *parsed;        /* the body, if its site has parsed it ahead; the site owns it */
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

/* Copies the reply, and ends the caller's use of the request. */
void http_respond(struct http_request *request, struct http_reply reply);

/* A reply of plain text, which is not copied. */
struct http_reply http_text(unsigned status, const char *text);

/* Takes the reference to `json`. The reply lives as long as the request. */
struct http_reply reply_json(struct http_request *request, unsigned status, json_t *json);

/* {"error": MESSAGE} */
struct http_reply reply_error(struct http_request *request, unsigned status, const char *format,
                              ...) __attribute__((format(printf, 3, 4)));

/* Answers with 200, and takes the reference to `json`. */
void reply_ok(struct http_request *request, json_t *json);

#endif
