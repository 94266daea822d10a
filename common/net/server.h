/* A Hadoop IPC server on a libuv loop. It demands a token, or believes the user that a client
 * names. The process must ignore SIGPIPE. */
#ifndef COMMON_NET_SERVER_H
#define COMMON_NET_SERVER_H

#include <uv.h>

#include "common/base/error.h"
#include "common/net/server_options.h"

struct server;

/* Any free port on 127.0.0.1, every protection, and limits above real use. */
struct server_options server_default_options(void);

/* NULL if it cannot listen. The options are copied. */
struct server *server_start(uv_loop_t *loop, const struct server_options *options,
                            struct error *error);

/* Takes over a second listening socket, whose connections count with the others. Call it once. */
bool server_listen_also(struct server *server, int descriptor, struct error *error);

/* Where it listens, with the real port. */
struct address server_address(const struct server *server);

/* Closes the listener and every connection. No handler runs afterwards. The memory is freed as the
 * loop runs on. Takes NULL. */
void server_stop(struct server *server);

/* Makes all tokens of this owner share one count of connections. By default each has its own. */
void server_lookup_set_owner(struct server_lookup *lookup, const char *owner);

/* Keeps a copy of `note` with the connection, for each of its calls. */
void server_lookup_set_note(struct server_lookup *lookup, struct bytes note);

/* Ends a look-up. The password is copied. */
void server_lookup_found(struct server_lookup *lookup, struct bytes password);

/* Ends a look-up, and the client gets the exception: EXCEPTION_INVALID_TOKEN makes it give up,
 * EXCEPTION_RETRIABLE and EXCEPTION_STANDBY make it come again. */
void server_lookup_refuse(struct server_lookup *lookup, const char *exception, const char *message);

/* If the client was redirected to this server, ends the look-up and gives the client's socket away,
 * with the address that it has called. Or else it gives -1, and the look-up goes on. */
int server_lookup_take_redirected(struct server_lookup *lookup, struct address *called);

/* False if the client has gone, so that work for it can be skipped. */
bool server_lookup_is_wanted(const struct server_lookup *lookup);

/* Ends a call with a result or an exception. The outcome is not kept. */
void server_call_answer(struct server_call *call, const struct outcome *outcome);

/* Ends a call without an answer, by closing its connection. */
void server_call_hang_up(struct server_call *call);

#endif
