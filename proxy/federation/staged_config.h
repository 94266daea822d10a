/* What the node's files lead to, before any of it is in force. It works on copies of what the
 * federation knows, so a worker can read the files while the loop goes on. */
#ifndef PROXY_FEDERATION_STAGED_CONFIG_H
#define PROXY_FEDERATION_STAGED_CONFIG_H

#include "proxy/config/policy/policy_basis.h"
#include "proxy/federation/state.h"

struct staged_config {
    struct policy_basis basis; /* its names go on from the federation's */
    int numbered;              /* how many of them the federation had */
    json_t *queues_json;       /* those that were in force */
    struct hash_key hash_key;

    subcluster_set members;
    struct policy_file policies;
    struct topology *topology;
    char *machine_list; /* its text */
};

/* For staged_config_free. */
struct staged_config staged_config_begin(const struct federation *federation);

/* These block, and fail with a message that names the file, the line and the cause. */
bool staged_config_read_members(struct staged_config *staged, const struct settings *settings,
                                struct error *error);
bool staged_config_read_policy_file(struct staged_config *staged, const struct settings *settings,
                                    struct error *error);
bool staged_config_read_machine_list(struct staged_config *staged, const char *path,
                                     struct error *error);

/* Reads the policies that are in force again, under the settings' default policy. */
bool staged_config_keep_policies(struct staged_config *staged, const struct settings *settings,
                                 struct error *error);

/* The copy of the last good machine list, for a start beside a bad one. */
const char *staged_config_copy_path(struct arena *arena, const struct settings *settings);
bool staged_config_save_copy(const struct staged_config *staged, const struct settings *settings,
                             struct error *error);

/* Gives the new names the same numbers in the federation. Fails if the federation has
 * other names or policies by now, so that the files must be read again. */
bool staged_config_claim_names(const struct staged_config *staged, struct federation *federation);

void staged_config_free(struct staged_config *staged);

#endif
