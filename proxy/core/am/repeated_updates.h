/* A call whose answer was lost is applied again when the AM retries it. Its counts and releases
 * can bear that. Its container updates and SchedulingRequests would be answered a second time. */
#ifndef PROXY_CORE_AM_REPEATED_UPDATES_H
#define PROXY_CORE_AM_REPEATED_UPDATES_H

#include "proxy/core/state/pending_response.h"
#include "proxy/core/step/step.h"

/* Takes out of the request those whose answers are in the pending response. */
void repeated_updates_leave_out(const struct pending_response *pending, const struct step *step,
                                struct allocate_request *request);

#endif
