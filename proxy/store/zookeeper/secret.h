/* The federation's secret, in a node that only the daemons' password opens. */
#ifndef PROXY_STORE_ZOOKEEPER_SECRET_H
#define PROXY_STORE_ZOOKEEPER_SECRET_H

#include "proxy/store/zookeeper/state.h"

/* The first step of a job that reads and watches the node, and makes it if there is none. It gives
 * the owner the secret, or the reason why there is none. */
job_step secret_follow;

#endif
