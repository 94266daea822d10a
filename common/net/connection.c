#include "common/net/connection.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"
#include "common/net/stream.h"

/* Closing with input unread resets a connection, and the client would lose its last answer. So it
 * gets this long to read that and close first. */
enum { PARTING_MS = 2000 };

void connection_release_server(struct server *server)
{
    if (--server->references == 0) {
        free(server);
    }
}

void connection_release(struct connection *connection)
{
    if (--connection->references > 0) {
        return;
    }
    responder_free(&connection->responder);
    connection_release_server(connection->server);
    bytes_free(&connection->owner);
    bytes_free(&connection->note);
    free(connection->peer);
    free(connection->refusal);
    free(connection);
}

static struct connection **list_of(const struct connection *connection)
{
    struct server *server = connection->server;
    return connection->state == CONNECTION_ADMITTED ? &server->admitted : &server->half_open;
}

static void change_state(struct connection *connection, enum connection_state state)
{
    struct connection **list = list_of(connection);
    DL_DELETE(*list, connection);
    connection->state = state;
    if (state != CONNECTION_CLOSED) {
        list = list_of(connection);
        DL_APPEND(*list, connection);
    }
}

static size_t unread_bytes(const struct connection *connection)
{
    return uv_stream_get_write_queue_size((const uv_stream_t *)&connection->tcp);
}

void connection_weigh(struct connection *connection)
{
    struct server *server = connection->server;
    size_t bytes = 0;
    if (connection->state != CONNECTION_CLOSED) {
        connection->queued = unread_bytes(connection) > 0 ? connection->queued : 0;
        bytes = connection->queued + wire_buffered(&connection->responder.wire);
    }
    if (bytes > 0 && connection->buffered == 0) {
        DL_APPEND2(server->holders, connection, prev_holder, next_holder);
    } else if (bytes == 0 && connection->buffered > 0) {
        DL_DELETE2(server->holders, connection, prev_holder, next_holder);
    }
    server->buffered += bytes - connection->buffered;
    connection->buffered = bytes;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    wire_discard_input(&connection->responder.wire);
    const struct server_options *options = &connection->server->options;
    if (handle->type == UV_TCP && connection->refusal && options->handlers.on_refusal) {
        options->handlers.on_refusal(options->context, connection->peer, connection->refusal);
    }
    connection_release(connection);
}

static void note_refusal(struct connection *connection, const char *reason)
{
    if (reason == NULL || connection->refusal != NULL) {
        return;
    }
    struct sockaddr_storage socket_address = {0};
    int size = sizeof(socket_address);
    uv_tcp_getpeername(&connection->tcp, (struct sockaddr *)&socket_address, &size);
    struct address peer = address_of_socket(&socket_address);
    connection->peer = alloc_string(address_format(&peer).text);
    connection->refusal = alloc_string(reason);
}

void connection_drop(struct connection *connection, const char *reason)
{
    if (connection->state == CONNECTION_CLOSED) {
        return;
    }
    note_refusal(connection, reason);
    change_state(connection, CONNECTION_CLOSED);
    connection_weigh(connection);
    connection->server->connection_count--;
    uv_close((uv_handle_t *)&connection->tcp, on_handle_closed);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
}

static void on_timeout(uv_timer_t *timer)
{
    connection_drop(timer->data, NULL);
}

void connection_part(struct connection *connection)
{
    if (connection->state >= CONNECTION_PARTING) {
        return;
    }
    change_state(connection, CONNECTION_PARTING);
    stream_end(&connection->tcp);
    uv_timer_start(&connection->timer, on_timeout, PARTING_MS, 0);
}

void connection_transmit(struct connection *connection, struct bytes output)
{
    if (output.size == 0) {
        return;
    }
    size_t limit = connection->server->options.limits.unread_bytes;
    if (unread_bytes(connection) > limit) {
        struct error error;
        error_set(&error, "the client does not read its replies, past the limit of %zu bytes",
                  limit);
        connection_drop(connection, error.message);
        return;
    }
    connection_weigh(connection);
    stream_write(&connection->tcp, output);
    connection->queued += output.size;
    connection_weigh(connection);
}

