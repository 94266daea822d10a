/* Unmanaged AMs that pass from one attempt to the next, on this node or from node to node, and
 * from a daemon that has lost its journal to its successor. At any time only one node may speak for
 * an unmanaged AM. */
#ifndef PROXY_CORE_RM_UAM_TAKEOVER_H
#define PROXY_CORE_RM_UAM_TAKEOVER_H

#include "common/yarn/client.h"
#include "proxy/core/state/state.h"

/* Keeps what the store knows, at an attempt's register. It is not used yet. */
void uam_takeover_receive(struct application *application, const struct step *step,
                          const struct stored_application *stored_application);

/* Takes over earlier attempts' unmanaged AMs, once home has accepted this one and before its
 * report is taken. If they may have containers, the attempt is left `undecided`. */
void uam_takeover_inherit(struct application *application, const struct step *step);

/* Does the same at each sub-cluster that has become a member since. */
void uam_takeover_follow_members(struct application *application);

/* True while another node may be speaking for the unmanaged AMs: from state_doubt until home has
 * told, and while they are handed over. */
bool uam_takeover_is_in_doubt(const struct application *application, const struct step *step);

/* For a call in an unmanaged AM's name, or to end one. If neither the AM nor home has lately shown
 * that the attempt lives, it starts a doubt, and the call has to wait. */
bool uam_takeover_may_speak(struct application *application, const struct step *step);

/* Reads from home's report whose they are. If a later attempt runs elsewhere, they are handed over.
 * Nothing shows whether its proxy can take them, so the application stays here until it ends. */
void uam_takeover_follow_report(struct application *application, const struct step *step,
                                const struct report *report);

/* True while an adopted attempt's register waits for home to list where its containers run. */
bool uam_takeover_lacks_listing(const struct application *application);

/* An RM keeps the blacklist that another daemon gave it, and no call shows the names. So once its
 * nodes are listed, it is told of each host and rack. It comes late in a step. */
void uam_takeover_clear_blacklists(struct application *application, const struct step *step);

/* Home's latest reply has shown that the attempt is still the present one. That ends a doubt which
 * arose before the call was made. */
void uam_takeover_confirm(struct application *application, const struct step *step);

#endif
