/* Learns where hosts and racks are: from what the applications see, and from the RMs' node listings
 * when that is not enough. The same listings fill the inventory. It sends nothing unless an
 * application or an operator needs to know. */
#ifndef PROXY_FEDERATION_TOPOLOGY_DISCOVERY_H
#define PROXY_FEDERATION_TOPOLOGY_DISCOVERY_H

#include "proxy/core/step/event.h"
#include "proxy/federation/federation.h"
#include "proxy/federation/node_list_refresh.h"

struct topology_discovery;

/* Both outlive it. It adds to the federation's topology, and raises the view's generation. */
struct topology_discovery *topology_discovery_create(const struct transport *transport,
                                                     struct federation *federation);

/* The node's present settings, which hold until the loop runs on. */
const struct settings *topology_discovery_settings(const struct topology_discovery *discovery);

/* Takes the part of a step's update that concerns it. */
void topology_discovery_note(struct topology_discovery *discovery, const struct update *update);

/* What it fetches the listings with. They live as long as it does. */
struct node_list_refresh *topology_discovery_node_lists(struct topology_discovery *discovery);

/* The memory is freed as the loop runs on. */
void topology_discovery_destroy(struct topology_discovery *discovery);

#endif
