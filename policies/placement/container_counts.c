#include "policies/placement/container_counts.h"

#include <strings.h>

#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(size) arena_alloc(container_counts->arena, 1, size)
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
struct container_counts {
    struct arena *arena;
    struct hash_key key;
    struct tally *tallies;
    uint64_t additions;
};

struct container_counts *container_counts_create(struct arena *arena, const struct hash_key *key)
{
    struct container_counts *container_counts = arena_alloc(arena, 1, sizeof(*container_counts));
    *container_counts = (struct container_counts){.arena = arena, .key = *key};
    return container_counts;
}

static bool is_known(enum scope scope, const struct container_place *place)
{
    return scope != SCOPE_RACK || place->rack != NULL;
}

static uint64_t place_of(const struct container_counts *container_counts, enum scope scope,
                         const struct container_place *place)
{
    if (scope == SCOPE_HOST || scope == SCOPE_RACK) {
        return hash_of_name(&container_counts->key,
                            scope == SCOPE_HOST ? place->host : place->rack);
    }
    return scope == SCOPE_SUBCLUSTER ? (uint64_t)place->subcluster : 0;
}

static struct tally *find(const struct container_counts *container_counts,
                          const struct tally_key *key)
{
    struct tally *tally;
    KEYED_FIND(&container_counts->key, container_counts->tallies, key, sizeof(*key), tally);
    return tally;
}

static void count_in(struct container_counts *container_counts, struct tally_key key,
                     int32_t containers)
{
    struct tally *tally = find(container_counts, &key);
    if (tally == NULL) {
        tally = arena_alloc(container_counts->arena, 1, sizeof(*tally));
        tally->key = key;
        KEYED_ADD(&container_counts->key, container_counts->tallies, &tally->key, sizeof(key),
                  tally);
    }
    /* A tag that an occupant has twice counts once. */
    if (tally->last_addition != container_counts->additions) {
        tally->last_addition = container_counts->additions;
        tally->containers += containers;
    }
}

void container_counts_add_many(struct container_counts *container_counts,
                               const struct container_place *container_place, int32_t containers)
{
    container_counts->additions++;
    for (enum scope scope = SCOPE_HOST; scope <= SCOPE_ANYWHERE; scope++) {
        if (!is_known(scope, container_place)) {
            continue;
        }
        uint64_t place = place_of(container_counts, scope, container_place);
        for (size_t i = 0; i <= container_place->tags.count; i++) {
            uint64_t tag =
                i < container_place->tags.count
                    ? hash_of_name(&container_counts->key, container_place->tags.items[i])
                    : EVERY_TAG;
            count_in(container_counts,
                     (struct tally_key){place, tag, container_place->priority, scope}, containers);
            count_in(container_counts, (struct tally_key){place, tag, EVERY_PRIORITY, scope},
                     containers);
        }
    }
}

void container_counts_add(struct container_counts *container_counts,
                          const struct container_place *container_place)
{
    container_counts_add_many(container_counts, container_place, 1);
}

int64_t container_counts_count(const struct container_counts *container_counts,
                               const struct role *role, enum scope scope,
                               const struct container_place *place)
{
    if (!is_known(scope, place)) {
        return 0;
    }
    struct tally_key key = {
        .place = place_of(container_counts, scope, place),
        .tag = role->tag[0] != '\0' ? hash_of_name(&container_counts->key, role->tag) : EVERY_TAG,
        .priority = role->has_priority ? role->priority : EVERY_PRIORITY,
        .scope = scope,
    };
    const struct tally *tally = find(container_counts, &key);
    return tally ? tally->containers : 0;
}

int32_t container_counts_allowance(const struct container_counts *container_counts,
                                   const struct rule *rule, const struct container_place *newcomer)
{
    if (!role_covers(&rule->role, newcomer->priority, newcomer->tags)) {
        return INT32_MAX;
    }
    if (!is_known(rule->scope, newcomer)) {
        return 0;
    }
    bool counts_itself = role_covers(&rule->counted, newcomer->priority, newcomer->tags);
    int64_t there = container_counts_count(container_counts, &rule->counted, rule->scope, newcomer);
    if (rule->kind == RULE_GATHER) {
        bool allowed =
            there > 0 || (counts_itself && container_counts_count(container_counts, &rule->counted,
                                                                  SCOPE_ANYWHERE, newcomer) == 0);
        return allowed ? INT32_MAX : 0;
    }
    if (there > rule->others) {
        return 0;
    }
    int64_t spare = rule->others - there;
    return counts_itself && spare < INT32_MAX ? (int32_t)spare + 1 : INT32_MAX;
}

bool container_counts_allow(const struct container_counts *container_counts,
                            const struct rule *rule, const struct container_place *newcomer)
{
    return container_counts_allowance(container_counts, rule, newcomer) > 0;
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
