#include "proxy/core/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/bearings.h"
#include "proxy/core/chores.h"
#include "proxy/core/hold.h"
#include "proxy/core/limits.h"
#include "proxy/core/rebalance.h"
#include "proxy/core/shares.h"

enum { LOOKS_PER_PATIENCE = 8, MANY_KEYS = 1000 };

/* Hashes under this key are the same in every process. */
static const struct hash_key fixed_key;

void ledger_init(struct ledger *ledger, const struct view *view, struct changes *changes,
                 struct application_id id)
{
    int64_t identity[] = {id.cluster_timestamp, id.number};
    *ledger = (struct ledger){
        .demand = {.view = view, .changes = changes},
        .outlook = {.view = view, .salt = hash_of(&fixed_key, identity, sizeof(identity))},
    };
    ledger_follow_view(ledger);
}

void ledger_free(struct ledger *ledger)
{
    for (int s = 0; s < ledger->width; s++) {
        backlog_free(&ledger->backlogs[s]);
        free(ledger->outlook.prospects[s].maximum);
        free(ledger->outlook.prospects[s].headroom);
    }
    free(ledger->outlook.label);
    pointers_free(&ledger->impossible);
    free(ledger->backlogs);
    free(ledger->outlook.prospects);
    demand_free(&ledger->demand);
}

void ledger_follow_view(struct ledger *ledger)
{
    int before = ledger->width;
    ledger->width = ledger->demand.view->subclusters->count;
    size_t width = (size_t)ledger->width;
    struct outlook *outlook = &ledger->outlook;
    ledger->backlogs = alloc_resize(ledger->backlogs, width, sizeof(*ledger->backlogs));
    outlook->prospects = alloc_resize(outlook->prospects, width, sizeof(*outlook->prospects));
    for (int s = before; s < ledger->width; s++) {
        ledger->backlogs[s] = (struct backlog){.subcluster = s};
        outlook->prospects[s] = (struct prospect){0};
    }
    chores_start(&ledger->demand, outlook, CHORE_RELOCATE);
}

/* By name, since the numbers of sub-clusters may differ after a restart. */
static uint64_t hash_policy(const struct view *view, const struct policy *policy,
                            subcluster_set usable)
{
    double terms[] = {policy->kind, policy->alpha};
    uint64_t hash = hash_of(&fixed_key, terms, sizeof(terms));
    FOR_EACH_SUBCLUSTER (s, usable) {
        const char *name = view->subclusters->names[s];
        double standing = policy_goes_in_order(policy) ? policy->ranks[s] : policy->weights[s];
        hash += hash_of(&fixed_key, name, strlen(name)) *
                (hash_of(&fixed_key, &standing, sizeof(standing)) | 1);
    }
    return hash | 1;
}

/* Returns a hash that changes whenever demand is to be split again. */
static uint64_t aim_outlook(struct outlook *outlook, const struct view *view,
                            const struct policy *policy, subcluster_set lost, subcluster_set down)
{
    outlook->policy = policy;
    outlook->allowed = policy_usable(policy, view->members & ~lost, view->home);
    outlook->usable = outlook->allowed & view->active;
    outlook->down = down;
    outlook->up = outlook->usable & ~down;
    outlook->blend.over = 0;
    return hash_policy(view, policy, outlook->up);
}

void ledger_preview(const struct ledger *ledger, const struct policy *policy, subcluster_set lost,
                    subcluster_set down, int64_t *pending)
{
    int width = ledger->width;
    struct outlook outlook = ledger->outlook;
    struct prospect prospects[MAX_SUBCLUSTERS];
    outlook.prospects = prospects;
    for (int s = 0; s < width; s++) {
        prospects[s] = ledger->outlook.prospects[s];
        prospects[s].poured_mb = 0;
    }
    bool differs =
        aim_outlook(&outlook, ledger->demand.view, policy, lost, down) != ledger->policy_hash;
    /* Of very many keys, each that is split stands for the next few. */
    int64_t stride = differs ? 1 + HASH_COUNT(ledger->demand.keys) / KEYS_PER_PREVIEW : 1;
    int64_t place = 0;
    for (const struct key *key = ledger->demand.keys; key != NULL; key = key->hh.next) {
        if (place++ % stride != 0) {
            continue;
        }
        struct key copy = *key;
        if (differs) {
            copy.shares = NULL;
            copy.with_shares = 0;
            copy.stalled = 0;
            shares_settle(&copy, &outlook);
        }
        FOR_EACH_SUBCLUSTER (s, copy.with_shares) {
            pending[s] += stride * share_pending(key_share(&copy, s));
        }
        free(differs ? copy.shares : NULL);
    }
}

