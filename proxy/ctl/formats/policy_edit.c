#include "proxy/ctl/formats/policy_edit.h"

#include "proxy/config/json_loops.h"
#include "proxy/config/policy/queue_name.h"

const char *policy_edit_find(struct invocation *run, const json_t *queues, const char *queue)
{
    struct arena *arena = &run->arena;
    return queue_name_find(arena, queues, queue)
               ?: queue_name_find(arena, queues, queue_name_plain(arena, queue));
}

const char *policy_edit_followed(struct invocation *run, const json_t *queues, const char *queue)
{
    return queue_name_followed(&run->arena, queues, queue);
}

bool policy_edit_add(struct invocation *run, json_t *queues, const char *queue, json_t *policy)
{
    invocation_keep(run, policy);
    if (policy_edit_find(run, queues, queue)) {
        return error_set(&run->error, "queue \"%s\" has a policy already", queue);
    }
    const char *plain = queue_name_plain(&run->arena, queue);
    return queue_name_check(plain, &run->error) && (json_object_set(queues, plain, policy) == 0 ||
                                                    error_set(&run->error, "a queue is not UTF-8"));
}

void policy_edit_merge(struct invocation *run, json_t *queues, json_t *changes)
{
    FOR_EACH_MEMBER (queue, policy, changes) {
        const char *key = policy_edit_find(run, queues, queue);
        if (key != NULL) {
            json_object_update(json_object_get(queues, key), policy);
        } else {
            json_object_set(queues, queue, policy);
        }
    }
}
