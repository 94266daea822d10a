#include "policies/queues.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"

#define EVERY_QUEUE "*"

struct entry {
    struct policy policy;
    UT_hash_handle hh; /* by the path below the root */
};

struct queues {
    struct arena arena;
    struct entry *entries;
    struct policy fallback;
};

struct queues *queues_create(void)
{
    struct queues *queues = alloc_zeroed(1, sizeof(*queues));
    queues->fallback = policy_default();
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

/* The root's own path is empty. */
static const char *below_root(const char *queue)
{
    static const char prefix[] = "root.";
    if (strncmp(queue, prefix, strlen(prefix)) == 0) {
        return queue + strlen(prefix);
    }
    return strcmp(queue, "root") == 0 ? "" : queue;
}

static const struct entry *find_entry(const struct queues *queues, const char *path, size_t size)
{
    const struct entry *entry;
    HASH_FIND(hh, queues->entries, path, size, entry);
    return entry;
}

static bool has_empty_part(const char *queue)
{
    size_t size = strlen(queue);
    return size == 0 || strchr(". ", queue[0]) || strchr(". ", queue[size - 1]) ||
           strstr(queue, "..");
}

bool queues_add(struct queues *queues, const char *queue, const struct policy *policy,
                struct error *error)
{
    const char *path = below_root(queue);
    if (has_empty_part(queue)) {
        return error_set(error, "queue \"%s\" has an empty part, or a blank at one end", queue);
    }
    if (strchr(path, '*') && strcmp(path, EVERY_QUEUE) != 0) {
        return error_set(error,
                         "queue \"%s\": * must stand alone; a parent's policy covers its children",
                         queue);
    }
    size_t size = strlen(path);
    if (find_entry(queues, path, size)) {
        return error_set(error, "queue \"%s\" has a policy already, with or without \"root.\"",
                         queue);
    }
    struct entry *entry = arena_alloc(&queues->arena, 1, sizeof(*entry));
    entry->policy = *policy;
    const char *key = arena_string(&queues->arena, path);
    HASH_ADD_KEYPTR(hh, queues->entries, key, size, entry);
    return true;
}

const struct policy *queues_find(const struct queues *queues, const char *queue)
{
    const char *path = below_root(queue);
    size_t size = strlen(path);
    const struct entry *entry = find_entry(queues, path, size);
    while (entry == NULL && size > 0) {
        const char *dot = memrchr(path, '.', size);
        size = dot ? (size_t)(dot - path) : 0;
        entry = find_entry(queues, path, size);
    }
    if (entry == NULL) {
        entry = find_entry(queues, EVERY_QUEUE, strlen(EVERY_QUEUE));
    }
    return entry ? &entry->policy : &queues->fallback;
}
