#include "policies/placement/picker.h"

#include <math.h>

#include "policies/placement/candidates.h"
#include "policies/placement/ranking.h"

/* In hosts looked at, which takes some 20 ms. */
enum { MAX_EFFORT = 300000 };

/* A new pick becomes rows, and records. */
enum { EFFORT_OF_PICK = 300 };

struct picker {
    struct candidates candidates;
    struct ranking near[MAX_SUBCLUSTERS]; /* the hosts of one round */

    /* All the allowed hosts, for as long as the series lasts. Hosts only fill up and rules only
     * tighten in a series, so a ranking that has run out is not needed again. */
    struct ranking wide[MAX_SUBCLUSTERS];
    subcluster_set ranked;
};

/* One question's progress. It is answered in rounds, one for each class of room and nearness. */
struct search {
    struct picker *picker;
    struct candidates *candidates;
    const struct picker_question *question;
    int32_t left;
    bool some_wait;
    bool put_off;
    bool found_some; /* beyond the earlier picks */
    candidate_array chosen;

    enum room_class room_class;
    enum nearness nearness;
    struct ranking *rankings; /* the round's, of those in `round_over` */
    subcluster_set round_over;
    double held[MAX_SUBCLUSTERS]; /* the application's containers and picks */
    double reserved_in_all;
};

struct picker *picker_create(struct arena *arena, const struct picker_setting *setting)
{
    struct picker *picker = arena_alloc(arena, 1, sizeof(*picker));
    picker->candidates.arena = arena;
    picker->candidates.setting = *setting;
    return picker;
}

static void follow_change(struct picker *picker, struct candidate *candidate)
{
    int subcluster = candidate->machine->subcluster;
    if (subcluster_in(subcluster, picker->ranked)) {
        ranking_update(&picker->wide[subcluster], candidate);
    }
}

/* A host that has failed one question is doubtful for the rest of the series too. */
static void note_failures(struct search *search)
{
    pick_array failed = search->question->failed;
    for (size_t i = 0; i < failed.count; i++) {
        struct candidate *candidate = candidates_get(search->candidates, failed.items[i].machine);
        candidate->now.failed = true;
        follow_change(search->picker, candidate);
    }
}

static void take(struct search *search, struct candidate *candidate, int32_t containers)
{
    if (candidate->picked == 0) {
        *ARRAY_PUSH(search->candidates->arena, search->chosen) = candidate;
    }
    search->some_wait |= containers > candidate->now.room;
    search->left -= containers;
    search->held[candidate->machine->subcluster] += containers;
    search->reserved_in_all += containers;
    candidates_take(search->candidates, candidate, containers);
    follow_change(search->picker, candidate);
}