void connection_conclude(struct connection *connection, const struct responder_event *event)
{
    bool refused = event->kind == RESPONDER_REFUSED;
    if (refused && connection->state < CONNECTION_PARTING) {
        /* Sending the refusal may meet another limit, which is not the cause. */
        note_refusal(connection, event->reason);
    }
    connection_transmit(connection, event->output);
    if (refused) {
        connection_part(connection);
    }
}

void connection_refuse(struct connection *connection, const char *exception, const char *message)
{
    struct arena arena = {0};
    struct responder_event event =
        responder_refuse(&connection->responder, &arena, exception, message);
    connection_conclude(connection, &event);
    arena_free(&arena);
}

void connection_refuse_for_now(struct connection *connection, const char *format, ...)
{
    if (connection->state >= CONNECTION_PARTING) {
        return;
    }
    struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    connection_refuse(connection, EXCEPTION_RETRIABLE, arena_vformat(&arena, format, arguments));
    va_end(arguments);
    arena_free(&arena);
}

static void on_handshake_timeout(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    connection_refuse_for_now(connection,
                              "the handshake took too long: the limit is %" PRIu64 " ms",
                              connection->server->options.limits.handshake_ms);
}

void connection_limit_buffers(struct server *server)
{
    size_t limit = server->options.limits.buffer_bytes;
    struct connection *holder;
    struct connection *next;
    if (server->buffered > limit) {
        /* Write queues drain without telling. */
        DL_FOREACH_SAFE2 (server->holders, holder, next, next_holder) {
            connection_weigh(holder);
        }
    }
    while (server->buffered > limit) {
        holder = server->holders;
        connection_refuse_for_now(
            holder,
            "the unfinished frames and unread replies of all connections are past the "
            "limit of %zu bytes",
            limit);
        wire_discard_input(&holder->responder.wire);
        if (unread_bytes(holder) > 0) {
            connection_drop(holder, NULL);
        } else {
            connection_weigh(holder);
        }
    }
}

static void on_idle_alarm(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    if (connection->call_count > 0) {
        return;
    }
    if (uv_now(timer->loop) < connection->idle_until) {
        alarm_set(timer, on_idle_alarm, connection->idle_until);
    } else {
        connection_drop(connection, NULL);
    }
}

void connection_watch_idleness(struct connection *connection)
{
    connection->idle_until =
        uv_now(connection->timer.loop) + connection->server->options.limits.idle_ms;
    alarm_set(&connection->timer, on_idle_alarm, connection->idle_until);
}

static void limit_token_connections(struct server *server, struct bytes owner)
{
    struct connection *oldest = NULL;
    struct connection *connection;
    unsigned count = 0;
    DL_FOREACH (server->admitted, connection) {
        if (bytes_equal(connection->owner, owner) && count++ == 0) {
            oldest = connection;
        }
    }
    if (count > server->options.limits.token_connections) {
        connection_refuse_for_now(oldest, "its token has too many connections: the limit is %u",
                                  server->options.limits.token_connections);
    }
}

void connection_admit(struct connection *connection)
{
    change_state(connection, CONNECTION_ADMITTED);
    uv_timer_stop(&connection->timer);
    connection_watch_idleness(connection);
    if (connection->server->responder_options.demands_token) {
        limit_token_connections(connection->server, connection->owner);
    }
}

struct connection *connection_create(struct server *server)
{
    struct connection *connection = alloc_zeroed(1, sizeof(*connection));
    *connection = (struct connection){server, CONNECTION_SHAKING_HANDS, .references = 2};
    uv_tcp_init(server->listeners[0].loop, &connection->tcp);
    uv_timer_init(server->listeners[0].loop, &connection->timer);
    connection->tcp.data = connection->timer.data = connection;
    struct digest_nonce nonce = digest_fresh_nonce();
    responder_init(&connection->responder, &server->responder_options, &nonce);
    uv_timer_start(&connection->timer, on_handshake_timeout, server->options.limits.handshake_ms,
                   0);
    DL_APPEND(server->half_open, connection);
    server->connection_count++;
    server->references++;
    return connection;
}
