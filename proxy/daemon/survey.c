#include "proxy/daemon/survey.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"
#include "proxy/daemon/restock.h"
#include "proxy/daemon/snapshot.h"

enum {
    BATCH_MS = 2000, /* also the longest that asks wait for the first listings */
    FIRST_PAUSE_MS = 1000,
    NEW_NAME_PAUSE_MS = 10 * 1000,
    LONGEST_PAUSE_MS = 5 * 60 * 1000,
    LISTING_LIFE_MS = 15 * 60 * 1000, /* a host may move to another sub-cluster */
    ROSTER_LIFE_MS = 60 * 1000,       /* for labels and drains, as VMs come and go */
    STRICT_WAIT_MS = 3000,            /* after which the machine list may be at fault */
    STRICT_GAP_MS = 60 * 1000,        /* between two heartbeats of one wait */
    SOUGHT_WORDS = 1024,
};

struct survey {
    const struct transport *transport;
    struct federation *federation;
    struct nodes *nodes;
    struct restock *restock;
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
    struct survey *survey = timer->data;
    struct view *view = &survey->federation->view;
    bool ends_wait = view->awaits_listings && survey->next_round_at != 0;
    if (survey->changed || ends_wait) {
        snapshot_announce(survey->federation);
    }
    view->awaits_listings &= !ends_wait;
    survey->changed = false;
    uv_timer_stop(timer);
}

static void note_change(struct survey *survey)
{
    survey->changed = true;
    if (!uv_is_active((uv_handle_t *)&survey->batch)) {
        uv_timer_start(&survey->batch, publish, BATCH_MS, 0);
    }
}

static void learn(struct survey *survey, const char *host, const char *rack, int subcluster)
{
    const struct federation *federation = survey->federation;
    if (!topology_learn_host(federation->topology, host, rack, subcluster)) {
        return;
    }
    survey->learned = true;
    note_change(survey);
    if (survey->corrected_at <= federation->machine_list_at &&
        topology_is_listed(federation->topology, host)) {
        survey->corrected_at = uv_now(survey->transport->loop);
        log_event(survey->transport->log, LOG_LEVEL_WARNING, "machine_list_wrong",
                  "%s is in %s, rack %s, as its RM says; other lines may be wrong too", host,
                  federation->names.names[subcluster],
                  topology_rack_of_host(federation->topology, host));
    }
}

static void on_listing(void *context, int subcluster, const struct node_listing *listing)
{
    struct survey *survey = context;
    bool in_round = subcluster_in(subcluster, survey->in_round);
    survey->in_round &= ~subcluster_bit(subcluster);
    if (restock_take(survey->restock, subcluster, listing)) {
        note_change(survey);
    }
    if (listing != NULL) {
        for (size_t i = 0; i < listing->nodes.count; i++) {
            const struct node_report *node = &listing->nodes.items[i];
            if (node_is_present(node)) {
                learn(survey, node->host, node->rack, subcluster);
            }
        }
        log_event(survey->transport->log, in_round ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
                  "nodes_listed", "%s: %zu nodes", survey->federation->names.names[subcluster],
                  listing->nodes.count);
    }
    if (nodes_in_flight(survey->nodes) == 0) {
        publish(&survey->batch);
    }
}

struct survey *survey_create(const struct transport *transport, struct federation *federation)
{
    struct survey *survey = alloc_zeroed(1, sizeof(*survey));
    survey->transport = transport;
    survey->federation = federation;
    survey->nodes = nodes_create(transport, on_listing, survey);
    survey->restock = restock_create(transport->loop, survey->nodes, federation->inventory);
    uv_timer_init(transport->loop, &survey->batch);
    survey->batch.data = survey;
    federation->view.awaits_listings = true;
    return survey;
}

static uint32_t jittered(uint32_t pause)
{
    return pause / 2 + randombytes_uniform(pause / 2);
}

