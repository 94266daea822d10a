#include "policies/queues.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <uthash.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"

#define EVERY_QUEUE "*"

#define CHOICE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Behind its prefix, the longest name fits the 100 characters that YARN allows a tag. */
enum { MAX_CHOICES = 256, MAX_CHOICE_NAME = 80 };

struct choice {
    const char *name;
    struct policy policy;
};

struct entry {
    struct policy policy;
    ARRAY(struct choice) choices;
    UT_hash_handle hh; /* by the path below the root */
};

struct queues {
    struct arena arena;
    struct entry *entries;
    struct policy fallback;
    struct tiers *tiers;
    struct placement all_tiers; /* shared by the policies that state no placement */
};

struct queues *queues_create(void)
{
    struct queues *queues = alloc_zeroed(1, sizeof(*queues));
    queues->fallback = policy_default();
    queues->tiers = tiers_create(&queues->arena);
    return queues;
}

void queues_destroy(struct queues *queues)
{
    if (queues != NULL) {
        HASH_CLEAR(hh, queues->entries);
        arena_free(&queues->arena);
        free(queues);
    }
}

bool queues_add_tier(struct queues *queues, const struct tier *tier, struct error *error)
{
    if (!tiers_add(queues->tiers, tier, error)) {
        return false;
    }
    tiers_choose_all(queues->tiers, &queues->all_tiers);
    queues->fallback.placement = &queues->all_tiers;
    return true;
}

const struct tiers *queues_tiers(const struct queues *queues)
{
    return queues->tiers;
}

static struct policy copy_policy(struct queues *queues, const struct policy *policy)
{
    struct policy copy = *policy;
    if (policy->placement == NULL || placement_is_empty(policy->placement)) {
        copy.placement = queues->all_tiers.tier_count > 0 ? &queues->all_tiers : NULL;
        return copy;
    }
    struct placement *placement = arena_alloc(&queues->arena, 1, sizeof(*placement));
    *placement = *policy->placement;
    if (placement->tier_count == 0) {
        tiers_choose_all(queues->tiers, placement);
    }
    copy.placement = placement;
    return copy;
}

const char *queues_below_root(const char *queue)
{
    static const char prefix[] = "root.";
    if (strncmp(queue, prefix, strlen(prefix)) == 0) {
        return queue + strlen(prefix);
    }
    return strcmp(queue, "root") == 0 ? "" : queue;
}

static const char *last_part(const char *queue)
{
    const char *dot = strrchr(queue, '.');
    return dot != NULL ? dot + 1 : queue;
}

bool queues_covers(const char *parent, const char *queue)
{
    const char *path = queues_below_root(queue);
    const char *start = queues_below_root(parent);
    size_t size = strlen(start);
    bool is_below =
        size == 0 || (strncmp(path, start, size) == 0 && (path[size] == '\0' || path[size] == '.'));
    return is_below || strcmp(parent, last_part(queue)) == 0;
}

static struct entry *find_entry(const struct queues *queues, const char *path, size_t size)
{
    struct entry *entry;
    HASH_FIND(hh, queues->entries, path, size, entry);
    return entry;
}

static bool has_empty_part(const char *queue)
{
    size_t size = strlen(queue);
    return size == 0 || strchr(". ", queue[0]) || strchr(". ", queue[size - 1]) ||
           strstr(queue, "..");
}

bool queues_check_name(const char *queue, struct error *error)
{
    const char *path = queues_below_root(queue);
    if (has_empty_part(queue)) {
        return error_set(error, "queue \"%s\" has an empty part, or a blank at one end", queue);
    }
    if (strchr(path, '*') && strcmp(path, EVERY_QUEUE) != 0) {
        return error_set(error,
                         "queue \"%s\": * must stand alone; a parent's policy covers its children",
                         queue);
    }
    return true;
}

bool queues_add(struct queues *queues, const char *queue, const struct policy *policy,
                struct error *error)
{
    if (!queues_check_name(queue, error)) {
        return false;
    }
    const char *path = queues_below_root(queue);
    size_t size = strlen(path);
    if (find_entry(queues, path, size)) {
        return error_set(error, "queue \"%s\" has a policy already, with or without \"root.\"",
                         queue);
    }
    struct entry *entry = arena_alloc(&queues->arena, 1, sizeof(*entry));
    entry->policy = copy_policy(queues, policy);
    const char *key = arena_string(&queues->arena, path);
    HASH_ADD_KEYPTR(hh, queues->entries, key, size, entry);
    return true;
}

static const struct policy *find_choice(const struct entry *entry, const char *name)
{
    for (size_t i = 0; i < entry->choices.count; i++) {
        if (strcasecmp(entry->choices.items[i].name, name) == 0) {
            return &entry->choices.items[i].policy;
        }
    }
    return NULL;
}

bool queues_add_choice(struct queues *queues, const char *queue, const char *name,
                       const struct policy *policy, struct error *error)
{
    const char *path = queues_below_root(queue);
    struct entry *entry = find_entry(queues, path, strlen(path));
    size_t size = strspn(name, CHOICE_CHARACTERS);
    if (size == 0 || size > MAX_CHOICE_NAME || name[size] != '\0') {
        return error_set(error, "choice \"%.100s\": a name has 1 to %d letters, digits and . _ -",
                         name, MAX_CHOICE_NAME);
    }
    if (find_choice(entry, name)) {
        return error_set(error, "duplicate choice \"%s\"; letter case does not count", name);
    }
    if (entry->choices.count == MAX_CHOICES) {
        return error_set(error, "a queue may have up to %d choices", MAX_CHOICES);
    }
    *ARRAY_PUSH(&queues->arena, entry->choices) =
        (struct choice){arena_string(&queues->arena, name), copy_policy(queues, policy)};
    return true;
}

void queues_set_fallback(struct queues *queues, const struct policy *policy)
{
    queues->fallback = copy_policy(queues, policy);
}

static const struct entry *covering_entry(const struct queues *queues, const char *queue)
{
    const char *path = queues_below_root(queue);
    size_t size = strlen(path);
    const struct entry *entry = find_entry(queues, path, size);
    while (entry == NULL && size > 0) {
        const char *dot = memrchr(path, '.', size);
        size = dot ? (size_t)(dot - path) : 0;
        entry = find_entry(queues, path, size);
    }
    return entry ? entry : find_entry(queues, EVERY_QUEUE, strlen(EVERY_QUEUE));
}

const struct policy *queues_find(const struct queues *queues, const char *queue)
{
    const struct entry *entry = covering_entry(queues, queue);
    return entry ? &entry->policy : &queues->fallback;
}

const struct policy *queues_find_choice(const struct queues *queues, const char *queue,
                                        const char *name)
{
    const struct entry *entry = name ? covering_entry(queues, queue) : NULL;
    return entry ? find_choice(entry, name) : NULL;
}
