#include "proxy/http/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

#include "common/base/alloc.h"

/* libmicrohttpd 0.9.74 renamed it, and warns of the old name. */
#ifndef MHD_HTTP_CONTENT_TOO_LARGE
#define MHD_HTTP_CONTENT_TOO_LARGE MHD_HTTP_PAYLOAD_TOO_LARGE
#endif

enum {
    MAX_CONNECTIONS = 256,         /* besides those that await an answer */
    SPARE_CONNECTIONS = 32,        /* for newcomers, while those that gave way are being closed */
    MAX_BUFFERED_BYTES = 32 << 20, /* all bodies together */
    IDLE_SECONDS = 10,
    CONNECTION_BYTES = 32 << 10,
    MAX_DISCARDED_BYTES = 16 << 20,
};

/* A connection. */
struct peer {
    int descriptor;
    struct tls_pair *pair;     /* or NULL */
    struct exchange *exchange; /* NULL between requests */
    struct peer *prev, *next;  /* `prev` is NULL once it has given way */
};

/* A request and its reply. It is freed once both the library and the handler are done with it. */
struct exchange {
    struct http_request request; /* first, so that one converts to the other */
    struct http *http;
    struct MHD_Connection *connection; /* NULL once the library is done */
    const struct http_site *site;
    size_t body_capacity;
    size_t discarded; /* of a body that has been refused */
    bool in_handler;  /* the handler owes its reply */
    bool suspended;
    unsigned status; /* 0 until there is a reply */
    struct MHD_Response *response;
    struct exchange *prev, *next;
};

struct http {
    struct http_options options;
    struct MHD_Daemon *server;
    uv_poll_t poll; /* on the server's epoll descriptor */
    uv_timer_t timer;
    int open_handles;
    bool run_again;
    struct exchange *suspended;
    size_t suspended_count;
    struct peer *peers; /* first the one that has gone longest without completing a request */
    size_t peer_count;
    size_t buffered; /* the bodies of the peers' requests */
};

static void set_reply(struct exchange *exchange, struct http_reply reply)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply.body.size, (void *)reply.body.data, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        abort(); /* out of memory, as in alloc.h */
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (reply.header.name != NULL) {
        MHD_add_response_header(response, reply.header.name, reply.header.value);
    }
    exchange->status = reply.status;
    exchange->response = response;
}

static void free_if_done(struct exchange *exchange)
{
    if (exchange->connection == NULL && !exchange->in_handler) {
        MHD_destroy_response(exchange->response);
        free((void *)exchange->request.body.data);
        arena_free(&exchange->request.arena);
        free(exchange);
    }
}

static void on_timer(uv_timer_t *timer);

static void resume(struct exchange *exchange)
{
    struct http *http = exchange->http;
    DL_DELETE(http->suspended, exchange);
    http->suspended_count--;
    exchange->suspended = false;
    MHD_resume_connection(exchange->connection);
    /* The library does not wake a loop that is not its own. */
    http->run_again = true;
    uv_timer_start(&http->timer, on_timer, 0, 0);
}

static void respond(struct http_request *request, struct http_reply reply)
{
    struct exchange *exchange = (struct exchange *)request;
    set_reply(exchange, reply);
    exchange->in_handler = false;
    if (exchange->suspended) {
        resume(exchange);
    }
    free_if_done(exchange);
}

static bool match_path(const char *pattern, struct http_request *request)
{
    const char *open = strchr(pattern, '{');
    if (open == NULL) {
        return strcmp(pattern, request->path) == 0;
    }
    size_t before = (size_t)(open - pattern);
    if (strncmp(pattern, request->path, before) != 0) {
        return false;
    }
    const char *segment = request->path + before;
    size_t length = strcspn(segment, "/");
    if (length == 0 || strcmp(strchr(open, '}') + 1, segment + length) != 0) {
        return false;
    }
    request->parameter = arena_format(&request->arena, "%.*s", (int)length, segment);
    return true;
}

/* Without a route, `refusal` says why. */
static const struct http_route *find_route(const struct http_site *site,
                                           struct http_request *request, struct http_reply *refusal)
{
    const char *allow = NULL;
    for (size_t i = 0; i < site->route_count; i++) {
        const struct http_route *route = &site->routes[i];
        if (!match_path(route->path, request)) {
            continue;
        }
        if (strcmp(route->method, request->method) == 0) {
            return route;
        }
        allow = allow == NULL ? route->method
                              : arena_format(&request->arena, "%s, %s", allow, route->method);
    }
    if (allow == NULL) {
        *refusal = reply_error(request, MHD_HTTP_NOT_FOUND, "no such path");
    } else {
        *refusal = reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes %s", allow);
        refusal->header.name = MHD_HTTP_HEADER_ALLOW;
        refusal->header.value = allow;
    }
    return NULL;
}

