#include "proxy/core/ledger/rebalance.h"

#include "policies/split/rounding.h"
#include "proxy/core/ledger/shares.h"
#include "proxy/core/step/event.h"

/* In units of the patience. */
enum { LOCALITY_PATIENCE = 2, FIRST_PROBE_DELAY = 10, MAX_PROBE_DOUBLINGS = 2 };

static int32_t lesser(int64_t a, int64_t b)
{
    return (int32_t)(a < b ? a : b);
}

static void clear_stall(struct key *key, int subcluster)
{
    if (subcluster_in(subcluster, key->stalled)) {
        key->stalled &= ~subcluster_bit(subcluster);
        shares_forget_history(key);
    }
}

void rebalance_clear_stalls(struct key *key, const struct rebalancing *how)
{
    const struct ask_targets *targets = how->targets;
    FOR_EACH_SUBCLUSTER (s, key->stalled) {
        const struct share *share = key_share(key, s);
        /* Headroom that is unheard, or that showed room in vain, will not announce real room. */
        bool blind = !subcluster_in(s, targets->with_headroom) ||
                     ask_targets_headroom_containers(targets, s, key) > 0;
        bool dropped = !subcluster_in(s, key->with_shares);
        bool shows_room = !dropped && share->room_signs != targets->rms[s].room_signs;
        int64_t probe_at = dropped ? key->probe_at : share->probe_at;
        if (share_pending(share) == 0 && (shows_room || (blind && how->now >= probe_at))) {
            clear_stall(key, s);
        }
    }
}

void rebalance_note_grant(struct key *key, const struct rebalancing *how, int subcluster)
{
    struct share *share = key_own_share(key, subcluster);
    how->targets->rms[subcluster].granted_at = how->now;
    how->targets->rms[subcluster].granted_key = key->id;
    share->streak += share->streak < INT32_MAX;
    share->stalls = 0;
    /* A trickle from a full sub-cluster is no progress: the rest of the share still waits. */
    if (share_pending(share) == 0) {
        share->waiting_since = NEVER;
        clear_stall(key, subcluster);
    } else if (ask_targets_headroom_containers(how->targets, subcluster, key) > 0) {
        share->waiting_since = how->now;
        clear_stall(key, subcluster);
    }
}

/* An RM serves the request ids of a priority in order. While it has room and is still working
 * through earlier ones, a plain share is moving up the line, though it has had no grant yet. */
static bool awaits_its_turn(const struct key *key, const struct rebalancing *how, int subcluster)
{
    const struct target_rm *rm = &how->targets->rms[subcluster];
    return key->located == 0 && rm->granted_at > 0 &&
           rm->polled_at - rm->granted_at < how->patience &&
           rm->granted_key.priority == key->id.priority &&
           rm->granted_key.allocation_request_id < key->id.allocation_request_id &&
           ask_targets_headroom_containers(how->targets, subcluster, key) > 0;
}

static bool mark_if_stalled(struct key *key, const struct rebalancing *how, int subcluster)
{
    struct share *share = key_own_share(key, subcluster);
    const struct target_rm *rm = &how->targets->rms[subcluster];
    bool awaits_locality = share->local > 0 && key->any->relax_locality;
    int64_t patience = how->patience * (awaits_locality ? LOCALITY_PATIENCE : 1);
    /* Time counts only up to the last poll, as grants may have been waiting at the RM since. */
    if (share_pending(share) == 0 || share->waiting_since == NEVER ||
        rm->polled_at - share->waiting_since < patience || awaits_its_turn(key, how, subcluster)) {
        return false;
    }
    key->stalled |= subcluster_bit(subcluster);
    share->room_signs = rm->room_signs;
    share->probe_at = how->now + ((how->patience * FIRST_PROBE_DELAY) << share->stalls);
    key->probe_at = key->probe_at > how->now ? key->probe_at : share->probe_at;
    share->stalls += share->stalls < MAX_PROBE_DOUBLINGS;
    share->streak = 0;
    shares_forget_history(key);
    return true;
}

/* What the sub-cluster can take by its headroom. An unheard one that waits for nothing gets the
 * benefit of the doubt. */
static int32_t room_by_headroom(const struct key *key, const struct ask_targets *targets,
                                int subcluster)
{
    int32_t pending = share_pending(key_share(key, subcluster));
    if (!subcluster_in(subcluster, targets->with_headroom)) {
        return pending == 0 ? INT32_MAX : 0;
    }
    int32_t containers = ask_targets_headroom_containers(targets, subcluster, key);
    return containers > pending ? containers - pending : 0;
}

/* Zero headroom need not prevent grants, so a sub-cluster that has served all it was asked gets as
 * many again, or one to find out. */
static int32_t probing_room(const struct key *key, int subcluster)
{
    const struct share *share = key_share(key, subcluster);
    if (share_pending(share) > 0) {
        return 0;
    }
    return share->streak > 0 ? share->streak : 1;
}

