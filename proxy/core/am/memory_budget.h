/* An application's part of the daemon's memory budget. Asks that were taken cannot be taken back,
 * so the parts are not equal: the more an application holds, the more it has to leave free. */
#ifndef PROXY_CORE_AM_MEMORY_BUDGET_H
#define PROXY_CORE_AM_MEMORY_BUDGET_H

#include "proxy/core/state/state.h"

/* What the application holds, with its deferred call and what that may add. */
size_t memory_budget_used(const struct application *application);

/* Whether it holds more than it could grow to now. */
bool memory_budget_is_spent(const struct application *application);

/* Returns the exception for an allocate that would add `growth` bytes, or an outcome without one.
 * Then `reserved` is what the application may hold until the call is applied. */
struct outcome memory_budget_reserve(const struct application *application, const struct step *step,
                                     size_t growth, size_t *reserved);

/* The same for keeping a call of any method until it is answered. It reserves nothing. */
struct outcome memory_budget_check_call(const struct application *application,
                                        const struct step *step, size_t size);

#endif
