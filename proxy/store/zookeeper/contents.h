/* What the mirrored nodes mean, as one JSON object: {"version", "members", "queues", "tiers",
 * "drains"}. It does no I/O. */
#ifndef PROXY_STORE_ZOOKEEPER_CONTENTS_H
#define PROXY_STORE_ZOOKEEPER_CONTENTS_H

#include <jansson.h>

#include "proxy/store/zookeeper/mirror.h"

/* Our nodes in MIRROR_OWN. Each holds an object under its own name. The tiers stand beside it in
 * the node of the queues, which name them, so that both change at once. */
#define OWN_QUEUES "queues" /* {QUEUE: {"policy": whole, "record": fingerprint of Hadoop's}} */
#define OWN_DRAINS "drains"

/* For json_decref. What cannot be used keeps its value from `last`, which may be NULL, and is named
 * in `faults`, which is empty otherwise. */
json_t *contents_read(const struct mirror *mirror, json_t *last, struct error *faults);

/* The object in one of our nodes, for json_decref; empty if there is no node. Fails with NULL. */
json_t *contents_own(const struct mirror *mirror, const char *name, struct error *error);

/* True if an edit has removed the queue, and left its record for the Router alone. `own` is the
 * object of OWN_QUEUES. */
bool contents_is_removed(struct arena *arena, const struct mirror *mirror, json_t *own,
                         const char *queue);

/* The number of ZooKeeper's last transaction on a policy. Every daemon finds the same, whoever made
 * the change, without anybody writing it down. */
int64_t contents_version(const struct mirror *mirror);

#endif
