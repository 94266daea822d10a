#include "proxy/core/bearings.h"

/* The view changes without an event, so an application that waits for it has to look. */
enum { LOOK_AGAIN_MS = 20 };

void bearings_note_reply(const struct turn *turn, int subcluster,
                         const struct allocate_response *reply)
{
    struct bearings *bearings = &turn->update->bearings;
    for (size_t i = 0; i < reply->allocated.count; i++) {
        *ARRAY_PUSH(turn->arena, bearings->sightings) =
            (struct sighting){reply->allocated.items[i].host, NULL, subcluster};
    }
    for (size_t i = 0; i < reply->updated_nodes.count; i++) {
        const struct node_report *node = &reply->updated_nodes.items[i];
        if (node_is_present(node)) {
            *ARRAY_PUSH(turn->arena, bearings->sightings) =
                (struct sighting){node->host, node->rack, subcluster};
        }
    }
}

void bearings_note_asks(const struct demand *demand, const struct turn *turn,
                        const struct allocate_request *request)
{
    for (size_t i = 0; i < request->asks.count && demand->unlocated > 0; i++) {
        const struct ask *ask = &request->asks.items[i];
        if (ask->containers > 0 &&
            topology_locate(turn->view->topology, ask->resource_name).kind == LOCATION_UNKNOWN) {
            *ARRAY_PUSH(turn->arena, turn->update->bearings.unknown_names) = ask->resource_name;
        }
    }
}

/* Where all goes to home, or all to everybody, the place of a host changes nothing. */
static bool places_matter(const struct outlook *outlook)
{
    return (outlook->usable & ~subcluster_bit(outlook->view->home)) != 0 &&
           !policy_copies_counts(outlook->policy);
}

static bool labels_matter(const struct outlook *outlook)
{
    return outlook->has_labels && subcluster_count(outlook->usable) > 1;
}

void bearings_note_wants(const struct demand *demand, const struct outlook *outlook,
                         const struct turn *turn)
{
    struct bearings *bearings = &turn->update->bearings;
    if (demand->need > 0 && places_matter(outlook)) {
        bearings->wants_places = demand->located > 0;
        bearings->wants_strict = demand->located > 0 && demand->strict > 0;
        /* What the first listings do not show of the placeless names, no later one will. */
        int64_t given_up = turn->view->awaits_listings ? 0 : demand->placeless;
        bearings->wants_unknown = demand->unlocated > given_up;
    }
    bool wants_labels = demand->need > 0 && labels_matter(outlook);
    bearings->wants_roster =
        wants_labels || (demand->need > 0 && turn->view->host_drains.count > 0);
    if ((bearings->wants_unknown || wants_labels) && turn->view->awaits_listings) {
        turn_wake_at(turn, turn->now + LOOK_AGAIN_MS);
    }
}

bool bearings_hold_back(const struct outlook *outlook, const struct key *key)
{
    return outlook->view->awaits_listings &&
           ((key->unlocated > 0 && places_matter(outlook)) ||
            (labels_matter(outlook) && *outlook_label(outlook, key) != '\0'));
}
