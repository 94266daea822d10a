/* Making a TCP connection: the name is looked up off the loop, and its addresses are tried in turn.
 */
#ifndef COMMON_NET_DIAL_H
#define COMMON_NET_DIAL_H

#include <uv.h>

#include "common/net/address.h"

/* The first packet of a connection has this socket priority, unless it is made `as_an_am`. The
 * node's redirect lets those pass. Setting it takes no privilege, and no type of service maps to
 * it. */
enum { DIAL_DIRECT_PRIORITY = 5 };

struct dial;

/* Gets a connected handle, for stream_discard, or else NULL and libuv's error. */
typedef void dial_callback(void *context, uv_tcp_t *tcp, int status);

/* The callback runs once, from the loop, and ends the life of the dial. */
struct dial *dial_start(uv_loop_t *loop, const struct address *address, bool as_an_am,
                        dial_callback *callback, void *context);

/* Ends a dial whose callback has not run, and now never will. */
void dial_cancel(struct dial *dial);

#endif
