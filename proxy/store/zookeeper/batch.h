/* Requests that go to ZooKeeper together, and their answers. */
#ifndef PROXY_STORE_ZOOKEEPER_BATCH_H
#define PROXY_STORE_ZOOKEEPER_BATCH_H

#include <zookeeper/zookeeper.h>

#include "common/base/arena.h"

enum batch_verb {
    BATCH_SYNC, /* the server catches up with its leader */
    BATCH_EXISTS,
    BATCH_GET,
    BATCH_LIST,
    BATCH_GET_ACL,
    BATCH_CREATE,
    BATCH_SET,
    BATCH_DELETE,
    BATCH_CHECK, /* only in an atomic batch */
};

struct batch_request {
    enum batch_verb verb;
    const char *path;
    bool watch;
    int version;           /* that a write expects; -1 for any */
    int mode;              /* of a new node */
    struct ACL_vector acl; /* of a new node, or as read */
    struct bytes data;     /* to write, or as read */

    int code; /* ZOK, or why not */
    struct Stat stat;
    ARRAY(const char *) children; /* sorted */
    struct batch *batch;
};

struct batch {
    struct arena *arena; /* holds the requests and the answers */
    ARRAY(struct batch_request) requests;
    bool atomic; /* writes, of which all happen or none. All get the same code. */
    size_t unanswered;
    int fault; /* ZOK, or the first code that says nothing of its node, and so ends the session */
};

/* The result holds until the next call. `path` is borrowed. */
struct batch_request *batch_add(struct batch *batch, enum batch_verb verb, const char *path);

/* Whether ZooKeeper allows this UTF-8 text as one part of a path. The client crashes on some others
 * in an atomic batch. */
bool batch_is_node_name(const char *name);

/* At least the size of the requests on the wire. */
size_t batch_size(const struct batch *batch);

/* The answers come in as the client runs. The batch must not move until none is `unanswered`. */
void batch_send(struct batch *batch, zhandle_t *client);

#endif
