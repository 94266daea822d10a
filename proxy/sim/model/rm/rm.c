/* The RM as a whole: its start, its calls, its ticks and its restarts. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>

#include "common/base/alloc.h"

enum { MINUTE = 60 * 1000 };

struct rm_config rm_default_config(void)
{
    return (struct rm_config){
        .cluster_timestamp = INT64_C(1700000000000),
        .minimum_mb = 1024,
        .maximum_mb = 8192,
        .maximum_vcores = 4,
        .locality_delay = 40,
        .rack_delay = -1,
        .off_switch_limit = 1,
        .am_expiry = INT64_C(10) * MINUTE,
        .am_exit_delay = INT64_C(10) * MINUTE,
        .key_activation = INT64_C(15) * MINUTE,
        .max_attempts = 2,
        .max_finished = 1000,
    };
}

struct rm *rm_create(const struct rm_config *config)
{
    struct rm *rm = alloc_zeroed(1, sizeof(*rm));
    rm->config = *config;
    rm->cluster_timestamp = config->cluster_timestamp;
    rm->epoch = config->epoch;
    rm->key_id = rm->newest_key_id = 1;
    return rm;
}

void rm_destroy(struct rm *rm)
{
    rm->config.on_am = NULL;
    lifecycle_forget_all(rm);
    nodes_destroy(rm);
    free(rm);
}

struct outcome rm_call(struct rm *rm, const struct rm_caller *caller, enum method method,
                       struct bytes argument, int64_t now, struct arena *arena)
{
    struct call call = {rm, caller, method, argument, now, arena};
    rm->calls[method]++;
    rm->new_response = NULL;
    return method_is_master(method) ? scheduler_port_serve(&call) : client_port_serve(&call);
}

void rm_tick(struct rm *rm, int64_t now)
{
    rm->ticked_at = now;
    if (now >= rm->activate_at) {
        rm_activate_key(rm);
    }
    lifecycle_tick(rm, now);

    bool wanted = false;
    struct rm_application *application;
    DL_FOREACH (rm->active, application) {
        updates_grow(rm, application);
        wanted |= application->waiting != NULL;
    }
    for (struct node *node = rm->nodes; wanted && node != NULL; node = node->hh.next) {
        scheduler_heartbeat(rm, node);
    }
}

void rm_restart(struct rm *rm, bool recover, int64_t now)
{
    rm->cluster_timestamp++;
    rm->last_number = 0;
    if (recover) {
        rm->epoch++;
        lifecycle_recover(rm, now);
    } else {
        rm->epoch = rm->config.epoch;
        rm->key_id = ++rm->newest_key_id;
        lifecycle_forget_all(rm);
    }
}
