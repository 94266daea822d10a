/* What lies behind the AMs' servers. A server proves who is calling, and knows nothing else of
 * applications; they in turn do not know by which server a call came. */
#ifndef PROXY_AM_SERVICE_H
#define PROXY_AM_SERVICE_H

#include "proxy/core/step/event.h"

/* The way back to an AM that has called. */
struct am_caller {
    /* Called exactly once. A NULL outcome hangs up without an answer. */
    void (*end)(void *handle, const struct outcome *outcome);
    void *handle;
};

struct am_service {
    /* The token, if a running application knows it, or NULL; and what event.real_password
     * is for it. They hold until the next call. */
    const struct token *(*find_token)(void *context, struct application_id application,
                                      struct bytes identifier, struct bytes *real_password);

    /* Takes an EVENT_AM_CALL, which it does not keep, and ends the caller now or later. */
    void (*call)(void *context, const struct event *event, struct am_caller caller);

    /* How near to its ask a live container is, such as "rack", or NULL. A caller's `end` may ask.
     */
    const char *(*level_met)(void *context, struct container_id container);

    void *context;
};

#endif
