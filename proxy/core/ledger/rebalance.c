#include "proxy/core/ledger/rebalance.h"

#include <sys/param.h>

#include "policies/split/rounding.h"
#include "proxy/core/ledger/room.h"
#include "proxy/core/ledger/shares.h"
#include "proxy/core/step/event.h"
#include "proxy/core/step/limits.h"

/* In units of rebalance_after. */
enum { LOCALITY_PATIENCE = 2, FIRST_PROBE_DELAY = 10, MAX_PROBE_DOUBLINGS = 2 };

static int64_t patience_of(const struct ask_targets *targets)
{
    return targets->view->timing.rebalance_after;
}

static int64_t probe_delay(const struct ask_targets *targets)
{
    return patience_of(targets) * FIRST_PROBE_DELAY;
}

bool rebalance_is_on(const struct ask_targets *targets)
{
    return patience_of(targets) > 0 && subcluster_count(targets->up) > 1 &&
           !policy_copies_counts(targets->policy);
}

static void clear_stall(struct key *key, int subcluster)
{
    if (subcluster_in(subcluster, key->stalled)) {
        key->stalled &= ~subcluster_bit(subcluster);
        shares_forget_history(key);
    }
}

/* An RM counts what it has reserved for a large container as used. That room shows again as soon
 * as the share has left, and must not draw it back: no reservation would ever last. */
static int32_t maybe_reserved(const struct key *key, int subcluster)
{
    bool is_large = key->any->spec->size->memory_mb > SMALLEST_CONTAINER_MB;
    return is_large ? share_pending(key_share(key, subcluster)) : 0;
}

static void mark_stall(struct key *key, const struct ask_targets *targets, int subcluster,
                       int64_t probe_at)
{
    struct share *share = key_own_share(key, subcluster);
    key->stalled |= subcluster_bit(subcluster);
    int64_t room = room_for(targets, subcluster, key);
    share->stalled_room = (int32_t)MIN(MAX(room, 0) + maybe_reserved(key, subcluster), INT32_MAX);
    share->probe_at = probe_at;
    key->probe_at = key->probe_at > targets->context.now ? key->probe_at : probe_at;
}

/* Not all room is announced, so a stall also ends with time. One key among many keeps no empty
 * shares, and so knows only whether the sub-cluster was full. */
static bool is_stall_over(const struct key *key, const struct ask_targets *targets, int subcluster)
{
    const struct share *share = key_share(key, subcluster);
    if (!subcluster_in(subcluster, key->with_shares)) {
        return targets->context.now >= key->probe_at ||
               (subcluster_in(subcluster, key->full) && room_for(targets, subcluster, key) > 0);
    }
    return share_asked(share) == 0 && (room_for(targets, subcluster, key) > share->stalled_room ||
                                       targets->context.now >= share->probe_at);
}

void rebalance_note_grant(struct key *key, struct ask_targets *targets, int subcluster)
{
    struct share *share = key_own_share(key, subcluster);
    targets->rms[subcluster].granted_at = targets->context.now;
    targets->rms[subcluster].granted_key = key->id;
    room_note_grant(targets, subcluster, key);
    share->stalls = 0;
    /* A trickle from a full sub-cluster is no progress: the rest of the share still waits. */
    if (share_pending(share) == 0) {
        share->waiting_since = NEVER;
        clear_stall(key, subcluster);
    } else if (room_for(targets, subcluster, key) > 0) {
        share->waiting_since = targets->context.now;
        clear_stall(key, subcluster);
    }
}

/* An RM serves the request ids of a priority in order. While it has room and is still working
 * through earlier ones, a plain share is moving up the line, though it has had no grant yet. */
static bool awaits_its_turn(const struct key *key, const struct ask_targets *targets,
                            int subcluster)
{
    const struct target_rm *rm = &targets->rms[subcluster];
    return key->located == 0 && rm->granted_at > 0 &&
           rm->polled_at - rm->granted_at < patience_of(targets) &&
           rm->granted_key.priority == key->id.priority &&
           rm->granted_key.allocation_request_id < key->id.allocation_request_id &&
           room_for(targets, subcluster, key) > 0;
}

static bool has_waited_too_long(const struct key *key, const struct ask_targets *targets,
                                int subcluster)
{
    const struct share *share = key_share(key, subcluster);
    bool awaits_locality = share->local > 0 && key->any->relax_locality;
    int64_t patience = patience_of(targets) * (awaits_locality ? LOCALITY_PATIENCE : 1);
    /* Time counts only up to the last poll, as grants may have been waiting at the RM since. */
    return share_pending(share) > 0 && share->waiting_since != NEVER &&
           targets->rms[subcluster].polled_at - share->waiting_since >= patience &&
           !awaits_its_turn(key, targets, subcluster);
}

