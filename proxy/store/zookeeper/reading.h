/* Brings the mirror up to date, and gives the owner what it shows. */
#ifndef PROXY_STORE_ZOOKEEPER_READING_H
#define PROXY_STORE_ZOOKEEPER_READING_H

#include "proxy/store/zookeeper/state.h"

/* Steps. The first reads what the watches have reported, and the second all that has been written
 * anywhere in the ensemble. Unless they fail, they go on with the job's `after_reading`, if any. */
job_step reading_follow;
job_step reading_refresh;

#endif
