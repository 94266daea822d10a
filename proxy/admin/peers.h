/* What daemons ask each other: why an application on the other's node waits. They speak Hadoop IPC
 * with privacy, and each proves that it has the federation's key. No token leaves a node, and a
 * caller can change nothing. */
#ifndef PROXY_ADMIN_PEERS_H
#define PROXY_ADMIN_PEERS_H

#include <jansson.h>

#include "common/net/worker.h"
#include "proxy/admin/node.h"

struct peers;

/* Each member may be NULL. All but the address are, if the node knows nothing of the application.
 */
struct peer_answer {
    json_t *application;      /* as applications_detail gives it */
    const char *silent_since; /* when an AM that has never called was launched there */
    const char *address;      /* the URL of the daemon that answered, unless it is this one */
    const char *error;        /* why none did */
};

/* The answer is borrowed. */
typedef void peers_callback(void *context, const struct peer_answer *answer);

/* With port 0 it neither listens nor asks. If it cannot listen, it logs that and goes on. */
struct peers *peers_create(const struct node *node, const struct address *listen,
                           struct worker *worker);

/* Tries again to listen, if that has failed. */
void peers_listen(struct peers *peers);

/* This node's own answer. The caller owns the reference to its application. */
struct peer_answer peers_answer_here(const struct peers *peers, struct application_id id,
                                     struct arena *arena);

/* Asks the daemon on `host`, at the port that this one listens on. It calls back once, within a few
 * seconds, and perhaps before it returns. */
void peers_ask(struct peers *peers, const char *host, struct application_id id,
               peers_callback *callback, void *context);

/* Fails the questions that wait. Once the loop has run out, free() it. */
void peers_stop(struct peers *peers);

#endif