static void judge_stall(struct key *key, struct ask_targets *targets, int subcluster, bool is_new)
{
    int64_t now = targets->context.now;
    if (subcluster_in(subcluster, key->stalled) && is_stall_over(key, targets, subcluster)) {
        clear_stall(key, subcluster);
    }
    if (subcluster_in(subcluster, key->stalled)) {
        return;
    }
    int64_t lacks_until = is_new ? room_lacks_until(targets, subcluster, key) : 0;
    if (now < lacks_until) {
        mark_stall(key, targets, subcluster, lacks_until);
    } else if (has_waited_too_long(key, targets, subcluster)) {
        struct share *share = key_own_share(key, subcluster);
        int64_t delay = probe_delay(targets);
        mark_stall(key, targets, subcluster, now + (delay << share->stalls));
        room_note_stall(targets, subcluster, key, now + delay);
        share->stalls += share->stalls < MAX_PROBE_DOUBLINGS;
    }
}

bool rebalance_judge(struct key *key, struct ask_targets *targets)
{
    subcluster_set before = key_blocked(key);
    if (row_need(key->any) == 0) {
        return false;
    }
    subcluster_set eligible = rebalance_is_on(targets) ? ask_targets_eligible(targets, key) : 0;
    subcluster_set full = 0;
    bool is_new = shares_sum(key, eligible) == 0;
    FOR_EACH_SUBCLUSTER (s, eligible) {
        judge_stall(key, targets, s, is_new);
        if (room_for(targets, s, key) != 0) {
            continue;
        }
        full |= subcluster_bit(s);
        if (!subcluster_in(s, before | key->stalled) && maybe_reserved(key, s) > 0) {
            mark_stall(key, targets, s, targets->context.now + probe_delay(targets));
        }
    }
    key->full = full;
    if (key_blocked(key) == before) {
        return false;
    }
    shares_forget_history(key);
    if ((eligible & ~key_blocked(key)) == 0 && (eligible & ~before) != 0 &&
        row_need(key->any) > 1) {
        /* All are full. Asks that wait everywhere are met wherever room first appears. */
        shares_reset(key);
    }
    return true;
}

/* How much more the sub-cluster can take. One of unknown room gets the benefit of the doubt if it
 * waits for nothing, or is among the `trusted`. */
static int32_t spare_room(const struct key *key, const struct ask_targets *targets, int subcluster,
                          subcluster_set trusted)
{
    int32_t pending = share_pending(key_share(key, subcluster));
    int32_t room = room_for(targets, subcluster, key);
    if (room == ROOM_UNKNOWN) {
        return pending == 0 || subcluster_in(subcluster, trusted) ? INT32_MAX : 0;
    }
    return room > pending ? room - pending : 0;
}

/* Moves up to `count` containers from those sub-clusters, and returns how many. */
static int32_t move_to(struct key *key, subcluster_set sources, int target, int32_t count)
{
    if (!key->any->relax_locality) {
        count =
            MIN(count, key_sums(key, target)->strict_limit - share_pending(key_share(key, target)));
    }
    int32_t moved = 0;
    FOR_EACH_SUBCLUSTER (s, count > 0 ? sources & key->with_shares : 0) {
        struct share *from = key_own_share(key, s);
        int32_t weighted = MIN(from->weighted, count - moved);
        int32_t local = MIN(from->local, count - moved - weighted);
        from->weighted -= weighted;
        from->local -= local;
        moved += weighted + local;
    }
    if (moved > 0) {
        key_own_share(key, target)->weighted += moved;
        key_own_share(key, target)->extra = 0;
    }
    return moved;
}

static subcluster_set after_first(const struct ask_targets *targets, subcluster_set set)
{
    return set & ~subcluster_bit(policy_first(targets->policy, set));
}

/* Moves up to `count` containers to those of `among` that have room to spare: first by the blend,
 * unless the policy has an order, and then to any. Returns how many. */
