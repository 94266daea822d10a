#include "proxy/core/shares.h"

#include <math.h>

#include "policies/rounding.h"

int64_t shares_sum(const struct key *key, subcluster_set over)
{
    int64_t sum = 0;
    FOR_EACH_SUBCLUSTER (s, over & key->with_shares) {
        sum += share_pending(key_share(key, s));
    }
    return sum;
}

/* Gives the key a share wherever its count is positive. */
static void add_shares(struct key *key, subcluster_set over, const int32_t *counts)
{
    subcluster_set positive = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        positive |= counts[s] > 0 ? subcluster_bit(s) : 0;
    }
    key_add_shares(key, positive);
}

static void set_loose(struct key *key, subcluster_set over, const int32_t *counts)
{
    add_shares(key, over, counts);
    FOR_EACH_SUBCLUSTER (s, over & key->with_shares) {
        key_own_share(key, s)->loose = counts[s];
    }
}

/* The tied part follows the hosts and racks that are wanted now, and has no history. A count stays
 * as long as it is a fair rounding. Returns the part's size. */
static int32_t place_tied(struct key *key, const struct outlook *outlook, subcluster_set over,
                          int32_t total)
{
    bool relaxed = key->any->relax_locality;
    double goals[MAX_SUBCLUSTERS];
    int32_t counts[MAX_SUBCLUSTERS];
    struct locality sums[MAX_SUBCLUSTERS] = {0};
    FOR_EACH_SUBCLUSTER (s, over & key->with_sums) {
        sums[s] = *key_sums(key, s);
    }
    int32_t tied = policy_tied_shares(outlook->policy, over, sums, total, relaxed, goals);
    bool is_new = true;
    FOR_EACH_SUBCLUSTER (s, over) {
        const struct share *share = key_share(key, s);
        int32_t before = relaxed ? share->tied : share_pending(share);
        is_new &= before == 0;
        counts[s] = tied ? (int32_t)fmin(fmax(before, floor(goals[s])), ceil(goals[s])) : 0;
    }
    if (tied > 0 && is_new) {
        rounding_split(over, goals, tied, outlook_offset(outlook, key), counts);
    } else if (tied > 0) {
        rounding_adjust(over, goals, tied, counts);
    }
    add_shares(key, over, counts);
    FOR_EACH_SUBCLUSTER (s, over & key->with_shares) {
        key_own_share(key, s)->tied = counts[s];
    }
    return tied;
}

/* Under an ordered policy the loose part grows at the first sub-clusters that have room left, where
 * an unheard one has room for all, and shrinks at the last. */
static void pour_loose(struct key *key, struct outlook *outlook, subcluster_set over, int32_t total)
{
    double size = fmax((double)key->any->shape->size->memory_mb, 1);
    int32_t rooms[MAX_SUBCLUSTERS] = {0};
    int32_t counts[MAX_SUBCLUSTERS];
    int64_t pending = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        rooms[s] = key_share(key, s)->loose;
        pending += rooms[s];
    }
    if (pending >= total) {
        policy_pour(outlook->policy, over, rooms, total, counts);
        set_loose(key, over, counts);
        return;
    }
    FOR_EACH_SUBCLUSTER (s, over) {
        double taken =
            fmax(share_pending(key_share(key, s)), outlook->prospects[s].poured_mb / size);
        rooms[s] = subcluster_in(s, outlook->heard)
                       ? (int32_t)fmax(outlook_promise(outlook, s, key) - taken, 0)
                       : total;
    }
    policy_pour(outlook->policy, over, rooms, (int32_t)(total - pending), counts);
    FOR_EACH_SUBCLUSTER (s, over) {
        outlook->prospects[s].poured_mb += counts[s] * size;
        counts[s] += key_share(key, s)->loose;
    }
    set_loose(key, over, counts);
}

