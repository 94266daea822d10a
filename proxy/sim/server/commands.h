/* The commands of `amrmsim serve`. */
#ifndef PROXY_SIM_SERVER_COMMANDS_H
#define PROXY_SIM_SERVER_COMMANDS_H

#include <jansson.h>

#include "proxy/sim/server/cluster.h"

/* Carries out a line, which it cuts up. The caller owns the answer: an object, which holds only
 * "error" if the command failed, or NULL for a blank line. */
json_t *commands_run(struct cluster *cluster, const struct cluster_spec *spec, char *line);

#endif
