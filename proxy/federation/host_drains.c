#include "proxy/federation/host_drains.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

enum { MAX_MATCHES_ON_THE_LOOP = 100 * 1000 };

struct matching {
    struct federation *federation;
    struct arena scratch;
    json_t *names; /* the drains without a wildcard, as its keys */
    string_array patterns;
    string_array hosts;
    struct arena arena;
    string_array draining;
    bool outdated; /* the drains or the topology have changed meanwhile */
};

static bool is_drained(struct matching *matching, const char *host)
{
    char *lower = arena_string(&matching->scratch, host);
    for (char *c = lower; *c != '\0'; c++) {
        *c = (char)tolower((unsigned char)*c);
    }
    string_array patterns = matching->patterns;
    for (size_t i = 0; i < patterns.count; i++) {
        if (fnmatch(patterns.items[i], host, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return json_object_get(matching->names, lower) != NULL;
}

static void match(void *context)
{
    struct matching *matching = context;
    for (size_t i = 0; i < matching->hosts.count; i++) {
        if (is_drained(matching, matching->hosts.items[i])) {
            *ARRAY_PUSH(&matching->arena, matching->draining) =
                arena_string(&matching->arena, matching->hosts.items[i]);
        }
    }
    json_decref(matching->names);
    arena_free(&matching->scratch);
}

static void publish(struct matching *matching)
{
    struct federation *federation = matching->federation;
    arena_free(&federation->draining_names);
    federation->draining_names = matching->arena;
    federation->view.draining_hosts = matching->draining;
    free(matching);
}

static void on_matched(void *context)
{
    struct matching *matching = context;
    struct federation *federation = matching->federation;
    bool outdated = matching->outdated;
    federation->matching = NULL;
    publish(matching);
    if (outdated && federation->worker != NULL) {
        host_drains_update(federation);
    }
    federation->view.generation++;
}

/* An RM's blacklist takes no patterns. A plain name is passed on even if no RM has shown it. */
static struct matching *prepare(struct federation *federation)
{
    const struct view *view = &federation->view;
    struct matching *matching = alloc_zeroed(1, sizeof(*matching));
    struct arena *scratch = &matching->scratch;
    matching->federation = federation;
    matching->names = json_object();
    for (size_t i = 0; i < view->host_drains.count; i++) {
        const char *pattern = view->host_drains.items[i];
        if (strpbrk(pattern, "*?[") != NULL) {
            *ARRAY_PUSH(scratch, matching->patterns) = arena_string(scratch, pattern);
        } else if (topology_locate(view->topology, pattern).kind != LOCATION_UNKNOWN) {
            json_object_set_new(matching->names, pattern, json_true());
        } else {
            *ARRAY_PUSH(&matching->arena, matching->draining) =
                arena_string(&matching->arena, pattern);
        }
    }
    if (view->host_drains.count > 0) {
        matching->hosts = topology_hosts(view->topology, scratch);
    }
    for (size_t i = 0; i < matching->hosts.count; i++) {
        matching->hosts.items[i] = arena_string(scratch, matching->hosts.items[i]);
    }
    return matching;
}

void host_drains_update(struct federation *federation)
{
    struct view *view = &federation->view;
    struct arena *arena = &federation->drain_names;
    arena_free(arena);
    view->host_drains = (string_array){0};
    const char *pattern;
    json_t *drain;
    json_object_foreach (federation->host_drains, pattern, drain) {
        *ARRAY_PUSH(arena, view->host_drains) = arena_string(arena, pattern);
    }
    if (federation->matching != NULL) {
        federation->matching->outdated = true;
        return;
    }
    struct matching *matching = prepare(federation);
    /* No AM is served before the store has opened, and the first must find the whole list. */
    if (federation->store == NULL ||
        (1 + matching->patterns.count) * matching->hosts.count <= MAX_MATCHES_ON_THE_LOOP) {
        match(matching);
        publish(matching);
    } else {
        federation->matching = matching;
        worker_add(federation->worker, match, on_matched, matching);
    }
}
