/* What each RM says of its size and headroom, and their sums, which the AM is told. */
#ifndef PROXY_CORE_RM_CLUSTER_FIGURES_H
#define PROXY_CORE_RM_CLUSTER_FIGURES_H

#include "proxy/core/state/state.h"

void cluster_figures_take_reply(struct application *application, struct link *link,
                                const struct allocate_response *reply);
void cluster_figures_take_registration(struct application *application, struct link *link,
                                       const struct register_response *response);
void cluster_figures_set_nodes(struct link *link, int32_t nodes);

/* Sets the answer's headroom, node count and load. */
void cluster_figures_add(struct application *application, const struct step *step,
                         struct allocate_response *response);

/* The AM's register call waits a moment for the figures of every usable secondary. */
void cluster_figures_start_waiting(struct application *application, const struct step *step);
bool cluster_figures_are_awaited(const struct application *application, const struct step *step);

/* Asks for the node listings that show the room on drained hosts. It comes late in a step. */
void cluster_figures_note_wants(struct application *application, const struct step *step);

#endif
