/* Checks an allocate call before any of it is applied, as an RM would. */
#ifndef PROXY_CORE_AM_ALLOCATE_VALIDATION_H
#define PROXY_CORE_AM_ALLOCATE_VALIDATION_H

#include "proxy/core/state/state.h"

/* Returns the exception for the AM, or an outcome without one. An ask may be too large for every
 * known maximum while some RMs' are not known yet: these are then left in `unknown`. `cost` sums
 * up the slices of one call. */
struct outcome allocate_validation_check(const struct application *application,
                                         const struct step *step,
                                         const struct allocate_request *request,
                                         struct call_cost *cost, subcluster_set *unknown);

/* The exception for a call of any method that cannot be read. */
struct outcome allocate_validation_bad_argument(const struct step *step, enum method method,
                                                const char *cause);

#endif