void ledger_aim(struct ledger *ledger, const struct policy *policy, subcluster_set lost,
                subcluster_set down)
{
    struct demand *demand = &ledger->demand;
    struct outlook *outlook = &ledger->outlook;
    uint64_t hash = aim_outlook(outlook, demand->view, policy, lost, down);
    if (hash == ledger->policy_hash) {
        return;
    }
    ledger->policy_hash = hash;
    for (int s = 0; s < ledger->width; s++) {
        outlook->prospects[s].poured_mb = 0;
    }
    chores_start(demand, outlook, CHORE_SPLIT);
}

uint64_t ledger_followed_hash(const struct ledger *ledger)
{
    return sweep_is_under_way(&ledger->demand.sweeps[CHORE_SPLIT]) ? 0 : ledger->policy_hash;
}

static struct rebalancing rebalancing_of(struct ledger *ledger, const struct turn *turn)
{
    return (struct rebalancing){&ledger->outlook, turn->now, turn->view->timing.rebalance_after};
}

/* An RM that is merely away for now may still take the key. */
static subcluster_set possible_servers(const struct outlook *outlook, const struct key *key)
{
    subcluster_set servers = outlook->usable | outlook_known(outlook, outlook->allowed);
    return outlook_with_partition(outlook, servers, key);
}

bool ledger_has_other_rms(const struct ledger *ledger, const struct key *key)
{
    subcluster_set willing = possible_servers(&ledger->outlook, key) & ~key->refused;
    return outlook_worth_asking(&ledger->outlook, willing, key->any->shape->size) != 0;
}

/* True if every RM that could serve the key refuses it or is too small for it. */
static bool is_impossible(const struct outlook *outlook, const struct key *key)
{
    subcluster_set servers = possible_servers(outlook, key);
    if (!key->any->relax_locality) {
        subcluster_set owners = 0;
        FOR_EACH_SUBCLUSTER (s, servers) {
            owners |= key_sums(key, s)->strict_limit > 0 ? subcluster_bit(s) : 0;
        }
        servers = owners ? owners : servers;
    }
    return servers != 0 &&
           !outlook_worth_asking(outlook, servers & ~key->refused, key->any->shape->size);
}

/* Queues a host or rack row for those of these RMs that it may concern. */
static void follow_row(struct ledger *ledger, struct row *row, subcluster_set among)
{
    const struct outlook *outlook = &ledger->outlook;
    subcluster_set route = policy_route(outlook->policy, outlook->usable, row->location);
    FOR_EACH_SUBCLUSTER (s, among & ((route & row->key->open) | row->sent | row->flying)) {
        backlog_follow(&ledger->backlogs[s], outlook, row);
    }
}

static bool has_many_keys(const struct ledger *ledger)
{
    return HASH_COUNT(ledger->demand.keys) > MANY_KEYS;
}

/* Where all are full, a key moves from one sub-cluster to the next. Many keys that each kept their
 * history at all of them would take many times the memory that they were admitted for. */
static void drop_empty_shares(struct key *key)
{
    subcluster_set empty = key->with_shares & ~key->open & ~key->unsure;
    for (const struct row *row = key->rows; row != NULL && empty != 0; row = row->hh.next) {
        empty &= ~(row->sent | row->queued | row->flying);
    }
    empty &= ~(key->any->sent | key->any->queued | key->any->flying);
    FOR_EACH_SUBCLUSTER (s, empty) {
        empty &= key_share(key, s)->got == 0 ? empty : ~subcluster_bit(s);
    }
    key_drop_shares(key, empty);
    key->reached &= ~empty;
}

/* Host and rack rows go to an RM from the key's first share there until it needs no more. The few
 * of one key among many go only while it has a share there. */
static void follow_shares(struct ledger *ledger, struct key *key)
{
    struct outlook *outlook = &ledger->outlook;
    bool stays_open = row_need(key->any) > 0 &&
                      !(has_many_keys(ledger) && HASH_COUNT(key->rows) <= MAX_SUBCLUSTERS);
    subcluster_set open = stays_open ? key->open & outlook_eligible(outlook, key) : 0;
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        struct share *share = key_own_share(key, s);
        ledger->backlogs[s].pending += share_pending(share) - share->summed;
        share->summed = share_pending(share);
        open |= share->summed > 0 ? subcluster_bit(s) : 0;
    }
    subcluster_set toggled = open ^ key->open;
    key->open = open;
    key->reached |= open;
    ledger->asked |= open;
    for (struct row *row = toggled ? key->rows : NULL; row != NULL; row = row->hh.next) {
        follow_row(ledger, row, toggled);
    }
    FOR_EACH_SUBCLUSTER (s, key->reached) {
        (key->reworded ? backlog_restate : backlog_follow)(&ledger->backlogs[s], outlook, key->any);
    }
    key->reworded = false;
}

