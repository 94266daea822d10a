/* What a job says about placement, as data. The readers of tags and of constraints both fill it. */
#ifndef POLICIES_CONSTRAINTS_STATEMENT_H
#define POLICIES_CONSTRAINTS_STATEMENT_H

#include "common/yarn/master.h"
#include "policies/constraints/tiers.h"

#define TAG_PREFIX "amrmproxy:"

/* What a SchedulingRequest says. Its texts are in the arena, or borrowed from the request. */
struct statement {
    struct placement placement; /* start it as the application's */
    string_array tags;          /* its allocation tags, without ours */
    const char *label;          /* or NULL */
    string_array hosts;
    string_array racks;
    size_t registered_size; /* of the register call's constraints that bind it */
    bool strict;            /* only the hosts and racks will do */
    bool cancel;            /* it cancels every request that has its id */
};

#endif
