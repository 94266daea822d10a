/* One simulated sub-cluster: a model RM behind its two IPC ports, and the faults between them. */
#ifndef PROXY_SIM_SERVER_STATION_H
#define PROXY_SIM_SERVER_STATION_H

#include "common/net/server.h"
#include "proxy/sim/server/shape.h"

/* The owner may change these at any time. Each counter falls by one with a call that it hits. */
struct station_faults {
    bool frozen; /* it takes connections, and neither answers nor schedules */
    int64_t delay_ms;
    int64_t refusals[METHOD_COUNT]; /* a YarnException, and the RM does not see the call */
    int64_t losses[METHOD_COUNT];   /* the RM serves the call, and the connection closes */
};

struct station {
    const char *id;
    struct rm *rm;
    struct address addresses[PORT_COUNT];
    struct station_faults faults;
    struct server *servers[PORT_COUNT];
    struct held_call *held;
    uv_loop_t *loop;
    struct arena arena;
};

/* Starts to listen. Close it whether or not this succeeds. It must not move, and the shape must
 * outlive it. */
bool station_open(struct station *station, uv_loop_t *loop, const struct subcluster_shape *shape,
                  struct error *error);
void station_close(struct station *station);

bool station_is_up(const struct station *station);

/* The RM's process ends, and its faults with it. */
void station_stop(struct station *station);

/* A new process takes the same ports. It stops the old one first, if that still runs. */
bool station_restart(struct station *station, bool recover, struct error *error);

/* Lets the nodes heartbeat, and sends the answers that are due. */
void station_tick(struct station *station);

#endif
