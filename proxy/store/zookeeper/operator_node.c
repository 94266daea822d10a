/* The operators' tokens, in a node that only the daemons' password opens. No daemon watches it. */
#include "proxy/store/common/formats.h"
#include "proxy/store/common/operators.h"
#include "proxy/store/zookeeper/state.h"

#define OPERATORS_NODE "/" OWN_OPERATORS

enum { ANSWER_SYNC, ANSWER_DATA, ANSWER_ACL };

static void tell(struct zookeeper *store, struct job *job)
{
    job->result.operators = json_object_get(job->json, OWN_OPERATORS);
    job->result.secret = store->digest;
}

static void written(struct zookeeper *store, struct job *job)
{
    const struct batch_request *write =
        &job->answers.requests.items[job->answers.requests.count - 1];
    if (write->code == ZOK) {
        tell(store, job);
    } else {
        job_retry_if_raced(store, job, write->code);
    }
}

static void write_node(struct zookeeper *store, struct job *job, const struct batch_request *node)
{
    struct error error;
    enum store_status status = operators_change(json_object_get(job->json, OWN_OPERATORS),
                                                store->digest, &job->operator_change, &error);
    if (status != STORE_OK) {
        job_fail(job, status, "%s", error.message);
        return;
    }
    job_create_own(store, job, "");
    struct batch_request *request = node->code == ZOK ? job_ask(job, BATCH_SET, "%s", node->path)
                                                      : job_create_own(store, job, OPERATORS_NODE);
    request->version = node->stat.version;
    request->data = formats_write_own(&job->arena, json_incref(job->json));
    job->next = written;
}

static void take_node(struct zookeeper *store, struct job *job)
{
    const struct batch_request *node = &job->answers.requests.items[ANSWER_DATA];
    struct error error;
    json_decref(job->json);
    job->json = NULL;
    if (node->code == ZNONODE) {
        job->json = json_pack("{s{}}", OWN_OPERATORS);
    } else if (node->code == ZOK && job_acl_is_closed(&job->answers.requests.items[ANSWER_ACL])) {
        job->json = formats_read_own(node->data, OWN_OPERATORS, &error);
    } else {
        error_set(&error, "its ACL is not this daemon's password alone; delete it");
    }
    if (job->json == NULL) {
        job_fail(job, STORE_FAILED, "%s: %s", node->path, error.message);
    } else if (job->operator_change.name != NULL) {
        write_node(store, job, node);
    } else {
        tell(store, job);
    }
}

void operator_node_visit(struct zookeeper *store, struct job *job)
{
    job_ask(job, BATCH_SYNC, "/");
    job_ask(job, BATCH_GET, "%s" OPERATORS_NODE, store->own_root);
    job_ask(job, BATCH_GET_ACL, "%s" OPERATORS_NODE, store->own_root);
    job->next = take_node;
}
