#include "proxy/daemon/federation.h"

#include <sodium.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/config/machine_list.h"
#include "proxy/config/policy_file.h"

static bool load_members(struct federation *federation, const struct settings *settings,
                         struct error *error)
{
    struct view *view = &federation->view;
    view->subclusters = &federation->names;
    if (!settings_number_subclusters(settings, view->subclusters, &view->members, error)) {
        return false;
    }
    view->active = view->members;
    view->home = subcluster_find(view->subclusters, settings->home);
    for (size_t i = 0; i < settings->subclusters.count; i++) {
        const struct subcluster_settings *member = &settings->subclusters.items[i];
        for (size_t rm = 0; rm < member->scheduler_address.count; rm++) {
            struct rm_address address = {.scheduler = member->scheduler_address.items[rm],
                                         .client = member->client_address.items[rm]};
            directory_add(&federation->directory, subcluster_find(view->subclusters, member->id),
                          &address);
        }
    }
    return true;
}

static bool load_policies(struct federation *federation, const char *path, struct error *error)
{
    federation->queues = policy_file_load(path, &federation->names, error);
    federation->view.queues = federation->queues;
    return federation->queues != NULL;
}

static bool load_topology(struct federation *federation, const char *path, struct error *error)
{
    federation->topology =
        machine_list_load(path, &federation->names, &federation->view.hash_key, error);
    federation->view.topology = federation->topology;
    return federation->topology != NULL;
}

struct federation *federation_load(const struct settings *settings, struct error *error)
{
    struct federation *federation = alloc_zeroed(1, sizeof(*federation));
    struct view *view = &federation->view;
    view->generation = 1;
    view->timing = (struct timing){
        .allocate_budget = settings->allocate_budget_ms,
        .rm_timeout = settings->rm_timeout_ms,
        .rebalance_after = settings->rebalance_after_ms,
    };
    randombytes_buf(&view->hash_key, sizeof(view->hash_key));

    /* Policies come before the machine list, which may name sub-clusters that take no weight. */
    if (!load_members(federation, settings, error) ||
        !load_policies(federation, settings->policy_file, error) ||
        !load_topology(federation, settings->machine_list, error)) {
        federation_destroy(federation);
        return NULL;
    }
    return federation;
}

void federation_destroy(struct federation *federation)
{
    if (federation != NULL) {
        topology_destroy(federation->topology);
        queues_destroy(federation->queues);
        subcluster_names_free(&federation->names);
        directory_free(&federation->directory);
        free(federation);
    }
}
