/* Guarantees 3 and 6 for container updates, preemption and SchedulingRequests. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

enum { TIME_TO_ANSWER = 8000 };

static struct allowance *key_of(struct job *job, const struct scheduling_request *request)
{
    return asks_allowance(job, request->priority, request->allocation_request_id, RESOURCE_ANY);
}

void news_note_request(struct job *job, const struct allocate_request *request)
{
    for (size_t i = 0; i < request->updates.count; i++) {
        struct story *story = containers_known_story(job->checks, request->updates.items[i].id);
        story->update_open = true;
        story->updated_at = job->world->now;
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        key_of(job, &request->scheduling_requests.items[i])->rejection_owed =
            job->traits->is_rejected;
    }
}

static struct story *note_mention(const struct message *reply, struct container_id id)
{
    struct checks *checks = reply->job->checks;
    struct story *story = containers_story_at(checks, reply->subcluster, id);
    if (story != NULL) {
        story->reply = checks->rms[reply->subcluster].replies;
    }
    return story;
}

void news_note_reply(const struct message *reply, const struct allocate_response *news)
{
    for (size_t i = 0; i < news->preemption.negotiable.count; i++) {
        struct story *story = note_mention(reply, news->preemption.negotiable.items[i]);
        story->warnings++;
        story->warned_in = story->reply;
        story->warnings_owed += story->delivered;
    }
    for (size_t i = 0; i < news->updated_containers.count; i++) {
        note_mention(reply, news->updated_containers.items[i].container.id);
    }
    for (size_t i = 0; i < news->update_errors.count; i++) {
        note_mention(reply, news->update_errors.items[i].update.id);
    }
}

/* NULL, and a failure, if the AM never got the container. */
static struct story *story_told(struct job *job, struct container_id id, const char *what)
{
    struct story *story = containers_known_story(job->checks, id);
    bool is_lost_at_home = id.attempt.number < job->attempt.number &&
                           containers_inheritance_is_lost(job, job->world->scenario.home);
    if (story == NULL && !containers_are_unaccounted(job, id) && !is_lost_at_home) {
        job_fail(job, "guarantee 2: the AM hears of %s of %s, which it never got", what,
                 trace_container(job->world, id));
    }
    return story;
}

static void check_update_answer(struct job *job, struct container_id id)
{
    struct story *story = story_told(job, id, "an update");
    if (story == NULL) {
        return;
    }
    if (!story->update_open && story->spare_answers-- == 0) {
        job_fail(job, "guarantee 3: an update of %s is answered twice",
                 trace_container(job->world, id));
    }
    story->update_open = false;
    world_count(job->world, CHECK_UPDATES, true);
}

static void check_warning(struct job *job, struct container_id id)
{
    struct story *story = story_told(job, id, "the preemption");
    if (story == NULL) {
        return;
    }
    if (story->warnings-- == 0) {
        job_fail(job, "guarantee 3: the AM is warned twice of the preemption of %s",
                 trace_container(job->world, id));
    }
    story->warnings_owed -= story->warnings_owed > 0;
    world_count(job->world, CHECK_PREEMPTION, true);
}

static void check_rejection(struct job *job, struct bytes rejection)
{
    struct scheduling_request request;
    const char *why;
    if (!codec_decode_rejection(&job->world->scratch, rejection, &request, &why)) {
        job_fail(job, "a rejection is malformed");
        return;
    }
    struct allowance *key = key_of(job, &request);
    if (!key->rejection_owed) {
        job_fail(job, "guarantee 3: request %" PRId64 " is rejected twice or wrongly: %s",
                 request.allocation_request_id, why);
    }
    key->rejection_owed = false;
    world_count(job->world, CHECK_REJECTIONS, true);
}

static void check_tags(struct job *job, const struct container *container)
{
    string_array asked = job->traits->am.request->tags;
    if (container->tags.count != 1 || strcmp(container->tags.items[0], asked.items[0]) != 0) {
        job_fail(job, "guarantee 6: %s lacks the tag of its request",
                 trace_container(job->world, container->id));
    }
    world_count(job->world, CHECK_REQUESTS, true);
}

void news_check_answer(struct job *job, const struct allocate_response *news)
{
    for (size_t i = 0; i < news->updated_containers.count; i++) {
        check_update_answer(job, news->updated_containers.items[i].container.id);
    }
    for (size_t i = 0; i < news->update_errors.count; i++) {
        check_update_answer(job, news->update_errors.items[i].update.id);
    }
    for (size_t i = 0; i < news->preemption.negotiable.count; i++) {
        check_warning(job, news->preemption.negotiable.items[i]);
    }
    for (size_t i = 0; i < news->rejected_scheduling_requests.count; i++) {
        check_rejection(job, news->rejected_scheduling_requests.items[i]);
    }
    for (size_t i = 0; i < news->allocated.count && job->traits->am.request != NULL; i++) {
        check_tags(job, &news->allocated.items[i]);
    }
}

void news_check_settled(struct job *job)
{
    const struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->stories.count; i++) {
        const struct story *story = &checks->stories.items[i];
        if (story->overwritten) {
            continue;
        }
        if (story->update_open && job->world->now > story->updated_at + TIME_TO_ANSWER &&
            containers_lives(job, story)) {
            job_fail(job, "guarantee 6: an update of %s is never answered",
                     trace_container(job->world, story->id));
        } else if (story->warnings_owed > 0 && !story->released && !story->end_reported) {
            job_fail(job, "guarantee 3: the AM is not warned of the preemption of %s",
                     trace_container(job->world, story->id));
        }
    }
    for (size_t i = 0; i < checks->allowances.count; i++) {
        if (checks->allowances.items[i].rejection_owed) {
            job_fail(job, "guarantee 6: %s is neither served nor rejected",
                     trace_row(job->world, &checks->allowances.items[i].row));
        }
    }
}
