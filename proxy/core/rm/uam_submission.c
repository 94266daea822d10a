#include "proxy/core/rm/uam_submission.h"

#include "common/codec/codec.h"
#include "common/yarn/uam_name.h"
#include "proxy/core/state/uam_token.h"

enum {
    AM_MEMORY_MB = 1024,
    /* Home enforces the job's lifetime, which may be extended at any time, and the unmanaged AMs
     * end with the job. They ask for one that never runs out first, or they would get their queue's
     * default. */
    LIFETIME_SECONDS = 50 * 365 * 24 * 3600,
};

struct bytes uam_submission_encode(const struct application *application, const struct step *step)
{
    struct report report = attempt_report(&application->attempt, step);
    struct uam_name name = {step_subcluster_name(step, step->view->home), report.name};
    struct submission submission = {
        .id = application->id,
        .name = uam_name_format(step->arena, name),
        .queue = application->attempt.queue,
        .type = report.type,
        .tags = report.tags,
        .priority = application->attempt.priority,
        .label = attempt_label(&application->attempt, step),
        .resource = {.memory_mb = AM_MEMORY_MB, .vcores = 1},
        .unmanaged = true,
        /* Only with this may it register again, and so outlive an attempt. */
        .keep_containers = true,
        .max_attempts = 1,
        .lifetime_seconds = LIFETIME_SECONDS,
        .unknown = application->attempt.submission_rest,
    };
    return codec_encode_submission(step->arena, &submission);
}

struct bytes uam_submission_encode_registration(const struct application *application,
                                                const struct step *step, const struct link *link)
{
    struct register_request request = attempt_registration(&application->attempt, step);
    request.tracking_url = uam_token_add_to_url(step, link, request.tracking_url);
    return codec_encode_register_request(step->arena, &request);
}
