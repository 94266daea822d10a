#include "tests/simulation/listings.h"

#include "common/codec/codec.h"

enum { WANTED_FOR_MS = 10000, LULL_MS = 16000 };

void listings_free(struct listings *listings)
{
    if (listings->topology != NULL) {
        topology_destroy(listings->topology);
        inventory_destroy(listings->inventory);
    }
    *listings = (struct listings){0};
}

void listings_reset(struct listings *listings, const struct scenario *scenario, struct view *view)
{
    listings_free(listings);
    view->topology = listings->topology = topology_create(&view->hash_key);
    view->inventory = listings->inventory = inventory_create(&view->hash_key);
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        if (node->listing != UNLISTED) {
            topology_put_host(listings->topology, node->host.name,
                              node->listing == LISTED ? node->host.rack : NULL, node->subcluster);
        }
    }
}

void listings_want(struct listings *listings, const struct update *update, int64_t now)
{
    listings->urgent |= update->inventory_urgent;
    FOR_EACH_SUBCLUSTER (s, update->inventory_wanted) {
        listings->wanted_until[s] = now + WANTED_FOR_MS;
    }
}

static bool answers(struct world *world, int subcluster)
{
    const struct site *site = &world->sites[subcluster];
    return subcluster_in(subcluster, world->members) && world->now >= site->cut_until &&
           world->now >= site->frozen_until && world->now >= site->down_until &&
           (world->now >= site->lossy_until || rng_chance(&world->rng, 50));
}

bool listings_tend(struct listings *listings, struct world *world, int subcluster,
                   struct view *view)
{
    if (world->now >= listings->wanted_until[subcluster] || !answers(world, subcluster)) {
        inventory_expire(listings->inventory, subcluster);
        return world->now < listings->wanted_until[subcluster];
    }
    if (subcluster_in(subcluster, inventory_current(listings->inventory) & ~listings->urgent) &&
        world->now < listings->listed_at[subcluster] + LULL_MS) {
        inventory_age(listings->inventory, subcluster);
        return true;
    }
    listings->urgent &= ~subcluster_bit(subcluster);
    listings->listed_at[subcluster] = world->now;
    struct outcome outcome = rm_call(world->rms[subcluster], &(struct rm_caller){.user = "yarn"},
                                     METHOD_NODES, (struct bytes){0}, world->now, &world->scratch);
    struct node_listing listing;
    if (outcome.exception != NULL ||
        !codec_decode_node_listing(&world->scratch, outcome.result, &listing)) {
        world_fail(world, "sc%d does not list its nodes", subcluster);
        return true;
    }
    for (size_t i = 0; i < listing.nodes.count; i++) {
        if (world->scenario.subclusters[subcluster].hides_crowd) {
            listing.nodes.items[i].used = (struct resource){0};
        }
    }
    inventory_put(listings->inventory, subcluster, listing.nodes);
    /* The checks of strict asks take it that what is unlisted stays unknown. */
    for (size_t i = 0; i < listing.nodes.count && !world->scenario.stays_unlisted; i++) {
        const struct node_report *node = &listing.nodes.items[i];
        view->generation +=
            topology_learn_host(listings->topology, node->host, node->rack, subcluster);
    }
    return true;
}
