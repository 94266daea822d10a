#include "policies/split/policy.h"

#include <math.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "policies/split/rules.h"

static const struct policy_rules *const rules[] = {
    [POLICY_LOCALITY_MULTICAST] = &locality_multicast_rules,
    [POLICY_BROADCAST] = &broadcast_rules,
    [POLICY_HOME] = &home_rules,
    [POLICY_REJECT] = &reject_rules,
    [POLICY_FILL] = &fill_rules,
};

struct policy policy_default(void)
{
    struct policy policy = {.kind = POLICY_LOCALITY_MULTICAST};
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        policy.weights[s] = 1;
    }
    return policy;
}

const char *policy_name(enum policy_kind kind)
{
    return rules[kind]->name;
}

bool policy_kind_of_name(const char *name, enum policy_kind *kind, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (strcasecmp(name, rules[i]->name) == 0) {
            *kind = (enum policy_kind)i;
            return true;
        }
    }
    error_set(error, "unknown policy \"%.100s\"; the policies are", name);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        error_append(error, "%s %s", i ? "," : "", rules[i]->name);
    }
    return false;
}

subcluster_set policy_usable(const struct policy *policy, subcluster_set active, int home)
{
    return rules[policy->kind]->usable(policy, active, home);
}

bool policy_copies_counts(const struct policy *policy)
{
    return rules[policy->kind]->copies_counts;
}

bool policy_goes_in_order(const struct policy *policy)
{
    return rules[policy->kind]->goes_in_order;
}

bool policy_goes_by_headroom(const struct policy *policy)
{
    return policy_goes_in_order(policy) ||
           (policy->kind == POLICY_LOCALITY_MULTICAST && policy->alpha > 0);
}

int policy_first(const struct policy *policy, subcluster_set among)
{
    int first = NO_SUBCLUSTER;
    FOR_EACH_SUBCLUSTER (s, among) {
        if (first == NO_SUBCLUSTER || policy->ranks[s] < policy->ranks[first]) {
            first = s;
        }
    }
    return first;
}

void policy_fill_in_order(const struct policy *policy, subcluster_set over, const int32_t *rooms,
                          int32_t containers, int32_t *counts)
{
    subcluster_set left = over;
    for (int s; (s = policy_first(policy, left)) != NO_SUBCLUSTER;) {
        counts[s] = rooms[s] < containers ? rooms[s] : containers;
        containers -= counts[s];
        left &= ~subcluster_bit(s);
    }
    int first = policy_first(policy, over);
    if (first != NO_SUBCLUSTER) {
        counts[first] += containers;
    }
}

subcluster_set policy_route(const struct policy *policy, subcluster_set usable,
                            struct location location)
{
    const struct policy_rules *own = rules[policy->kind];
    return own->route ? own->route(usable, location) : usable;
}

/* Scales the values of `over` to a sum of 1, or makes them equal if all are 0. */
static void normalise(subcluster_set over, double *values)
{
    double largest = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        largest = fmax(largest, values[s]);
    }
    /* Dividing by the largest first keeps the sum of huge weights finite. */
    double sum = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        values[s] = largest > 0 ? values[s] / largest : 1;
        sum += values[s];
    }
    FOR_EACH_SUBCLUSTER (s, over) {
        values[s] /= sum;
    }
}

void policy_blend(const struct policy *policy, subcluster_set over, subcluster_set heard,
                  const int64_t *headroom_mb, struct blend *out)
{
    heard &= over;
    double by_weight[MAX_SUBCLUSTERS] = {0};
    double by_room[MAX_SUBCLUSTERS] = {0};
    FOR_EACH_SUBCLUSTER (s, over) {
        by_weight[s] = policy->weights[s];
        by_room[s] = subcluster_in(s, heard) ? fmax((double)headroom_mb[s], 0) : 0;
    }
    normalise(over, by_weight);
    normalise(heard, by_room);

    out->over = over;
    FOR_EACH_SUBCLUSTER (s, over) {
        /* Each unheard one keeps an equal part, and the heard ones share theirs by headroom. */
        double room = subcluster_in(s, heard) ? by_room[s] * subcluster_count(heard) : 1;
        out->parts[s] =
            policy->alpha * room / subcluster_count(over) + (1 - policy->alpha) * by_weight[s];
        out->ranks[s] = policy_goes_in_order(policy) ? policy->ranks[s] : 0;
    }
}

subcluster_set policy_counts_at(struct location location, int home)
{
    return location.kind == LOCATION_UNKNOWN ? subcluster_bit(home) : location.owners;
}

void policy_count_row(struct locality *sums, int subcluster, struct location location,
                      bool relax_locality, int64_t containers)
{
    if (location.kind == LOCATION_HOST) {
        sums->on_hosts += containers;
    } else if (location.owners == subcluster_bit(subcluster)) {
        sums->on_own_racks += containers;
    }
    if (location.kind == LOCATION_HOST || relax_locality) {
        sums->strict_limit += containers;
    }
}

int32_t policy_local_shares(const struct policy *policy, subcluster_set over,
                            const struct locality *sums, int32_t containers, bool relax_locality,
                            double *shares)
{
    const struct policy_rules *own = rules[policy->kind];
    if (own->local_shares) {
        return own->local_shares(over, sums, containers, relax_locality, shares);
    }
    FOR_EACH_SUBCLUSTER (s, over) {
        shares[s] = (double)containers / subcluster_count(over);
    }
    return over ? containers : 0;
}

double policy_offset(uint64_t salt, int32_t priority, int64_t allocation_request_id,
                     enum execution_type execution_type)
{
    /* Fractions of 2^64: of the golden ratio, and of the roots of 3, 2 and 7. The multiples of such
     * a number fill the range more evenly than random draws do. */
    uint64_t step = (uint64_t)allocation_request_id * 0x9e3779b97f4a7c15U +
                    (uint64_t)priority * 0xbb67ae8584caa73bU +
                    (uint64_t)execution_type * 0x6a09e667f3bcc909U + salt * 0xa54ff53a5f1d36f1U;
    return (double)(step >> 11) * 0x1p-53;
}
