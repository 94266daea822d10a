/* Learns where hosts and racks are: from what the applications see, and from the RMs' node listings
 * when that is not enough. The same listings fill the inventory. It sends nothing unless an
 * application or an operator needs to know. */
#ifndef PROXY_DAEMON_SURVEY_H
#define PROXY_DAEMON_SURVEY_H

#include "proxy/core/step/event.h"
#include "proxy/daemon/federation.h"
#include "proxy/rm/channel.h"

struct survey;

/* Both outlive it. It adds to the federation's topology, and raises the view's generation. */
struct survey *survey_create(const struct transport *transport, struct federation *federation);

/* The node's present settings, which hold until the loop runs on. */
const struct settings *survey_settings(const struct survey *survey);

/* Takes the part of a step's update that concerns it. */
void survey_note(struct survey *survey, const struct update *update);

/* Lists every member's nodes, as restock_refresh does. */
void survey_refresh(struct survey *survey, bool paced, struct store_done done);

/* The memory is freed as the loop runs on. */
void survey_destroy(struct survey *survey);

#endif
