/* The first steps of the jobs about one application, which is the job's `application`. */
#ifndef PROXY_STORE_ZOOKEEPER_APPLICATIONS_H
#define PROXY_STORE_ZOOKEEPER_APPLICATIONS_H

#include "proxy/store/zookeeper/state.h"

/* Reads the submission, and the tokens that an earlier release has stored. With neither, the result
 * is STORE_NOT_FOUND. */
job_step applications_read;

/* Deletes the tokens. Hadoop's record is the Router's to delete. */
job_step applications_forget;

#endif
