/* Builds the answers to the AM from what the RMs have reported. */
#ifndef PROXY_CORE_DELIVERY_H
#define PROXY_CORE_DELIVERY_H

#include "proxy/core/state.h"

/* Each answers the waiting call. */
void delivery_answer_register(struct application *application, const struct turn *turn);
void delivery_answer_allocate(struct application *application, const struct turn *turn);

#endif
