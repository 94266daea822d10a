#include "proxy/ctl/policy_edit.h"

#include <string.h>

#include "policies/queues.h"

#define ROOT_PREFIX "root."

const char *policy_edit_find(struct invocation *run, const json_t *queues, const char *queue)
{
    const char *other = strncmp(queue, ROOT_PREFIX, strlen(ROOT_PREFIX)) == 0
                            ? queue + strlen(ROOT_PREFIX)
                            : arena_format(&run->arena, ROOT_PREFIX "%s", queue);
    const char *key = json_object_get(queues, queue) ? queue : other;
    return json_object_get(queues, key) ? arena_string(&run->arena, key) : NULL;
}

const char *policy_edit_followed(struct invocation *run, const json_t *queues, const char *queue)
{
    char *path = arena_string(&run->arena, queue);
    const char *key = policy_edit_find(run, queues, path);
    for (char *dot; key == NULL && (dot = strrchr(path, '.')) != NULL;) {
        *dot = '\0';
        key = policy_edit_find(run, queues, path);
    }
    if (key == NULL && strcmp(queue, "*") != 0) {
        key = policy_edit_find(run, queues, "root");
    }
    return key ? key : policy_edit_find(run, queues, "*");
}

static bool check_name(const char *queue, struct error *error)
{
    struct queues *trial = queues_create();
    struct policy policy = policy_default();
    bool valid = queues_add(trial, queue, &policy, error);
    queues_destroy(trial);
    return valid;
}

bool policy_edit_add(struct invocation *run, json_t *queues, const char *queue, json_t *policy)
{
    invocation_keep(run, policy);
    if (policy_edit_find(run, queues, queue)) {
        return error_set(&run->error, "queue \"%s\" has a policy already", queue);
    }
    return check_name(queue, &run->error) && (json_object_set(queues, queue, policy) == 0 ||
                                              error_set(&run->error, "a queue is not UTF-8"));
}

void policy_edit_merge(struct invocation *run, json_t *queues, json_t *changes)
{
    const char *queue;
    json_t *policy;
    json_object_foreach (changes, queue, policy) {
        const char *key = policy_edit_find(run, queues, queue);
        if (key != NULL) {
            json_object_update(json_object_get(queues, key), policy);
        } else {
            json_object_set(queues, queue, policy);
        }
    }
}
