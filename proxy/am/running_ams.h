/* The AMs that run on this node, by the NodeManager's private files, whether or not they call the
 * daemon. It blocks on disks, and is safe on any thread. */
#ifndef PROXY_AM_RUNNING_AMS_H
#define PROXY_AM_RUNNING_AMS_H

#include <sys/types.h>
#include <time.h>

#include "common/base/arena.h"
#include "common/yarn/ids.h"
#include "common/yarn/master.h"

struct running_am {
    struct container_id container;
    time_t launched_at;
    pid_t pid; /* 0 until it is launched */
    bool has_substitute;
};
typedef ARRAY(struct running_am) running_am_array;

/* It finds every AM with a substitute. Of the others it finds those that run in their attempt's
 * first container, as nearly all do. What cannot be read is left out. */
running_am_array running_ams_list(string_array local_dirs, struct arena *arena);

/* The AMs that have got a substitute since that time, and whose process has not started yet, as
 * while the NodeManager fetches its files. */
running_am_array running_ams_launching(string_array local_dirs, time_t since, struct arena *arena);

#endif
