/* What the node's files lead to, before any of it is in force. It works on copies of what the
 * federation knows, so a worker can read the files while the loop goes on. */
#ifndef PROXY_DAEMON_CANDIDATE_H
#define PROXY_DAEMON_CANDIDATE_H

#include "proxy/config/policy_basis.h"
#include "proxy/daemon/federation_state.h"

struct candidate {
    struct policy_basis basis; /* its names go on from the federation's */
    int numbered;              /* how many of them the federation had */
    json_t *queues_json;       /* those that were in force */
    struct hash_key hash_key;

    subcluster_set members;
    struct policy_file policies;
    struct topology *topology;
    char *machine_list; /* its text */
};

/* For candidate_free. */
struct candidate candidate_begin(const struct federation *federation);

/* These block, and fail with a message that names the file, the line and the cause. */
bool candidate_read_members(struct candidate *candidate, const struct settings *settings,
                            struct error *error);
bool candidate_read_policy_file(struct candidate *candidate, const struct settings *settings,
                                struct error *error);
bool candidate_read_machine_list(struct candidate *candidate, const char *path,
                                 struct error *error);

/* Reads the policies that are in force again, under the settings' default policy. */
bool candidate_keep_policies(struct candidate *candidate, const struct settings *settings,
                             struct error *error);

/* The copy of the last good machine list, for a start beside a bad one. */
const char *candidate_copy_path(struct arena *arena, const struct settings *settings);
bool candidate_save_copy(const struct candidate *candidate, const struct settings *settings,
                         struct error *error);

/* Gives the candidate's new names the same numbers in the federation. Fails if the federation has
 * other names or policies by now, so that the files must be read again. */
bool candidate_claim_names(const struct candidate *candidate, struct federation *federation);

void candidate_free(struct candidate *candidate);

#endif
