/* All that the daemon knows of the federation, as data. */
#ifndef PROXY_FEDERATION_STATE_H
#define PROXY_FEDERATION_STATE_H

#include "common/net/worker.h"
#include "proxy/config/file_watch.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/config/settings/settings.h"
#include "proxy/core/step/view.h"
#include "proxy/federation/sealing_key.h"
#include "proxy/rm/directory.h"
#include "proxy/store/store.h"

/* Others may read it, but only the federation and its snapshots write it, and topology discovery
 * its topology and inventory. */
struct federation {
    struct view view;
    struct directory directory;
    struct store *store;         /* from federation_start to federation_stop */
    struct sealing_key *sealing; /* the same */
    struct worker *worker;       /* the same */

    /* Of the last snapshot that was applied. */
    int64_t version;
    json_t *queues_json;
    json_t *tiers_json;              /* or NULL */
    json_t *router_json;             /* or NULL */
    json_t *all_drains;              /* those in force, with every key that the API shows */
    json_t *drains[MAX_SUBCLUSTERS]; /* borrowed from those, or NULL */
    json_t *host_drains;             /* those in force, by name or pattern */
    char *states[MAX_SUBCLUSTERS];   /* of each member, such as "SC_RUNNING" */

    subcluster_set running; /* the members whose state lets them take asks */
    struct policy_scope scope;

    const struct settings *settings;
    const struct log *log;
    struct file_watch *machine_list_watch;
    struct error machine_list_fault; /* why the last good list is in force, or empty */
    bool machine_list_copied;        /* the file, as it is, has been saved in state_dir */
    uint64_t machine_list_at;        /* the loop's time when a list last moved a host */
    struct matching *matching;       /* of hosts and drains, while the worker is at it */
    uv_timer_t expiry;               /* of the next drain */

    /* What the view points to. */
    struct subcluster_names names;
    struct queues *queues;
    struct topology *topology;
    struct inventory *inventory;
    struct shortages shortages;
    struct arena drain_names;
    struct arena draining_names;
};

#endif
