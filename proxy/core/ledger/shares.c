#include "proxy/core/ledger/shares.h"

#include <math.h>

#include "policies/split/rounding.h"
#include "proxy/core/ledger/demand.h"
#include "proxy/core/ledger/room.h"

/* While a key waits, the RMs are asked for up to so many times its need on top. */
enum { EXTRA_NEEDS = 2 };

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

static void set_weighted(struct key *key, subcluster_set over, const int32_t *counts)
{
    add_shares(key, over, counts);
    FOR_EACH_SUBCLUSTER (s, over & key->with_shares) {
        key_own_share(key, s)->weighted = counts[s];
    }
}

/* The local part follows the hosts and racks that are wanted now, and has no history. A count stays
 * as long as it is a fair rounding. Returns the part's size. */
static int32_t split_local(struct key *key, const struct ask_targets *targets, subcluster_set over,
                           int32_t total)
{
    bool relaxed = key->any->relax_locality;
    double goals[MAX_SUBCLUSTERS];
    int32_t counts[MAX_SUBCLUSTERS];
    struct locality sums[MAX_SUBCLUSTERS] = {0};
    FOR_EACH_SUBCLUSTER (s, over & key->with_sums) {
        sums[s] = *key_sums(key, s);
    }
    int32_t local = policy_local_shares(targets->policy, over, sums, total, relaxed, goals);
    bool is_new = true;
    FOR_EACH_SUBCLUSTER (s, over) {
        const struct share *share = key_share(key, s);
        int32_t before = relaxed ? share->local : share_pending(share);
        is_new &= before == 0;
        counts[s] = local ? (int32_t)fmin(fmax(before, floor(goals[s])), ceil(goals[s])) : 0;
    }
    if (local > 0 && is_new) {
        rounding_split(over, goals, local, ask_targets_offset(targets, key), counts);
    } else if (local > 0) {
        rounding_adjust(over, goals, local, counts);
    }
    add_shares(key, over, counts);
    FOR_EACH_SUBCLUSTER (s, over & key->with_shares) {
        key_own_share(key, s)->local = counts[s];
    }
    return local;
}

/* Under an ordered policy the weighted part grows at the first sub-clusters that have room left,
 * where one of unknown room has room for all, and shrinks at the last. */
static void fill_weighted(struct key *key, struct ask_targets *targets, subcluster_set over,
                          int32_t total)
{
    double size = fmax((double)key->any->spec->size->memory_mb, 1);
    int32_t rooms[MAX_SUBCLUSTERS] = {0};
    int32_t counts[MAX_SUBCLUSTERS];
    int64_t pending = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        rooms[s] = key_share(key, s)->weighted;
        pending += rooms[s];
    }
    if (pending >= total) {
        policy_fill_in_order(targets->policy, over, rooms, total, counts);
        set_weighted(key, over, counts);
        return;
    }
    FOR_EACH_SUBCLUSTER (s, over) {
        double taken = fmax(share_pending(key_share(key, s)), targets->rms[s].assigned_mb / size);
        int32_t room = room_for(targets, s, key);
        rooms[s] = room == ROOM_UNKNOWN ? total : (int32_t)fmax(room - taken, 0);
    }
    policy_fill_in_order(targets->policy, over, rooms, (int32_t)(total - pending), counts);
    FOR_EACH_SUBCLUSTER (s, over) {
        targets->rms[s].assigned_mb += counts[s] * size;
        counts[s] += key_share(key, s)->weighted;
    }
    set_weighted(key, over, counts);
}

/* The weighted part follows the blend, counted over granted and pending containers. */
static void split_weighted(struct key *key, struct ask_targets *targets, subcluster_set over,
                           int32_t total)
{
    int32_t counts[MAX_SUBCLUSTERS];
    int64_t granted = 0;
    int64_t pending = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        counts[s] = total ? key_share(key, s)->weighted : 0;
        granted += key_share(key, s)->granted;
        pending += counts[s];
    }
    if (pending != total) {
        const struct blend *blend = ask_targets_blend(targets, over);
        double goals[MAX_SUBCLUSTERS];
        FOR_EACH_SUBCLUSTER (s, over) {
            goals[s] =
                (double)(granted + total) * blend->parts[s] - (double)key_share(key, s)->granted;
        }
        if (granted + pending == 0) {
            rounding_split(over, goals, total, ask_targets_offset(targets, key), counts);
        } else {
            rounding_adjust(over, goals, total, counts);
        }
    }
    set_weighted(key, over, counts);
}

/* Returns how many of `total` found a place. */
static int32_t split(struct key *key, struct ask_targets *targets, subcluster_set over,
                     int32_t total)
{
    if (over == 0) {
        return 0;
    }
    int32_t local = split_local(key, targets, over, total);
    int32_t weighted = key->any->relax_locality ? total - local : 0;
    (policy_goes_in_order(targets->policy) ? fill_weighted : split_weighted)(key, targets, over,
                                                                             weighted);
    return local + weighted;
}

static bool is_small_job(const struct ask_targets *targets, const struct key *key)
{
    int64_t left = targets->policy->small_job_containers - key->demand->need;
    FOR_EACH_SUBCLUSTER (s, left >= 0 ? targets->allowed : 0) {
        left -= targets->context.containers[s];
    }
    return left >= 0 && targets->policy->kind == POLICY_LOCALITY_MULTICAST;
}

