#include "proxy/core/wait_reasons.h"

#include <string.h>

#include "proxy/core/ledger/room.h"

#define AM_LIMIT_HINT                                                                              \
    "The queue is probably at its limit for AMs (maximum-am-resource-percent), "                   \
    "which counts unmanaged AMs, or at this user's limit."

enum { MOST_NAMED = 3 };

/* NULL if the sub-cluster may be asked for the key. */
static const char *obstacle(const struct application *application, const struct key *key,
                            int subcluster, struct arena *arena)
{
    const struct ask_targets *targets = &application->ledger.targets;
    const struct link *link = application->links[subcluster];
    if (link != NULL && link_is_lost(link)) {
        return link->health.last_error ? arena_format(arena, "It is closed to the application: %s",
                                                      link->health.last_error)
                                       : "The application's unmanaged AM there has ended.";
    }
    if (!subcluster_in(subcluster, targets->allowed)) {
        return "The queue's policy gives it no share.";
    }
    if (!subcluster_in(subcluster, targets->usable)) {
        return "It is drained or not running.";
    }
    if (link != NULL && link_is_down(link) && link->state == LINK_IDLE &&
        link->queue.closed != NULL) {
        return arena_format(arena, "The queue there %s.", link->queue.closed);
    }
    if (!subcluster_in(subcluster, targets->up)) {
        return link != NULL && link->health.last_error != NULL
                   ? arena_format(arena, "Calls to its RM fail: %s", link->health.last_error)
                   : "Its RM does not answer.";
    }
    if (subcluster_in(subcluster, key->refused)) {
        return "Its RM has refused this ask.";
    }
    if (ask_targets_with_partition(targets, subcluster_bit(subcluster), key) == 0) {
        return arena_format(arena, "It has no node with the label %s.",
                            ask_targets_label(targets, key));
    }
    if (!subcluster_in(subcluster, ask_targets_eligible(targets, key))) {
        return arena_format(arena, "Its largest container is %s.",
                            resource_text(arena, targets->rms[subcluster].maximum));
    }
    return NULL;
}

const char *wait_reasons_for_share(const struct application *application, const struct key *key,
                                   int subcluster, bool steered, struct arena *arena)
{
    const struct share *share = key_share(key, subcluster);
    const char *reason = obstacle(application, key, subcluster, arena);
    bool pending = share_pending(share) > 0;
    if (reason != NULL) {
        return reason;
    }
    const struct link *link = application->links[subcluster];
    if (link != NULL && link->queue.inactive) {
        return "It grants nothing although the queue has room. " AM_LIMIT_HINT;
    }
    if (key->awaits_listings) {
        return "It is not yet known whether it has the hosts, racks or label that were asked for.";
    }
    if (steered) {
        return pending ? "It has hosts that were picked for this ask's placement."
                       : "None of its hosts was picked.";
    }
    if (policy_copies_counts(application->ledger.targets.policy)) {
        return "The policy asks it for the whole count.";
    }
    if (subcluster_in(subcluster, application->ledger.targets.context.blacklisted & key->full)) {
        return "All its hosts with room are blacklisted or drained.";
    }
    if (share->extra > 0) {
        return arena_format(arena,
                            "No sub-cluster has room to spare, so it is asked for %d more "
                            "than its share.",
                            share->extra);
    }
    if (subcluster_in(subcluster, key->full)) {
        return pending ? "It is full, but no other sub-cluster shows room."
                       : "It has no room for this ask.";
    }
    if (subcluster_in(subcluster, key->stalled)) {
        return pending ? "It has granted none in time, but no other sub-cluster shows room."
                       : "It granted none in time, so its share has moved.";
    }
    if (!key->any->relax_locality && key_sums(key, subcluster)->strict_limit == 0) {
        return "It has none of the hosts and racks that this strict ask names.";
    }
    if (share->local > 0) {
        return share->weighted > 0
                   ? "It has hosts or racks that were asked for, and a share by weight."
                   : "It has hosts or racks that were asked for.";
    }
    if (!pending) {
        return "It has had its share, or the rest is due elsewhere.";
    }
    return key->moved ? "It has its share by weight, and what others could not grant."
                      : "It has its share by weight and headroom.";
}

static const char *names_of(const struct view *view, subcluster_set set, struct arena *arena)
{
    const char *names = "";
    FOR_EACH_SUBCLUSTER (s, set) {
        names =
            arena_format(arena, "%s%s%s", names, names[0] ? ", " : "", view->subclusters->names[s]);
    }
    return names;
}

static const char *awaited(const struct application *application, const struct key *key,
                           struct arena *arena)
{
    const struct ask_targets *targets = &application->ledger.targets;
    const struct view *view = application->view;
    subcluster_set asked = 0;
    subcluster_set starting = 0;
    subcluster_set full = 0;
    subcluster_set inactive = 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        if (share_pending(key_share(key, s)) > 0) {
            bool no_room = room_for(targets, s, key) == 0;
            asked |= subcluster_bit(s);
            inactive |= application->links[s]->queue.inactive ? subcluster_bit(s) : 0;
            starting |= application->links[s]->state != LINK_READY ? subcluster_bit(s) : 0;
            full |= no_room || subcluster_in(s, key->stalled) ? subcluster_bit(s) : 0;
        }
    }
    if (key->impossible) {
        return "Nothing: every RM refuses this ask, so the AM's calls fail until it withdraws or "
               "changes it.";
    }
    if (ask_targets_eligible(targets, key) == 0) {
        return "A usable sub-cluster: none can take this ask now.";
    }
    if (key->awaits_listings) {
        return "The RMs' node listings, to learn where its hosts, racks or label are.";
    }
    if (asked == 0) {
        return "A usable sub-cluster that has the hosts or racks of this strict ask.";
    }
    if (starting == asked) {
        return arena_format(arena, "The unmanaged AM to start at %s.",
                            names_of(view, asked, arena));
    }
    if (inactive == asked) {
        return arena_format(arena, "The unmanaged AM to be activated at %s. " AM_LIMIT_HINT,
                            names_of(view, asked, arena));
    }
    if (full == asked) {
        return arena_format(arena, "Room %sat %s.",
                            key->any->relax_locality ? "" : "on the named hosts or racks, ",
                            names_of(view, asked, arena));
    }
    return arena_format(arena, "Grants from %s.", names_of(view, asked, arena));
}

