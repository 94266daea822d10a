/* Harmless calls straight to RMs, made side by side. */
#ifndef PROXY_CTL_PROBE_H
#define PROXY_CTL_PROBE_H

#include "common/base/arena.h"
#include "common/net/address.h"
#include "common/yarn/client.h"

struct probe {
    struct address address;
    bool scheduler; /* or else it is a client port */

    /* The findings, in the arena. */
    const char *fault;       /* NULL if the port answers as an active RM's of that kind does */
    node_report_array nodes; /* of a client port */
};

/* Blocks for a few seconds at most. */
void probe_all(struct arena *arena, struct probe *probes, size_t count);

#endif
