/* What becomes of an attempt's asks and containers when it is over, and the start of the next. */
#ifndef PROXY_CORE_RM_ATTEMPT_RETRY_H
#define PROXY_CORE_RM_ATTEMPT_RETRY_H

#include "proxy/core/state/state.h"

/* The attempt is over: its asks are withdrawn, and its containers wait for the next. */
void attempt_retry_retire(struct application *application, const struct step *step);

/* Starts to cancel the asks and the blacklist of a retired attempt. */
void attempt_retry_cancel_asks(struct application *application);

/* Makes the caller's attempt the present one. The unmanaged AMs of an earlier one stay. Fails, for
 * now, while that one has many asks left to cancel. */
bool attempt_retry_begin(struct application *application, const struct step *step,
                         const struct event *event);

#endif
