/* Notices the AMs that run on this node and do not call the daemon. It reads only the node's disks.
 */
#ifndef PROXY_APPS_BYPASS_H
#define PROXY_APPS_BYPASS_H

#include "proxy/am/running_ams.h"
#include "proxy/apps/table.h"

struct bypass;

struct bypass_status {
    running_am_array silent; /* those that run and have not called yet, however briefly */
    int64_t running;         /* how many have been reported while they ran */
    int64_t ended;           /* and how many only at their end */
};

/* All that it is given outlives the loop. */
struct bypass *bypass_create(uv_loop_t *loop, string_array local_dirs, const struct table *table,
                             const struct log *log);

/* It holds until the loop runs on. */
struct bypass_status bypass_status(const struct bypass *bypass);

/* The memory is freed as the loop runs on. */
void bypass_destroy(struct bypass *bypass);

#endif