/* The loose part follows the blend, counted over granted and pending containers. */
static void place_loose(struct key *key, struct outlook *outlook, subcluster_set over,
                        int32_t total)
{
    int32_t counts[MAX_SUBCLUSTERS];
    int64_t got = 0;
    int64_t pending = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        counts[s] = total ? key_share(key, s)->loose : 0;
        got += key_share(key, s)->got;
        pending += counts[s];
    }
    if (pending != total) {
        const struct blend *blend = outlook_blend(outlook, over);
        double goals[MAX_SUBCLUSTERS];
        FOR_EACH_SUBCLUSTER (s, over) {
            goals[s] = (double)(got + total) * blend->parts[s] - (double)key_share(key, s)->got;
        }
        if (got + pending == 0) {
            rounding_split(over, goals, total, outlook_offset(outlook, key), counts);
        } else {
            rounding_adjust(over, goals, total, counts);
        }
    }
    set_loose(key, over, counts);
}

/* Returns how many of `total` found a place. */
static int32_t place(struct key *key, struct outlook *outlook, subcluster_set over, int32_t total)
{
    if (over == 0) {
        return 0;
    }
    int32_t tied = place_tied(key, outlook, over, total);
    int32_t loose = key->any->relax_locality ? total - tied : 0;
    (policy_goes_in_order(outlook->policy) ? pour_loose : place_loose)(key, outlook, over, loose);
    return tied + loose;
}

void shares_settle(struct key *key, struct outlook *outlook)
{
    int32_t need = row_need(key->any);
    subcluster_set eligible = need ? outlook_eligible(outlook, key) : 0;
    bool copies = policy_copies_counts(outlook->policy);
    /* A key that was admitted under another policy, or among fewer RMs, cannot be refused now. */
    if (copies && outlook->lacks_memory && (eligible & key->with_shares) != 0) {
        eligible &= key->with_shares;
    }
    key_add_shares(key, copies ? eligible : 0);
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        if (copies || !subcluster_in(s, eligible)) {
            key_own_share(key, s)->tied = 0;
            key_own_share(key, s)->loose = subcluster_in(s, eligible) ? need : 0;
        }
    }
    key->moved &= need > 0;
    if (copies) {
        return;
    }
    /* A stalled share shrinks first, and grows only by what nobody else can take. */
    subcluster_set stalled = eligible & key->stalled;
    subcluster_set flowing = eligible & ~stalled;
    int64_t spare = need - shares_sum(key, flowing);
    int64_t parked = shares_sum(key, stalled);
    parked =
        place(key, outlook, stalled, (int32_t)fmax(0, (double)(spare < parked ? spare : parked)));
    int32_t placed = place(key, outlook, flowing, need - (int32_t)parked);
    if (parked + placed < need) {
        place(key, outlook, stalled, need - placed);
    }
}

void shares_forget_history(struct key *key)
{
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        key_own_share(key, s)->got = 0;
    }
}

void shares_reset(struct key *key)
{
    shares_forget_history(key);
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        key_own_share(key, s)->tied = 0;
        key_own_share(key, s)->loose = 0;
    }
}

bool shares_admit(const struct key *key, const struct outlook *outlook, int subcluster)
{
    return share_pending(key_share(key, subcluster)) > 0 || key->located > 0 || key->moved ||
           key->stalled != 0 || policy_copies_counts(outlook->policy);
}

void shares_record_grant(struct hold *hold, int subcluster)
{
    struct share *share = key_own_share(hold->key, subcluster);
    bool local = hold->host != NULL ||
                 (hold->rack != NULL && hold->rack->location.owners == subcluster_bit(subcluster));
    hold->counted = share->loose > 0 && !(local && share->tied > 0);
    if (hold->counted) {
        share->loose--;
        share->got++;
    } else if (share->tied > 0) {
        share->tied--;
    }
}

void shares_retract_grant(struct key *key, const struct hold *hold, int subcluster)
{
    if (hold->counted && key_share(key, subcluster)->got > 0) {
        key_own_share(key, subcluster)->got--;
    }
}