static bool is_unserved(const struct ledger *ledger, const struct key *key)
{
    return !key->held_back && row_need(key->any) > 0 && shares_sum(key, ledger->outlook.up) == 0;
}

void ledger_expect_rows(struct ledger *ledger, bool expected)
{
    ledger->expects_rows = expected;
    if (expected || !ledger->withheld_verdict) {
        return;
    }
    ledger->withheld_verdict = false;
    for (struct key *key = ledger->demand.keys; key != NULL; key = key->hh.next) {
        if (is_unserved(ledger, key)) {
            demand_unsettle(&ledger->demand, key);
        }
    }
}

static void settle_key(struct ledger *ledger, const struct rebalancing *how, struct key *key)
{
    struct demand *demand = &ledger->demand;
    rebalance_forgive(key, how);
    ledger->outlook.has_labels |= *outlook_label(&ledger->outlook, key) != '\0';
    key->held_back = bearings_hold_back(&ledger->outlook, key);
    if (key->held_back) {
        shares_reset(key);
    } else {
        shares_settle(key, &ledger->outlook);
    }
    bool impossible = is_unserved(ledger, key) && is_impossible(&ledger->outlook, key);
    if (impossible && ledger->expects_rows) {
        ledger->withheld_verdict = true;
    } else if (impossible) {
        pointers_push(&ledger->impossible, key);
    }
    if (row_need(key->any) == 0) {
        key->refused = 0;
        demand_set_impossible(key, false);
    }
    follow_shares(ledger, key);
    if (has_many_keys(ledger)) {
        drop_empty_shares(key);
    }
    changes_touch(demand->changes, &key->any->stored);
    key->unsettled = false;
    demand_collect(demand, key->any);
}

void ledger_settle(struct ledger *ledger, const struct turn *turn)
{
    struct demand *demand = &ledger->demand;
    struct rebalancing how = rebalancing_of(ledger, turn);
    pointers_free(&ledger->impossible);
    demand_trim(demand);
    for (size_t i = 0; i < demand->unsettled_keys.count; i++) {
        settle_key(ledger, &how, demand->unsettled_keys.items[i]);
    }
    for (size_t i = 0; i < demand->changed_rows.count; i++) {
        struct row *row = demand->changed_rows.items[i];
        follow_row(ledger, row, ~(subcluster_set)0);
        row->changed = false;
        demand_collect(demand, row);
    }
    pointers_free(&demand->unsettled_keys);
    pointers_free(&demand->changed_rows);
}

int64_t ledger_next_rebalance(const struct ledger *ledger)
{
    int64_t patience = ledger->demand.view->timing.rebalance_after;
    if (patience == 0 || ledger->demand.need == 0 || subcluster_count(ledger->outlook.up) < 2 ||
        policy_copies_counts(ledger->outlook.policy)) {
        return NEVER;
    }
    return ledger->rebalanced_at + (ledger->demand.bookmark ? 1 : patience / LOOKS_PER_PATIENCE);
}

bool ledger_rebalance(struct ledger *ledger, const struct turn *turn)
{
    struct rebalancing how = rebalancing_of(ledger, turn);
    ledger->rebalanced_at = turn->now;
    int64_t moved = 0;
    struct key *key = ledger->demand.bookmark ?: ledger->demand.keys;
    for (int i = 0; key != NULL && i < KEYS_PER_REBALANCE; i++, key = key->hh.next) {
        bool unsettled = false;
        if (row_need(key->any) > 0 && !key->unsettled && !key->held_back) {
            moved += rebalance_key(key, &how, &unsettled);
        }
        if (unsettled) {
            demand_unsettle(&ledger->demand, key);
        }
    }
    ledger->demand.bookmark = key;
    if (moved > 0) {
        turn->update->tally.moved += moved;
        turn_notice(turn, LOG_LEVEL_INFO, "asks_moved",
                    "%lld pending containers left sub-clusters that granted none in time",
                    (long long)moved);
    }
    return key == NULL;
}