static const char *header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static const char *read_bearer(struct exchange *exchange)
{
    static const char scheme[] = "Bearer ";
    const char *value = header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    if (value == NULL || strncasecmp(value, scheme, strlen(scheme)) != 0) {
        return NULL;
    }
    value += strlen(scheme);
    return arena_string(&exchange->request.arena, value + strspn(value, " "));
}

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    struct http_request *request = context;
    struct arena *arena = &request->arena;
    *ARRAY_PUSH(arena, request->query) =
        (struct http_argument){arena_string(arena, name), arena_string(arena, value ?: "")};
    return MHD_YES;
}

static struct http_reply refuse_body(struct exchange *exchange)
{
    return reply_error(&exchange->request, MHD_HTTP_CONTENT_TOO_LARGE,
                       "the body may have up to %zu bytes here", exchange->request.route->max_body);
}

static enum MHD_Result send_reply(const struct exchange *exchange)
{
    return MHD_queue_response(exchange->connection, exchange->status, exchange->response);
}

static enum MHD_Result take_headers(struct exchange *exchange, const char *method, const char *path)
{
    const struct http_site *site = exchange->http->options.sites;
    while (strncmp(path, site->prefix, strlen(site->prefix)) != 0) {
        site++;
    }
    struct http_request *request = &exchange->request;
    bool head = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    request->method = arena_string(&request->arena, head ? MHD_HTTP_METHOD_GET : method);
    request->path = arena_string(&request->arena, path);
    request->bearer = read_bearer(exchange);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, request);
    const char *login = header(exchange, "Amrmproxy-Login");
    request->login = login != NULL ? arena_string(&request->arena, login) : NULL;
    request->context = site->context;
    request->respond = respond;
    exchange->site = site;

    const char *declared = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    unsigned long long length = declared != NULL ? strtoull(declared, NULL, 10) : 0;
    bool chunked = header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL;
    struct http_reply refusal = {0};
    const struct http_route *route = request->route = find_route(site, request, &refusal);
    if (route != NULL && (length > route->max_body || (chunked && route->max_body == 0))) {
        refusal = refuse_body(exchange);
    }
    struct http_reply verdict = site->screen(request);
    if (verdict.status == 0 && refusal.status == 0) {
        return MHD_YES;
    }
    set_reply(exchange, verdict.status != 0 ? verdict : refusal);
    /* A reply now closes the connection, and a client that is still sending may never read it. */
    return chunked || length > MAX_DISCARDED_BYTES ? send_reply(exchange) : MHD_YES;
}

static struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void http_release_body(struct http_request *request)
{
    struct exchange *exchange = (struct exchange *)request;
    if (exchange->connection != NULL) {
        exchange->http->buffered -= exchange->body_capacity;
    }
    exchange->body_capacity = 0;
    bytes_free(&request->body);
}

/* A body is read before its sender is known. A sound one takes moments, so the slowest give way. */
static void limit_bodies(struct http *http)
{
    for (struct peer *peer = http->peers; peer != NULL && http->buffered > MAX_BUFFERED_BYTES;
         peer = peer->next) {
        struct exchange *exchange = peer->exchange;
        if (exchange == NULL || exchange->in_handler || exchange->body_capacity == 0) {
            continue;
        }
        http_release_body(&exchange->request);
        if (exchange->status == 0) {
            set_reply(exchange, reply_error(&exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE,
                                            "the bodies of all unfinished requests are past the "
                                            "limit of %d bytes",
                                            MAX_BUFFERED_BYTES));
        }
    }
}

static void take_body(struct exchange *exchange, const char *upload, size_t size)
{
    struct bytes *body = &exchange->request.body;
    if (exchange->status != 0) {
        exchange->discarded += size;
        return;
    }
    if (size > exchange->request.route->max_body - body->size) {
        set_reply(exchange, refuse_body(exchange));
        return;
    }
    uint8_t *data = (uint8_t *)body->data;
    if (body->size + size > exchange->body_capacity) {
        size_t capacity = MIN(2 * body->size + size, exchange->request.route->max_body);
        exchange->http->buffered += capacity - exchange->body_capacity;
        exchange->body_capacity = capacity;
        data = alloc_resize(data, capacity, 1);
    }
    memcpy(data + body->size, upload, size);
    *body = (struct bytes){data, body->size + size};
    limit_bodies(exchange->http);
}

static size_t count_waiting(const struct http *http, const struct http_site *site)
{
    size_t count = 0;
    for (const struct exchange *other = http->suspended; other != NULL; other = other->next) {
        count += other->site == site;
    }
    return count;
}

