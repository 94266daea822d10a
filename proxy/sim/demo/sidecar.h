/* The real daemon, run as a child in front of a simulated federation. */
#ifndef PROXY_SIM_DEMO_SIDECAR_H
#define PROXY_SIM_DEMO_SIDECAR_H

#include <sys/types.h>

#include "proxy/sim/server/cluster.h"

/* A bound socket that never listens. It keeps the port from others, and the daemon can take it. */
struct reserved_port {
    int descriptor; /* 0 if there is none */
    struct address address;
};

/* A zeroed one has not started. */
struct sidecar {
    pid_t pid; /* 0 once it has ended */
    struct reserved_port ipc;
    struct reserved_port http;
    const char *config;
    const char *admin_token_file;
    const char *log;
};

/* Writes settings into the cluster's folder, runs the amrmproxy that lies beside this program with
 * its log in the file `log`, and waits until it listens. Stop it whether or not this succeeds. */
bool sidecar_start(struct sidecar *sidecar, struct cluster *cluster, const char *log,
                   struct error *error);

/* False, with the place of the log, if the daemon has ended. */
bool sidecar_is_running(struct sidecar *sidecar, struct error *error);

void sidecar_stop(struct sidecar *sidecar);

#endif
