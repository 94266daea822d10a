/* Books what an RM reports, so that it reaches the AM once or, if it is not the AM's, never. */
#ifndef PROXY_CORE_RM_RM_RESPONSE_H
#define PROXY_CORE_RM_RM_RESPONSE_H

#include "proxy/core/state/state.h"

/* Returns false if the reply shows that NM tokens are lost, which a registration brings again. */
bool rm_response_reply(struct application *application, const struct step *step, struct link *link,
                       const struct allocate_response *reply);

/* Books the running containers and NM tokens that an RM lists when it is registered with. Those
 * that the attempt is to have go into the pending response, and the others are released. */
void rm_response_registration(struct application *application, const struct step *step,
                              struct link *link, const struct register_response *response);

/* Books what getContainers lists as a resumed AM's: at home, so that rules count them, and at an
 * unmanaged AM that cannot be taken over, so that the AM hears of their end. A refusal lists
 * nothing. */
void rm_response_listing(struct application *application, const struct step *step,
                         const struct link *link, const struct outcome *outcome);

/* The RM has restarted, and so forgotten the containers that were never launched. */
void rm_response_restart(struct application *application, struct link *link);

/* All containers of the sub-cluster are gone. The AM gets the completions of its own. Returns true
 * if it had any. */
bool rm_response_loss(struct application *application, const struct step *step, struct link *link,
                      const char *diagnostics);

/* Home has told: the earlier attempts' remote containers go to this one if it `keeps` them, or are
 * released. */
void rm_response_decide(struct application *application, const struct step *step, bool keeps);

#endif
