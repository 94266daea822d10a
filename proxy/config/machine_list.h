/* Hadoop's machine list: lines of "host, sub-cluster, rack". docs/nodes.md describes it. */
#ifndef PROXY_CONFIG_MACHINE_LIST_H
#define PROXY_CONFIG_MACHINE_LIST_H

#include "policies/topology.h"

enum { MACHINE_LIST_MAX_SIZE = 64 * 1024 * 1024 };

/* The result is for topology_destroy. A list serves the whole federation, so it may name
 * sub-clusters that this node does not use: they get a number in `names` too, if the list is
 * accepted. Fails with NULL, and a message that names the file, the line and the cause. A NULL
 * `path` gives an empty topology. */
struct topology *machine_list_load(const char *path, struct subcluster_names *names,
                                   const struct hash_key *key, struct error *error);

/* The same from the text that text_file_load has given. */
struct topology *machine_list_read(const char *original, const char *path,
                                   struct subcluster_names *names, const struct hash_key *key,
                                   struct error *error);

#endif
