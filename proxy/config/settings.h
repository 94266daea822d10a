/* The node's settings, amrmproxy.conf. docs/settings.md describes each. */
#ifndef PROXY_CONFIG_SETTINGS_H
#define PROXY_CONFIG_SETTINGS_H

#include "common/base/arena.h"
#include "common/base/log.h"
#include "common/net/address.h"
#include "policies/subclusters.h"

typedef ARRAY(struct address) address_array;
typedef ARRAY(const char *) path_array;

/* Both lists have the same length, 1 or more: the nth entries belong to the same RM. */
struct subcluster_settings {
    const char *id;
    address_array scheduler_address;
    address_array client_address;
};

typedef ARRAY(struct subcluster_settings) subcluster_settings_array;

/* Defaults are filled in, and paths are absolute. */
struct settings {
    struct arena arena;        /* owns all that the members point to */
    const char *home;          /* the id of one of `subclusters`, spelled as it is there */
    struct address ipc_listen; /* the hosts of both listeners are numeric */
    struct address http_listen;
    path_array local_dirs;
    const char *state_dir;
    const char *admin_token_file;
    const char *policy_file;  /* or NULL */
    const char *machine_list; /* or NULL */
    int64_t allocate_budget_ms;
    int64_t rm_timeout_ms;
    int64_t rebalance_after_ms; /* 0 for "off" */
    enum log_level log_level;
    subcluster_settings_array subclusters; /* 1 to MAX_SUBCLUSTERS, with distinct ids */
};

/* Reads and checks the file, but none of the files that it names. The result is for
 * settings_destroy. Fails with NULL, and a message that names the file, the line and the cause. */
struct settings *settings_load(const char *path, struct error *error);
void settings_destroy(struct settings *settings);

/* Numbers the sub-clusters in `names`, and leaves the set of them in `members`. Fails if `names`
 * is full. */
bool settings_number_subclusters(const struct settings *settings, struct subcluster_names *names,
                                 subcluster_set *members, struct error *error);

#endif
