#include "policies/picker.h"

#include <math.h>
#include <string.h>

#include "policies/candidates.h"
#include "policies/gathering.h"

/* From best to worst. A host whose pick has failed may have less room than its listing says. */
enum prospect { PROSPECT_ROOM, PROSPECT_DOUBTFUL, PROSPECT_FULL };

struct picker {
    struct candidates candidates;
    candidate_array heaps[MAX_SUBCLUSTERS]; /* the hosts of a round, with the best on top */
};

/* One question's progress. It is answered in rounds, one for each prospect and nearness. */
struct search {
    struct picker *picker;
    struct candidates *candidates;
    const struct picker_question *question;
    int32_t left;
    bool some_wait;
    candidate_array chosen;

    enum prospect prospect;
    enum nearness nearness;
    double held[MAX_SUBCLUSTERS]; /* the application's containers and picks */
    double held_in_all;
};

struct picker *picker_create(struct arena *arena, const struct picker_setting *setting)
{
    struct picker *picker = arena_alloc(arena, 1, sizeof(*picker));
    picker->candidates.arena = arena;
    picker->candidates.setting = *setting;
    return picker;
}

static void take(struct search *search, struct candidate *candidate, int32_t containers)
{
    if (candidate->now.picked == 0) {
        *ARRAY_PUSH(search->candidates->arena, search->chosen) = candidate;
    }
    search->some_wait |= containers > candidate->now.room;
    search->left -= containers;
    search->held[candidate->machine->subcluster] += containers;
    search->held_in_all += containers;
    candidates_take(search->candidates, candidate, containers);
}

static void keep_picks(struct search *search)
{
    struct candidates *candidates = search->candidates;
    struct gathering gathering = gathering_of(candidates);
    pick_array kept = search->question->kept;
    for (size_t i = 0; i < kept.count; i++) {
        struct candidate *candidate = candidates_get(candidates, kept.items[i].machine);
        int32_t count = at_most(search->left, kept.items[i].containers);
        count = at_most(count, candidates_reach(candidates, candidate));
        count = at_most(count, candidates_allowance(candidates, candidate, SCOPE_ANYWHERE));
        if (count <= 0 || candidate->now.bar != BAR_NONE) {
            continue;
        }
        if (search->chosen.count == 0 && gathering_failed_at(gathering, candidates, candidate)) {
            return;
        }
        take(search, candidate, count);
    }
}

/* How far a sub-cluster is below its part of the blend, with one container more to place. */
static double shortfall(const struct search *search, int subcluster)
{
    return search->question->blend->parts[subcluster] * (search->held_in_all + 1) -
           search->held[subcluster];
}

static bool packs(const struct search *search)
{
    return search->question->placement->packing == PACKING_PACK &&
           search->prospect != PROSPECT_FULL;
}

static bool comes_first(const struct search *search, const struct candidate *a,
                        const struct candidate *b)
{
    if (search->prospect == PROSPECT_FULL && a->waiting != b->waiting) {
        return a->waiting < b->waiting;
    }
    if (a->now.failed != b->now.failed) {
        return b->now.failed;
    }
    if (a->now.tier_rank != b->now.tier_rank) {
        return a->now.tier_rank < b->now.tier_rank;
    }
    const uint8_t *ranks = search->question->blend->ranks;
    if (ranks[a->machine->subcluster] != ranks[b->machine->subcluster]) {
        return ranks[a->machine->subcluster] < ranks[b->machine->subcluster];
    }
    if (search->question->placement->packing == PACKING_NONE &&
        a->machine->subcluster != b->machine->subcluster) {
        double lead =
            shortfall(search, a->machine->subcluster) - shortfall(search, b->machine->subcluster);
        if (fabs(lead) > 1e-9) {
            return lead > 0;
        }
    }
    if (a->fullness != b->fullness) {
        return (a->fullness > b->fullness) == packs(search);
    }
    if (a->now.has_cores != b->now.has_cores) {
        return a->now.has_cores;
    }
    /* Applications that pack must agree on a host, and the others must not. */
    return packs(search) ? strcmp(a->machine->host, b->machine->host) < 0 : a->lot < b->lot;
}

static void sift_down(const struct search *search, candidate_array *heap, size_t at)
{
    struct candidate **items = heap->items;
    for (size_t child = 2 * at + 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && comes_first(search, items[child + 1], items[child]);
        if (!comes_first(search, items[child], items[at])) {
            return;
        }
        struct candidate *parent = items[at];
        items[at] = items[child];
        items[child] = parent;
    }
}

/* How many the host may take in this round, rules aside. */
static int32_t opening(const struct search *search, const struct candidate *candidate)
{
    if (candidate->now.passed_over ||
        (candidate->now.failed && search->prospect == PROSPECT_ROOM)) {
        return 0;
    }
    int32_t quota = candidates_quota(search->candidates, candidate, search->nearness);
    return search->prospect == PROSPECT_FULL ? quota : at_most(quota, candidate->now.room);
}

/* Returns the number of hosts in the round. */
static size_t build_heaps(struct search *search)
{
    candidate_array *heaps = search->picker->heaps;
    FOR_EACH_SUBCLUSTER (s, search->question->blend->over) {
        heaps[s].count = 0;
    }
    size_t hosts = 0;
    for (size_t i = 0; i < search->candidates->allowed.count; i++) {
        struct candidate *candidate = search->candidates->allowed.items[i];
        if (opening(search, candidate) > 0) {
            *ARRAY_PUSH(search->candidates->arena, heaps[candidate->machine->subcluster]) =
                candidate;
            hosts++;
        }
    }
    FOR_EACH_SUBCLUSTER (s, search->question->blend->over) {
        for (size_t i = heaps[s].count / 2; i-- > 0;) {
            sift_down(search, &heaps[s], i);
        }
    }
    return hosts;
}

