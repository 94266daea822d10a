/* What has to be done to every row of a ledger, a batch at a step, so that a large application
 * does not hold up the others. A row that has not been reached is sound, only out of date.
 * Reconcile the ledger after each call that is not a question. */
#ifndef PROXY_CORE_LEDGER_ROW_PASSES_H
#define PROXY_CORE_LEDGER_ROW_PASSES_H

#include "proxy/core/ledger/ask_targets.h"
#include "proxy/core/ledger/demand.h"

/* Does the first batch, unless the pass is under way; then it will be done once more. */
void row_passes_start(struct demand *demand, const struct ask_targets *targets, enum row_pass pass);

bool row_passes_remain(const struct demand *demand);

/* Does a batch of each that is under way. */
void row_passes_continue(struct demand *demand, const struct ask_targets *targets);

/* Does as much of one as a step can bear, and returns true if that was all. */
bool row_passes_try_to_finish(struct demand *demand, const struct ask_targets *targets,
                              enum row_pass pass);

#endif
