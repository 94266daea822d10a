/* What an application tells the daemon about hosts and racks, and how its asks wait for the answer.
 */
#ifndef PROXY_CORE_LEDGER_TOPOLOGY_HINTS_H
#define PROXY_CORE_LEDGER_TOPOLOGY_HINTS_H

#include "proxy/core/ledger/ask_targets.h"
#include "proxy/core/ledger/demand.h"
#include "proxy/core/step/step.h"

/* Each adds to the step's update. */
void topology_hints_note_reply(const struct step *step, int subcluster,
                               const struct allocate_response *reply);
void topology_hints_note_asks(const struct demand *demand, const struct step *step,
                              const struct allocate_request *request);
void topology_hints_note_wants(const struct demand *demand, const struct ask_targets *targets,
                               const struct step *step);

/* True while the key is to have no shares. An RM that got them now would grant them anywhere, a
 * moment before the first listings tell where its hosts are. */
bool topology_hints_key_must_wait(const struct ask_targets *targets, const struct key *key);

#endif
