/* When the AM's waiting call is answered, and the answer: all that the RMs have reported since the
 * last. */
#ifndef PROXY_CORE_AM_AM_RESPONSE_H
#define PROXY_CORE_AM_AM_RESPONSE_H

#include "proxy/core/state/state.h"

/* Answers the waiting call if its time has come. */
void am_response_answer_if_due(struct application *application, const struct step *step);

/* True if an allocate with this response id is the next. A repeat gets the last answer again, and
 * any other is refused. */
bool am_response_take_id(struct application *application, const struct step *step,
                         int32_t response_id);

/* The AM has registered again. */
void am_response_count_from_zero(struct application *application);

/* The exception for a call of an attempt that is over. */
struct outcome am_response_attempt_over(const struct step *step, int32_t number);

#endif
