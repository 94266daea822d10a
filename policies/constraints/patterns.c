#include "policies/constraints/patterns.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/hash.h"

#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(size) arena_alloc(patterns->arena, 1, size)
#define uthash_free(memory, size) ((void)0)

#define SPECIAL "*?[]\\"

enum { MAX_AFFIX = 128 };

/* The lengths of the plain text at a pattern's start and end. A name is all prefix. */
struct affixes {
    size_t prefix;
    size_t suffix;
    bool is_name;
};

struct pattern {
    const char *text;
    int value;
    struct pattern *next;
};

/* The patterns that begin and end alike. */
struct group {
    uint64_t id;
    struct pattern *first;
    UT_hash_handle hh;
};

/* Patterns come in few forms, so a name needs few look-ups. */
struct patterns {
    struct arena *arena;
    ARRAY(struct affixes) forms;
    struct group *groups;
};

struct patterns *patterns_create(struct arena *arena)
{
    struct patterns *patterns = arena_alloc(arena, 1, sizeof(*patterns));
    patterns->arena = arena;
    return patterns;
}

static struct affixes form_of(const char *pattern)
{
    size_t length = strlen(pattern);
    size_t prefix = strcspn(pattern, SPECIAL);
    if (prefix == length) {
        return (struct affixes){.is_name = true};
    }
    size_t suffix = 0;
    while (strchr(SPECIAL, pattern[length - 1 - suffix]) == NULL) {
        suffix++;
    }
    return (struct affixes){size_min(prefix, MAX_AFFIX), size_min(suffix, MAX_AFFIX), false};
}

/* The operator chooses the patterns, and a clash costs only one more try, so the key is no secret.
 */
static uint64_t id_of(const char *text, size_t length, struct affixes form)
{
    static const struct hash_key key;
    if (form.is_name) {
        return hash_of_name(&key, text);
    }
    char ends[2 * MAX_AFFIX + 2];
    char *next = mempcpy(ends, text, form.prefix);
    *next++ = '*';
    memcpy(next, text + length - form.suffix, form.suffix + 1);
    return hash_of_name(&key, ends);
}

static struct group *find(const struct patterns *patterns, uint64_t id)
{
    struct group *group;
    HASH_FIND_BYHASHVALUE(hh, patterns->groups, &id, sizeof(id), (unsigned)id, group);
    return group;
}

static void note_form(struct patterns *patterns, struct affixes form)
{
    for (size_t i = 0; i < patterns->forms.count; i++) {
        struct affixes known = patterns->forms.items[i];
        if (known.prefix == form.prefix && known.suffix == form.suffix &&
            known.is_name == form.is_name) {
            return;
        }
    }
    *ARRAY_PUSH(patterns->arena, patterns->forms) = form;
}

void patterns_add(struct patterns *patterns, const char *pattern, int value)
{
    struct affixes form = form_of(pattern);
    note_form(patterns, form);
    uint64_t id = id_of(pattern, strlen(pattern), form);
    struct group *group = find(patterns, id);
    if (group == NULL) {
        group = arena_alloc(patterns->arena, 1, sizeof(*group));
        group->id = id;
        HASH_ADD_BYHASHVALUE(hh, patterns->groups, id, sizeof(id), (unsigned)id, group);
    }
    struct pattern *added = arena_alloc(patterns->arena, 1, sizeof(*added));
    *added = (struct pattern){pattern, value, group->first};
    group->first = added;
}

static bool matches(const struct pattern *pattern, const char *name)
{
    return strpbrk(pattern->text, SPECIAL) ? fnmatch(pattern->text, name, FNM_CASEFOLD) == 0
                                           : strcasecmp(pattern->text, name) == 0;
}

int patterns_match(const struct patterns *patterns, const char *name)
{
    size_t length = strlen(name);
    int least = NO_PATTERN;
    for (size_t i = 0; i < patterns->forms.count; i++) {
        struct affixes form = patterns->forms.items[i];
        const struct group *group =
            form.prefix + form.suffix <= length ? find(patterns, id_of(name, length, form)) : NULL;
        for (const struct pattern *at = group ? group->first : NULL; at != NULL; at = at->next) {
            if ((least == NO_PATTERN || at->value < least) && matches(at, name)) {
                least = at->value;
            }
        }
    }
    return least;
}
