/* A call whose answer was lost is applied again when the AM retries it. Its counts and releases
 * can bear that. Its container updates and SchedulingRequests would be answered a second time. */
#ifndef PROXY_CORE_REPEATS_H
#define PROXY_CORE_REPEATS_H

#include "proxy/core/mailbox.h"
#include "proxy/core/turn.h"

/* Takes out of the request those whose answers are in the mailbox. */
void repeats_leave_out(const struct mailbox *mailbox, const struct turn *turn,
                       struct allocate_request *request);

#endif