static int32_t move(struct key *key, struct ask_targets *targets, subcluster_set sources,
                    subcluster_set among, subcluster_set trusted, int32_t count)
{
    subcluster_set roomy = 0;
    int32_t rooms[MAX_SUBCLUSTERS];
    FOR_EACH_SUBCLUSTER (s, count > 0 ? among : 0) {
        rooms[s] = spare_room(key, targets, s, trusted);
        roomy |= rooms[s] > 0 ? subcluster_bit(s) : 0;
    }
    roomy = shares_narrow(key, targets, roomy);
    int32_t moved = 0;
    if (roomy != 0 && !policy_goes_in_order(targets->policy)) {
        const struct blend *blend = ask_targets_blend(targets, roomy);
        double goals[MAX_SUBCLUSTERS];
        int32_t counts[MAX_SUBCLUSTERS];
        FOR_EACH_SUBCLUSTER (s, roomy) {
            goals[s] = count * blend->parts[s];
        }
        rounding_split(roomy, goals, count, ask_targets_offset(targets, key), counts);
        FOR_EACH_SUBCLUSTER (s, roomy) {
            int32_t taken = move_to(key, sources, s, MIN(counts[s], rooms[s]));
            rooms[s] -= taken;
            moved += taken;
        }
    }
    for (; roomy != 0; roomy = after_first(targets, roomy)) {
        int s = policy_first(targets->policy, roomy);
        moved += move_to(key, sources, s, MIN(count - moved, rooms[s]));
    }
    return moved;
}

/* What a sub-cluster cannot hold moves on before it is full: down the order of an ordered policy,
 * and anywhere if its nodes have been counted. Headroom alone is too vague to bend the weights. */
static int32_t move_excess(struct key *key, struct ask_targets *targets, subcluster_set flowing)
{
    bool in_order = policy_goes_in_order(targets->policy);
    int32_t moved = 0;
    subcluster_set rest = in_order || room_needs_listings(key) ? flowing : 0;
    while (rest != 0) {
        int s = policy_first(targets->policy, rest);
        rest = after_first(targets, rest);
        const struct share *share = key_share(key, s);
        int32_t room = room_for(targets, s, key);
        if (room != ROOM_UNKNOWN && (in_order || room_is_listed(targets, s, key))) {
            moved += move(key, targets, subcluster_bit(s), in_order ? rest : flowing, 0,
                          MIN(share->weighted, share_pending(share) - room));
        }
    }
    return moved;
}

/* A headroom of 0 need not prevent grants, so a stalled share sends one container to find out. */
static int32_t probe(struct key *key, const struct ask_targets *targets, subcluster_set eligible)
{
    subcluster_set untried = eligible & key->full & ~key->stalled & ~key->any->sent;
    /* The next reconciling would send a relaxed local share back, and the next probe elsewhere. */
    untried = key->any->relax_locality && key->located > 0 ? 0 : untried;
    int32_t moved = 0;
    for (; untried != 0 && key->stalled != 0; untried = after_first(targets, untried)) {
        int s = policy_first(targets->policy, untried);
        moved += share_pending(key_share(key, s)) == 0 ? move_to(key, key->stalled, s, 1) : 0;
    }
    return moved;
}

int32_t rebalance_move(struct key *key, struct ask_targets *targets)
{
    if (row_need(key->any) == 0 || !rebalance_is_on(targets)) {
        return 0;
    }
    subcluster_set blocked = key_blocked(key);
    subcluster_set eligible = ask_targets_eligible(targets, key);
    subcluster_set flowing = eligible & ~blocked;
    int32_t parked = (int32_t)shares_sum(key, blocked);
    int32_t moved = move(key, targets, blocked, flowing, 0, parked);
    /* An RM that has yet to answer its first asks most likely has room. */
    moved += move(key, targets, blocked, flowing, ~targets->with_headroom, parked - moved);
    moved += move_excess(key, targets, flowing);
    moved += probe(key, targets, eligible);
    key->moved |= moved > 0;
    return moved;
}

/* The Capacity Scheduler renews a queue's limit only while the queue asks for something, so an old
 * headroom of 0 may be wrong. One container on top finds out, and keeps nobody waiting. */
static void test_old_headroom(struct key *key, struct ask_targets *targets)
{
    int64_t now = targets->context.now;
    int64_t left = row_need(key->any);
    FOR_EACH_SUBCLUSTER (s, key->full & targets->with_headroom) {
        struct target_rm *rm = &targets->rms[s];
        if (left > 0 && now - rm->tried_at >= probe_delay(targets)) {
            rm->tried_at = now;
        }
        if (now - rm->tried_at < patience_of(targets) && left-- > 0) {
            key_own_share(key, s)->extra = 1;
        }
    }
}

void rebalance_add_extra(struct key *key, struct ask_targets *targets)
{
    if (row_need(key->any) == 0 || !key->any->relax_locality || !rebalance_is_on(targets)) {
        return;
    }
    if (shares_sum(key, key_blocked(key)) > 0) {
        shares_add_extra(key, targets);
    } else {
        test_old_headroom(key, targets);
    }
}
