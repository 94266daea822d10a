#include "policies/split/split.h"

#include <math.h>
#include <string.h>

#include "policies/split/rounding.h"

/* An ask, as a link in the list of its key. */
struct link {
    struct link *next;
    struct location location;
    bool is_any;
    bool is_first;
};

struct splitter {
    struct arena *arena;
    const struct split_view *view;
    const struct ask *asks;
    struct link *links; /* by ask, like `rows` */
    struct split_row *rows;
    subcluster_set usable;
    size_t width; /* 1 more than the highest usable sub-cluster */
    struct blend blend;
    double assigned_mb[MAX_SUBCLUSTERS];   /* what earlier keys have taken of the headroom */
    struct locality sums[MAX_SUBCLUSTERS]; /* of the key in hand, for the usable ones */
};

static bool same_key(const struct ask *a, const struct ask *b)
{
    return a->priority == b->priority && a->allocation_request_id == b->allocation_request_id &&
           a->execution_type == b->execution_type;
}

static size_t hash_key_of(const struct splitter *splitter, const struct ask *ask)
{
    uint64_t key[] = {(uint64_t)ask->allocation_request_id,
                      (uint64_t)ask->priority << 32 | ask->execution_type};
    return hash_of(&splitter->view->hash_key, key, sizeof(key));
}

static struct link *link_by_key(const struct splitter *splitter, size_t count)
{
    const struct ask *asks = splitter->asks;
    struct link *links = arena_alloc(splitter->arena, count, sizeof(*links));
    size_t capacity = 2 * count;
    struct link **lasts = arena_alloc(splitter->arena, capacity, sizeof(struct link *));
    size_t slot = 0;
    for (size_t i = 0; i < count; i++) {
        /* The rows of a key mostly come together, and then need no look-up. */
        if (i == 0 || !same_key(&asks[i], &asks[i - 1])) {
            slot = hash_key_of(splitter, &asks[i]) % capacity;
            while (lasts[slot] && !same_key(&asks[lasts[slot] - links], &asks[i])) {
                slot = slot + 1 < capacity ? slot + 1 : 0;
            }
        }
        links[i].is_first = lasts[slot] == NULL;
        if (lasts[slot] != NULL) {
            lasts[slot]->next = &links[i];
        }
        lasts[slot] = &links[i];
    }
    return links;
}

/* Returns whether the key has an ANY row. */
static bool sum_key(struct splitter *splitter, struct link *first)
{
    bool has_any = false;
    memset(splitter->sums, 0, splitter->width * sizeof(splitter->sums[0]));
    for (struct link *link = first; link != NULL; link = link->next) {
        const struct ask *ask = &splitter->asks[link - splitter->links];
        link->is_any = strcmp(ask->resource_name, RESOURCE_ANY) == 0;
        has_any |= link->is_any;
        if (!link->is_any) {
            link->location = topology_locate(splitter->view->topology, ask->resource_name);
            subcluster_set owners = policy_counts_at(link->location, splitter->view->home);
            FOR_EACH_SUBCLUSTER (s, owners) {
                policy_count_row(&splitter->sums[s], s, link->location, ask->relax_locality,
                                 ask->containers);
            }
        }
    }
    return has_any;
}

/* Adds a key's plain demand to its shares. */
static void share_plain(struct splitter *splitter, const struct ask *ask, int32_t containers,
                        double *shares)
{
    const struct split_view *view = splitter->view;
    if (!policy_goes_in_order(view->policy)) {
        FOR_EACH_SUBCLUSTER (s, splitter->usable) {
            shares[s] += containers * splitter->blend.parts[s];
        }
        return;
    }
    double size = fmax((double)ask->capability->memory_mb, 1);
    int32_t rooms[MAX_SUBCLUSTERS] = {0};
    int32_t counts[MAX_SUBCLUSTERS];
    FOR_EACH_SUBCLUSTER (s, splitter->usable) {
        double free_mb = subcluster_in(s, view->heard)
                             ? (double)view->headroom_mb[s] - splitter->assigned_mb[s]
                             : INFINITY;
        rooms[s] = (int32_t)fmin(fmax(free_mb / size - shares[s], 0), containers);
    }
    policy_fill_in_order(view->policy, splitter->usable, rooms, containers, counts);
    FOR_EACH_SUBCLUSTER (s, splitter->usable) {
        shares[s] += counts[s];
        splitter->assigned_mb[s] += shares[s] * size;
    }
}

