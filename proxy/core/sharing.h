/* Unmanaged AMs that pass from node to node with an application's attempts, by way of tokens that
 * the nodes share. At any time only one node may speak for an unmanaged AM. */
#ifndef PROXY_CORE_SHARING_H
#define PROXY_CORE_SHARING_H

#include "common/yarn/client.h"
#include "proxy/core/state.h"

/* Keeps what the store knows, at an attempt's register. It is not used yet. */
void sharing_receive(struct application *application, const struct turn *turn,
                     const struct heritage *heritage);

/* Starts to take over the unmanaged AMs whose tokens were received, once home has accepted the
 * attempt. Returns true if there are any. */
bool sharing_take_over(struct application *application, const struct turn *turn);

/* Another node may have taken the unmanaged AMs. They hear nothing more until home has told. */
void sharing_doubt(struct application *application, const struct turn *turn);
bool sharing_is_in_doubt(const struct application *application);

/* Reads from home's report whose they are. If another node's, the application ends here, and they
 * run on. */
void sharing_follow_report(struct application *application, const struct turn *turn,
                           const struct report *report);

/* Tells the update what the store is to learn or forget. It comes last in a step. */
void sharing_publish(struct application *application, const struct turn *turn);

#endif
