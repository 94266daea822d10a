/* One application's way to one sub-cluster's active RM. It carries calls and decides nothing: no
 * call that an RM may have acted on is sent again. */
#ifndef PROXY_RM_CHANNEL_H
#define PROXY_RM_CHANNEL_H

#include <uv.h>

#include "common/net/client.h"
#include "proxy/core/step/event.h"
#include "proxy/core/step/view.h"
#include "proxy/rm/directory.h"

struct channel;

/* What all channels share. It outlives them. */
struct transport {
    uv_loop_t *loop;
    struct directory *directory;
    const struct view *view;
    const char *own_user; /* the name that the daemon itself calls under, without Kerberos */
    struct authenticator *kerberos; /* or NULL */
    unsigned protections;
    const struct log *log;
};

/* The outcome is borrowed. The callback may start the next call, or destroy the channel. */
typedef void channel_callback(void *context, int subcluster, const struct outcome *outcome);

/* Nothing is sent yet. While the directory has no RM for the sub-cluster, calls fail unsent. */
struct channel *channel_create(const struct transport *transport, int subcluster,
                               channel_callback *callback, void *context);

/* Starts a call while no other is in flight. The call is copied. The callback comes once, from the
 * loop. */
void channel_call(struct channel *channel, const struct rm_call *call);

/* Drops a call in flight, without a callback. Its memory is freed as the loop runs on. Takes NULL.
 */
void channel_destroy(struct channel *channel);

#endif
