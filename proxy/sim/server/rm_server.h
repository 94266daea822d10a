/* One simulated sub-cluster: a model RM behind its two IPC ports, and the faults between them. */
#ifndef PROXY_SIM_SERVER_RM_SERVER_H
#define PROXY_SIM_SERVER_RM_SERVER_H

#include "common/net/server.h"
#include "proxy/sim/server/cluster_spec.h"

/* The owner may change these at any time. Each counter falls by one with a call that it hits. */
struct rm_server_faults {
    bool frozen; /* it takes connections, and neither answers nor schedules */
    int64_t delay_ms;
    int64_t refusals[METHOD_COUNT]; /* a YarnException, and the RM does not see the call */
    int64_t losses[METHOD_COUNT];   /* the RM serves the call, and the connection closes */
};

struct rm_server {
    const char *id;
    struct rm *rm;
    struct address addresses[PORT_COUNT];
    struct rm_server_faults faults;
    struct server *servers[PORT_COUNT];
    struct held_call *held;
    uv_loop_t *loop;
    struct arena arena;
};

/* Starts to listen. Close it whether or not this succeeds. It must not move, and the shape must
 * outlive it. */
bool rm_server_open(struct rm_server *rm_server, uv_loop_t *loop,
                    const struct subcluster_spec *spec, struct error *error);
void rm_server_close(struct rm_server *rm_server);

bool rm_server_is_up(const struct rm_server *rm_server);

/* The RM's process ends, and its faults with it. */
void rm_server_stop(struct rm_server *rm_server);

/* A new process takes the same ports. It stops the old one first, if that still runs. */
bool rm_server_restart(struct rm_server *rm_server, bool recover, struct error *error);

/* Lets the nodes heartbeat, and sends the answers that are due. */
void rm_server_tick(struct rm_server *rm_server);

#endif
