#include "policies/placement/ranking.h"

#include <string.h>

int ranking_compare_standing(const struct ranking *ranking, const struct candidate *a,
                             const struct candidate *b)
{
    if (ranking->room_class == ROOM_NONE && a->waiting != b->waiting) {
        return a->waiting < b->waiting ? -1 : 1;
    }
    if (a->now.failed != b->now.failed) {
        return b->now.failed ? -1 : 1;
    }
    return (a->now.tier_rank > b->now.tier_rank) - (a->now.tier_rank < b->now.tier_rank);
}

bool ranking_is_fitter(const struct ranking *ranking, const struct candidate *a,
                       const struct candidate *b)
{
    if (a->fullness != b->fullness) {
        return (a->fullness > b->fullness) == ranking->packs;
    }
    if (a->now.has_cores != b->now.has_cores) {
        return a->now.has_cores;
    }
    /* Applications that pack must agree on a host, and the others must not. */
    return ranking->packs ? strcmp(a->machine->host, b->machine->host) < 0 : a->lot < b->lot;
}

static bool comes_first(const struct ranking *ranking, const struct candidate *a,
                        const struct candidate *b)
{
    int order = ranking_compare_standing(ranking, a, b);
    return order != 0 ? order < 0 : ranking_is_fitter(ranking, a, b);
}

static void seat(struct ranking *ranking, struct candidate *host, size_t at)
{
    ranking->hosts.items[at] = host;
    host->seats[ranking->span] = at;
}

/* Seats the host at the vacant place `at`, or below it. */
static void sift_down(struct ranking *ranking, struct candidate *host, size_t at)
{
    struct candidate **items = ranking->hosts.items;
    size_t count = ranking->hosts.count;
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && comes_first(ranking, items[child + 1], items[child]);
        if (!comes_first(ranking, items[child], host)) {
            break;
        }
        seat(ranking, items[child], at);
    }
    seat(ranking, host, at);
}

void ranking_sort(struct ranking *ranking)
{
    for (size_t at = ranking->hosts.count; at-- > 0;) {
        sift_down(ranking, ranking->hosts.items[at], at);
    }
}

void ranking_update(struct ranking *ranking, struct candidate *host)
{
    struct candidate **items = ranking->hosts.items;
    size_t at = host->seats[ranking->span];
    if (at >= ranking->hosts.count || items[at] != host) {
        return;
    }
    for (; at > 0 && comes_first(ranking, host, items[(at - 1) / 2]); at = (at - 1) / 2) {
        seat(ranking, items[(at - 1) / 2], at);
    }
    sift_down(ranking, host, at);
}

void ranking_drop_best(struct ranking *ranking)
{
    sift_down(ranking, ranking->hosts.items[--ranking->hosts.count], 0);
}