/* Moves up to `count` containers from the stalled sub-clusters, and returns how many. */
static int32_t move_to(struct key *key, subcluster_set stalled, int target, int32_t count)
{
    if (!key->any->relax_locality) {
        count = lesser(count,
                       key_sums(key, target)->strict_limit - share_pending(key_share(key, target)));
    }
    int32_t moved = 0;
    FOR_EACH_SUBCLUSTER (s, count > 0 ? stalled & key->with_shares : 0) {
        struct share *from = key_own_share(key, s);
        int32_t weighted = lesser(from->weighted, count - moved);
        int32_t local = lesser(from->local, count - moved - weighted);
        from->weighted -= weighted;
        from->local -= local;
        moved += weighted + local;
    }
    if (moved > 0) {
        key_own_share(key, target)->weighted += moved;
    }
    return moved;
}

static subcluster_set after_first(const struct ask_targets *targets, subcluster_set set)
{
    return set & ~subcluster_bit(policy_first(targets->policy, set));
}

/* An ordered policy does not wait for a stall: what a headroom cannot hold moves down the order. */
static int32_t spill(struct key *key, const struct ask_targets *targets, subcluster_set flowing)
{
    int32_t moved = 0;
    for (; flowing != 0; flowing = after_first(targets, flowing)) {
        int s = policy_first(targets->policy, flowing);
        const struct share *share = key_share(key, s);
        int32_t excess =
            lesser(share->weighted,
                   share_pending(share) - ask_targets_headroom_containers(targets, s, key));
        subcluster_set later =
            subcluster_in(s, targets->with_headroom) ? after_first(targets, flowing) : 0;
        for (; later != 0 && excess > 0; later = after_first(targets, later)) {
            int target = policy_first(targets->policy, later);
            int32_t count = lesser(excess, room_by_headroom(key, targets, target));
            excess -= count;
            moved += move_to(key, subcluster_bit(s), target, count);
        }
    }
    return moved;
}

/* First by the blend among those that show room, unless the policy has an order; then to any of
 * those; then as probes. */
static int32_t move_parked(struct key *key, struct ask_targets *targets, subcluster_set stalled,
                           subcluster_set flowing)
{
    int32_t parked = (int32_t)shares_sum(key, stalled);
    int32_t rooms[MAX_SUBCLUSTERS];
    subcluster_set roomy = 0;
    FOR_EACH_SUBCLUSTER (s, parked ? flowing : 0) {
        rooms[s] = room_by_headroom(key, targets, s);
        roomy |= rooms[s] > 0 ? subcluster_bit(s) : 0;
    }
    int32_t moved = 0;
    if (roomy != 0 && !policy_goes_in_order(targets->policy)) {
        const struct blend *blend = ask_targets_blend(targets, roomy);
        double goals[MAX_SUBCLUSTERS];
        int32_t counts[MAX_SUBCLUSTERS];
        FOR_EACH_SUBCLUSTER (s, roomy) {
            goals[s] = parked * blend->parts[s];
        }
        rounding_split(roomy, goals, parked, ask_targets_offset(targets, key), counts);
        FOR_EACH_SUBCLUSTER (s, roomy) {
            int32_t taken = move_to(key, stalled, s, lesser(counts[s], rooms[s]));
            rooms[s] -= taken;
            moved += taken;
        }
    }
    for (; roomy != 0; roomy = after_first(targets, roomy)) {
        int s = policy_first(targets->policy, roomy);
        moved += move_to(key, stalled, s, rooms[s]);
    }
    for (; flowing != 0 && moved < parked; flowing = after_first(targets, flowing)) {
        int s = policy_first(targets->policy, flowing);
        moved += move_to(key, stalled, s, probing_room(key, s));
    }
    return moved;
}

int32_t rebalance_key(struct key *key, const struct rebalancing *how, bool *changed)
{
    subcluster_set eligible = ask_targets_eligible(how->targets, key);
    rebalance_clear_stalls(key, how);
    bool marked = false;
    FOR_EACH_SUBCLUSTER (s, eligible & key->with_shares & ~key->stalled) {
        marked |= mark_if_stalled(key, how, s);
    }
    subcluster_set stalled = eligible & key->stalled;
    if (stalled == eligible) {
        /* All are full. Asks that wait everywhere are met wherever room first appears. */
        *changed = marked && key->moved && row_need(key->any) > 1;
        if (*changed) {
            shares_reset(key);
            key->moved = false;
        }
        return 0;
    }
    int32_t moved = move_parked(key, how->targets, stalled, eligible & ~stalled);
    if (policy_goes_in_order(how->targets->policy)) {
        moved += spill(key, how->targets, eligible & ~stalled);
    }
    *changed = moved > 0;
    key->moved |= moved > 0;
    return moved;
}
