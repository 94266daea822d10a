/* Connects an AM with the RM that it has called, after the redirect has led it to the daemon.
 *
 * An AM from before the switch-on may hold a token that its RM has rolled over. Only that RM can
 * check it. And an AM from after the switch-off must not come to depend on the daemon. So the
 * daemon opens a handshake at the RM, and from then on copies bytes both ways. Hadoop's client
 * answers a second offer as it did the first. */
#ifndef PROXY_AM_RELAY_H
#define PROXY_AM_RELAY_H

#include <uv.h>

#include "common/net/address.h"

struct relay;

/* A zeroed one is ready. */
struct relays {
    struct relay *list; /* the one that has been silent longest is first, and gives way */
    size_t count;
};

/* Takes over the socket of an AM that waits for the outcome of its handshake. If the RM cannot be
 * reached the socket is closed, and the AM tries again or fails over. */
void relay_start(struct relays *relays, uv_loop_t *loop, int descriptor, const struct address *rm);

/* The memory is freed as the loop runs on. */
void relay_close_all(struct relays *relays);

#endif
