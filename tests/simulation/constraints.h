/* PlacementConstraints as an AM sends them. The codec only reads those. */
#ifndef TESTS_SIMULATION_CONSTRAINTS_H
#define TESTS_SIMULATION_CONSTRAINTS_H

#include "common/base/arena.h"
#include "policies/constraints/placement.h"

/* The rule's kind and scope, over the containers with that tag in that namespace. */
struct bytes constraints_encode(struct arena *arena, const struct rule *rule, const char *namespace,
                                const char *tag);

#endif
