#include "common/net/server.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/net/connection.h"
#include "common/net/stream.h"

struct server_lookup {
    struct connection *connection;
};

struct server_call {
    struct connection *connection;
    struct call_stamp stamp;
    uint8_t client_id[CLIENT_ID_SIZE];
};

static void start_lookup(struct connection *connection, struct bytes identifier)
{
    struct server *server = connection->server;
    /* Look-ups outlive their connections, so they need a count of their own. */
    if (server->lookup_count >= server->options.limits.connections) {
        connection_refuse_for_now(connection,
                                  "too many tokens are being looked up: the limit is %u",
                                  server->options.limits.connections);
        return;
    }
    struct server_lookup *lookup = alloc_zeroed(1, sizeof(*lookup));
    lookup->connection = connection;
    bytes_assign(&connection->owner, identifier);
    connection->references++;
    server->lookup_count++;
    server->options.handlers.on_lookup(server->options.context, lookup, identifier);
}

bool server_lookup_is_wanted(const struct server_lookup *lookup)
{
    return lookup->connection->state == CONNECTION_SHAKING_HANDS;
}

void server_lookup_set_owner(struct server_lookup *lookup, const char *owner)
{
    bytes_assign(&lookup->connection->owner, bytes_of_string(owner));
}

void server_lookup_set_note(struct server_lookup *lookup, struct bytes note)
{
    bytes_assign(&lookup->connection->note, note);
}

static void end_lookup(struct server_lookup *lookup)
{
    lookup->connection->server->lookup_count--;
    connection_release(lookup->connection);
    free(lookup);
}

void server_lookup_found(struct server_lookup *lookup, struct bytes password)
{
    if (server_lookup_is_wanted(lookup)) {
        struct arena arena = {0};
        struct responder_event event =
            responder_take_password(&lookup->connection->responder, &arena, password);
        connection_conclude(lookup->connection, &event);
        arena_free(&arena);
    }
    end_lookup(lookup);
}

void server_lookup_refuse(struct server_lookup *lookup, const char *exception, const char *message)
{
    if (server_lookup_is_wanted(lookup)) {
        connection_refuse(lookup->connection, exception, message);
    }
    end_lookup(lookup);
}

int server_lookup_take_redirected(struct server_lookup *lookup, struct address *called)
{
    uv_os_fd_t own;
    if (!server_lookup_is_wanted(lookup) ||
        uv_fileno((uv_handle_t *)&lookup->connection->tcp, &own) != 0 ||
        !address_before_redirect(own, called)) {
        return -1;
    }
    int descriptor = fcntl(own, F_DUPFD_CLOEXEC, 0);
    if (descriptor >= 0) {
        connection_drop(lookup->connection, NULL);
        end_lookup(lookup);
    }
    return descriptor;
}

static void start_call(struct connection *connection, const struct responder_event *event)
{
    const struct server *server = connection->server;
    if (connection->call_count >= server->options.limits.calls) {
        connection_refuse_for_now(connection,
                                  "too many calls are outstanding on a connection: the limit is %u",
                                  server->options.limits.calls);
        return;
    }
    struct server_call *call = alloc_zeroed(1, sizeof(*call));
    *call = (struct server_call){connection, .stamp = event->stamp};
    if (event->stamp.client_id.size > 0) {
        call->stamp.client_id.data =
            memcpy(call->client_id, event->stamp.client_id.data, event->stamp.client_id.size);
    }
    connection->references++;
    connection->call_count++;
    struct server_request request = {
        .method = event->method,
        .argument = event->argument,
        .block = event->block,
        .token = server->responder_options.demands_token ? &connection->responder.token : NULL,
        .note = connection->note,
        .user = connection->responder.user,
    };
    server->options.handlers.on_call(server->options.context, call, &request);
}

static void end_call(struct server_call *call)
{
    struct connection *connection = call->connection;
    connection->call_count--;
    if (connection->state == CONNECTION_ADMITTED) {
        connection_watch_idleness(connection);
    }
    connection_release(connection);
    free(call);
}

void server_call_answer(struct server_call *call, const struct outcome *outcome)
{
    struct connection *connection = call->connection;
    if (connection->state == CONNECTION_ADMITTED) {
        static struct arena arena; /* keeps its block for the next answer */
        connection_transmit(connection,
                            responder_reply(&connection->responder, &arena, &call->stamp, outcome));
        arena_reset(&arena);
    }
    end_call(call);
}