/* A name that is new, perhaps of a new node, does not pay for those that have stayed unknown. */
static void seek(struct survey *survey, const char *name)
{
    uint64_t hash = hash_of(&survey->federation->view.hash_key, name, strlen(name));
    uint64_t *word = &survey->sought[hash / 64 % SOUGHT_WORDS];
    uint64_t bit = UINT64_C(1) << hash % 64;
    if (!(*word & bit) && survey->next_round_at > survey->round_at + NEW_NAME_PAUSE_MS) {
        survey->next_round_at = survey->round_at + jittered(NEW_NAME_PAUSE_MS);
    }
    *word |= bit;
}

static void start_round(struct survey *survey, subcluster_set subclusters, uint64_t now)
{
    if (survey->next_round_at == 0 || now > survey->next_round_at + LONGEST_PAUSE_MS) {
        survey->pause = FIRST_PAUSE_MS;
        memset(survey->sought, 0, sizeof(survey->sought));
    }
    if (survey->next_round_at == 0) {
        uv_timer_start(&survey->batch, publish, BATCH_MS, 0);
    }
    survey->round_at = now;
    survey->next_round_at = now + jittered(survey->pause);
    survey->pause = MIN(2 * survey->pause, LONGEST_PAUSE_MS);
    survey->in_round |= subclusters;
    nodes_fetch(survey->nodes, subclusters);
}

const struct settings *survey_settings(const struct survey *survey)
{
    return survey->federation->settings;
}

/* How old a listing may be, or 0 if none is needed. */
static uint64_t listing_life(const struct survey *survey,
                             const struct topology_hints *topology_hints, uint64_t now)
{
    uint64_t life = topology_hints->wants_node_lists ? ROSTER_LIFE_MS : LISTING_LIFE_MS;
    if (topology_hints->wants_strict && now - survey->strict_since >= STRICT_WAIT_MS) {
        /* A wrong line of the machine list would keep these asks at the wrong RM for ever. */
        return MIN(life, now - survey->federation->machine_list_at + 1);
    }
    /* Sightings may have shown only some of a rack's owners, and listings grow old. */
    return topology_hints->wants_node_lists || (topology_hints->wants_locations && survey->learned)
               ? life
               : 0;
}

void survey_note(struct survey *survey, const struct update *update)
{
    const struct topology_hints *topology_hints = &update->topology_hints;
    restock_want(survey->restock, update->inventory_wanted & survey->federation->view.members,
                 update->inventory_urgent);
    for (size_t i = 0; i < topology_hints->seen_hosts.count; i++) {
        const struct seen_host *seen_host = &topology_hints->seen_hosts.items[i];
        learn(survey, seen_host->host, seen_host->rack, seen_host->subcluster);
    }
    for (size_t i = 0; i < topology_hints->unknown_names.count; i++) {
        seek(survey, topology_hints->unknown_names.items[i]);
    }
    uint64_t now = uv_now(survey->transport->loop);
    if (topology_hints->wants_strict) {
        bool goes_on = survey->strict_at != 0 && now - survey->strict_at < STRICT_GAP_MS;
        survey->strict_since = goes_on ? survey->strict_since : now;
        survey->strict_at = now;
    }
    if (now < survey->next_round_at) {
        return;
    }
    bool is_first = survey->next_round_at == 0;
    if (is_first ? topology_hints->wants_unknown || topology_hints->wants_node_lists
                 : topology_hints->wants_unknown && !survey->changed) {
        start_round(survey, survey->federation->view.members, now);
        return;
    }
    uint64_t life = listing_life(survey, topology_hints, now);
    subcluster_set old = life > 0 ? nodes_older_than(survey->nodes, life) : 0;
    if (old != 0) {
        start_round(survey, old, now);
    }
}

void survey_refresh(struct survey *survey, bool paced, struct store_done done)
{
    restock_refresh(survey->restock, survey->federation->view.members, paced, done);
}

void survey_destroy(struct survey *survey)
{
    restock_destroy(survey->restock);
    nodes_destroy(survey->nodes);
    uv_close((uv_handle_t *)&survey->batch, handle_free_owner);
}
