/* The first steps of the jobs that write policies and drains. */
#include <inttypes.h>

#include "common/base/alloc.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/store/common/contents.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/zookeeper/state.h"

enum {
    MAX_EDIT_SIZE = 1000 * 1000, /* a server hangs up on a request above 1 MiB */
    MAX_CONFLICTS = 10,
};

/* Where an edit of the policies finds the answers that it prepared with. */
enum { ANSWER_ACL, ANSWER_HISTORY };

static void create_folders(const struct zookeeper *store, struct job *job)
{
    job_create_own(store, job, "");
    job_create_own(store, job, "/state");
    job_create_own(store, job, "/history");
}

/* Replaces one of our nodes, provided that it is as the mirror has it. Takes `contents`. */
static void write_own(const struct zookeeper *store, struct job *job, const char *name,
                      json_t *contents)
{
    const struct store_record *node = mirror_find(&store->mirror, MIRROR_OWN, name);
    struct batch_request *request =
        node != NULL ? job_ask(job, BATCH_SET, "%s", node->path)
                     : job_create_own(store, job, arena_format(&job->arena, "/state/%s", name));
    request->version = node != NULL ? node->revision : -1;
    request->data = formats_write_own(&job->arena, contents);
}

/* After a race the job starts over. For policies it then finds that the version has moved on. */
static void committed(struct zookeeper *store, struct job *job)
{
    int code = job->answers.requests.items[0].code;
    bool raced = code == ZBADVERSION || code == ZNODEEXISTS || code == ZNONODE;
    if (code == ZOK) {
        job->after_reading = NULL;
        reading_follow(store, job);
    } else if (raced && ++job->conflicts < MAX_CONFLICTS) {
        job->first(store, job);
    } else {
        job_fail(job, STORE_FAILED, "ZooKeeper refused the change under %s: %s", store->root,
                 zerror(code));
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

/* What the Router follows for a queue: its own record, else that of "*", else yarn-site.xml's.
 * `without_own` tells what it would follow if the queue had none. */
static bool routers_record(const struct zookeeper *store, struct job *job, const char *queue,
                           bool without_own, struct hadoop_record *record)
{
    const char *names[] = {queue, "*"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct store_record *node = mirror_find(&store->mirror, MIRROR_POLICIES, names[i]);
        struct error ignored;
        if (node == NULL || (without_own && strcmp(names[i], queue) == 0)) {
            continue;
        }
        if (node->fault != NULL) {
            job_fail(job, STORE_FAILED, "cannot read %s, which the Router follows: %s", node->path,
                     node->fault);
            return false;
        }
        if (formats_read_policy(&job->arena, node->data, record, &ignored)) {
            return true;
        }
    }
    *record = store->default_record;
    return true;
}

static struct bytes encode_record(const struct zookeeper *store, struct job *job, const char *queue,
                                  const struct hadoop_record *old, json_t *policy)
{
    struct subcluster_names members = {0};
    struct error ignored;
    FOR_EACH_MEMBER (id, member, json_object_get(store->view.contents, "members")) {
        subcluster_number(&members, id, &ignored);
    }
    struct hadoop_record record = hadoop_weights_with_policy(&job->arena, old, policy, &members);
    subcluster_names_free(&members);
    return formats_write_policy(&job->arena, queue, &record);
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

static bool write_queue(const struct zookeeper *store, struct job *job, const char *queue,
                        json_t *policy, json_t *own)
{
    struct error error;
    struct hadoop_record old;
    if (!batch_is_node_name(queue)) {
        job_fail(job, STORE_INVALID, "ZooKeeper cannot hold a queue named \"%s\"", queue);
        return false;
    }
    if (!routers_record(store, job, queue, false, &old)) {
        return false;
    }
    struct bytes data = encode_record(store, job, queue, &old, policy);
    const struct store_record *node = mirror_find(&store->mirror, MIRROR_POLICIES, queue);
    struct batch_request *request =
        job_ask(job, node != NULL ? BATCH_SET : BATCH_CREATE, "%s/policies/%s", store->root, queue);
    request->data = data;
    if (node != NULL) {
        request->version = node->revision;
    } else if (!inherit_acl(job, &request->acl, &error)) {
        job_fail(job, STORE_FAILED, "%s", error.message);
        return false;
    }
    json_object_set_new(
        own, queue,
        json_pack("{sO ss}", "policy", policy, "record", formats_fingerprint(&job->arena, data)));
    return true;
}

/* A record stays if the Router needs it. Our entry then says that it is no policy of ours. */
static bool remove_queue(const struct zookeeper *store, struct job *job,
                         const struct store_record *node, json_t *own)
{
    struct hadoop_record with;
    struct hadoop_record without;
    if (!routers_record(store, job, node->name, false, &with) ||
        !routers_record(store, job, node->name, true, &without)) {
        return false;
    }
    bool stays = !hadoop_weights_route_alike(&job->arena, &with, &without);
    job_ask(job, stays ? BATCH_CHECK : BATCH_DELETE, "%s", node->path)->version = node->revision;
    if (stays) {
        json_object_set_new(own, node->name,
                            json_pack("{sb ss}", "removed", true, "record",
                                      formats_fingerprint(&job->arena, node->data)));
    }
    return true;
}

/* Only the queues that the edit changes are written. The records of the others are checked. */
static bool write_queues(const struct zookeeper *store, struct job *job, json_t *own)
{
    json_t *before = json_object_get(store->view.contents, "queues");
    const char *queue;
    json_t *policy;
    void *rest;
    struct store_records records = mirror_records(&store->mirror);
    json_object_foreach_safe(own, rest, queue, policy)
    {
        if (json_object_get(job->json, queue) == NULL &&
            !contents_is_removed(&job->arena, records, own, queue)) {
            json_object_del(own, queue);
        }
    }
    for (const struct store_record *node = store->mirror.folders[MIRROR_POLICIES].nodes;
         node != NULL; node = node->hh.next) {
        json_t *old = json_object_get(before, node->name);
        policy = json_object_get(job->json, node->name);
        if (old != NULL && policy == NULL && !remove_queue(store, job, node, own)) {
            return false;
        }
        if (node->fault == NULL && json_equal(old, policy)) {
            job_ask(job, BATCH_CHECK, "%s", node->path)->version = node->revision;
        }
    }
    json_object_foreach (job->json, queue, policy) {
        if (!json_equal(policy, json_object_get(before, queue)) &&
            !write_queue(store, job, queue, policy, own)) {
            return false;
        }
    }
    return true;
}

/* The tiers that the edit leaves, or NULL if there are none. */
static json_t *tiers_after(const struct zookeeper *store, const struct job *job)
{
    json_t *tiers =
        job->tiers != NULL ? job->tiers : json_object_get(store->view.contents, "tiers");
    return json_array_size(tiers) > 0 ? tiers : NULL;
}

static void compose_policies(struct zookeeper *store, struct job *job)
{
    int64_t version = mirror_records(&store->mirror).version;
    if (job->version != version) {
        job_fail(job, STORE_CONFLICT, "the policies are at version %" PRId64 ", not %" PRId64,
                 version, job->version);
        return;
    }
    struct error error;
    json_t *own = contents_own(mirror_records(&store->mirror), OWN_QUEUES, &error);
    if (own == NULL) {
        job_fail(job, STORE_FAILED, "%s", error.message);
    } else if (write_queues(store, job, own)) {
        write_own(store, job, OWN_QUEUES,
                  json_pack("{sO sO*}", OWN_QUEUES, own, "tiers", tiers_after(store, job)));
        versions_add(store, job, &job->answers.requests.items[ANSWER_HISTORY],
                     tiers_after(store, job));
        commit(job);
    }
    json_decref(own);
}

static void write_policies(struct zookeeper *store, struct job *job)
{
    (void)store;
    job_go_aside(job, compose_policies, NULL);
}

static void prepare_policies(struct zookeeper *store, struct job *job)
{
    job_ask(job, BATCH_GET_ACL, "%s/policies", store->root);
    job_ask(job, BATCH_LIST, "%s/history", store->own_root);
    create_folders(store, job);
    job->next = write_policies;
}

void edits_put_policies(struct zookeeper *store, struct job *job)
{
    job->after_reading = prepare_policies;
    reading_refresh(store, job);
}

static void write_drains(struct zookeeper *store, struct job *job)
{
    struct error error;
    json_t *drains = contents_own(mirror_records(&store->mirror), OWN_DRAINS, &error);
    if (drains == NULL) {
        job_fail(job, STORE_FAILED, "%s", error.message);
        return;
    }
    if (!drains_admit(drains, job->drain_key, job->json, &error)) {
        json_decref(drains);
        job_fail(job, STORE_CONFLICT, "%s", error.message);
        return;
    }
    drains_set(drains, job->drain_key, job->json);
    write_own(store, job, OWN_DRAINS, json_pack("{so}", OWN_DRAINS, drains));
    commit(job);
}

static void prepare_drains(struct zookeeper *store, struct job *job)
{
    create_folders(store, job);
    job->next = write_drains;
}

void edits_set_drain(struct zookeeper *store, struct job *job)
{
    job->after_reading = prepare_drains;
    reading_refresh(store, job);
}
