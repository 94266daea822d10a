/* Brings all rows in line with RMs that have registered anew, or may have missed a call. Many RMs
 * may do so at one moment, so one walk serves them all, a batch at a step. */
#ifndef PROXY_CORE_LEDGER_RESYNC_H
#define PROXY_CORE_LEDGER_RESYNC_H

#include "proxy/core/ledger/unsent_rows.h"

enum resync_cause {
    RESYNC_MAXIMUM, /* keys that the RM's maximum does not hold have to move */
    RESYNC_ZEROS,   /* it may hold keys that it has been told to drop */
    RESYNC_COUNTS,  /* its counts are not known */
    RESYNC_CAUSE_COUNT,
};

/* A zeroed one has nothing to do. The walk itself is the demand's. */
struct resync {
    subcluster_set due[RESYNC_CAUSE_COUNT];
};

/* Does the first batch at once, unless the walk is under way. `unsent` are by sub-cluster. */
void resync_start(struct resync *resync, struct demand *demand, const struct ask_targets *targets,
                  struct unsent_rows *unsent, int subcluster, enum resync_cause cause);
void resync_continue(struct resync *resync, struct demand *demand,
                     const struct ask_targets *targets, struct unsent_rows *unsent);

/* The RMs that must be told no row until the walk has ended. */
subcluster_set resync_awaited_by(const struct resync *resync);

#endif
