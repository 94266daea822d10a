/* The federation's secret, in a node that only the daemons can open. */
#include "proxy/config/secret_file.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/zookeeper/state.h"

static const char *mix(struct job *job, const char *value, const char *key)
{
    return formats_fingerprint(&job->arena,
                               bytes_of_string(arena_format(&job->arena, "%s %s", key, value)));
}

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
    json_t *whole = formats_read_own(node->data, "secret", error);
    const char *value = json_string_value(json_object_get(json_object_get(whole, "secret"), "hex"));
    if (whole != NULL && value == NULL) {
        error_set(error, "it is damaged; delete it");
    }
    const char *secret = value != NULL ? mix(job, value, private_node_key(store)) : NULL;
    json_decref(whole);
    return secret;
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
    json_t *node = json_pack("{s{ss}}", "secret", "hex", secret_file_invent(&job->arena));
    private_node_create(store, job, SECRET_NODE)->data = formats_write_own(&job->arena, node);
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
