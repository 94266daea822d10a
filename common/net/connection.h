/* The life of a server's connections: their output, their timers, the limits that they share, and
 * their end. Only server.c, which accepts and reads them, uses this. */
#ifndef COMMON_NET_CONNECTION_H
#define COMMON_NET_CONNECTION_H

#include <uv.h>

#include "common/ipc/responder.h"
#include "common/net/server_options.h"

struct server {
    struct server_options options;
    struct responder_options responder_options;
    struct address address;
    uv_tcp_t listeners[2];
    size_t listener_count;
    struct connection *half_open; /* not yet admitted, or parting; each list has the oldest first */
    struct connection *admitted;
    struct connection *holders; /* those with buffered bytes, by how long they have had some */
    size_t buffered;
    size_t connection_count;
    size_t lookup_count;
    size_t references; /* the listeners and the connections */
};

enum connection_state {
    CONNECTION_SHAKING_HANDS,
    CONNECTION_ADMITTED,
    CONNECTION_PARTING,
    CONNECTION_CLOSED
};

struct connection {
    struct server *server;
    enum connection_state state;
    unsigned references; /* the two handles, a look-up and the calls */
    unsigned call_count;
    uv_tcp_t tcp;
    uv_timer_t timer;
    uint64_t idle_until;
    struct responder responder;
    struct bytes owner; /* of its token */
    struct bytes note;
    size_t queued;   /* the output since the write queue was last empty */
    size_t buffered; /* its part of the server's */
    char *peer; /* these two are set by a refusal, and reported once the connection is closed */
    char *refusal;
    struct connection *prev, *next;
    struct connection *prev_holder, *next_holder;
};

/* A half-open connection with its handshake's time running. Its socket is yet to be accepted. */
struct connection *connection_create(struct server *server);

/* Each gives up a reference, and frees with the last. */
void connection_release(struct connection *connection);
void connection_release_server(struct server *server);

/* Ends the handshake. The oldest connection of its token's owner may have to give way. */
void connection_admit(struct connection *connection);

/* Starts the time of silence anew. */
void connection_watch_idleness(struct connection *connection);

/* Sends a copy, or closes if the client has too much unread. */
void connection_transmit(struct connection *connection, struct bytes output);

/* Does what every event may ask for: sends its output, and closes after a refusal. */
void connection_conclude(struct connection *connection, const struct responder_event *event);

void connection_refuse(struct connection *connection, const char *exception, const char *message);

/* For a limit that the client may be within when it comes again. */
void connection_refuse_for_now(struct connection *connection, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Closes after what has been written. */
void connection_part(struct connection *connection);

/* Closes at once. A reason makes it a refusal. */
void connection_drop(struct connection *connection, const char *reason);

/* Brings the connection's part of the buffered bytes up to date. */
void connection_weigh(struct connection *connection);

/* A sound client's bytes pass through in moments, so those that have stayed longest give way. No
 * frame may be in use. */
void connection_limit_buffers(struct server *server);

#endif
