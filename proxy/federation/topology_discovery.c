#include "proxy/federation/topology_discovery.h"

#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"
#include "proxy/federation/apply_snapshot.h"

enum {
    BATCH_MS = 2000, /* also the longest that asks wait for the first listings */
    FIRST_PAUSE_MS = 1000,
    NEW_NAME_PAUSE_MS = 10 * 1000,
    LONGEST_PAUSE_MS = 5 * 60 * 1000,
    LISTING_LIFE_MS = 15 * 60 * 1000, /* a host may move to another sub-cluster */
    MEMBERS_LIFE_MS = 60 * 1000,      /* for labels and drains, as VMs come and go */
    STRICT_WAIT_MS = 3000,            /* after which the machine list may be at fault */
    STRICT_GAP_MS = 60 * 1000,        /* between two heartbeats of one wait */
    SOUGHT_WORDS = 1024,
};

struct topology_discovery {
    const struct transport *transport;
    struct federation *federation;
    struct node_list_refresh *node_lists;
    uv_timer_t batch;
    bool changed;          /* since the applications were last told */
    bool learned;          /* the topology rests on more than the machine list */
    uint64_t corrected_at; /* when a wrong line of that list was last logged */
    uint64_t strict_since; /* strict asks have waited from then until `strict_at` */
    uint64_t strict_at;

    /* A round asks all RMs at once. */
    subcluster_set in_round; /* those that have yet to answer */
    uint64_t round_at;
    uint64_t next_round_at; /* 0 before the first */
    uint32_t pause;

    /* A bit for the hash of each name that has been unknown. A clash only means a longer wait. */
    uint64_t sought[SOUGHT_WORDS];
};

/* Every application then locates all its rows again, so changes are told in batches. */
static void publish(uv_timer_t *timer)
{
    struct topology_discovery *discovery = timer->data;
    struct view *view = &discovery->federation->view;
    bool ends_wait = view->awaits_listings && discovery->next_round_at != 0;
    if (discovery->changed || ends_wait) {
        snapshot_announce(discovery->federation);
    }
    view->awaits_listings &= !ends_wait;
    discovery->changed = false;
    uv_timer_stop(timer);
}

static void note_change(struct topology_discovery *discovery)
{
    discovery->changed = true;
    if (!uv_is_active((uv_handle_t *)&discovery->batch)) {
        uv_timer_start(&discovery->batch, publish, BATCH_MS, 0);
    }
}

static void learn(struct topology_discovery *discovery, const char *host, const char *rack,
                  int subcluster)
{
    const struct federation *federation = discovery->federation;
    if (!topology_learn_host(federation->topology, host, rack, subcluster)) {
        return;
    }
    discovery->learned = true;
    note_change(discovery);
    if (discovery->corrected_at <= federation->machine_list_at &&
        topology_is_listed(federation->topology, host)) {
        discovery->corrected_at = uv_now(discovery->transport->loop);
        log_event(discovery->transport->log, LOG_LEVEL_WARNING, "machine_list_wrong",
                  "%s is in %s, rack %s, as its RM says; other lines may be wrong too", host,
                  federation->names.names[subcluster],
                  topology_rack_of_host(federation->topology, host));
    }
}

static void on_listing(void *context, int subcluster, const struct node_listing *listing,
                       bool labels_changed)
{
    struct topology_discovery *discovery = context;
    bool in_round = subcluster_in(subcluster, discovery->in_round);
    discovery->in_round &= ~subcluster_bit(subcluster);
    if (labels_changed) {
        note_change(discovery);
    }
    if (listing != NULL) {
        for (size_t i = 0; i < listing->nodes.count; i++) {
            const struct node_report *node = &listing->nodes.items[i];
            if (node_is_present(node)) {
                learn(discovery, node->host, node->rack, subcluster);
            }
        }
        log_event(discovery->transport->log, in_round ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
                  "nodes_listed", "%s: %zu nodes", discovery->federation->names.names[subcluster],
                  listing->nodes.count);
    }
    if (!node_list_refresh_is_fetching(discovery->node_lists)) {
        publish(&discovery->batch);
    }
}

struct topology_discovery *topology_discovery_create(const struct transport *transport,
                                                     struct federation *federation)
{
    struct topology_discovery *discovery = alloc_zeroed(1, sizeof(*discovery));
    discovery->transport = transport;
    discovery->federation = federation;
    discovery->node_lists =
        node_list_refresh_create(transport, federation->inventory, on_listing, discovery);
    uv_timer_init(transport->loop, &discovery->batch);
    discovery->batch.data = discovery;
    federation->view.awaits_listings = true;
    return discovery;
}