/* The hosts and racks of a strict key. `owners` gets their sub-clusters. */
static const char *places_of(const struct application *application, const struct key *key,
                             subcluster_set *owners, struct arena *arena)
{
    const char *names = "";
    int count = 0;
    for (const struct row *row = key->rows; row != NULL; row = row->hh.next) {
        if (row_need(row) == 0 || !row->relax_locality) {
            continue;
        }
        *owners |= row->location.owners;
        if (count++ < MOST_NAMED) {
            bool drained = !row_is_rack(row) && view_host_is_draining(application->view, row->name);
            bool excluded = blacklist_has(&application->blacklist, row->name);
            names = arena_format(arena, "%s%s%s%s", names, count > 1 ? ", " : "", row->name,
                                 drained ? " (drained)" : (excluded ? " (blacklisted)" : ""));
        }
    }
    return count > MOST_NAMED ? arena_format(arena, "%s and %d more", names, count - MOST_NAMED)
                              : names;
}

/* Adds what closes these sub-clusters, or their free hosts, to the key. */
static const char *with_obstacles(const char *text, const struct application *application,
                                  const struct key *key, subcluster_set among, struct arena *arena)
{
    int count = 0;
    FOR_EACH_SUBCLUSTER (s, among) {
        const struct link *link = application->links[s];
        const char *why = obstacle(application, key, s, arena);
        if (why == NULL && application->view->host_drains.count > 0 && link != NULL &&
            link->figures.room.drained_mb > 0 &&
            link->figures.room.other_mb < key->any->spec->size->memory_mb) {
            why = "Only its drained hosts have room.";
        }
        if (why != NULL && count++ < MOST_NAMED) {
            text = arena_format(arena, "%s %s: %s", text, application->view->subclusters->names[s],
                                why);
        }
    }
    return text;
}

const char *wait_reasons_for_key(const struct application *application, const struct key *stated,
                                 const struct key *key, struct arena *arena)
{
    const struct ask_targets *targets = &application->ledger.targets;
    const struct placement_state *placed = stated->placed;
    const char *text =
        placed && placed->obstacle ? placed->obstacle : awaited(application, key, arena);
    const char *label = ask_targets_label(targets, stated);
    if (label[0] != '\0') {
        text = arena_format(arena, "%s It needs the label %s.", text, label);
    }
    subcluster_set owners = 0;
    const char *places =
        stated->any->relax_locality ? "" : places_of(application, stated, &owners, arena);
    if (places[0] != '\0') {
        text = arena_format(arena, "%s It names %s.", text, places);
    }
    subcluster_set members = application->view->members;
    subcluster_set among = owners ?: ask_targets_with_partition(targets, targets->allowed, stated);
    return with_obstacles(text, application, key, (among & members) ?: members, arena);
}

string_array wait_reasons_hints(const struct key *key, struct arena *arena)
{
    const struct topology *topology = key->demand->view->topology;
    const struct row *host = NULL;
    const struct row *unknown = NULL;
    const struct row *open_rack = NULL;
    for (const struct row *row = key->rows; row != NULL; row = row->hh.next) {
        if (row_need(row) == 0 || row_is_rack(row)) {
            continue;
        }
        const char *name = topology_rack_of_host(topology, row->name);
        const struct row *rack = demand_find_row(key->demand, key, name ? name : DEFAULT_RACK);
        rack = rack ? rack : demand_find_row(key->demand, key, DEFAULT_RACK);
        host = row;
        unknown = row->location.kind == LOCATION_UNKNOWN ? row : unknown;
        open_rack = rack && rack->relax_locality && row_need(rack) > 0 ? rack : open_rack;
    }
    string_array hints = {0};
    bool relaxed = key->any->relax_locality;
    if (host != NULL && relaxed) {
        *ARRAY_PUSH(arena, hints) =
            arena_format(arena,
                         "It names %s, but its ANY row is relaxed, so any host will do. To insist "
                         "on hosts, set relaxLocality to false.",
                         host->name);
    }
    if (open_rack != NULL && strcmp(open_rack->name, DEFAULT_RACK) == 0) {
        *ARRAY_PUSH(arena, hints) =
            arena_format(arena,
                         "Its row for %s is relaxed. That rack holds every host without a rack of "
                         "its own, so any of them will do.",
                         DEFAULT_RACK);
    } else if (open_rack != NULL && !relaxed) {
        *ARRAY_PUSH(arena, hints) = arena_format(arena,
                                                 "Its row for %s is relaxed, so any host of that "
                                                 "rack will do, and not only the named ones.",
                                                 open_rack->name);
    }
    if (unknown != NULL && !relaxed) {
        *ARRAY_PUSH(arena, hints) =
            arena_format(arena,
                         "It insists on %s, which no RM lists. The name must be the one that the "
                         "NodeManager registered under.",
                         unknown->name);
    }
    return hints;
}
