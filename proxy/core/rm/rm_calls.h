/* The way out to the RMs and back: passes each link to home.c or to uam.c. */
#ifndef PROXY_CORE_RM_RM_CALLS_H
#define PROXY_CORE_RM_RM_CALLS_H

#include "proxy/core/state/state.h"

/* Makes every call that is due, at most one to each RM. */
void rm_calls_send(struct application *application, const struct step *step);

void rm_calls_take_reply(struct application *application, const struct step *step,
                         const struct event *event);

/* After a restart nothing is known of what the RMs have been told, or have said since. */
void rm_calls_note_restart(struct application *application);

#endif
