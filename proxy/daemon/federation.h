/* The federation as the node's files describe it: the view that applications read, and the RMs'
 * addresses. */
#ifndef PROXY_DAEMON_FEDERATION_H
#define PROXY_DAEMON_FEDERATION_H

#include "proxy/config/settings.h"
#include "proxy/core/view.h"
#include "proxy/rm/directory.h"

struct federation {
    struct view view;
    struct directory directory;

    /* What the view points to. */
    struct subcluster_names names;
    struct queues *queues;
    struct topology *topology;
};

/* Reads the policy file and the machine list, and keeps nothing of `settings`. Fails with NULL, and
 * a message that names the file, the line and the cause. */
struct federation *federation_load(const struct settings *settings, struct error *error);

/* Takes NULL. */
void federation_destroy(struct federation *federation);

#endif
