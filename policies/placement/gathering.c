/* Where a gather begins. Its first container decides the host, rack or sub-cluster of all the
 * others, so that one is picked with all of them in mind. */
#include <stdlib.h>

#include "policies/placement/ranking.h"

/* The hosts that share all the scopes of a gathering have the same one. */
struct domain {
    const struct machine *host;
    const struct candidate_rack *rack;
    int subcluster;
};

/* A domain is judged by these, in this order. */
struct score {
    bool whole;   /* it could hold all the containers, and so is worth waiting for */
    bool open;    /* it has room for one now */
    int32_t ever; /* the containers that it could hold if it were empty */
    int32_t now;
    bool unfailed;
};

struct member {
    struct domain domain;
    struct candidate *candidate;
    struct score score;
};

struct gathering gathering_of(const struct candidates *candidates)
{
    const struct picker_question *question = candidates->question;
    struct gathering gathering = {0};
    for (size_t i = 0; i < question->placement->rule_count; i++) {
        const struct rule *rule = &question->placement->rules[i];
        if (rule->kind == RULE_GATHER &&
            role_covers(&rule->role, question->priority, question->tags) &&
            container_counts_count(candidates->setting.container_counts, &rule->counted,
                                   SCOPE_ANYWHERE, &(struct container_place){0}) == 0) {
            gathering.begins = gathering.by[rule->scope] = true;
        }
    }
    return gathering;
}

static struct domain domain_of(struct gathering gathering, const struct candidate *candidate)
{
    return (struct domain){
        .host = gathering.by[SCOPE_HOST] ? candidate->machine : NULL,
        .rack = gathering.by[SCOPE_RACK] ? candidate->rack : NULL,
        .subcluster = gathering.by[SCOPE_SUBCLUSTER] ? candidate->machine->subcluster : 0,
    };
}

static int compare_domains(struct domain a, struct domain b)
{
    if (a.host != b.host) {
        return (uintptr_t)a.host < (uintptr_t)b.host ? -1 : 1;
    }
    if (a.rack != b.rack) {
        return (uintptr_t)a.rack < (uintptr_t)b.rack ? -1 : 1;
    }
    return a.subcluster - b.subcluster;
}

bool gathering_failed_at(struct gathering gathering, struct candidates *candidates,
                         const struct candidate *candidate)
{
    pick_array failed = candidates->question->failed;
    for (size_t i = 0; gathering.begins && i < failed.count; i++) {
        const struct candidate *other = candidates_get(candidates, failed.items[i].machine);
        if (compare_domains(domain_of(gathering, candidate), domain_of(gathering, other)) == 0) {
            return true;
        }
    }
    return false;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_domains(a->domain, b->domain);
    return order
               ? order
               : (a->candidate->lot > b->candidate->lot) - (a->candidate->lot < b->candidate->lot);
}

static int32_t group_size(const struct candidates *candidates)
{
    return candidates->question->containers + candidates->question->followers;
}

/* How many of the question's containers a domain's hosts hold within the other rules. */
static int32_t holds(const struct candidates *candidates, const struct member *members,
                     size_t count, bool if_empty)
{
    int32_t in_subcluster[MAX_SUBCLUSTERS] = {0};
    for (size_t i = 0; i < count; i++) {
        members[i].candidate->rack->tried = 0;
    }
    int32_t wanted = group_size(candidates);
    int32_t held = 0;
    for (size_t i = 0; i < count && held < wanted; i++) {
        const struct candidate *host = members[i].candidate;
        int32_t *tried = &in_subcluster[host->machine->subcluster];
        int32_t more = if_empty ? candidates_fitting(candidates, &host->machine->capability)
                       : host->now.failed ? 0
                                          : host->now.room;
        more = at_most(at_most(more, wanted - held), candidates_reach(candidates, host));
        more = at_most(more, candidates_allowance(candidates, host, SCOPE_HOST));
        more =
            at_most(more, candidates_allowance(candidates, host, SCOPE_RACK) - host->rack->tried);
        more = at_most(more, candidates_allowance(candidates, host, SCOPE_SUBCLUSTER) - *tried);
        host->rack->tried += more;
        *tried += more;
        held += more;
    }
    return held;
}

static bool is_better(struct score a, struct score b)
{
    if (a.whole != b.whole) {
        return a.whole;
    }
    if (a.open != b.open) {
        return a.open;
    }
    if (a.ever != b.ever) {
        return a.ever > b.ever;
    }
    return a.now != b.now ? a.now > b.now : a.unfailed > b.unfailed;
}

/* Judges the domain that the first of `count` members begins, and returns its number of members. */
static size_t judge(const struct candidates *candidates, struct member *members, size_t count)
{
    struct score score = {.unfailed = true};
    size_t size = 0;
    while (size < count && compare_domains(members[0].domain, members[size].domain) == 0) {
        score.unfailed &= !members[size++].candidate->now.failed;
    }
    score.ever = holds(candidates, members, size, true);
    score.now = holds(candidates, members, size, false);
    score.whole = score.ever == group_size(candidates);
    score.open = score.now > 0;
    for (size_t i = 0; i < size; i++) {
        members[i].score = score;
    }
    return size;
}

void gathering_narrow(struct gathering gathering, struct candidates *candidates)
{
    if (!gathering.begins) {
        return;
    }
    /* The hosts that are passed over here may suit the next question. */
    candidates->series.open = false;
    struct arena scratch = {0};
    size_t count = 0;
    FOR_EACH_SUBCLUSTER (s, candidates->listed) {
        count += candidates->scans[s].allowed.count;
    }
    struct member *members = arena_alloc(&scratch, count, sizeof(*members));
    struct member *next = members;
    FOR_EACH_SUBCLUSTER (s, candidates->listed) {
        candidate_array allowed = candidates->scans[s].allowed;
        for (size_t i = 0; i < allowed.count; i++) {
            if (candidates_reach(candidates, allowed.items[i]) > 0) {
                *next++ = (struct member){.domain = domain_of(gathering, allowed.items[i]),
                                          .candidate = allowed.items[i]};
            }
        }
    }
    count = (size_t)(next - members);
    candidates->effort += (int64_t)count * EFFORT_OF_RULES;
    qsort(members, count, sizeof(*members), compare_members);

    struct score best = {0};
    for (size_t first = 0, size; first < count; first += size) {
        size = judge(candidates, &members[first], count - first);
        best = is_better(members[first].score, best) ? members[first].score : best;
    }
    for (size_t i = 0; i < count; i++) {
        members[i].candidate->now.passed_over = is_better(best, members[i].score);
    }
    arena_free(&scratch);
}
