/* A simulated federation on its own loop. Its user drives the loop, and so can wait in plain code.
 */
#ifndef PROXY_SIM_SERVER_CLUSTER_H
#define PROXY_SIM_SERVER_CLUSTER_H

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "proxy/sim/server/rm_server.h"

enum { CLUSTER_STOP_SIGNALS = 3 };

struct cluster {
    uv_loop_t loop;
    struct rm_server *rm_servers; /* the first is home */
    size_t count;
    const char *local_dir; /* holds nmPrivate */
    const char *machine_list;
    bool interrupted;
    uv_timer_t heartbeat;
    uv_signal_t signals[CLUSTER_STOP_SIGNALS];
    struct arena arena;
};

/* Opens every sub-cluster, with its files in `folder`. Close it whether or not this succeeds. It
 * must not move, and the shape must outlive it. */
bool cluster_open(struct cluster *cluster, const struct cluster_spec *spec, const char *folder,
                  struct error *error);
void cluster_close(struct cluster *cluster);

/* Handles events, waiting for one node heartbeat at most. False once a signal has asked to stop. */
bool cluster_turn(struct cluster *cluster);

int64_t cluster_now(const struct cluster *cluster);

/* Submits a managed application at home, under a new id. */
struct application_id cluster_submit(struct cluster *cluster, struct submission submission,
                                     const char *user);

/* Where the tokens file of an AM's container is. */
const char *cluster_tokens_path(const struct cluster *cluster, struct container_id container,
                                struct arena *arena);

/* Replaces a file in one step, so that a reader never sees half of it. Its mode is 0600. An error
 * names the path. */
bool cluster_write_file(const char *path, struct bytes contents, struct error *error);

#endif
