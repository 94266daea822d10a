/* Policies as `yarn routeradmin` takes them: "queue;router weights;amrm weights;alpha". */
#ifndef PROXY_CTL_FORMATS_ROUTERADMIN_H
#define PROXY_CTL_FORMATS_ROUTERADMIN_H

#include "proxy/ctl/invocation.h"

/* Adds the policy of each line to the object `queues`. Router weights are checked and left out.
 * Fails with a message that names `origin`, the line and the cause. */
bool routeradmin_read(struct invocation *run, const char *text, const char *origin, json_t *queues);

/* Adds a list such as "east:0.7,west:0.3" or "east=0.7,west=0.3" to the object `weights`. */
bool routeradmin_weights(struct invocation *run, const char *list, json_t *weights);

/* An alpha, with a decimal point or comma. It is at most 1, so a comma sets off no thousands. */
bool routeradmin_alpha(struct invocation *run, const char *text, double *alpha);

#endif