static void keep_picks(struct search *search, pick_array kept)
{
    struct candidates *candidates = search->candidates;
    struct gathering gathering = gathering_of(candidates);
    for (size_t i = 0; i < kept.count; i++) {
        struct candidate *candidate = candidates_get(candidates, kept.items[i].machine);
        int32_t count = at_most(search->left, kept.items[i].containers);
        count = at_most(count, candidates_reach(candidates, candidate));
        count = at_most(count, candidates_allowance(candidates, candidate, SCOPE_ANYWHERE));
        if (count <= 0 || candidate->now.exclusion != EXCLUSION_NONE) {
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
    return search->question->blend->parts[subcluster] * (search->reserved_in_all + 1) -
           search->held[subcluster];
}

static bool packs(const struct search *search)
{
    return search->question->placement->packing == PACKING_PACK && search->room_class != ROOM_NONE;
}

/* Compares the best hosts of two sub-clusters. */
static bool comes_first(const struct search *search, int one, int other)
{
    const struct ranking *ranking = &search->rankings[one];
    const struct candidate *a = ranking->hosts.items[0];
    const struct candidate *b = search->rankings[other].hosts.items[0];
    int order = ranking_compare_standing(ranking, a, b);
    if (order != 0) {
        return order < 0;
    }
    const uint8_t *ranks = search->question->blend->ranks;
    if (ranks[one] != ranks[other]) {
        return ranks[one] < ranks[other];
    }
    double lead = shortfall(search, one) - shortfall(search, other);
    if (search->question->placement->packing == PACKING_NONE && fabs(lead) > 1e-9) {
        return lead > 0;
    }
    return ranking_is_fitter(ranking, a, b);
}

/* How many the host may take in this round, rules aside. */
static int32_t opening(const struct search *search, const struct candidate *candidate)
{
    if (candidate->now.exclusion != EXCLUSION_NONE || candidate->now.passed_over ||
        (candidate->now.failed && search->room_class == ROOM_FREE)) {
        return 0;
    }
    int32_t quota = candidates_quota(search->candidates, candidate, search->nearness);
    return search->room_class == ROOM_NONE ? quota : at_most(quota, candidate->now.room);
}

static void begin_ranking(const struct search *search, struct ranking *ranking,
                          enum ranking_span span)
{
    ranking->span = span;
    ranking->room_class = search->room_class;
    ranking->packs = packs(search);
    ranking->hosts.count = 0;
}

static void add_to_rankings(const struct search *search, candidate_array hosts)
{
    for (size_t i = 0; i < hosts.count; i++) {
        if (opening(search, hosts.items[i]) > 0) {
            struct ranking *ranking = &search->rankings[hosts.items[i]->machine->subcluster];
            *ARRAY_PUSH(search->candidates->arena, ranking->hosts) = hosts.items[i];
        }
    }
}

static void rank_near_hosts(struct search *search)
{
    search->rankings = search->picker->near;
    search->round_over = search->candidates->listed;
    FOR_EACH_SUBCLUSTER (s, search->round_over) {
        begin_ranking(search, &search->rankings[s], RANKING_NEAR);
    }
    add_to_rankings(search, candidates_near(search->candidates, search->nearness));
    FOR_EACH_SUBCLUSTER (s, search->round_over) {
        ranking_sort(&search->rankings[s]);
    }
}

static void rank_all_hosts(struct search *search)
{
    struct picker *picker = search->picker;
    search->rankings = picker->wide;
    search->round_over = 0;
    FOR_EACH_SUBCLUSTER (s, candidates_wide(search->candidates, search->nearness)) {
        struct ranking *ranking = &picker->wide[s];
        if (!subcluster_in(s, picker->ranked) || ranking->room_class < search->room_class) {
            begin_ranking(search, ranking, RANKING_WIDE);
            add_to_rankings(search, search->candidates->scans[s].allowed);
            ranking_sort(ranking);
            search->candidates->series.cost += (int64_t)search->candidates->scans[s].allowed.count;
            picker->ranked |= subcluster_bit(s);
        }
        search->round_over |= ranking->room_class == search->room_class ? subcluster_bit(s) : 0;
    }
}

/* The round has a host left. */
static struct ranking *best_ranking(const struct search *search)
{
    int best = -1;
    FOR_EACH_SUBCLUSTER (s, search->round_over) {
        if (search->rankings[s].hosts.count > 0 && (best < 0 || comes_first(search, s, best))) {
            best = s;
        }
    }
    return &search->rankings[best];
}

/* How many more the host may take in this round. */
static int32_t allowance(const struct search *search, struct candidate *candidate)
{
    int32_t count = opening(search, candidate);
    if (count > 0) {
        count = at_most(count, candidates_allowance(search->candidates, candidate, SCOPE_ANYWHERE));
        candidate->now.passed_over = count == 0;
        search->candidates->series.cost += count == 0 ? EFFORT_OF_RULES : 0;
    }
    return count;
}

/* Picks until only `rest` containers are left, or the round's hosts take no more. */
static void run_round(struct search *search, int32_t rest)
{
    if (search->left <= rest) {
        return;
    }
    if (search->nearness <= NEAR_RACK) {
        rank_near_hosts(search);
    } else {
        rank_all_hosts(search);
    }
    size_t hosts = 0;
    FOR_EACH_SUBCLUSTER (s, search->round_over) {
        hosts += search->rankings[s].hosts.count;
    }
    while (hosts > 0 && search->left > rest) {
        struct ranking *ranking = best_ranking(search);
        struct candidate *best = ranking->hosts.items[0];
        int32_t count = at_most(search->left - rest, allowance(search, best));
        if (count == 0) {
            ranking_drop_best(ranking);
            hosts--;
        } else {
            /* A large count is dealt out in portions, which shrink to one as it runs out. */
            int64_t portion = 1 + (search->left - rest) / (4 * (int64_t)hosts);
            search->candidates->effort += best->picked == 0 ? EFFORT_OF_PICK : 0;
            take(search, best, packs(search) ? count : at_most(count, portion));
            ranking_update(ranking, best);
            search->found_some = true;
        }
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
                at_most(question->containers, search->candidates->requested_containers);
    }
    enum nearness widest = candidates_widest(question->reach);
    enum room_class worst = question->needs_room ? ROOM_UNCERTAIN : ROOM_NONE;
    for (search->room_class = ROOM_FREE; search->room_class <= worst; search->room_class++) {
        for (search->nearness = NEAR_HOST; search->nearness <= widest; search->nearness++) {
            bool counted = search->nearness <= NEAR_ASKED_RACK;
            if (search->nearness == NEAR_NOTHING || search->candidates->requested_containers > 0) {
                run_round(search, counted || search->nearness == NEAR_NOTHING ? 0 : plain);
            }
        }
    }
}

/* Updates `*found` to a rule that excludes one of the hosts that could still be asked for. A gather
 * always excludes most hosts, so a spread, which uses up the others, ends the search. */
static void find_excluding_rule(struct candidates *candidates, candidate_array hosts,
                                const struct rule **found)
{
    const struct placement *placement = candidates->question->placement;
    for (size_t i = 0; i < hosts.count && (*found == NULL || (*found)->kind != RULE_SPREAD); i++) {
        const struct candidate *host = hosts.items[i];
        if (host->now.exclusion != EXCLUSION_NONE || candidates_reach(candidates, host) == 0) {
            continue;
        }
        struct container_place newcomer = candidates_place(candidates, host);
        for (size_t r = 0; r < placement->rule_count; r++) {
            const struct rule *rule = &placement->rules[r];
            if (!container_counts_allow(candidates->setting.container_counts, rule, &newcomer)) {
                *found = *found != NULL && (*found)->kind == RULE_SPREAD ? *found : rule;
            }
        }
        candidates->effort += EFFORT_OF_RULES;
    }
}

static const struct rule *excluding_rule(struct candidates *candidates)
{
    enum nearness widest = candidates_widest(candidates->question->reach);
    const struct rule *found = NULL;
    find_excluding_rule(candidates, candidates_near(candidates, widest), &found);
    FOR_EACH_SUBCLUSTER (s, candidates_wide(candidates, widest)) {
        find_excluding_rule(candidates, candidates->scans[s].allowed, &found);
    }
    return found;
}

static const char *obstacle(const struct search *search)
{
    static const char *const sentences[] = {
        [EXCLUSION_UNLISTED] = "No sub-cluster that may be used has a current list of nodes.",
        [EXCLUSION_REACH] = "No listed host is left among those that the ask allows.",
        [EXCLUSION_DOWN] = "No host that the ask allows is running.",
        [EXCLUSION_LABEL] = "No running host that the ask allows has its node label.",
        [EXCLUSION_TIER] = "No running host that the ask allows is in a tier that may be used.",
        [EXCLUSION_SIZE] = "No host that may be used is large enough for the container.",
        [EXCLUSION_BLACKLIST] = "Every host that could be used is blacklisted or draining.",
        [EXCLUSION_NONE] = "The hosts and racks that the ask names allow no more containers.",
    };
    if (search->left == 0) {
        return search->some_wait ? "The hosts that may be used have no room for all of it." : NULL;
    }
    if (search->candidates->setting.inventory == NULL) {
        return sentences[EXCLUSION_UNLISTED];
    }
    if (search->put_off) {
        return "The application's other asks are being placed first.";
    }
    const struct rule *rule = excluding_rule(search->candidates);
    if (rule == NULL) {
        return sentences[search->found_some ? EXCLUSION_NONE
                                            : candidates_furthest(search->candidates)];
    }
    return arena_format(
        search->candidates->arena, "The rule to %s by %s leaves no host for %d of the containers.",
        rule->kind == RULE_SPREAD ? "spread" : "gather", scope_name(rule->scope), search->left);
}

static void count_holdings(struct search *search)
{
    FOR_EACH_SUBCLUSTER (s, search->question->blend->over) {
        search->held[s] = (double)container_counts_count(
            search->candidates->setting.container_counts, &(struct role){0}, SCOPE_SUBCLUSTER,
            &(struct container_place){.subcluster = s});
        search->reserved_in_all += search->held[s];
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
    if (candidates->setting.inventory != NULL) {
        if (candidates_begin(candidates, question)) {
            picker->ranked = 0;
        }
        note_failures(&search);
        count_holdings(&search);
        keep_picks(&search, question->kept);
        search.put_off =
            search.left > 0 && (question->must_wait || candidates->effort > MAX_EFFORT);
        if (search.put_off) {
            keep_picks(&search, question->failed);
        } else if (search.left > 0) {
            candidates_examine(candidates);
            gathering_narrow(gathering_of(candidates), candidates);
            run_rounds(&search);
        }
    }

    struct picker_answer answer = {.obstacle = obstacle(&search), .put_off = search.put_off};
    for (size_t i = 0; i < search.chosen.count; i++) {
        struct candidate *chosen = search.chosen.items[i];
        *ARRAY_PUSH(candidates->arena, answer.picks) =
            (struct pick){chosen->machine, chosen->picked};
        chosen->picked = 0;
    }
    return answer;
}
