/* What has to be done to every row of a ledger, a stretch at a step, so that a large application
 * does not hold up the others. A row that has not been reached is sound, only out of date. Settle
 * the ledger after each call that is not a question. */
#ifndef PROXY_CORE_CHORES_H
#define PROXY_CORE_CHORES_H

#include "proxy/core/demand.h"
#include "proxy/core/outlook.h"

/* Does the first stretch, unless the chore is under way; then it will be done once more. */
void chores_start(struct demand *demand, const struct outlook *outlook, enum chore chore);

bool chores_remain(const struct demand *demand);

/* Does a stretch of each that is under way. */
void chores_continue(struct demand *demand, const struct outlook *outlook);

/* Does as much of one as a step can bear, and returns true if that was all. */
bool chores_hurry(struct demand *demand, const struct outlook *outlook, enum chore chore);

#endif
