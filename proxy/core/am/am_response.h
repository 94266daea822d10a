/* Builds the answers to the AM from what the RMs have reported. */
#ifndef PROXY_CORE_AM_AM_RESPONSE_H
#define PROXY_CORE_AM_AM_RESPONSE_H

#include "proxy/core/state/state.h"

/* Each answers the waiting call. */
void am_response_answer_register(struct application *application, const struct step *step);
void am_response_answer_allocate(struct application *application, const struct step *step);

#endif
