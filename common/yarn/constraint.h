/* YARN's PlacementConstraint, one level at a time. It nests without bound, so a constraint's parts
 * stay encoded, and the reader decides how deep to go. All of these borrow their contents. */
#ifndef COMMON_YARN_CONSTRAINT_H
#define COMMON_YARN_CONSTRAINT_H

#include "common/yarn/master.h"

enum target_type { TARGET_NODE_ATTRIBUTE = 1, TARGET_ALLOCATION_TAG, TARGET_SELF };
enum { ATTRIBUTE_NOT_EQUAL = 3 };
enum composition { COMPOSITION_AND = 1, COMPOSITION_OR, COMPOSITION_DELAYED_OR };
enum delay_unit { DELAY_MILLISECONDS = 1, DELAY_OPPORTUNITIES };

struct constraint_target {
    enum target_type type;
    const char *key; /* the name of an attribute, or the namespace of tags */
    string_array values;
};

struct timed_constraint {
    struct bytes constraint;
    int64_t delay;
    enum delay_unit unit;
};

struct constraint {
    bool is_simple;

    /* Of a simple one. */
    const char *scope;
    ARRAY(struct constraint_target) targets;
    int32_t min_cardinality;
    int32_t max_cardinality;
    int32_t attribute_operator;

    /* Of a composite one. */
    enum composition composition;
    bytes_array children;
    ARRAY(struct timed_constraint) timed_children;
};

/* An item of a register call's placement_constraints. */
struct tagged_constraint {
    string_array tags;
    struct bytes constraint;
};

#endif
