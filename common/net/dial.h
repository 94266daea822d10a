/* Making a TCP connection: the name is looked up off the loop, and its addresses are tried in turn.
 */
#ifndef COMMON_NET_DIAL_H
#define COMMON_NET_DIAL_H

#include <uv.h>

#include "common/net/address.h"

struct dial;

/* Gets a connected handle, for stream_discard, or else NULL and libuv's error. */
typedef void dial_callback(void *context, uv_tcp_t *tcp, int status);

/* The callback runs once, from the loop, and ends the life of the dial. */
struct dial *dial_start(uv_loop_t *loop, const struct address *address, dial_callback *callback,
                        void *context);

/* Ends a dial whose callback has not run, and now never will. */
void dial_cancel(struct dial *dial);

#endif