subcluster_set shares_narrow(const struct key *key, struct ask_targets *targets,
                             subcluster_set among)
{
    if (among == 0 || !key->any->relax_locality || !is_small_job(targets, key)) {
        return among;
    }
    subcluster_set used = targets->asked;
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        used |= share_pending(key_share(key, s)) > 0 ? subcluster_bit(s) : 0;
    }
    if ((among & used) != 0) {
        return among & used;
    }
    /* The lot is the application's, so all its keys draw the same. */
    int32_t counts[MAX_SUBCLUSTERS];
    rounding_split(among, ask_targets_blend(targets, among)->parts, 1,
                   policy_offset(targets->salt, 0, 0, EXECUTION_GUARANTEED), counts);
    subcluster_set drawn = 0;
    FOR_EACH_SUBCLUSTER (s, among) {
        drawn |= counts[s] > 0 ? subcluster_bit(s) : 0;
    }
    return drawn;
}

void shares_reconcile(struct key *key, struct ask_targets *targets)
{
    int32_t need = row_need(key->any);
    subcluster_set eligible = need ? ask_targets_eligible(targets, key) : 0;
    bool copies = policy_copies_counts(targets->policy);
    /* A key that was admitted under another policy, or among fewer RMs, cannot be refused now. */
    if (copies && targets->context.lacks_memory && (eligible & key->with_shares) != 0) {
        eligible &= key->with_shares;
    }
    key_add_shares(key, copies ? eligible : 0);
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        key_own_share(key, s)->extra = 0;
        if (copies || !subcluster_in(s, eligible)) {
            key_own_share(key, s)->local = 0;
            key_own_share(key, s)->weighted = subcluster_in(s, eligible) ? need : 0;
        }
    }
    key->moved &= need > 0;
    if (copies) {
        return;
    }
    /* A blocked share shrinks first, and grows only by what nobody else can take. */
    subcluster_set blocked = eligible & key_blocked(key);
    subcluster_set flowing = shares_narrow(key, targets, eligible & ~blocked);
    int64_t spare = need - shares_sum(key, flowing);
    int64_t parked = shares_sum(key, blocked);
    parked =
        split(key, targets, blocked, (int32_t)fmax(0, (double)(spare < parked ? spare : parked)));
    int32_t placed = split(key, targets, flowing, need - (int32_t)parked);
    if (parked + placed < need) {
        split(key, targets, blocked, need - placed);
    }
}

/* Room is likeliest to appear where the application's own containers end. */
void shares_add_extra(struct key *key, const struct ask_targets *targets)
{
    int32_t need = row_need(key->any);
    subcluster_set over = 0;
    double total = 0;
    FOR_EACH_SUBCLUSTER (s, ask_targets_eligible(targets, key)) {
        if (share_pending(key_share(key, s)) < need) {
            over |= subcluster_bit(s);
            total += targets->context.containers[s] + 1;
        }
    }
    if (over == 0) {
        return;
    }
    int32_t extra = (int32_t)fmin((double)need * EXTRA_NEEDS, INT32_MAX);
    double goals[MAX_SUBCLUSTERS];
    int32_t counts[MAX_SUBCLUSTERS];
    FOR_EACH_SUBCLUSTER (s, over) {
        goals[s] = (double)extra * (targets->context.containers[s] + 1) / total;
    }
    rounding_split(over, goals, extra, ask_targets_offset(targets, key), counts);
    add_shares(key, over, counts);
    FOR_EACH_SUBCLUSTER (s, over & key->with_shares) {
        struct share *share = key_own_share(key, s);
        share->extra = (int32_t)fmin(counts[s], need - share_pending(share));
    }
    key->moved = true;
}

void shares_forget_history(struct key *key)
{
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        key_own_share(key, s)->granted = 0;
    }
}

void shares_reset(struct key *key)
{
    shares_forget_history(key);
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        key_own_share(key, s)->local = 0;
        key_own_share(key, s)->weighted = 0;
        key_own_share(key, s)->extra = 0;
    }
}

bool shares_admit(const struct key *key, const struct ask_targets *targets, int subcluster)
{
    return share_pending(key_share(key, subcluster)) > 0 || key->located > 0 || key->moved ||
           key_blocked(key) != 0 || policy_copies_counts(targets->policy);
}

void shares_record_grant(struct grant_reservation *reservation, int subcluster)
{
    struct share *share = key_own_share(reservation->key, subcluster);
    bool local = reservation->host != NULL ||
                 (reservation->rack != NULL &&
                  reservation->rack->location.owners == subcluster_bit(subcluster));
    reservation->counted = share->weighted > 0 && !(local && share->local > 0);
    if (reservation->counted) {
        share->weighted--;
        share->granted++;
    } else if (share->local > 0) {
        share->local--;
    }
}

void shares_retract_grant(struct key *key, const struct grant_reservation *reservation,
                          int subcluster)
{
    if (reservation->counted && key_share(key, subcluster)->granted > 0) {
        key_own_share(key, subcluster)->granted--;
    }
}
