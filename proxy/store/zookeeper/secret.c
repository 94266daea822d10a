/* The federation's secret, in a node that only the daemons' password opens. */
#include "proxy/config/secret_file.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/zookeeper/state.h"

/* Counted from the end of a batch. */
enum { ANSWER_ACL = 1, ANSWER_DATA, ANSWER_BEFORE };

static const struct batch_request *answer_of(const struct job *job, size_t from_end)
{
    return &job->answers.requests.items[job->answers.requests.count - from_end];
}

static void ask_for_node(struct zookeeper *store, struct job *job)
{
    job_ask(job, BATCH_GET, "%s", store->secret_path)->watch = true;
    job_ask(job, BATCH_GET_ACL, "%s", store->secret_path);
}

/* Where the folder is open, anybody can make the node first, and with our ACL. The password goes
 * into the secret, so that knowing the node is not enough. */
static const char *mix(struct job *job, const char *value, const char *digest)
{
    return formats_fingerprint(&job->arena,
                               bytes_of_string(arena_format(&job->arena, "%s %s", digest, value)));
}

static const char *open_node(struct zookeeper *store, struct job *job, struct error *error)
{
    const struct batch_request *node = answer_of(job, ANSWER_DATA);
    if (node->code == ZNONODE) {
        error_set(error, "it cannot be made: %s", zerror(answer_of(job, ANSWER_BEFORE)->code));
        return NULL;
    }
    if (node->code != ZOK || !job_acl_is_closed(answer_of(job, ANSWER_ACL))) {
        error_set(error, "its ACL is not this daemon's password alone; delete it");
        return NULL;
    }
    json_t *whole = formats_read_own(node->data, "secret", error);
    const char *value = json_string_value(json_object_get(json_object_get(whole, "secret"), "hex"));
    if (whole != NULL && value == NULL) {
        error_set(error, "it is damaged; delete it");
    }
    const char *secret = value != NULL ? mix(job, value, store->digest) : NULL;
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
    if (answer_of(job, ANSWER_DATA)->code != ZNONODE) {
        take_node(store, job);
        return;
    }
    json_t *node = json_pack("{s{ss}}", "secret", "hex", secret_file_invent(&job->arena));
    job_create_own(store, job, "");
    job_create_own(store, job, SECRET_NODE)->data = formats_write_own(&job->arena, node);
    ask_for_node(store, job);
    job->next = take_node;
}

void secret_follow(struct zookeeper *store, struct job *job)
{
    store->secret_is_current = true;
    job_ask(job, BATCH_SYNC, "/");
    ask_for_node(store, job);
    job->next = make_if_missing;
}
