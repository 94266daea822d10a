/* Applies the AM's allocate call, and makes the RMs due for theirs. A large call is deferred, and
 * taken in slices over several steps: all its rows are checked before the first is applied. */
#ifndef PROXY_CORE_AM_AM_ALLOCATE_H
#define PROXY_CORE_AM_AM_ALLOCATE_H

#include "common/base/error.h"
#include "proxy/core/state/state.h"

/* Decodes a call into the step's arena, a large one without its rows. */
bool am_allocate_read(const struct step *step, struct bytes argument,
                      struct allocate_request *request, struct error *error);

/* Applies, rejects or holds the waiting call. `request` is what am_allocate_read made of it. */
void am_allocate_take(struct application *application, const struct step *step,
                      const struct event *event, const struct allocate_request *request);

/* Goes on with a deferred call, which is large or waits for more RMs' maxima. */
void am_allocate_resume(struct application *application, const struct step *step,
                        const struct event *event);

#endif
