/* A model AM's changes to its running containers: larger, smaller, opportunistic and guaranteed. */
#ifndef PROXY_SIM_MODEL_AM_UPDATES_H
#define PROXY_SIM_MODEL_AM_UPDATES_H

#include "proxy/sim/model/am_styles.h"

/* Adds this heartbeat's updates to `request`, which grows in `arena`. */
void am_updates_ask(struct am_plan *plan, struct arena *arena, struct allocate_request *request);

/* A container's next update waits for the answer to its last. */
void am_updates_take(struct am_plan *plan, const struct allocate_response *response);

/* Those that have had no answer are made again. */
void am_updates_restate(struct am_plan *plan);

/* True if a coming heartbeat has one to make. */
bool am_updates_are_due(const struct am_plan *plan);

#endif
