/* Writes the ledger's rows for the placed keys, as an AM would that knew every node and rule.
 *
 * While a rule, a packing, tiers or a ladder bind a key, its rows are strict asks for hosts that
 * the picker has chosen, so an RM has little chance to grant what would be rejected. Once nothing
 * binds it, they are the AM's own. */
#ifndef PROXY_CORE_PLACEMENT_PLACEMENT_PLANNER_H
#define PROXY_CORE_PLACEMENT_PLACEMENT_PLANNER_H

#include "proxy/core/state/state.h"

/* Brings the rows up to date, for a heartbeat that is about to go to the RMs. Where there are very
 * many keys, each heartbeat takes the next of them. */
void placement_planner_run(struct application *application, const struct step *step);

/* Tells the update which listings the plans need, and how soon. It comes late in a step. */
void placement_planner_note_wants(struct application *application, const struct step *step);

/* The containers that count against rules. It holds until the end of the step. */
struct container_counts *placement_planner_count_containers(const struct application *application,
                                                            struct arena *arena);

#endif
