/* The unmanaged AM at one secondary sub-cluster: its launch, its recovery and its end. */
#ifndef PROXY_CORE_RM_UAM_H
#define PROXY_CORE_RM_UAM_H

#include "proxy/core/state/state.h"

/* Makes the link's next call, if it has one to make. */
void uam_advance(struct application *application, const struct step *step, struct link *link);

void uam_take_reply(struct application *application, const struct step *step, struct link *link,
                    const struct outcome *outcome);

#endif
