/* Guarantees 3 and 6 for container updates, preemption and SchedulingRequests. */
#include "tests/simulation/checks/state.h"

#include <inttypes.h>

enum { TIME_TO_ANSWER = 8000 };

static struct allowance *key_of(struct job *job, const struct scheduling_request *request)
{
    return asks_allowance(job, request->priority, request->allocation_request_id, RESOURCE_ANY);
}

void passthrough_note_request(struct job *job, const struct allocate_request *request)
{
    for (size_t i = 0; i < request->updates.count; i++) {
        struct container_history *history =
            containers_known_history(job->checks, request->updates.items[i].id);
        history->update_open = true;
        history->updated_at = job->world->now;
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        key_of(job, &request->scheduling_requests.items[i])->rejection_owed =
            job->traits->is_rejected;
    }
}

static struct container_history *note_mention(const struct message *reply, struct container_id id)
{
    struct checks *checks = reply->job->checks;
    struct container_history *history = containers_history_at(checks, reply->subcluster, id);
    if (history != NULL) {
        history->reply = checks->rms[reply->subcluster].replies;
    }
    return history;
}

void passthrough_note_reply(const struct message *reply,
                            const struct allocate_response *passthrough)
{
    for (size_t i = 0; i < passthrough->preemption.negotiable.count; i++) {
        struct container_history *history =
            note_mention(reply, passthrough->preemption.negotiable.items[i]);
        history->warnings++;
        history->warned_in = history->reply;
        history->warnings_owed += history->delivered;
    }
    for (size_t i = 0; i < passthrough->updated_containers.count; i++) {
        note_mention(reply, passthrough->updated_containers.items[i].container.id);
    }
    for (size_t i = 0; i < passthrough->update_errors.count; i++) {
        note_mention(reply, passthrough->update_errors.items[i].update.id);
    }
}

/* NULL, and a failure, if the AM never got the container. */
static struct container_history *history_told(struct job *job, struct container_id id,
                                              const char *what)
{
    struct container_history *history = containers_known_history(job->checks, id);
    bool is_lost_at_home = id.attempt.number < job->attempt.number &&
                           containers_inheritance_is_lost(job, job->world->scenario.home);
    if (history == NULL && !containers_are_unaccounted(job, id) && !is_lost_at_home) {
        job_fail(job, "guarantee 2: the AM hears of %s of %s, which it never got", what,
                 trace_container(job->world, id));
    }
    return history;
}

static void check_update_answer(struct job *job, struct container_id id)
{
    struct container_history *history = history_told(job, id, "an update");
    if (history == NULL) {
        return;
    }
    if (!history->update_open && history->spare_answers-- == 0) {
        job_fail(job, "guarantee 3: an update of %s is answered twice",
                 trace_container(job->world, id));
    }
    history->update_open = false;
    world_count(job->world, CHECK_UPDATES, true);
}

static void check_warning(struct job *job, struct container_id id)
{
    struct container_history *history = history_told(job, id, "the preemption");
    if (history == NULL) {
        return;
    }
    if (history->warnings-- == 0) {
        job_fail(job, "guarantee 3: the AM is warned twice of the preemption of %s",
                 trace_container(job->world, id));
    }
    history->warnings_owed -= history->warnings_owed > 0;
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
    bool has_all = container->tags.count == asked.count;
    for (size_t i = 0; i < asked.count && has_all; i++) {
        has_all = strcmp(container->tags.items[i], asked.items[i]) == 0;
    }
    if (!has_all) {
        job_fail(job, "guarantee 6: %s lacks the tag of its request",
                 trace_container(job->world, container->id));
    }
    world_count(job->world, CHECK_REQUESTS, true);
}

void passthrough_check_answer(struct job *job, const struct allocate_response *passthrough)
{
    for (size_t i = 0; i < passthrough->updated_containers.count; i++) {
        check_update_answer(job, passthrough->updated_containers.items[i].container.id);
    }
    for (size_t i = 0; i < passthrough->update_errors.count; i++) {
        check_update_answer(job, passthrough->update_errors.items[i].update.id);
    }
    for (size_t i = 0; i < passthrough->preemption.negotiable.count; i++) {
        check_warning(job, passthrough->preemption.negotiable.items[i]);
    }
    for (size_t i = 0; i < passthrough->rejected_scheduling_requests.count; i++) {
        check_rejection(job, passthrough->rejected_scheduling_requests.items[i]);
    }
    for (size_t i = 0; i < passthrough->allocated.count && job->traits->am.request != NULL; i++) {
        check_tags(job, &passthrough->allocated.items[i]);
    }
}

void passthrough_check_settled(struct job *job)
{
    const struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->histories.count; i++) {
        const struct container_history *history = &checks->histories.items[i];
        if (history->overwritten) {
            continue;
        }
        if (history->update_open && job->world->now > history->updated_at + TIME_TO_ANSWER &&
            containers_lives(job, history)) {
            job_fail(job, "guarantee 6: an update of %s is never answered",
                     trace_container(job->world, history->id));
        } else if (history->warnings_owed > 0 && !history->released && !history->end_reported) {
            job_fail(job, "guarantee 3: the AM is not warned of the preemption of %s",
                     trace_container(job->world, history->id));
        }
    }
    for (size_t i = 0; i < checks->allowances.count; i++) {
        if (checks->allowances.items[i].rejection_owed) {
            job_fail(job, "guarantee 6: %s is neither served nor rejected",
                     trace_row(job->world, &checks->allowances.items[i].row));
        }
    }
}
