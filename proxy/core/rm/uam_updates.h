/* Passes a change of the application's queue or priority at home on to an unmanaged AM. */
#ifndef PROXY_CORE_RM_UAM_UPDATES_H
#define PROXY_CORE_RM_UAM_UPDATES_H

#include "proxy/core/state/state.h"

/* Makes a call if the unmanaged AM is outdated, for a link that is free to call. */
void uam_updates_call(struct application *application, const struct step *step, struct link *link);

void uam_updates_take_reply(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome);

#endif
