/* What holds for an application between any two steps. The modules' own assertions guard single
 * changes; these take time in proportion to the whole, so only the tests run them. */
#ifndef PROXY_CORE_INVARIANTS_H
#define PROXY_CORE_INVARIANTS_H

#include "proxy/core/application.h"

/* Aborts if one is broken. */
void invariants_assert(const struct application *application);

#endif