static struct split_row share_any(struct splitter *splitter, const struct ask *ask)
{
    const struct split_view *view = splitter->view;
    subcluster_set usable = splitter->usable;
    double shares[MAX_SUBCLUSTERS];
    int32_t total = policy_local_shares(view->policy, usable, splitter->sums, ask->containers,
                                        ask->relax_locality, shares);
    if (ask->relax_locality) {
        share_plain(splitter, ask, ask->containers - total, shares);
        total = ask->containers;
    }
    int32_t *counts = arena_alloc(splitter->arena, splitter->width, sizeof(*counts));
    double offset =
        policy_offset(view->salt, ask->priority, ask->allocation_request_id, ask->execution_type);
    rounding_split(usable, shares, total, offset, counts);

    struct split_row row = {.counts = counts};
    FOR_EACH_SUBCLUSTER (s, usable) {
        row.to |= (subcluster_set)(counts[s] > 0) << s;
    }
    return row;
}

static void split_key(struct splitter *splitter, struct link *first)
{
    const struct split_view *view = splitter->view;
    subcluster_set asked = sum_key(splitter, first) ? 0 : splitter->usable;
    for (const struct link *link = first; link != NULL; link = link->next) {
        size_t i = (size_t)(link - splitter->links);
        if (link->is_any && splitter->asks[i].containers == 0) {
            /* A cancel goes wherever an earlier ask may still be pending. */
            splitter->rows[i].to = view->heard | (view->active & subcluster_bit(view->home));
        } else if (link->is_any) {
            splitter->rows[i] = share_any(splitter, &splitter->asks[i]);
            asked |= splitter->rows[i].to;
        }
    }
    for (const struct link *link = first; link != NULL; link = link->next) {
        size_t i = (size_t)(link - splitter->links);
        if (!link->is_any) {
            subcluster_set route = policy_route(view->policy, splitter->usable, link->location);
            bool needs_any =
                link->location.kind != LOCATION_HOST && splitter->asks[i].containers > 0;
            splitter->rows[i].to = needs_any ? route & asked : route;
        }
    }
}

const struct split_row *split_asks(struct arena *arena, const struct split_view *view,
                                   const struct ask *asks, size_t count, struct error *error)
{
    subcluster_set usable = policy_usable(view->policy, view->active, view->home);
    if (usable == 0) {
        error_set(error, "queue \"%s\" has the policy %s, and no sub-cluster may be asked",
                  view->queue, policy_name(view->policy->kind));
        return NULL;
    }
    struct split_row *rows = arena_alloc(arena, count, sizeof(*rows));
    if (policy_copies_counts(view->policy)) {
        for (size_t i = 0; i < count; i++) {
            rows[i].to = usable;
        }
        return rows;
    }
    struct splitter splitter = {
        .arena = arena,
        .view = view,
        .asks = asks,
        .rows = rows,
        .usable = usable,
        .width = (size_t)(MAX_SUBCLUSTERS - __builtin_clzll(usable)),
    };
    policy_blend(view->policy, usable, view->heard, view->headroom_mb, &splitter.blend);
    splitter.links = link_by_key(&splitter, count);
    for (size_t i = 0; i < count; i++) {
        if (splitter.links[i].is_first) {
            split_key(&splitter, &splitter.links[i]);
        }
    }
    return rows;
}

int32_t split_count(const struct split_row *row, const struct ask *ask, int subcluster)
{
    if (!subcluster_in(subcluster, row->to)) {
        return 0;
    }
    return row->counts ? row->counts[subcluster] : ask->containers;
}
