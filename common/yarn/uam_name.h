/* The name of a proxy's unmanaged AM: "UnmanagedAM-HOME: JOB". Hadoop's proxy leaves the job's name
 * out, and its Router tells such an application from a job by the prefix. */
#ifndef COMMON_YARN_UAM_NAME_H
#define COMMON_YARN_UAM_NAME_H

#include "common/yarn/client.h"

struct uam_name {
    const char *home;
    const char *job; /* or NULL */
};

/* A long job's name is cut. */
const char *uam_name_format(struct arena *arena, struct uam_name name);

/* False for a job, also for one whose own AM is unmanaged. */
bool uam_name_is_a_proxys(const struct report *report);

/* Takes the name of such a report. */
struct uam_name uam_name_parse(struct arena *arena, const char *text);

#endif
