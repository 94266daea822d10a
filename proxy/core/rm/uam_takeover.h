/* Unmanaged AMs that pass from one attempt to the next, on this node or from node to node, and
 * from a daemon that has lost its journal to its successor. */
#ifndef PROXY_CORE_RM_UAM_TAKEOVER_H
#define PROXY_CORE_RM_UAM_TAKEOVER_H

#include "proxy/core/state/state.h"

/* Keeps the tokens that the store has, at an attempt's register. They are not used yet. */
void uam_takeover_keep_tokens(struct application *application, shared_token_array tokens);

/* Takes over earlier attempts' unmanaged AMs, once home has accepted this one and before its
 * report is taken. If they may have containers, home is asked whether the attempt keeps them. */
void uam_takeover_begin(struct application *application, const struct step *step);

/* Does the same at each sub-cluster that has become a member since. */
void uam_takeover_follow_members(struct application *application);

/* Reads from home's report whose they are. If a later attempt runs elsewhere, they are handed over.
 * Nothing shows whether its proxy can take them, so the application stays here until it ends. */
void uam_takeover_follow_report(struct application *application, const struct step *step,
                                const struct report *report);

/* An RM keeps the blacklist that another daemon gave it, and no call shows the names. So once its
 * nodes are listed, it is told of each host and rack. It comes late in a step. */
void uam_takeover_clear_blacklists(struct application *application, const struct step *step);

#endif
