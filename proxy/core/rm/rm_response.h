/* Books an RM's reply to allocate, so that each part reaches the AM once or, if it is not the AM's,
 * never. */
#ifndef PROXY_CORE_RM_RM_RESPONSE_H
#define PROXY_CORE_RM_RM_RESPONSE_H

#include "proxy/core/state/state.h"

/* NM tokens that are lost come again only with a registration. */
enum rm_response_state { RM_RESPONSE_WHOLE, RM_RESPONSE_LACKS_NM_TOKENS };

enum rm_response_state rm_response_take(struct application *application, const struct step *step,
                                        struct link *link, const struct allocate_response *reply);

#endif
