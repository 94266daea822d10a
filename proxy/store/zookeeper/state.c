#include "proxy/store/zookeeper/state.h"

enum { MAX_CONFLICTS = 10 };

void job_go_aside(struct job *job, job_step *aside, job_step *after)
{
    job->aside = aside;
    job->after_aside = after;
}

struct batch_request *job_ask(struct job *job, enum batch_verb verb, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *path = arena_vformat(&job->arena, format, arguments);
    va_end(arguments);
    return batch_add(&job->batch, verb, path);
}

struct batch_request *job_create_own(const struct zookeeper *store, struct job *job,
                                     const char *path)
{
    struct batch_request *request = job_ask(job, BATCH_CREATE, "%s%s", store->own_root, path);
    request->acl = store->own_acl;
    return request;
}

void job_get_children(struct job *job, const struct batch_request *listing)
{
    for (size_t i = 0; i < listing->children.count; i++) {
        job_ask(job, BATCH_GET, "%s/%s", listing->path, listing->children.items[i]);
    }
}

void job_fail(struct job *job, enum store_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    job->result = (struct store_result){.status = status,
                                        .message = arena_vformat(&job->arena, format, arguments)};
    va_end(arguments);
}

void job_retry_if_raced(struct zookeeper *store, struct job *job, int code)
{
    bool raced = code == ZBADVERSION || code == ZNODEEXISTS || code == ZNONODE;
    if (raced && ++job->conflicts < MAX_CONFLICTS) {
        job->first(store, job);
    } else {
        job_fail(job, STORE_FAILED, "ZooKeeper refused the change under %s: %s", store->root,
                 zerror(code));
    }
}
