/* A placement as one line, for tests to compare. */
#ifndef TESTS_UNIT_PLACEMENT_TEXT_H
#define TESTS_UNIT_PLACEMENT_TEXT_H

#include "policies/constraints/placement.h"

/* Such as "spread rack 1 of 5 for * until 3000;pack;tier 0;rack at 1000;", in the test's arena. A
 * rule has its scope, the others that it allows, whom it counts, whom it binds, and any delay. */
const char *placement_text(const struct placement *placement);

#endif
