#include "proxy/core/ledger/ask_targets.h"

#include <stdlib.h>

static void replace(struct resource **slot, const struct resource *value)
{
    if (*slot == NULL || !resource_equal(*slot, value)) {
        free(*slot);
        *slot = resource_clone(value);
    }
}

void ask_targets_note_maximum(struct ask_targets *targets, int subcluster,
                              const struct resource *maximum)
{
    replace(&targets->rms[subcluster].maximum, maximum);
    targets->maximum_outdated &= ~subcluster_bit(subcluster);
}

bool ask_targets_note_node(struct ask_targets *targets, int subcluster,
                           const struct resource *capability)
{
    subcluster_set bit = subcluster_bit(subcluster);
    bool outgrows = !ask_targets_worth_asking(targets, bit, capability);
    targets->maximum_outdated |= outgrows ? bit : 0;
    return outgrows;
}

void ask_targets_note_headroom(struct ask_targets *targets, int subcluster,
                               const struct resource *headroom, bool granted)
{
    struct target_rm *rm = &targets->rms[subcluster];
    replace(&rm->headroom, headroom);
    rm->assigned_mb = 0;
    if (headroom->vcores > 1) {
        targets->with_cores |= subcluster_bit(subcluster) & ~targets->without_cores;
    }
    if (granted || headroom->memory_mb > 0) {
        targets->with_headroom |= subcluster_bit(subcluster);
    }
    targets->blend.over = 0;
}

/* The Fair Scheduler grants beyond a fair share, which is all that its headroom shows. */
static bool exceeds_headroom(const struct resource *headroom, const struct allocate_response *reply)
{
    int64_t left_mb = headroom->memory_mb;
    for (size_t i = reply->completed.count; i < reply->allocated.count; i++) {
        int64_t size_mb = reply->allocated.items[i].resource.memory_mb;
        if (size_mb > left_mb) {
            return true;
        }
        left_mb -= size_mb > 0 ? size_mb : 0;
    }
    return false;
}

bool ask_targets_note_reply(struct ask_targets *targets, int subcluster,
                            const struct allocate_response *reply, int64_t sent_at)
{
    struct target_rm *rm = &targets->rms[subcluster];
    const struct resource *before = rm->headroom;
    bool more_room =
        reply->completed.count > 0 || (reply->has_headroom && before != NULL &&
                                       (reply->headroom.memory_mb > before->memory_mb ||
                                        reply->headroom.vcores > before->vcores));
    if (before == NULL || before->memory_mb != reply->headroom.memory_mb ||
        reply->allocated.count > 0) {
        rm->tried_at = sent_at - targets->view->timing.rebalance_after;
    }
    if (subcluster_in(subcluster, targets->with_headroom) &&
        exceeds_headroom(rm->headroom, reply)) {
        targets->understated |= subcluster_bit(subcluster);
    }
    if (reply->has_headroom) {
        ask_targets_note_headroom(targets, subcluster, &reply->headroom,
                                  reply->allocated.count > 0);
    }
    rm->polled_at = sent_at;
    return more_room;
}

void ask_targets_note_free(struct ask_targets *targets, int subcluster, int64_t free_mb,
                           int64_t until)
{
    targets->rms[subcluster].free_mb = free_mb;
    targets->rms[subcluster].free_until = until;
}

void ask_targets_note_registration(struct ask_targets *targets, int subcluster, bool ignores_cores)
{
    subcluster_set bit = subcluster_bit(subcluster);
    targets->with_headroom &= ~bit;
    targets->blend.over = 0;
    targets->without_cores = (targets->without_cores & ~bit) | (ignores_cores ? bit : 0);
    targets->with_cores = (targets->with_cores & ~bit) | (ignores_cores ? 0 : bit);
}

subcluster_set ask_targets_known(const struct ask_targets *targets, subcluster_set among)
{
    subcluster_set known = 0;
    FOR_EACH_SUBCLUSTER (s, among) {
        if (targets->rms[s].maximum != NULL) {
            known |= subcluster_bit(s);
        }
    }
    return known;
}

subcluster_set ask_targets_holding(const struct ask_targets *targets, subcluster_set among,
                                   const struct resource *size)
{
    subcluster_set holding = 0;
    FOR_EACH_SUBCLUSTER (s, among) {
        const struct resource *maximum = targets->rms[s].maximum;
        if (maximum == NULL || resource_count_within(size, maximum) > 0) {
            holding |= subcluster_bit(s);
        }
    }
    return holding;
}

subcluster_set ask_targets_worth_asking(const struct ask_targets *targets, subcluster_set among,
                                        const struct resource *size)
{
    return ask_targets_holding(targets, among, size) ?: among & targets->maximum_outdated;
}

const char *ask_targets_label(const struct ask_targets *targets, const struct key *key)
{
    const char *of_queue = key->placed != NULL ? targets->queue_label.name : NULL;
    return key->any->spec->label ?: (targets->label ?: (of_queue ?: ""));
}

bool ask_targets_needs_queue_label(const struct ask_targets *targets)
{
    return targets->label == NULL && inventory_has_labels(targets->view->inventory);
}

const char *ask_targets_label_obstacle(const struct ask_targets *targets)
{
    return !targets->queue_label.is_answered && ask_targets_needs_queue_label(targets)
               ? "The home RM has not told the queue's default node label yet."
               : NULL;
}

subcluster_set ask_targets_with_partition(const struct ask_targets *targets, subcluster_set among,
                                          const struct key *key)
{
    const char *label = ask_targets_label(targets, key);
    subcluster_set having =
        *label ? inventory_with_label(targets->view->inventory, label) & targets->allowed : 0;
    return having ? among & having : among;
}

subcluster_set ask_targets_eligible(const struct ask_targets *targets, const struct key *key)
{
    subcluster_set willing = ask_targets_with_partition(targets, targets->up & ~key->refused, key);
    return ask_targets_worth_asking(targets, willing, key->any->spec->size);
}

const struct blend *ask_targets_blend(struct ask_targets *targets, subcluster_set over)
{
    if (targets->blend.over != over) {
        int64_t headroom_mb[MAX_SUBCLUSTERS];
        FOR_EACH_SUBCLUSTER (s, over & targets->with_headroom) {
            int64_t memory_mb = targets->rms[s].headroom->memory_mb;
            headroom_mb[s] = memory_mb > 0 ? memory_mb : 0;
        }
        policy_blend(targets->policy, over, over & targets->with_headroom, headroom_mb,
                     &targets->blend);
    }
    return &targets->blend;
}

double ask_targets_offset(const struct ask_targets *targets, const struct key *key)
{
    return policy_offset(targets->salt, key->id.priority, key->id.allocation_request_id,
                         key->id.execution_type);
}
