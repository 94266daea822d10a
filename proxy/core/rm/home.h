/* The link to the home RM, where the daemon acts as the AM itself. While the AM is silent it only
 * reads the application's report, so that a hung AM expires as it would without a proxy. */
#ifndef PROXY_CORE_RM_HOME_H
#define PROXY_CORE_RM_HOME_H

#include "proxy/core/state/state.h"

/* Makes the link's next call, if it has one to make. */
void home_advance(struct application *application, const struct step *step, struct link *link);

void home_take_reply(struct application *application, const struct step *step, struct link *link,
                     const struct outcome *outcome);

#endif