static candidate_array *best_heap(const struct search *search)
{
    candidate_array *best = NULL;
    FOR_EACH_SUBCLUSTER (s, search->question->blend->over) {
        candidate_array *heap = &search->picker->heaps[s];
        if (heap->count > 0 &&
            (best == NULL || comes_first(search, heap->items[0], best->items[0]))) {
            best = heap;
        }
    }
    return best;
}

/* Picks until only `rest` containers are left, or the round's hosts take no more. */
static void run_round(struct search *search, int32_t rest)
{
    size_t hosts = search->left > rest ? build_heaps(search) : 0;
    while (hosts > 0 && search->left > rest) {
        candidate_array *heap = best_heap(search);
        struct candidate *best = heap->items[0];
        int32_t count = at_most(search->left - rest, opening(search, best));
        count = at_most(count, candidates_allowance(search->candidates, best, SCOPE_ANYWHERE));
        if (count == 0) {
            heap->items[0] = heap->items[--heap->count];
            hosts--;
        } else {
            /* A large count is dealt out in portions, which shrink to one as it runs out. */
            int64_t portion = 1 + (search->left - rest) / (4 * (int64_t)hosts);
            take(search, best, packs(search) ? count : at_most(count, portion));
        }
        sift_down(search, heap, 0);
    }
}

static void run_rounds(struct search *search)
{
    const struct picker_question *question = search->question;
    /* Where anything goes, the containers beyond those that the rows name have nothing to be near.
     */
    int32_t plain = 0;
    if (question->reach == SCOPE_ANYWHERE) {
        plain = question->containers -
                at_most(question->containers, search->candidates->wished_containers);
    }
    enum nearness widest = candidates_widest(question->reach);
    for (search->prospect = PROSPECT_ROOM; search->prospect <= PROSPECT_FULL; search->prospect++) {
        for (search->nearness = NEAR_HOST; search->nearness <= widest; search->nearness++) {
            bool counted = search->nearness <= NEAR_ASKED_RACK;
            if (search->nearness == NEAR_NOTHING || search->candidates->wished_containers > 0) {
                run_round(search, counted || search->nearness == NEAR_NOTHING ? 0 : plain);
            }
        }
    }
}

/* The rule that bars the first of the hosts that could still be asked for, or NULL. */
static const struct rule *barring_rule(const struct search *search)
{
    const struct candidates *candidates = search->candidates;
    const struct placement *placement = search->question->placement;
    const struct rule *found = NULL;
    for (size_t i = 0; i < candidates->allowed.count; i++) {
        const struct candidate *candidate = candidates->allowed.items[i];
        struct occupant newcomer = candidates_occupant(candidates, candidate);
        for (size_t r = 0; r < placement->rule_count; r++) {
            const struct rule *rule = &placement->rules[r];
            if (candidates_reach(candidates, candidate) > 0 &&
                !census_allows(candidates->setting.census, rule, &newcomer)) {
                /* A gather always bars most hosts; it is a spread that uses up the others. */
                if (rule->kind == RULE_SPREAD) {
                    return rule;
                }
                found = rule;
            }
        }
    }
    return found;
}

static const char *obstacle(const struct search *search, enum bar bar)
{
    static const char *const sentences[] = {
        [BAR_UNLISTED] = "No sub-cluster that may be used has a current list of nodes.",
        [BAR_REACH] = "No listed host is left among those that the ask allows.",
        [BAR_DOWN] = "No host that the ask allows is running.",
        [BAR_LABEL] = "No running host that the ask allows has its node label.",
        [BAR_TIER] = "No running host that the ask allows is in a tier that may be used.",
        [BAR_SIZE] = "No host that may be used is large enough for the container.",
        [BAR_SHUNNED] = "Every host that could be used is blacklisted or draining.",
        [BAR_NONE] = "The hosts and racks that the ask names allow no more containers.",
    };
    if (search->left == 0) {
        return search->some_wait ? "The hosts that may be used have no room for all of it." : NULL;
    }
    const struct rule *rule = barring_rule(search);
    if (rule == NULL) {
        return sentences[bar];
    }
    return arena_format(
        search->candidates->arena, "The rule to %s by %s leaves no host for %d of the containers.",
        rule->kind == RULE_SPREAD ? "spread" : "gather", scope_name(rule->scope), search->left);
}

static void count_holdings(struct search *search)
{
    FOR_EACH_SUBCLUSTER (s, search->question->blend->over) {
        search->held[s] =
            (double)census_count(search->candidates->setting.census, &(struct role){0},
                                 SCOPE_SUBCLUSTER, &(struct occupant){.subcluster = s});
        search->held_in_all += search->held[s];
    }
}

struct picker_answer picker_pick(struct picker *picker, const struct picker_question *question)
{
    struct candidates *candidates = &picker->candidates;
    struct search search = {
        .picker = picker,
        .candidates = candidates,
        .question = question,
        .left = question->containers,
    };
    if (question->containers <= 0) {
        return (struct picker_answer){0};
    }
    enum bar bar = BAR_UNLISTED;
    if (candidates->setting.inventory != NULL) {
        candidates_begin(candidates, question);
        count_holdings(&search);
        keep_picks(&search);
        if (search.left > 0) {
            bar = candidates_list(candidates);
            gathering_narrow(gathering_of(candidates), candidates);
            run_rounds(&search);
        }
    }

    struct picker_answer answer = {.obstacle = obstacle(&search, bar)};
    for (size_t i = 0; i < search.chosen.count; i++) {
        const struct candidate *chosen = search.chosen.items[i];
        *ARRAY_PUSH(candidates->arena, answer.picks) =
            (struct pick){chosen->machine, chosen->now.picked};
    }
    return answer;
}
