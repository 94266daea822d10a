/* Unmanaged AMs that pass from one attempt to the next, on this node or from node to node, and
 * from a daemon that has lost its journal to its successor. At any time only one node may speak for
 * an unmanaged AM. */
#ifndef PROXY_CORE_SUCCESSION_H
#define PROXY_CORE_SUCCESSION_H

#include "common/yarn/client.h"
#include "proxy/core/state.h"

/* Keeps what the store knows, at an attempt's register. It is not used yet. */
void succession_receive(struct application *application, const struct turn *turn,
                        const struct heritage *heritage);

/* Takes over earlier attempts' unmanaged AMs, once home has accepted this one and before its
 * report is taken. If they may have containers, the attempt is left `undecided`. */
void succession_inherit(struct application *application, const struct turn *turn);

/* Does the same at each sub-cluster that has become a member since. */
void succession_follow_members(struct application *application);

/* True while another node may be speaking for the unmanaged AMs: from state_doubt until home has
 * told, and while they are handed over. */
bool succession_is_in_doubt(const struct application *application, const struct turn *turn);

/* For a call in an unmanaged AM's name, or to end one. If neither the AM nor home has lately shown
 * that the attempt lives, it starts a doubt, and the call has to wait. */
bool succession_may_speak(struct application *application, const struct turn *turn);

/* Reads from home's report whose they are. If a later attempt runs elsewhere, they are handed over.
 * Nothing shows whether its proxy can take them, so the application stays here until it ends. */
void succession_follow_report(struct application *application, const struct turn *turn,
                              const struct report *report);

/* True while an adopted attempt's register waits for home to list where its containers run. */
bool succession_lacks_listing(const struct application *application);

/* An RM keeps the blacklist that another daemon gave it, and no call shows the names. So once its
 * nodes are listed, it is told of each host and rack. It comes late in a step. */
void succession_clear_blacklists(struct application *application, const struct turn *turn);

/* Home's latest reply has shown that the attempt is still the present one. That ends a doubt which
 * arose before the call was made. */
void succession_confirm(struct application *application, const struct turn *turn);

#endif
