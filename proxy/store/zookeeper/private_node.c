/* The nodes that no tenant may read or write. Where their parent is open, anybody can make one
 * first, and with our ACL. With a password that gains nothing, as the password goes into all that
 * is derived from the node. SASL has no such secret, so there the nodes are in a folder of their
 * own, whose record shows that nobody else can ever have made a node in it. */
#include "proxy/store/zookeeper/state.h"

/* Counted from the end of a batch. */
enum { ANSWER_FOLDER = 1, ANSWER_ACL, ANSWER_DATA, ANSWER_BEFORE };

static const struct batch_request *answer_of(const struct job *job, size_t from_end)
{
    return &job->answers.requests.items[job->answers.requests.count - from_end];
}

static const char *folder_of(const struct zookeeper *store)
{
    return store->digest == NULL ? "/private" : "";
}

const char *private_node_path(const struct zookeeper *store, struct arena *arena, const char *name)
{
    return arena_format(arena, "%s%s/%s", store->own_root, folder_of(store), name);
}

const char *private_node_key(const struct zookeeper *store)
{
    return store->digest != NULL ? store->digest : "sasl";
}

void private_node_ask(const struct zookeeper *store, struct job *job, const char *name, bool watch)
{
    const char *path = private_node_path(store, &job->arena, name);
    job_ask(job, BATCH_GET, "%s", path)->watch = watch;
    job_ask(job, BATCH_GET_ACL, "%s", path);
    job_ask(job, BATCH_GET_ACL, "%s%s", store->own_root, folder_of(store));
}

struct batch_request *private_node_create(const struct zookeeper *store, struct job *job,
                                          const char *name)
{
    job_create_own(store, job, "");
    if (store->digest == NULL) {
        job_create_own(store, job, folder_of(store));
    }
    return job_create_own(store, job, arena_format(&job->arena, "%s/%s", folder_of(store), name));
}

const struct batch_request *private_node_answer(const struct job *job)
{
    return answer_of(job, ANSWER_DATA);
}

int private_node_creation_code(const struct job *job)
{
    return answer_of(job, ANSWER_BEFORE)->code;
}

/* A lone digest, on a node that this session could read, is taken for the session's own. With SASL
 * as well, the server has added the identity of the daemon that made the node. */
static bool has_password_alone(const struct zookeeper *store, const struct batch_request *acl)
{
    int digests = 0;
    for (int i = 0; i < acl->acl.count; i++) {
        const char *scheme = acl->acl.data[i].id.scheme;
        if (strcmp(scheme, "digest") == 0) {
            digests++;
        } else if (!store->has_sasl || strcmp(scheme, "sasl") != 0) {
            return false;
        }
    }
    return acl->code == ZOK && digests == 1;
}

static bool is_ours(const struct zookeeper *store, const struct Id *id)
{
    for (int i = 0; i < store->own_acl.count; i++) {
        const struct Id *own = &store->own_acl.data[i].id;
        if (strcmp(own->scheme, id->scheme) == 0 && strcmp(own->id, id->id) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_writers_alone(const struct zookeeper *store, const struct batch_request *acl)
{
    bool closed = acl->code == ZOK && acl->acl.count > 0;
    for (int i = 0; closed && i < acl->acl.count; i++) {
        closed = is_ours(store, &acl->acl.data[i].id);
    }
    return closed;
}

/* The folder is read last. So if it is no younger than the node, the node was made in it. */
static bool check_folder(const struct zookeeper *store, const struct job *job, struct error *error)
{
    const struct batch_request *node = answer_of(job, ANSWER_DATA);
    const struct batch_request *folder = answer_of(job, ANSWER_FOLDER);
    if (node->code == ZNONODE && folder->code == ZNONODE) {
        return true;
    }
    return (has_writers_alone(store, folder) && folder->stat.aversion == 0 &&
            (node->code != ZOK || folder->stat.czxid <= node->stat.czxid)) ||
           error_set(error,
                     "the ACL of %s has been changed, or names others than the writers in "
                     "hadoop.zk.acl or zookeeper.acl; delete that znode and all below it",
                     folder->path);
}

bool private_node_check(const struct zookeeper *store, const struct job *job, struct error *error)
{
    int code = answer_of(job, ANSWER_DATA)->code;
    const struct batch_request *acl = answer_of(job, ANSWER_ACL);
    if (store->digest != NULL) {
        return code == ZNONODE || (code == ZOK && has_password_alone(store, acl)) ||
               error_set(error, "its ACL is not this daemon's password alone; delete it");
    }
    return check_folder(store, job, error) &&
           (code == ZNONODE || (code == ZOK && has_writers_alone(store, acl)) ||
            error_set(error, "its ACL is not the daemons' identities alone; delete it"));
}
