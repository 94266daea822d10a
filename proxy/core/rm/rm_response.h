/* Books an RM's reply to allocate, so that each part reaches the AM once or, if it is not the AM's,
 * never. */
#ifndef PROXY_CORE_RM_RM_RESPONSE_H
#define PROXY_CORE_RM_RM_RESPONSE_H

#include "proxy/core/state/state.h"

/* Returns false if the reply shows that NM tokens are lost, which a registration brings again. */
bool rm_response_take(struct application *application, const struct step *step, struct link *link,
                      const struct allocate_response *reply);

#endif
