#include "proxy/admin/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

enum { MAX_CONNECTIONS = 256, IDLE_SECONDS = 10, CONNECTION_BYTES = 32 << 10 };

struct http {
    struct http_options options;
    struct MHD_Daemon *server;
    uv_poll_t poll; /* on the server's epoll descriptor */
    uv_timer_t timer;
    int open_handles;
    bool connection_closed;
};

struct http_reply http_text(unsigned status, const char *text)
{
    return (struct http_reply){status, "text/plain; charset=utf-8", bytes_of_string(text)};
}

/* `allow` is the value of that header, or NULL. */
static enum MHD_Result send_reply(struct MHD_Connection *connection, struct http_reply reply,
                                  const char *allow)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply.body.size, (void *)reply.body.data, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (allow != NULL) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, allow);
    }
    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result dispatch(const struct http *http, struct MHD_Connection *connection,
                                const char *method, const char *path, struct arena *arena)
{
    const char *wanted = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0 ? MHD_HTTP_METHOD_GET : method;
    const char *allow = NULL;
    for (size_t i = 0; i < http->options.route_count; i++) {
        const struct http_route *route = &http->options.routes[i];
        if (strcmp(route->path, path) != 0) {
            continue;
        }
        if (strcmp(route->method, wanted) == 0) {
            return send_reply(connection, route->handle(http->options.context, arena), NULL);
        }
        allow = allow == NULL ? route->method : arena_format(arena, "%s, %s", allow, route->method);
    }
    return send_reply(connection,
                      allow == NULL
                          ? http_text(MHD_HTTP_NOT_FOUND, "no such path\n")
                          : http_text(MHD_HTTP_METHOD_NOT_ALLOWED, "no such method here\n"),
                      allow);
}

static bool has_body(struct MHD_Connection *connection)
{
    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return (length != NULL && strtoull(length, NULL, 10) > 0) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
                                       MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL;
}

/* Runs after the headers, and again at the request's end. A reply at the first run closes the
 * connection, and so leaves a body unread. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  /* NOLINTNEXTLINE(readability-non-const-parameter) */
                                  const char *upload, size_t *upload_size, void **begun)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    if (*begun == NULL) {
        *begun = connection;
        struct http_reply refusal = http_text(MHD_HTTP_CONTENT_TOO_LARGE, "no body is allowed\n");
        return has_body(connection) ? send_reply(connection, refusal, NULL) : MHD_YES;
    }
    struct arena arena = {0};
    enum MHD_Result result = dispatch(context, connection, method, path, &arena);
    arena_free(&arena);
    return result;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    (void)connection;
    (void)state;
    struct http *http = context;
    http->connection_closed |= change == MHD_CONNECTION_NOTIFY_CLOSED;
}

static void on_timer(uv_timer_t *timer);

static void run(struct http *http)
{
    /* At its limit the library stops listening, and resumes only in the run after a close. */
    do {
        http->connection_closed = false;
        MHD_run(http->server);
    } while (http->connection_closed);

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
    struct MHD_OptionItem items[] = {
        {MHD_OPTION_LISTEN_SOCKET, options->descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    http->server =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, http, MHD_OPTION_ARRAY, items,
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_END);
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
        uv_close((uv_handle_t *)&http->poll, on_closed);
        uv_close((uv_handle_t *)&http->timer, on_closed);
        MHD_stop_daemon(http->server);
    }
}