static uint32_t jittered(uint32_t pause)
{
    return pause / 2 + randombytes_uniform(pause / 2);
}

/* A name that is new, perhaps of a new node, does not pay for those that have stayed unknown. */
static void seek(struct topology_discovery *discovery, const char *name)
{
    uint64_t hash = hash_of(&discovery->federation->view.hash_key, name, strlen(name));
    uint64_t *word = &discovery->sought[hash / 64 % SOUGHT_WORDS];
    uint64_t bit = UINT64_C(1) << hash % 64;
    if (!(*word & bit) && discovery->next_round_at > discovery->round_at + NEW_NAME_PAUSE_MS) {
        discovery->next_round_at = discovery->round_at + jittered(NEW_NAME_PAUSE_MS);
    }
    *word |= bit;
}

/* Asks the members whose listing is at least so old, if there are any. */
static void start_round(struct topology_discovery *discovery, uint64_t age_ms, uint64_t now)
{
    subcluster_set subclusters = node_list_refresh_older_than(discovery->node_lists, age_ms);
    if (subclusters == 0 && age_ms > 0) {
        return;
    }
    if (discovery->next_round_at == 0 || now > discovery->next_round_at + LONGEST_PAUSE_MS) {
        discovery->pause = FIRST_PAUSE_MS;
        memset(discovery->sought, 0, sizeof(discovery->sought));
    }
    if (discovery->next_round_at == 0) {
        uv_timer_start(&discovery->batch, publish, BATCH_MS, 0);
    }
    discovery->round_at = now;
    discovery->next_round_at = now + jittered(discovery->pause);
    discovery->pause = MIN(2 * discovery->pause, LONGEST_PAUSE_MS);
    discovery->in_round |= subclusters;
}

const struct settings *topology_discovery_settings(const struct topology_discovery *discovery)
{
    return discovery->federation->settings;
}

/* How old a listing may be, or 0 if none is needed. */
static uint64_t listing_life(const struct topology_discovery *discovery,
                             const struct topology_hints *hints, uint64_t now)
{
    uint64_t life = hints->wants_node_lists ? MEMBERS_LIFE_MS : LISTING_LIFE_MS;
    if (hints->wants_strict && now - discovery->strict_since >= STRICT_WAIT_MS) {
        /* A wrong line of the machine list would keep these asks at the wrong RM for ever. */
        return MIN(life, now - discovery->federation->machine_list_at + 1);
    }
    /* Grants may have shown only some of a rack's owners, and listings grow old. */
    return hints->wants_node_lists || (hints->wants_locations && discovery->learned) ? life : 0;
}

void topology_discovery_note(struct topology_discovery *discovery, const struct update *update)
{
    const struct topology_hints *hints = &update->topology_hints;
    node_list_refresh_want(discovery->node_lists,
                           update->inventory_wanted & discovery->federation->view.members,
                           update->inventory_urgent);
    for (size_t i = 0; i < hints->seen_hosts.count; i++) {
        const struct seen_host *seen_host = &hints->seen_hosts.items[i];
        learn(discovery, seen_host->host, seen_host->rack, seen_host->subcluster);
    }
    for (size_t i = 0; i < hints->unknown_names.count; i++) {
        seek(discovery, hints->unknown_names.items[i]);
    }
    uint64_t now = uv_now(discovery->transport->loop);
    if (hints->wants_strict) {
        bool goes_on = discovery->strict_at != 0 && now - discovery->strict_at < STRICT_GAP_MS;
        discovery->strict_since = goes_on ? discovery->strict_since : now;
        discovery->strict_at = now;
    }
    if (now < discovery->next_round_at) {
        return;
    }
    bool is_first = discovery->next_round_at == 0;
    if (is_first ? hints->wants_unknown || hints->wants_node_lists
                 : hints->wants_unknown && !discovery->changed) {
        start_round(discovery, 0, now);
        return;
    }
    uint64_t life = listing_life(discovery, hints, now);
    if (life > 0) {
        start_round(discovery, life, now);
    }
}

struct node_list_refresh *topology_discovery_node_lists(struct topology_discovery *discovery)
{
    return discovery->node_lists;
}

void topology_discovery_destroy(struct topology_discovery *discovery)
{
    node_list_refresh_destroy(discovery->node_lists);
    uv_close((uv_handle_t *)&discovery->batch, handle_free_owner);
}
