/* Passes a change of the application's queue or priority at home on to an unmanaged AM. */
#ifndef PROXY_CORE_RM_UAM_UPDATES_H
#define PROXY_CORE_RM_UAM_UPDATES_H

#include "proxy/core/state/state.h"

/* `outdated` has OUTDATED_* bits: what has changed for all unmanaged AMs, or all that one lacks. */
void uam_updates_note(struct application *application, unsigned outdated);
void uam_updates_set(struct link *link, unsigned outdated);

/* Makes a call if the unmanaged AM is outdated, for a link that is free to call. */
void uam_updates_call(struct application *application, const struct step *step, struct link *link);

void uam_updates_take_reply(const struct step *step, struct link *link,
                            const struct outcome *outcome);

#endif
