/* A ZooKeeper session on the loop. It connects when it has a batch to send. A session ends with its
 * connection, so that an outage, a change of server and expiry are all one case: the owner reads
 * everything again. */
#ifndef PROXY_STORE_ZOOKEEPER_SESSION_H
#define PROXY_STORE_ZOOKEEPER_SESSION_H

#include <uv.h>

#include "common/base/error.h"
#include "proxy/config/settings/settings.h"
#include "proxy/store/zookeeper/batch.h"

/* None is called from within a function below. */
struct session_events {
    void (*answered)(void *context);
    /* A watch has fired. This one must not call the session. */
    void (*changed)(void *context, const char *path);
    /* No server could be reached, or the session has ended. Its batch and watches are gone. */
    void (*lost)(void *context, const char *why);
    void *context;
};

struct session;

/* `digest` is "user:password" or NULL. Copies what it keeps. Fails with NULL. */
struct session *session_create(uv_loop_t *loop, const struct zookeeper_settings *settings,
                               const char *digest, struct session_events events,
                               struct error *error);

/* Sends one batch at a time, which it borrows until `answered` or `lost`. */
void session_send(struct session *session, struct batch *batch);

/* Ends the session, if any, without an event. The next batch starts another. */
void session_end(struct session *session);

/* The memory is freed as the loop runs on. */
void session_destroy(struct session *session);

#endif
