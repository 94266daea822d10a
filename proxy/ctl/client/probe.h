/* Harmless calls straight to RMs, made side by side. */
#ifndef PROXY_CTL_CLIENT_PROBE_H
#define PROXY_CTL_CLIENT_PROBE_H

#include "common/base/arena.h"
#include "common/codec/codec.h"
#include "common/net/address.h"
#include "common/yarn/client.h"
#include "proxy/config/settings/settings.h"

struct probe {
    struct address address;
    bool scheduler; /* or else it is a client port */
    enum probe_question {
        PROBE_NODES,
        PROBE_QUEUES,
        PROBE_MAXIMUM
    } question;    /* to a client port */
    bool as_an_am; /* a scheduler port is called through the redirect, and has to be the daemon's */
    const char *user; /* whom to act for, or NULL */

    /* The findings, in the arena. */
    const char *fault;       /* NULL if the port answers as an active RM's of that kind does */
    const char *advice;      /* what to change, if the fault itself tells; or NULL */
    node_report_array nodes; /* of a client port */
    struct queue_tree queues;
    struct resource maximum; /* of one container */
};

/* Authenticates as the daemon would with `settings`, which may be NULL. Blocks for a few seconds,
 * or as long as a silent KDC takes. */
void probe_all(struct arena *arena, const struct settings *settings, struct probe *probes,
               size_t count);

#endif
