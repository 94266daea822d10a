#include "proxy/daemon/candidate.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/config/machine_list.h"
#include "proxy/config/text_file.h"
#include "proxy/daemon/snapshot.h"
#include "proxy/store/draft.h"
#include "proxy/store/file/file_store.h"

struct candidate candidate_begin(const struct federation *federation)
{
    return (struct candidate){
        .basis = policy_basis_copy(federation->scope, federation->tiers_json, NULL),
        .numbered = federation->names.count,
        .queues_json = json_incref(federation->queues_json),
        .hash_key = federation->view.hash_key,
        .members = federation->view.members,
    };
}

bool candidate_read_members(struct candidate *candidate, const struct settings *settings,
                            struct error *error)
{
    struct policy_basis *basis = &candidate->basis;
    if (settings->zookeeper.address == NULL) {
        if (!settings_number_subclusters(settings, &basis->names, &candidate->members, error)) {
            return false;
        }
        basis->known = candidate->members;
    }
    return subcluster_number(&basis->names, settings->home, error) != NO_SUBCLUSTER;
}

bool candidate_read_policy_file(struct candidate *candidate, const struct settings *settings,
                                struct error *error)
{
    struct policy_basis *basis = &candidate->basis;
    return file_store_peek(settings, policy_basis_scope(basis), &candidate->policies, error) &&
           policy_basis_set_default(&basis->names, settings->default_policy,
                                    candidate->policies.queues, error);
}

bool candidate_keep_policies(struct candidate *candidate, const struct settings *settings,
                             struct error *error)
{
    struct policy_basis *basis = &candidate->basis;
    return snapshot_read_policies(&basis->names, &basis->known, candidate->queues_json,
                                  basis->tiers, settings->default_policy, &candidate->policies,
                                  error);
}

bool candidate_read_machine_list(struct candidate *candidate, const char *path, struct error *error)
{
    if (path == NULL) {
        candidate->topology = topology_create(&candidate->hash_key);
        return true;
    }
    free(candidate->machine_list);
    candidate->machine_list = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    if (candidate->machine_list != NULL) {
        struct machine_list_basis basis = {.names = &candidate->basis.names,
                                           .members = candidate->members,
                                           .key = candidate->hash_key};
        candidate->topology = machine_list_read(candidate->machine_list, path, &basis, error);
    }
    return candidate->topology != NULL;
}

const char *candidate_copy_path(struct arena *arena, const struct settings *settings)
{
    return arena_format(arena, "%s/last-machine-list.csv", settings->state_dir);
}

bool candidate_save_copy(const struct candidate *candidate, const struct settings *settings,
                         struct error *error)
{
    if (candidate->machine_list == NULL) {
        return true;
    }
    struct arena arena = {0};
    const char *path = candidate_copy_path(&arena, settings);
    char *old = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    bool saved = (old != NULL && strcmp(old, candidate->machine_list) == 0) ||
                 draft_save(path, candidate->machine_list, error);
    free(old);
    arena_free(&arena);
    return saved;
}

bool candidate_claim_names(const struct candidate *candidate, struct federation *federation)
{
    if (federation->names.count != candidate->numbered ||
        federation->queues_json != candidate->queues_json) {
        return false;
    }
    for (int s = candidate->numbered; s < candidate->basis.names.count; s++) {
        subcluster_number(&federation->names, candidate->basis.names.names[s], &(struct error){0});
    }
    return true;
}

void candidate_free(struct candidate *candidate)
{
    policy_basis_free(&candidate->basis);
    json_decref(candidate->queues_json);
    policy_file_free(&candidate->policies);
    topology_destroy(candidate->topology);
    free(candidate->machine_list);
}
