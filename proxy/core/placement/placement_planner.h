/* Writes the ledger's rows for the placed keys, as an AM would that knew every node and rule.
 *
 * While a rule, a packing, tiers, a ladder or a gang bind a key, its rows are strict asks for hosts
 * that the picker has chosen, so an RM has little chance to grant what would be rejected. Once
 * nothing binds it, they are the AM's own. */
#ifndef PROXY_CORE_PLACEMENT_PLACEMENT_PLANNER_H
#define PROXY_CORE_PLACEMENT_PLACEMENT_PLANNER_H

#include "proxy/core/state/state.h"

/* A heartbeat is about to go to the RMs, so a plan is due. */
void placement_planner_note_heartbeat(struct application *application);

/* Brings the rows up to date, if that is due and the loop has time for it. Where there are very
 * many keys, each plan takes the next of them. A gang that waits for room gets a further plan when
 * new listings come. Returns true if the rows go without a heartbeat. */
bool placement_planner_run(struct application *application, const struct step *step);

/* The sub-cluster's nodes or their room have changed. */
void placement_planner_renew_listing(struct application *application, int subcluster);

/* The attempt is over, so its plans need no listings any more. */
void placement_planner_stop(struct application *application);

/* Tells the update which listings the plans need, and how soon. It comes late in a step. */
void placement_planner_note_wants(struct application *application, const struct step *step);

#endif
