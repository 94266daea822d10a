/* The operators' tokens, in a node that only the daemons can open. No daemon watches it. */
#include "proxy/store/common/formats.h"
#include "proxy/store/common/operators.h"
#include "proxy/store/zookeeper/state.h"

static void tell(struct zookeeper *store, struct job *job)
{
    job->result.operators = json_object_get(job->json, OWN_OPERATORS);
    job->result.secret = private_node_key(store);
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
    enum store_status status =
        operators_change(json_object_get(job->json, OWN_OPERATORS), private_node_key(store),
                         &job->operator_change, &error);
    if (status != STORE_OK) {
        job_fail(job, status, "%s", error.message);
        return;
    }
    struct batch_request *request = node->code == ZOK
                                        ? job_ask(job, BATCH_SET, "%s", node->path)
                                        : private_node_create(store, job, OWN_OPERATORS);
    request->version = node->stat.version;
    request->data = formats_write_own(&job->arena, json_incref(job->json));
    job->next = written;
}

static void take_node(struct zookeeper *store, struct job *job)
{
    const struct batch_request *node = private_node_answer(job);
    struct error error;
    json_decref(job->json);
    job->json = NULL;
    if (private_node_check(store, job, &error)) {
        job->json = node->code == ZNONODE ? json_pack("{s{}}", OWN_OPERATORS)
                                          : formats_read_own(node->data, OWN_OPERATORS, &error);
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
    private_node_ask(store, job, OWN_OPERATORS, false);
    job->next = take_node;
}
