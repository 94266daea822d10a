/* `amrmsim demo`: the daemon over three simulated sub-clusters, and a sample job. */
#ifndef PROXY_SIM_DEMO_DEMO_H
#define PROXY_SIM_DEMO_DEMO_H

#include "common/base/error.h"

/* Unless `once`, it goes on until a signal comes, with ready.json in `folder`. It leaves no
 * process, and no file but the daemon's log. */
bool demo_run(const char *folder, bool once, struct error *error);

#endif
