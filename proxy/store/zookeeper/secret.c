/* The federation's secret, in a node that only the daemons can open. */
#include "proxy/store/common/shared_secret.h"
#include "proxy/store/zookeeper/state.h"

static const char *open_node(struct zookeeper *store, struct job *job, struct error *error)
{
    const struct batch_request *node = private_node_answer(job);
    if (!private_node_check(store, job, error)) {
        return NULL;
    }
    if (node->code == ZNONODE) {
        error_set(error, "it cannot be made: %s", zerror(private_node_creation_code(job)));
        return NULL;
    }
    return shared_secret_open(&job->arena, node->data, private_node_key(store), error);
}

static void take_node(struct zookeeper *store, struct job *job)
{
    struct error error;
    const char *secret = open_node(store, job, &error);
    if (secret == NULL) {
        error_prefix(&error, "%s", store->secret_path);
    }
    store_finish(
        store->options.take_secret,
        &(struct store_result){.status = secret != NULL ? STORE_OK : STORE_INVALID,
                               .message = secret != NULL ? store->secret_path : error.message,
                               .secret = secret});
}

/* Of daemons that make it at once, one succeeds, and all read what that one wrote. */
static void make_if_missing(struct zookeeper *store, struct job *job)
{
    if (private_node_answer(job)->code != ZNONODE) {
        take_node(store, job);
        return;
    }
    private_node_create(store, job, SECRET_NODE)->data = shared_secret_invent(&job->arena);
    private_node_ask(store, job, SECRET_NODE, true);
    job->next = take_node;
}

void secret_follow(struct zookeeper *store, struct job *job)
{
    store->secret_is_current = true;
    job_ask(job, BATCH_SYNC, "/");
    private_node_ask(store, job, SECRET_NODE, true);
    job->next = make_if_missing;
}
