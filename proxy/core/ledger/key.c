#include "proxy/core/ledger/key.h"

#include "common/base/alloc.h"
#include "proxy/core/step/event.h"

const struct share key_no_share = {.waiting_since = NEVER};
const struct locality key_no_sums = {0};

/* Takes an array with an item for each member of `*set`, and returns one that also has a copy of
 * `blank` for each of `more`. */
static void *widen(void *array, subcluster_set *set, subcluster_set more, const void *blank,
                   size_t size)
{
    more &= ~*set;
    if (more == 0) {
        return array;
    }
    char *items = alloc_resize(array, (size_t)subcluster_count(*set | more), size);
    FOR_EACH_SUBCLUSTER (s, more) {
        size_t before = (size_t)subcluster_rank(s, *set);
        size_t after = (size_t)subcluster_count(*set) - before;
        memmove(items + (before + 1) * size, items + before * size, after * size);
        memcpy(items + before * size, blank, size);
        *set |= subcluster_bit(s);
    }
    return items;
}

void key_add_shares(struct key *key, subcluster_set more)
{
    key->shares = widen(key->shares, &key->with_shares, more, &key_no_share, sizeof(key_no_share));
}

void key_drop_shares(struct key *key, subcluster_set dropped)
{
    if ((dropped & key->with_shares) == 0) {
        return;
    }
    size_t kept = 0;
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        struct share *share = key_own_share(key, s);
        if (subcluster_in(s, dropped)) {
            ask_spec_assign(&share->accepted, NULL);
        } else {
            key->shares[kept++] = *share;
        }
    }
    key->with_shares &= ~dropped;
}

void key_count_row(struct key *key, const struct row *row, int home, int64_t containers)
{
    subcluster_set owners = containers ? policy_counts_at(row->location, home) : 0;
    key->sums = widen(key->sums, &key->with_sums, owners, &key_no_sums, sizeof(key_no_sums));
    FOR_EACH_SUBCLUSTER (s, owners) {
        policy_count_row(&key->sums[subcluster_rank(s, key->with_sums)], s, row->location,
                         row->relax_locality, containers);
    }
}
