#include "proxy/core/ledger/topology_hints.h"

/* The view changes without an event, so an application that waits for it has to look. */
enum { LOOK_AGAIN_MS = 20 };

void topology_hints_note_reply(const struct step *step, int subcluster,
                               const struct allocate_response *reply)
{
    struct topology_hints *topology_hints = &step->update->topology_hints;
    for (size_t i = 0; i < reply->allocated.count; i++) {
        *ARRAY_PUSH(step->arena, topology_hints->seen_hosts) =
            (struct seen_host){reply->allocated.items[i].host, NULL, subcluster};
    }
    for (size_t i = 0; i < reply->updated_nodes.count; i++) {
        const struct node_report *node = &reply->updated_nodes.items[i];
        if (node_is_present(node)) {
            *ARRAY_PUSH(step->arena, topology_hints->seen_hosts) =
                (struct seen_host){node->host, node->rack, subcluster};
        }
    }
}

void topology_hints_note_asks(const struct demand *demand, const struct step *step,
                              const struct allocate_request *request)
{
    for (size_t i = 0; i < request->asks.count && demand->unlocated > 0; i++) {
        const struct ask *ask = &request->asks.items[i];
        if (ask->containers > 0 &&
            topology_locate(step->view->topology, ask->resource_name).kind == LOCATION_UNKNOWN) {
            *ARRAY_PUSH(step->arena, step->update->topology_hints.unknown_names) =
                ask->resource_name;
        }
    }
}

/* Where all goes to home, or all to everybody, the place of a host changes nothing. */
static bool places_matter(const struct ask_targets *targets)
{
    return (targets->usable & ~subcluster_bit(targets->view->home)) != 0 &&
           !policy_copies_counts(targets->policy);
}

static bool labels_matter(const struct ask_targets *targets)
{
    return targets->has_labels && subcluster_count(targets->usable) > 1;
}

void topology_hints_note_wants(const struct demand *demand, const struct ask_targets *targets,
                               const struct step *step)
{
    struct topology_hints *topology_hints = &step->update->topology_hints;
    if (demand->need > 0 && places_matter(targets)) {
        topology_hints->wants_locations = demand->located > 0;
        topology_hints->wants_strict = demand->located > 0 && demand->strict > 0;
        /* What the first listings do not show of the placeless names, no later one will. */
        int64_t given_up = step->view->awaits_listings ? 0 : demand->placeless;
        topology_hints->wants_unknown = demand->unlocated > given_up;
    }
    bool wants_labels = demand->need > 0 && labels_matter(targets);
    topology_hints->wants_node_lists =
        wants_labels || (demand->need > 0 && step->view->host_drains.count > 0);
    if ((topology_hints->wants_unknown || wants_labels) && step->view->awaits_listings) {
        step_wake_at(step, step->now + LOOK_AGAIN_MS);
    }
}

bool topology_hints_key_must_wait(const struct ask_targets *targets, const struct key *key)
{
    return targets->view->awaits_listings &&
           ((key->unlocated > 0 && places_matter(targets)) ||
            (labels_matter(targets) && *ask_targets_label(targets, key) != '\0'));
}