/* A row that the RM holds but the ledger does not: it is made only to be cancelled. */
static struct row *stray_row(struct ledger *ledger, const struct key *key,
                             const struct container *container, const char *name)
{
    struct ask ask = {
        .priority = container->priority,
        .allocation_request_id = container->allocation_request_id,
        .execution_type =
            key ? (enum execution_type)key->id.execution_type : container->execution_type,
        .resource_name = name,
        .capability = &container->resource,
    };
    return demand_row_of(&ledger->demand, &ask);
}

void ledger_spurn_grant(struct ledger *ledger, int subcluster, const struct container *container)
{
    struct demand *demand = &ledger->demand;
    subcluster_set bit = subcluster_bit(subcluster);
    struct key *key = hold_find_key(demand, container);
    key = key ? key : stray_row(ledger, NULL, container, RESOURCE_ANY)->key;
    key->reached |= bit;
    key->any->sent |= bit;
    backlog_note_grant(&ledger->backlogs[subcluster], key);
    ledger->outlook.prospects[subcluster].first_miss_at = 0;
    key_own_share(key, subcluster)->told = TOLD_UNKNOWN;
    demand_unsettle(demand, key);

    /* The RM has lowered its host and rack rows too. */
    struct row *host = demand_find_row(demand, key, container->host);
    if (host == NULL && !key->any->relax_locality && strlen(container->host) <= MAX_NAME_LENGTH) {
        host = stray_row(ledger, key, container, container->host);
        host->sent |= bit;
    }
    if (host != NULL) {
        demand_mark_changed(demand, host);
    }
    const char *rack_name = topology_rack_of_host(demand->view->topology, container->host);
    struct row *rack = rack_name ? demand_find_row(demand, key, rack_name) : NULL;
    if (rack != NULL) {
        demand_mark_changed(demand, rack);
        return;
    }
    for (struct row *row = key->rows; row != NULL; row = row->hh.next) {
        if (row_is_rack(row)) {
            demand_mark_changed(demand, row);
        }
    }
}

bool ledger_take_grant(struct ledger *ledger, const struct turn *turn, int subcluster,
                       const struct container *container, struct hold *hold)
{
    struct key *key = hold_find_key(&ledger->demand, container);
    if (key == NULL || !shares_admit(key, &ledger->outlook, subcluster) ||
        !hold_take(&ledger->demand, key, container, hold)) {
        ledger_spurn_grant(ledger, subcluster, container);
        return false;
    }
    struct rebalancing how = rebalancing_of(ledger, turn);
    key->reached |= subcluster_bit(subcluster);
    key->any->sent |= subcluster_bit(subcluster);
    backlog_note_grant(&ledger->backlogs[subcluster], key);
    shares_record_grant(hold, subcluster);
    rebalance_note_grant(key, &how, subcluster);
    return true;
}

bool ledger_hold_again(struct ledger *ledger, int subcluster, const struct container *container,
                       struct hold *hold)
{
    struct key *key = hold_find_key(&ledger->demand, container);
    if (key != NULL && !hold_take(&ledger->demand, key, container, hold)) {
        shares_retract_grant(key, hold, subcluster);
    }
    return hold->key != NULL;
}

void ledger_drop_hold(struct ledger *ledger, int subcluster, struct hold *hold)
{
    shares_retract_grant(hold->key, hold, subcluster);
    hold_drop(&ledger->demand, hold);
}

static void resync(struct ledger *ledger, int subcluster, enum resync_cause cause)
{
    resync_start(&ledger->resync, &ledger->demand, &ledger->outlook, ledger->backlogs, subcluster,
                 cause);
}

void ledger_note_maximum(struct ledger *ledger, int subcluster, const struct resource *maximum)
{
    outlook_note_maximum(&ledger->outlook, subcluster, maximum);
    resync(ledger, subcluster, RESYNC_MAXIMUM);
}

void ledger_restate(struct ledger *ledger, int subcluster)
{
    backlog_take_back(&ledger->backlogs[subcluster], true);
    resync(ledger, subcluster, RESYNC_COUNTS);
}

void ledger_forget(struct ledger *ledger, int subcluster)
{
    backlog_forget(&ledger->backlogs[subcluster], &ledger->demand);
    chores_start(&ledger->demand, &ledger->outlook, CHORE_REVIEW);
}

void ledger_doubt_zeros(struct ledger *ledger, int subcluster)
{
    resync(ledger, subcluster, RESYNC_ZEROS);
}
