#include "policies/census.h"

#include <strings.h>

#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(size) arena_alloc(census->arena, 1, size)
#define uthash_free(memory, size) ((void)0)

/* A role in one place. Names stand as their hashes, which nobody without the key can make equal. */
struct tally_key {
    uint64_t place;
    uint64_t tag;
    int64_t priority;
    int64_t scope;
};
#define EVERY_PRIORITY INT64_MAX
#define EVERY_TAG 0

struct tally {
    struct tally_key key;
    int64_t containers;
    uint64_t last_addition;
    UT_hash_handle hh;
};

/* An occupant is counted under every role that covers it, so a check is one look-up. */
struct census {
    struct arena *arena;
    struct hash_key key;
    struct tally *tallies;
    uint64_t additions;
};

struct census *census_create(struct arena *arena, const struct hash_key *key)
{
    struct census *census = arena_alloc(arena, 1, sizeof(*census));
    *census = (struct census){.arena = arena, .key = *key};
    return census;
}

static bool is_known(enum scope scope, const struct occupant *place)
{
    return scope != SCOPE_RACK || place->rack != NULL;
}

static uint64_t place_of(const struct census *census, enum scope scope,
                         const struct occupant *place)
{
    if (scope == SCOPE_HOST || scope == SCOPE_RACK) {
        return hash_of_name(&census->key, scope == SCOPE_HOST ? place->host : place->rack);
    }
    return scope == SCOPE_SUBCLUSTER ? (uint64_t)place->subcluster : 0;
}

static struct tally *find(const struct census *census, const struct tally_key *key)
{
    struct tally *tally;
    KEYED_FIND(&census->key, census->tallies, key, sizeof(*key), tally);
    return tally;
}

static void count_in(struct census *census, struct tally_key key, int32_t containers)
{
    struct tally *tally = find(census, &key);
    if (tally == NULL) {
        tally = arena_alloc(census->arena, 1, sizeof(*tally));
        tally->key = key;
        KEYED_ADD(&census->key, census->tallies, &tally->key, sizeof(key), tally);
    }
    /* A tag that an occupant has twice counts once. */
    if (tally->last_addition != census->additions) {
        tally->last_addition = census->additions;
        tally->containers += containers;
    }
}

void census_add_many(struct census *census, const struct occupant *occupant, int32_t containers)
{
    census->additions++;
    for (enum scope scope = SCOPE_HOST; scope <= SCOPE_ANYWHERE; scope++) {
        if (!is_known(scope, occupant)) {
            continue;
        }
        uint64_t place = place_of(census, scope, occupant);
        for (size_t i = 0; i <= occupant->tags.count; i++) {
            uint64_t tag = i < occupant->tags.count
                               ? hash_of_name(&census->key, occupant->tags.items[i])
                               : EVERY_TAG;
            count_in(census, (struct tally_key){place, tag, occupant->priority, scope}, containers);
            count_in(census, (struct tally_key){place, tag, EVERY_PRIORITY, scope}, containers);
        }
    }
}

void census_add(struct census *census, const struct occupant *occupant)
{
    census_add_many(census, occupant, 1);
}

int64_t census_count(const struct census *census, const struct role *role, enum scope scope,
                     const struct occupant *place)
{
    if (!is_known(scope, place)) {
        return 0;
    }
    struct tally_key key = {
        .place = place_of(census, scope, place),
        .tag = role->tag[0] != '\0' ? hash_of_name(&census->key, role->tag) : EVERY_TAG,
        .priority = role->has_priority ? role->priority : EVERY_PRIORITY,
        .scope = scope,
    };
    const struct tally *tally = find(census, &key);
    return tally ? tally->containers : 0;
}

int32_t census_allowance(const struct census *census, const struct rule *rule,
                         const struct occupant *newcomer)
{
    if (!role_covers(&rule->role, newcomer->priority, newcomer->tags)) {
        return INT32_MAX;
    }
    if (!is_known(rule->scope, newcomer)) {
        return 0;
    }
    bool counts_itself = role_covers(&rule->counted, newcomer->priority, newcomer->tags);
    int64_t there = census_count(census, &rule->counted, rule->scope, newcomer);
    if (rule->kind == RULE_GATHER) {
        bool allowed = there > 0 || (counts_itself && census_count(census, &rule->counted,
                                                                   SCOPE_ANYWHERE, newcomer) == 0);
        return allowed ? INT32_MAX : 0;
    }
    if (there > rule->others) {
        return 0;
    }
    int64_t spare = rule->others - there;
    return counts_itself && spare < INT32_MAX ? (int32_t)spare + 1 : INT32_MAX;
}

bool census_allows(const struct census *census, const struct rule *rule,
                   const struct occupant *newcomer)
{
    return census_allowance(census, rule, newcomer) > 0;
}

bool role_covers(const struct role *role, int32_t priority, string_array tags)
{
    if (role->has_priority && role->priority != priority) {
        return false;
    }
    bool tagged = role->tag[0] == '\0';
    for (size_t i = 0; i < tags.count && !tagged; i++) {
        tagged = strcasecmp(tags.items[i], role->tag) == 0;
    }
    return tagged;
}
