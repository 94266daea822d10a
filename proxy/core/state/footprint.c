#include "proxy/core/state/footprint.h"

#include "proxy/core/state/blacklist.h"
#include "proxy/core/state/grants.h"
#include "proxy/core/state/link.h"
#include "proxy/core/step/limits.h"

enum {
    HEAP_BLOCK = 16,                 /* the allocator's header and rounding */
    TABLE_ITEM = HEAP_BLOCK + 16,    /* with its part of the buckets */
    QUEUE_ITEM = 2 * sizeof(void *), /* in a list that doubles */
    ROW_TABLE = 160,                 /* a key's table of hosts and racks, while it is small */
    OBSTACLE = 96,                   /* the sentence that says why a placed key waits */
    USUAL_NAME = 40,                 /* of a host or rack */
    USUAL_REQUEST = 1024,            /* whose grants are no larger than others */
    CONNECTIONS = 6 * 1024,          /* of a link, outside the core */
    OTHER_OBJECT = 128 + TABLE_ITEM, /* without the bytes that its record has too */
};

static size_t rms_of(const struct ask_targets *targets)
{
    return (size_t)subcluster_count(targets->policy ? targets->allowed : targets->view->members);
}

static bool goes_everywhere(const struct ask_targets *targets)
{
    return targets->policy != NULL && policy_copies_counts(targets->policy);
}

static size_t size_of_row(size_t name_length, size_t rms)
{
    return sizeof(struct row) + 2 * name_length + TABLE_ITEM + rms * QUEUE_ITEM;
}

static size_t size_of_located_row(const struct ask_targets *targets, const char *name,
                                  struct location location)
{
    bool owned = location.owners != 0 && !goes_everywhere(targets);
    return size_of_row(strlen(name),
                       owned ? (size_t)subcluster_count(location.owners) : rms_of(targets));
}

size_t footprint_of_row(const struct ask_targets *targets, const char *name)
{
    struct location location = topology_locate(targets->view->topology, name);
    size_t sums = (size_t)subcluster_count(policy_counts_at(location, targets->view->home));
    return size_of_located_row(targets, name, location) + sums * sizeof(struct locality);
}

size_t footprint_of_key(bool is_placed)
{
    return sizeof(struct key) + size_of_row(1, 0) + 2 * HEAP_BLOCK +
           (is_placed ? sizeof(struct placement_state) + TABLE_ITEM + OBSTACLE : 0);
}

size_t footprint_of_row_table(void)
{
    return ROW_TABLE;
}

static size_t size_of_shares(size_t count)
{
    return count * (sizeof(struct share) + QUEUE_ITEM);
}

/* A share that has moved stays until its RM has heard of that, so there may be one more. */
size_t footprint_of_shares(const struct ask_targets *targets, int32_t containers)
{
    size_t spread = goes_everywhere(targets) ? MAX_SUBCLUSTERS : (size_t)containers + 1;
    return containers > 0 ? size_of_shares(size_min(spread, rms_of(targets))) : 0;
}

size_t footprint_of_request(size_t size, int32_t containers)
{
    return size + size_above(size, USUAL_REQUEST) * size_min((size_t)containers, PICKS_AT_ONCE);
}

size_t footprint_of_pick(void)
{
    return footprint_of_key(false) + size_of_shares(2) + ROW_TABLE + 2 * size_of_row(USUAL_NAME, 1);
}

static size_t size_of_key(const struct ask_targets *targets, const struct key *key)
{
    size_t size = footprint_of_key(key->placed != NULL) + (key->rows ? ROW_TABLE : 0) +
                  (size_t)subcluster_count(key->with_sums) * sizeof(struct locality);
    if (key->placed != NULL) {
        return size + footprint_of_request(key->placed->request.size, key->any->want);
    }
    size_t shares = size_of_shares((size_t)subcluster_count(key->with_shares));
    size_t to_come = footprint_of_shares(targets, key->any->want);
    return size + size_max(shares, to_come);
}

size_t footprint_of_blacklisted(const struct ask_targets *targets, const char *name)
{
    subcluster_set owners = topology_locate(targets->view->topology, name).owners;
    size_t rms = owners ? (size_t)subcluster_count(owners) : rms_of(targets);
    return sizeof(struct blacklist_entry) + strlen(name) + TABLE_ITEM + rms * QUEUE_ITEM;
}

size_t footprint_of_object(const struct ask_targets *targets, const struct stored *object,
                           size_t record_size)
{
    const struct row *row = (const struct row *)object;
    switch (object->kind) {
    case RECORD_KEY:
    case RECORD_PLACED_KEY:
        return size_of_key(targets, row->key);
    case RECORD_ROW:
    case RECORD_PLACED_ROW:
        return size_of_located_row(targets, row->name, row->location);
    case RECORD_BLACKLIST:
        return footprint_of_blacklisted(targets, ((const struct blacklist_entry *)object)->name);
    case RECORD_GRANT:
        return sizeof(struct grant) + OTHER_OBJECT + record_size;
    case RECORD_LINK:
        return sizeof(struct link) + CONNECTIONS + record_size;
    default:
        return OTHER_OBJECT + record_size;
    }
}
