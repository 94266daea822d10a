/* What a row asks for, apart from where and how many. Neighbouring rows mostly have the same spec,
 * so they share one by counted reference. */
#ifndef PROXY_CORE_LEDGER_ASK_SPEC_H
#define PROXY_CORE_LEDGER_ASK_SPEC_H

#include "common/yarn/master.h"

struct ask_spec {
    size_t references;
    size_t bytes;  /* of memory */
    size_t *total; /* which has those bytes while it lives */
    struct resource *size;
    char *label; /* or NULL */
    bool enforce_execution_type;
    struct bytes unknown;
};

bool ask_spec_is_of(const struct ask_spec *spec, const struct ask *ask);

/* Makes `*last` the spec of `ask`, unless it is that already, and returns true if it was not. A
 * new spec counts in `*total`. */
bool ask_spec_follow(struct ask_spec **last, const struct ask *ask, size_t *total);

/* Drops the reference in `slot`, and takes one to `spec`. Either may be NULL. */
void ask_spec_assign(struct ask_spec **slot, struct ask_spec *spec);

/* True if an RM that accepts one accepts the other. */
bool ask_spec_validates_alike(const struct ask_spec *a, const struct ask_spec *b);

#endif
