/* Asks that no RM takes. One RM would fail every call that holds such an ask, and the AM would keep
 * sending it. The daemon has mostly answered that call before the RMs refuse, so it keeps the ask
 * and fails each call until the AM withdraws or changes it, or an RM takes it after all. A
 * SchedulingRequest is sent once, and comes back as rejected instead. */
#ifndef PROXY_CORE_PLACEMENT_REFUSALS_H
#define PROXY_CORE_PLACEMENT_REFUSALS_H

#include "proxy/core/state/state.h"

void refusals_free(struct refusals *refusals);

/* An RM has refused an ask with this exception. */
void refusals_note_rm(struct application *application, const struct outcome *outcome);

/* The exception for a size that no RM's maximum holds. */
struct outcome refusals_too_large(const struct application *application, const struct step *step,
                                  const struct resource *size);

/* Judges the keys for which ledger_reconcile has just found no RM. Returns true if the placed
 * demand and the ledger have to be reconciled again. */
bool refusals_judge(struct application *application, const struct step *step);

/* Lets the RMs judge again what they have refused, if that is due. Their queues, labels and maxima
 * change. */
void refusals_retry(struct application *application, const struct step *step);

/* The exception for the AM's allocate, or an outcome without one. */
struct outcome refusals_for_am(const struct application *application, const struct step *step);

/* True while an impossible key or gang makes the AM's calls fail. */
bool refusals_fail_calls(const struct application *application);

#endif
