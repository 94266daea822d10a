/* The first steps of the jobs about one application, which is the job's `application`. */
#include "proxy/store/common/formats.h"
#include "proxy/store/zookeeper/state.h"

/* A Router may file an application under its id less up to so many last digits. */
enum { MAX_SPLIT = 4 };

/* Below our own node. */
static const char *tokens_path(struct job *job)
{
    return arena_format(&job->arena, "/tokens/%s", application_id_text(job->application).text);
}

static void warn(const struct zookeeper *store, const char *path, const char *why)
{
    log_event(store->options.log, LOG_LEVEL_WARNING, "store_znode_skipped", "%s: %s", path, why);
}

/* Logs the answers that are worse than a node not being there. */
static void warn_of_refusals(struct zookeeper *store, struct job *job)
{
    for (size_t i = 0; i < job->answers.requests.count; i++) {
        const struct batch_request *answer = &job->answers.requests.items[i];
        if (answer->code != ZOK && answer->code != ZNONODE) {
            warn(store, answer->path, zerror(answer->code));
        }
    }
}

static void open_tokens(struct zookeeper *store, struct job *job)
{
    warn_of_refusals(store, job);
    size_t count = job->answers.requests.count;
    struct store_token *tokens = arena_alloc(&job->arena, count, sizeof(*tokens));
    job->result.tokens = tokens;
    for (size_t i = 0; i < count; i++) {
        const struct batch_request *node = &job->answers.requests.items[i];
        struct store_token *token = &tokens[job->result.token_count];
        token->subcluster = strrchr(node->path, '/') + 1;
        if (seal_open(&job->arena, &store->key, job->application, token->subcluster, node->data,
                      &token->value)) {
            job->result.token_count++;
        } else if (node->code == ZOK) {
            warn(store, node->path, "it does not open with this node's federation secret");
        }
    }
}

static void take_record(struct zookeeper *store, struct job *job)
{
    warn_of_refusals(store, job);
    bool found = false;
    for (size_t i = 0; i < job->answers.requests.count; i++) {
        const struct batch_request *answer = &job->answers.requests.items[i];
        if (answer->verb == BATCH_GET && answer->code == ZOK && !found) {
            found = true;
            job->result.submission = formats_read_submission(&job->arena, answer->data);
        } else if (answer->verb == BATCH_LIST) {
            job_get_children(job, answer);
        }
    }
    if (job->batch.requests.count > 0) {
        job->next = open_tokens;
    } else if (!found) {
        job_fail(job, STORE_NOT_FOUND, "ZooKeeper has no record of %s",
                 application_id_text(job->application).text);
    }
}

void applications_read(struct zookeeper *store, struct job *job)
{
    struct id_text id = application_id_text(job->application);
    job_ask(job, BATCH_SYNC, "/");
    job_ask(job, BATCH_GET, "%s/applications/%s", store->root, id.text);
    for (int split = 1; split <= MAX_SPLIT; split++) {
        int head = (int)strlen(id.text) - split;
        job_ask(job, BATCH_GET, "%s/applications/HIERARCHIES/%d/%.*s/%s", store->root, split, head,
                id.text, id.text + head);
    }
    if (store->has_key) {
        job_ask(job, BATCH_LIST, "%s%s", store->own_root, tokens_path(job));
    }
    job->next = take_record;
}

static void delete_tokens(struct zookeeper *store, struct job *job)
{
    warn_of_refusals(store, job);
    const struct batch_request *listing = &job->answers.requests.items[1];
    if (listing->code != ZOK) {
        return;
    }
    for (size_t i = 0; i < listing->children.count; i++) {
        job_ask(job, BATCH_DELETE, "%s/%s", listing->path, listing->children.items[i]);
    }
    job_ask(job, BATCH_DELETE, "%s", listing->path);
    job->next = warn_of_refusals;
}

void applications_forget(struct zookeeper *store, struct job *job)
{
    job_ask(job, BATCH_SYNC, "/");
    job_ask(job, BATCH_LIST, "%s%s", store->own_root, tokens_path(job));
    job->next = delete_tokens;
}
