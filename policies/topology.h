/* Which sub-clusters own which hosts and racks. Names match in any letter case. */
#ifndef POLICIES_TOPOLOGY_H
#define POLICIES_TOPOLOGY_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "policies/subclusters.h"

struct topology;

enum location_kind { LOCATION_UNKNOWN, LOCATION_HOST, LOCATION_RACK };

/* What a row's name stands for. A host has one owner, a rack one or more, an unknown name none. */
struct location {
    subcluster_set owners;
    enum location_kind kind;
};

struct topology *topology_create(const struct hash_key *key);
void topology_destroy(struct topology *topology);

/* Adds a host of the machine list, or moves one. `rack` may be NULL. Copies the names. */
void topology_put_host(struct topology *topology, const char *host, const char *rack,
                       int subcluster);

/* The same for a host that an RM has shown, whatever the list says of it. Without a rack, a host
 * keeps the one that it has. Returns true if anything has changed. */
bool topology_learn_host(struct topology *topology, const char *host, const char *rack,
                         int subcluster);

bool topology_is_listed(const struct topology *topology, const char *host);

/* Adds what `old` has learned to a topology that is to replace it, but for the hosts of either's
 * list. Returns true if the two then differ. */
bool topology_succeed(struct topology *topology, const struct topology *old);

size_t topology_host_count(const struct topology *topology);

/* Every host, in no order. The array is in `arena`, and the names live as long as the topology. */
string_array topology_hosts(const struct topology *topology, struct arena *arena);

struct location topology_locate(const struct topology *topology, const char *name);

/* The rack as it was first spelled, or NULL. It lives as long as the topology. */
const char *topology_rack_of_host(const struct topology *topology, const char *host);

#endif
