#include "policies/constraints/tiers.h"

#include <string.h>
#include <strings.h>

#include "policies/constraints/patterns.h"

#define OTHER_NAME "other"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { MAX_NAME = 40, MAX_PATTERNS = 1000, MAX_PATTERN_LENGTH = 255 };

struct tiers {
    struct arena *arena;
    int count;
    struct tier items[MAX_TIERS]; /* without their hosts */
    struct patterns *hosts;
};

struct tiers *tiers_create(struct arena *arena)
{
    struct tiers *tiers = arena_alloc(arena, 1, sizeof(*tiers));
    tiers->arena = arena;
    tiers->hosts = patterns_create(arena);
    return tiers;
}

static int count_of(const struct tiers *tiers)
{
    return tiers ? tiers->count : 0;
}

static int find(const struct tiers *tiers, const char *name)
{
    for (int t = 0; t < count_of(tiers); t++) {
        if (strcasecmp(tiers->items[t].name, name) == 0) {
            return t;
        }
    }
    return count_of(tiers) > 0 && strcasecmp(name, OTHER_NAME) == 0 ? TIER_OTHER : -1;
}

static bool check_name(const struct tiers *tiers, const char *name, struct error *error)
{
    size_t size = strspn(name, NAME_CHARACTERS);
    if (size == 0 || size > MAX_NAME || name[size] != '\0') {
        return error_set(error, "tier \"%.100s\": a name has 1 to %d letters, digits and . _ -",
                         name, MAX_NAME);
    }
    if (strcasecmp(name, OTHER_NAME) == 0) {
        return error_set(error, "the name \"" OTHER_NAME "\" is kept for the hosts of no tier");
    }
    return find(tiers, name) < 0 ||
           error_set(error, "duplicate tier \"%s\"; letter case does not count", name);
}

static bool check_members(const struct tier *tier, struct error *error)
{
    if (tier->hosts.count == 0 && tier->subclusters == 0) {
        return error_set(error, "tier \"%s\" has neither hosts nor subclusters", tier->name);
    }
    if (tier->hosts.count > MAX_PATTERNS) {
        return error_set(error, "tier \"%s\" has over %d hosts; use patterns such as \"vm-*\"",
                         tier->name, MAX_PATTERNS);
    }
    for (size_t i = 0; i < tier->hosts.count; i++) {
        const char *pattern = tier->hosts.items[i];
        size_t size = strcspn(pattern, " \t\r\n,;{}|");
        if (size == 0 || size > MAX_PATTERN_LENGTH || pattern[size] != '\0') {
            return error_set(error,
                             "tier \"%s\": \"%.100s\" matches no host; give each name, or pattern "
                             "with * ? and [], a string of its own",
                             tier->name, pattern);
        }
    }
    return true;
}

bool tiers_add(struct tiers *tiers, const struct tier *tier, struct error *error)
{
    if (!check_name(tiers, tier->name, error) || !check_members(tier, error)) {
        return false;
    }
    if (tiers->count == MAX_TIERS) {
        return error_set(error, "there may be up to %d tiers", MAX_TIERS);
    }
    struct tier *copy = &tiers->items[tiers->count++];
    *copy = (struct tier){.name = arena_string(tiers->arena, tier->name),
                          .subclusters = tier->subclusters,
                          .elastic = tier->elastic};
    for (size_t i = 0; i < tier->hosts.count; i++) {
        patterns_add(tiers->hosts, arena_string(tiers->arena, tier->hosts.items[i]),
                     tiers->count - 1);
    }
    return true;
}

int tiers_of_host(const struct tiers *tiers, const char *host, int subcluster)
{
    int by_name = count_of(tiers) > 0 ? patterns_match(tiers->hosts, host) : NO_PATTERN;
    for (int t = 0; t < count_of(tiers); t++) {
        if (t == by_name || (subcluster != NO_SUBCLUSTER &&
                             subcluster_in(subcluster, tiers->items[t].subclusters))) {
            return t;
        }
    }
    return TIER_OTHER;
}

const char *tiers_name(const struct tiers *tiers, int tier)
{
    return tier < count_of(tiers) ? tiers->items[tier].name : NULL;
}

bool tiers_is_elastic(const struct tiers *tiers, int tier)
{
    return tier < count_of(tiers) && tiers->items[tier].elastic;
}

static bool lists(const struct placement *placement, int tier)
{
    for (size_t i = 0; i < placement->tier_count; i++) {
        if (placement->tiers[i] == tier) {
            return true;
        }
    }
    return false;
}

void tiers_choose_all(const struct tiers *tiers, struct placement *placement)
{
    placement->tier_count = 0;
    for (int t = 0; t < count_of(tiers); t++) {
        placement->tiers[placement->tier_count++] = t;
    }
    if (placement->tier_count > 0) {
        placement->tiers[placement->tier_count++] = TIER_OTHER;
    }
}

bool tiers_choose(const struct tiers *tiers, const char *name, const struct placement *among,
                  struct placement *placement, struct error *error)
{
    struct placement all = {0};
    if (among == NULL || among->tier_count == 0) {
        tiers_choose_all(tiers, &all);
        among = &all;
    }
    int tier = find(tiers, name);
    if (!lists(among, tier)) {
        error_set(error, "\"%.100s\" is no tier that may be used here; %s", name,
                  among->tier_count ? "those are" : "the policies have no tiers");
        for (size_t i = 0; i < among->tier_count; i++) {
            const char *known = tiers_name(tiers, among->tiers[i]);
            error_append(error, "%s %s", i ? "," : "", known ? known : OTHER_NAME);
        }
        return false;
    }
    if (lists(placement, tier)) {
        return error_set(error, "tier \"%s\" is listed twice", name);
    }
    placement->tiers[placement->tier_count++] = tier;
    return true;
}
