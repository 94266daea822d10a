/* The AM's three calls: which are let in, and when they are answered. */
#ifndef PROXY_CORE_AM_AM_CALLS_H
#define PROXY_CORE_AM_AM_CALLS_H

#include "proxy/core/state/state.h"

/* Refuses the call, answers it at once, or makes it the waiting call. */
void am_calls_take(struct application *application, const struct step *step,
                   const struct event *event);

/* Answers the waiting call if its time has come. */
void am_calls_answer(struct application *application, const struct step *step);

#endif