/* Runs after the headers, for each part of the body, at the request's end, and after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    (void)version;
    struct http *http = context;
    struct exchange *exchange = *state;
    if (exchange == NULL) {
        exchange = *state = alloc_zeroed(1, sizeof(*exchange));
        exchange->http = http;
        exchange->connection = connection;
        peer_of(connection)->exchange = exchange;
        return take_headers(exchange, method, path);
    }
    if (*upload_size > 0) {
        take_body(exchange, upload, *upload_size);
        *upload_size = 0;
        /* No reply can leave in the middle of a body, and chunks may never end. */
        return exchange->discarded <= MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
    }
    if (exchange->status == 0) {
        exchange->in_handler = true;
        exchange->request.others_waiting = count_waiting(http, exchange->site);
        exchange->site->serve(&exchange->request);
    }
    if (exchange->status != 0) {
        return send_reply(exchange);
    }
    exchange->suspended = true;
    DL_APPEND(http->suspended, exchange);
    http->suspended_count++;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode cause)
{
    (void)cause;
    struct http *http = context;
    struct peer *peer = peer_of(connection);
    peer->exchange = NULL;
    if (peer->prev != NULL) {
        DL_DELETE(http->peers, peer);
        DL_APPEND(http->peers, peer);
    }
    struct exchange *exchange = *state;
    *state = NULL;
    if (exchange != NULL) {
        http->buffered -= exchange->body_capacity;
        exchange->connection = NULL;
        free_if_done(exchange);
    }
}

static void unlist(struct http *http, struct peer *peer)
{
    if (peer->prev != NULL) {
        DL_DELETE(http->peers, peer);
        peer->prev = NULL;
        http->peer_count--;
    }
}

/* Else strangers who send a byte now and then could keep AMs and health checks out for ever. */
static void make_room(struct http *http)
{
    struct peer *peer;
    DL_FOREACH (http->peers, peer) {
        if (peer->exchange == NULL || !peer->exchange->in_handler) {
            /* The library has no call to close a connection, but it notices this. */
            shutdown(peer->descriptor, SHUT_RDWR);
            unlist(http, peer);
            return;
        }
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    struct http *http = context;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        struct peer *closed = *state;
        unlist(http, closed);
        tls_pair_release(closed->pair);
        free(closed);
        http->run_again = true;
        return;
    }
    if (http->peer_count >= MAX_CONNECTIONS + http->suspended_count) {
        make_room(http);
    }
    struct peer *peer = *state = alloc_zeroed(1, sizeof(*peer));
    peer->descriptor =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (http->options.tls != NULL) {
        /* The library knows only the pair that it started with. */
        peer->pair = http->options.tls->pair;
        peer->pair->references++;
        gnutls_credentials_set(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session,
            GNUTLS_CRD_CERTIFICATE, peer->pair->credentials);
    }
    DL_APPEND(http->peers, peer);
    http->peer_count++;
}

/* A NUL would end the path early, and so name another. Such a path stays escaped. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context;
    (void)connection;
    return strstr(text, "%00") != NULL ? strlen(text) : MHD_http_unescape(text);
}

static void run(struct http *http)
{
    /* At its limit the library stops listening, and resumes only in the run after a close. */
    do {
        http->run_again = false;
        MHD_run(http->server);
    } while (http->run_again);

    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(http->server, &wait_ms) == MHD_YES) {
        /* libuv would run a timer of 0 again and again, before any socket. */
        uv_timer_start(&http->timer, on_timer, wait_ms > 0 ? wait_ms : 1, 0);
    } else {
        uv_timer_stop(&http->timer);
    }
}

static void on_timer(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    run(poll->data);
}

struct http *http_start(uv_loop_t *loop, const struct http_options *options, struct error *error)
{
    struct http *http = alloc_zeroed(1, sizeof(*http));
    http->options = *options;
    bool tls = options->tls != NULL;
    const struct tls_pair *pair = tls ? options->tls->pair : &(struct tls_pair){0};
    struct MHD_OptionItem items[] = {
        {MHD_OPTION_LISTEN_SOCKET, options->descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT,
         (intptr_t)(MAX_CONNECTIONS + SPARE_CONNECTIONS + options->max_waiting), NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, pair->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, pair->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0);
    http->server = MHD_start_daemon(flags, 0, NULL, NULL, on_request, http, MHD_OPTION_ARRAY, items,
                                    MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
                                    MHD_OPTION_NOTIFY_COMPLETED, on_request_end, http,
                                    MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL, MHD_OPTION_END);
    if (http->server == NULL) {
        error_set(error, "cannot start the HTTP server: %s", strerror(errno));
        free(http);
        return NULL;
    }
    uv_poll_init(loop, &http->poll,
                 MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &http->timer);
    http->poll.data = http;
    http->timer.data = http;
    http->open_handles = 2;
    uv_poll_start(&http->poll, UV_READABLE, on_readable);
    run(http);
    return http;
}

static void on_closed(uv_handle_t *handle)
{
    struct http *http = handle->data;
    if (--http->open_handles == 0) {
        free(http);
    }
}

void http_stop(struct http *http)
{
    if (http != NULL) {
        while (http->suspended != NULL) {
            resume(http->suspended);
        }
        uv_close((uv_handle_t *)&http->poll, on_closed);
        uv_close((uv_handle_t *)&http->timer, on_closed);
        MHD_stop_daemon(http->server);
    }
}
