/* The life of an application: one attempt after another, and its end. */
#ifndef PROXY_CORE_RM_ATTEMPT_H
#define PROXY_CORE_RM_ATTEMPT_H

#include "common/yarn/client.h"
#include "proxy/core/state/state.h"

/* Makes `number` the present attempt. The unmanaged AMs of an earlier one stay. Fails, for
 * now, while that one has many asks left to cancel. */
bool attempt_begin(struct application *application, const struct step *step, int32_t number,
                   const struct token *token);

/* Takes the user, the queue and the priority from home's report. */
void attempt_describe(struct application *application, const struct step *step,
                      struct bytes encoded, const struct report *report);

/* True if the report names another queue than the last one that was taken. */
bool attempt_has_moved(const struct attempt *attempt, struct arena *arena,
                       const struct report *report);

/* The attempt is over: its asks are withdrawn, and its containers wait for the next. */
void attempt_retire(struct application *application, const struct step *step);

/* The application is over. Its unmanaged AMs are finished with the AM's own request, if it made
 * one, or else with `status` and `why`. */
void attempt_end_application(struct application *application, const struct step *step,
                             enum final_status status, const char *why);

void attempt_free(struct attempt *attempt);

/* Starts to cancel the asks and the blacklist of a retired attempt. */
void attempt_cancel_asks(struct application *application);

#endif
