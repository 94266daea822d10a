/* `amrmsim serve`: sub-clusters that take commands from standard input. */
#ifndef PROXY_SIM_SERVER_SERVE_H
#define PROXY_SIM_SERVER_SERVE_H

#include "proxy/sim/server/cluster_spec.h"

/* Prints the layout, then one answer a command, until the input ends or a signal comes. */
bool serve_run(const struct cluster_spec *spec, const char *folder, struct error *error);

#endif
