/* The size and the headroom of the whole federation, as the AM is told them. */
#ifndef PROXY_CORE_AM_CLUSTER_FIGURES_H
#define PROXY_CORE_AM_CLUSTER_FIGURES_H

#include "proxy/core/state/state.h"

/* Sets the answer's headroom, node count and load. */
void cluster_figures_add(struct application *application, const struct step *step,
                         struct allocate_response *response);

/* True once every usable secondary has given its figures, or has failed to. */
bool cluster_figures_are_complete(const struct application *application);

/* Asks for the node listings that show the room on drained hosts. It comes late in a step. */
void cluster_figures_note_wants(struct application *application, const struct step *step);

/* True if that RM schedules by memory alone, while the AM has been told that cores count. */
bool cluster_figures_lack_cores(const struct application *application, int subcluster);

#endif
