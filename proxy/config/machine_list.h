/* Hadoop's machine list: lines of "host, sub-cluster, rack". docs/nodes.md describes it. */
#ifndef PROXY_CONFIG_MACHINE_LIST_H
#define PROXY_CONFIG_MACHINE_LIST_H

#include "policies/topology.h"

enum { MACHINE_LIST_MAX_SIZE = 64 * 1024 * 1024 };

/* What a list is checked against. */
struct machine_list_basis {
    struct subcluster_names *names;
    subcluster_set members;          /* of which it must name one; none if they are not known */
    const struct topology *listings; /* the hosts as the RMs list them, or NULL */
    struct hash_key key;
};

/* The result is for topology_destroy. A list serves the whole federation, so it may name
 * sub-clusters that this node does not use: they get a number in `names` too, if the list is
 * accepted. Fails with NULL, and a message that names the file, the line and the cause. */
struct topology *machine_list_load(const char *path, const struct machine_list_basis *basis,
                                   struct error *error);

/* The same from the text that text_file_load has given. */
struct topology *machine_list_read(const char *original, const char *path,
                                   const struct machine_list_basis *basis, struct error *error);

/* Cuts the port off a host as `yarn node -list` prints it, in place. */
void machine_list_cut_port(char *host);

#endif
