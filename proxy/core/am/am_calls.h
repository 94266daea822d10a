/* The AM's three calls: who may make them, and what register and finish begin. */
#ifndef PROXY_CORE_AM_AM_CALLS_H
#define PROXY_CORE_AM_AM_CALLS_H

#include "proxy/core/state/state.h"

/* Refuses the call, answers it at once, or makes it the waiting call. */
void am_calls_take(struct application *application, const struct step *step,
                   const struct event *event);

#endif