void server_call_hang_up(struct server_call *call)
{
    connection_part(call->connection);
    end_call(call);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct connection *connection = stream->data;
    if (size < 0) {
        connection_drop(connection, NULL);
    }
    static struct arena arena; /* keeps its block, as reads never nest */
    struct bytes input = {(const uint8_t *)buffer->base, size > 0 ? (size_t)size : 0};
    while (connection->state < CONNECTION_PARTING) {
        struct responder_event event = responder_read(&connection->responder, &arena, &input);
        if (event.kind == RESPONDER_DRAINED) {
            break;
        }
        connection_conclude(connection, &event);
        if (event.kind == RESPONDER_LOOKUP) {
            start_lookup(connection, event.identifier);
        } else if (event.kind == RESPONDER_ADMITTED) {
            connection_admit(connection);
        } else if (event.kind == RESPONDER_CALL) {
            start_call(connection, &event);
        }
        arena_reset(&arena);
    }
    arena_reset(&arena);
    if (connection->state >= CONNECTION_PARTING) {
        wire_discard_input(&connection->responder.wire);
    }
    connection_weigh(connection);
    connection_limit_buffers(connection->server);
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct server *server = listener->data;
    if (status < 0) {
        if (server->options.handlers.on_refusal != NULL) {
            server->options.handlers.on_refusal(server->options.context, "unknown",
                                                uv_strerror(status));
        }
        return;
    }
    struct connection *connection = connection_create(server);
    uv_stream_t *stream = (uv_stream_t *)&connection->tcp;
    if (uv_accept(listener, stream) != 0 ||
        uv_read_start(stream, stream_share_buffer, on_read) != 0) {
        connection_drop(connection, NULL);
        return;
    }
    uv_tcp_nodelay(&connection->tcp, true);
    if (server->connection_count > server->options.limits.connections) {
        struct connection *oldest = server->half_open;
        connection_refuse_for_now(oldest, "the server has too many connections: the limit is %u",
                                  server->options.limits.connections);
        connection_drop(oldest, NULL);
    }
}

struct server_options server_default_options(void)
{
    return (struct server_options){
        .address = {.host = "127.0.0.1"},
        .descriptor = -1,
        .protections = PROTECTION_ANY,
        .limits =
            {
                .handshake_frame_bytes = (size_t)8 << 10,
                .frame_bytes = (size_t)64 << 20,
                .unread_bytes = (size_t)4 << 20,
                .buffer_bytes = (size_t)192 << 20,
                .handshake_ms = 10000,
                .idle_ms = 120000,
                .connections = 4096,
                .token_connections = 8,
                .calls = 128,
            },
    };
}

/* Without a free descriptor there is no accept, and so no chance to drop a half-open connection. */
static unsigned affordable_connections(unsigned wanted)
{
    struct rlimit descriptors = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return (unsigned)MIN(wanted, descriptors.rlim_cur / 2);
}

static bool listen_on(struct server *server, uv_loop_t *loop, int descriptor, struct error *error)
{
    uv_tcp_t *listener = &server->listeners[server->listener_count++];
    server->references++;
    uv_tcp_init(loop, listener);
    listener->data = server;
    int status = uv_tcp_open(listener, descriptor);
    if (status == 0) {
        status = uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    } else {
        close(descriptor);
    }
    return status == 0 ||
           error_set(error, "cannot listen on descriptor %d: %s", descriptor, uv_strerror(status));
}

bool server_listen_also(struct server *server, int descriptor, struct error *error)
{
    return listen_on(server, server->listeners[0].loop, descriptor, error);
}

struct server *server_start(uv_loop_t *loop, const struct server_options *options,
                            struct error *error)
{
    int descriptor =
        options->descriptor >= 0 ? options->descriptor : address_listen(&options->address, error);
    if (descriptor < 0) {
        return NULL;
    }
    struct server *server = alloc_zeroed(1, sizeof(*server));
    *server = (struct server){
        .options = *options,
        .responder_options = {options->handlers.on_lookup != NULL, options->protocol,
                              options->protections, options->limits.handshake_frame_bytes,
                              options->limits.frame_bytes},
        .address = address_of_listener(descriptor),

    };
    server->options.limits.connections = affordable_connections(options->limits.connections);
    if (!listen_on(server, loop, descriptor, error)) {
        server_stop(server);
        return NULL;
    }
    return server;
}

struct address server_address(const struct server *server)
{
    return server->address;
}

static void on_listener_closed(uv_handle_t *listener)
{
    connection_release_server(listener->data);
}

void server_stop(struct server *server)
{
    if (server == NULL) {
        return;
    }
    server->options.handlers = (struct server_handlers){0};
    while (server->half_open != NULL || server->admitted != NULL) {
        connection_drop(server->half_open ? server->half_open : server->admitted, NULL);
    }
    for (size_t i = 0; i < server->listener_count; i++) {
        uv_close((uv_handle_t *)&server->listeners[i], on_listener_closed);
    }
}
