/* The JSON file that gives each queue its policy. docs/policies.md describes it. */
#ifndef PROXY_CONFIG_POLICY_FILE_H
#define PROXY_CONFIG_POLICY_FILE_H

#include "common/base/bytes.h"
#include "policies/queues.h"

/* The result is for queues_destroy. Only the sub-clusters in `names` may have a weight. Fails with
 * NULL, and a message that names the file, the line and the cause. A NULL `path` gives every queue
 * the default policy. */
struct queues *policy_file_load(const char *path, const struct subcluster_names *names,
                                struct error *error);

/* The same from text. `origin` stands for the file's name in messages. */
struct queues *policy_file_parse(struct bytes text, const char *origin,
                                 const struct subcluster_names *names, struct error *error);

#endif
