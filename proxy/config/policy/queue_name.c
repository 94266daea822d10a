#include "proxy/config/policy/queue_name.h"

#include <string.h>
#include <strings.h>

#include "policies/queues.h"
#include "proxy/config/text_file.h"

#define ROOT_PREFIX "root."

const char *queue_name_plain(struct arena *arena, const char *typed)
{
    char *plain = arena_string(arena, typed);
    char *rest = arena_string(arena, typed);
    const char *first = text_file_trim(strsep(&rest, "."));
    char *end = stpcpy(plain, strcasecmp(first, "root") == 0 ? "root" : first);
    while (rest != NULL) {
        *end++ = '.';
        end = stpcpy(end, text_file_trim(strsep(&rest, ".")));
    }
    return plain;
}

bool queue_name_check(const char *name, struct error *error)
{
    if (!text_file_is_visible(name)) {
        return error_set(error,
                         "queue \"%.200s\" holds a no-break space or another invisible "
                         "character, or is not UTF-8",
                         name);
    }
    struct arena arena = {0};
    const char *plain = queue_name_plain(&arena, name);
    bool valid = queues_check_name(name, error) &&
                 (strcmp(name, plain) == 0 ||
                  error_set(error, "queue \"%.200s\" must be written \"%.200s\"", name, plain));
    arena_free(&arena);
    return valid;
}

const char *queue_name_find(struct arena *arena, const json_t *queues, const char *name)
{
    const char *other = strncmp(name, ROOT_PREFIX, strlen(ROOT_PREFIX)) == 0
                            ? name + strlen(ROOT_PREFIX)
                            : arena_format(arena, ROOT_PREFIX "%s", name);
    const char *key = json_object_get(queues, name) ? name : other;
    return json_object_get(queues, key) ? arena_string(arena, key) : NULL;
}

static const char *find_as_typed(struct arena *arena, const json_t *queues, const char *typed)
{
    return queue_name_find(arena, queues, typed)
               ?: queue_name_find(arena, queues, queue_name_plain(arena, typed));
}

const char *queue_name_followed(struct arena *arena, const json_t *queues, const char *queue)
{
    char *path = arena_string(arena, queue);
    const char *key = find_as_typed(arena, queues, path);
    for (char *dot; key == NULL && (dot = strrchr(path, '.')) != NULL;) {
        *dot = '\0';
        key = find_as_typed(arena, queues, path);
    }
    if (key == NULL && strcmp(queue, "*") != 0) {
        key = queue_name_find(arena, queues, "root");
    }
    return key ? key : queue_name_find(arena, queues, "*");
}
