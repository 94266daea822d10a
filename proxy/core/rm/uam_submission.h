/* What a secondary is told of an unmanaged AM: a copy of what home knows of the application. */
#ifndef PROXY_CORE_RM_UAM_SUBMISSION_H
#define PROXY_CORE_RM_UAM_SUBMISSION_H

#include "proxy/core/state/state.h"

/* The arguments of submitApplication and of registerApplicationMaster, in the step's arena. */
struct bytes uam_submission_encode(const struct application *application, const struct step *step);
struct bytes uam_submission_encode_registration(const struct application *application,
                                                const struct step *step, const struct link *link);

#endif
