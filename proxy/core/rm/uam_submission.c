#include "proxy/core/rm/uam_submission.h"

#include <string.h>

#include "common/codec/codec.h"
#include "proxy/core/state/uam_token.h"

/* Hadoop's Router tells an unmanaged AM from a job by this prefix, and so does a take-over. */
#define NAME_PREFIX "UnmanagedAM-"

enum {
    AM_MEMORY_MB = 1024,
    MAX_JOB_NAME_BYTES = 256, /* every secondary stores and lists the name */
    /* Home enforces the job's lifetime, which may be extended at any time, and the unmanaged AMs
     * end with the job. They ask for one that never runs out first, or they would get their queue's
     * default. */
    LIFETIME_SECONDS = 50 * 365 * 24 * 3600,
};

static bool continues_a_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static const char *name_for(const char *job_name, const struct step *step)
{
    size_t size = strnlen(job_name, MAX_JOB_NAME_BYTES);
    while (size > 0 && continues_a_character(job_name[size])) {
        size--;
    }
    return arena_format(step->arena, NAME_PREFIX "%s: %.*s",
                        step_subcluster_name(step, step->view->home), (int)size, job_name);
}

struct bytes uam_submission_encode(const struct application *application, const struct step *step)
{
    struct report report = attempt_report(&application->attempt, step);
    struct submission submission = {
        .id = application->id,
        .name = name_for(report.name, step),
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

bool uam_submission_matches(const struct report *report)
{
    return report->unmanaged && strncmp(report->name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0;
}
