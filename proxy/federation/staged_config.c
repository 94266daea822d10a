#include "proxy/federation/staged_config.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/config/machine_list.h"
#include "proxy/config/text_file.h"
#include "proxy/federation/apply_snapshot.h"
#include "proxy/store/common/draft.h"
#include "proxy/store/file/file_store.h"

struct staged_config staged_config_begin(const struct federation *federation)
{
    return (struct staged_config){
        .basis = policy_basis_copy(federation->scope, federation->tiers_json, NULL),
        .numbered = federation->names.count,
        .queues_json = json_incref(federation->queues_json),
        .hash_key = federation->view.hash_key,
        .members = federation->view.members,
    };
}

bool staged_config_read_members(struct staged_config *staged, const struct settings *settings,
                                struct error *error)
{
    struct policy_basis *basis = &staged->basis;
    if (settings->zookeeper.address == NULL) {
        if (!settings_number_subclusters(settings, &basis->names, &staged->members, error)) {
            return false;
        }
        basis->known = staged->members;
    }
    return subcluster_number(&basis->names, settings->home, error) != NO_SUBCLUSTER;
}

bool staged_config_read_policy_file(struct staged_config *staged, const struct settings *settings,
                                    struct error *error)
{
    struct policy_basis *basis = &staged->basis;
    return file_store_peek(settings, policy_basis_scope(basis), &staged->policies, error) &&
           policy_basis_set_default(&basis->names, settings->default_policy,
                                    staged->policies.queues, error);
}

bool staged_config_keep_policies(struct staged_config *staged, const struct settings *settings,
                                 struct error *error)
{
    struct policy_basis *basis = &staged->basis;
    return snapshot_read_policies(&basis->names, &basis->known, staged->queues_json, basis->tiers,
                                  settings->default_policy, &staged->policies, error);
}

bool staged_config_read_machine_list(struct staged_config *staged, const char *path,
                                     struct error *error)
{
    if (path == NULL) {
        staged->topology = topology_create(&staged->hash_key);
        return true;
    }
    free(staged->machine_list);
    staged->machine_list = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    if (staged->machine_list != NULL) {
        struct machine_list_basis basis = {
            .names = &staged->basis.names, .members = staged->members, .key = staged->hash_key};
        staged->topology = machine_list_read(staged->machine_list, path, &basis, error);
    }
    return staged->topology != NULL;
}

const char *staged_config_copy_path(struct arena *arena, const struct settings *settings)
{
    return arena_format(arena, "%s/last-machine-list.csv", settings->state_dir);
}

bool staged_config_save_copy(const struct staged_config *staged, const struct settings *settings,
                             struct error *error)
{
    if (staged->machine_list == NULL) {
        return true;
    }
    struct arena arena = {0};
    const char *path = staged_config_copy_path(&arena, settings);
    char *old = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    bool saved = (old != NULL && strcmp(old, staged->machine_list) == 0) ||
                 draft_save(path, staged->machine_list, error);
    free(old);
    arena_free(&arena);
    return saved;
}

bool staged_config_claim_names(const struct staged_config *staged, struct federation *federation)
{
    if (federation->names.count != staged->numbered ||
        federation->queues_json != staged->queues_json) {
        return false;
    }
    for (int s = staged->numbered; s < staged->basis.names.count; s++) {
        subcluster_number(&federation->names, staged->basis.names.names[s], &(struct error){0});
    }
    return true;
}

void staged_config_free(struct staged_config *staged)
{
    policy_basis_free(&staged->basis);
    json_decref(staged->queues_json);
    policy_file_free(&staged->policies);
    topology_destroy(staged->topology);
    free(staged->machine_list);
}
