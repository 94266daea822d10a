/* Learns where hosts and racks are: from what the applications see, and from the RMs' node listings
 * when that is not enough. The same listings fill the inventory. It sends nothing unless an
 * application or an operator needs to know. */
#ifndef PROXY_FEDERATION_TOPOLOGY_DISCOVERY_H
#define PROXY_FEDERATION_TOPOLOGY_DISCOVERY_H

#include "proxy/core/step/event.h"
#include "proxy/federation/federation.h"
#include "proxy/rm/channel.h"

struct topology_discovery;

/* Both outlive it. It adds to the federation's topology, and raises the view's generation. */
struct topology_discovery *topology_discovery_create(const struct transport *transport,
                                                     struct federation *federation);

/* The node's present settings, which hold until the loop runs on. */
const struct settings *topology_discovery_settings(const struct topology_discovery *discovery);

/* Takes the part of a step's update that concerns it. */
void topology_discovery_note(struct topology_discovery *discovery, const struct update *update);

/* Lists every member's nodes, as node_list_refresh_refresh does. */
void topology_discovery_refresh(struct topology_discovery *discovery, bool paced,
                                struct store_done done);

/* The memory is freed as the loop runs on. */
void topology_discovery_destroy(struct topology_discovery *discovery);

#endif
