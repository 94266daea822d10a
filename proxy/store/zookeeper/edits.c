/* The job that writes policies and drains, as one transaction. */
#include "proxy/store/common/transaction.h"
#include "proxy/store/zookeeper/state.h"

enum { MAX_EDIT_SIZE = 1000 * 1000 }; /* a server hangs up on a request above 1 MiB */

/* Where the job finds the answers that it prepared with. */
enum { ANSWER_ACL, ANSWER_HISTORY };

/* After a race the job starts over. For policies it then finds that the version has moved on. */
static void committed(struct zookeeper *store, struct job *job)
{
    int code = job->answers.requests.items[0].code;
    if (code == ZOK) {
        job->after_reading = NULL;
        reading_follow(store, job);
    } else {
        job_retry_if_raced(store, job, code);
    }
}

static void commit(struct job *job)
{
    size_t size = batch_size(&job->batch);
    if (size > MAX_EDIT_SIZE) {
        job_fail(job, STORE_INVALID, "the edit takes %zu bytes in ZooKeeper; the limit is %d", size,
                 MAX_EDIT_SIZE);
        return;
    }
    job->batch.atomic = true;
    job->next = committed;
}

/* A new record gets the ACL of its folder, so that Hadoop's own tools can use it. ZooKeeper hides
 * the digests in an ACL from all but its administrators. */
static bool inherit_acl(const struct job *job, struct ACL_vector *acl, struct error *error)
{
    const struct batch_request *folder = &job->answers.requests.items[ANSWER_ACL];
    if (folder->code != ZOK) {
        return error_set(error, "cannot read the ACL of %s: %s", folder->path,
                         zerror(folder->code));
    }
    for (int i = 0; i < folder->acl.count; i++) {
        const char *colon = strrchr(folder->acl.data[i].id.id, ':');
        if (colon != NULL && strcmp(colon, ":x") == 0) {
            return error_set(error, "a new queue takes the admin permission on %s", folder->path);
        }
    }
    *acl = folder->acl;
    return true;
}

static bool add_write(const struct zookeeper *store, struct job *job,
                      const struct record_write *write)
{
    static const enum batch_verb verbs[] = {
        [RECORD_CHECK] = BATCH_CHECK, [RECORD_PUT] = BATCH_SET, [RECORD_DELETE] = BATCH_DELETE};
    struct batch_request *request;
    struct error error;
    if (write->old != NULL) {
        request = job_ask(job, verbs[write->verb], "%s", write->old->path);
        request->version = write->old->revision;
    } else if (write->own) {
        request = job_create_own(store, job, arena_format(&job->arena, "/state/%s", write->name));
    } else if (!batch_is_node_name(write->name)) {
        job_fail(job, STORE_INVALID, "ZooKeeper cannot hold a queue named \"%s\"", write->name);
        return false;
    } else {
        request = job_ask(job, BATCH_CREATE, "%s/policies/%s", store->root, write->name);
        if (!inherit_acl(job, &request->acl, &error)) {
            job_fail(job, STORE_FAILED, "%s", error.message);
            return false;
        }
    }
    request->data = write->verb == RECORD_PUT ? write->data : (struct bytes){0};
    return true;
}

static void compose(struct zookeeper *store, struct job *job)
{
    struct transaction transaction = {.arena = &job->arena,
                                      .records = mirror_records(&store->mirror),
                                      .contents = store->view.contents};
    enum store_status status = job->drain.key != NULL
                                   ? transaction_set_drain(&transaction, &job->drain)
                                   : transaction_put_policies(&transaction, &job->edit);
    if (status != STORE_OK) {
        job_fail(job, status, "%s", transaction.error.message);
        return;
    }
    for (size_t i = 0; i < transaction.writes.count; i++) {
        if (!add_write(store, job, &transaction.writes.items[i])) {
            return;
        }
    }
    if (transaction.version.size > 0) {
        versions_add(store, job, &job->answers.requests.items[ANSWER_HISTORY], transaction.version);
    }
    commit(job);
}

static void compose_aside(struct zookeeper *store, struct job *job)
{
    (void)store;
    job_go_aside(job, compose, NULL);
}

static void prepare(struct zookeeper *store, struct job *job)
{
    job_ask(job, BATCH_GET_ACL, "%s/policies", store->root);
    job_ask(job, BATCH_LIST, "%s/history", store->own_root);
    job_create_own(store, job, "");
    job_create_own(store, job, "/state");
    job_create_own(store, job, "/history");
    job->next = compose_aside;
}

void edits_save(struct zookeeper *store, struct job *job)
{
    job->after_reading = prepare;
    reading_refresh(store, job);
}
