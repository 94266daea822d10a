/* Brings the mirror up to date, gives the owner what it shows, and keeps the store's health. */
#ifndef PROXY_STORE_ZOOKEEPER_READING_H
#define PROXY_STORE_ZOOKEEPER_READING_H

#include "proxy/store/zookeeper/state.h"

/* Gives the owner the contents that the last run left in the cache, if any. */
void reading_resume(struct zookeeper *store);

/* Gives the owner the same contents, for the sake of members that take asks now, or no longer. */
void reading_offer_again(void *context);

/* Steps. The first reads what the watches have reported, and the second all that has been written
 * anywhere in the ensemble. Unless they fail, they go on with the job's `after_reading`, if any. */
job_step reading_follow;
job_step reading_refresh;

/* Reports that nothing can be read, and backs off. */
void reading_failed(struct zookeeper *store, const char *why);

#endif
