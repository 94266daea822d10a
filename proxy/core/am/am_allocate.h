/* Checks the AM's allocate call and applies it: its asks to the demand, and the rest to what each
 * RM is to hear. A large call is deferred, and taken in slices over several steps. All its rows are
 * checked before the first is applied. */
#ifndef PROXY_CORE_AM_AM_ALLOCATE_H
#define PROXY_CORE_AM_AM_ALLOCATE_H

#include "proxy/core/state/state.h"

void am_allocate_take(struct application *application, const struct step *step,
                      const struct event *event);

/* Goes on with a deferred call, which is large or waits for more RMs' maxima. */
void am_allocate_resume(struct application *application, const struct step *step,
                        const struct event *event);

#endif
